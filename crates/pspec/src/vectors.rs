//! Loops in the widest vectors that the processor has. Their sums keep one order whatever that width.

use ndarray::{ArrayRef2, Axis};

/// One row of an array whose rows are contiguous.
#[inline(always)]
pub(crate) fn row_of<T>(array: &ArrayRef2<T>, row: usize) -> &[T] {
    array.index_axis(Axis(0), row).to_slice().expect("the rows are contiguous")
}

#[inline(always)]
pub(crate) fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// The sum of the rows, each times its weight.
pub(crate) fn weighted_sum(rows: &ArrayRef2<f64>, weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; rows.ncols()];
    weights.iter().enumerate().for_each(|(row, &weight)| add_scaled(&mut sums, weight, row_of(rows, row)));
    sums
}
