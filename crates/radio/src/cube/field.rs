//! The field of view of a cube or an image.

use super::CubeError;
use crate::constants::{BOLTZMANN_J_K, JANSKY_SI, SPEED_OF_LIGHT_M_S};

/// The square image whose Fourier transform a cube samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    /// Pixels along a side. The phase centre is at pixel `pixels / 2`, counted from 0.
    pub pixels: usize,
    /// The side of a pixel.
    pub pixel_rad: f64,
}

impl Field {
    /// The most pixels along a side.
    pub const MAX_PIXELS: usize = 16_384;

    /// The side of the field. Cells lie at multiples of its inverse, in wavelengths.
    pub fn width_rad(&self) -> f64 {
        self.pixels as f64 * self.pixel_rad
    }

    /// A row's or column's angle from the phase centre.
    pub fn offset_rad(&self, pixel: usize) -> f64 {
        (pixel as f64 - (self.pixels / 2) as f64) * self.pixel_rad
    }

    /// The value in a cube of a visibility of 1 Jy: `λ² / (2 k_B F²)`, F being the field's width.
    pub fn kelvin_per_jansky(&self, freq_hz: f64) -> f64 {
        JANSKY_SI * (SPEED_OF_LIGHT_M_S / freq_hz / self.width_rad()).powi(2) / (2.0 * BOLTZMANN_J_K)
    }

    pub(super) fn check(&self) -> Result<(), CubeError> {
        let sized = (2..=Self::MAX_PIXELS).contains(&self.pixels);
        if sized && self.pixel_rad > 0.0 && self.width_rad() <= std::f64::consts::TAU {
            return Ok(());
        }
        Err(CubeError::Field(format!(
            "the field is {} pixels of {}°; it must have 2 to {} pixels and be from 0° to 360° wide",
            self.pixels,
            self.pixel_rad.to_degrees(),
            Self::MAX_PIXELS
        )))
    }
}
