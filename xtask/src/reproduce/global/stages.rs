//! The fits behind the global-signal figures.

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_formats::healpix;
use spinflip_global::fit::{Fit, FitSettings, Likelihood, PriorSet, Regression, Watch, fit};
use spinflip_global::signal::Signal;
use spinflip_global::sky::{ModelFiles, Noise, Simulation, SimulationSettings, Systematic};
use spinflip_global::sweep::{Recovery, Sweep, SweepResults, SweepSettings};
use spinflip_samplers::{Evidence, Summary};
use spinflip_tasks::{Silent, sub_seed};
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::{Data, OrderStatistics};

use crate::reproduce::Options;
use crate::reproduce::cache::{Stage, contents};

const CODE: [&str; 3] = [env!("CODE_GLOBAL"), env!("CODE_FORMATS"), include_str!("stages.rs")];
pub const REGRESSED_MHZ: f64 = 85.0;
/// Enough for 13 to lie beyond each 3σ quantile.
const BAND_DRAWS: usize = 10_000;

/// What is kept of one fit of one night.
#[derive(Serialize, Deserialize)]
pub struct NightFit {
    pub evidence: Evidence,
    pub parameters: Vec<(String, Summary)>,
    pub recoveries: Vec<Recovery>,
    pub regression: Option<Regression>,
    pub freq_mhz: Vec<f64>,
    /// The signal at −3σ to 3σ, in each channel. Only the first draw of the noise has them.
    pub quantiles_k: Vec<[f64; 7]>,
}

/// The paper's night with these systematics.
pub fn simulation(options: &Options, systematics: &[Systematic]) -> Result<Simulation> {
    let settings = SimulationSettings { systematics: systematics.into(), ..Default::default() };
    let sky = options.sky_map.as_ref().map(|path| healpix::read(path, None)).transpose()?;
    let sky_mhz = sky.as_ref().and_then(|file| file.freq_mhz);
    let files = ModelFiles { sky_mhz, sky: sky.map(|file| file.map), ..Default::default() };
    Ok(settings.simulate(files, options.seed, &Silent)?)
}

fn stage(options: &Options, name: &str, settings: &dyn std::fmt::Debug) -> Result<Stage> {
    Ok(options.stage(name, &(CODE, contents(&options.sky_map)?, settings)))
}

/// Fits of one night under the paper's priors, one for each draw of the noise. All nights share those draws.
pub fn night_fits(
    options: &Options,
    (name, systematics, noise): (&str, &[Systematic], Noise),
    likelihood: Likelihood,
) -> Result<Vec<NightFit>> {
    let draws = options.scale.sizes().noise_draws;
    stage(options, &format!("night-{name}-{likelihood}"), &(systematics, noise, draws))?.result(|| {
        let Simulation { observation, signal, systematic_k, .. } = simulation(options, systematics)?;
        let settings = FitSettings { prior_set: PriorSet::Paper, bayes_factors: false, ..likelihood.into() };
        let one = |draw: usize| {
            let seed = sub_seed(options.seed, "night", draw as u64);
            let data = observation.observe(&signal, systematic_k.view(), &noise, seed)?;
            let fit = fit(&data, Some(observation.template()), &settings, seed, Watch::default())?;
            Ok(NightFit {
                evidence: fit.evidence.context("nested sampling gave no evidence")?,
                parameters: fit.samples.summaries().map(|(name, summary)| (name.into(), summary)).collect(),
                recoveries: Recovery::of_signal(&fit, &signal),
                regression: fit.regression(REGRESSED_MHZ)?,
                quantiles_k: if draw == 0 { signal_quantiles(&fit, seed) } else { Vec::new() },
                freq_mhz: fit.signal.freq_mhz,
            })
        };
        (0..draws).into_par_iter().map(one).collect()
    })
}

fn signal_quantiles(fit: &Fit, seed: u64) -> Vec<[f64; 7]> {
    let draws = fit.samples.resample(BAND_DRAWS, seed);
    let signals: Vec<Signal> = (0..BAND_DRAWS).map(|draw| fit.model.signal.with_values(draws.row(draw))).collect();
    let channel = |&freq_mhz: &f64| {
        let mut values = Data::new(signals.iter().map(|signal| signal.temperature_k(freq_mhz)).collect::<Vec<_>>());
        std::array::from_fn(|index| values.quantile(Normal::standard().cdf(index as f64 - 3.0)))
    };
    fit.signal.freq_mhz.iter().map(channel).collect()
}

pub fn sweep(options: &Options, name: &str, settings: SweepSettings) -> Result<SweepResults> {
    let stage = stage(options, &format!("sweep-{name}"), &settings)?;
    let rows = stage.result(|| {
        let sweep = Sweep::new(settings.clone(), simulation(options, &[])?.observation, options.seed)?;
        Ok(stage.tasks(&sweep)?.rows)
    })?;
    Ok(SweepResults { settings, rows })
}
