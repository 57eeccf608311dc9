//! Channels and cells that stand out from a model of the spectra.
//!
//! Interference can be far below the foregrounds and still spoil a spectrum, so both tests use what is left after each
//! value has been predicted from the other channels.

use ndarray::Array2;
use rayon::prelude::*;
use spinflip_radio::cube::Cube;
use statrs::statistics::{Data, Median};

use super::{FlagSettings, Flags, Reason, unflagged};
use crate::PspecError;
use crate::gaps::{Group, fit_groups, missing_slots};

/// With fewer channels or cells, there is no telling which are unusual.
const MIN_SAMPLE: usize = 12;
/// The neighbours to each side, in frequency or in baseline, that set the usual level.
const CHANNEL_REACH: usize = 16;
const CELL_REACH: usize = 30;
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
        let channel_levels: Vec<f64> = squares.rows().into_iter().map(|row| row.sum()).collect();
        let by_channel = scores(&channel_levels, CHANNEL_REACH, cells.len());
        let exceeds = |score: f64, sigma: f64| sigma > 0.0 && score > sigma;
        let bad_cells: Vec<usize> = (0..cells.len()).filter(|&i| exceeds(by_cell[i], settings.cell_sigma)).collect();
        let is_peak =
            |i: usize| by_channel[i.saturating_sub(6)..(i + 7).min(channels.len())].iter().all(|&z| z <= by_channel[i]);
        let bad_channels: Vec<usize> =
            (0..channels.len()).filter(|&i| exceeds(by_channel[i], settings.channel_sigma) && is_peak(i)).collect();

        // A burst in a few cells of one channel shows in both tests; the smaller loss of data removes it.
        let is_due_to_cells = |&i: &usize| {
            let row = squares.row(i);
            let share = bad_cells.iter().map(|&cell| row[cell]).sum::<f64>() / row.sum();
            share > 0.5 && bad_cells.len() * channels.len() < bad_channels.len() * cells.len()
        };
        if !bad_channels.iter().all(is_due_to_cells) {
            bad_channels
                .iter()
                .filter(|i| !is_due_to_cells(i))
                .for_each(|&i| flags.channels[channels[i]] = Some(Reason::Outlier));
        } else if !bad_cells.is_empty() {
            bad_cells.iter().for_each(|&i| flags.cells[cells[i]] = Some(Reason::Outlier));
        } else {
            break;
        }
    }
    Ok(())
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
        (squares, group.process.scales(&group.columns))
    };
    let parts: Vec<_> = groups.par_iter().map(of_group).collect();
    let views: Vec<_> = parts.iter().map(|(squares, _)| squares.view()).collect();
    let squares = ndarray::concatenate(ndarray::Axis(1), &views).expect("every group has the same channels");
    // Each group has its own model, which its bad cells inflate, so a cell's level is taken against the group's median.
    let levels = parts.iter().flat_map(|(_, scales)| {
        let levels: Vec<f64> = scales.exact_chunks(2).into_iter().map(|parts| parts.sum()).collect();
        let usual = Data::new(levels.clone()).median().max(f64::MIN_POSITIVE);
        levels.into_iter().map(move |level| level / usual)
    });
    (squares, levels.collect())
}

/// How far each level lies above the median of its neighbours, in standard deviations of the logarithm. A level is a
/// mean of `samples` powers, which bounds that deviation from below.
fn scores(levels: &[f64], reach: usize, samples: usize) -> Vec<f64> {
    let logs: Vec<f64> = levels.iter().map(|level| level.max(f64::MIN_POSITIVE).ln()).collect();
    let usual = |i: usize| Data::new(logs[i.saturating_sub(reach)..(i + reach + 1).min(logs.len())].to_vec()).median();
    let excess: Vec<f64> = (0..logs.len()).map(|i| logs[i] - usual(i)).collect();
    let spread = SD_PER_MAD * Data::new(excess.iter().map(|excess| excess.abs()).collect::<Vec<_>>()).median();
    let deviation = spread.max((samples as f64).sqrt().recip());
    excess.iter().map(|excess| excess / deviation).collect()
}
