//! Why a sky cannot be modelled or observed.

use spinflip_radio::antenna::AntennaError;
use spinflip_radio::spectra::SpectraError;
use spinflip_radio::time::TimeError;
use spinflip_tasks::{Cancelled, OutOfRange};

use crate::signal::SignalError;

/// Settings or maps that the forward model cannot use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SkyError {
    /// A number lies outside its range.
    #[error(transparent)]
    Range(#[from] OutOfRange),
    /// Settings contradict each other, in the way that the text states.
    #[error("{0}")]
    Settings(String),
    /// The sky map is not a plausible map of brightness.
    #[error("{0}")]
    SkyMap(String),
    /// The index map is not a plausible map of spectral indices.
    #[error("{0}")]
    IndexMap(String),
    /// The beam is not valid, or does not cover the band.
    #[error(transparent)]
    Beam(#[from] AntennaError),
    /// The times or channels are not valid.
    #[error(transparent)]
    Grid(#[from] SpectraError),
    /// A date is out of range.
    #[error(transparent)]
    Time(#[from] TimeError),
    /// The signal is not valid.
    #[error(transparent)]
    Signal(#[from] SignalError),
    /// The monitor stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
