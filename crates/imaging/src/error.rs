//! What can go wrong in making an image.

/// Why an image could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImagingError {
    /// The corners of the image are not on the sky.
    #[error(
        "the field reaches past the horizon: {pixels} pixels of {cell_arcsec:.6} arcsec put its corners at a direction \
         cosine of {corner:.3}, which must be under 1; use fewer or smaller pixels"
    )]
    PastHorizon {
        /// Pixels along a side.
        pixels: usize,
        /// The side of a pixel.
        cell_arcsec: f64,
        /// `√(l² + m²)` at a corner.
        corner: f64,
    },
    /// No sample has any weight.
    #[error("every cross-correlation sample is flagged, so there is nothing to image")]
    AllFlagged,
    /// Some samples have weight, but the image can hold none of them.
    #[error(
        "no unflagged sample is left to image: the pixels hold |u| and |v| under {limit_wavelengths:.1} wavelengths, \
         and every sample lies beyond that or is tapered away; use smaller pixels or a weaker taper"
    )]
    NothingOnGrid {
        /// Half the side of the uv grid.
        limit_wavelengths: f64,
    },
    /// A setting is out of range.
    #[error("{0}")]
    BadSetting(String),
    /// The visibilities could not be read.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}
