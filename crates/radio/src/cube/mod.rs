//! Gridded visibilities in kelvin, by channel and uv cell.
//!
//! A value is a Fourier-series coefficient: the image in kelvin is `Σ V exp(2πi (u l + v m))` over the whole uv
//! plane. A flagged channel or cell is absent from the [`Grid`]. The sky is real, so the cells `(u, v)` and
//! `(-u, -v)` are one datum: do statistics on [`Cube::half_plane`].

mod error;
mod field;
mod grid;
mod metadata;
#[cfg(test)]
mod tests;

pub use error::CubeError;
pub use field::Field;
pub use grid::Grid;
pub use metadata::{ImageWindow, Metadata};

use ndarray::{Array2, ArrayView2, Axis};
use num_complex::Complex64;

use crate::arrays::row_major;

/// Only a damaged file holds more, and the variance of its power would overflow.
const MAX_VALUE: f64 = 1e50;

/// Finite visibilities on a [`Grid`], with their weights where known.
#[derive(Clone, Debug, PartialEq)]
pub struct Cube {
    grid: Grid,
    data_k: Array2<Complex64>,
    weights: Option<Array2<f64>>,
    /// What is known of the observation.
    pub metadata: Metadata,
}

impl Cube {
    /// Checks and joins the parts. Both arrays are indexed `[channel, cell]`. A weight counts the visibilities in a
    /// cell, each of [`Metadata::integration_s`], so the noise variance goes as its inverse.
    pub fn new(
        grid: Grid,
        data_k: Array2<Complex64>,
        weights: Option<Array2<f64>>,
        metadata: Metadata,
    ) -> Result<Self, CubeError> {
        let data_k = checked(&grid, "data", "finite and below 1e50", data_k, |value| value.l1_norm() < MAX_VALUE)?;
        let weights = weights
            .map(|weights| checked(&grid, "weights", "from 0 to 1e50", weights, |w| (0.0..MAX_VALUE).contains(w)))
            .transpose()?;
        Ok(Self { grid, data_k, weights, metadata })
    }

    /// Other values on the same grid, with the same weights and metadata.
    pub fn with_data(&self, data_k: Array2<Complex64>) -> Result<Self, CubeError> {
        Self::new(self.grid.clone(), data_k, self.weights.clone(), self.metadata.clone())
    }

    /// The channels and cells.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The visibilities in kelvin, `[channel, cell]`, in row-major order.
    pub fn data_k(&self) -> ArrayView2<'_, Complex64> {
        self.data_k.view()
    }

    /// The weights, `[channel, cell]`, in row-major order.
    pub fn weights(&self) -> Option<ArrayView2<'_, f64>> {
        self.weights.as_ref().map(|weights| weights.view())
    }

    /// Each cell's mean weight over the channels; ones for a cube without weights.
    pub fn cell_weights(&self) -> Vec<f64> {
        self.mean_weights(Axis(0)).unwrap_or_else(|| vec![1.0; self.grid.cell_count()])
    }

    /// Each channel's mean weight over the cells; ones for a cube without weights.
    pub fn channel_weights(&self) -> Vec<f64> {
        self.mean_weights(Axis(1)).unwrap_or_else(|| vec![1.0; self.grid.channel_count()])
    }

    fn mean_weights(&self, over: Axis) -> Option<Vec<f64>> {
        Some(self.weights.as_ref()?.mean_axis(over)?.to_vec())
    }

    /// The listed channels (ascending) and cells.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn select(&self, channels: &[usize], cells: &[usize]) -> Result<Self, CubeError> {
        let picks: Vec<Pick> = cells.iter().map(|&cell| Pick { cell, mirrored: false }).collect();
        Ok(self.gather(self.grid.select(channels, cells)?, channels, &picks))
    }

    /// One cell of each Hermitian pair: those with `v > 0`, or `v = 0` and `u > 0`, sorted by `v` and then `u`.
    /// A cell stored without its twin is mirrored there. The origin and the Nyquist row and column are left out.
    pub fn half_plane(&self) -> Result<Self, CubeError> {
        let picks = self.grid.half_plane_picks();
        Ok(self.gather(self.grid.picked(&picks)?, &self.all_channels(), &picks))
    }

    /// Every cell of [`half_plane`](Self::half_plane) with its conjugate twin, sorted by `v` and then `u`.
    pub fn full_plane(&self) -> Result<Self, CubeError> {
        let upper = self.grid.half_plane_picks();
        let lower = upper.iter().rev().map(|pick| Pick { cell: pick.cell, mirrored: !pick.mirrored });
        let picks: Vec<Pick> = lower.chain(upper.iter().copied()).collect();
        Ok(self.gather(self.grid.picked(&picks)?, &self.all_channels(), &picks))
    }

    fn all_channels(&self) -> Vec<usize> {
        (0..self.grid.channel_count()).collect()
    }

    fn gather(&self, grid: Grid, channels: &[usize], picks: &[Pick]) -> Self {
        let data_k = gathered(&self.data_k, channels, picks, |value| value.conj());
        let weights = self.weights.as_ref().map(|weights| gathered(weights, channels, picks, |weight| weight));
        Self { grid, data_k, weights, metadata: self.metadata.clone() }
    }
}

/// A stored cell, taken as it is or as its twin.
#[derive(Clone, Copy)]
struct Pick {
    cell: usize,
    mirrored: bool,
}

fn gathered<T: Copy>(values: &Array2<T>, channels: &[usize], picks: &[Pick], twin: impl Fn(T) -> T) -> Array2<T> {
    let mut flat = Vec::with_capacity(channels.len() * picks.len());
    for &channel in channels {
        let row = values.row(channel).to_slice().expect("the array is in row-major order");
        flat.extend(picks.iter().map(|pick| if pick.mirrored { twin(row[pick.cell]) } else { row[pick.cell] }));
    }
    Array2::from_shape_vec((channels.len(), picks.len()), flat).expect("there is a value for each channel and pick")
}

/// `values` in row-major order, if they have the grid's shape and are all valid.
fn checked<T: Clone + std::fmt::LowerExp>(
    grid: &Grid,
    array: &'static str,
    expected: &'static str,
    values: Array2<T>,
    is_valid: impl Fn(&T) -> bool,
) -> Result<Array2<T>, CubeError> {
    if values.dim() != grid.shape() {
        return Err(CubeError::Shape { array, expected: grid.shape(), found: values.dim() });
    }
    if !values.iter().all(&is_valid)
        && let Some(((channel, cell), found)) = values.indexed_iter().find(|(_, value)| !is_valid(value))
    {
        let (freq_mhz, found) = (grid.freq_hz()[channel] / 1e6, format!("{found:e}"));
        return Err(CubeError::Value { array, channel, freq_mhz, cell, expected, found });
    }
    Ok(row_major(values))
}
