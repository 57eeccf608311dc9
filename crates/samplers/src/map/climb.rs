//! A search for one peak of the posterior, in the probit of the unit cube.
//!
//! There every prior is a standard normal, so the posterior has a peak even if the data leave a parameter free or
//! press it against an edge.

use std::f64::consts::TAU;

use faer::Mat;

use super::newton::Peak;
use crate::Prior;
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{Chart, Mixture, Shape};
use crate::importance::Proposal;
use crate::points::Points;
use crate::prior::normal_cdf;

/// The iterations spent on going from the peak in probit coordinates to the peak in the parameters' own.
const POLISH_ITERATIONS: usize = 8;

#[derive(Clone)]
pub(crate) struct Climb {
    chart: Chart,
    peak: Peak,
}

impl Climb {
    /// `start` is one point of the cube, where ln L is finite.
    pub fn new(chart: Chart, start: &Points, ln_l: f64) -> Self {
        let chart = chart.unbounded();
        let point = Points::from_matrix(&chart.enter(start)).row(0).to_vec();
        let value = ln_l + chart.ln_prior(&point);
        Self { chart, peak: Peak::start(point, value) }
    }

    /// Takes up to `iterations` steps, and says whether the search has ended.
    pub fn advance(&mut self, iterations: usize, evaluator: &mut Evaluator) -> Result<bool, Stop> {
        let chart = &self.chart;
        self.peak.climb(&mut |points| ln_posteriors(points, chart, evaluator, &|z| chart.ln_prior(z)), iterations)
    }

    /// Whether it stands on a smooth maximum.
    pub fn is_settled(&self) -> bool {
        self.peak.settled
    }

    /// The current point of the cube, and its ln L.
    pub fn position(&self) -> (Points, f64) {
        let mut unit = vec![0.5; self.peak.point.len()];
        self.chart.leave(&self.peak.point, &mut unit);
        (Points::single(&unit), self.peak.value - self.chart.ln_prior(&self.peak.point))
    }

    /// The logarithm of the posterior's height, up to the evidence.
    pub fn height(&self) -> f64 {
        self.peak.value
    }

    fn shape(&self) -> Shape {
        // With Fᵀ = Q R, the covariance F Fᵀ is Rᵀ R.
        let (qr, dim) = (self.peak.frame.transpose().qr(), self.peak.point.len());
        let factor = Mat::from_fn(dim, dim, |i, j| if i <= j { qr.R()[(i, j)] * qr.R()[(i, i)].signum() } else { 0.0 });
        Shape::new(self.peak.point.clone(), factor)
    }

    /// For each point, whether it lies in the bulk of the Gaussian that approximates the peak.
    pub fn covers(&self, points: &Points) -> impl Iterator<Item = bool> + use<> {
        let dim = points.dim() as f64;
        let bulk = dim + 3.0 * (2.0 * dim).sqrt();
        self.shape().squared_radii(&self.chart.enter(points)).into_iter().map(move |radius| radius < bulk)
    }

    pub fn laplace_log_z(&self) -> f64 {
        self.peak.value + self.shape().ln_scale() + 0.5 * self.peak.point.len() as f64 * TAU.ln()
    }

    /// A Student-t of the peak's shape.
    pub fn proposal(&self) -> Proposal {
        Proposal::simple(self.chart.clone(), Mixture::single(self.shape(), self.peak.point.len() + 4))
    }

    /// The nearby point of the cube where likelihood times prior is greatest, with each prior taken in the coordinate
    /// that its name refers to: flat for all but the normal ones.
    pub fn polish(mut self, evaluator: &mut Evaluator) -> Result<Vec<f64>, Stop> {
        let (target, chart) = (evaluator.target, &self.chart);
        let deviate = |(axis, &z): (usize, &f64)| match target.axis(axis).prior {
            Prior::Normal { .. } => z,
            ref prior @ Prior::TruncatedNormal { mean, sd, .. } => (prior.quantile(normal_cdf(z)) - mean) / sd,
            _ => 0.0,
        };
        let ln_prior = |z: &[f64]| z.iter().enumerate().map(deviate).map(|z| -0.5 * z * z).sum::<f64>();
        self.peak.value += ln_prior(&self.peak.point) - chart.ln_prior(&self.peak.point);
        self.peak.climb(&mut |points| ln_posteriors(points, chart, evaluator, &ln_prior), POLISH_ITERATIONS)?;
        Ok(self.position().0.row(0).to_vec())
    }
}

/// ln L plus `ln_prior` at points of the chart.
fn ln_posteriors(
    points: &Points,
    chart: &Chart,
    evaluator: &mut Evaluator,
    ln_prior: &dyn Fn(&[f64]) -> f64,
) -> Result<Vec<f64>, Stop> {
    let (mut units, mut unit, mut inside) = (Points::new(points.dim()), vec![0.0; points.dim()], Vec::new());
    for (index, point) in points.rows().enumerate() {
        if chart.leave(point, &mut unit) {
            units.push(&unit);
            inside.push(index);
        }
    }
    let mut values = vec![f64::NEG_INFINITY; points.len()];
    for (index, ln_l) in inside.into_iter().zip(evaluator.evaluate(&units)?) {
        values[index] = ln_l + ln_prior(points.row(index));
    }
    Ok(values)
}
