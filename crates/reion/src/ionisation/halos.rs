//! Halo mass functions, as quadrature weights in mass that no astrophysical model changes.

use std::f64::consts::{PI, TAU};

use rayon::prelude::*;
use spinflip_cosmology::{Cosmology, GaussLegendre, LinearPower};

use crate::Model;

/// The linear overdensity of spherical collapse.
const COLLAPSE: f64 = 1.686;
/// Sheth and Tormen's `a`, as refitted by Jenkins et al. (2001).
const ST_A: f64 = 0.73;
/// ln(3e4 M☉): even the lowest turnover mass leaves exp(−33) of such a halo's photons.
const LN_LEAST_MASS: f64 = 10.3;
/// ln(1e16 M☉).
const LN_MOST_MASS: f64 = 36.84;
/// The table of σ² reaches 4e17 M☉, beyond the mass of the largest bubble allowed.
const TABLE_STEPS: usize = 62;
const TABLE_STEP: f64 = 0.5;
/// Points in mass for a region. Gauss-Legendre nodes crowd towards the region's own mass, where the integrand peaks.
const REGION_POINTS: usize = 160;

/// The halos of one redshift.
pub(crate) struct Halos {
    /// ln σ² and its slope in ln M, at even steps.
    ln_variance: Vec<(f64, f64)>,
    growth: f64,
    density_msun_mpc3: f64,
    /// Nodes in ln M, with the fraction of all matter that is in halos of each.
    mean: Vec<(f64, f64)>,
    region_rule: GaussLegendre,
}

/// The halos in a region of one radius, at each of a list of overdensities.
pub(crate) struct Region {
    /// The quadrature nodes, and last the region's own mass.
    ln_masses: Vec<f64>,
    /// The fraction of the region's matter at each mass (outer) and overdensity (inner).
    fractions: Vec<f64>,
}

impl Halos {
    pub fn new(cosmology: &Cosmology, redshift: f64) -> Self {
        let (linear, density_msun_mpc3) = (LinearPower::new(cosmology), cosmology.matter_density_msun_mpc3());
        let entry = |step: usize| {
            let mass = (LN_LEAST_MASS + TABLE_STEP * step as f64).exp();
            let variance = linear.variance((3.0 * mass / (4.0 * PI * density_msun_mpc3)).cbrt());
            (variance.value.ln(), variance.slope / (3.0 * variance.value))
        };
        let mut halos = Self {
            ln_variance: (0..=TABLE_STEPS).into_par_iter().map(entry).collect(),
            growth: cosmology.growth(redshift),
            density_msun_mpc3,
            mean: Vec::new(),
            region_rule: GaussLegendre::new(REGION_POINTS),
        };
        let sheth_tormen = |(ln_mass, weight): (f64, f64)| {
            let (variance, slope) = halos.variance(ln_mass);
            let nu = halos.barrier_scale() / variance.sqrt();
            let multiplicity = 0.353 * (2.0 / PI).sqrt() * (1.0 + nu.powf(-0.35)) * nu * (-0.5 * nu * nu).exp();
            (ln_mass, weight * multiplicity * slope / (2.0 * variance))
        };
        // Short panels of low order, since ζ has a kink wherever a fraction reaches 1.
        halos.mean = GaussLegendre::new(2).points(LN_LEAST_MASS, LN_MOST_MASS, 200).map(sheth_tormen).collect();
        halos
    }

    /// Z: the ionising photons for each baryon, over the whole universe.
    pub fn mean_photons(&self, model: &Model) -> f64 {
        self.mean.iter().map(|&(ln_mass, fraction)| fraction * model.photons_per_baryon(ln_mass)).sum()
    }

