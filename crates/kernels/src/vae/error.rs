//! What can go wrong in training or reading a VAE.

use spinflip_tasks::Cancelled;

use crate::KernelError;

/// Bad training input, or a bad kernel file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VaeError {
    /// A setting or a wavenumber is out of range, or sizes disagree.
    #[error(transparent)]
    Input(#[from] KernelError),
    /// The wavenumbers do not rise.
    #[error("the wavenumbers must rise, but {found} follows {previous}")]
    WavenumberOrder {
        /// The earlier wavenumber.
        previous: f64,
        /// The one after it.
        found: f64,
    },
    /// A spectrum is negative or not finite.
    #[error("spectrum {spectrum} is {value} in bin {bin}, but power must be finite and not negative")]
    BadPower {
        /// The row, counted from 0.
        spectrum: usize,
        /// The column, counted from 0.
        bin: usize,
        /// The value.
        value: f64,
    },
    /// There is too little to train on.
    #[error("training needs at least {least} spectra with power in every bin, but found {found}")]
    TooFewSpectra {
        /// The usable spectra.
        found: usize,
        /// The fewest that are accepted.
        least: usize,
    },
    /// The weights ran away.
    #[error("training diverged in epoch {epoch}: lower `learning_rate`")]
    Diverged {
        /// The epoch, counted from 1.
        epoch: usize,
    },
    /// The text is not a kernel file.
    #[error("not a valid kernel file: {0}")]
    Damaged(String),
    /// The file is of a later format.
    #[error("the kernel file has format {found}, but this version reads only format {supported}: update spinflip")]
    Newer {
        /// The file's format.
        found: u64,
        /// The latest format known.
        supported: u64,
    },
    /// The monitor stopped the training.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
