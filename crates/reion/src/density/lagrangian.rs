//! Initial conditions, and their displacement to second order (Scoccimarro 1998).

use ndarray::ArrayView3;
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_cosmology::{Cosmology, LinearPower};
use spinflip_fourier::{Amplitudes, PeriodicBox, RealFft};
use spinflip_tasks::check_range;

use super::deposit::{Particles, remove_window};
use super::{Density, Deposit};
use crate::error::check_cells;
use crate::ionisation::CELL_RADIUS;
use crate::settings::{REDSHIFTS, check_memory, cubic_cells};
use crate::{BoxSettings, ReionError};

/// The redshift at which 21cmFAST's particles start, with the linear density in their masses.
const START_REDSHIFT: f64 = 300.0;

/// A linear density field on a fine grid, ready to be evolved to any redshift.
#[derive(Clone)]
pub struct InitialConditions {
    cells: PeriodicBox,
    particles: PeriodicBox,
    fft: RealFft<f32>,
    /// Fourier-series coefficients of the linear density at z = 0.
    first_order: Vec<Complex32>,
    /// The same of the second-order source.
    second_order: Vec<Complex32>,
    deposit: Deposit,
    cosmology: Cosmology,
}

impl InitialConditions {
    /// Draws a field with the linear power spectrum.
    pub fn draw(settings: &BoxSettings, seed: u64) -> Result<Self, ReionError> {
        check_memory(settings.memory_bytes()?, settings.max_memory_gb)?;
        let cells = settings.grid()?;
        let particles = PeriodicBox::new(cells.shape().map(|n| n * settings.deposit.refinement()), cells.lengths())?;
        let power = PowerTable::new(&LinearPower::new(&settings.cosmology), &particles);
        let amplitudes = if settings.fixed_amplitudes { Amplitudes::Fixed } else { Amplitudes::Random };
        let mut rng = spinflip_tasks::stream(seed, "initial conditions", 0);
        let modes = particles.random_modes(|k| power.at(k), amplitudes, &mut rng);
        Ok(Self::from_modes(modes, cells, particles, settings.deposit, &settings.cosmology))
    }

    /// Takes the linear overdensity at z = 0, on a grid [`Deposit::refinement`] times finer than the density wanted.
    pub fn from_linear(
        linear: ArrayView3<'_, f32>,
        side_mpc: f64,
        deposit: Deposit,
        cosmology: &Cosmology,
    ) -> Result<Self, ReionError> {
        let (shape, refinement): ([usize; 3], _) = (linear.dim().into(), deposit.refinement());
        if shape.iter().any(|n| n % refinement != 0) {
            return Err(ReionError::Shape { shape, expected: format!("a multiple of {refinement} on each side") });
        }
        check_cells(linear, |delta| delta.abs() < 100.0, "a linear overdensity from -100 to 100")?;
        let cells = cubic_cells(shape.map(|n| n / refinement), side_mpc)?;
        let scaled: Vec<f32> = linear.iter().map(|delta| delta / linear.len() as f32).collect();
        let modes = RealFft::new(&shape).spectrum_of(&scaled);
        Ok(Self::from_modes(modes, cells, PeriodicBox::new(shape, cells.lengths())?, deposit, cosmology))
    }

