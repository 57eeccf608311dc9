//! Why a run gives no result.

use spinflip_tasks::OutOfRange;

use crate::{Posterior, PriorError};

/// Why a run gives no result. Points are written as `name = value` lists.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SampleError {
    /// A prior describes no distribution.
    #[error("parameter `{name}`: {cause}")]
    Prior {
        /// The parameter.
        name: String,
        /// What is wrong with its prior.
        cause: PriorError,
    },
    /// A name is empty or used twice.
    #[error("every parameter needs a name of its own, but `{0}` is empty or repeated")]
    Name(String),
    /// The model has more free parameters than these methods can handle.
    #[error("the model has {found} free parameters, and the limit is {limit}")]
    Dimension {
        /// The number of free parameters.
        found: usize,
        /// The most that are allowed.
        limit: usize,
    },
    /// A setting is out of range.
    #[error("the sampler setting {0}")]
    Setting(OutOfRange),
    /// A starting value is for no parameter, or lies outside its prior.
    #[error("the start `{name}` = {value} must name a parameter and lie within its prior")]
    Start {
        /// The name given.
        name: String,
        /// The value given.
        value: f64,
    },
    /// The likelihood failed, or gave NaN or plus infinity.
    #[error("the likelihood failed at {point}: {cause}")]
    Likelihood {
        /// Where.
        point: String,
        /// The model's error.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// No point of the prior was found at which the likelihood is above zero.
    #[error(
        "the likelihood is zero at all {draws} points drawn from the prior{}; check the priors against the data",
        reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
    )]
    NoSupport {
        /// How many points were tried.
        draws: u64,
        /// Why the model rejected points, if it did.
        reason: Option<&'static str>,
    },
    /// No new point could be found, even beside one that was good before.
    #[error("no point with ln L above {contour} could be found, even next to {point}; is the likelihood repeatable?")]
    Stalled {
        /// The live point from which the search started.
        point: String,
        /// The ln L that a new point had to exceed.
        contour: f64,
        /// The run so far.
        partial: Box<Posterior>,
    },
    /// The monitor stopped the run. A checkpoint has been saved, if there is a store.
    #[error("cancelled before the sampler had finished")]
    Cancelled {
        /// The run so far, if it had come far enough to have samples.
        partial: Option<Box<Posterior>>,
    },
    /// A checkpoint could not be loaded or saved.
    #[error("the sampler's checkpoint cannot be used: {0}")]
    Checkpoint(#[from] std::io::Error),
}

impl SampleError {
    /// What the run had found when it stopped. It is never marked as converged.
    pub fn partial(&self) -> Option<&Posterior> {
        match self {
            Self::Stalled { partial, .. } => Some(partial),
            Self::Cancelled { partial } => partial.as_deref(),
            _ => None,
        }
    }

    /// Whether the priors or the settings are at fault, so that the user can put it right.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Prior { .. }
                | Self::Name(_)
                | Self::Dimension { .. }
                | Self::Setting(_)
                | Self::Start { .. }
                | Self::NoSupport { .. }
        )
    }
}
