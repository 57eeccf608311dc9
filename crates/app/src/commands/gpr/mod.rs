//! The `gpr` commands.

mod compare;
mod fit;
mod import;
mod inputs;
mod refits;
mod results;
mod settings;

use std::path::PathBuf;

use spinflip_gpr::Model;
use spinflip_gpr::ensemble::{InjectionSettings, NullSettings};

pub use self::fit::demo;
use self::settings::Settings;
use crate::settings::Template;
use crate::{Result, terminal};

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[
    Template::of::<Settings<fit::FitOptions>>(),
    Template::of::<Settings<compare::CompareOptions>>(),
    Template::of::<Settings<InjectionSettings>>(),
    Template::of::<Settings<NullSettings>>(),
];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Fit one model: its posterior and evidence, the 21-cm spectrum and the component cubes
    Fit(fit::FitArgs),
    /// Fit several models, by default the paper's four, and rank them by evidence
    Compare(compare::CompareArgs),
    /// Add known signals to the data, fit again, and score what comes back
    Inject(refits::InjectArgs),
    /// Fit cubes like the data that hold no signal, and count false detections
    Null(refits::NullArgs),
    /// Turn ps_eor's ML-GPR settings into a model file, and list what does not carry over
    Import(import::ImportArgs),
    /// Print a built-in model's file, from which to start your own
    Model {
        /// analytic, unibaseline, wedge, alpha-noise or nights
        name: PathBuf,
    },
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fit(args) => fit::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Inject(args) => refits::inject(args),
            Self::Null(args) => refits::null(args),
            Self::Import(args) => import::run(&args),
            Self::Model { name } => {
                let text = name.to_str().and_then(Model::built_in_text);
                terminal::print(text.ok_or_else(|| settings::unknown_model(&name))?)
            }
        }
    }
}
