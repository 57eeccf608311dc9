//! What a user should know about a result.

use crate::Edge;

/// Something to know about a result. Its `Display` form is a sentence for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// The call limit was reached.
    #[error("the sampler stopped at its limit of {0} likelihood calls before it had converged")]
    CallLimit(u64),
    /// The model rejected some points.
    #[error("{count} points were rejected and count as impossible: {reason}")]
    Rejected {
        /// How many.
        count: u64,
        /// The model's reason for the first.
        reason: &'static str,
    },
    /// The posterior is cut off by a prior.
    #[error("`{}` presses on the {} edge of its prior, at {:.4e}", .0.parameter, .0.side, .0.bound)]
    Edge(Edge),
    /// Floating-point numbers are too coarse for the posterior.
    #[error("`{0}` ran out of floating-point resolution; narrow or move its prior")]
    Resolution(String),
    /// The same point gave two values.
    #[error("the likelihood is not repeatable: at {point} it gave ln L = {first} and then {second}")]
    Unrepeatable {
        /// Where.
        point: String,
        /// The first value.
        first: f64,
        /// The second value.
        second: f64,
    },
    /// New live points did not rank uniformly among the old.
    #[error("new live points were not drawn evenly (insertion-index test, p = {0:.1e}), so log Z may be biased")]
    Insertion(f64),
    /// Slice steps left new points close to where they started.
    #[error("slice steps left new points correlated with their starts ({0:.2}), so log Z may be biased; take more")]
    ShortSteps(f64),
    /// Importance sampling failed its checks.
    #[error("importance sampling was set aside because {0}; log Z is the plain nested estimate")]
    ImportanceRefused(String),
    /// The nested run lost a peak with this share of the evidence, which a later search found.
    #[error("the dead points lack a narrow peak with about {:.0}% of the evidence; log Z and the samples include it", 100.0 * .0)]
    LostPeak(f64),
    /// A parameter never changed in any chain.
    #[error("`{0}` is stuck: it never changed in the chains")]
    StuckParameter(String),
    /// A walker, counted from 0, did not move in the second half of its chain.
    #[error("walker {0} is stuck: it has not moved for half of its chain")]
    StuckWalker(usize),
    /// The chains ended before they met the convergence test.
    #[error(
        "the chains have not converged: `{parameter}` has R-hat {r_hat:.3} and {effective_samples:.0} effective samples"
    )]
    Unmixed {
        /// The worst parameter.
        parameter: String,
        /// Its split R-hat.
        r_hat: f64,
        /// Its effective sample size.
        effective_samples: f64,
    },
    /// The search for the maximum did not settle on a peak.
    #[error("the search for the posterior's maximum did not settle on a smooth peak; use nested sampling")]
    NoPeak,
    /// Searches from different starts ended on different peaks of comparable evidence.
    #[error("the posterior has more than one peak, and the result describes only the highest; use nested sampling")]
    OtherPeaks,
    /// The Laplace approximation is far from the posterior.
    #[error("the posterior is far from Gaussian (its Laplace approximation is {:.0}% efficient); use nested sampling", 100.0 * .0)]
    NotGaussian(f64),
}

impl Warning {
    /// Whether this keeps a result from counting as converged.
    pub(crate) fn spoils_convergence(&self) -> bool {
        !matches!(
            self,
            Self::Rejected { .. }
                | Self::Edge(_)
                | Self::ImportanceRefused(_)
                | Self::NotGaussian(_)
                | Self::LostPeak(_)
                | Self::OtherPeaks
        )
    }
}
