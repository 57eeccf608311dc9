//! The small numerical routines that the estimators share.

use ndarray::{Array2, ArrayView2};
use spinflip_kernels::Factor;

/// The inverse of a positive semi-definite matrix.
///
/// A direction that the matrix leaves free gets a huge variance and not an infinite one.
pub(crate) fn invert(matrix: ArrayView2<'_, f64>) -> Option<Array2<f64>> {
    let mut padded = matrix.to_owned();
    padded.diag_mut().mapv_inplace(|value| (value * (1.0 + 1e-10)).max(1e-100));
    Factor::of(padded.view()).ok().map(|mut factor| factor.inverse())
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `sum += scale × row`.
pub(crate) fn add_scaled(sum: &mut [f64], scale: f64, row: &[f64]) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += scale * value);
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// The point between `low` and `high` at which `is_below` turns false, to 1e-12 of their distance.
pub(crate) fn bisect(mut low: f64, mut high: f64, is_below: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..40 {
        let middle = low.midpoint(high);
        if is_below(middle) { low = middle } else { high = middle }
    }
    low
}

/// Adds to `basis` the part of `vector` that it lacks, at unit length, unless there is none.
pub(crate) fn extend_orthonormal(basis: &mut Vec<Vec<f64>>, mut vector: Vec<f64>) {
    let before = dot(&vector, &vector);
    for unit in basis.iter() {
        let along = dot(unit, &vector);
        add_scaled(&mut vector, -along, unit);
    }
    let after = dot(&vector, &vector);
    if after > 1e-12 * before {
        basis.push(vector.iter().map(|value| value / after.sqrt()).collect());
    }
}

/// The powers 0 to `degree` of `x`, taken about its mean.
pub(crate) fn powers(x: &[f64], degree: i32) -> Vec<Vec<f64>> {
    let centre = mean(x.iter().copied());
    (0..=degree).map(|power| x.iter().map(|x| (x - centre).powi(power)).collect()).collect()
}
