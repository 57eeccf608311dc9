//! The tree of subcommands.

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    cubes, demo, global_fit, global_sky, gpr, image, info, init, observe, reion, simulate, sources, vae,
};
use crate::flags::Common;
use crate::{Result, terminal};

/// Extracts the cosmological 21-cm signal from bright foregrounds, with Bayesian Gaussian processes.
#[derive(Debug, Parser)]
#[command(name = "spinflip", version)]
#[command(after_help = "Exit status: 0 done; 2 bad input or usage; 3 the sampler did not converge; 1 anything else.")]
pub struct Cli {
    #[command(subcommand)]
    command: Box<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run both pipelines on data that they draw themselves
    Demo(Box<Common>),
    /// Say what a file holds
    Info {
        /// Any file that spinflip reads
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a commented settings file with a job's defaults
    Init {
        /// The job, such as `global fit` or `gpr-fit`
        #[arg(required = true)]
        job: Vec<String>,
    },
    /// Simulate and fit the sky-averaged signal
    #[command(subcommand)]
    Global(Box<Global>),
    /// Make 21-cm brightness fields and their power spectra
    #[command(subcommand)]
    Reion(Box<reion::Command>),
    /// Train the signal kernel that `gpr` uses
    #[command(subcommand)]
    Vae(Box<vae::Command>),
    /// Simulate the visibilities of SKA-Low, or of another interferometer
    Simulate(Box<simulate::SimulateArgs>),
    /// Image visibilities, and CLEAN the image
    Image(Box<image::ImageArgs>),
    /// Simulate a whole observation, subtract the sources that are found, and make its cubes
    Observe(Box<observe::ObserveArgs>),
    /// Find the sources in a restored image
    Sources(Box<sources::SourcesArgs>),
    #[command(flatten)]
    Cubes(Box<cubes::Command>),
    /// Separate the signal from the foregrounds in a visibility cube
    #[command(subcommand)]
    Gpr(Box<gpr::Command>),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Subcommand)]
enum Global {
    #[command(flatten)]
    Sky(Box<global_sky::Command>),
    #[command(flatten)]
    Fit(Box<global_fit::Command>),
}

impl Cli {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match *self.command {
            Command::Demo(common) => demo::run(&common),
            Command::Info { file, json } => info::run(&file, json),
            Command::Init { job } => terminal::print(&init::template(&job.join(" "))?),
            Command::Global(global) => match *global {
                Global::Sky(command) => command.run(),
                Global::Fit(command) => command.run(),
            },
            Command::Reion(command) => command.run(),
            Command::Vae(command) => command.run(),
            Command::Simulate(command) => command.run(),
            Command::Image(command) => command.run(),
            Command::Observe(command) => command.run(),
            Command::Sources(command) => command.run(),
            Command::Cubes(command) => command.run(),
            Command::Gpr(command) => command.run(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "spinflip", &mut script);
                terminal::print(&String::from_utf8_lossy(&script))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flags_clash() {
        Cli::command().debug_assert();
    }
}
