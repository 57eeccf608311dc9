//! Averaging of short baselines, within a stated loss.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use num_complex::Complex32;

/// The most samples that can be averaged for at most `loss` of a fringe's amplitude, if its phase moves by
/// `step_rad` from one to the next. The loss of n samples is at most (n² − 1) step² / 24.
pub(crate) fn most_averaged(step_rad: f64, loss: f64) -> usize {
    if loss > 0.0 { (1.0 + 24.0 * loss / step_rad.powi(2)).sqrt() as usize } else { 1 }
}

/// Each baseline's time steps, cut into runs of nearly equal length. A run becomes one row.
pub(crate) struct TimeBins {
    steps: usize,
    rows: Vec<Range<usize>>,
}

impl TimeBins {
    /// `longest_runs` has, for each baseline, the most steps that a row may hold.
    pub fn new(steps: usize, longest_runs: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0;
        let rows = longest_runs.into_iter().map(|longest| {
            let start = end;
            end += steps.div_ceil(longest);
            start..end
        });
        Self { steps, rows: rows.collect() }
    }

    pub fn row_count(&self) -> usize {
        self.rows.last().map_or(0, |rows| rows.end)
    }

    /// Each baseline's row at a step.
    pub fn rows_at(&self, step: usize) -> impl Iterator<Item = usize> {
        self.rows.iter().map(move |rows| rows.start + step * rows.len() / self.steps)
    }

    /// Adds a step's values `[baseline, channel]` to the sums `[row, channel]`.
    pub fn add(&self, step: usize, values: ArrayView2<'_, Complex32>, sums: &mut Array2<Complex32>) {
        for (row, values) in self.rows_at(step).zip(values.rows()) {
            sums.row_mut(row).zip_mut_with(&values, |sum, value| *sum += value);
        }
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_fringe_loses_nearly_what_is_allowed_and_no_more(step_rad in 1e-3..2.0, loss in 1e-4..0.1) {
            let lost = |count: usize| {
                let sum: Complex64 = (0..count).map(|sample| Complex64::cis(sample as f64 * step_rad)).sum();
                1.0 - sum.norm() / count as f64
            };
            let count = most_averaged(step_rad, loss);
            prop_assert!(lost(count) <= loss && lost(count + 1) > 0.9 * loss);
        }

        #[test]
        fn every_row_gets_steps_of_one_baseline_and_not_too_many(
            steps in 1..50_usize,
            longest in prop::collection::vec(1..60_usize, 1..6),
        ) {
            let bins = TimeBins::new(steps, longest.clone());
            let mut members = vec![Vec::new(); bins.row_count()];
            for step in 0..steps {
                bins.rows_at(step).enumerate().for_each(|(baseline, row)| members[row].push(baseline));
            }
            for row in members {
                prop_assert!(row.iter().all(|&baseline| baseline == row[0]) && row.len() <= longest[row[0]]);
            }
        }
    }
}
