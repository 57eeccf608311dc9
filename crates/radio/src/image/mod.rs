//! Sky images of one channel.

use std::fmt;

use ndarray::Array2;

use crate::cube::Field;

/// The unit of an image's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A point source of 1 Jy peaks at 1: dirty and restored images, and PSFs.
    JanskyPerBeam,
    /// The pixels of a source add up to its flux: model images.
    JanskyPerPixel,
    /// Brightness temperature.
    Kelvin,
}

/// As FITS headers spell it.
impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::JanskyPerBeam => "Jy/beam",
            Self::JanskyPerPixel => "Jy/pixel",
            Self::Kelvin => "K",
        })
    }
}

/// A square image in the SIN projection, with north towards higher rows and east towards lower columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Indexed `[row, column]`. NaN marks a blank pixel.
    pub pixels: Array2<f64>,
    /// The pixels' unit.
    pub unit: Unit,
    /// The side of a pixel.
    pub pixel_rad: f64,
    /// Right ascension of the central pixel.
    pub ra_deg: f64,
    /// Declination of the central pixel.
    pub dec_deg: f64,
    /// The centre of the channel.
    pub freq_hz: f64,
    /// The channel's bandwidth.
    pub channel_width_hz: f64,
    /// The effective number of visibilities that were imaged.
    pub visibility_count: Option<f64>,
}

impl Image {
    /// The image's geometry.
    pub fn field(&self) -> Field {
        Field { pixels: self.pixels.nrows(), pixel_rad: self.pixel_rad }
    }

    /// Whether every pixel is 0 or blank, as imagers write a channel that has no data.
    pub fn is_empty(&self) -> bool {
        self.pixels.iter().all(|&pixel| pixel == 0.0 || pixel.is_nan())
    }
}
