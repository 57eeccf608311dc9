//! Why a fit gives no result.

use spinflip_kernels::KernelError;
use spinflip_radio::spectra::SpectraError;
use spinflip_samplers::SampleError;

use super::Likelihood;

/// Why a fit gives no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FitError {
    /// The template does not cover the data.
    #[error(transparent)]
    Spectra(#[from] SpectraError),
    /// A setting is out of range, or does not go with the others.
    #[error("the setting `{name}` {cause}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// A prior is given for a parameter that the model does not have.
    #[error("there is a prior for `{name}`, but this fit's parameters are {}", known.join(", "))]
    UnknownParameter {
        /// The name given.
        name: String,
        /// The names that would do.
        known: Vec<String>,
    },
    /// A prior does not suit its parameter.
    #[error("the prior {prior} of `{name}` is impossible: {cause}")]
    Prior {
        /// The parameter.
        name: String,
        /// The prior, as text.
        prior: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The template needs a spectral index that no radio sky has.
    #[error(
        "the template fits only with a spectral index of {0:.2}, and the sky's is near 2.5; are the data and the \
         template swapped, or in other units? If that index is meant, give `beta` a prior"
    )]
    Index(f64),
    /// There is too little unflagged data for the model.
    #[error("{purpose} needs at least {needed} unflagged {what}, and the data have {found}")]
    TooFew {
        /// What needs them.
        purpose: String,
        /// Times, channels or cells.
        what: &'static str,
        /// How many it needs.
        needed: usize,
        /// How many there are.
        found: usize,
    },
    /// There are more data than a fit takes.
    #[error("a fit takes at most {limit} {what}, and there are {found}; average the data into wider bins")]
    TooLarge {
        /// What there are too many of.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
        /// How many there are.
        found: usize,
    },
    /// A temperature cannot be that of the sky.
    #[error("{purpose}, but the data hold {value} K at {cell}")]
    Temperature {
        /// What the model needs.
        purpose: &'static str,
        /// The time and frequency.
        cell: String,
        /// The temperature.
        value: f64,
    },
    /// A regression was asked for outside the band.
    #[error("there is no channel at {freq_mhz} MHz to regress: the unflagged band is {low_mhz} to {high_mhz} MHz")]
    OutsideBand {
        /// The frequency asked for.
        freq_mhz: f64,
        /// The first channel.
        low_mhz: f64,
        /// The last channel.
        high_mhz: f64,
    },
    /// The regression's covariance is singular.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The sampler failed or was cancelled.
    #[error("the `{likelihood}` fit: {cause}")]
    Sampler {
        /// The model that it was sampling.
        likelihood: Likelihood,
        /// Its error.
        cause: SampleError,
    },
}

impl FitError {
    /// Whether the data or the settings are at fault, so that the user can put it right.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Sampler { cause, .. } => cause.is_bad_input(),
            _ => true,
        }
    }

    /// Fails unless `found` reaches `needed`.
    pub(super) fn require(purpose: impl ToString, what: &'static str, needed: usize, found: usize) -> Result<(), Self> {
        if found >= needed { Ok(()) } else { Err(Self::TooFew { purpose: purpose.to_string(), what, needed, found }) }
    }
}
