//! Weighted means over the modes of a cube.

use ndarray::{Array2, ArrayView2};

/// The bin of each mode and its share in that bin's mean. Modes are indexed `[row, cell]`, a row being a delay or a
/// channel. Those in no bin go to a spare one at the end, so that the loops need no branch.
#[derive(Clone, Debug)]
pub(crate) struct Binning {
    pub bins: Array2<u32>,
    pub shares: Array2<f64>,
    /// The number of modes in each bin.
    pub counts: Vec<usize>,
}

impl Binning {
    /// `bin_of(row, cell)` gives a mode's bin, if it has one. Modes of no weight have none.
    pub fn new(
        rows: usize,
        cell_weights: &[f64],
        count: usize,
        bin_of: impl Fn(usize, usize) -> Option<usize>,
    ) -> Self {
        let (mut totals, mut counts) = (vec![0.0; count + 1], vec![0; count + 1]);
        let bins = Array2::from_shape_fn((rows, cell_weights.len()), |(row, cell)| {
            let bin = bin_of(row, cell).filter(|_| cell_weights[cell] > 0.0).unwrap_or(count);
            totals[bin] += cell_weights[cell];
            counts[bin] += 1;
            bin as u32
        });
        totals[count] = f64::INFINITY;
        counts.pop();
        let shares = Array2::from_shape_fn(bins.dim(), |mode| cell_weights[mode.1] / totals[bins[mode] as usize]);
        Self { bins, shares, counts }
    }

    /// Each bin's weighted mean of `values`; NaN for an empty bin.
    pub fn mean(&self, values: ArrayView2<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.counts.len() + 1];
        ndarray::Zip::from(&self.bins).and(&self.shares).and(values).for_each(|&bin, share, value| {
            sums[bin as usize] += share * value;
        });
        self.blank_empty(sums)
    }

    /// Drops the spare bin, and marks the empty ones with NaN.
    pub fn blank_empty(&self, sums: Vec<f64>) -> Vec<f64> {
        sums.into_iter().zip(&self.counts).map(|(sum, &count)| if count > 0 { sum } else { f64::NAN }).collect()
    }
}