    fn from_modes(
        first_order: Vec<Complex32>,
        cells: PeriodicBox,
        particles: PeriodicBox,
        deposit: Deposit,
        cosmology: &Cosmology,
    ) -> Self {
        let fft = RealFft::new(&particles.shape());
        let mut modes = vec![Complex32::ZERO; first_order.len()];
        let (mut tidal, mut source) = (vec![0.0; particles.cell_count()], vec![0.0; particles.cell_count()]);
        // With t_ab = k_a k_b δ / k², the source Σ_{a<b} (t_aa t_bb − t_ab²) is (δ² − Σ_ab t_ab²) / 2, which needs
        // one field in memory at a time. `None` stands for δ itself.
        let pairs = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)];
        for pair in pairs.map(Some).into_iter().chain([None]) {
            fill_modes(&particles, &mut modes, |place, k, k2| {
                first_order[place] * pair.map_or(1.0, |(a, b)| k[a] * k[b] / k2)
            });
            fft.inverse(&mut modes, &mut tidal);
            let weight = pair.map_or(0.5, |(a, b)| if a == b { -0.5 } else { -1.0 }) / source.len() as f32;
            source.par_iter_mut().zip(&tidal).for_each(|(sum, t)| *sum += weight * t * t);
        }
        fft.forward(&source, &mut modes);
        Self { cells, particles, fft, first_order, second_order: modes, deposit, cosmology: *cosmology }
    }

    /// Moves the particles to where they are at `redshift`, and counts them in cells.
    pub fn density_at(&self, redshift: f64) -> Result<Density, ReionError> {
        check_range("redshift", redshift, REDSHIFTS)?;
        let like_21cmfast = self.deposit == Deposit::Like21cmFast;
        let growth = self.cosmology.growth(redshift) as f32;
        let start = if like_21cmfast { self.cosmology.growth(START_REDSHIFT) as f32 } else { 0.0 };
        let (first, second) = (growth - start, 3.0 / 7.0 * (growth * growth - start * start));
        let cell_mpc = self.cells.cell_lengths()[0] as f32;

        let mut modes = vec![Complex32::ZERO; self.first_order.len()];
        let shifts_cells = [0, 1, 2].map(|axis| {
            fill_modes(&self.particles, &mut modes, |place, k, k2| {
                let smoothing = if like_21cmfast { top_hat(k2.sqrt() * CELL_RADIUS as f32 * cell_mpc) } else { 1.0 };
                let source = self.first_order[place] * first + self.second_order[place] * second;
                Complex32::new(-source.im, source.re) * (smoothing * k[axis] / (k2 * cell_mpc))
            });
            self.fft.field_of(&mut modes)
        });
        let excess_masses = like_21cmfast.then(|| {
            modes.iter_mut().zip(&self.first_order).for_each(|(mode, linear)| *mode = linear * start);
            self.fft.field_of(&mut modes)
        });
        drop(modes);

        let mut overdensity = Particles { shifts_cells, excess_masses }.overdensity(self.cells.shape(), self.deposit);
        if !like_21cmfast {
            remove_window(&self.cells, &mut overdensity);
        }
        Ok(Density { grid: self.cells, redshift, overdensity })
    }
}

/// Sets each mode but the mean, which is zeroed, from its place in the half spectrum, its wavevector and k².
fn fill_modes(grid: &PeriodicBox, modes: &mut [Complex32], value: impl Fn(usize, [f32; 3], f32) -> Complex32 + Sync) {
    // The sign of a Nyquist wavenumber is a convention, and odd powers of k show it: 21cmFAST's is positive.
    let mut wavenumbers = grid.wavenumbers().map(|axis| axis.into_iter().map(|k| k as f32).collect::<Vec<_>>());
    for (axis, len) in wavenumbers.iter_mut().zip(grid.shape()) {
        axis[len / 2] = axis[len / 2].abs();
    }
    let [kx, ky, kz] = &wavenumbers;
    modes.par_chunks_mut(kz.len()).enumerate().with_min_len(64).for_each(|(row, values)| {
        let (x, y) = (kx[row / ky.len()], ky[row % ky.len()]);
        for (l, (mode, &z)) in values.iter_mut().zip(kz).enumerate() {
            *mode = value(row * kz.len() + l, [x, y, z], x * x + y * y + z * z);
        }
    });
    modes[0] = Complex32::ZERO;
}

/// The transform of a sphere, in double precision because its two terms nearly cancel at small `x`.
fn top_hat(x: f32) -> f32 {
    let x = f64::from(x);
    (3.0 * (x.sin() - x * x.cos()) / x.powi(3)) as f32
}

/// P(k) tabulated over a box's modes, since the transfer function costs far more than drawing a mode.
struct PowerTable {
    values: Vec<f64>,
    steps_per_k: f64,
}

impl PowerTable {
    fn new(linear: &LinearPower, grid: &PeriodicBox) -> Self {
        // With 64 steps to the longest wave, linear interpolation is good to 2e-4 or better.
        let steps_per_k = 64.0 * grid.lengths().into_iter().fold(0.0, f64::max) / std::f64::consts::TAU;
        let corner = 3_f64.sqrt() * std::f64::consts::PI / grid.cell_lengths()[0];
        let steps = 0..(corner * steps_per_k) as usize + 3;
        Self { values: steps.map(|step| linear.power_mpc3(step as f64 / steps_per_k)).collect(), steps_per_k }
    }

    fn at(&self, k: [f64; 3]) -> f64 {
        let position = (k[0] * k[0] + k[1] * k[1] + k[2] * k[2]).sqrt() * self.steps_per_k;
        let step = position as usize;
        self.values[step] + (self.values[step + 1] - self.values[step]) * (position - step as f64)
    }
}
