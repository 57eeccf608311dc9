//! The power that a cube with flagged channels is expected to have without them.
//!
//! A transform across gaps spreads the foregrounds over every delay. Here the gaps get their expected values, and the
//! power gets the expected power of what those values leave unknown, so that neither sky nor noise is lost.

use ndarray::{Array1, Array2, ArrayView2};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;

use crate::autoregression::{Autoregression, padded};
use crate::transform::{Slots, Transform};
use crate::vectors::row_of;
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
    /// Columns of zeros may follow.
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
        let mut columns = Array2::zeros((grid.slot_count(), padded(2 * cells.len())));
        for (row, &slot) in
            values.rows().into_iter().zip(grid.slots()).filter(|(_, slot)| gaps.binary_search(slot).is_err())
        {
            let (parts, _) = columns.row_mut(slot).into_slice().expect("it is new").as_chunks_mut();
            for (parts, (&cell, gain)) in parts.iter_mut().zip(cells.iter().zip(&gains)) {
                *parts = [gain * row[cell].re, gain * row[cell].im];
            }
        }
        let fitted = 2 * cells.len().min(MAX_FITTED_CELLS);
        let process = Autoregression::fit(spread_sample(&columns, 2 * cells.len(), fitted), fitted, gaps)?;
        process.fill(&mut columns);
        Ok(Group { cells: cells.into(), process, columns, gains })
    };
    cells.par_chunks(size).map(fit).collect()
}

/// `wanted` of the first `count` columns, evenly spread.
fn spread_sample(columns: &Array2<f64>, count: usize, wanted: usize) -> Array2<f64> {
    if wanted == count {
        return columns.clone();
    }
    let chosen: Vec<usize> = (0..wanted).map(|i| i * count / wanted).collect();
    let mut sample = Array2::zeros((columns.nrows(), padded(wanted)));
    for (slot, row) in sample.rows_mut().into_iter().enumerate() {
        let all = row_of(columns, slot);
        row.into_slice().expect("it is new").iter_mut().zip(&chosen).for_each(|(value, &column)| *value = all[column]);
    }
    sample
}

/// What a cube lacks at its missing slots.
pub(crate) struct Filling {
    /// The expected values, `[gap, cell]`.
    pub values: Array2<Complex64>,
    /// The power that they leave unknown, `[cell, delay]`.
    pub unseen: Array2<f64>,
}

impl Estimator {
    /// The rows of `values`, `[channel, cell]`, with those of `filled` in the gaps.
    pub(crate) fn slots<'a>(&self, values: &'a ArrayView2<Complex64>, filled: &'a Array2<Complex64>) -> Slots<'a> {
        let row = |slot: usize| match self.grid.slots().binary_search(&slot) {
            Ok(channel) => row_of(values, channel),
            Err(earlier) => row_of(filled, slot - earlier),
        };
        (0..self.grid.slot_count()).map(row).collect()
    }

    /// The filling of `values`, `[channel, cell]`.
    pub(crate) fn filling(&self, values: ArrayView2<Complex64>, cell_weights: &[f64]) -> Result<Filling, PspecError> {
        let (gaps, cells) = (missing_slots(self.grid.slots(), self.grid.slot_count()), self.grid.cell_count());
        let (mut filled, mut unseen) = (Array2::zeros((gaps.len(), cells)), Array2::zeros((cells, self.k_par().len())));
        let groups = fit_groups(&self.grid, values, cell_weights, (0..cells).collect(), &gaps)?;
        let spreads = |group: &Group| (self.gap_power(&group.process, &gaps), group.process.scales(&group.columns));
        for (group, (power, scales)) in groups.iter().zip(groups.par_iter().map(spreads).collect::<Vec<_>>()) {
            for (index, (&cell, gain)) in group.cells.iter().zip(&group.gains).enumerate() {
                for (row, &gap) in gaps.iter().enumerate() {
                    filled[[row, cell]] =
                        Complex64::new(group.columns[[gap, 2 * index]], group.columns[[gap, 2 * index + 1]]) / gain;
                }
                let scale = (scales[2 * index] + scales[2 * index + 1]) / (gain * gain);
                unseen.row_mut(cell).scaled_add(scale, &power);
            }
        }
        Ok(Filling { values: filled, unseen })
    }

    /// At each delay, the power of one real column's uncertainty in the gaps.
    fn gap_power(&self, process: &Autoregression, gaps: &[usize]) -> Array1<f64> {
        let (slots, Transform { taper, normalisation, .. }) = (self.grid.slot_count(), &self.transform);
        let mut by_lag = vec![0.0; slots];
        for (a, &first) in gaps.iter().enumerate() {
            for (b, &second) in gaps.iter().enumerate() {
                by_lag[first.abs_diff(second)] += taper[first] * taper[second] * process.gap_covariance[(a, b)];
            }
        }
        let by_delay = self.transform.untapered(&by_lag);
        (1..=self.k_par().len()).map(|j| normalisation * by_delay[j].re.max(0.0)).collect()
    }
}
