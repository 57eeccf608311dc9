//! The variance of binned power, for Gaussian modes that the taper, the beam and the image window correlate.
//!
//! Two modes whose amplitudes have the correlation ρ have powers with the covariance `P P′ |ρ|²`. Here ρ is the product
//! of a factor between rows (the taper's, between delays) and one between cells. The latter differs for sky and
//! noise, so each row has a sky fraction, which is measured from the correlation between adjacent cells.

use ndarray::{Array2, ArrayView1, ArrayView2, Zip, s};
use num_complex::Complex64;
use pulp::Arch;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;

use crate::Footprint;
use crate::binning::Binning;

/// Cells in one parallel task. It is fixed so that sums do not depend on the threads.
const TASK_CELLS: usize = 256;

/// The cells that are one step apart in u, or in v.
#[derive(Clone, Debug)]
struct Adjacent {
    /// Their correlation, of sky and of noise.
    correlation: [Complex64; 2],
    /// Two cells and their weight.
    pairs: Vec<(u32, u32, f64)>,
}

/// Which cells of a half plane are correlated, directly or through a twin across the plane's edge.
#[derive(Clone, Debug)]
pub(crate) struct Neighbours {
    /// The correlation of sky and of noise at each offset.
    correlations: Vec<[Complex64; 2]>,
    /// For each cell, the cell and offset indices of itself and of its later neighbours.
    lists: Vec<Vec<[u32; 2]>>,
    /// Those of them that lie in the same ring.
    in_ring: Vec<Vec<[u32; 2]>>,
    adjacent: [Adjacent; 2],
}

/// What is known of the modes of one row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowState {
    /// The part of the power that is correlated between cells as the sky is.
    pub sky_fraction: f64,
    /// The part of the power that two cubes share; 1 for a cube with itself.
    pub coherence: f64,
}

