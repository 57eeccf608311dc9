//! The variance of binned power, for Gaussian modes that the taper, the beam and the image window correlate.
//!
//! Two modes whose amplitudes have the correlation ρ have powers with the covariance `P P′ |ρ|²`. Here ρ is the product
//! of a factor between rows (the taper's, between delays) and one between cells. The latter differs for sky and
//! noise, so each row has a sky fraction, which is measured from the correlation between adjacent cells.

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;

use crate::Footprint;
use crate::binning::Binning;

/// Cells in one parallel task. It is fixed so that sums do not depend on the threads.
const TASK_CELLS: usize = 256;

/// Two cells and their weight.
type Pair = (u32, u32, f64);

/// Which cells of a half plane are correlated, directly or through a twin across the plane's edge.
#[derive(Clone, Debug)]
pub(crate) struct Neighbours {
    /// The correlation of sky and of noise at each offset.
    correlations: Vec<[Complex64; 2]>,
    /// For each cell, its neighbours' cell and offset indices; it is its own neighbour too.
    lists: Vec<Vec<[u32; 2]>>,
    /// For one step in u and one in v: the correlation of sky and of noise, and the cells that are so apart.
    adjacent: [([Complex64; 2], Vec<Pair>); 2],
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

impl Modes<'_> {
    /// The same modes for bins that each lie in one row, to which the coupling between rows adds nothing.
    pub fn within_rows(&self) -> Modes<'_> {
        let own = self.row_coupling.ncols() / 2;
        let powers = [self.powers[0].view(), self.powers[1].view()];
        Modes {
            powers,
            is_measured: self.is_measured,
            rows: self.rows,
            row_coupling: self.row_coupling.slice(s![.., own..=own]),
        }
    }
}

impl Neighbours {
    pub fn new(grid: &Grid, footprint: &Footprint, cell_weights: &[f64]) -> Self {
        let (lattice, offsets) = (grid.lattice(), footprint.correlated_offsets());
        let reach = lattice.iter().flatten().map(|index| index.abs()).max().unwrap_or(0);
        let place = |i: i32, j: i32| [(reach + i) as usize, j as usize];
        let mut cells = Array2::from_elem((2 * reach as usize + 1, reach as usize + 1), None);
        lattice.iter().zip(0_u32..).for_each(|(&[i, j], cell)| cells[place(i, j)] = Some(cell));
        let cell_at = |i: i32, j: i32| *cells.get(place(i, j))?;
        let list_of = |&[i, j]: &[i32; 2]| {
            let neighbour = |(&[di, dj], offset): (&[i32; 2], u32)| {
                cell_at(i + di, j + dj).or_else(|| cell_at(-i - di, -j - dj)).map(|other| [other, offset])
            };
            offsets.iter().zip(0..).filter_map(neighbour).collect()
        };
        let correlation = |offset: [i32; 2]| [footprint.sky_correlation(offset), footprint.noise_correlation(offset)];
        let adjacent = [[1, 0], [0, 1]].map(|[di, dj]| {
            let pair = |(&[i, j], cell): (&[i32; 2], u32)| {
                let other = cell_at(i + di, j + dj)?;
                Some((cell, other, cell_weights[cell as usize].min(cell_weights[other as usize])))
            };
            (correlation([di, dj]), lattice.iter().zip(0..).filter_map(pair).collect())
        });
        let correlations = offsets.iter().copied().map(correlation).collect();
        Self { correlations, lists: lattice.iter().map(list_of).collect(), adjacent }
    }

