//! The expansion, and the distances that follow from it.

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::{CosmologyError, GaussLegendre, Parameters};

/// The rest frequency of the 21-cm line.
pub const HI_FREQ_HZ: f64 = 1_420_405_751.768;

const LIGHT_M_S: f64 = 299_792_458.0;
const MPC_M: f64 = 3.085_677_581_491_367e22;
const NEWTON_SI: f64 = 6.674_3e-11;
const STEFAN_BOLTZMANN_SI: f64 = 5.670_374_419_184_431e-8;
const BOLTZMANN_EV_K: f64 = 8.617_333_262_145e-5;
const SOLAR_MASS_KG: f64 = 1.988_409_870_698_051e30;
/// c / (100 km/s/Mpc).
const HUBBLE_DISTANCE_MPC_H: f64 = LIGHT_M_S / 1e5;

static RULE: LazyLock<GaussLegendre> = LazyLock::new(|| GaussLegendre::new(8));

/// The redshift at which the 21-cm line is seen at `freq_hz`.
pub fn redshift_of(freq_hz: f64) -> f64 {
    HI_FREQ_HZ / freq_hz - 1.0
}

/// The frequency at which the 21-cm line from redshift `z` is seen.
pub fn freq_hz_of(z: f64) -> f64 {
    HI_FREQ_HZ / (1.0 + z)
}

/// A flat ΛCDM universe with photons and neutrinos. The default is Planck 2018.
///
/// In text it is `planck18`, `planck15`, or changes to one of them: `planck15,h=0.7`. Settings files may also give a
/// table of [`Parameters`]. Redshifts passed to its methods must exceed −1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cosmology {
    parameters: Parameters,
    omega_photons: f64,
    omega_lambda: f64,
}

impl Cosmology {
    /// The universe with these parameters, in which Λ makes up the critical density.
    pub fn new(parameters: Parameters) -> Result<Self, CosmologyError> {
        parameters.check().map(|()| Self::derive(parameters))
    }

    /// [`Parameters::PLANCK18`].
    pub fn planck18() -> Self {
        Self::derive(Parameters::PLANCK18)
    }

    /// [`Parameters::PLANCK15`].
    pub fn planck15() -> Self {
        Self::derive(Parameters::PLANCK15)
    }

    fn derive(parameters: Parameters) -> Self {
        let photons_kg_m3 = 4.0 * STEFAN_BOLTZMANN_SI * parameters.t_cmb_k.powi(4) / LIGHT_M_S.powi(3);
        let omega_photons = photons_kg_m3 / critical_density_kg_m3(parameters.h);
        let omega_lambda = 1.0 - parameters.omega_m - omega_photons * (1.0 + neutrinos_per_photons(&parameters, 0.0));
        Self { parameters, omega_photons, omega_lambda }
    }

    /// The defining numbers.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// H₀ over 100 km/s/Mpc.
    pub fn h(&self) -> f64 {
        self.parameters.h
    }

    /// E(z) = H(z) / H₀.
    pub fn expansion_rate(&self, z: f64) -> f64 {
        let radiation = self.omega_photons * (1.0 + neutrinos_per_photons(&self.parameters, z));
        ((1.0 + z).powi(3) * (self.parameters.omega_m + radiation * (1.0 + z)) + self.omega_lambda).sqrt()
    }

    /// H(z).
    pub fn hubble_km_s_mpc(&self, z: f64) -> f64 {
        100.0 * self.h() * self.expansion_rate(z)
    }

    /// The comoving distance in Mpc/h, which is also the length that one radian spans.
    pub fn comoving_distance_mpc_h(&self, z: f64) -> f64 {
        let span = z.ln_1p();
        let panels = (2.0 * span.abs()).ceil().min(64.0) as usize;
        let integrand = |(ln_a, weight): (f64, f64)| weight * ln_a.exp() / self.expansion_rate(ln_a.exp_m1());
        HUBBLE_DISTANCE_MPC_H * RULE.points(0.0, span, panels.max(1)).map(integrand).sum::<f64>()
    }

    /// The comoving distance in Mpc.
    pub fn comoving_distance_mpc(&self, z: f64) -> f64 {
        self.comoving_distance_mpc_h(z) / self.h()
    }

    /// The redshift at a comoving distance in Mpc; `None` if that is negative or beyond the horizon.
    pub fn redshift_at_mpc(&self, distance_mpc: f64) -> Option<f64> {
        let target = distance_mpc * self.h();
        // Distance is concave in z, so Newton's steps rise to the root without passing it.
        let mut z = 0.0;
        for _ in 0..40 {
            let step = (target - self.comoving_distance_mpc_h(z)) * self.expansion_rate(z) / HUBBLE_DISTANCE_MPC_H;
            z += step;
            if !(0.0..1e5).contains(&z) {
                return None;
            }
            if step.abs() < 1e-11 * (1.0 + z) {
                return Some(z);
            }
        }
        None
    }

    /// The comoving depth of one hertz of the 21-cm line, c (1 + z)² / (H(z) ν₂₁), in Mpc/h.
    pub fn line_of_sight_mpc_h_per_hz(&self, z: f64) -> f64 {
        HUBBLE_DISTANCE_MPC_H * (1.0 + z).powi(2) / (self.expansion_rate(z) * HI_FREQ_HZ)
    }

