//! `spinflip observe`: the whole chain, from the sky to the cubes.

mod products;
mod settings;

use std::sync::Arc;

use indicatif::DecimalBytes;
use spinflip_observe::{CubeJob, Cubes, Deep, DeepJob, Observation, ObserveError, Preset};
use spinflip_tasks::{Job, Silent};

pub use self::settings::ObserveArgs;
use self::settings::ObserveSettings;
use super::reion::read_lightcone;
use super::simulate::{read_layout, read_sources, sky_warnings};
use crate::run::{self, Report, Run};
use crate::settings::Template;
use crate::{Error, Result, terminal};

/// The settings files that `init` prints.
pub const JOBS: &[Template] = &[Template::of::<ObserveSettings>()];

impl From<ObserveError> for Error {
    fn from(error: ObserveError) -> Self {
        match error {
            ObserveError::Cancelled(cancelled) => cancelled.into(),
            ObserveError::Signal(error) => error.into(),
            other => Self::bad_input(other),
        }
    }
}

/// Settings with their files read and checked.
struct Chain {
    observation: Observation,
    /// The light-cone, if it is not simulated.
    signal: Option<spinflip_reion::SkyCube>,
    warnings: Vec<String>,
}

impl Chain {
    fn new(settings: &ObserveSettings, seed: u64) -> Result<Self> {
        let layout = read_layout(settings.layout.as_deref(), settings.site)?;
        let (sources, dropped) = read_sources(&settings.catalogues)?;
        let observation = Observation::new(layout, sources, settings.chain(), seed)?;
        let chain = observation.settings();
        let view = |path| {
            let cone = read_lightcone(path, chain.signal.volume.max_memory_gb)?;
            observation.view(&cone).map_err(|error| Error::bad_file(path, error))
        };
        let signal = settings.lightcone.as_deref().map(view).transpose()?;
        let warnings = sky_warnings(
            &chain.observation.sky,
            observation.patches(),
            &settings.catalogues,
            dropped,
            "--whole-sky keeps all",
        );
        Ok(Self { observation, signal, warnings })
    }

    fn cube_job(&self, run: Run<'_>, deep: &Deep) -> Result<CubeJob<'_>> {
        let signal = self.signal.clone().map_or_else(|| self.observation.light_cone(run.monitor), Ok)?;
        Ok(CubeJob::new(&self.observation, &deep.sources(), signal)?)
    }

    /// The sizes of the observation, in a sentence.
    fn outline(&self) -> String {
        let (simulator, patches) = (self.observation.simulator(), self.observation.patches());
        format!(
            "{} stations observe {} inner and {} outer sources in {} steps and {} channels.",
            simulator.header().layout.stations.len(),
            patches.inner.len(),
            patches.outer.len(),
            simulator.track().steps(),
            simulator.header().freq_hz.len(),
        )
    }

    fn forecast(&self) -> Result<String> {
        let deep = DeepJob::new(&self.observation, Arc::new(Silent))?;
        let mut lines = vec![
            self.outline(),
            format!(
                "The deep image takes {} tasks and about {} of memory.",
                deep.task_count(),
                DecimalBytes(deep.memory_bytes() as u64)
            ),
            format!("The cubes take {} tasks.", self.observation.cube_task_count()),
        ];
        lines.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        Ok(lines.join("\n"))
    }
}

impl ObserveArgs {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        let config = self.config()?;
        let chain = Chain::new(&config.settings, config.seed)?;
        if self.long.dry_run {
            return terminal::print(&chain.forecast()?);
        }
        run::execute_stages(
            &self.common,
            &config,
            &self.long,
            |run| Ok(DeepJob::new(&chain.observation, run.owned_monitor())?),
            |run, deep| chain.cube_job(run, deep),
            |deep, _, cubes, report| products::report(&chain, &deep, &cubes, report),
        )
    }
}

/// This chain's part of `spinflip demo`.
pub fn demo(run: Run<'_>, report: &mut Report) -> Result<Cubes> {
    let chain = Chain::new(&Preset::Demo.into(), run.seed)?;
    let deep = run.tasks("deep", &DeepJob::new(&chain.observation, run.owned_monitor())?)?;
    let cubes = run.tasks("cubes", &chain.cube_job(run, &deep)?)?;
    products::report(&chain, &deep, &cubes, report)?;
    Ok(cubes)
}
