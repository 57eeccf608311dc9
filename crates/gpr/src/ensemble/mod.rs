//! Many refits of altered data, as [jobs](spinflip_tasks::Job) that can be threaded, resumed and sharded.
//!
//! A refit keeps the first fit's model, priors, scale and noise model. Results list only the bins that hold modes.

mod inject;
mod null;

use ndarray::Array2;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use spinflip_samplers::{Control, Method, sample};
use spinflip_tasks::Silent;

pub use inject::{Injected, Injection, InjectionSettings, InjectionSummary};
pub use null::{NullSettings, NullSummary, NullTest};

use crate::{Fit, FitSettings, GprError, MarginalLikelihood, Observation};

/// A spectrum with its standard deviations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// Δ² in each bin.
    pub delta2_mk2: Vec<f64>,
    /// Its standard deviation.
    pub sd_mk2: Vec<f64>,
}

/// What one fit found, in brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recovered {
    /// The band powers.
    pub spectrum: Measured,
    /// The paper's spectrum.
    pub kernel_spectrum: Measured,
    /// The band powers' upper limits.
    pub upper_limit_mk2: Vec<f64>,
    /// The bands in which a detection is claimed.
    pub detected: Vec<bool>,
    /// Whether the test of goodness of fit passed.
    pub good_fit: bool,
    /// Whether the sampler's own test passed.
    pub converged: bool,
}

impl From<&Fit> for Recovered {
    fn from(fit: &Fit) -> Self {
        let (bands, kernel) = (&fit.spectrum, &fit.kernel_spectrum);
        let measured = |power: &[f64], sd: &[f64]| Measured {
            delta2_mk2: in_filled_bins(fit, power),
            sd_mk2: in_filled_bins(fit, sd),
        };
        Self {
            spectrum: measured(&bands.delta2_mk2, &bands.sd_mk2()),
            kernel_spectrum: measured(&kernel.mean_mk2(), &kernel.sd_mk2()),
            upper_limit_mk2: in_filled_bins(fit, &bands.upper_limit_mk2),
            detected: in_filled_bins(fit, &bands.detected),
            good_fit: fit.goodness.passed,
            converged: fit.posterior.converged,
        }
    }
}

fn in_filled_bins<T: Copy>(fit: &Fit, values: &[T]) -> Vec<T> {
    values.iter().zip(&fit.kernel_spectrum.k).filter(|(_, k)| k.is_finite()).map(|(&value, _)| value).collect()
}

/// A finished fit, from which refits start.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    /// The data.
    pub observation: &'a Observation,
    /// Their fit.
    pub fit: &'a Fit,
    /// Its settings.
    pub settings: &'a FitSettings,
    /// The seed of the ensemble.
    pub seed: u64,
}

impl Base<'_> {
    fn k(&self) -> Vec<f64> {
        in_filled_bins(self.fit, &self.fit.kernel_spectrum.k)
    }

    fn refit(&self, values_k: Array2<Complex64>, method: Method, seed: u64) -> Result<Recovered, GprError> {
        let observation = self.observation.with_values(values_k)?;
        let likelihood = MarginalLikelihood::of_bound(&observation, self.fit.model.clone(), self.settings)?;
        let sampler = spinflip_samplers::Settings { method, ..self.settings.sampler.clone() };
        let posterior = sample(&likelihood, &sampler, seed, Control::default())?;
        Ok((&Fit::from_posterior(&observation, &likelihood, posterior, self.settings, seed, &Silent)?).into())
    }
}

/// The mean of `value(member, bin)` over the members, for each bin.
fn mean_by_bin<T>(members: &[T], bins: usize, value: impl Fn(&T, usize) -> f64) -> Vec<f64> {
    (0..bins).map(|bin| crate::linear::mean(members.iter().map(|member| value(member, bin)))).collect()
}
