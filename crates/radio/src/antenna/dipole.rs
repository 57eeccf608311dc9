//! A short horizontal dipole over an infinite ground plane.

use std::f64::consts::TAU;

use ndarray::Array2;

use super::AntennaError;
use crate::constants::SPEED_OF_LIGHT_M_S;
use crate::coords::Enu;

/// Modes are kept until their weight falls below this.
const MODE_TOLERANCE: f64 = 1e-13;

/// The pattern (1 − north²) sin²(2π h up / λ): a short north-south dipole and its image in the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dipole {
    height_m: f64,
}

impl Dipole {
    /// A dipole at a height above the ground plane.
    pub fn new(height_m: f64) -> Result<Self, AntennaError> {
        if (0.01..=10.0).contains(&height_m) { Ok(Self { height_m }) } else { Err(AntennaError::Height(height_m)) }
    }

    /// The power gain, at most 1.
    pub fn gain(&self, direction: Enu, freq_mhz: f64) -> f64 {
        (1.0 - direction.north.powi(2)) * (self.phase_rad(freq_mhz) * direction.up.max(0.0)).sin().powi(2)
    }

    fn phase_rad(&self, freq_mhz: f64) -> f64 {
        TAU * self.height_m * freq_mhz * 1e6 / SPEED_OF_LIGHT_M_S
    }

    /// By the Jacobi-Anger expansion, sin²(z u / 2) = (1 − J₀(z)) / 2 − Σ_{m ≥ 1} (−1)^m J_2m(z) T_2m(u).
    pub(super) fn mode_spectra(&self, freq_mhz: &[f64]) -> Array2<f64> {
        let largest = 2.0 * self.phase_rad(freq_mhz.iter().copied().fold(0.0, f64::max));
        let mut count = (largest / 2.0) as usize + 2;
        while libm::jn(2 * count as i32, largest).abs() > MODE_TOLERANCE {
            count += 1;
        }
        Array2::from_shape_fn((count, freq_mhz.len()), |(mode, channel)| {
            let bessel = libm::jn(2 * mode as i32, 2.0 * self.phase_rad(freq_mhz[channel]));
            match mode {
                0 => (1.0 - bessel) / 2.0,
                _ if mode % 2 == 1 => bessel,
                _ => -bessel,
            }
        })
    }
}

/// Mode m is (1 − north²) T_2m(up), by the Chebyshev recurrence in T_2(up).
#[inline(always)]
pub(super) fn evaluate_modes(direction: Enu, modes: &mut [f64]) {
    let t2 = 2.0 * direction.up * direction.up - 1.0;
    let mut current = 1.0 - direction.north * direction.north;
    let mut previous = current * t2;
    for mode in modes {
        *mode = current;
        (previous, current) = (current, 2.0 * t2 * current - previous);
    }
}
