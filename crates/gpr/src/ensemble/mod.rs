//! Many refits of altered data, as a [job](spinflip_tasks::Job) that can be threaded, resumed and sharded.
//!
//! A refit keeps the first fit's model, priors, scale and noise model. Results list only the bins that hold modes.

mod inject;
mod null;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ndarray::Array2;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use spinflip_samplers::{Control, Method, sample};
use spinflip_tasks::{Job, Silent};

pub use inject::{Injected, InjectionSettings, InjectionSummary};
pub use null::{NullSettings, NullSummary};

use crate::{Fit, GprError, MarginalLikelihood, Observation, Quantiles};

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

/// Picks one of a fit's two spectra.
pub type Pick = fn(&Recovered) -> &Measured;

impl Recovered {
    /// Both spectra, by name.
    pub const SPECTRA: [(&str, Pick); 2] =
        [("spectrum", |fit| &fit.spectrum), ("kernel_spectrum", |fit| &fit.kernel_spectrum)];
}

impl From<&Fit> for Recovered {
    fn from(fit: &Fit) -> Self {
        let (bands, kernel) = (&fit.spectrum, &fit.kernel_spectrum);
        let measured = |powers: &dyn Quantiles| Measured {
            delta2_mk2: in_filled_bins(fit, &powers.mean_mk2()),
            sd_mk2: in_filled_bins(fit, &powers.sd_mk2()),
        };
        Self {
            spectrum: measured(bands),
            kernel_spectrum: measured(kernel),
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
pub struct Base {
    /// The data, which the fits of several models may share.
    pub observation: Arc<Observation>,
    /// Their fit.
    pub fit: Fit,
}

impl Base {
    fn k(&self) -> Vec<f64> {
        in_filled_bins(&self.fit, &self.fit.kernel_spectrum.k)
    }

    fn refit(&self, values_k: Array2<Complex64>, method: Method, seed: u64) -> Result<Recovered, GprError> {
        let Fit { model, settings, posterior: first, .. } = &self.fit;
        let observation = self.observation.with_values(values_k)?;
        let likelihood = MarginalLikelihood::of_bound(&observation, model.clone(), settings)?;
        let mut sampler = spinflip_samplers::Settings { method, ..settings.sampler.clone() };
        let free = first.parameters.iter().zip(&first.best).filter(|(parameter, _)| !parameter.prior.is_fixed());
        sampler.map.start = free.map(|(parameter, &best)| (parameter.name.clone(), best)).collect();
        let posterior = sample(&likelihood, &sampler, seed, Control::default())?;
        Ok((&Fit::from_posterior(&observation, &likelihood, posterior, settings, seed, &Silent)?).into())
    }
}

/// A kind of refit. Its random numbers follow from the first fit's seed and the index, so all models see the same.
pub trait Test: Sync {
    /// What one refit yields.
    type Part: Send;
    /// What all of them show.
    type Summary;

    /// Refuses settings out of range.
    fn check(&self) -> Result<(), GprError>;

    /// The number of refits.
    fn count(&self) -> usize;

    /// Makes refit `index`.
    fn run(&self, base: &Base, index: usize) -> Result<Self::Part, GprError>;

    /// Gathers the refits.
    fn summarise(&self, base: &Base, parts: Vec<Self::Part>) -> Self::Summary;
}

/// The job of making one test of each of several fits.
pub struct Ensemble<T> {
    test: T,
    bases: Vec<Base>,
}

impl<T: Test> Ensemble<T> {
    /// Plans the job.
    pub fn new(test: T, bases: Vec<Base>) -> Result<Self, GprError> {
        test.check().map(|()| Self { test, bases })
    }

    /// The first fits, in the order of the summaries.
    pub fn bases(&self) -> &[Base] {
        &self.bases
    }
}

impl<T: Test> Job for Ensemble<T> {
    type Part = T::Part;
    type Output = Vec<T::Summary>;
    type Error = GprError;

    fn stage(&self) -> &str {
        "refits"
    }

    fn task_count(&self) -> usize {
        self.bases.len() * self.test.count()
    }

    fn run_task(&self, index: usize) -> Result<T::Part, GprError> {
        self.test.run(&self.bases[index / self.test.count()], index % self.test.count())
    }

    fn merge(&self, parts: Vec<T::Part>) -> Result<Self::Output, GprError> {
        let mut parts = parts.into_iter();
        let summary = |base| self.test.summarise(base, parts.by_ref().take(self.test.count()).collect());
        Ok(self.bases.iter().map(summary).collect())
    }
}

/// The mean of `value(member, bin)` over the members, for each bin.
fn mean_by_bin<T>(members: &[T], bins: usize, value: impl Fn(&T, usize) -> f64) -> Vec<f64> {
    (0..bins).map(|bin| crate::linear::mean(members.iter().map(|member| value(member, bin)))).collect()
}
