//! A square root of a covariance that may be singular.

use ndarray::{Array2, ArrayView2};
use spinflip_tasks::vectorised;

use super::slices::add_scaled;

/// R with R Rᵀ = `covariance` and as few columns as its rank, by Cholesky's method with pivoting.
/// What is left of a point's variance is dropped once it is below that point's `floor`.
pub(crate) fn semidefinite_root(covariance: ArrayView2<'_, f64>, floor: &[f64]) -> Array2<f64> {
    let size = covariance.nrows();
    let mut remaining = covariance.diag().to_vec();
    let mut columns: Vec<f64> = Vec::with_capacity(size * size);
    let mut rank = 0;
    vectorised(
        #[inline(always)]
        || {
            while let Some(pivot) = largest_above(&remaining, floor) {
                columns.extend(covariance.row(pivot));
                let (earlier, column) = columns.split_at_mut(rank * size);
                for earlier in earlier.chunks_exact(size) {
                    add_scaled(column, -earlier[pivot], earlier);
                }
                let scale = remaining[pivot].sqrt().recip();
                for (value, remaining) in column.iter_mut().zip(&mut remaining) {
                    *value *= scale;
                    *remaining -= *value * *value;
                }
                remaining[pivot] = f64::NEG_INFINITY;
                rank += 1;
            }
        },
    );
    Array2::from_shape_vec((rank, size), columns).expect("each step adds one column").reversed_axes()
}

#[inline(always)]
fn largest_above(values: &[f64], floor: &[f64]) -> Option<usize> {
    let (mut found, mut largest) = (None, 0.0);
    for (index, (&value, &floor)) in values.iter().zip(floor).enumerate() {
        if value > largest && value > floor {
            (found, largest) = (Some(index), value);
        }
    }
    found
}
