//! Why a fit cannot be made.

use spinflip_kernels::KernelError;
use spinflip_pspec::PspecError;
use spinflip_radio::cube::CubeError;
use spinflip_samplers::SampleError;
use spinflip_tasks::{Cancelled, OutOfRange};

/// A model, setting or cube that cannot be used, or a fit that failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GprError {
    /// A model file is not TOML, or has an unknown key or an unusable value. The cause gives the line.
    #[error(transparent)]
    ModelSyntax(#[from] toml::de::Error),
    /// A model's parts do not fit together, or do not suit the data.
    #[error("model `{model}`: {cause}")]
    Model {
        /// The model's name.
        model: String,
        /// What is wrong.
        cause: String,
    },
    /// ps_eor's settings are incomplete, or have no counterpart. The text names the key.
    #[error("{0}")]
    Import(String),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// The cubes are too small, too large or empty.
    #[error("{0}")]
    Data(String),
    /// The cubes do not match.
    #[error(transparent)]
    Cube(#[from] CubeError),
    /// The spectrum's settings do not suit the cube.
    #[error(transparent)]
    Spectrum(#[from] PspecError),
    /// A covariance could not be formed or factorised.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The sampler stopped.
    #[error(transparent)]
    Sampler(#[from] SampleError),
    /// The monitor stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl GprError {
    /// Whether other input or settings would cure it.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Sampler(error) => error.is_bad_input(),
            Self::Cancelled(_) => false,
            _ => true,
        }
    }
}
