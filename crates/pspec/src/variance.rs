//! The variance of binned power, for Gaussian modes that the taper, the beam and the image window correlate.
//!
//! Two modes whose amplitudes have the correlation ρ have powers with the covariance `P P′ |ρ|²`. Here ρ is the product
//! of a factor between rows (the taper's, between delays) and one between cells. The latter differs for sky and
//! noise, so each row has a sky fraction.

use ndarray::{Array2, ArrayRef2, ArrayView2, s};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;
use spinflip_tasks::vectorised;

use crate::Footprint;
use crate::binning::{Rings, Shells, overlap};
use crate::plane::reach_of;
use crate::sky_fraction::Adjacent;
use crate::vectors::row_of;

/// Cells in one parallel task. It is fixed so that sums do not depend on the threads.
const TASK_CELLS: usize = 1024;
/// Delays whose sums stay in registers together.
const STRIP: usize = 16;

/// Which cells of a half plane are correlated, directly or through a twin across the plane's edge.
#[derive(Clone, Debug)]
pub(crate) struct Neighbours {
    /// The correlation of sky and of noise at each offset.
    correlations: Vec<[Complex64; 2]>,
    /// For each cell, the cell and offset indices of itself and of its later neighbours.
    lists: Vec<Vec<[u32; 2]>>,
    /// Those of them that lie in the same ring.
    in_ring: Vec<Vec<[u32; 2]>>,
    pub adjacent: Vec<Adjacent>,
}

/// What is known of the modes of one row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowState {
    /// The part of the power that is correlated between cells as the sky is.
    pub sky_fraction: f64,
    /// The part of the power that two cubes share; 1 for a cube with itself.
    pub coherence: f64,
}

impl RowState {
    /// Noise alone, in a cube with itself.
    pub const NOISE: Self = Self { sky_fraction: 0.0, coherence: 1.0 };
}

/// The modes whose binned power's variance is wanted.
pub(crate) struct Modes<'a> {
    /// The powers of the two cubes that are multiplied, `[cell, row]`.
    pub powers: [ArrayView2<'a, f64>; 2],
    /// Whether the powers are measured, so that their products hold the covariance once more than expected ones do.
    pub is_measured: bool,
    pub rows: &'a [RowState],
    /// For each row, `Cov(P, P′) / (P P′)` in one cell with the rows from `reach` below it to `reach` above.
    pub row_coupling: ArrayView2<'a, f64>,
}

impl Neighbours {
    pub fn new(grid: &Grid, footprint: &Footprint, cell_weights: &[f64], cell_rings: &[Option<usize>]) -> Self {
        let (lattice, offsets) = (grid.lattice(), footprint.correlated_offsets());
        let reach = reach_of(lattice);
        let place = |i: i32, j: i32| [(reach + i) as usize, j as usize];
        let mut cells = Array2::from_elem((2 * reach as usize + 1, reach as usize + 1), None);
        lattice.iter().zip(0_u32..).for_each(|(&[i, j], cell)| cells[place(i, j)] = Some(cell));
        let cell_at = |i: i32, j: i32| *cells.get(place(i, j))?;
        let list_of = |(&[i, j], cell): (&[i32; 2], u32)| {
            let neighbour = |(&[di, dj], offset): (&[i32; 2], u32)| {
                cell_at(i + di, j + dj).or_else(|| cell_at(-i - di, -j - dj)).map(|other| [other, offset])
            };
            offsets.iter().zip(0..).filter_map(neighbour).filter(|&[other, _]| other >= cell).collect()
        };
        let correlation = |offset: [i32; 2]| [footprint.sky_correlation(offset), footprint.noise_correlation(offset)];
        let adjacent = Adjacent::of_cells(lattice, cell_at, correlation, cell_weights);
        let correlations = offsets.iter().copied().map(correlation).collect();
        let lists: Vec<Vec<[u32; 2]>> = lattice.iter().zip(0..).map(list_of).collect();
        let in_ring = (lists.iter().zip(cell_rings))
            .map(|(list, ring)| {
                list.iter().copied().filter(|&[other, _]| cell_rings[other as usize] == *ring).collect()
            })
            .collect();
        Self { correlations, lists, in_ring, adjacent }
    }

