//! `spinflip global fit` and `spinflip global sweep`.

mod demo;
mod fit;
mod flags;
mod report;
mod sweep;

use spinflip_global::fit::FitError;
use spinflip_global::sweep::SweepSettings;

pub use self::demo::demo;
use crate::settings::{Template, sampler_template};
use crate::{Error, Result};

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[Template::of::<fit::Settings>(), Template::of::<SweepSettings>()];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Fit the signal, the foreground and any systematic to spectra over time
    Fit(Box<fit::FitArgs>),
    /// Fit a grid of simulated systematics under several likelihoods
    Sweep(Box<sweep::SweepArgs>),
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fit(args) => fit::run(*args),
            Self::Sweep(args) => sweep::run(*args),
        }
    }
}

impl From<FitError> for Error {
    fn from(error: FitError) -> Self {
        if error.is_bad_input() { Self::bad_input(error) } else { Self::failed(error) }
    }
}

/// The defaults of the table `fit` as commented TOML, with `first_keys` under its heading.
fn fit_template(first_keys: &str) -> String {
    let model = include_str!("../../../assets/settings/global-fit-model.toml");
    format!("[fit]\n{first_keys}{model}\n{}", sampler_template("fit.sampler"))
}
