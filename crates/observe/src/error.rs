//! Why an observation cannot be made.

use spinflip_imaging::ImagingError;
use spinflip_pspec::PspecError;
use spinflip_radio::beam::BeamError;
use spinflip_reion::ReionError;
use spinflip_sim::SimError;
use spinflip_tasks::{Cancelled, OutOfRange};

/// An observation that cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObserveError {
    /// The array gives one of the images nothing to work with.
    #[error("{0}")]
    NoBaselines(String),
    /// The deep image would take more memory than it may.
    #[error(
        "the deep image needs about {needed_gb:.1} GB, and `deep.max_memory_gb` is {limit_gb}; raise that, or lower \
         `deep.snapshots` or `deep.pixels`"
    )]
    DeepTooLarge {
        /// What it would take.
        needed_gb: f64,
        /// What it may take.
        limit_gb: f64,
    },
    /// The sky or the instrument cannot be simulated.
    #[error(transparent)]
    Simulation(#[from] SimError),
    /// The light-cone cannot be made.
    #[error(transparent)]
    Signal(#[from] ReionError),
    /// An image cannot be made.
    #[error(transparent)]
    Imaging(#[from] ImagingError),
    /// The deep image cannot be deconvolved.
    #[error("the deep image: {0}")]
    Clean(ImagingError),
    /// The beam cannot be mapped.
    #[error(transparent)]
    Beam(#[from] BeamError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// The images make no cube.
    #[error(transparent)]
    Cube(#[from] PspecError),
    /// The monitor stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