/// The modes whose binned power's variance is wanted.
pub(crate) struct Modes<'a> {
    /// The powers of the two cubes that are multiplied, `[row, cell]`.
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
        let reach = lattice.iter().flatten().map(|index| index.abs()).max().unwrap_or(0);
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
        let adjacent = [[1, 0], [0, 1]].map(|[di, dj]| {
            let pair = |(&[i, j], cell): (&[i32; 2], u32)| {
                let other = cell_at(i + di, j + dj)?;
                Some((cell, other, cell_weights[cell as usize].min(cell_weights[other as usize])))
            };
            Adjacent { correlation: correlation([di, dj]), pairs: lattice.iter().zip(0..).filter_map(pair).collect() }
        });
        let correlations = offsets.iter().copied().map(correlation).collect();
        let lists: Vec<Vec<[u32; 2]>> = lattice.iter().zip(0..).map(list_of).collect();
        let in_ring = (lists.iter().zip(cell_rings))
            .map(|(list, ring)| {
                list.iter().copied().filter(|&[other, _]| cell_rings[other as usize] == *ring).collect()
            })
            .collect();
        Self { correlations, lists, in_ring, adjacent }
    }

    /// The least-squares mixture of the sky's and the noise's correlation that adjacent cells of `rows` show.
    pub fn sky_fraction<'a>(&self, rows: impl Iterator<Item = ArrayView1<'a, Complex64>>) -> f64 {
        let (mut seen, mut if_all_sky) = (0.0, 0.0);
        for row in rows {
            let row = row.to_slice().expect("the array is in row-major order");
            for Adjacent { correlation: [sky, noise], pairs } in &self.adjacent {
                // Both parts of each product have a sum of their own, so that they pair up in vectors.
                let [mut along, mut across, mut squares] = [[0.0; 2]; 3];
                for &(cell, other, weight) in pairs {
                    let [here, there] = [cell, other].map(|at| [row[at as usize].re, row[at as usize].im]);
                    for part in 0..2 {
                        along[part] += weight * here[part] * there[part];
                        across[part] += weight * here[part] * there[1 - part];
                        squares[part] += weight * (here[part] * here[part] + there[part] * there[part]);
                    }
                }
                let (product, power) =
                    (Complex64::new(along[0] + along[1], across[0] - across[1]), squares[0].midpoint(squares[1]));
                seen += ((sky - noise).conj() * (product - noise * power)).re;
                if_all_sky += (sky - noise).norm_sqr() * power;
            }
        }
        if if_all_sky > 0.0 { (seen / if_all_sky).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// The standard deviation of each bin's mean.
    pub fn errors(&self, binning: &Binning, modes: &Modes) -> Vec<f64> {
        self.errors_over(&self.lists, modes.row_coupling, binning, modes)
    }

    /// The same for bins that each lie in one ring and one row, so that other neighbours add nothing.
    pub fn ring_errors(&self, binning: &Binning, modes: &Modes) -> Vec<f64> {
        let own = modes.row_coupling.ncols() / 2;
        self.errors_over(&self.in_ring, modes.row_coupling.slice(s![.., own..=own]), binning, modes)
    }

    fn errors_over(
        &self,
        lists: &[Vec<[u32; 2]>],
        coupling: ArrayView2<f64>,
        binning: &Binning,
        modes: &Modes,
    ) -> Vec<f64> {
        let (rows, reach) = (binning.used_rows, coupling.ncols() / 2);
        let coupling = coupling.slice(s![..rows, ..]);
        let factors: Vec<_> = self.correlations.iter().map(|&pair| covariance_factors(pair, coupling, modes)).collect();
        // Rows run fastest here, with a margin of empty ones at both ends, so that the inner loop is a plain one.
        let (used, inner) = (s![..rows, ..], s![.., reach..reach + rows]);
        let mut bins = Array2::from_elem((lists.len(), rows + 2 * reach), -1.0);
        let mut shared = Array2::zeros(bins.dim());
        bins.slice_mut(inner).zip_mut_with(&binning.bins.slice(used).t(), |place, &bin| *place = f64::from(bin));
        Zip::from(shared.slice_mut(inner))
            .and(binning.shares.slice(used).t())
            .and(modes.powers[1].slice(used).t())
            .for_each(|place, share, power| *place = share * power);

        let terms = Terms { bins, shared, factors };
        let task = |(index, lists): (usize, &[Vec<[u32; 2]>])| {
            let (mut variances, mut sums) = (vec![0.0; binning.counts.len() + 1], vec![0.0; rows]);
            for (cell, list) in (index * TASK_CELLS..).zip(lists) {
                Arch::new().dispatch(
                    #[inline(always)]
                    || terms.sum(cell, list, &mut sums),
                );
                let (shares, powers) = (binning.shares.column(cell), modes.powers[0].column(cell));
                for (row, (sum, &bin)) in sums.iter().zip(&row_of(&terms.bins, cell)[reach..]).enumerate() {
                    variances[bin as usize] += shares[row] * powers[row] * sum;
                }
            }
            variances
        };
        let parts: Vec<Vec<f64>> = lists.par_chunks(TASK_CELLS).enumerate().map(task).collect();
        let error = |bin: usize| parts.iter().map(|part| part[bin]).sum::<f64>().sqrt();
        binning.blank_empty((0..binning.counts.len()).map(error).collect())
    }
}

/// What the covariances between modes are made of.
struct Terms {
    /// Each mode's bin, `[cell, row]`, between margins.
    bins: Array2<f64>,
    /// Its power times its share in the bin.
    shared: Array2<f64>,
    /// The [`covariance_factors`] of each offset.
    factors: Vec<Array2<f64>>,
}

impl Terms {
    /// For each row of `cell`, the sum over the modes of the listed cells that share its bin. Another cell counts
    /// twice, since its own list lacks this one.
    #[inline(always)]
    fn sum(&self, cell: usize, list: &[[u32; 2]], sums: &mut [f64]) {
        let lags = self.bins.ncols() - sums.len() + 1;
        let own_bins = &row_of(&self.bins, cell)[lags / 2..];
        sums.fill(0.0);
        for &[other, offset] in list {
            let (bins, shared) = (row_of(&self.bins, other as usize), row_of(&self.shared, other as usize));
            let count = if other as usize == cell { 1.0 } else { 2.0 };
            for lag in 0..lags {
                let others = bins[lag..].iter().zip(&shared[lag..]).zip(row_of(&self.factors[offset as usize], lag));
                for ((sum, own), ((bin, power), factor)) in sums.iter_mut().zip(own_bins).zip(others) {
                    let term = count * power * factor;
                    *sum += if bin == own { term } else { 0.0 };
                }
            }
        }
    }
}

#[inline(always)]
pub(crate) fn row_of(array: &Array2<f64>, row: usize) -> &[f64] {
    &array.as_slice().expect("the array is in row-major order")[row * array.ncols()..][..array.ncols()]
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