    /// The comoving density of matter.
    pub fn matter_density_msun_mpc3(&self) -> f64 {
        self.parameters.omega_m * critical_density_kg_m3(self.h()) * MPC_M.powi(3) / SOLAR_MASS_KG
    }

    /// The linear growth factor, 1 today, from the fit of Carroll, Press & Turner (1992) that 21cmFAST uses.
    pub fn growth(&self, z: f64) -> f64 {
        let omega_m = self.parameters.omega_m;
        let suppression = |o: f64| 2.5 * o / (1.0 / 70.0 + o * (209.0 - o) / 140.0 + o.powf(4.0 / 7.0));
        // Radiation enters with 21cmFAST's fixed density. The true one would
        // change D(9) by 3e-5, far below the fit's error.
        let radiation = 8.6e-5 * (1.0 + z).powi(4);
        let matter = omega_m * (1.0 + z).powi(3);
        suppression(matter / (matter + 1.0 - omega_m + radiation)) / (suppression(omega_m) * (1.0 + z))
    }
}

impl Default for Cosmology {
    fn default() -> Self {
        Self::planck18()
    }
}

fn critical_density_kg_m3(h: f64) -> f64 {
    3.0 * (1e5 * h / MPC_M).powi(2) / (8.0 * PI * NEWTON_SI)
}

/// (7/8) (4/11)^(4/3): the energy of a massless species over that of the photons.
const NEUTRINO_PER_PHOTON: f64 = 0.227_107_317_66;

/// The neutrinos' energy density over the photons', with the fit of Komatsu et al. (2011) for the massive one.
fn neutrinos_per_photons(parameters: &Parameters, z: f64) -> f64 {
    /// (4/11)^(1/3).
    const TEMPERATURE_RATIO: f64 = 0.713_765_855_503_608_2;
    let thermal_ev = BOLTZMANN_EV_K * TEMPERATURE_RATIO * parameters.t_cmb_k * (1.0 + z);
    let massive = (1.0 + (0.3173 * parameters.neutrino_mass_ev / thermal_ev).powf(1.83)).powf(1.0 / 1.83);
    NEUTRINO_PER_PHOTON * parameters.n_eff / 3.0 * (2.0 + massive)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn expansion_and_distance_equal_astropy() {
        let custom = "h=0.6736,omega_m=0.31,omega_b=0.0493".parse().unwrap();
        // z, H(z) and the comoving distance in Mpc, from astropy 8.0.3.
        let cases = [
            (Cosmology::planck18(), 0.01, 67.97823749575987, 44.20505557661846),
            (Cosmology::planck18(), 0.5, 89.22719344320377, 1946.4166347871185),
            (Cosmology::planck18(), 9.0, 1196.1894588800164, 9402.99972550638),
            (Cosmology::planck18(), 1100.0, 1583488.778669663, 13886.327957431413),
            (Cosmology::planck15(), 3.0, 306.5682166412021, 6509.795544646135),
            (Cosmology::planck15(), 9.0, 1193.452654951575, 9415.292021776837),
            (Cosmology::planck15(), 30.0, 6524.977277660104, 11585.306480108376),
            (custom, 8.75, 1147.2290199588099, 9376.929682593729),
        ];
        for (cosmology, z, hubble, distance) in cases {
            assert!((cosmology.hubble_km_s_mpc(z) / hubble - 1.0).abs() < 1e-8, "H({z})");
            assert!((cosmology.comoving_distance_mpc(z) / distance - 1.0).abs() < 1e-8, "D({z})");
        }
    }

    #[test]
    fn growth_equals_21cmfast() {
        let cosmology: Cosmology = "h=0.6736,omega_m=0.31".parse().unwrap();
        for (z, growth) in [(1.0, 0.60929091), (9.0, 0.12743113), (35.0, 0.035365653)] {
            assert!((cosmology.growth(z) / growth - 1.0).abs() < 2e-4, "D({z}) = {}", cosmology.growth(z));
        }
    }

    #[test]
    fn no_redshift_lies_beyond_the_horizon() {
        for distance_mpc in [-1.0, 15_000.0, f64::NAN, f64::INFINITY] {
            assert_eq!(Cosmology::default().redshift_at_mpc(distance_mpc), None);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn distance_inverts_and_its_slope_is_the_depth_of_a_hertz(z in 0.01..200.0, h in 0.5..0.9) {
            let cosmology = Cosmology::new(Parameters { h, ..Parameters::PLANCK18 }).unwrap();
            let back = cosmology.redshift_at_mpc(cosmology.comoving_distance_mpc(z)).unwrap();
            prop_assert!((back / z - 1.0).abs() < 1e-9);
            let at = |offset_hz: f64| cosmology.comoving_distance_mpc_h(redshift_of(freq_hz_of(z) + offset_hz));
            let slope = (at(-1e3) - at(1e3)) / 2e3;
            prop_assert!((slope / cosmology.line_of_sight_mpc_h_per_hz(z) - 1.0).abs() < 1e-6);
        }
    }
}
