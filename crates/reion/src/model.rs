//! The galaxies that ionise the gas (Park et al. 2019), and their prior.

use std::f64::consts::LN_10;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};
use spinflip_tasks::check_range;

use crate::ReionError;

/// Ionising photons for each baryon in stars.
const PHOTONS_PER_BARYON: f64 = 5000.0;

/// What each parameter may be. These are far wider than the prior.
const LIMITS: [[f64; 2]; 6] = [[-6.0, 2.0], [-3.0, 3.0], [-6.0, 2.0], [-3.0, 3.0], [6.0, 12.0], [0.0, 1.0]];

/// One astrophysical model. The default is the fiducial model of Park et al. (2019).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// log₁₀ of the fraction of a halo's baryons that is in stars, at 10¹⁰ M☉.
    pub log10_fstar10: f64,
    /// The slope of that fraction with halo mass.
    pub alpha_star: f64,
    /// log₁₀ of the fraction of ionising photons that escapes, at 10¹⁰ M☉.
    pub log10_fesc10: f64,
    /// The slope of that fraction with halo mass.
    pub alpha_esc: f64,
    /// log₁₀ of the halo mass, in M☉, below which star formation is cut off.
    pub log10_mturn: f64,
    /// The star-formation time over the Hubble time. **It has no effect**: only heating and recombinations depend
    /// on it, and neither is simulated.
    pub t_star: f64,
}

impl Model {
    /// The parameters' names, in the order of [`values`](Self::values).
    pub const NAMES: [&str; 6] = ["log10_fstar10", "alpha_star", "log10_fesc10", "alpha_esc", "log10_mturn", "t_star"];

    /// The model with these parameters, in the order of [`NAMES`](Self::NAMES).
    pub fn from_values(values: [f64; 6]) -> Self {
        let [log10_fstar10, alpha_star, log10_fesc10, alpha_esc, log10_mturn, t_star] = values;
        Self { log10_fstar10, alpha_star, log10_fesc10, alpha_esc, log10_mturn, t_star }
    }

    /// The parameters.
    pub fn values(&self) -> [f64; 6] {
        [self.log10_fstar10, self.alpha_star, self.log10_fesc10, self.alpha_esc, self.log10_mturn, self.t_star]
    }

    /// Refuses a parameter outside the range that can be simulated.
    pub fn check(&self) -> Result<(), ReionError> {
        let mut parameters = Self::NAMES.into_iter().zip(self.values()).zip(LIMITS);
        Ok(parameters.try_for_each(|((name, value), [low, high])| check_range(name, value, low..=high))?)
    }

    /// ζ, the ionising photons that escape for each of a halo's baryons, as a function of ln(M / M☉).
    pub(crate) fn photons_per_baryon(&self, ln_mass: f64) -> f64 {
        let ln_ratio = ln_mass - 10.0 * LN_10;
        let ln_stars = (self.log10_fstar10 * LN_10 + self.alpha_star * ln_ratio).min(0.0);
        let ln_escape = (self.log10_fesc10 * LN_10 + self.alpha_esc * ln_ratio).min(0.0);
        PHOTONS_PER_BARYON * (ln_stars + ln_escape - (self.log10_mturn * LN_10 - ln_mass).exp()).exp()
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::from_values([-1.3, 0.5, -1.0, -0.5, 8.7, 0.5])
    }
}

/// A uniform range `[low, high]` for each parameter of [`Model`]. The defaults are those that 21CMMC documents for
/// the model of Park et al. (2019).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prior {
    /// −3 to 0.
    pub log10_fstar10: [f64; 2],
    /// −0.5 to 1.
    pub alpha_star: [f64; 2],
    /// −3 to 0.
    pub log10_fesc10: [f64; 2],
    /// −1 to 0.5.
    pub alpha_esc: [f64; 2],
    /// 8 to 10.
    pub log10_mturn: [f64; 2],
    /// 0 to 1.
    pub t_star: [f64; 2],
}

impl Prior {
    fn ranges(&self) -> [[f64; 2]; 6] {
        [self.log10_fstar10, self.alpha_star, self.log10_fesc10, self.alpha_esc, self.log10_mturn, self.t_star]
    }

    /// Refuses a range that is reversed, or that reaches a model which cannot be simulated.
    pub fn check(&self) -> Result<(), ReionError> {
        for ((name, [low, high]), [least, most]) in Model::NAMES.into_iter().zip(self.ranges()).zip(LIMITS) {
            check_range(name, low, least..=most)?;
            check_range(name, high, low..=most)?;
        }
        Ok(())
    }

    /// `count` models, of which exactly one lies in each of `count` equal parts of every range.
    pub(crate) fn latin_hypercube(&self, count: usize, rng: &mut impl Rng) -> Vec<Model> {
        let columns = self.ranges().map(|[low, high]| {
            let mut column: Vec<f64> = (0..count)
                .map(|part| low + (high - low) * (part as f64 + rng.random::<f64>()) / count as f64)
                .collect();
            column.shuffle(rng);
            column
        });
        (0..count).map(|row| Model::from_values(columns.each_ref().map(|column| column[row]))).collect()
    }
}

impl Default for Prior {
    fn default() -> Self {
        Self {
            log10_fstar10: [-3.0, 0.0],
            alpha_star: [-0.5, 1.0],
            log10_fesc10: [-3.0, 0.0],
            alpha_esc: [-1.0, 0.5],
            log10_mturn: [8.0, 10.0],
            t_star: [0.0, 1.0],
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_mass_given_in_place_of_its_logarithm_is_refused() {
        let message = Model { log10_mturn: 5e8, ..Model::default() }.check().unwrap_err().to_string();
        assert_eq!(message, "`log10_mturn` must be from 6 to 12; found 500000000");
        assert!(Prior { alpha_esc: [0.5, -1.0], ..Prior::default() }.check().is_err());
    }

    #[test]
    fn no_halo_gives_more_than_all_its_photons() {
        let extreme = Model::from_values([0.0, 1.0, 0.0, 0.5, 8.0, 0.5]);
        assert!((extreme.photons_per_baryon(1e14_f64.ln()) / PHOTONS_PER_BARYON - 1.0).abs() < 2e-6);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_hypercube_fills_every_part_of_every_range(count in 1..60usize, seed: u64) {
            let models = Prior::default().latin_hypercube(count, &mut spinflip_tasks::stream(seed, "test", 0));
            for (column, [low, high]) in Prior::default().ranges().into_iter().enumerate() {
                let part = |model: &Model| ((model.values()[column] - low) / (high - low) * count as f64) as usize;
                let mut parts: Vec<usize> = models.iter().map(part).collect();
                parts.sort_unstable();
                prop_assert!(parts.into_iter().eq(0..count));
            }
        }
    }
}
