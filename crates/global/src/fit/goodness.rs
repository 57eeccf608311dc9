//! A test of whether the whitened residuals are independent and unit normal.

use std::f64::consts::SQRT_2;

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc;
use statrs::function::gamma::gamma_ur;

/// A fit is poor if a right model would look as bad less often than this.
const POOR_BELOW: f64 = 1e-3;

/// What can be wrong with the residuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Misfit {
    /// Neighbouring cells lean the same way, so something is missing from the model.
    Structure,
    /// Some times or parts of the band scatter more than their weights allow.
    UnevenNoise,
    /// A single cell is far out.
    Outlier,
}

/// The goodness of fit of the most probable model at its best point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goodness {
    /// An upper bound on the chance that a right model would leave residuals this bad.
    pub p_value: f64,
    /// The test that came out worst.
    pub worst: Misfit,
    /// Whether the p-value is under 0.001.
    pub is_poor: bool,
    /// The time and channel of the largest whitened residual, on the grid of the fit's residuals.
    pub largest_cell: (usize, usize),
}

impl Goodness {
    /// Tests `whitened`, `[time, channel]`, in the cells of positive weight.
    pub(super) fn test(whitened: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> Self {
        let used = weights.mapv(|weight| f64::from(weight > 0.0));
        let whitened = &whitened * &used;
        let (times, channels) = whitened.dim();

        // The sum of a block of cells is normal too, and shows structure on the scale of that block.
        let aligned = &whitened * &weights.sqrt();
        let sizes = |length: usize, ratio: usize| {
            std::iter::successors(Some(1), move |&size| (size < length).then_some(size * ratio))
        };
        let mut structure = Vec::new();
        for rows in sizes(times, 4) {
            let (mut sums, mut variances) =
                (block_sums(aligned.view(), Axis(0), rows), block_sums(weights, Axis(0), rows));
            for _ in sizes(channels, 2) {
                let blocks = || sums.iter().zip(&variances).filter(|(_, variance)| **variance > 0.0);
                structure.push(chi_squared_tail(
                    blocks().map(|(sum, variance)| sum * sum / variance).sum(),
                    blocks().count() as f64,
                ));
                (sums, variances) = (block_sums(sums.view(), Axis(1), 2), block_sums(variances.view(), Axis(1), 2));
            }
        }

        let squares = whitened.pow2();
        let mut uneven = Vec::new();
        for (axis, size) in [(Axis(0), 1), (Axis(1), 1), (Axis(1), channels.div_ceil(6))] {
            let totals = |values: &Array2<f64>| block_sums(values.view(), axis, size).sum_axis(Axis(1 - axis.0));
            uneven
                .extend(totals(&squares).iter().zip(&totals(&used)).map(|(&sum, &count)| chi_squared_tail(sum, count)));
        }

        let least = |chances: &[f64]| chances.len() as f64 * chances.iter().copied().fold(1.0, f64::min);
        let (largest_cell, largest) =
            squares.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1)).expect("there are cells");
        let tests = [
            (Misfit::Structure, least(&structure)),
            (Misfit::UnevenNoise, least(&uneven)),
            (Misfit::Outlier, used.sum() * erfc(largest.sqrt() / SQRT_2)),
        ];
        let (worst, chance) = tests.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are tests");
        let p_value = (tests.len() as f64 * chance).min(1.0);
        Self { p_value, worst, is_poor: p_value < POOR_BELOW, largest_cell }
    }
}

/// Sums runs of `size` along `axis`.
fn block_sums(values: ArrayView2<'_, f64>, axis: Axis, size: usize) -> Array2<f64> {
    let mut shape = values.raw_dim();
    shape[axis.0] = shape[axis.0].div_ceil(size);
    let mut sums = Array2::zeros(shape);
    for (index, lane) in values.axis_iter(axis).enumerate() {
        sums.index_axis_mut(axis, index / size).scaled_add(1.0, &lane);
    }
    sums
}

fn chi_squared_tail(chi_squared: f64, degrees: f64) -> f64 {
    match chi_squared {
        0.0 => 1.0,
        value if value.is_finite() => gamma_ur(degrees / 2.0, value / 2.0),
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;

    fn test(seed: u64, change: impl Fn((usize, usize), f64) -> f64) -> Goodness {
        let mut rng = spinflip_tasks::stream(seed, "residuals", 0);
        let values = Array2::from_shape_fn((12, 80), |cell| change(cell, rng.sample(StandardNormal)));
        Goodness::test(values.view(), Array2::ones(values.dim()).view())
    }

    #[test]
    fn noise_is_rejected_no_more_often_than_the_p_value_says() {
        let rejected = (0..200).filter(|&seed| test(seed, |_, noise| noise).p_value < 0.05).count();
        assert!(rejected <= 16, "{rejected} of 200");
    }

    #[test]
    fn each_kind_of_misfit_is_found_and_named() {
        let wave = test(1, |(_, channel), noise| noise + 0.5 * (channel as f64 / 5.0).sin());
        let loud_time = test(2, |(time, _), noise| if time == 3 { 1.7 * noise } else { noise });
        let spike = test(3, |cell, noise| if cell == (4, 40) { 7.0 } else { noise });
        assert_eq!(spike.largest_cell, (4, 40));
        for (goodness, misfit) in
            [(wave, Misfit::Structure), (loud_time, Misfit::UnevenNoise), (spike, Misfit::Outlier)]
        {
            assert!(goodness.is_poor && goodness.worst == misfit, "{goodness:?}");
        }
    }
}
