//! Lists of points, and sums over weights.

use rand::RngExt;
use rand::distr::Open01;
use spinflip_tasks::Stream;

/// Points of one dimension, which is at least 1, stored one after another.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Points {
    dim: usize,
    values: Vec<f64>,
}

impl Points {
    pub fn new(dim: usize) -> Self {
        Self { dim, values: Vec::new() }
    }

    /// Uniform draws from the unit cube, which are draws from the prior.
    pub fn uniform(dim: usize, count: usize, rng: &mut Stream) -> Self {
        Self { dim, values: (0..dim * count).map(|_| rng.sample(Open01)).collect() }
    }

    pub fn single(point: &[f64]) -> Self {
        Self { dim: point.len(), values: point.to_vec() }
    }

    pub fn from_matrix(rows: &faer::Mat<f64>) -> Self {
        Self { dim: rows.ncols(), values: rows.row_iter().flat_map(|row| row.iter().copied()).collect() }
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.dim..][..self.dim]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.dim..][..self.dim]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.dim)
    }

    pub fn column(&self, axis: usize) -> Vec<f64> {
        self.rows().map(|row| row[axis]).collect()
    }

    pub fn push(&mut self, point: &[f64]) {
        self.values.extend_from_slice(point);
    }

    pub fn append(&mut self, other: &Self) {
        self.values.extend_from_slice(&other.values);
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }

    pub fn to_matrix(&self) -> faer::Mat<f64> {
        faer::MatRef::from_row_major_slice(&self.values, self.len(), self.dim).to_owned()
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        let mut values = Vec::with_capacity(indices.len() * self.dim);
        indices.iter().for_each(|&index| values.extend_from_slice(self.row(index)));
        Self { dim: self.dim, values }
    }
}

/// Weighted points of the unit cube with their ln L. The weights sum to 1.
#[derive(Clone, Debug)]
pub(crate) struct Cloud {
    pub points: Points,
    pub ln_l: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Cloud {
    /// The point of highest likelihood, and its ln L.
    pub fn likeliest(&self) -> Option<(&[f64], f64)> {
        self.points.rows().zip(self.ln_l.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn heavier_than(&self, least: f64) -> Self {
        let kept: Vec<usize> = (0..self.weights.len()).filter(|&index| self.weights[index] > least).collect();
        Self { points: self.points.select(&kept), ln_l: pick(&self.ln_l, &kept), weights: pick(&self.weights, &kept) }
    }
}

/// The indices of about `size` points that stand for all, with new weights. Heavy points are kept as they are, and
/// light ones are resampled systematically to the weight 1 (Fearnhead and Clifford 2003).
pub(crate) fn thin(weights: &[f64], size: f64, rng: &mut Stream) -> (Vec<usize>, Vec<f64>) {
    let scale = size.max(1.0) / weights.iter().sum::<f64>();
    let mut credit: f64 = rng.random();
    let keeps = |&index: &usize| {
        credit += (scale * weights[index]).min(1.0);
        let kept = credit >= 1.0;
        credit -= f64::from(u8::from(kept));
        kept
    };
    let kept: Vec<usize> = (0..weights.len()).filter(keeps).collect();
    let weights = kept.iter().map(|&index| (scale * weights[index]).max(1.0)).collect();
    (kept, weights)
}

/// An index drawn in proportion to shares that sum to 1.
pub(crate) fn choose(shares: &[f64], rng: &mut Stream) -> usize {
    let mut left: f64 = if shares.len() > 1 { rng.random() } else { 0.0 };
    let reached = shares.iter().position(|share| {
        left -= share;
        left < 0.0
    });
    reached.unwrap_or(shares.len() - 1)
}

pub(crate) fn pick<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| values[index]).collect()
}

pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The indices that put `values` in rising order. Ties keep their order.
pub(crate) fn rising_order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

/// Weights that sum to 1 from their logarithms, and the logarithm of their sum. If all are zero they stay so.
pub(crate) fn normalise(ln_weights: &[f64]) -> (Vec<f64>, f64) {
    let peak = largest(ln_weights);
    if peak == f64::NEG_INFINITY {
        return (vec![0.0; ln_weights.len()], peak);
    }
    let mut weights: Vec<f64> = ln_weights.iter().map(|ln_weight| (ln_weight - peak).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    (weights, peak + total.ln())
}

/// Kish's effective sample size.
pub(crate) fn effective_size(weights: &[f64]) -> f64 {
    weights.iter().sum::<f64>().powi(2)
        / weights.iter().map(|weight| weight * weight).sum::<f64>().max(f64::MIN_POSITIVE)
}

/// The weighted mean and variance. Sums are taken about one of the values, so that a large offset costs no digits.
pub(crate) fn moments(values: &[f64], weights: &[f64]) -> (f64, f64) {
    let pairs = || values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let origin = pairs().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0.0, |(value, _)| *value);
    let total: f64 = weights.iter().sum();
    let shift = pairs().map(|(value, weight)| weight * (value - origin)).sum::<f64>() / total;
    let variance = pairs().map(|(value, weight)| weight * (value - origin - shift).powi(2)).sum::<f64>() / total;
    (origin + shift, variance)
}

/// Quantiles by linear interpolation, with each value at the middle of its own weight. The weights sum to 1.
pub(crate) fn weighted_quantiles<const N: usize>(values: &[f64], weights: &[f64], shares: [f64; N]) -> [f64; N] {
    let mut knots: Vec<(f64, f64)> = values.iter().copied().zip(weights.iter().copied()).collect();
    knots.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.0;
    for (_, weight) in &mut knots {
        (*weight, below) = (below + *weight / 2.0, below + *weight);
    }
    shares.map(|share| match knots.partition_point(|knot| knot.1 < share) {
        0 => knots[0].0,
        above if above == knots.len() => knots[above - 1].0,
        above => {
            let ((low, from), (high, to)) = (knots[above - 1], knots[above]);
            low + (high - low) * (share - from) / (to - from)
        }
    })
}
