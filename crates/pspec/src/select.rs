//! Cutting cubes to a band, a field and a range of baselines.

use num_complex::Complex64;
use spinflip_radio::cube::{Cube, Grid};

use crate::trim::trim_with_even_response;
use crate::{FreqRange, PspecError, Settings};

impl Settings {
    /// The half planes of cubes that share a grid, all cut alike to `band`, the field and the baseline range.
    /// Where a value has no weight, its channel or its cell is left out, whichever keeps more. So is a channel of zeros.
    pub fn select(&self, cubes: &[Cube], band: Option<FreqRange>) -> Result<Vec<Cube>, PspecError> {
        self.check()?;
        let cubes = cubes.iter().map(Cube::half_plane).collect::<Result<Vec<_>, _>>()?;
        let Some(grid) = cubes.first().map(Cube::grid) else { return Ok(cubes) };
        cubes.iter().try_for_each(|cube| grid.check_same(cube.grid()))?;
        // A trimmed cell draws on its neighbours outside the baseline range.
        let cells = if self.fov_deg.is_some() { (0..grid.cell_count()).collect() } else { self.cells_in_range(grid)? };
        let (channels, cells) = measured_part(&cubes, channels_in(grid, band)?, cells)?;
        let cut = |cube: Cube| {
            let is_whole = (channels.len(), cells.len()) == cube.grid().shape();
            let cube = if is_whole { cube } else { cube.select(&channels, &cells)? };
            let Some(fov_deg) = self.fov_deg else { return Ok(cube) };
            let cube = trim_with_even_response(cube, fov_deg)?;
            Ok(cube.select(&(0..channels.len()).collect::<Vec<_>>(), &self.cells_in_range(cube.grid())?)?)
        };
        cubes.into_iter().map(cut).collect()
    }

    fn cells_in_range(&self, grid: &Grid) -> Result<Vec<usize>, PspecError> {
        let (baselines, range) = (grid.baselines(), self.umin.unwrap_or(0.0)..=self.umax.unwrap_or(f64::INFINITY));
        let cells: Vec<usize> = (0..baselines.len()).filter(|&cell| range.contains(&baselines[cell])).collect();
        if cells.is_empty() {
            let [shortest, longest] = grid.baseline_range();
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

/// How many channels and how many cells of cubes on one grid [`Settings::select`] leaves out for lack of data.
pub fn unmeasured(cubes: &[Cube]) -> Result<(usize, usize), PspecError> {
    let Some((channels, cells)) = cubes.first().map(|cube| cube.grid().shape()) else { return Ok((0, 0)) };
    cubes.iter().try_for_each(|cube| cubes[0].grid().check_same(cube.grid()))?;
    let kept = measured_part(cubes, (0..channels).collect(), (0..cells).collect())?;
    Ok((channels - kept.0.len(), cells - kept.1.len()))
}

/// A large block of `channels` and `cells` in which every cube has weight throughout, without channels of zeros.
pub(crate) fn measured_part(
    cubes: &[Cube],
    mut channels: Vec<usize>,
    cells: Vec<usize>,
) -> Result<(Vec<usize>, Vec<usize>), PspecError> {
    for cube in cubes {
        // Some programs zero a flagged channel. A cube that is mostly zero is a model, and is taken as it is.
        let is_filled = |&channel: &usize| cube.data_k().row(channel).iter().any(|&value| value != Complex64::ZERO);
        let filled: Vec<usize> = channels.iter().copied().filter(is_filled).collect();
        if 2 * filled.len() > channels.len() {
            channels = filled;
        }
    }
    let weights: Vec<_> = cubes.iter().filter_map(Cube::weights).collect();
    let holes_of = |channel: usize| -> Vec<usize> {
        cells.iter().copied().filter(|&cell| weights.iter().any(|weights| weights[[channel, cell]] == 0.0)).collect()
    };
    let mut by_holes: Vec<(usize, Vec<usize>)> = channels.into_iter().map(|at| (at, holes_of(at))).collect();
    by_holes.sort_by_key(|(_, holes)| holes.len());

    // Channels join from the fullest down, and each costs the cells that it lacks.
    let mut lost_at = vec![usize::MAX; cubes[0].grid().cell_count()];
    let (mut cells_left, mut best_values, mut best_count) = (cells.len(), 0, 0);
    for (count, (_, holes)) in (1..).zip(&by_holes) {
        for &cell in holes {
            cells_left -= usize::from(lost_at[cell] == usize::MAX);
            lost_at[cell] = lost_at[cell].min(count);
        }
        if count * cells_left >= best_values {
            (best_values, best_count) = (count * cells_left, count);
        }
    }
    if best_values == 0 {
        return Err(PspecError::NothingLeft("the selected channels and cells have no weight".into()));
    }
    let mut channels: Vec<usize> = by_holes[..best_count].iter().map(|&(channel, _)| channel).collect();
    channels.sort_unstable();
    Ok((channels, cells.into_iter().filter(|&cell| lost_at[cell] > best_count).collect()))
}
