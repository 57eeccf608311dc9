//! Weighted means over the modes of a cube.
//!
//! Modes are indexed `[cell, row]` here, a row being a delay or a channel, and each cell's are contiguous.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{Array2, ArrayRef2};
use spinflip_fourier::Bins;
use spinflip_tasks::vectorised;

use crate::vectors::{add_scaled, row_of};

/// The rows that two runs share.
#[inline(always)]
pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start).min(a.end);
    start..a.end.min(b.end).max(start)
}

/// Bins that each hold one row of the cells in one ring.
#[derive(Clone, Debug)]
pub(crate) struct Rings {
    /// Each cell's ring, its weight and the rows that count.
    pub cells: Vec<(usize, f64, Range<usize>)>,
    /// The weight in each `[ring, row]`.
    pub totals: Array2<f64>,
}

impl Rings {
    /// `kept(cell)` gives the rows of a cell that count, if it has a ring and a weight.
    pub fn new(
        (count, rows): (usize, usize),
        cell_rings: &[Option<usize>],
        cell_weights: &[f64],
        kept: impl Fn(usize) -> Range<usize>,
    ) -> Self {
        let member = |(cell, &weight): (usize, &f64)| match cell_rings[cell] {
            Some(ring) if weight > 0.0 => (ring, weight, kept(cell)),
            _ => (0, 0.0, 0..0),
        };
        let cells: Vec<_> = cell_weights.iter().enumerate().map(member).collect();
        let mut totals = vec![0.0; count * rows];
        for (ring, weight, kept) in &cells {
            totals[ring * rows..][kept.clone()].iter_mut().for_each(|total| *total += weight);
        }
        Self { cells, totals: Array2::from_shape_vec((count, rows), totals).expect("each bin has a total") }
    }

    /// The weighted mean of each `[row, ring]`; NaN where there is no mode.
    pub fn mean(&self, values: &ArrayRef2<f64>) -> Array2<f64> {
        let (mut sums, rows) = (vec![0.0; self.totals.len()], self.totals.ncols());
        vectorised(
            #[inline(always)]
            || {
                for (cell, (ring, weight, kept)) in self.cells.iter().enumerate() {
                    add_scaled(&mut sums[ring * rows + kept.start..], *weight, &row_of(values, cell)[kept.clone()]);
                }
            },
        );
        self.over_totals(&sums)
    }

    /// Divides sums for each `[ring, row]` by their weight, and turns them to `[row, ring]`.
    pub fn over_totals(&self, sums: &[f64]) -> Array2<f64> {
        let (count, rows) = self.totals.dim();
        Array2::from_shape_fn((rows, count), |(row, ring)| sums[ring * rows + row] / self.totals[[ring, row]])
    }
}

/// The wavenumbers of a cube's modes, in h/Mpc.
pub(crate) struct Wavenumbers<'a> {
    pub k_perp: &'a [f64],
    pub k_par: &'a [f64],
    /// The delays of each cell that have weight and pass the cuts.
    pub kept: &'a [Range<usize>],
}

impl Wavenumbers<'_> {
    fn k(&self, cell: usize, k_par: f64) -> f64 {
        (self.k_perp[cell] * self.k_perp[cell] + k_par * k_par).sqrt()
    }

    /// The lowest and the highest k that are kept, if any is.
    pub fn extent(&self) -> Option<(f64, f64)> {
        let of_cells = self.kept.iter().enumerate().filter(|(_, kept)| !kept.is_empty());
        of_cells
            .map(|(cell, kept)| (self.k(cell, self.k_par[kept.start]), self.k(cell, self.k_par[kept.end - 1])))
            .reduce(|all, own| (all.0.min(own.0), all.1.max(own.1)))
    }

    /// The delays in each `[cell, bin]`. They form a run, since k grows with the delay.
    pub fn runs(&self, edges: &Bins) -> Array2<Range<usize>> {
        let mut runs = Vec::with_capacity(self.kept.len() * edges.count());
        for (cell, kept) in self.kept.iter().enumerate() {
            let below = |edge: f64| self.k_par.partition_point(|&k_par| self.k(cell, k_par) < edge);
            let mut start = below(edges.edges()[0]);
            for &edge in &edges.edges()[1..] {
                let end = below(edge);
                runs.push(overlap(kept, &(start..end)));
                start = end;
            }
        }
        Array2::from_shape_vec((self.kept.len(), edges.count()), runs).expect("each cell has a run in each bin")
    }
}

/// The bins of the spherical spectrum.
#[derive(Clone, Debug)]
pub(crate) struct Shells {
    /// The delays in each `[cell, bin]`.
    pub runs: Array2<Range<usize>>,
    /// Each mode's share in its bin's mean, times its k³ / 2π². The delays beyond these are in no bin.
    pub shares: Array2<f64>,
    /// The number of modes in each bin.
    pub counts: Vec<usize>,
    /// The cube root of each bin's mean k³.
    pub k: Vec<f64>,
}

impl Shells {
    pub fn new(modes: &Wavenumbers<'_>, cell_weights: &[f64], edges: &Bins) -> Self {
        let runs = modes.runs(edges);
        let (mut totals, mut counts, mut used) = (vec![0.0; edges.count()], vec![0; edges.count()], 0);
        for ((cell, bin), run) in runs.indexed_iter().filter(|(_, run)| !run.is_empty()) {
            totals[bin] += cell_weights[cell] * run.len() as f64;
            counts[bin] += run.len();
            used = used.max(run.end);
        }
        let (mut shares, mut mean_cubes) = (Array2::zeros((cell_weights.len(), used)), vec![0.0; edges.count()]);
        for ((cell, bin), run) in runs.indexed_iter() {
            let share = cell_weights[cell] / totals[bin];
            for delay in run.clone() {
                let term = share * modes.k(cell, modes.k_par[delay]).powi(3);
                mean_cubes[bin] += term;
                shares[[cell, delay]] = term / (2.0 * PI * PI);
            }
        }
        let mut shells = Self { runs, shares, counts, k: Vec::new() };
        shells.k = shells.blank_empty(mean_cubes.into_iter().map(f64::cbrt));
        shells
    }

    /// Each bin's mean Δ²; NaN for an empty bin.
    pub fn mean(&self, power: &ArrayRef2<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.counts.len()];
        (0..self.runs.nrows()).for_each(|cell| self.add_cell(cell, row_of(power, cell), &mut sums));
        self.blank_empty(sums)
    }

    /// Adds one cell's part to the mean of each bin.
    #[inline(always)]
    pub fn add_cell(&self, cell: usize, power: &[f64], sums: &mut [f64]) {
        let shares = row_of(&self.shares, cell);
        for (sum, run) in sums.iter_mut().zip(row_of(&self.runs, cell)) {
            for delay in run.clone() {
                *sum += shares[delay] * power[delay];
            }
        }
    }

    /// Marks the empty bins with NaN.
    pub fn blank_empty(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        values.into_iter().zip(&self.counts).map(|(value, &count)| if count > 0 { value } else { f64::NAN }).collect()
    }
}
