//! `spinflip cube`, `flag` and `pspec`, and what `gpr` shares with them: the selection flags and the files of cubes.

mod cube;
mod describe;
mod files;
mod flag;
mod images;
mod pspec;
mod selection;

use std::path::Path;

pub use cube::spectra_figure;
pub use describe::describe;
pub use files::{band_mhz, load_cube, load_cubes, report_grid, report_sefd, write_cube};
pub use selection::{SpectrumArgs, for_each_band, selection_template};
use spinflip_pspec::PspecError;

use crate::settings::Template;
use crate::{Error, Result};

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] =
    &[Template::of::<cube::CubeJob>(), Template::of::<flag::FlagJob>(), Template::of::<pspec::PspecJob>()];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Make a visibility cube from FITS images, or from other cubes
    Cube(Box<cube::CubeArgs>),
    /// Remove bad channels and uv cells from cubes, under one mask
    Flag(Box<flag::FlagArgs>),
    /// Take the angular, cylindrical and spherical power spectra of a cube
    Pspec(Box<pspec::PspecArgs>),
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Cube(args) => args.run(),
            Self::Flag(args) => args.run(),
            Self::Pspec(args) => args.run(),
        }
    }
}

impl From<PspecError> for Error {
    fn from(error: PspecError) -> Self {
        Self::bad_input(error)
    }
}

/// For `map_err`: the fault lies in the cube at `path`.
fn in_file<E: Into<PspecError>>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::bad_file(path, error.into())
}