    /// The least-squares mixture of the sky's and the noise's correlation that adjacent cells of `rows` show.
    pub fn sky_fraction<'a>(&self, rows: impl Iterator<Item = ArrayView1<'a, Complex64>>) -> f64 {
        let (mut seen, mut if_all_sky) = (0.0, 0.0);
        for row in rows {
            let row = row.to_slice().expect("the array is in row-major order");
            for ([sky, noise], pairs) in &self.adjacent {
                let (mut product, mut power) = (Complex64::ZERO, 0.0);
                for &(cell, other, weight) in pairs {
                    let (here, there) = (row[cell as usize], row[other as usize]);
                    product += weight * there * here.conj();
                    power += 0.5 * weight * (here.norm_sqr() + there.norm_sqr());
                }
                seen += ((sky - noise).conj() * (product - noise * power)).re;
                if_all_sky += (sky - noise).norm_sqr() * power;
            }
        }
        if if_all_sky > 0.0 { (seen / if_all_sky).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// The standard deviation of each bin's mean.
    pub fn errors(&self, binning: &Binning, modes: &Modes) -> Vec<f64> {
        let (rows, lags) = modes.row_coupling.dim();
        // Rows run fastest here, with a margin of empty ones at both ends, so that the inner loop is a plain one.
        let by_cell = |fill: f64, value: &dyn Fn((usize, usize)) -> f64| {
            Array2::from_shape_fn((self.lists.len(), rows + lags - 1), |(cell, place)| {
                place.checked_sub(lags / 2).filter(|&row| row < rows).map_or(fill, |row| value((row, cell)))
            })
        };
        let bins = by_cell(-1.0, &|mode| f64::from(binning.bins[mode]));
        let shared = by_cell(0.0, &|mode| binning.shares[mode] * modes.powers[1][mode]);
        let factors: Vec<Array2<f64>> = self.correlations.iter().map(|&pair| covariance_factors(pair, modes)).collect();

        let task = |(index, lists): (usize, &[Vec<[u32; 2]>])| {
            let (mut variances, mut sums) = (vec![0.0; binning.counts.len() + 1], vec![0.0; rows]);
            for (cell, list) in (index * TASK_CELLS..).zip(lists) {
                sums.fill(0.0);
                let own_bins = &row_of(&bins, cell)[lags / 2..];
                for &[other, offset] in list {
                    let (bins, shared) = (row_of(&bins, other as usize), row_of(&shared, other as usize));
                    for lag in 0..lags {
                        let others = bins[lag..].iter().zip(&shared[lag..]).zip(row_of(&factors[offset as usize], lag));
                        for ((sum, own), ((bin, power), factor)) in sums.iter_mut().zip(own_bins).zip(others) {
                            let term = power * factor;
                            *sum += if bin == own { term } else { 0.0 };
                        }
                    }
                }
                for (row, sum) in sums.iter().enumerate() {
                    let mode = (row, cell);
                    variances[binning.bins[mode] as usize] += binning.shares[mode] * modes.powers[0][mode] * sum;
                }
            }
            variances
        };
        let parts: Vec<Vec<f64>> = self.lists.par_chunks(TASK_CELLS).enumerate().map(task).collect();
        let error = |bin: usize| parts.iter().map(|part| part[bin]).sum::<f64>().sqrt();
        binning.blank_empty((0..binning.counts.len()).map(error).collect())
    }
}

fn row_of(array: &Array2<f64>, row: usize) -> &[f64] {
    array.row(row).to_slice().expect("the array is in row-major order")
}

/// For cells with these correlations of sky and noise, the covariance over the product of the powers, `[lag, row]`.
fn covariance_factors([sky, noise]: [Complex64; 2], modes: &Modes) -> Array2<f64> {
    let (rows, lags) = modes.row_coupling.dim();
    Array2::from_shape_fn((lags, rows), |(lag, row)| {
        let (here, there) = (modes.rows[row], modes.rows[(row + lag).saturating_sub(lags / 2).min(rows - 1)]);
        let (fraction, coherence) =
            (here.sky_fraction.midpoint(there.sky_fraction), here.coherence.midpoint(there.coherence));
        let within = (fraction * sky + (1.0 - fraction) * noise).norm_sqr();
        let shared_sky = fraction.min(coherence);
        let between = (shared_sky * sky + (coherence - shared_sky) * noise).norm_sqr();
        let coupling = modes.row_coupling[[row, lag]];
        coupling * within.midpoint(between) / if modes.is_measured { 1.0 + coupling * between } else { 1.0 }
    })
}
