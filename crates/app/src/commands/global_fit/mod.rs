//! The `global_fit` commands.

use crate::Result;
use crate::run::{Report, Run};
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

/// This pipeline's half of `spinflip demo`.
pub fn demo(_run: Run<'_>, _report: &mut Report) -> Result<()> {
    Err(crate::Error::failed("this half of the demonstration is not built"))
}
