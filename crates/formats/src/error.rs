//! The one error of every reader and writer.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A file that cannot be read or written. The message names the file, the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The file is missing or the system refuses to read it.
    #[error("{}: cannot be read: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The file cannot be created or filled.
    #[error("{}: cannot be written: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The file's content is damaged or is not what the reader needs.
    #[error("{}{}: {cause}", path.display(), place.as_ref().map(|p| format!(", {p}")).unwrap_or_default())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// A line, column, dataset or keyword; `None` where the fault is the whole file's.
        place: Option<String>,
        /// What was expected and what was found.
        cause: String,
    },
}

impl FormatError {
    /// The system refused to read `path`.
    pub fn read(path: &Path, source: std::io::Error) -> Self {
        Self::Read { path: path.into(), source }
    }

    /// The system refused to write `path`.
    pub fn write(path: &Path, source: std::io::Error) -> Self {
        Self::Write { path: path.into(), source }
    }

    /// A fault of the whole file.
    pub fn invalid(path: &Path, cause: impl Display) -> Self {
        Self::Invalid { path: path.into(), place: None, cause: cause.to_string() }
    }

    /// A fault at one place in the file, such as `line 7` or `dataset /ft_cube/data`.
    pub fn invalid_at(path: &Path, place: impl Display, cause: impl Display) -> Self {
        Self::Invalid { path: path.into(), place: Some(place.to_string()), cause: cause.to_string() }
    }
}
