//! The matter density: a given field, or one drawn and evolved by second-order Lagrangian perturbation theory.

mod deposit;
mod lagrangian;
mod planes;
#[cfg(test)]
mod tests;

use ndarray::{Array3, ArrayView3};
use spinflip_fourier::PeriodicBox;
use spinflip_tasks::check_range;

pub use deposit::Deposit;
pub use lagrangian::InitialConditions;

use crate::ReionError;
use crate::error::check_cells;
use crate::settings::{REDSHIFTS, cubic_cells};

/// The overdensity δ = ρ/⟨ρ⟩ − 1 in a periodic box of cubic cells, at one redshift.
#[derive(Clone, Debug)]
pub struct Density {
    grid: PeriodicBox,
    redshift: f64,
    overdensity: Vec<f32>,
}

impl Density {
    /// Takes a field as it is. `side_mpc` is the length of its first axis.
    pub fn new(overdensity: ArrayView3<'_, f32>, side_mpc: f64, redshift: f64) -> Result<Self, ReionError> {
        check_range("redshift", redshift, REDSHIFTS)?;
        let grid = cubic_cells(overdensity.dim().into(), side_mpc)?;
        check_cells(overdensity, |delta| (-1.0..1e4).contains(&delta), "an overdensity from -1 to 10000")?;
        let mean = overdensity.fold(0.0, |sum, &delta| sum + f64::from(delta)) / overdensity.len() as f64;
        // A box cut from a larger one may have a small mean; ρ/⟨ρ⟩ has a mean of 1.
        if mean.abs() > 0.3 {
            return Err(ReionError::NotOverdensity { mean });
        }
        Ok(Self { grid, redshift, overdensity: overdensity.iter().copied().collect() })
    }

    /// The cells, with lengths in Mpc.
    pub fn grid(&self) -> &PeriodicBox {
        &self.grid
    }

    /// The redshift.
    pub fn redshift(&self) -> f64 {
        self.redshift
    }

    /// δ in row-major order.
    pub fn overdensity(&self) -> &[f32] {
        &self.overdensity
    }

    /// δ with the box's shape.
    pub fn view(&self) -> ArrayView3<'_, f32> {
        ArrayView3::from_shape(self.grid.shape(), &self.overdensity).expect("there is one value for each cell")
    }

    /// Gives row-major `values` the shape of this box.
    pub(crate) fn shaped(&self, values: Vec<f32>) -> Array3<f32> {
        Array3::from_shape_vec(self.grid.shape(), values).expect("there is one value for each cell")
    }
}
