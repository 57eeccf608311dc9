//! What can go wrong in making an image, or in using one.

use spinflip_tasks::{OutOfRange, check_range};

use crate::restoring::BeamFitError;

/// Why an image could not be made, deconvolved or searched.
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
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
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
    /// The images do not fit in memory.
    #[error("the images need at least {needed_gb:.1} GB, which the system refuses; use fewer pixels or sub-bands")]
    OutOfMemory {
        /// What was asked for.
        needed_gb: f64,
    },
    /// The PSF has no restoring beam.
    #[error(transparent)]
    Beam(#[from] BeamFitError),
    /// A setting is out of range, or an image is unfit.
    #[error("{0}")]
    Invalid(String),
    /// The visibilities could not be read.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}

pub(crate) fn require(holds: bool, cause: impl Into<String>) -> Result<(), ImagingError> {
    if holds { Ok(()) } else { Err(ImagingError::Invalid(cause.into())) }
}

/// Asks for memory that is never touched, which costs nothing. A refusal later would abort the process.
pub(crate) fn require_memory(bytes: usize) -> Result<(), ImagingError> {
    let granted = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes);
    granted.map_err(|_| ImagingError::OutOfMemory { needed_gb: bytes as f64 / 1e9 })
}

/// Checks that each named setting lies between two bounds, which are allowed.
pub(crate) fn require_within(settings: &[(&'static str, f64, f64, f64)]) -> Result<(), ImagingError> {
    Ok(settings.iter().try_for_each(|&(name, value, least, most)| check_range(name, value, least..=most))?)
}
