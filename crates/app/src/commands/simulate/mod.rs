//! `spinflip simulate`: the visibilities of an interferometer.

mod cost;
mod describe;
mod flags;
mod inputs;
mod products;
mod settings;

use std::time::Instant;

use spinflip_formats::visibility::{Extent, Format, VisibilityWriter};
use spinflip_sim::{Patches, SimError, Simulator, Sky};

pub use self::describe::describe;
pub use self::flags::ObservationFlags;
pub use self::inputs::{read_layout, read_sources, sky_warnings};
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
    warnings: Vec<String>,
    sky: Sky,
}

impl<'a> Simulation<'a> {
    fn new(config: &'a Config<SimulateSettings>) -> Result<Self> {
        let (settings, observation) = (&config.settings, &config.settings.observation);
        let format = settings.output_format.try_into()?;
        let simulator =
            Simulator::new(read_layout(settings.layout.as_deref(), settings.site)?, observation, config.seed)?;
        let (sources, dropped) = read_sources(&settings.catalogues)?;
        let cuts = if sources.is_none() || settings.cut_sky { observation.sky } else { observation.sky.uncut() };
        let patches = cuts.patches(simulator.track().centre(), sources, config.seed)?;
        let warnings = sky_warnings(&cuts, &patches, &settings.catalogues, dropped, "without --cut-sky all are kept");
        let sky = simulator.sky(patches.sources())?;
        Ok(Self { config, format, simulator, patches, dropped, warnings, sky })
    }

    fn file_name(&self) -> String {
        format!("vis.{}", self.format.extension())
    }

    fn write(&self, run: Run<'_>, report: &mut Report) -> Result<()> {
        let (path, simulator) = (report.path(&self.file_name())?, &self.simulator);
        cost::check_space(self, &path)?;
        let (started, plan, beam_path) = (Instant::now(), simulator.plan(), report.path("beam.fits")?);
        let extent = Extent { rows: plan.rows, start: simulator.track().time(0) };
        let mut writer = VisibilityWriter::create(&path, self.format, simulator.header(), extent)?;
        let (mut beam, mut unwritten) = (None, plan.blocks);
        rayon::in_place_scope(|scope| {
            let mut beam = Some(&mut beam);
            simulator.stream(&self.sky, run.monitor, |block| {
                // The other threads have no block left to compute while the last ones are written.
                if let Some(beam) = beam.take_if(|_| unwritten <= rayon::current_num_threads()) {
                    scope.spawn(|_| *beam = Some(products::write_beam(self, &beam_path)));
                }
                unwritten -= 1;
                writer.write(&block).map_err(Error::from)
            })?;
            writer.finish()?;
            report.add_time("visibilities", started.elapsed());
            Ok::<_, Error>(())
        })?;
        products::report(self, beam.expect("every track has a last block")?, report)
    }
}
