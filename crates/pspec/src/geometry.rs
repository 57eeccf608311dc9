//! From baselines and delays to comoving wavenumbers (eq. 3.6).

use std::f64::consts::TAU;

use spinflip_cosmology::{Cosmology, HI_FREQ_HZ, redshift_of};

use crate::PspecError;

/// The comoving scales at one frequency, normally the middle of a band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    /// The frequency.
    pub freq_hz: f64,
    /// The 21-cm line's redshift there.
    pub redshift: f64,
    /// X, the length that one radian spans.
    pub mpc_h_per_rad: f64,
    /// Y, the depth that one hertz spans.
    pub mpc_h_per_hz: f64,
}

impl Geometry {
    /// The scales at `freq_hz`, which must be below the line's rest frequency.
    pub fn new(cosmology: &Cosmology, freq_hz: f64) -> Result<Self, PspecError> {
        if !(freq_hz > 0.0 && freq_hz < HI_FREQ_HZ) {
            let cause = format!("the band is at {} MHz, where the 21-cm line has no positive redshift", freq_hz / 1e6);
            return Err(PspecError::Unsuitable(cause));
        }
        let redshift = redshift_of(freq_hz);
        Ok(Self {
            freq_hz,
            redshift,
            mpc_h_per_rad: cosmology.comoving_distance_mpc_h(redshift),
            mpc_h_per_hz: cosmology.line_of_sight_mpc_h_per_hz(redshift),
        })
    }

    /// k⊥ in h/Mpc of a baseline in wavelengths.
    pub fn k_perp(&self, baseline: f64) -> f64 {
        TAU * baseline / self.mpc_h_per_rad
    }

    /// k∥ in h/Mpc of a delay.
    pub fn k_par(&self, delay_s: f64) -> f64 {
        TAU * delay_s / self.mpc_h_per_hz
    }

    /// k∥ / k⊥ of a source at this angle from the phase centre, whose delay is `|u| sin θ / ν`.
    pub(crate) fn wedge_slope(&self, angle_deg: f64) -> f64 {
        self.k_par(angle_deg.to_radians().sin() / self.freq_hz) / self.k_perp(1.0)
    }
}
