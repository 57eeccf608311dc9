//! The same fit on data with no signal, which measures how often it detects one.

use ndarray::Zip;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use spinflip_samplers::Method;
use spinflip_tasks::{check_range, stream, sub_seed};

use super::{Base, Pick, Recovered, Test, mean_by_bin};
use crate::GprError;
use crate::bands::FINE_GROUPS;
use crate::likelihood::split_alpha;
use crate::separation::Separator;

/// How many cubes to draw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NullSettings {
    /// The number of cubes.
    pub count: usize,
    /// The sampler of their fits.
    pub refit: Method,
}

impl Default for NullSettings {
    fn default() -> Self {
        Self { count: 100, refit: Method::Map }
    }
}

/// The fits of cubes that hold no signal.
#[derive(Clone, Debug, PartialEq)]
pub struct NullSummary {
    /// Each bin's k, in h/Mpc.
    pub k: Vec<f64>,
    /// Each cube's fit.
    pub fits: Vec<Recovered>,
}

impl NullSummary {
    /// The share of the good fits that claim a detection in any bin. A poor fit claims none, so it is no test; with
    /// no good fit this is NaN.
    pub fn false_detection_rate(&self) -> f64 {
        crate::linear::mean(
            self.fits.iter().filter(|fit| fit.good_fit).map(|fit| f64::from(fit.detected.contains(&true))),
        )
    }

    /// The mean of `statistic(z)` in each bin, z being the spectrum that `of` picks over its standard deviation.
    pub fn mean_of_z(&self, of: Pick, statistic: impl Fn(f64) -> f64) -> Vec<f64> {
        mean_by_bin(&self.fits, self.k.len(), |fit, bin| statistic(of(fit).delta2_mk2[bin] / of(fit).sd_mk2[bin]))
    }
}

/// Fits cubes made of a posterior draw of the data's own foregrounds and a fresh draw of the noise.
impl Test for NullSettings {
    type Part = Recovered;
    type Summary = NullSummary;

    fn check(&self) -> Result<(), GprError> {
        Ok(check_range("count", self.count, 1..=100_000)?)
    }

    fn count(&self) -> usize {
        self.count
    }

    fn run(&self, base: &Base, index: usize) -> Result<Recovered, GprError> {
        let (observation, fit, seed) = (&base.observation, &base.fit, base.fit.seed);
        let (theta, rng) = (&fit.posterior.best, &mut stream(seed, "null cube", index as u64));
        let mut values_k = Separator::new(observation, &fit.model, FINE_GROUPS).draw_removed(theta, rng)?;
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        // The true noise differs from its model by the model's own error, which the fit allows for.
        let scale = observation.variance_k2() * split_alpha(theta).1 * (observation.noise_level_error * normal()).exp();
        Zip::from(&mut values_k)
            .and(&observation.layers[0].noise)
            .for_each(|value, noise| *value += (scale * noise).sqrt() * Complex64::new(normal(), normal()));
        base.refit(values_k, self.refit, sub_seed(seed, "null fit", index as u64))
    }

    fn summarise(&self, base: &Base, fits: Vec<Recovered>) -> NullSummary {
        NullSummary { k: base.k(), fits }
    }
}
