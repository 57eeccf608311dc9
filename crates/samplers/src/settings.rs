//! The choice of method, and each method's options.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use spinflip_tasks::{OutOfRange, check_range};

pub(crate) const MAX_LIVE_POINTS: usize = 100_000;

/// How to explore the posterior.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Nested sampling, refined by importance sampling. It gives the evidence and finds separate modes.
    #[default]
    Nested,
    /// Markov chains, run until they converge. They give no evidence.
    Mcmc,
    /// The posterior's maximum, and a Gaussian (Laplace) approximation around it.
    Map,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Method {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_lowercase().into_deserializer())
    }
}

/// Everything that decides a run's result, apart from the model and the seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The method.
    pub method: Method,
    /// The most likelihood calls. A run that reaches the limit returns what it has, marked as not converged.
    pub max_calls: u64,
    /// Options of [`Method::Nested`].
    pub nested: NestedSettings,
    /// Options of [`Method::Mcmc`].
    pub mcmc: McmcSettings,
    /// Options of [`Method::Map`].
    pub map: MapSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            max_calls: 200_000_000,
            nested: NestedSettings::default(),
            mcmc: McmcSettings::default(),
            map: MapSettings::default(),
        }
    }
}

impl From<Method> for Settings {
    fn from(method: Method) -> Self {
        Self { method, ..Self::default() }
    }
}

/// Options of nested sampling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NestedSettings {
    /// The live points of the first pass; by default they follow the dimension. More of them find smaller modes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_points: Option<usize>,
    /// The run goes on until the standard error of log Z is at most this.
    pub log_z_error: f64,
    /// Importance sampling goes on until the effective sample size is at least this.
    pub effective_samples: usize,
    /// Whether to refine the result by importance sampling. Without it, the same error takes far more calls.
    pub importance: bool,
    /// Draws every new point by this many slice steps. By default most come from a region around the live points,
    /// and the others by a number of steps that grows with the dimension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice_steps: Option<usize>,
    /// Which passes may be made. A program that compares models can spare the later ones where they cannot matter.
    #[serde(skip)]
    pub passes: Passes,
}

/// While importance sampling does not bear a pass of nested sampling out, up to two larger ones follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passes {
    /// As many as are needed.
    #[default]
    All,
    /// Only the first. [`Warning::ImportanceRefused`](crate::Warning::ImportanceRefused) says that more were needed.
    First,
    /// Only those after the first.
    Later,
}

impl Default for NestedSettings {
    fn default() -> Self {
        Self {
            live_points: None,
            log_z_error: 0.1,
            effective_samples: 1000,
            importance: true,
            slice_steps: None,
            passes: Passes::All,
        }
    }
}

/// How Markov chains move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum McmcAlgorithm {
    /// Walkers that take stretch and differential-evolution moves from each other's positions.
    #[default]
    Ensemble,
    /// Independent random walks, whose Gaussian step is learnt during the warm-up.
    Metropolis,
}

/// Options of MCMC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McmcSettings {
    /// How the chains move.
    pub algorithm: McmcAlgorithm,
    /// The number of walkers or chains; by default it follows the algorithm and the dimension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub walkers: Option<usize>,
    /// The effective sample size that every parameter must reach.
    pub effective_samples: usize,
    /// The split R-hat that no parameter may exceed.
    pub max_r_hat: f64,
    /// The most steps of each walker.
    pub max_steps: usize,
}

impl Default for McmcSettings {
    fn default() -> Self {
        Self {
            algorithm: McmcAlgorithm::default(),
            walkers: None,
            effective_samples: 1000,
            max_r_hat: 1.01,
            max_steps: 100_000,
        }
    }
}

/// Options of the MAP estimate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapSettings {
    /// The number of points from which the maximum is sought.
    pub starts: usize,
    /// The number of samples drawn from the Laplace approximation.
    pub draws: usize,
    /// Values by parameter name from which to search, in place of `starts` points from the prior. Parameters that are
    /// left out start at their priors' medians.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub start: BTreeMap<String, f64>,
}

impl Default for MapSettings {
    fn default() -> Self {
        Self { starts: 4, draws: 1000, start: BTreeMap::new() }
    }
}

impl Settings {
    /// Checks the settings for a model with `dim` free parameters.
    pub(crate) fn validate(&self, dim: usize) -> Result<(), OutOfRange> {
        let Self { nested, mcmc, map, .. } = self;
        let million = 1_000_000;
        check_range("max_calls", self.max_calls as f64, 1.0..=f64::MAX)?;
        check_range("nested.live_points", nested.live_points, 4 * dim + 16..=MAX_LIVE_POINTS)?;
        check_range("nested.log_z_error", nested.log_z_error, 1e-3..=f64::MAX)?;
        check_range("nested.effective_samples", nested.effective_samples, 1..=million)?;
        check_range("nested.slice_steps", nested.slice_steps, 1..=million)?;
        check_range("mcmc.walkers", mcmc.walkers, self.fewest_walkers(dim)..=10_000)?;
        check_range("mcmc.effective_samples", mcmc.effective_samples, 1..=million)?;
        check_range("mcmc.max_r_hat", mcmc.max_r_hat, 1.0001..=f64::MAX)?;
        check_range("mcmc.max_steps", mcmc.max_steps as f64, 16.0..=f64::MAX)?;
        check_range("map.starts", map.starts, 1..=10_000)?;
        check_range("map.draws", map.draws, 1..=million)
    }

    /// Each half of an ensemble must span the space.
    fn fewest_walkers(&self, dim: usize) -> usize {
        match self.mcmc.algorithm {
            McmcAlgorithm::Ensemble => 2 * dim + 2,
            McmcAlgorithm::Metropolis => 2,
        }
    }
}
