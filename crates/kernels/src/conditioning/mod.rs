//! The posterior of a component, given the data.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::linalg::{add_product, product, semidefinite_root};
use crate::{Context, Cov, Factor, KernelError, Matrices};

/// One thread's means of conditioning a component on data at fixed points. Clone it for another thread.
#[derive(Clone)]
pub struct Conditional {
    whole: Matrices,
    /// The component on the observed points, followed by the targets that are not among them.
    component: Matrices,
    /// Where each target is among the component's points.
    targets: Vec<usize>,
    factor: Factor,
}

impl Conditional {
    /// Prepares to predict `component` at `targets` from data of covariance `whole` at `points`.
    ///
    /// `component` is `whole` itself or comes from [`Cov::component`]. The targets may be any points, such as a
    /// band with its flagged channels.
    pub fn new(
        whole: &Cov,
        component: &Cov,
        points: &[f64],
        targets: &[f64],
        contexts: &[Context],
    ) -> Result<Self, KernelError> {
        let whole = Matrices::new(whole, points, contexts)?;
        let mut all = points.to_vec();
        let mut place = |&target: &f64| {
            points.iter().position(|&point| point == target).unwrap_or_else(|| {
                all.push(target);
                all.len() - 1
            })
        };
        let targets = targets.iter().map(&mut place).collect();
        Ok(Self {
            whole,
            component: Matrices::new(component, &all, contexts)?,
            targets,
            factor: Factor::new(points.len()),
        })
    }

    /// The posterior for the columns of `group`, whose noise is `noise_scale` times `noise_variance`.
    pub fn posterior(
        &mut self,
        theta: &[f64],
        group: usize,
        noise_variance: &[f64],
        noise_scale: f64,
    ) -> Result<Posterior, KernelError> {
        self.whole.factorise(theta, group, noise_variance, noise_scale, &mut self.factor)?;
        let prior = self.component.matrix(theta, group)?;
        let (points, targets) = (self.factor.size(), &self.targets);
        let (size, prior) = (prior.ncols(), prior.as_slice().expect("a matrix is made row by row"));
        let pick = |rows: usize, row_of: &dyn Fn(usize) -> usize| {
            let mut picked = Vec::with_capacity(rows * targets.len());
            for source in (0..rows).map(|row| &prior[row_of(row) * size..][..size]) {
                picked.extend(targets.iter().map(|&target| source[target]));
            }
            Array2::from_shape_vec((rows, targets.len()), picked).expect("each row has every target")
        };
        let (cross, prior) = (pick(points, &|point| point), pick(targets.len(), &|target| targets[target]));
        Ok(Posterior::new(&mut self.factor, cross, prior))
    }
}

/// The posterior of a component K_c in any column y of one group: mean K_c K⁻¹ y, covariance K_c - K_c K⁻¹ K_c.
///
/// Methods panic on columns that do not have one row for each observed point.
#[derive(Clone, Debug)]
pub struct Posterior {
    gain: Array2<f64>,
    covariance: Array2<f64>,
    floor: Vec<f64>,
    spread: OnceLock<Gaussian>,
}

impl Posterior {
    /// The posterior from plain matrices: the `factor` of the data's covariance, the component's `cross` covariance
    /// between the observed points (rows) and the targets, and its `prior` covariance among the targets.
    pub fn new(factor: &mut Factor, mut cross: Array2<f64>, prior: Array2<f64>) -> Self {
        let floor = rounding_floor(prior.view(), factor.size());
        let mut covariance = prior;
        factor.whiten(cross.view_mut());
        add_product(&mut covariance, -1.0, cross.t(), cross.view());
        // Rounding can take a well-measured point's variance below zero.
        covariance.diag_mut().mapv_inplace(|variance| variance.max(0.0));
        factor.whiten_transposed(cross.view_mut());
        Self { gain: cross.reversed_axes(), covariance, floor, spread: OnceLock::new() }
    }

    /// K_c K⁻¹, with a row for each target and a column for each observed point.
    pub fn gain(&self) -> ArrayView2<'_, f64> {
        self.gain.view()
    }

    /// The mean at each target (rows) for each of `columns`.
    pub fn mean(&self, columns: ArrayView2<'_, f64>) -> Array2<f64> {
        product(self.gain(), columns)
    }

    /// The covariance between targets, which is the same for every column.
    pub fn covariance(&self) -> ArrayView2<'_, f64> {
        self.covariance.view()
    }

    /// The variance at each target. It is never negative.
    pub fn variance(&self) -> Array1<f64> {
        self.covariance.diag().to_owned()
    }

    /// One independent draw at the targets for each of `columns`.
    pub fn draw(&self, columns: ArrayView2<'_, f64>, rng: &mut impl Rng) -> Array2<f64> {
        let spread = self.spread.get_or_init(|| Gaussian { root: semidefinite_root(self.covariance(), &self.floor) });
        let mut draws = spread.draw(columns.ncols(), rng);
        add_product(&mut draws, 1.0, self.gain(), columns);
        draws
    }
}

/// A Gaussian of zero mean to draw from. Its covariance may be singular, as that of a smooth kernel is.
#[derive(Clone, Debug)]
pub struct Gaussian {
    root: Array2<f64>,
}

impl Gaussian {
    /// The Gaussian of a symmetric, positive semi-definite `covariance`, such as [`Matrices::matrix`] gives.
    /// No jitter is added: directions whose variance is only rounding error get none.
    pub fn new(covariance: ArrayView2<'_, f64>) -> Self {
        assert!(covariance.is_square(), "a covariance is square");
        Self { root: semidefinite_root(covariance, &rounding_floor(covariance, covariance.nrows())) }
    }

    /// R with R Rᵀ equal to the covariance, and as many columns as its rank.
    pub fn root(&self) -> ArrayView2<'_, f64> {
        self.root.view()
    }

    /// `count` independent draws, as columns.
    pub fn draw(&self, count: usize, rng: &mut impl Rng) -> Array2<f64> {
        let mut deviates = Array2::zeros((self.root.ncols(), count));
        deviates.map_inplace(|deviate| *deviate = StandardNormal.sample(rng));
        product(self.root(), deviates.view())
    }
}

/// The rounding error of each variance of `prior`, once `terms` squares have been taken from it.
fn rounding_floor(prior: ArrayView2<'_, f64>, terms: usize) -> Vec<f64> {
    prior.diag().iter().map(|variance| terms as f64 * f64::EPSILON * variance).collect()
}

#[cfg(test)]
mod tests;
