//! The linear matter power spectrum today, and its variance in spheres.

use std::f64::consts::{E, PI};

use crate::{Cosmology, GaussLegendre, Parameters};

/// P(k) = A k^n T(k)² at z = 0, normalised to σ₈. Multiply by [`Cosmology::growth`] squared for other redshifts.
///
/// T is the fit of Eisenstein & Hu (1999), which has no acoustic wiggles, with massless neutrinos.
/// Lengths here are in Mpc, without h, as in 21cmFAST.
#[derive(Clone, Debug)]
pub struct LinearPower {
    amplitude: f64,
    n_s: f64,
    sound_horizon_mpc: f64,
    /// The square root of the small-scale suppression by baryons.
    suppression: f64,
    /// (T_CMB / 2.7 K)² / (Ω_m h²).
    shape_mpc: f64,
    baryon_fraction: f64,
    /// Nodes in kR, with the weights of the variance and of its slope.
    top_hat: Vec<[f64; 3]>,
}

/// The variance of the linear density in a sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variance {
    /// σ².
    pub value: f64,
    /// dσ² / d ln R, which is negative.
    pub slope: f64,
}

impl LinearPower {
    /// The spectrum of `cosmology`.
    pub fn new(cosmology: &Cosmology) -> Self {
        let Parameters { h, omega_m, omega_b, n_s, sigma_8, t_cmb_k, .. } = *cosmology.parameters();
        let (matter, baryons, fraction) = (omega_m * h * h, omega_b * h * h, omega_b / omega_m);
        let theta2 = (t_cmb_k / 2.7).powi(2);
        // Both epochs are held as 1 + z.
        let equality = 25_000.0 * matter / theta2.powi(2);
        let drag_baryons = 0.313 * matter.powf(-0.419) * (1.0 + 0.607 * matter.powf(0.674));
        let drag = 1.0
            + 1291.0 * matter.powf(0.251) / (1.0 + 0.659 * matter.powf(0.828))
                * (1.0 + drag_baryons * baryons.powf(0.238 * matter.powf(0.223)));
        let [load_equality, load_drag] = [equality, drag].map(|epoch| 31_500.0 * baryons / (theta2.powi(2) * epoch));
        let sound_horizon_mpc = 2.0 * theta2 / (3.0 * 0.0746 * matter)
            * (6.0 / load_equality).sqrt()
            * (((1.0 + load_drag).sqrt() + (load_drag + load_equality).sqrt()) / (1.0 + load_equality.sqrt())).ln();
        let (y, p) = (equality / drag, (5.0 - (25.0 - 24.0 * fraction).sqrt()) / 4.0);
        let alpha = (1.0 - fraction)
            * (1.0 - 0.4 * p)
            * (1.0 - 0.553 * fraction + 0.126 * fraction.powi(3))
            * (1.0 + y).powf(-p)
            * (1.0 + 0.5 * p * (1.0 + 1.0 / (7.0 * (3.0 - 4.0 * p))) / (1.0 + y));
        let mut power = Self {
            amplitude: 1.0,
            n_s,
            sound_horizon_mpc,
            suppression: alpha.sqrt(),
            shape_mpc: theta2 / matter,
            baryon_fraction: fraction,
            top_hat: top_hat_rule(),
        };
        power.amplitude = sigma_8.powi(2) / power.variance(8.0 / h).value;
        power
    }

    /// P(k).
    pub fn power_mpc3(&self, k_per_mpc: f64) -> f64 {
        let damping = 1.0 + (0.43 * k_per_mpc * self.sound_horizon_mpc).powi(4);
        let q = k_per_mpc * self.shape_mpc / (self.suppression + (1.0 - self.suppression) / damping);
        let log = (E + 1.84 * self.suppression * q / (1.0 - 0.949 * self.baryon_fraction)).ln();
        let transfer = log / (log + q * q * (14.4 + 325.0 / (1.0 + 60.5 * q.powf(1.11))));
        self.amplitude * k_per_mpc.powf(self.n_s) * transfer * transfer
    }

    /// The variance in a real-space top-hat.
    pub fn variance(&self, radius_mpc: f64) -> Variance {
        let mut variance = Variance { value: 0.0, slope: 0.0 };
        for &[x, value_weight, slope_weight] in &self.top_hat {
            let k = x / radius_mpc;
            let delta2 = k.powi(3) * self.power_mpc3(k) / (2.0 * PI * PI);
            variance.value += value_weight * delta2;
            variance.slope += slope_weight * delta2;
        }
        variance
    }
}

/// Quadrature in x = kR: logarithmic below 1, then one panel for each swing of the window, out to 350.
fn top_hat_rule() -> Vec<[f64; 3]> {
    let rule = GaussLegendre::new(6);
    let inner = rule.points(-14.0, 0.0, 14).map(|(ln_x, weight)| (ln_x.exp(), weight));
    let outer = rule.points(1.0, 350.0, 111).map(|(x, weight)| (x, weight / x));
    let node = |(x, weight): (f64, f64)| {
        let window = if x < 0.01 { 1.0 - x * x / 10.0 } else { 3.0 * (x.sin() - x * x.cos()) / x.powi(3) };
        [x, weight * window * window, weight * 6.0 * window * (x.sin() / x - window)]
    };
    inner.chain(outer).map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reference() -> (Cosmology, LinearPower) {
        let cosmology = "h=0.6736,omega_m=0.31,omega_b=0.0493,n_s=0.9649,sigma_8=0.811".parse().unwrap();
        (cosmology, LinearPower::new(&cosmology))
    }

    #[test]
    fn power_and_sigma_equal_21cmfast() {
        let (cosmology, linear) = reference();
        for (k, power) in [(1e-3, 18023.591), (0.1, 10341.652), (1.0, 83.991941), (1e3, 7.7634452e-7)] {
            assert!((linear.power_mpc3(k) / power - 1.0).abs() < 2e-5, "P({k}) = {}", linear.power_mpc3(k));
        }
        for (mass, sigma) in [(1e6, 8.0097199), (1e10, 3.8358542), (1e13, 1.5465493), (1e15, 0.59379906)] {
            let radius = (3.0 * mass / (4.0 * PI * cosmology.matter_density_msun_mpc3())).cbrt();
            let ours = linear.variance(radius).value.sqrt();
            assert!((ours / sigma - 1.0).abs() < 2e-4, "sigma({mass}) = {ours}");
        }
    }

    #[test]
    fn the_slope_is_the_derivative_of_the_variance() {
        let (_, linear) = reference();
        for radius in [0.02, 1.0, 30.0] {
            let at = |ln_step: f64| linear.variance(radius * ln_step.exp()).value;
            assert!(((at(1e-4) - at(-1e-4)) / 2e-4 / linear.variance(radius).slope - 1.0).abs() < 1e-4);
        }
    }
}
