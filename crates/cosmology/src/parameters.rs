//! The numbers that define a cosmology.

use serde::{Deserialize, Serialize};

/// The parameters of a flat ΛCDM universe. The default is Planck 2018.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// H₀ over 100 km/s/Mpc.
    pub h: f64,
    /// Today's density of baryons and cold dark matter. As in astropy, neutrinos are not part of it.
    pub omega_m: f64,
    /// Today's density of baryons.
    pub omega_b: f64,
    /// The primordial spectral index.
    pub n_s: f64,
    /// Today's linear rms overdensity in spheres of radius 8 Mpc/h.
    pub sigma_8: f64,
    /// Today's CMB temperature.
    pub t_cmb_k: f64,
    /// The effective number of neutrino species, shared equally among three.
    pub n_eff: f64,
    /// The mass of one neutrino species; the other two are massless.
    pub neutrino_mass_ev: f64,
}

/// A cosmology that is misspelt or impossible.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CosmologyError {
    /// A parameter lies outside the range that the formulas serve.
    #[error("the cosmological parameter `{name}` must lie between {low} and {high}; found {found}")]
    OutOfRange {
        /// The parameter.
        name: &'static str,
        /// Its least value.
        low: f64,
        /// Its greatest value.
        high: f64,
        /// The value given.
        found: f64,
    },
    /// Part of the text is neither a name nor an assignment.
    #[error(
        "a cosmology is planck18, planck15, or changes to one such as `planck18,h=0.7,omega_m=0.3` (h, omega_m, \
         omega_b, n_s, sigma_8, t_cmb_k, n_eff, neutrino_mass_ev); found `{0}`"
    )]
    Unknown(String),
}

impl Parameters {
    /// Planck 2018 results VI (TT, TE, EE + lowE + lensing + BAO), as astropy's `Planck18`.
    pub const PLANCK18: Self = Self {
        h: 0.6766,
        omega_m: 0.30966,
        omega_b: 0.04897,
        n_s: 0.9665,
        sigma_8: 0.8102,
        t_cmb_k: 2.7255,
        n_eff: 3.046,
        neutrino_mass_ev: 0.06,
    };

    /// Planck 2015 results XIII (TT, TE, EE + lowP + lensing + ext), as astropy's `Planck15`.
    pub const PLANCK15: Self =
        Self { h: 0.6774, omega_m: 0.3075, omega_b: 0.0486, n_s: 0.9667, sigma_8: 0.8159, ..Self::PLANCK18 };

    /// Each parameter with its name and its allowed range.
    pub(crate) fn fields(&mut self) -> [(&'static str, &mut f64, [f64; 2]); 8] {
        // The transfer function is a fit for universes in which baryons are the lesser part of matter.
        let most_baryons = 0.5 * self.omega_m;
        [
            ("h", &mut self.h, [0.2, 2.0]),
            ("omega_m", &mut self.omega_m, [0.05, 1.0]),
            ("omega_b", &mut self.omega_b, [0.001, most_baryons]),
            ("n_s", &mut self.n_s, [0.5, 1.5]),
            ("sigma_8", &mut self.sigma_8, [0.1, 2.0]),
            ("t_cmb_k", &mut self.t_cmb_k, [1.0, 5.0]),
            ("n_eff", &mut self.n_eff, [0.0, 10.0]),
            ("neutrino_mass_ev", &mut self.neutrino_mass_ev, [0.0, 1.0]),
        ]
    }

    pub(crate) fn check(mut self) -> Result<(), CosmologyError> {
        for (name, &mut found, [low, high]) in self.fields() {
            if !(low..=high).contains(&found) {
                return Err(CosmologyError::OutOfRange { name, low, high, found });
            }
        }
        Ok(())
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self::PLANCK18
    }
}
