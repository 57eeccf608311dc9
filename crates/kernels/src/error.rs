//! What can go wrong in building or evaluating a Gaussian process.

use crate::Domain;

/// A covariance matrix is singular, or too nearly so for double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the covariance is not positive definite at point {point}: \
     the noise variance is zero or too small beside the kernel's, so add or raise the noise term"
)]
pub struct NotPositiveDefinite {
    /// The first point, counted from 0, that the points before it determine to within rounding.
    pub point: usize,
}

/// Bad input to a kernel, a likelihood or a posterior.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// One group's covariance cannot be factorised.
    #[error("group {group}: {cause}")]
    NotPositiveDefinite {
        /// The group, counted from 0.
        group: usize,
        /// Where the factorisation stopped.
        cause: NotPositiveDefinite,
    },
    /// A number lies outside its domain.
    #[error("{name} is {value}, but must be {domain}")]
    OutOfDomain {
        /// What the number is.
        name: String,
        /// The number.
        value: f64,
        /// What it may be.
        domain: Domain,
    },
    /// A list or an array has the wrong length.
    #[error("expected {expected} {what}, but found {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// The length that the other inputs call for.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// There are no points, or more than a dense matrix should hold.
    #[error("a Gaussian process takes 1 to {limit} points, but found {found}")]
    PointCount {
        /// The number given.
        found: usize,
        /// The most that are accepted.
        limit: usize,
    },
    /// No component has this name.
    #[error("the covariance has no component `{name}`; it has [{}]", known.join(", "))]
    UnknownComponent {
        /// The name asked for.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
}

pub(crate) fn check_length(what: &'static str, expected: usize, found: usize) -> Result<(), KernelError> {
    if expected == found { Ok(()) } else { Err(KernelError::Length { what, expected, found }) }
}

/// Checks each of `values`, and names the first that fails as `what` and its index.
pub(crate) fn check_each(what: &str, values: &[f64], domain: Domain) -> Result<(), KernelError> {
    values.iter().enumerate().try_for_each(|(index, &value)| domain.check(value, || format!("{what} {index}")))
}

pub(crate) fn check_noise(variance: &[f64], points: usize) -> Result<(), KernelError> {
    check_length("noise variances", points, variance.len())?;
    check_each("the noise variance at point", variance, Domain::NON_NEGATIVE)
}
