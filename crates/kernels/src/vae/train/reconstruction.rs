//! How well spectra are reconstructed, by the VAE and by the linear method that it must beat.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

/// Errors on the spectra that were left out of training. A spectrum's error is the root mean square over its bins
/// of ln(reconstructed / true), once the two have the same geometric mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reconstruction {
    /// The median error.
    pub median: f64,
    /// The error that 90% of the spectra stay within.
    pub q90: f64,
    /// The largest error.
    pub worst: f64,
}

impl Reconstruction {
    /// Summarises the rows of `ln_ratios`.
    pub(super) fn of(ln_ratios: ArrayView2<'_, f64>) -> Self {
        let mut errors: Vec<f64> = ln_ratios.outer_iter().map(|ratios| ratios.std(0.0)).collect();
        errors.sort_by(f64::total_cmp);
        let quantile = |share: f64| errors[((errors.len() - 1) as f64 * share).round() as usize];
        Self { median: quantile(0.5), q90: quantile(0.9), worst: quantile(1.0) }
    }
}

/// What is left of the rows of `held_out` by the two leading principal components of the centred rows of `training`.
pub(super) fn pca_residuals(training: ArrayView2<'_, f64>, held_out: ArrayView2<'_, f64>) -> Array2<f64> {
    let (mut training, mut residuals) = (training.to_owned(), held_out.to_owned());
    for _ in 0..2 {
        let component = leading_eigenvector(training.t().dot(&training));
        remove(&mut training, component.view());
        remove(&mut residuals, component.view());
    }
    residuals
}

fn remove(rows: &mut Array2<f64>, direction: ArrayView1<'_, f64>) {
    for mut row in rows.outer_iter_mut() {
        let share = row.dot(&direction);
        row.scaled_add(-share, &direction);
    }
}

/// By squaring the matrix until only its leading direction is left. A zero matrix gives a zero vector.
fn leading_eigenvector(mut matrix: Array2<f64>) -> Array1<f64> {
    for _ in 0..16 {
        matrix /= matrix.diag().sum().max(f64::MIN_POSITIVE);
        matrix = matrix.dot(&matrix);
    }
    let longest = matrix.axis_iter(Axis(0)).max_by(|a, b| a.dot(a).total_cmp(&b.dot(b))).expect("there are bins");
    &longest / longest.dot(&longest).sqrt().max(f64::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn pca_leaves_the_direction_of_least_variance() {
        let training = array![[3.0, 3.0, 0.0], [-3.0, -3.0, 0.0], [1.0, -1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 0.0, 2.5]];
        let residual = pca_residuals(training.view(), array![[2.0, 0.0, 7.0]].view()) - array![[1.0, -1.0, 0.0]];
        assert!(residual.iter().all(|error| error.abs() < 1e-12), "{residual}");
    }
}
