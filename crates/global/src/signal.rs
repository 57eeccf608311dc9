//! Models of the sky-averaged 21-cm absorption.

use serde::{Deserialize, Serialize};
use spinflip_kernels::exp_in_place;

/// The family of a [`Signal`], which a fit chooses the parameters of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignalShape {
    /// See [`Signal::Gaussian`].
    #[default]
    Gaussian,
    /// See [`Signal::FlattenedGaussian`].
    FlattenedGaussian,
    /// No signal.
    None,
}

impl SignalShape {
    /// The parameters' names, in the order of [`Signal::values`]. The depth comes first.
    pub fn parameter_names(self) -> &'static [&'static str] {
        match self {
            Self::Gaussian => &["a21_k", "nu_c_mhz", "sigma21_mhz"],
            Self::FlattenedGaussian => &["a21_k", "nu0_mhz", "fwhm_mhz", "tau"],
            Self::None => &[],
        }
    }

    /// The signal whose parameters lead `values`.
    ///
    /// # Panics
    /// If there are fewer values than [`parameter_names`](Self::parameter_names).
    pub fn with_values(self, values: &[f64]) -> Signal {
        match self {
            Self::Gaussian => Signal::Gaussian { a21_k: values[0], nu_c_mhz: values[1], sigma21_mhz: values[2] },
            Self::FlattenedGaussian => {
                Signal::FlattenedGaussian { a21_k: values[0], nu0_mhz: values[1], fwhm_mhz: values[2], tau: values[3] }
            }
            Self::None => Signal::None,
        }
    }
}

/// A global 21-cm signal. A positive depth is an absorption, so its temperature is negative.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Signal {
    /// `-A exp(-(ν - ν_c)² / 2σ²)`: Kirkham, Anstey & de Lera Acedo, eq. 10.
    Gaussian {
        /// The depth `A`.
        a21_k: f64,
        /// The centre `ν_c`.
        nu_c_mhz: f64,
        /// The standard deviation `σ`.
        sigma21_mhz: f64,
    },
    /// The EDGES profile, `-A (1 - exp(-τ e^B)) / (1 - e^-τ)` with
    /// `B = 4 (ν - ν_0)² / w² × ln(-ln((1 + e^-τ) / 2) / τ)`.
    FlattenedGaussian {
        /// The depth `A`.
        a21_k: f64,
        /// The centre `ν_0`.
        nu0_mhz: f64,
        /// The full width at half depth, `w`.
        fwhm_mhz: f64,
        /// The flattening `τ`; the profile tends to a Gaussian as it goes to zero.
        tau: f64,
    },
    /// No signal.
    None,
}

impl Default for Signal {
    /// The test signal of Kirkham et al.: 0.155 K deep at 80 MHz, with σ = 15 MHz.
    fn default() -> Self {
        Self::Gaussian { a21_k: 0.155, nu_c_mhz: 80.0, sigma21_mhz: 15.0 }
    }
}

/// A signal parameter outside its domain.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the signal's `{name}` must be {expected}; found {found}")]
pub struct SignalError {
    name: &'static str,
    expected: &'static str,
    found: f64,
}

impl Signal {
    /// The family that this signal belongs to.
    pub fn shape(&self) -> SignalShape {
        match self {
            Self::Gaussian { .. } => SignalShape::Gaussian,
            Self::FlattenedGaussian { .. } => SignalShape::FlattenedGaussian,
            Self::None => SignalShape::None,
        }
    }

    /// The parameters, in the order of [`SignalShape::parameter_names`].
    pub fn values(&self) -> Vec<f64> {
        match *self {
            Self::Gaussian { a21_k, nu_c_mhz, sigma21_mhz } => vec![a21_k, nu_c_mhz, sigma21_mhz],
            Self::FlattenedGaussian { a21_k, nu0_mhz, fwhm_mhz, tau } => vec![a21_k, nu0_mhz, fwhm_mhz, tau],
            Self::None => Vec::new(),
        }
    }

    /// Checks that the depth is finite and the other parameters positive.
    pub fn validate(&self) -> Result<(), SignalError> {
        for (index, (&name, found)) in self.shape().parameter_names().iter().zip(self.values()).enumerate() {
            let is_depth = index == 0;
            if !(found.is_finite() && (is_depth || found > 0.0)) {
                return Err(SignalError { name, expected: if is_depth { "finite" } else { "positive" }, found });
            }
        }
        Ok(())
    }

    /// The temperature at one frequency.
    pub fn temperature_k(&self, freq_mhz: f64) -> f64 {
        let mut temperature_k = [0.0];
        self.fill(&[freq_mhz], &mut temperature_k);
        temperature_k[0]
    }

    /// The temperature at each frequency.
    pub fn spectrum_k(&self, freq_mhz: &[f64]) -> Vec<f64> {
        let mut temperature_k = vec![0.0; freq_mhz.len()];
        self.fill(freq_mhz, &mut temperature_k);
        temperature_k
    }

    /// Writes the temperature at each frequency.
    pub fn fill(&self, freq_mhz: &[f64], temperature_k: &mut [f64]) {
        let cells = temperature_k.iter_mut().zip(freq_mhz);
        match *self {
            Self::Gaussian { a21_k, nu_c_mhz, sigma21_mhz } => {
                let rate = -0.5 / sigma21_mhz.powi(2);
                cells.for_each(|(out, freq)| *out = rate * (freq - nu_c_mhz).powi(2));
                exp_in_place(temperature_k);
                temperature_k.iter_mut().for_each(|out| *out *= -a21_k);
            }
            Self::FlattenedGaussian { a21_k, nu0_mhz, fwhm_mhz, tau } => {
                let rate = 4.0 / fwhm_mhz.powi(2) * (-(0.5 * (-tau).exp_m1()).ln_1p() / tau).ln();
                let scale = -a21_k / (-tau).exp_m1();
                cells.for_each(|(out, freq)| *out = rate * (freq - nu0_mhz).powi(2));
                exp_in_place(temperature_k);
                temperature_k.iter_mut().for_each(|out| *out = scale * (-tau * *out).exp_m1());
            }
            Self::None => temperature_k.fill(0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_gaussian_falls_to_its_analytic_value_at_one_sigma() {
        assert!((Signal::default().temperature_k(95.0) + 0.155 * (-0.5f64).exp()).abs() < 1e-15);
    }

    #[test]
    fn a_width_of_zero_is_named() {
        let error = SignalShape::Gaussian.with_values(&[0.1, 80.0, 0.0]).validate().unwrap_err();
        assert!(error.to_string().contains("sigma21_mhz"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_flattened_gaussian_has_its_stated_depth_and_width(depth in 0.01..2.0, fwhm in 1.0..40.0, tau in 1e-6..30.0) {
            let signal = SignalShape::FlattenedGaussian.with_values(&[depth, 78.0, fwhm, tau]);
            prop_assert!((signal.temperature_k(78.0) + depth).abs() < 1e-12);
            prop_assert!((signal.temperature_k(78.0 + fwhm / 2.0) + depth / 2.0).abs() < 1e-9);
        }
    }
}
