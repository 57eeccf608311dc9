//! Factorisations of a few long vectors, held as the rows of an array.
//!
//! The vectors here span fifteen orders of magnitude and may be exactly dependent. These methods keep each one's
//! relative accuracy, and give a dependent one a zero row.

use std::array::from_fn;

use ndarray::{Array1, Array2, ArrayViewMut1, Axis, aview1};

/// What is left of a vector below this fraction of its length is rounding error.
const DEPENDENT: f64 = 1e-11;

/// A factor `L`, `[mode, time]`, with `LᵀL = K` to rounding error, for a kernel with unit diagonal.
///
/// `fill_row(i, out)` writes row `i` of `K`. Only as many rows as `K` has rank are asked for.
pub(in crate::fit) fn low_rank(size: usize, mut fill_row: impl FnMut(usize, &mut [f64])) -> Array2<f64> {
    let mut factor = Array2::<f64>::zeros((0, size));
    let mut unexplained = Array1::<f64>::ones(size);
    let mut row = vec![0.0; size];
    while factor.nrows() < size {
        let pivot = (0..size).fold(0, |best, i| if unexplained[i] > unexplained[best] { i } else { best });
        if unexplained[pivot] < 4e-15 {
            break;
        }
        fill_row(pivot, &mut row);
        let mut row = ArrayViewMut1::from(&mut row[..]);
        for earlier in factor.rows() {
            row.scaled_add(-earlier[pivot], &earlier);
        }
        row /= unexplained[pivot].sqrt();
        unexplained.zip_mut_with(&row, |left, value| *left -= value * value);
        unexplained[pivot] = 0.0;
        factor.push_row(row.view()).expect("rows have one length");
    }
    factor
}

/// Makes the rows orthonormal in order, and returns the upper triangle `R` with `old[k] = Σ_i R[i, k] new[i]`.
pub(in crate::fit) fn orthonormalise(rows: &mut Array2<f64>) -> Array2<f64> {
    let mut triangle = Array2::zeros((rows.nrows(), rows.nrows()));
    for k in 0..rows.nrows() {
        let (earlier, mut later) = rows.view_mut().split_at(Axis(0), k);
        let mut row = later.row_mut(0);
        let full_length = row.dot(&row).sqrt();
        // The second pass removes what rounding left of the first.
        for _ in 0..2 {
            for (i, unit) in earlier.rows().into_iter().enumerate() {
                let overlap = unit.dot(&row);
                row.scaled_add(-overlap, &unit);
                triangle[[i, k]] += overlap;
            }
        }
        let length = row.dot(&row).sqrt();
        if length > DEPENDENT * full_length {
            row /= length;
            triangle[[k, k]] = length;
        } else {
            row.fill(0.0);
        }
    }
    triangle
}

/// Solves `R x = values` in place. Where [`orthonormalise`] found a dependent row, `x` is zero.
pub(in crate::fit) fn back_substitute(triangle: &Array2<f64>, values: &mut [f64]) {
    for i in (0..values.len()).rev() {
        let known: f64 = (i + 1..values.len()).map(|k| triangle[[i, k]] * values[k]).sum();
        values[i] = if triangle[[i, i]] > 0.0 { (values[i] - known) / triangle[[i, i]] } else { 0.0 };
    }
}

/// Rotates the rows among themselves until they are orthogonal (one-sided Jacobi), and returns them longest first.
pub(super) fn principal_axes(rows: Array2<f64>) -> Array2<f64> {
    const MAX_SWEEPS: usize = 30;
    let mut rows = if rows.is_standard_layout() { rows } else { rows.as_standard_layout().into_owned() };
    let mut squares: Vec<f64> = rows.rows().into_iter().map(|row| row.dot(&row)).collect();
    let (negligible, length) = (1e-24 * squares.iter().sum::<f64>(), rows.ncols());
    let values = rows.as_slice_mut().expect("it is in standard layout");
    let dot = |a: &[f64], b: &[f64]| aview1(a).dot(&aview1(b));
    for _ in 0..MAX_SWEEPS {
        let mut rotated = false;
        for (i, j) in (0..squares.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let (earlier, later) = values.split_at_mut(j * length);
            let (a, b) = (&mut earlier[i * length..][..length], &mut later[..length]);
            let overlap = dot(a, b);
            if squares[i].min(squares[j]) <= negligible || overlap.powi(2) <= 1e-26 * squares[i] * squares[j] {
                continue;
            }
            let cot_twice = (squares[j] - squares[i]) / (2.0 * overlap);
            let tan = cot_twice.signum() / (cot_twice.abs() + (1.0 + cot_twice * cot_twice).sqrt());
            let cos = 1.0 / (1.0 + tan * tan).sqrt();
            a.iter_mut().zip(&mut *b).for_each(|(a, b)| (*a, *b) = (cos * (*a - tan * *b), cos * (*b + tan * *a)));
            (squares[i], squares[j]) = (dot(a, a), dot(b, b));
            rotated = true;
        }
        if !rotated {
            break;
        }
    }
    let mut order: Vec<usize> = (0..squares.len()).filter(|&i| squares[i] > negligible).collect();
    order.sort_by(|&i, &j| squares[j].total_cmp(&squares[i]));
    rows.select(Axis(0), &order)
}

/// Eliminates all but the last variable of `L` Gram matrices, whose lower triangles are `gram[i * size + j]`.
///
/// Returns the sum of the log determinants of the eliminated parts. The last entry becomes the least sum of squares,
/// and what lies above the diagonal is overwritten.
pub(super) fn eliminate<const L: usize>(gram: &mut [[f64; L]], size: usize) -> f64 {
    // A logarithm costs as much as a small matrix, so one is taken only before the product could leave the range.
    let (mut ln_root, mut product) = (0.0, 1.0);
    for k in 0..size {
        let (row, below) = gram[k * size..].split_at_mut(size);
        let left = row[..k].iter().fold(row[k], |left, value| from_fn(|l| left[l] - value[l] * value[l]));
        if below.is_empty() {
            row[k] = left.map(f64::abs);
            break;
        }
        // A pivot that rounding has eaten is kept at the size of that rounding.
        row[k] = from_fn(|l| left[l].max(f64::EPSILON * row[k][l].abs() + f64::MIN_POSITIVE).sqrt());
        for pivot in row[k] {
            product *= pivot;
            if !(1e-100..1e100).contains(&product) {
                (ln_root, product) = (ln_root + product.ln(), 1.0);
            }
        }
        // The column is copied to the pivot's row, so that the rows below take their shares of it in vectors.
        let (reciprocal, column) = (row[k].map(f64::recip), &mut row[k + 1..]);
        for (i, other) in below.chunks_exact_mut(size).enumerate() {
            let share: [f64; L] = from_fn(|l| other[k][l] * reciprocal[l]);
            (other[k], column[i]) = (share, share);
            for (entry, known) in other[k + 1..].iter_mut().zip(&column[..i]) {
                *entry = from_fn(|l| entry[l] - share[l] * known[l]);
            }
        }
    }
    2.0 * (ln_root + product.ln())
}

/// After [`eliminate`], turns unit normal `values` into a draw of the eliminated variables; zeros give their mean.
pub(super) fn eliminated_values(gram: &[f64], size: usize, values: &mut [f64]) {
    let last = size - 1;
    for j in (0..last).rev() {
        let known: f64 = (j + 1..last).map(|i| gram[i * size + j] * values[i]).sum();
        values[j] = (gram[last * size + j] + values[j] - known) / gram[j * size + j];
    }
}
