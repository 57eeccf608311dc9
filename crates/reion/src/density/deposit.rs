//! From displaced particles to a density on the grid, by cloud-in-cell.

use std::sync::Mutex;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_fourier::{PeriodicBox, RealFft};

use crate::extremes::extremes;

/// A cell's mean mass, in the whole numbers in which sheets are added. Their sum is the same in any order.
const MEAN_MASS: f32 = (1_u64 << 32) as f32;

/// How particles become a density.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deposit {
    /// Eight particles to a cell, each with its own displacement, and the cloud-in-cell window divided out. The
    /// power is right to a few per cent up to 3/4 of the Nyquist wavenumber.
    #[serde(rename = "corrected")]
    Corrected,
    /// As 21cmFAST: 27 particles to a cell share one smoothed displacement, and the window stays in. Half of the
    /// power is lost by half of the Nyquist wavenumber.
    #[serde(rename = "21cmfast")]
    Like21cmFast,
}

impl std::str::FromStr for Deposit {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(&text.to_lowercase()))
    }
}

impl Deposit {
    /// Particles along each side of a cell.
    pub fn refinement(self) -> usize {
        match self {
            Self::Corrected => 2,
            Self::Like21cmFast => 3,
        }
    }

    /// δ on a grid of `shape`. `fill` sets a plane of particles from its index and that of the plane that moves it.
    pub(super) fn overdensity(self, shape: [usize; 3], fill: &(dyn Fn(usize, usize, &mut Sheet) + Sync)) -> Vec<f32> {
        let ([nx, ny, nz], [sites_x, sites_y, sites_z]) = (shape, shape.map(|cells| self.lattice(cells)));
        let particle_mass = MEAN_MASS / self.refinement().pow(3) as f32;
        let totals: Vec<_> = (0..nx).into_par_iter().map(|_| Mutex::new(vec![0_i64; ny * nz])).collect();
        sites_x.iter().enumerate().par_bridge().for_each_init(Sheet::default, |sheet, (x, &site)| {
            fill(x, site.mover, sheet);
            let (first, slab) = sheet.slab(shape, site, &sites_y, &sites_z);
            for (plane, masses) in (first..).zip(slab.chunks(ny * nz)) {
                let mut totals = totals[plane % nx].lock().expect("adding does not panic");
                totals.iter_mut().zip(masses).for_each(|(total, mass)| *total += (mass * particle_mass) as i64);
            }
        });
        let mut density = vec![0.0; nx * ny * nz];
        density.par_chunks_mut(ny * nz).zip(totals).for_each(|(cells, totals)| {
            let totals = totals.into_inner().expect("adding does not panic");
            cells.iter_mut().zip(totals).for_each(|(cell, total)| *cell = total as f32 / MEAN_MASS - 1.0);
        });
        density
    }

    /// Where each particle along an axis of `cells` starts, and whose displacement it takes.
    fn lattice(self, cells: usize) -> Vec<Site> {
        let refinement = self.refinement();
        let site = |index: usize| {
            let (cell, within) = (index / refinement, (index % refinement) as f32);
            match self {
                Self::Corrected => Site { cell, offset: (within + 0.5) / refinement as f32 - 0.5, mover: index },
                Self::Like21cmFast => {
                    let nearest_cell = (index + refinement / 2) / refinement % cells;
                    Site { cell, offset: within / refinement as f32, mover: nearest_cell * refinement }
                }
            }
        };
        (0..cells * refinement).map(site).collect()
    }
}

/// A particle's start along one axis.
#[derive(Clone, Copy)]
struct Site {
    cell: usize,
    /// From the centre of that cell, in cells.
    offset: f32,
    /// The particle whose displacement this one takes.
    mover: usize,
}

impl Site {
    /// The lower of the two cells that share the moved particle, plus `reach`, and the upper cell's share.
    #[inline(always)]
    fn landing(self, shift_cells: f32, reach: usize) -> (usize, f32) {
        // Adding the reach makes the position positive, so that truncation is the floor.
        let position = self.offset + shift_cells + reach as f32;
        let whole = position as i32;
        (self.cell + whole as usize, position - whole as f32)
    }
}

/// The particles that start in one plane of the fine grid, in row-major order.
#[derive(Default)]
pub(super) struct Sheet {
    pub shifts_cells: [Vec<f32>; 3],
    /// Each mass less 1, if the masses differ.
    pub excess_masses: Option<Vec<f32>>,
}

