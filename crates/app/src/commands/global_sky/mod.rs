//! `spinflip global simulate`, and the sky and beam that it shares with the fits.

mod describe;
mod flags;
mod model;
mod simulate;

use spinflip_global::sky::SimulationSettings;

pub use self::describe::describe;
pub use self::flags::{NightFlags, SkyFlags};
pub use self::model::{model_template, observation, simulation_template, template};
use crate::Result;
use crate::settings::Template;

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[Template::of::<SimulationSettings>()];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Simulate time-binned spectra and their foreground template
    Simulate(simulate::SimulateArgs),
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Simulate(args) => simulate::run(args),
        }
    }
}
