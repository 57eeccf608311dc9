//! Channels and cells that stand out from a model of the spectra.
//!
//! Interference can be far below the foregrounds and still spoil a spectrum, so both tests use what is left after each
//! value has been predicted from the other channels.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use spinflip_radio::cube::Cube;
use statrs::statistics::{Data, Median};

use super::{FlagSettings, Flags, Reason, unflagged};
use crate::PspecError;
use crate::gaps::{Group, fit_groups, missing_slots};
use crate::select::extent;

/// With fewer channels or cells, there is no telling which are unusual.
pub(super) const MIN_SAMPLE: usize = 12;
/// The neighbours to each side, in frequency or in baseline, that set the usual level.
const CHANNEL_REACH: usize = 16;
const CELL_REACH: usize = 30;
/// A bad channel spoils the prediction of about this many to each side.
const PEAK_REACH: usize = 4;
/// A strong outlier distorts the model, so one pass flags only what scores this fraction of the worst.
const WORST_FRACTION: f64 = 0.6;
/// A normal distribution's standard deviation over its median absolute deviation.
const SD_PER_MAD: f64 = 1.4826;

/// Flags the worst outliers and refits, until there are none. A bad channel also spoils the prediction of its
/// neighbours, which are cleared once it is gone.
pub(super) fn mark_outliers(settings: &FlagSettings, cube: &Cube, flags: &mut Flags) -> Result<(), PspecError> {
    if settings.channel_sigma == 0.0 && settings.cell_sigma == 0.0 {
        return Ok(());
    }
    let grid = cube.grid();
    loop {
        let (channels, cells) = (unflagged(&flags.channels), unflagged(&flags.cells));
        if channels.len() < MIN_SAMPLE || cells.len() < MIN_SAMPLE {
            break;
        }
        let slots: Vec<usize> = channels.iter().map(|&channel| grid.slots()[channel]).collect();
        let gaps = missing_slots(&slots, grid.slot_count());
        let groups = fit_groups(grid, cube.data_k(), &cube.cell_weights(), cells, &gaps)?;
        let cells: Vec<usize> = groups.iter().flat_map(|group| group.cells.iter().copied()).collect();
        let (squares, cell_levels) = surprises(cube, &groups, &channels);

        let by_cell = scores(&cell_levels, CELL_REACH, channels.len());
        let (bad_cells, good_cells): (Vec<usize>, Vec<usize>) =
            (0..cells.len()).partition(|&i| settings.cell_sigma > 0.0 && by_cell[i] > settings.cell_sigma);
        let mut bad_channels = worst_channels(&squares.select(Axis(1), &good_cells), settings.channel_sigma);
        if bad_channels.is_empty() && !bad_cells.is_empty() {
            // A burst in some cells of a channel can be removed with either; the smaller loss of data is chosen.
            let (bursts, in_bad_cells) =
                (worst_channels(&squares, settings.channel_sigma), squares.select(Axis(1), &bad_cells));
            let near_burst = |row: &usize| bursts.iter().any(|burst| burst.abs_diff(*row) <= PEAK_REACH);
            let explained: f64 = (0..channels.len()).filter(near_burst).map(|row| in_bad_cells.row(row).sum()).sum();
            let is_cheaper = bursts.len() * cells.len() < bad_cells.len() * channels.len();
            if is_cheaper && explained > 0.7 * in_bad_cells.sum() {
                bad_channels = bursts;
            }
        }
        if !bad_channels.is_empty() {
            bad_channels.iter().for_each(|&i| flags.channels[channels[i]] = Some(Reason::Outlier));
        } else if !bad_cells.is_empty() {
            let least = WORST_FRACTION * extent(&by_cell).1;
            bad_cells
                .iter()
                .filter(|&&i| by_cell[i] >= least)
                .for_each(|&i| flags.cells[cells[i]] = Some(Reason::Outlier));
        } else {
            break;
        }
    }
    Ok(())
}

/// The rows of `squares` that stand out by `sigma`, more than those beside them, and nearly as much as the worst.
fn worst_channels(squares: &Array2<f64>, sigma: f64) -> Vec<usize> {
    let levels = squares.sum_axis(Axis(1)).to_vec();
    let mut scores = scores(&levels, CHANNEL_REACH, squares.ncols());
    // The model expects 2 for each cell. Where outliers inflate it, good channels lie far below, and unevenly so.
    scores
        .iter_mut()
        .zip(levels)
        .filter(|(_, level)| *level < 2.0 * squares.ncols() as f64)
        .for_each(|(score, _)| *score = 0.0);
    let least = sigma.max(WORST_FRACTION * extent(&scores).1);
    let is_peak = |i: usize| around(&scores, i, PEAK_REACH).iter().all(|&score| score <= scores[i]);
    (0..scores.len()).filter(|&i| sigma > 0.0 && scores[i] > least && is_peak(i)).collect()
}

fn around(values: &[f64], index: usize, reach: usize) -> &[f64] {
    &values[index.saturating_sub(reach)..(index + reach + 1).min(values.len())]
}

/// The squared prediction errors, `[channel, cell]`, and each cell's level of noise, with cells in the groups' order.
fn surprises(cube: &Cube, groups: &[Group], channels: &[usize]) -> (Array2<f64>, Vec<f64>) {
    let cell_weights = cube.cell_weights();
    let of_group = |group: &Group| {
        let mut squares = Array2::zeros((channels.len(), group.cells.len()));
        for (mut row, &channel) in squares.rows_mut().into_iter().zip(channels) {
            let surprise = group.process.surprise(&group.columns, cube.grid().slots()[channel]);
            for (index, &cell) in group.cells.iter().enumerate() {
                // A value of low weight is expected to be noisy.
                let relative =
                    cube.weights().map_or(1.0, |weights| (weights[[channel, cell]] / cell_weights[cell]).min(1.0));
                row[index] = relative * (surprise[2 * index].powi(2) + surprise[2 * index + 1].powi(2));
            }
        }
        squares
    };
    let parts: Vec<_> = groups.par_iter().map(of_group).collect();
    let views: Vec<_> = parts.iter().map(|squares| squares.view()).collect();
    let squares = ndarray::concatenate(Axis(1), &views).expect("every group has the same channels");
    // Each group has its own model, which its bad cells inflate, so a cell's level is taken against the group's median.
    let levels = parts.iter().flat_map(|squares| {
        let levels = squares.sum_axis(Axis(0)).to_vec();
        let usual = Data::new(levels.clone()).median().max(f64::MIN_POSITIVE);
        levels.into_iter().map(move |level| level / usual)
    });
    (squares, levels.collect())
}

/// How far each level lies above the median of its neighbours, in standard deviations of the logarithm. A level is a
/// mean of `samples` powers, which bounds that deviation from below.
fn scores(levels: &[f64], reach: usize, samples: usize) -> Vec<f64> {
    let logs: Vec<f64> = levels.iter().map(|level| level.max(f64::MIN_POSITIVE).ln()).collect();
    let usual = |i: usize| Data::new(around(&logs, i, reach).to_vec()).median();
    let excess: Vec<f64> = (0..logs.len()).map(|i| logs[i] - usual(i)).collect();
    let spread = SD_PER_MAD * Data::new(excess.iter().map(|excess| excess.abs()).collect::<Vec<_>>()).median();
    let deviation = spread.max((samples as f64).sqrt().recip());
    excess.iter().map(|excess| excess / deviation).collect()
}