    /// The standard deviation of each shell's mean.
    pub fn shell_errors(&self, shells: &Shells, modes: &Modes) -> Vec<f64> {
        let terms = Terms::new(self, shells, modes);
        let variances = self.sum_over_cells(
            (shells.counts.len(), terms.strips * STRIP),
            #[inline(always)]
            |cell, variances, sums| {
                terms.sum(cell, &self.lists[cell], sums);
                sums.iter_mut().zip(row_of(&modes.powers[0], cell)).for_each(|(sum, power)| *sum *= power);
                shells.add_cell(cell, sums, variances);
            },
        );
        shells.blank_empty(variances.into_iter().map(f64::sqrt))
    }

    /// The same for white noise whose level in each cell, `power`, is estimated from this many samples.
    pub fn level_errors(&self, shells: &Shells, power: &ArrayRef2<f64>, samples: f64) -> Vec<f64> {
        let bins = shells.counts.len();
        let mut parts = vec![0.0; power.nrows() * bins];
        for (cell, part) in parts.chunks_mut(bins).enumerate() {
            shells.add_cell(cell, row_of(power, cell), part);
        }
        let parts = ArrayView2::from_shape((power.nrows(), bins), &parts).expect("each cell has a part in each bin");
        let rows = vec![RowState::NOISE; bins];
        let coupling = Array2::from_elem((bins, 1), samples.recip());
        let modes = Modes { powers: [parts; 2], is_measured: true, rows: &rows, row_coupling: coupling.view() };
        let all = vec![(0, 1.0, 0..bins); power.nrows()];
        shells.blank_empty(self.row_errors(&self.lists, &all, 1, &modes))
    }

    /// The standard deviation of the mean of each `[row, ring]`. Cells of other rings, and other rows, add nothing.
    pub fn ring_errors(&self, rings: &Rings, modes: &Modes) -> Array2<f64> {
        rings.over_totals(&self.row_errors(&self.in_ring, &rings.cells, rings.totals.nrows(), modes))
    }

    /// The standard deviation of the weighted sum in each `[ring, row]`, for `cells` as [`Rings`] has them.
    fn row_errors(
        &self,
        lists: &[Vec<[u32; 2]>],
        cells: &[(usize, f64, std::ops::Range<usize>)],
        rings: usize,
        modes: &Modes,
    ) -> Vec<f64> {
        let (rows, own) = (modes.rows.len(), modes.row_coupling.ncols() / 2);
        let factors = self.factors(modes.row_coupling.slice(s![.., own..=own]), modes);
        let variances = self.sum_over_cells(
            (rings * rows, 0),
            #[inline(always)]
            |cell, variances, _| {
                let ((ring, weight, kept), here) = (&cells[cell], row_of(&modes.powers[0], cell));
                for &[other, offset] in &lists[cell] {
                    let (_, other_weight, other_kept) = &cells[other as usize];
                    let (both, scale) = (overlap(kept, other_kept), multiplicity(cell, other) * weight * other_weight);
                    let there = &row_of(&modes.powers[1], other as usize)[both.clone()];
                    let terms =
                        here[both.clone()].iter().zip(there).zip(&row_of(&factors[offset as usize], 0)[both.clone()]);
                    for (variance, ((here, there), factor)) in variances[ring * rows..][both].iter_mut().zip(terms) {
                        *variance += scale * factor * here * there;
                    }
                }
            },
        );
        variances.into_iter().map(f64::sqrt).collect()
    }

    /// The [`covariance_factors`] of each offset.
    fn factors(&self, coupling: ArrayView2<f64>, modes: &Modes) -> Vec<Array2<f64>> {
        self.correlations.iter().map(|&pair| covariance_factors(pair, coupling, modes)).collect()
    }

