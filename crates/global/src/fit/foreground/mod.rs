//! Foreground models, and their linear form about a reference.
//!
//! The data pin the foreground's parameters to a tiny part of their priors, over which the model is linear. So they
//! are found by least squares and then marginalised analytically, and the sampler never sees them.

mod polynomial;
mod regions;

pub(super) use polynomial::Polynomial;
pub(super) use regions::Regions;

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, s};

use super::engine::{back_substitute, orthonormalise};

/// A normal prior.
#[derive(Clone, Copy)]
pub(super) struct Normal {
    pub mean: f64,
    pub sd: f64,
}

/// A foreground whose parameters all times share. Arrays are `[time, channel]`.
pub(super) trait Family: Sync {
    /// The free parameters.
    fn names(&self) -> Vec<String>;

    /// Where the search starts, and how far from there each parameter may be expected.
    fn start(&self) -> Vec<Normal>;

    /// The normal priors that stand in for the real ones, once least squares has found `optimum`.
    fn priors(&self, optimum: &[f64]) -> Vec<Normal> {
        self.start().iter().zip(optimum).map(|(start, &mean)| Normal { mean, sd: start.sd }).collect()
    }

    /// The rms of a signal or systematic that the search should not strain to fit.
    fn unmodelled_k(&self) -> f64 {
        0.0
    }

    fn temperature_k(&self, values: &[f64]) -> Array2<f64>;

    /// The derivative of the temperature by each parameter.
    fn derivatives(&self, values: &[f64]) -> Vec<Array2<f64>>;
}

/// `Σ weights × values²`.
pub(super) fn sum_of_squares(values: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> f64 {
    Zip::from(values).and(weights).fold(0.0, |sum, value, weight| sum + weight * value * value)
}

/// Each channel's weighted mean over the times.
pub(super) fn time_average(values: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> Array1<f64> {
    (&values * &weights).sum_axis(Axis(0)) / weights.sum_axis(Axis(0))
}

/// The most probable parameters under white noise of unknown size, by Levenberg and Marquardt's method.
pub(super) fn least_squares(
    family: &dyn Family,
    data_k: ArrayView2<'_, f64>,
    weights: ArrayView2<'_, f64>,
) -> Vec<f64> {
    const MAX_STEPS: usize = 300;
    let start = family.start();
    let (count, cells) = (start.len(), data_k.len());
    let (root_weights, used) = (weights.sqrt(), weights.iter().filter(|&&weight| weight > 0.0).count() as f64);
    // Something that is coherent over all cells weighs as much as noise that is √cells times larger.
    let floor = used * weights.sum() * family.unmodelled_k().powi(2)
        + 1e-26 * sum_of_squares(data_k, weights)
        + f64::MIN_POSITIVE;
    let evaluate = |values: &[f64]| {
        let residual = &data_k - &family.temperature_k(values);
        let squares = sum_of_squares(residual.view(), weights) + floor;
        let from_start: f64 =
            values.iter().zip(&start).map(|(value, start)| ((value - start.mean) / start.sd).powi(2)).sum();
        (used * squares.ln() + from_start, squares / used, residual)
    };

    let mut values: Vec<f64> = start.iter().map(|start| start.mean).collect();
    let (mut cost, mut variance, mut residual) = evaluate(&values);
    // In units of the pull towards the start, which is itself a damping.
    let mut damping: f64 = if count > 1 { used } else { 0.0 };
    for _ in 0..MAX_STEPS {
        let mut rows = Array2::zeros((count + 1, cells + count));
        for (mut row, column) in rows.outer_iter_mut().zip(family.derivatives(&values).iter().chain([&residual])) {
            row.iter_mut().zip(column.iter().zip(&root_weights)).for_each(|(out, (value, root))| *out = value * root);
        }
        for (j, start) in start.iter().enumerate() {
            rows[[j, cells + j]] = (variance * (1.0 + damping)).sqrt() / start.sd;
            rows[[count, cells + j]] = (variance / (1.0 + damping)).sqrt() * (start.mean - values[j]) / start.sd;
        }
        let triangle = orthonormalise(&mut rows);
        let mut step = triangle.slice(s![..count, count]).to_vec();
        let expected_gain = step.iter().map(|part| part * part).sum::<f64>() / variance;
        if expected_gain < 1e-3 && !(1.0..=1e12).contains(&damping) {
            break;
        }
        back_substitute(&triangle, &mut step);
        let trial: Vec<f64> = values.iter().zip(&step).map(|(value, step)| value + step).collect();
        let outcome = evaluate(&trial);
        if outcome.0 < cost {
            (values, (cost, variance, residual)) = (trial, outcome);
            damping /= 10.0;
        } else if expected_gain < 1e-3 {
            damping = 0.0;
        } else {
            damping = 10.0 * damping + 1.0;
        }
    }
    values
}