    /// The conditional mass function for a moving barrier (Sheth & Tormen 2002).
    pub fn region(&self, radius_mpc: f64, overdensities: &[f64]) -> Region {
        let ln_region_mass = (4.0 / 3.0 * PI * self.density_msun_mpc3 * radius_mpc.powi(3)).ln();
        let (region_variance, scale) = (self.variance(ln_region_mass).0, self.barrier_scale());
        let rise = |variance: f64| 0.34 * (variance / (scale * scale)).powf(0.81);
        let collapsed = 0.99 * self.growth * scale * (1.0 + rise(region_variance));
        let is_one_halo = |delta: f64| delta > collapsed;

        let (mut ln_masses, mut fractions) = (Vec::new(), Vec::new());
        for (ln_mass, weight) in self.region_rule.points(LN_LEAST_MASS, ln_region_mass, 1) {
            let (variance, slope) = self.variance(ln_mass);
            let gap = variance - region_variance;
            let barrier = scale * (1.0 + rise(variance));
            let expansion = scale * (1.0 + rise(variance) * barrier_series(-gap / variance));
            let norm = weight * slope / (TAU * gap.powi(3)).sqrt();
            ln_masses.push(ln_mass);
            fractions.extend(overdensities.iter().map(|&delta| {
                let linear = delta / self.growth;
                let exponent = (barrier - linear).powi(2) / (2.0 * gap);
                // Far out the result would be subnormal, and slow in every later product.
                if is_one_halo(delta) || exponent > 500.0 {
                    0.0
                } else {
                    norm * (expansion - linear) * (-exponent).exp()
                }
            }));
        }
        ln_masses.push(ln_region_mass);
        fractions.extend(overdensities.iter().map(|&delta| f64::from(is_one_halo(delta))));
        Region { ln_masses, fractions }
    }

    fn barrier_scale(&self) -> f64 {
        ST_A.sqrt() * COLLAPSE / self.growth
    }

    /// σ² at z = 0 and |dσ²/d ln M|, by cubic Hermite interpolation.
    fn variance(&self, ln_mass: f64) -> (f64, f64) {
        let position = (ln_mass - LN_LEAST_MASS) / TABLE_STEP;
        let step = (position as usize).min(TABLE_STEPS - 1);
        let t = position - step as f64;
        let [(left, left_slope), (right, right_slope)] = [step, step + 1].map(|index| self.ln_variance[index]);
        let (first, chord) = (left_slope * TABLE_STEP, right - left);
        let third = first + right_slope * TABLE_STEP - 2.0 * chord;
        let second = chord - first - third;
        let variance = (left + t * (first + t * (second + t * third))).exp();
        (variance, -variance * (first + t * (2.0 * second + 3.0 * t * third)) / TABLE_STEP)
    }
}

/// The binomial series of (1 + x)^0.81 to fifth order.
fn barrier_series(x: f64) -> f64 {
    (1..=5).rev().map(f64::from).fold(1.0, |tail, n| 1.0 + tail * x * (1.81 - n) / n)
}

impl Region {
    /// Z_R: the ionising photons for each baryon, at each overdensity.
    pub fn photons(&self, model: &Model) -> Vec<f64> {
        let mut photons = vec![0.0; self.fractions.len() / self.ln_masses.len()];
        for (&ln_mass, fractions) in self.ln_masses.iter().zip(self.fractions.chunks_exact(photons.len())) {
            let zeta = model.photons_per_baryon(ln_mass);
            // Halos far below the turnover give nothing, and are a third of the table.
            if zeta > 1e-30 {
                photons.iter_mut().zip(fractions).for_each(|(sum, fraction)| *sum += zeta * fraction);
            }
        }
        photons
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BoxSettings;

    #[test]
    fn mean_photons_equal_21cmfast() {
        let faint = Model::from_values([-1.2, 0.2, -1.35, -0.7, 8.3, 0.5]);
        let bright = Model::from_values([-0.8, 0.8, -0.6, 0.2, 9.6, 0.5]);
        for (model, z, expected) in
            [(Model::default(), 9.0, 0.33550507), (faint, 7.0, 2.2698574), (bright, 11.0, 0.1302655)]
        {
            let found = Halos::new(&BoxSettings::default().cosmology, z).mean_photons(&model);
            assert!((found / expected - 1.0).abs() < 2e-3, "z = {z}: {found}");
        }
    }

    #[test]
    fn conditional_photons_equal_21cmfast() {
        let halos = Halos::new(&BoxSettings::default().cosmology, 9.0);
        let cases =
            [(2.481402, [0.00053666946, 0.0075811493, 0.34191385]), (13.0, [0.0011096505, 0.012344079, 0.37887224])];
        for (radius_mpc, expected) in cases {
            let found = halos.region(radius_mpc, &[-0.5, 0.0, 1.0]).photons(&Model::default());
            for (found, expected) in found.iter().zip(expected) {
                assert!((found / (5000.0 * 10_f64.powf(-2.3) * expected) - 1.0).abs() < 1e-3, "R = {radius_mpc}");
            }
        }
    }
}