impl Sheet {
    /// The first plane of cells that the particles reach, and the masses in it and in those after it.
    fn slab(&self, shape: [usize; 3], site_x: Site, sites_y: &[Site], sites_z: &[Site]) -> (usize, Vec<f32>) {
        let [nx, ny, nz] = shape;
        let ranges = self.shifts_cells.each_ref().map(|shifts| extremes(shifts));
        let reach = ranges.as_flattened().iter().fold(0.0_f32, |most, shift| most.max(shift.abs())) as usize + 2;
        let [first, last] = ranges[0].map(|shift| site_x.landing(shift, reach).0);
        let wrapped = |n: usize, stride: usize| -> Vec<usize> {
            (0..=n + 2 * reach).map(|index| (index + reach * (n - 1)) % n * stride).collect()
        };
        let wrap_x: Vec<usize> = (0..last + 2 - first).map(|plane| plane % nx * ny * nz).collect();
        let (wrap_y, wrap_z) = (wrapped(ny, nz), wrapped(nz, 1));

        let mut slab = vec![0.0; wrap_x.len().min(nx) * ny * nz];
        for (j, site_y) in sites_y.iter().enumerate() {
            let row = site_y.mover * sites_z.len();
            let [shift_x, shift_y, shift_z] = self.shifts_cells.each_ref().map(|s| &s[row..][..sites_z.len()]);
            let excess = self.excess_masses.as_ref().map(|masses| &masses[j * sites_z.len()..]);
            for (l, site_z) in sites_z.iter().enumerate() {
                let (x, upper_x) = site_x.landing(shift_x[site_z.mover], reach);
                let (y, upper_y) = site_y.landing(shift_y[site_z.mover], reach);
                let (z, upper_z) = site_z.landing(shift_z[site_z.mover], reach);
                let mass = excess.map_or(1.0, |excess| 1.0 + excess[l]);
                for (plane, share_x) in [(wrap_x[x - first], 1.0 - upper_x), (wrap_x[x - first + 1], upper_x)] {
                    for (line, share_y) in [(wrap_y[y], 1.0 - upper_y), (wrap_y[y + 1], upper_y)] {
                        let share = mass * share_x * share_y;
                        slab[plane + line + wrap_z[z]] += share * (1.0 - upper_z);
                        slab[plane + line + wrap_z[z + 1]] += share * upper_z;
                    }
                }
            }
        }
        ((first + reach * (nx - 1)) % nx, slab)
    }
}

/// Divides out the cloud-in-cell window, Π sinc²(k_a Δ / 2), and floors the few cells that then fall below −1.
pub(super) fn remove_window(grid: &PeriodicBox, overdensity: &mut [f32]) {
    let half_cell = 0.5 * grid.cell_lengths()[0];
    let inverse_window = |k: f64| if k == 0.0 { 1.0 } else { (k * half_cell / (k * half_cell).sin()).powi(2) as f32 };
    let [x, y, z] = grid.wavenumbers().map(|axis| axis.into_iter().map(inverse_window).collect::<Vec<_>>());
    let (fft, norm) = (RealFft::new(&grid.shape()), 1.0 / grid.cell_count() as f32);
    let mut modes = fft.spectrum_of(overdensity);
    grid.for_each_mode(&mut modes, |[i, j, l], _, mode| *mode *= norm * x[i] * y[j] * z[l]);
    fft.inverse(&mut modes, overdensity);
    overdensity.par_iter_mut().for_each(|delta| *delta = delta.max(-1.0));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::RngExt;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sheets_equal_one_pass_over_the_particles(nx in 4..40usize, ny in 4..7usize, most in 0.01..12.0_f32, seed: u64) {
            let (shape, mut rng) = ([nx, ny, 5], spinflip_tasks::stream(seed, "test", 0));
            let count = 8 * nx * ny * 5;
            let shifts_cells = [(); 3].map(|()| (0..count).map(|_| rng.random_range(-most..most)).collect::<Vec<_>>());
            let mut expected = vec![-1.0; count / 8];
            for (particle, corner) in (0..count).flat_map(|particle| (0..8).map(move |corner| (particle, corner))) {
                let start = [particle / (20 * ny), particle / 10 % (2 * ny), particle % 10];
                let (mut cell, mut share) = (0, 0.125);
                for axis in 0..3 {
                    let position = 0.5 * start[axis] as f64 - 0.25 + f64::from(shifts_cells[axis][particle]);
                    let centre = position.floor() + f64::from(corner >> axis & 1);
                    cell = cell * shape[axis] + centre.rem_euclid(shape[axis] as f64) as usize;
                    share *= 1.0 - (position - centre).abs();
                }
                expected[cell] += share;
            }
            let plane = |x: usize| shifts_cells.each_ref().map(|shifts| shifts[20 * ny * x..][..20 * ny].to_vec());
            let fill = |x, _, sheet: &mut Sheet| sheet.shifts_cells = plane(x);
            let found = Deposit::Corrected.overdensity(shape, &fill);
            prop_assert!(found.iter().zip(expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-5));
        }
    }
}
