//! Why a command failed, sorted by exit status.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use spinflip_formats::FormatError;
use spinflip_plot::RenderError;
use spinflip_samplers::SampleError;
use spinflip_tasks::{Cancelled, JobError};

/// What every command returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file, setting or flag that the user can put right.
    #[error("{0}")]
    BadInput(String),
    /// The results in this folder were written, but the sampler's own test failed.
    #[error("the sampler did not converge, so the results in {} cannot be trusted; see their warnings", .0.display())]
    NotConverged(PathBuf),
    /// Anything else, such as a full disk.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// A fault of the settings or flags.
    pub fn bad_input(cause: impl Display) -> Self {
        Self::BadInput(cause.to_string())
    }

    /// A fault of the file at `path`.
    pub fn bad_file(path: &Path, cause: impl Display) -> Self {
        FormatError::invalid(path, cause).into()
    }

    /// A failure that is not the user's.
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    /// For `map_err`: `path` could not be read.
    pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| FormatError::read(path, source).into()
    }

    /// For `map_err`: `path` could not be written.
    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| FormatError::write(path, source).into()
    }

    /// The program's exit status.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::BadInput(_) => 2,
            Self::NotConverged(_) => 3,
        }
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        if matches!(error, FormatError::Write { .. }) { Self::failed(error) } else { Self::bad_input(error) }
    }
}

impl From<SampleError> for Error {
    fn from(error: SampleError) -> Self {
        if error.is_bad_input() { Self::bad_input(error) } else { Self::failed(error) }
    }
}

impl From<RenderError> for Error {
    fn from(error: RenderError) -> Self {
        Self::failed(error)
    }
}

impl From<Cancelled> for Error {
    fn from(error: Cancelled) -> Self {
        Self::failed(error)
    }
}

impl<E: Into<Error>> From<JobError<E>> for Error {
    fn from(error: JobError<E>) -> Self {
        match error {
            JobError::Failed(error) => error.into(),
            JobError::Cancelled(error) => error.into(),
            JobError::Store(error) => Self::failed(error),
        }
    }
}
