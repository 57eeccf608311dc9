//! A posterior in outline: a manageable number of points, in the chart that suits them, in clusters.

use faer::Mat;
use spinflip_tasks::Stream;

use super::{AxisKind, Chart, Cluster, partition};
use crate::points::{Cloud, Points, effective_size, thin};

pub(crate) struct Sketch {
    pub chart: Chart,
    pub coordinates: Mat<f64>,
    /// Most are 1. Clustering ignores them.
    pub weights: Vec<f64>,
    pub clusters: Vec<Cluster>,
}

impl Sketch {
    pub fn new(cloud: &Cloud, kinds: &[AxisKind], rng: &mut Stream) -> Self {
        let (points, weights) = representatives(&cloud.points, &cloud.weights, rng);
        let plain = Chart::around(&points, kinds);
        let stretched = plain.stretched(&points).map(|chart| Self::of(chart, &points, weights.clone()));
        let plain = Self::of(plain, &points, weights);
        // Stretching an edge away also bends a straight ridge, so the clusters' fit decides.
        stretched.filter(|stretched| stretched.cost() < plain.cost()).unwrap_or(plain)
    }

    /// The outline of weighted points in a given chart.
    pub fn in_chart(chart: Chart, points: &Points, weights: &[f64], rng: &mut Stream) -> Self {
        let (points, weights) = representatives(points, weights, rng);
        Self::of(chart, &points, weights)
    }

    fn of(chart: Chart, points: &Points, weights: Vec<f64>) -> Self {
        let coordinates = chart.enter(points);
        Self { clusters: partition(&coordinates), chart, coordinates, weights }
    }

    fn cost(&self) -> f64 {
        self.clusters.iter().map(|cluster| cluster.cost).chain(self.chart.ln_priors(&self.coordinates)).sum()
    }
}

/// The number of means and covariances in one Gaussian.
pub(crate) fn shape_size(dim: usize) -> usize {
    dim * (dim + 3) / 2
}

/// About as many points as the weights are worth, but enough for a covariance and no more than a fit can use.
fn representatives(points: &Points, weights: &[f64], rng: &mut Stream) -> (Points, Vec<f64>) {
    let (fewest, most) = (4 * Cluster::fewest(points.dim()), 1500 + 30 * shape_size(points.dim()));
    let (kept, weights) = thin(weights, effective_size(weights).clamp(fewest as f64, most as f64), rng);
    (points.select(&kept), weights)
}
