//! Sky-averaged spectra over time, and the foreground templates that go with them.

mod axes;
mod error;
mod template;
#[cfg(test)]
mod tests;

pub use axes::{FREQ_RANGE_MHZ, Grid, MAX_CELLS, TimeAxis, TimeKind};
pub use error::SpectraError;
pub use template::{DEFAULT_REFERENCE_MHZ, Template};

use ndarray::{Array2, ArrayView2, Axis};

use crate::arrays::row_major;

/// Antenna temperatures on a time × frequency grid. A single spectrum has one time.
///
/// Weights are relative inverse variances. A flagged or missing cell has weight 0 and holds 0 K, so every stored
/// number is finite. At least one cell is unflagged, but whole times and channels may be flagged.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectra {
    grid: Grid,
    temperature_k: Array2<f64>,
    weights: Array2<f64>,
}

impl Spectra {
    /// Spectra with equal weights. `temperature_k` is indexed `[time, channel]`.
    pub fn new(grid: Grid, temperature_k: Array2<f64>) -> Result<Self, SpectraError> {
        let weights = Array2::ones(temperature_k.dim());
        Self::weighted(grid, temperature_k, weights)
    }

    /// Spectra with a weight for each cell. A cell of weight 0 may hold anything, NaN included.
    pub fn weighted(grid: Grid, temperature_k: Array2<f64>, weights: Array2<f64>) -> Result<Self, SpectraError> {
        grid.check_shape("temperatures", temperature_k.dim())?;
        grid.check_shape("weights", weights.dim())?;
        let (mut temperature_k, weights) = (row_major(temperature_k), row_major(weights));
        for ((cell, value), &weight) in temperature_k.indexed_iter_mut().zip(&weights) {
            if !(weight.is_finite() && weight >= 0.0) {
                return Err(SpectraError::BadWeight { cell: grid.describe_cell(cell), weight });
            } else if weight == 0.0 {
                *value = 0.0;
            } else if !value.is_finite() {
                return Err(SpectraError::NotFinite { cell: grid.describe_cell(cell), value: *value });
            }
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(SpectraError::AllFlagged);
        }
        Ok(Self { grid, temperature_k, weights })
    }

    /// The times and channels.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The time axis.
    pub fn times(&self) -> &TimeAxis {
        self.grid.times()
    }

    /// Channel centres, increasing.
    pub fn freq_mhz(&self) -> &[f64] {
        self.grid.freq_mhz()
    }

    /// Temperatures, `[time, channel]`, in row-major order; 0 where flagged.
    pub fn temperature_k(&self) -> ArrayView2<'_, f64> {
        self.temperature_k.view()
    }

    /// Relative inverse variances, `[time, channel]`, in row-major order; 0 where flagged.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        self.weights.view()
    }

    /// The number of flagged or missing cells.
    pub fn flagged_cells(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight == 0.0).count()
    }

    /// Whether no cell is flagged and all weights are equal.
    pub fn is_uniform(&self) -> bool {
        self.weights.iter().all(|&weight| weight == self.weights[[0, 0]])
    }

    /// The times and channels at the given increasing indices.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn select(&self, times: &[usize], channels: &[usize]) -> Result<Self, SpectraError> {
        let pick = |values: &Array2<f64>| values.select(Axis(0), times).select(Axis(1), channels);
        Self::weighted(self.grid.select(times, channels)?, pick(&self.temperature_k), pick(&self.weights))
    }

    /// The same data without the times and channels in which every cell is flagged.
    pub fn without_empty(&self) -> Self {
        let used = |axis| -> Vec<usize> {
            let lanes = self.weights.axis_iter(Axis(axis)).enumerate();
            lanes.filter(|(_, lane)| lane.iter().any(|&weight| weight > 0.0)).map(|(index, _)| index).collect()
        };
        self.select(&used(0), &used(1)).expect("at least one cell is unflagged")
    }
}
