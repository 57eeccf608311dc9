//! Binned spectra. A bin that holds no mode is NaN, and every error is one standard deviation.

use ndarray::{Array2, Zip};
use serde::Serialize;

/// The three spectra of one cube, or of two that are crossed.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectra {
    /// By |k|.
    pub spherical: Spherical,
    /// By k⊥ and k∥.
    pub cylindrical: Cylindrical,
    /// By multipole and channel.
    pub angular: Angular,
}

/// Δ² = k³ P / 2π² (eq. 3.8), averaged over shells with each mode at its own k.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spherical {
    /// The shells' edges, in h/Mpc.
    pub k_edges: Vec<f64>,
    /// The cube root of each shell's weighted mean k³, at which both white noise and a flat Δ² are exact.
    pub k: Vec<f64>,
    /// The weighted mean of Δ².
    pub delta2_mk2: Vec<f64>,
    /// Its error.
    pub delta2_err_mk2: Vec<f64>,
    /// The complex modes in each shell, with twins counted once.
    pub modes: Vec<usize>,
}

/// P(k⊥, k∥) in mK² (Mpc/h)³ (eq. 3.7).
#[derive(Clone, Debug, PartialEq)]
pub struct Cylindrical {
    /// The rings' edges, in h/Mpc.
    pub k_perp_edges: Vec<f64>,
    /// The weighted mean k⊥ of each ring.
    pub k_perp: Vec<f64>,
    /// The k∥ of each delay, in h/Mpc.
    pub k_par: Vec<f64>,
    /// The weighted mean power, `[delay, ring]`.
    pub power: Array2<f64>,
    /// Its error.
    pub power_err: Array2<f64>,
}

/// The angular power C(ℓ) in mK² sr of each channel, with ℓ = 2π |u|.
#[derive(Clone, Debug, PartialEq)]
pub struct Angular {
    /// The weighted mean ℓ of each ring.
    pub multipole: Vec<f64>,
    /// The channels present.
    pub freq_mhz: Vec<f64>,
    /// The weighted mean power, `[channel, ring]`.
    pub power: Array2<f64>,
    /// Its error.
    pub power_err: Array2<f64>,
}

impl Spectra {
    /// These spectra less independent ones from the same estimator, such as a noise cube's. Errors add in quadrature.
    ///
    /// # Panics
    /// If the two have different bins.
    pub fn minus(&self, other: &Self) -> Self {
        let mut result = self.clone();
        let Self { spherical, cylindrical, angular } = &mut result;
        Zip::from(&mut spherical.delta2_mk2).and(&other.spherical.delta2_mk2).for_each(|a, b| *a -= b);
        Zip::from(&mut spherical.delta2_err_mk2).and(&other.spherical.delta2_err_mk2).for_each(|a, &b| *a = a.hypot(b));
        cylindrical.power -= &other.cylindrical.power;
        cylindrical.power_err.zip_mut_with(&other.cylindrical.power_err, |a, &b| *a = a.hypot(b));
        angular.power -= &other.angular.power;
        angular.power_err.zip_mut_with(&other.angular.power_err, |a, &b| *a = a.hypot(b));
        result
    }
}
