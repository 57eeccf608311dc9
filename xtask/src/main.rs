//! Project chores: calibration, checks over many seeds and kernel training.

mod global;
mod gpr;
mod kernel;
mod pspec;
mod samplers;

use clap::Parser;

/// Calibration, checks over many seeds and kernel training.
#[derive(Debug, Parser)]
#[command(name = "cargo xtask")]
enum Chore {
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
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Samplers(command) => command.run(),
        Chore::Kernel(command) => command.run(),
        Chore::Global(command) => command.run(),
        Chore::Gpr(command) => command.run(),
        Chore::Pspec(command) => command.run(),
    }
}