    /// The `count` sums to which `add(cell, sums, scratch)` adds for each cell.
    fn sum_over_cells(
        &self,
        (count, scratch): (usize, usize),
        add: impl Fn(usize, &mut [f64], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let task = |task: usize| {
            let (mut sums, mut scratch) = (vec![0.0; count], vec![0.0; scratch]);
            vectorised(
                #[inline(always)]
                || {
                    for cell in task * TASK_CELLS..self.lists.len().min((task + 1) * TASK_CELLS) {
                        add(cell, &mut sums, &mut scratch);
                    }
                },
            );
            sums
        };
        let parts: Vec<Vec<f64>> = (0..self.lists.len().div_ceil(TASK_CELLS)).into_par_iter().map(task).collect();
        (0..count).map(|index| parts.iter().map(|part| part[index]).sum()).collect()
    }
}

/// Another cell counts twice, since its own list lacks this one.
#[inline(always)]
fn multiplicity(cell: usize, other: u32) -> f64 {
    if other as usize == cell { 1.0 } else { 2.0 }
}

/// What the covariances between the modes of the shells are made of.
///
/// The modes of all cells follow one another, between margins. A strip that runs past the end of its cell meets
/// factors of zero there.
struct Terms {
    rows: usize,
    lags: usize,
    strips: usize,
    /// Each mode's bin.
    bins: Vec<u32>,
    /// Its power times its share in the bin.
    shared: Vec<f64>,
    /// `[offset][strip][lag]`.
    factors: Vec<[f64; STRIP]>,
}

impl Terms {
    fn new(neighbours: &Neighbours, shells: &Shells, modes: &Modes) -> Self {
        let ((cells, rows), lags) = (shells.shares.dim(), modes.row_coupling.ncols());
        let (strips, length) = (rows.div_ceil(STRIP), cells * rows + lags + STRIP);
        let (mut bins, mut shared) = (vec![u32::MAX; length], vec![0.0; length]);
        for cell in 0..cells {
            let start = lags / 2 + cell * rows;
            let (shares, powers) = (row_of(&shells.shares, cell), row_of(&modes.powers[1], cell));
            for (bin, run) in (0..).zip(row_of(&shells.runs, cell)) {
                for row in run.clone() {
                    (bins[start + row], shared[start + row]) = (bin, shares[row] * powers[row]);
                }
            }
        }
        let mut factors = Vec::new();
        for by_lag in neighbours.factors(modes.row_coupling.slice(s![..rows, ..]), modes) {
            let factor = |lag: usize, row: usize| {
                let is_inside = row < rows && (lags / 2..rows + lags / 2).contains(&(row + lag));
                if is_inside { by_lag[[lag, row]] } else { 0.0 }
            };
            for strip in 0..strips {
                factors.extend((0..lags).map(|lag| std::array::from_fn(|row| factor(lag, strip * STRIP + row))));
            }
        }
        Self { rows, lags, strips, bins, shared, factors }
    }

    /// For each row of `cell`, the sum over the modes of the listed cells that share its bin.
    #[inline(always)]
    fn sum(&self, cell: usize, list: &[[u32; 2]], sums: &mut [f64]) {
        let span = self.lags + STRIP - 1;
        for (strip, sums) in sums.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
            let own = &self.bins[self.lags / 2 + cell * self.rows + strip * STRIP..][..STRIP];
            let mut total = [0.0; STRIP];
            for &[other, offset] in list {
                let (start, count) = (other as usize * self.rows + strip * STRIP, multiplicity(cell, other));
                let modes = self.bins[start..][..span]
                    .array_windows::<STRIP>()
                    .zip(self.shared[start..][..span].array_windows::<STRIP>());
                let factors = &self.factors[(offset as usize * self.strips + strip) * self.lags..];
                for ((bins, shared), factors) in modes.zip(factors) {
                    for row in 0..STRIP {
                        let term = count * shared[row] * factors[row];
                        total[row] += if bins[row] == own[row] { term } else { 0.0 };
                    }
                }
            }
            *sums = total;
        }
    }
}

/// For cells with these correlations of sky and noise, the covariance over the product of the powers, `[lag, row]`.
fn covariance_factors([sky, noise]: [Complex64; 2], coupling: ArrayView2<f64>, modes: &Modes) -> Array2<f64> {
    let (rows, lags) = coupling.dim();
    Array2::from_shape_fn((lags, rows), |(lag, row)| {
        let (here, there) = (modes.rows[row], modes.rows[(row + lag).saturating_sub(lags / 2).min(rows - 1)]);
        let (fraction, coherence) =
            (here.sky_fraction.midpoint(there.sky_fraction), here.coherence.midpoint(there.coherence));
        let within = (fraction * sky + (1.0 - fraction) * noise).norm_sqr();
        let shared_sky = fraction.min(coherence);
        let between = (shared_sky * sky + (coherence - shared_sky) * noise).norm_sqr();
        let coupling = coupling[[row, lag]];
        coupling * within.midpoint(between) / if modes.is_measured { 1.0 + coupling * between } else { 1.0 }
    })
}
