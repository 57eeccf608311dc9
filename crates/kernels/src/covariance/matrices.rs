//! A covariance on fixed points: its matrices, their derivatives and their factors.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::grid::pair_index;
use super::tree::{Node, Operation};
use crate::error::{check_length, check_noise};
use crate::{Context, Cov, Domain, Evaluator, Factor, Grid, KernelError, Scatter};

/// One thread's means of evaluating a covariance on fixed points, for each of several groups.
///
/// A stationary kernel is evaluated once for each distinct lag, and not again while its own parameters stay the
/// same. Clone this for another thread. Methods panic on a group or parameter index that is out of range.
pub struct Matrices {
    cov: Cov,
    grid: Arc<Grid>,
    contexts: Vec<Context>,
    root: Term,
}

impl Matrices {
    /// Prepares `cov` on `points`, for one group for each of `contexts`. Points may be uneven and in any order.
    pub fn new(cov: &Cov, points: &[f64], contexts: &[Context]) -> Result<Self, KernelError> {
        Self::on_grid(cov, Arc::new(Grid::new(points)?), contexts)
    }

    pub(crate) fn on_grid(cov: &Cov, grid: Arc<Grid>, contexts: &[Context]) -> Result<Self, KernelError> {
        for (group, context) in contexts.iter().enumerate() {
            Domain::NON_NEGATIVE.check(context.baseline, || format!("the baseline length of group {group}"))?;
        }
        let root = Term::new(&cov.root, &grid, contexts)?;
        Ok(Self { cov: cov.clone(), grid, contexts: contexts.to_vec(), root })
    }

    /// The points.
    pub fn points(&self) -> &[f64] {
        self.grid.points()
    }

    /// The covariance matrix of `group`, without noise.
    pub fn matrix(&mut self, theta: &[f64], group: usize) -> Result<Array2<f64>, KernelError> {
        self.values(theta, group)?;
        self.to_matrix(&self.root.values)
    }

    /// The covariance of `group` in its short form, without allocating: one value for each distinct lag, rising
    /// from 0, if every kernel is stationary, and otherwise the lower triangle row by row.
    pub fn values(&mut self, theta: &[f64], group: usize) -> Result<&[f64], KernelError> {
        self.cov.check(theta)?;
        self.root.evaluate(theta, group, &self.grid);
        Ok(&self.root.values)
    }

    /// The derivative of [`matrix`](Self::matrix) with respect to `theta[param]`.
    pub fn derivative(&mut self, theta: &[f64], group: usize, param: usize) -> Result<Array2<f64>, KernelError> {
        self.values(theta, group)?;
        let values = self.root.derivative(theta, group, (param, self.cov.params()[param].domain), &self.grid);
        self.to_matrix(&values)
    }

    /// Makes `factor` that of the matrix of `group` plus `noise_scale` times the diagonal `noise_variance`.
    /// After the first call this does not allocate.
    pub fn factorise(
        &mut self,
        theta: &[f64],
        group: usize,
        noise_variance: &[f64],
        noise_scale: f64,
        factor: &mut Factor,
    ) -> Result<(), KernelError> {
        self.check(theta, noise_scale)?;
        check_noise(noise_variance, self.points().len())?;
        check_length("points in the factor", self.points().len(), factor.size())?;
        self.factorise_checked(theta, group, (noise_variance, noise_scale), factor, None).map(drop)
    }

    pub(crate) fn check(&self, theta: &[f64], noise_scale: f64) -> Result<(), KernelError> {
        Domain::NON_NEGATIVE.check(noise_scale, || "the noise scale".to_owned())?;
        self.cov.check(theta)
    }

    /// [`factorise`](Self::factorise) on input that has been checked. Returns the χ² of `scatter`.
    pub(crate) fn factorise_checked(
        &mut self,
        theta: &[f64],
        group: usize,
        (noise_variance, noise_scale): (&[f64], f64),
        factor: &mut Factor,
        scatter: Option<&Scatter>,
    ) -> Result<f64, KernelError> {
        self.root.evaluate(theta, group, &self.grid);
        let values = &self.root.values;
        if self.root.stationary {
            factor.fill_lags(&self.grid, values);
        } else {
            factor.fill(|row, column| values[pair_index(row, column)]);
        }
        factor.add_noise(noise_variance, noise_scale);
        let outcome = factor.finish(scatter);
        outcome.map_err(|cause| check_finite(values).err().unwrap_or(KernelError::NotPositiveDefinite { group, cause }))
    }

    fn to_matrix(&self, values: &[f64]) -> Result<Array2<f64>, KernelError> {
        check_finite(values)?;
        let (size, lags) = (self.points().len(), self.grid.lag_of_pair());
        let mut matrix = vec![0.0; size * size];
        for row in 0..size {
            for (column, pair) in (0..=row).zip(pair_index(row, 0)..) {
                let value = values[if self.root.stationary { lags[pair] as usize } else { pair }];
                (matrix[row * size + column], matrix[column * size + row]) = (value, value);
            }
        }
        Ok(Array2::from_shape_vec((size, size), matrix).expect("it is square"))
    }
}

impl Clone for Matrices {
    fn clone(&self) -> Self {
        Self::on_grid(&self.cov, Arc::clone(&self.grid), &self.contexts).expect("the same input was accepted before")
    }
}

