//! What a covariance function implements.

use crate::{Grid, KernelError, ParamSpec};

/// What a kernel may know of the group of columns whose covariance it gives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Context {
    /// The baseline length |u| in wavelengths; 0 where there is none.
    pub baseline: f64,
}

impl Context {
    /// The context of columns at `baseline` wavelengths.
    pub fn at_baseline(baseline: f64) -> Self {
        Self { baseline }
    }
}

/// A covariance function of one coordinate, such as time or frequency.
///
/// For a plain formula, [`Cov::from_lag_fn`](crate::Cov::from_lag_fn) and
/// [`Cov::from_pair_fn`](crate::Cov::from_pair_fn) are shorter. Implement this to keep tables or to vectorise.
pub trait Kernel: Send + Sync {
    /// The parameters, in the order in which an evaluator is given them.
    fn params(&self) -> Vec<ParamSpec>;

    /// Whether the covariance of two points depends only on the distance between them.
    fn is_stationary(&self) -> bool;

    /// Whether groups may differ. If not, one evaluation serves them all.
    fn varies_by_group(&self) -> bool {
        true
    }

    /// One thread's evaluator on these points, for groups with these contexts.
    fn evaluator(&self, grid: &Grid, contexts: &[Context]) -> Result<Box<dyn Evaluator>, KernelError>;
}

/// A kernel on fixed points, with whatever tables and work space it needs.
pub trait Evaluator: Send {
    /// Writes the covariances of `group`: one for each of [`Grid::lags`] if the kernel is stationary, and
    /// otherwise one for each of [`Grid::pairs`]. The parameters lie in their domains.
    fn fill(&mut self, theta: &[f64], group: usize, out: &mut [f64]);

    /// Writes the derivative of [`fill`](Self::fill) with respect to `theta[param]`, and returns `true`.
    /// The default returns `false`, and finite differences are taken instead.
    fn derivative(&mut self, _theta: &[f64], _group: usize, _param: usize, _out: &mut [f64]) -> bool {
        false
    }
}
