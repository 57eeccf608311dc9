//! Initial conditions, and their displacement to second order (Scoccimarro 1998).

use ndarray::ArrayView3;
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_cosmology::{Cosmology, LinearPower};
use spinflip_fourier::{Amplitudes, PeriodicBox, RealFft};
use spinflip_tasks::check_range;

use super::deposit::{Sheet, remove_window};
use super::planes::{Pair, Planes, copy_of};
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
    planes: Planes,
    /// Fourier-series coefficients of the linear density at z = 0, and of the second-order source.
    orders: Pair,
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
        drop(scaled);
        Ok(Self::from_modes(modes, cells, PeriodicBox::new(shape, cells.lengths())?, deposit, cosmology))
    }

    fn from_modes(
        mut first_order: Vec<Complex32>,
        cells: PeriodicBox,
        particles: PeriodicBox,
        deposit: Deposit,
        cosmology: &Cosmology,
    ) -> Self {
        let planes = Planes::new(&particles);
        let mut potential = [copy_of(&first_order), copy_of(&first_order)];
        planes.make_potential(&mut potential, |[delta, _], _| delta);
        let [mut second_order, times_kx] = potential;
        // δ goes to planes and back, since a copy would be a third more memory. Its mean exerts no force.
        let mean = std::mem::take(&mut first_order[0]);
        planes.along_x.inverse(&mut first_order);
        let (per_plane, per_point) = (1.0 / particles.shape()[0] as f32, 1.0 / particles.cell_count() as f32);
        let both = first_order.chunks_mut(planes.len()).zip(second_order.chunks_mut(planes.len()));
        let all = both.zip(times_kx.chunks(planes.len())).par_bridge();
        all.for_each_init(Default::default, |space, ((delta, modes), times_kx)| {
            planes.across.forward(second_order_source(&planes, [delta, modes, times_kx], space), modes);
            modes.iter_mut().for_each(|mode| *mode *= per_point);
            delta.iter_mut().for_each(|mode| *mode *= per_plane);
        });
        planes.along_x.forward(&mut first_order);
        planes.along_x.forward(&mut second_order);
        first_order[0] = mean;
        Self { cells, planes, orders: [first_order, second_order], deposit, cosmology: *cosmology }
    }

    /// Moves the particles to where they are at `redshift`, and counts them in cells.
    pub fn density_at(&self, redshift: f64) -> Result<Density, ReionError> {
        self.density_in(&mut Pair::default(), redshift)
    }

    /// [`density_at`](Self::density_at) for a last or only redshift, in half of the memory.
    pub fn into_density(mut self, redshift: f64) -> Result<Density, ReionError> {
        let mut orders = std::mem::take(&mut self.orders);
        self.evolve(&mut orders, redshift)
    }

    /// [`density_at`](Self::density_at) in working space that many redshifts can share.
    pub(crate) fn density_in(&self, space: &mut Pair, redshift: f64) -> Result<Density, ReionError> {
        space.iter_mut().zip(&self.orders).for_each(|(copy, modes)| modes.par_iter().copied().collect_into_vec(copy));
        self.evolve(space, redshift)
    }

    /// Overwrites `orders`, which are these initial conditions' own.
    fn evolve(&self, orders: &mut Pair, redshift: f64) -> Result<Density, ReionError> {
        check_range("redshift", redshift, REDSHIFTS)?;
        let &Self { cells, ref planes, deposit, cosmology, .. } = self;
        let like_21cmfast = deposit == Deposit::Like21cmFast;
        let growth = cosmology.growth(redshift) as f32;
        let start = if like_21cmfast { cosmology.growth(START_REDSHIFT) as f32 } else { 0.0 };
        let (first, second) = (growth - start, 3.0 / 7.0 * (growth * growth - start * start));
        let cell_mpc = cells.cell_lengths()[0] as f32;

        let mut linear = like_21cmfast.then(|| copy_of(&orders[0]));
        linear.iter_mut().for_each(|modes| planes.along_x.inverse(modes));
        planes.make_potential(orders, |[delta, source], k2| {
            let smoothing = if like_21cmfast { top_hat(k2.sqrt() * CELL_RADIUS as f32 * cell_mpc) } else { 1.0 };
            let source = delta * first + source * second;
            Complex32::new(-source.im, source.re) * (smoothing / cell_mpc)
        });
        let [plain, times_kx] = &*orders;
        let mut overdensity = deposit.overdensity(cells.shape(), &|x, mover, sheet| {
            let Sheet { shifts_cells: [shift_x, shift_y, shift_z], excess_masses } = sheet;
            planes.fill(shift_x, planes.of(times_kx, mover), |_, _| 1.0);
            planes.fill(shift_y, planes.of(plain, mover), |ky, _| ky);
            planes.fill(shift_z, planes.of(plain, mover), |_, kz| kz);
            if let Some(linear) = &linear {
                planes.fill(excess_masses.get_or_insert_default(), planes.of(linear, x), |_, _| start);
            }
        });
        if !like_21cmfast {
            remove_window(&cells, &mut overdensity);
        }
        Ok(Density { grid: cells, redshift, overdensity })
    }
}

/// Σ_{a<b} (t_aa t_bb − t_ab²) in one plane, where t_ab = k_a k_b φ, from that plane's δ, φ and kx φ.
fn second_order_source<'a>(
    planes: &Planes,
    [delta, plain, times_kx]: [&[Complex32]; 3],
    [source, first, second]: &'a mut [Vec<f32>; 3],
) -> &'a [f32] {
    planes.fill(source, delta, |_, _| 1.0);
    planes.fill(first, plain, |ky, _| ky * ky);
    planes.fill(second, plain, |_, kz| kz * kz);
    for ((source, yy), zz) in source.iter_mut().zip(&*first).zip(&*second) {
        // The trace is δ, which gives t_xx.
        *source = (*source - yy - zz) * (yy + zz) + yy * zz;
    }
    let mut subtract = |shear: &[f32]| source.iter_mut().zip(shear).for_each(|(source, t)| *source -= t * t);
    planes.fill(first, times_kx, |ky, _| ky);
    subtract(first);
    planes.fill(first, times_kx, |_, kz| kz);
    subtract(first);
    planes.fill(first, plain, |ky, kz| ky * kz);
    subtract(first);
    source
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
