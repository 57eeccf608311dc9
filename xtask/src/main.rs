//! Project chores: the papers' figures, checks over many seeds, timings and kernel training.

mod budget;
mod global;
mod gpr;
mod gridding;
mod kernel;
mod peers;
mod pspec;
mod reproduce;
mod samplers;
mod timing;

use std::process::ExitCode;

use clap::Parser;
use spinflip_formats::FormatError;

/// The papers' figures, checks over many seeds, timings and kernel training.
#[derive(Debug, Parser)]
#[command(name = "cargo xtask")]
enum Chore {
    /// Remake the figures of both papers, and score their claims
    ReproduceFigures(reproduce::Options),
    #[command(flatten)]
    Samplers(samplers::Command),
    #[command(flatten)]
    Kernel(kernel::Command),
    #[command(flatten)]
    Global(global::Command),
    #[command(flatten)]
    Gpr(gpr::Command),
    #[command(flatten)]
    Pspec(pspec::Command),
    #[command(flatten)]
    Budget(budget::Command),
    #[command(flatten)]
    Peers(peers::Command),
    #[command(flatten)]
    Timing(timing::Command),
    /// Time the gridder on a peer script's arrays
    #[command(hide = true)]
    TimeGridding(gridding::Options),
}

fn main() -> ExitCode {
    let Err(error) = run(Chore::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(match error.downcast::<FormatError>() {
        Ok(error) => spinflip::Error::from(error).exit_status(),
        Err(error) => error.downcast_ref().map_or(1, spinflip::Error::exit_status),
    })
}

fn run(chore: Chore) -> anyhow::Result<()> {
    match chore {
        Chore::ReproduceFigures(options) => options.run(),
        Chore::Samplers(command) => command.run(),
        Chore::Kernel(command) => command.run(),
        Chore::Global(command) => command.run(),
        Chore::Gpr(command) => command.run(),
        Chore::Pspec(command) => command.run(),
        Chore::Budget(command) => command.run(),
        Chore::Peers(command) => command.run(),
        Chore::Timing(command) => command.run(),
        Chore::TimeGridding(options) => options.run(),
    }
}
