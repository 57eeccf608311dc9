//! Newton's method by finite differences, in a frame that follows the curvature.
//!
//! In that frame the peak is about one unit wide in every direction. So one difference step suits a parameter that is
//! a millionth of its prior and another that fills it, and each stencil is one batch of calls.

use faer::{Mat, Side};

use crate::evaluator::Stop;
use crate::geometry::{dot, product};
use crate::points::{Points, largest};

/// The difference step, in units of the frame.
const STEP: f64 = 0.1;

/// The multiples of Newton's step that are tried.
const LINE: [f64; 8] = [4.0, 2.0, 1.0, 0.5, 0.2, 0.07, 0.02, 0.004];

/// The search ends when it expects to gain less than this.
const TOLERANCE: f64 = 1e-4;

/// No direction of the frame grows by more than this in one iteration, or beyond `WIDEST`.
const MAX_GROWTH: f64 = 10.0;
const WIDEST: f64 = 1.5;

/// The function to maximise, at a batch of points. Minus infinity is allowed.
pub(super) type Objective<'a> = dyn FnMut(&Points) -> Result<Vec<f64>, Stop> + 'a;

/// The gradient, and minus the Hessian.
type Derivatives = (Vec<f64>, Mat<f64>);

#[derive(Clone)]
pub(super) struct Peak {
    pub point: Vec<f64>,
    pub value: f64,
    /// F, for which F Fᵀ is the inverse of minus the Hessian.
    pub frame: Mat<f64>,
    /// Whether the point is a maximum and the frame describes it.
    pub settled: bool,
}

impl Peak {
    pub fn start(point: Vec<f64>, value: f64) -> Self {
        let frame = Mat::from_fn(point.len(), point.len(), |i, j| if i == j { 0.02 } else { 0.0 });
        Self { point, value, frame, settled: false }
    }

    /// Takes up to `iterations` steps towards the maximum, and says whether the search has ended.
    pub fn climb(&mut self, objective: &mut Objective, iterations: usize) -> Result<bool, Stop> {
        self.settled = false;
        for _ in 0..iterations {
            let Some((gradient, curvature)) = self.differentiate(objective)? else {
                self.frame *= faer::Scale(0.2);
                continue;
            };
            let Ok(eigen) = curvature.self_adjoint_eigen(Side::Lower) else { return Ok(true) };
            let (rotation, dim) = (eigen.U(), self.point.len());
            self.frame = product(self.frame.as_ref(), rotation, 1.0);
            let (mut direction, mut gain, mut steady) = (vec![0.0; dim], 0.0, true);
            for k in 0..dim {
                let (found, axis) = (eigen.S()[k], self.frame.col_as_slice_mut(k));
                // Taking the size of a curvature of the wrong sign turns a saddle's pull into a push.
                let used = found.abs().max(dot(axis, axis) / WIDEST.powi(2)).max(MAX_GROWTH.powi(-2));
                let slope: f64 = rotation.col(k).iter().zip(&gradient).map(|(u, g)| u * g).sum();
                direction.iter_mut().zip(&*axis).for_each(|(step, value)| *step += value * slope / used);
                axis.iter_mut().for_each(|value| *value /= used.sqrt());
                gain += 0.5 * slope * slope / used;
                steady &= found > -0.05 && (0.2..5.0).contains(&used);
            }
            let improved = self.search(&direction, objective)?;
            // Close to the top, the error of the differences can exceed what is left to gain.
            if steady && (gain < TOLERANCE || !improved) {
                self.settled = gain < 0.1;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The derivatives in the frame, unless the stencil touches an impossible point.
    fn differentiate(&self, objective: &mut Objective) -> Result<Option<Derivatives>, Stop> {
        let dim = self.point.len();
        let pairs = || (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let mut stencil = Points::new(dim);
        for ((i, j), sign) in pairs().flat_map(|pair| [(pair, STEP), (pair, -STEP)]) {
            let offset = |axis| self.frame[(axis, i)] + if i == j { 0.0 } else { self.frame[(axis, j)] };
            stencil.push(&(0..dim).map(|axis| self.point[axis] + sign * offset(axis)).collect::<Vec<_>>());
        }
        let values = objective(&stencil)?;
        if !values.iter().all(|value| value.is_finite()) {
            return Ok(None);
        }
        let pair = |i: usize, j: usize| {
            (values[i * (i + 1) + 2 * j] - self.value, values[i * (i + 1) + 2 * j + 1] - self.value)
        };
        let bend = |i, j| -(pair(i, j).0 + pair(i, j).1) / (STEP * STEP);
        let mut curvature = Mat::zeros(dim, dim);
        for (i, j) in pairs() {
            curvature[(i, j)] = if i == j { bend(i, i) } else { 0.5 * (bend(i, j) - bend(i, i) - bend(j, j)) };
        }
        Ok(Some(((0..dim).map(|i| (pair(i, i).0 - pair(i, i).1) / (2.0 * STEP)).collect(), curvature)))
    }

    /// Moves to the best multiple of `direction`, if any is better than staying.
    fn search(&mut self, direction: &[f64], objective: &mut Objective) -> Result<bool, Stop> {
        let shortening = (WIDEST / dot(direction, direction).sqrt()).min(1.0);
        let mut line = Points::new(direction.len());
        for multiple in LINE {
            line.push(
                &self.point.iter().zip(direction).map(|(x, step)| x + multiple * shortening * step).collect::<Vec<_>>(),
            );
        }
        let values = objective(&line)?;
        let best = largest(&values);
        let Some(index) = values.iter().position(|&value| value == best && value > self.value) else {
            return Ok(false);
        };
        (self.point, self.value) = (line.row(index).to_vec(), best);
        Ok(true)
    }
}
