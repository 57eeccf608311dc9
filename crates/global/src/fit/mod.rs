//! Bayesian fits of the global signal to spectra over time.
//!
//! [`fit`] takes [`Spectra`](spinflip_radio::spectra::Spectra), an optional foreground template and [`FitSettings`],
//! and gives a [`Fit`]: the signal's posterior, each likelihood's evidence and a [`Verdict`].

mod engine;
mod error;
#[cfg(feature = "figures")]
mod figures;
mod foreground;
mod goodness;
mod linearisation;
mod member;
mod noise;
mod outcome;
mod priors;
mod problem;
mod regression;
mod round;
mod run;
mod runner;
mod settings;
mod sky;
#[cfg(test)]
mod tests;
mod verdict;

pub use error::FitError;
pub use goodness::{Goodness, Misfit};
pub use outcome::{Fit, FittedModel, MemberFit, SignalBand};
pub use problem::{MAX_CHANNELS, MAX_DESIGN_SIZE};
pub use regression::Regression;
pub use run::{fit, ln_likelihood};
pub use runner::{Stores, Watch};
pub use settings::{FitSettings, Foreground, Likelihood, NoiseModel, PriorSet};
pub use verdict::{BayesFactor, Verdict};
