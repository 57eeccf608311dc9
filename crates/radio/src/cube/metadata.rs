//! What a cube records besides its values.

use std::fmt;

use crate::beam::Beam;

/// What is known of the observation behind a cube.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// Right ascension of the phase centre.
    pub ra_deg: f64,
    /// Declination of the phase centre.
    pub dec_deg: f64,
    /// The duration of the visibilities that the weights count.
    pub integration_s: Option<f64>,
    /// The whole observing time.
    pub total_time_s: Option<f64>,
    /// The primary beam that still multiplies the sky in this cube: [`Beam::None`] if the images were corrected for
    /// it, and `None` if it is unknown.
    pub beam: Option<Beam>,
    /// The window that multiplied the images.
    pub window: Option<ImageWindow>,
}

/// A window that multiplied the images before their Fourier transform.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageWindow {
    /// SciPy's name for the shape, such as `hann` or `tukey`.
    pub name: String,
    /// The shape's parameter, such as the tapered fraction of `tukey`.
    pub parameter: Option<f64>,
    /// Whether the shape runs along the radius; otherwise it is a product over the two axes.
    pub circular: bool,
}

/// The shape as settings spell it, such as `tukey:0.2`.
impl fmt::Display for ImageWindow {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        self.parameter.map_or(Ok(()), |parameter| write!(out, ":{parameter}"))
    }
}
