//! The timings of whole programs. Python scripts run them, since the peers need Python anyway.

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Options that go to the script as they are.
#[derive(Debug, clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Install the peers, run each beside spinflip, check that the answers agree and print the ratios
    BenchPeers(Options),
    /// Time every subcommand as a whole process, on small, usual and large inputs
    BenchCommands(Options),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (script, options) = match self {
            Self::BenchPeers(options) => ("compare.py", options),
            Self::BenchCommands(options) => ("commands.py", options),
        };
        let status = std::process::Command::new("python3")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/peers").join(script))
            .arg("--xtask")
            .arg(std::env::current_exe()?)
            .args(options.words)
            .status()
            .context("cannot run python3, of which version 3.11 or later is needed")?;
        ensure!(status.success(), "{script} ended with {status}");
        Ok(())
    }
}
