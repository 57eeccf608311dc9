//! Cutting cubes to a band, a field and a range of baselines.

use ndarray::Axis;
use spinflip_radio::cube::{Cube, Grid};

use crate::trim::trim_with_even_response;
use crate::{FreqRange, PspecError, Settings};

impl Settings {
    /// The half planes of cubes that share a grid, all cut alike to `band`, the field and the baseline range.
    /// Channels with no weight in some cube are left out, and then cells that lack weight in any channel.
    pub fn select(&self, cubes: &[Cube], band: Option<FreqRange>) -> Result<Vec<Cube>, PspecError> {
        self.check()?;
        let cubes = cubes.iter().map(Cube::half_plane).collect::<Result<Vec<_>, _>>()?;
        let Some(grid) = cubes.first().map(Cube::grid) else { return Ok(cubes) };
        cubes.iter().try_for_each(|cube| grid.check_same(cube.grid()))?;
        let (channels, cells) = weighted_part(&cubes, channels_in(grid, band)?)?;
        let cut = |cube: &Cube| {
            let cube = cube.select(&channels, &cells)?;
            let cube = match self.fov_deg {
                Some(fov_deg) => trim_with_even_response(cube, fov_deg)?,
                None => cube,
            };
            let all_channels: Vec<usize> = (0..channels.len()).collect();
            Ok(cube.select(&all_channels, &self.cells_in_range(cube.grid())?)?)
        };
        cubes.iter().map(cut).collect()
    }

    fn cells_in_range(&self, grid: &Grid) -> Result<Vec<usize>, PspecError> {
        let (baselines, range) = (grid.baselines(), self.umin.unwrap_or(0.0)..=self.umax.unwrap_or(f64::INFINITY));
        let cells: Vec<usize> = (0..baselines.len()).filter(|&cell| range.contains(&baselines[cell])).collect();
        if cells.is_empty() {
            let (shortest, longest) = extent(&baselines);
            return Err(PspecError::NothingLeft(format!(
                "the baseline range from {} to {} wavelengths is empty: the cube's cells lie from {shortest:.1} to {longest:.1}",
                range.start(),
                range.end()
            )));
        }
        Ok(cells)
    }
}

/// The least and the greatest value.
pub(crate) fn extent(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)))
}

fn channels_in(grid: &Grid, band: Option<FreqRange>) -> Result<Vec<usize>, PspecError> {
    let freq_hz = grid.freq_hz();
    let channels: Vec<usize> =
        (0..freq_hz.len()).filter(|&i| band.is_none_or(|band| band.contains(freq_hz[i]))).collect();
    match band {
        Some(band) if channels.is_empty() => {
            let (low, high) = extent(freq_hz);
            let cause = format!("no channel lies in {band} MHz: the cube covers {}-{} MHz", low / 1e6, high / 1e6);
            Err(PspecError::NothingLeft(cause))
        }
        _ => Ok(channels),
    }
}

/// Those of `channels` that have weight in every cube, and the cells that have weight in all of those.
pub(crate) fn weighted_part(cubes: &[Cube], mut channels: Vec<usize>) -> Result<(Vec<usize>, Vec<usize>), PspecError> {
    let all_weights = || cubes.iter().filter_map(Cube::weights);
    channels.retain(|&channel| all_weights().all(|weights| weights.row(channel).iter().any(|&weight| weight > 0.0)));
    let mut is_kept = vec![true; cubes[0].grid().cell_count()];
    for weights in all_weights() {
        for &channel in &channels {
            is_kept
                .iter_mut()
                .zip(weights.index_axis(Axis(0), channel))
                .for_each(|(kept, &weight)| *kept &= weight > 0.0);
        }
    }
    let cells: Vec<usize> = (0..is_kept.len()).filter(|&cell| is_kept[cell]).collect();
    if channels.is_empty() || cells.is_empty() {
        return Err(PspecError::NothingLeft("no uv cell has weight in every channel that holds data".into()));
    }
    Ok((channels, cells))
}
