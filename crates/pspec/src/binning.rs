//! Weighted means over the modes of a cube.

use ndarray::{Array2, ArrayView2, Zip};

/// The bin of each mode and its share in that bin's mean. Modes are indexed `[row, cell]`, a row being a delay or a
/// channel. Those in no bin go to a spare one at the end, so that the loops need no branch.
#[derive(Clone, Debug)]
pub(crate) struct Binning {
    pub bins: Array2<u32>,
    pub shares: Array2<f64>,
    /// The number of modes in each bin.
    pub counts: Vec<usize>,
    /// The rows from this one on are in no bin.
    pub used_rows: usize,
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
        let shape = (rows, cell_weights.len());
        let (mut bins, mut shares, mut used_rows) = (Array2::zeros(shape), Array2::zeros(shape), 0);
        for (row, bins) in bins.rows_mut().into_iter().enumerate() {
            for (cell, (place, &weight)) in bins.into_iter().zip(cell_weights).enumerate() {
                let bin = bin_of(row, cell).filter(|_| weight > 0.0).inspect(|_| used_rows = row + 1).unwrap_or(count);
                totals[bin] += weight;
                counts[bin] += 1;
                *place = bin as u32;
            }
        }
        totals[count] = f64::INFINITY;
        counts.pop();
        Zip::from(&mut shares).and(&bins).and_broadcast(cell_weights).for_each(|share, &bin, weight| {
            *share = weight / totals[bin as usize];
        });
        Self { bins, shares, counts, used_rows }
    }

    /// The bins of a single row, repeated for each of `rows`.
    pub fn repeated(&self, rows: usize) -> Self {
        let (count, shape) = (self.counts.len() as u32, (rows, self.bins.ncols()));
        let (mut bins, spare) = (Array2::zeros(shape), rows as u32 * count);
        for (row, bins) in (0..).zip(bins.rows_mut()) {
            Zip::from(bins)
                .and(self.bins.row(0))
                .for_each(|place, &bin| *place = if bin < count { row * count + bin } else { spare });
        }
        let shares = self.shares.broadcast(shape).expect("there is a single row").to_owned();
        Self { bins, shares, counts: self.counts.repeat(rows), used_rows: rows }
    }

    /// Each bin's weighted mean of `values`; NaN for an empty bin.
    pub fn mean(&self, values: ArrayView2<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.counts.len() + 1];
        Zip::from(&self.bins).and(&self.shares).and(values).for_each(|&bin, share, value| {
            sums[bin as usize] += share * value;
        });
        self.blank_empty(sums)
    }

    /// Drops the spare bin, and marks the empty ones with NaN.
    pub fn blank_empty(&self, sums: Vec<f64>) -> Vec<f64> {
        sums.into_iter().zip(&self.counts).map(|(sum, &count)| if count > 0 { sum } else { f64::NAN }).collect()
    }
}
