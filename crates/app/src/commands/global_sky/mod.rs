//! The `global_sky` commands.

use std::path::Path;

use super::info::Description;
use crate::Result;
use crate::settings::Template;

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {}
    }
}

/// What `spinflip info` says of a file, if it is of one of these commands' kinds.
pub fn describe(_path: &Path) -> Result<Option<Description>> {
    Ok(None)
}
