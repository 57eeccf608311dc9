//! The power that a cube with flagged channels is expected to have without them.
//!
//! A transform across gaps spreads the foregrounds over every delay. Here the gaps get their expected values, and the
//! power gets the expected power of what those values leave unknown, so that neither sky nor noise is lost.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;

use crate::autoregression::Autoregression;
use crate::{Estimator, PspecError};

const MAX_GROUPS: usize = 16;
const MIN_GROUP_CELLS: usize = 40;
/// A group's process is fitted to at most this many of its cells.
const MAX_FITTED_CELLS: usize = 128;
/// The time to fill gaps grows as the cube of their number.
const MAX_GAPS: usize = 1024;

/// Cells of similar baseline, which share one process along frequency.
pub(crate) struct Group<'a> {
    pub cells: Vec<usize>,
    pub process: Autoregression<'a>,
    /// The real and the imaginary part of each cell in turn, times the cell's gain, `[slot, column]`, with gaps filled.
    pub columns: Array2<f64>,
    /// The square root of each cell's weight, which makes their noise alike.
    gains: Vec<f64>,
}

/// The slots of the filled grid that `present` lacks.
pub(crate) fn missing_slots(present: &[usize], slot_count: usize) -> Vec<usize> {
    (0..slot_count).filter(|slot| present.binary_search(slot).is_err()).collect()
}

/// Fits each group of `cells`. `values` are `[channel, cell]` on `grid`; those in a slot of `gaps` are ignored.
pub(crate) fn fit_groups<'a>(
    grid: &Grid,
    values: ArrayView2<Complex64>,
    cell_weights: &[f64],
    mut cells: Vec<usize>,
    gaps: &'a [usize],
) -> Result<Vec<Group<'a>>, PspecError> {
    if gaps.len() > MAX_GAPS {
        let cause =
            format!("{} channels are missing, and the limit is {MAX_GAPS}; select a frequency range", gaps.len());
        return Err(PspecError::Unsuitable(cause));
    }
    let baselines = grid.baselines();
    cells.sort_by(|&a, &b| baselines[a].total_cmp(&baselines[b]));
    let size = cells.len().div_ceil((cells.len() / MIN_GROUP_CELLS).clamp(1, MAX_GROUPS)).max(1);
    let fit = |cells: &[usize]| {
        let gains: Vec<f64> =
            cells.iter().map(|&cell| if cell_weights[cell] > 0.0 { cell_weights[cell].sqrt() } else { 1.0 }).collect();
        let mut columns = Array2::zeros((grid.slot_count(), 2 * cells.len()));
        for (row, &slot) in
            values.rows().into_iter().zip(grid.slots()).filter(|(_, slot)| gaps.binary_search(slot).is_err())
        {
            for (index, (&cell, gain)) in cells.iter().zip(&gains).enumerate() {
                (columns[[slot, 2 * index]], columns[[slot, 2 * index + 1]]) =
                    (gain * row[cell].re, gain * row[cell].im);
            }
        }
        let fitted = 2 * cells.len().min(MAX_FITTED_CELLS);
        let sample =
            Array2::from_shape_fn((columns.nrows(), fitted), |(slot, i)| columns[[slot, i * columns.ncols() / fitted]]);
        let process = Autoregression::fit(sample, gaps)?;
        process.fill(&mut columns);
        Ok(Group { cells: cells.into(), process, columns, gains })
    };
    cells.par_chunks(size).map(fit).collect()
}

impl Estimator {
    /// The transform of `values`, `[channel, cell]`, with their gaps filled, and the power that the filling lacks.
    pub(crate) fn transform_across_gaps(
        &self,
        values: ArrayView2<Complex64>,
        cell_weights: &[f64],
    ) -> Result<(Array2<Complex64>, Array2<f64>), PspecError> {
        let (slots, cells) = (self.grid.slot_count(), self.grid.cell_count());
        let mut unseen = Array2::zeros((self.k_par().len(), cells));
        let gaps = missing_slots(self.grid.slots(), slots);
        if gaps.is_empty() {
            return Ok((self.transform(values.as_standard_layout().into_owned()), unseen));
        }
        let mut filled = Array2::zeros((slots, cells));
        self.grid.slots().iter().zip(values.rows()).for_each(|(&slot, row)| filled.row_mut(slot).assign(&row));
        for group in fit_groups(&self.grid, values, cell_weights, (0..cells).collect(), &gaps)? {
            let (power, scales) = (self.gap_power(&group.process, &gaps), group.process.scales(&group.columns));
            for (index, (&cell, gain)) in group.cells.iter().zip(&group.gains).enumerate() {
                for &gap in &gaps {
                    filled[[gap, cell]] =
                        Complex64::new(group.columns[[gap, 2 * index]], group.columns[[gap, 2 * index + 1]]) / gain;
                }
                let scale = (scales[2 * index] + scales[2 * index + 1]) / (gain * gain);
                unseen.index_axis_mut(Axis(1), cell).scaled_add(scale, &power);
            }
        }
        Ok((self.transform(filled), unseen))
    }

    /// At each delay, the power of one real column's uncertainty in the gaps.
    fn gap_power(&self, process: &Autoregression, gaps: &[usize]) -> Array1<f64> {
        let slots = self.grid.slot_count();
        let mut by_lag = vec![0.0; slots];
        for (a, &first) in gaps.iter().enumerate() {
            for (b, &second) in gaps.iter().enumerate() {
                by_lag[first.abs_diff(second)] +=
                    self.taper[first] * self.taper[second] * process.gap_covariance[(a, b)];
            }
        }
        let cosines: Vec<f64> = (0..slots).map(|step| (TAU * step as f64 / slots as f64).cos()).collect();
        let power = |j: usize| by_lag.iter().enumerate().map(|(lag, sum)| sum * cosines[j * lag % slots]).sum::<f64>();
        (1..=self.k_par().len()).map(|j| self.normalisation * power(j).max(0.0)).collect()
    }
}
