//! Fits of many drawn cubes, each scored against the spectrum of its ensemble.

use serde::{Deserialize, Serialize};
use spinflip_fourier::Bins;
use spinflip_gpr::ensemble::{Base, InjectionSettings, Recovered, Test};
use spinflip_gpr::{FitSettings, GprError, Model, Night, Observation, Quantiles, fit};
use spinflip_tasks::{Job, Silent, sub_seed};

use super::cases::Case;

pub const BINS: usize = 8;
/// The normal deviates of the 2.5, 16, 84 and 97.5% quantiles.
const QUANTILE_SIGMAS: [f64; 4] = [-1.959_964, -0.994_458, 0.994_458, 1.959_964];

/// The cubes of every case in turn, so that a larger `count` only adds tasks.
pub struct Study {
    pub cases: Vec<Case>,
    pub count: usize,
    pub settings: FitSettings,
    pub injects: bool,
    pub seed: u64,
}

/// One spectrum of one cube, bin by bin. Bins that hold no mode are left out.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub in_68: Vec<bool>,
    pub in_95: Vec<bool>,
    /// The estimate less the truth, over its error.
    pub z: Vec<f64>,
    /// The paper's differenced z-score of one injected signal.
    pub injected_z: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub k: Vec<f64>,
    /// The band powers, then the kernel spectrum.
    pub scores: [Score; 2],
    pub limit_holds: Vec<bool>,
    pub detects: bool,
    pub good_fit: bool,
    pub converged: bool,
    pub calls: u64,
}

impl Job for Study {
    type Part = Trial;
    type Output = Vec<Trial>;
    type Error = GprError;

    fn stage(&self) -> &str {
        "cubes"
    }

    fn task_count(&self) -> usize {
        self.count * self.cases.len()
    }

    fn run_task(&self, index: usize) -> Result<Trial, GprError> {
        let (case, seed) = (&self.cases[index % self.cases.len()], sub_seed(self.seed, "cube", index as u64));
        let mock = case.settings(seed);
        let night = |drawn: spinflip_gpr::mock::Mock| Night {
            data: drawn.data,
            noise: case.has_noise_cube.then_some(drawn.noise),
        };
        let nights = mock.draw_nights(case.nights, seed)?.into_iter().map(night).collect();
        let k_edges = Bins::logarithmic(0.06, 1.0, BINS).ok();
        let observation =
            Observation::of_nights(nights, &spinflip_pspec::Settings { k_edges, ..Default::default() }, None)?;
        let fit = fit(&observation, &Model::default_for(case.nights), &self.settings, seed, &Silent)?;

        let (bands, kernel) = (&fit.spectrum, &fit.kernel_spectrum);
        let bins: Vec<usize> = (0..BINS).filter(|&bin| kernel.k[bin].is_finite()).collect();
        let truth = |bin: usize| mock.signal.delta2_at(kernel.k[bin]);
        let score = |powers: &dyn Quantiles| {
            let (quantiles, mean, sd) =
                (QUANTILE_SIGMAS.map(|sigmas| powers.at_sigma(sigmas)), powers.mean_mk2(), powers.sd_mk2());
            let holds = |low: usize, high: usize| {
                bins.iter().map(|&bin| (quantiles[low][bin]..=quantiles[high][bin]).contains(&truth(bin))).collect()
            };
            let z = bins.iter().map(|&bin| (mean[bin] - truth(bin)) / sd[bin]).collect();
            Score { in_68: holds(1, 2), in_95: holds(0, 3), z, injected_z: Vec::new() }
        };
        let mut trial = Trial {
            k: bins.iter().map(|&bin| kernel.k[bin]).collect(),
            scores: [score(bands), score(kernel)],
            limit_holds: bins.iter().map(|&bin| bands.upper_limit_mk2[bin] >= truth(bin)).collect(),
            detects: bands.detected.contains(&true),
            good_fit: fit.goodness.passed,
            converged: fit.posterior.converged,
            calls: fit.posterior.calls,
        };
        if self.injects {
            let (test, uninjected) = (InjectionSettings::default(), Recovered::from(&fit));
            let injected = test.run(&Base { observation: observation.into(), fit }, index % test.count())?;
            for (score, (_, of)) in trial.scores.iter_mut().zip(Recovered::SPECTRA) {
                score.injected_z = injected.z_scores(&uninjected, of);
            }
        }
        Ok(trial)
    }

    fn merge(&self, trials: Vec<Trial>) -> Result<Vec<Trial>, GprError> {
        Ok(trials)
    }
}
