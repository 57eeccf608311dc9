//! The Gaussian likelihood of groups of columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{check_length, check_noise};
use crate::{Context, Cov, Factor, Grid, KernelError, Matrices, Scatter};

/// Independent columns of zero mean that share one covariance.
#[derive(Clone, Debug)]
pub struct Group {
    /// What the kernels know of this group.
    pub context: Context,
    /// The variance of the noise at each point.
    pub noise_variance: Vec<f64>,
    /// The columns.
    pub scatter: Scatter,
}

/// ln L = -½ Σ (yᵀK⁻¹y + ln det K + n ln 2π) over the columns y of all groups, where K is the group's covariance
/// plus its scaled noise. A call costs at most n³/3 multiplications for each group, whatever its columns.
#[derive(Debug)]
pub struct Likelihood {
    cov: Cov,
    grid: Arc<Grid>,
    groups: Vec<Group>,
    rejections: AtomicU64,
}

/// One thread's work space for the [`Likelihood`] that made it.
#[derive(Clone)]
pub struct Scratch {
    matrices: Matrices,
    factor: Factor,
}

impl Likelihood {
    /// The likelihood of `groups` observed at `points`. Leave flagged points out.
    pub fn new(cov: &Cov, points: &[f64], groups: Vec<Group>) -> Result<Self, KernelError> {
        let grid = Arc::new(Grid::new(points)?);
        for group in &groups {
            check_length("points in each column", points.len(), group.scatter.points())?;
            check_noise(&group.noise_variance, points.len())?;
        }
        let likelihood = Self { cov: cov.clone(), grid, groups, rejections: AtomicU64::new(0) };
        likelihood.matrices()?;
        Ok(likelihood)
    }

    /// The covariance.
    pub fn cov(&self) -> &Cov {
        &self.cov
    }

    /// The points.
    pub fn points(&self) -> &[f64] {
        self.grid.points()
    }

    /// The groups.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Work space for one thread.
    pub fn scratch(&self) -> Scratch {
        let matrices = self.matrices().expect("the same input was accepted by `new`");
        Scratch { matrices, factor: Factor::new(self.points().len()) }
    }

    /// ln L for the kernel parameters `theta`, with every noise variance multiplied by `noise_scale`.
    pub fn ln_likelihood(&self, theta: &[f64], noise_scale: f64, scratch: &mut Scratch) -> Result<f64, KernelError> {
        let Scratch { matrices, factor } = scratch;
        matrices.check(theta, noise_scale)?;
        self.groups.iter().enumerate().try_fold(0.0, |sum, (index, group)| {
            let noise = (&group.noise_variance[..], noise_scale);
            let chi_squared = matrices.factorise_checked(theta, index, noise, factor, Some(&group.scatter))?;
            Ok(sum + factor.ln_density(chi_squared, group.scatter.columns()))
        })
    }

    /// [`ln_likelihood`](Self::ln_likelihood) for a sampler: where the covariance is singular or a parameter leaves
    /// its domain, the point is counted in [`rejections`](Self::rejections) and gets -∞.
    ///
    /// # Panics
    /// If `theta` has the wrong length.
    pub fn ln_likelihood_or_reject(&self, theta: &[f64], noise_scale: f64, scratch: &mut Scratch) -> f64 {
        assert_eq!(theta.len(), self.cov.params().len(), "one value for each kernel parameter");
        self.ln_likelihood(theta, noise_scale, scratch).unwrap_or_else(|_| {
            self.rejections.fetch_add(1, Ordering::Relaxed);
            f64::NEG_INFINITY
        })
    }

    /// How many points have been rejected, on all threads.
    pub fn rejections(&self) -> u64 {
        self.rejections.load(Ordering::Relaxed)
    }

    fn matrices(&self) -> Result<Matrices, KernelError> {
        let contexts: Vec<Context> = self.groups.iter().map(|group| group.context).collect();
        Matrices::on_grid(&self.cov, Arc::clone(&self.grid), &contexts)
    }
}

#[cfg(test)]
mod tests;
