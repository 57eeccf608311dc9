//! The simulated box, which spectra and light-cones share.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use spinflip_cosmology::{Cosmology, Parameters};
use spinflip_fourier::PeriodicBox;
use spinflip_tasks::check_range;

use crate::ionisation::radii_mpc;
use crate::{Deposit, ReionError};

/// Redshifts that can be simulated.
pub(crate) const REDSHIFTS: RangeInclusive<f64> = 4.0..=35.0;
/// Below this range the 2LPT density fails, and above it bubbles are not resolved.
pub(crate) const CELL_MPC: RangeInclusive<f64> = 0.1..=50.0;

/// The box and its numerical settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoxSettings {
    /// The comoving side across the sky, in Mpc (without h).
    pub side_mpc: f64,
    /// Cells along that side.
    pub cells: usize,
    /// Cells along the line of sight, if the box is not a cube.
    pub depth_cells: Option<usize>,
    /// How particles become a density.
    pub deposit: Deposit,
    /// Gives each initial mode its rms amplitude, so that the largest scales carry no sample variance of their own.
    pub fixed_amplitudes: bool,
    /// The largest radius at which a region is tested for ionisation.
    pub max_bubble_mpc: f64,
    /// The default is Planck 2018 without BAO, with Ω_m rounded to 0.31.
    pub cosmology: Cosmology,
    /// A job that would need more is refused before it starts.
    pub max_memory_gb: f64,
}

impl Default for BoxSettings {
    fn default() -> Self {
        let parameters = Parameters {
            h: 0.6736,
            omega_m: 0.31,
            omega_b: 0.0493,
            n_s: 0.9649,
            sigma_8: 0.811,
            ..Parameters::PLANCK18
        };
        Self {
            side_mpc: 256.0,
            cells: 128,
            depth_cells: None,
            deposit: Deposit::Corrected,
            fixed_amplitudes: true,
            max_bubble_mpc: 15.0,
            cosmology: Cosmology::new(parameters).expect("these parameters are in range"),
            max_memory_gb: 8.0,
        }
    }
}

impl BoxSettings {
    /// The cells and their lengths in Mpc, with the line of sight last.
    pub fn grid(&self) -> Result<PeriodicBox, ReionError> {
        let depth = self.depth_cells.unwrap_or(self.cells);
        check_range("cells", self.cells as f64, 8.0..=1e5)?;
        check_range("depth_cells", depth as f64, 8.0..=1e5)?;
        cubic_cells([self.cells, self.cells, depth], self.side_mpc)
    }

    /// About the most memory that drawing one density and then ionising it takes.
    pub fn memory_bytes(&self) -> Result<f64, ReionError> {
        let grid = self.grid()?;
        Ok(self.evolving_bytes(&grid).max(self.ionising_bytes(&grid)?))
    }

    /// About the most memory that the boxes of a light-cone take, one after another.
    pub fn history_bytes(&self) -> Result<f64, ReionError> {
        let grid = self.grid()?;
        // The two orders of the initial conditions, a copy to evolve, and in 21cmFAST's deposit the masses.
        let fields = if self.deposit == Deposit::Like21cmFast { 5.0 } else { 4.0 };
        Ok(fields * self.particle_bytes(&grid) + working_bytes(&grid))
    }

    /// The memory of one field with a value for each particle of a density on `grid`.
    pub fn particle_bytes(&self, grid: &PeriodicBox) -> f64 {
        4.0 * grid.cell_count() as f64 * self.deposit.refinement().pow(3) as f64
    }

    /// The memory in which initial conditions are made, and turned into a density on `grid`.
    pub fn evolving_bytes(&self, grid: &PeriodicBox) -> f64 {
        // The linear density and the two parts of its potential; then the cells' totals, and the density.
        3.0 * self.particle_bytes(grid) + 12.0 * grid.cell_count() as f64
    }

    /// The memory of the smoothed copies of a density, and of the boxes that each thread works in.
    pub fn ionising_bytes(&self, grid: &PeriodicBox) -> Result<f64, ReionError> {
        let radii = radii_mpc(grid, self.max_bubble_mpc)?.len();
        Ok(2.0 * radii as f64 * grid.cell_count() as f64 + working_bytes(grid))
    }
}

/// The memory of a density and its transform, and of each thread's boxes.
fn working_bytes(grid: &PeriodicBox) -> f64 {
    grid.cell_count() as f64 * (20 + 10 * rayon::current_num_threads()) as f64
}

/// Refuses a job that needs more than `limit_gb`, or more than the system will give.
pub fn check_memory(bytes: f64, limit_gb: f64) -> Result<(), ReionError> {
    check_range("max_memory_gb", limit_gb, 0.0..=1e6)?;
    let needed_gb = bytes / 1e9;
    if needed_gb > limit_gb {
        return Err(ReionError::OverMemoryLimit { needed_gb, limit_gb });
    }
    // The pages are never touched, so asking costs nothing; a refusal later would abort the process.
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(bytes as usize).map_err(|_| ReionError::OutOfMemory { needed_gb })?;
    std::hint::black_box(&probe);
    Ok(())
}

/// The box of cubic cells whose first side is `side_mpc` long.
pub fn cubic_cells(shape: [usize; 3], side_mpc: f64) -> Result<PeriodicBox, ReionError> {
    if shape.iter().any(|&cells| cells < 4) {
        return Err(ReionError::Shape { shape, expected: "at least 4 on each side".into() });
    }
    let cells = shape[0] as f64;
    check_range("side_mpc", side_mpc, (cells * CELL_MPC.start()).ceil()..=cells * CELL_MPC.end())?;
    Ok(PeriodicBox::new(shape, shape.map(|count| side_mpc * count as f64 / cells))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_too_large_for_memory_is_refused() {
        let huge = BoxSettings { cells: 20_000, side_mpc: 20_000.0, ..BoxSettings::default() };
        let bytes = huge.memory_bytes().unwrap();
        assert!(matches!(check_memory(bytes, 8.0), Err(ReionError::OverMemoryLimit { .. })));
        assert!(matches!(check_memory(9e14, 1e6), Err(ReionError::OutOfMemory { .. })));
        assert_eq!(check_memory(1e6, 8.0), Ok(()));
    }
}
