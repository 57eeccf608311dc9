//! Why a cube or a spectrum cannot be made.

use spinflip_fourier::{BinsError, WindowError};
use spinflip_radio::beam::{Beam, BeamError};
use spinflip_radio::cube::CubeError;
use spinflip_tasks::OutOfRange;

/// Input or settings that give no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PspecError {
    /// A setting is out of its range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// Neither the cube nor the settings name a beam.
    #[error(
        "the cube does not record its primary beam, and a guess would rescale every result; give --beam (setting \
         `beam`) as one of {}, or a FITS file",
        Beam::choices()
    )]
    NoBeam,
    /// A beam was named for a cube that no longer holds one.
    #[error(
        "the cube records that it is already corrected for the beam; `{0}` would correct it twice, so leave --beam out"
    )]
    BeamTwice(String),
    /// A selection or a cut leaves nothing.
    #[error("{0}")]
    NothingLeft(String),
    /// The band is too short.
    #[error("too few channels: {found} are present, and at least {needed} are needed")]
    TooFewChannels {
        /// The channels present.
        found: usize,
        /// The least that will do.
        needed: usize,
    },
    /// One of several inputs is unusable or does not fit the others.
    #[error("{name}: {cause}")]
    Input {
        /// The name that the caller gave it.
        name: String,
        /// What was expected and what was found.
        cause: String,
    },
    /// The cube does not suit the job.
    #[error("{0}")]
    Unsuitable(String),
    /// The parts do not make a cube.
    #[error(transparent)]
    Cube(#[from] CubeError),
    /// The beam is unknown.
    #[error(transparent)]
    Beam(#[from] BeamError),
    /// The image window that the cube records is unknown.
    #[error("the cube's image window is not supported: {0}")]
    Window(#[from] WindowError),
    /// The bins cannot be made.
    #[error(transparent)]
    Bins(#[from] BinsError),
}