fn check_finite(values: &[f64]) -> Result<(), KernelError> {
    values.iter().try_for_each(|&value| Domain::REAL.check(value, || "a value of the kernel".to_owned()))
}

/// A node of the covariance's tree, with its latest values: one for each lag if stationary, else for each pair.
struct Term {
    source: Source,
    stationary: bool,
    values: Vec<f64>,
}

enum Source {
    Leaf(Leaf),
    Join(Operation, Vec<Term>),
}

struct Leaf {
    evaluator: Box<dyn Evaluator>,
    params: Range<usize>,
    varies_by_group: bool,
    /// The group and the parameters of the latest values.
    latest: (Option<usize>, Vec<f64>),
}

impl Term {
    fn new(node: &Node, grid: &Grid, contexts: &[Context]) -> Result<Self, KernelError> {
        let (source, stationary) = match node {
            Node::Named(_, child) => return Self::new(child, grid, contexts),
            Node::Leaf(kernel, params) => {
                let leaf = Leaf {
                    evaluator: kernel.evaluator(grid, contexts)?,
                    params: params.clone(),
                    varies_by_group: kernel.varies_by_group(),
                    latest: (None, vec![0.0; params.len()]),
                };
                (Source::Leaf(leaf), kernel.is_stationary())
            }
            Node::Join(operation, children) => {
                let terms = children.iter().map(|child| Self::new(child, grid, contexts));
                let terms = terms.collect::<Result<Vec<_>, _>>()?;
                let stationary = terms.iter().all(|term| term.stationary);
                (Source::Join(*operation, terms), stationary)
            }
        };
        let count = if stationary { grid.lags().len() } else { grid.lag_of_pair().len() };
        Ok(Self { source, stationary, values: vec![0.0; count] })
    }

    fn evaluate(&mut self, theta: &[f64], group: usize, grid: &Grid) {
        match &mut self.source {
            Source::Leaf(leaf) => {
                let (own, key) = (&theta[leaf.params.clone()], Some(if leaf.varies_by_group { group } else { 0 }));
                if leaf.latest.0 != key || leaf.latest.1 != own {
                    leaf.evaluator.fill(own, group, &mut self.values);
                    leaf.latest.0 = key;
                    leaf.latest.1.copy_from_slice(own);
                }
            }
            Source::Join(operation, terms) => {
                self.values.fill(f64::from(*operation == Operation::Product));
                for term in terms {
                    term.evaluate(theta, group, grid);
                    combine(*operation, &mut self.values, &term.values, term.stationary != self.stationary, grid);
                }
            }
        }
    }

    /// The derivative of the values. The term has been evaluated at `theta` and `group`.
    fn derivative(&mut self, theta: &[f64], group: usize, param: (usize, Domain), grid: &Grid) -> Vec<f64> {
        let mut total = vec![0.0; self.values.len()];
        match &mut self.source {
            Source::Leaf(leaf) if leaf.params.contains(&param.0) => {
                leaf.derivative(&theta[leaf.params.clone()], group, (param.0 - leaf.params.start, param.1), &mut total);
            }
            Source::Leaf(_) => {}
            Source::Join(operation, terms) => {
                for index in 0..terms.len() {
                    let own = terms[index].derivative(theta, group, param, grid);
                    let mut part = vec![0.0; total.len()];
                    combine(Operation::Sum, &mut part, &own, terms[index].stationary != self.stationary, grid);
                    if *operation == Operation::Product {
                        for other in terms[..index].iter().chain(&terms[index + 1..]) {
                            combine(*operation, &mut part, &other.values, other.stationary != self.stationary, grid);
                        }
                    }
                    combine(Operation::Sum, &mut total, &part, false, grid);
                }
            }
        }
        total
    }
}

impl Leaf {
    fn derivative(&mut self, own: &[f64], group: usize, (param, domain): (usize, Domain), out: &mut [f64]) {
        if self.evaluator.derivative(own, group, param, out) {
            return;
        }
        // A positive parameter sets its own scale. Others may pass through zero, where a relative step vanishes.
        let scale = if domain.min >= 0.0 && own[param] > 0.0 { own[param] } else { own[param].abs().max(1e-2) };
        let step = f64::EPSILON.cbrt() * scale;
        let (low, high) = ((own[param] - step).max(domain.min), (own[param] + step).min(domain.max));
        let (mut moved, mut below) = (own.to_vec(), vec![0.0; out.len()]);
        moved[param] = low;
        self.evaluator.fill(&moved, group, &mut below);
        moved[param] = high;
        self.evaluator.fill(&moved, group, out);
        out.iter_mut().zip(below).for_each(|(out, below)| *out = (*out - below) / (high - low));
    }
}

/// Adds `values` to `target`, or multiplies it by them. Where `spread`, they are by lag and the target by pair.
fn combine(operation: Operation, target: &mut [f64], values: &[f64], spread: bool, grid: &Grid) {
    fn apply(operation: Operation, target: &mut [f64], values: impl Iterator<Item = f64>) {
        match operation {
            Operation::Sum => target.iter_mut().zip(values).for_each(|(target, value)| *target += value),
            Operation::Product => target.iter_mut().zip(values).for_each(|(target, value)| *target *= value),
        }
    }
    if spread {
        apply(operation, target, grid.lag_of_pair().iter().map(|&lag| values[lag as usize]));
    } else {
        apply(operation, target, values.iter().copied());
    }
}
