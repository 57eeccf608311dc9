//! `spinflip simulate`: the visibilities of an interferometer.

mod cost;
mod describe;
mod products;
mod settings;

use std::time::Instant;

use spinflip_formats::visibility::{Extent, Format, VisibilityWriter};
use spinflip_formats::{catalogue, layout};
use spinflip_sim::{Patches, SimError, Simulator, Sky, ska_low_aa_star};

pub use self::describe::describe;
pub use self::settings::SimulateArgs;
use self::settings::SimulateSettings;
use crate::run::{self, Report, Run};
use crate::settings::{Config, Template};
use crate::{Error, Result, terminal};

/// The settings files that `init` prints.
pub const JOBS: &[Template] = &[Template::of::<SimulateSettings>()];

impl From<SimError> for Error {
    fn from(error: SimError) -> Self {
        Self::bad_input(error)
    }
}

impl SimulateArgs {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        let config = self.config()?;
        if self.dry_run {
            return terminal::print(&cost::forecast(&Simulation::new(&config)?, &self.common)?);
        }
        run::execute(&self.common, &config, |run, report| Simulation::new(&config)?.write(run, report))
    }
}

/// Settings with their files read and checked.
struct Simulation<'a> {
    config: &'a Config<SimulateSettings>,
    format: Format,
    simulator: Simulator,
    patches: Patches,
    /// The catalogues' sources with invalid spectra.
    dropped: usize,
    sky: Sky,
}

impl<'a> Simulation<'a> {
    fn new(config: &'a Config<SimulateSettings>) -> Result<Self> {
        let (settings, observation) = (&config.settings, &config.settings.observation);
        let format = settings.output_format.try_into()?;
        let mut layout = match &settings.layout {
            Some(path) => layout::read(path)?,
            None => ska_low_aa_star(),
        };
        layout.origin.site = settings.site.unwrap_or(layout.origin.site);
        let simulator = Simulator::new(layout, observation, config.seed)?;

        let catalogues =
            settings.catalogues.iter().map(|path| Ok(catalogue::read(path)?)).collect::<Result<Vec<_>>>()?;
        let dropped = catalogues.iter().map(|catalogue| catalogue.dropped).sum();
        let patches = if settings.catalogues.is_empty() {
            observation.sky.draw(simulator.track().centre(), config.seed)?
        } else {
            let sources = catalogues.into_iter().flat_map(|catalogue| catalogue.sources);
            observation.sky.select(simulator.track().centre(), sources)?
        };
        let sky = simulator.sky(patches.sources())?;
        Ok(Self { config, format, simulator, patches, dropped, sky })
    }

    fn file_name(&self) -> String {
        format!("vis.{}", self.format.extension())
    }

    fn write(&self, run: Run<'_>, report: &mut Report) -> Result<()> {
        let (path, simulator) = (report.path(&self.file_name())?, &self.simulator);
        cost::check_space(self, &path)?;
        let started = Instant::now();
        let extent = Extent { rows: simulator.plan().rows, start: simulator.track().time(0) };
        let mut writer = VisibilityWriter::create(&path, self.format, simulator.header(), extent)?;
        simulator.stream(&self.sky, run.monitor, |block| writer.write(&block).map_err(Error::from))?;
        writer.finish()?;
        report.add_time("visibilities", started.elapsed());
        products::report(self, report)
    }
}
