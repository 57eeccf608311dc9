//! One pass over a cube, in blocks of cells that stay in the cache: its powers in each channel and at each delay.

use ndarray::{Array2, Array3, ArrayView2, Axis};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_fourier::ComplexFft;
use spinflip_tasks::vectorised;

use crate::sky_fraction::{Adjacent, SkySums};

/// Cells in one parallel task. It is fixed so that sums do not depend on the threads.
const BLOCK_CELLS: usize = 1024;
/// Cells that are tapered and transformed together.
const BATCH_CELLS: usize = 16;

/// A cube with no gap, as the cells' values at each slot.
pub(crate) type Slots<'a> = Vec<&'a [Complex64]>;

/// The powers of one cube, or of two and then across them, with what adjacent cells show of the sky.
pub(crate) struct Products {
    /// `[cell, product, row]`.
    pub values: Array3<f64>,
    pub sky: Vec<SkySums>,
}

impl Products {
    /// The powers of the first and of the last cube, `[cell, row]`.
    pub fn powers(&self) -> [ArrayView2<'_, f64>; 2] {
        [0, usize::from(self.is_cross())].map(|cube| self.values.index_axis(Axis(1), cube))
    }

    /// The real part of their product.
    pub fn cross(&self) -> ArrayView2<'_, f64> {
        self.values.index_axis(Axis(1), self.values.dim().1 - 1)
    }

    pub fn is_cross(&self) -> bool {
        self.values.dim().1 > 1
    }
}

/// The tapered transform along frequency.
#[derive(Clone)]
pub(crate) struct Transform {
    pub taper: Vec<f64>,
    /// From the squared transform of a tapered cell, in K², to power.
    pub normalisation: f64,
    fft: ComplexFft<f64>,
}

impl Transform {
    pub fn new(taper: Vec<f64>, normalisation: f64) -> Self {
        Self { fft: ComplexFft::over_axes(&[BATCH_CELLS, taper.len()], [1]), taper, normalisation }
    }

    /// The positive delays below Nyquist.
    fn delays(&self) -> usize {
        self.taper.len().div_ceil(2) - 1
    }

    /// The power of one cube, `[cell, delay]`.
    pub fn power(&self, cube: &Slots<'_>) -> Array2<f64> {
        const TASK_CELLS: usize = 8 * BATCH_CELLS;
        let (slots, delays, cells) = (self.taper.len(), self.delays(), cube[0].len());
        let mut power = vec![0.0; cells * delays];
        power.par_chunks_mut(TASK_CELLS * delays).enumerate().for_each(|(task, power)| {
            let cells: Vec<usize> = (task * TASK_CELLS..).take(power.len() / delays).collect();
            let mut values = gather(cube, &cells);
            self.apply(&mut values);
            for (power, values) in power.chunks_exact_mut(delays).zip(values.chunks_exact(slots)) {
                self.fold(values, values, power);
            }
        });
        Array2::from_shape_vec((cells, delays), power).expect("each cell has each delay")
    }

    /// The products of one cube or two: at each slot in K², and at each delay as power.
    pub fn products(&self, cubes: &[Slots<'_>], adjacent: &[Adjacent]) -> [Products; 2] {
        let (slots, delays, cells) = (self.taper.len(), self.delays(), adjacent.len());
        let pairs = &[[0, 0], [1, 1], [0, 1]][..2 * cubes.len() - 1];
        let [mut by_slot, mut by_delay] = [slots, delays].map(|rows| vec![0.0; cells * pairs.len() * rows]);
        let task = |(task, (by_slot, by_delay)): (usize, (&mut [f64], &mut [f64]))| {
            let block = Block::new(adjacent, task * BLOCK_CELLS);
            let mut values: Vec<_> = cubes.iter().map(|cube| gather(cube, &block.cells)).collect();
            let at_slots = block.scan(&values, pairs, by_slot, slots, multiply);
            values.iter_mut().for_each(|values| self.apply(values));
            let at_delays = block.scan(
                &values,
                pairs,
                by_delay,
                slots,
                #[inline(always)]
                |a, b, power| self.fold(a, b, power),
            );
            [at_slots, at_delays]
        };
        let block_rows = BLOCK_CELLS * pairs.len();
        let blocks = by_slot.par_chunks_mut(block_rows * slots).zip(by_delay.par_chunks_mut(block_rows * delays));
        let parts: Vec<[Vec<SkySums>; 2]> = blocks.enumerate().map(task).collect();
        let total = |domain: usize, slot: usize| parts.iter().map(|part| part[domain][slot]).sum::<SkySums>();
        let folded = (1..=delays).map(|delay| [delay, slots - delay].map(|slot| total(1, slot)).into_iter().sum());
        [(by_slot, (0..slots).map(|slot| total(0, slot)).collect::<Vec<_>>()), (by_delay, folded.collect())].map(
            |(values, sky)| Products {
                values: Array3::from_shape_vec((cells, pairs.len(), sky.len()), values).expect("it was made so"),
                sky,
            },
        )
    }

    /// The plain transform of one real spectrum.
    pub fn untapered(&self, values: &[f64]) -> Vec<Complex64> {
        let mut batch: Vec<Complex64> = values.iter().map(Complex64::from).collect();
        batch.resize(BATCH_CELLS * values.len(), Complex64::ZERO);
        self.fft.forward(&mut batch);
        batch.truncate(values.len());
        batch
    }

    /// Transforms whole batches of cells, `[cell, slot]`.
    fn apply(&self, values: &mut [Complex64]) {
        for batch in values.chunks_exact_mut(BATCH_CELLS * self.taper.len()) {
            for cell in batch.chunks_exact_mut(self.taper.len()) {
                cell.iter_mut().zip(&self.taper).for_each(|(value, taper)| *value *= taper);
            }
            self.fft.forward(batch);
        }
    }

    /// The power across two transforms: the mean of each delay and its negative.
    #[inline(always)]
    fn fold(&self, a: &[Complex64], b: &[Complex64], power: &mut [f64]) {
        let (slots, delays, scale) = (a.len(), power.len(), 0.5 * self.normalisation);
        let ([a, b], [back_a, back_b]) =
            ([&a[1..=delays], &b[1..=delays]], [&a[slots - delays..], &b[slots - delays..]]);
        for delay in 0..delays {
            let back = delays - 1 - delay;
            power[delay] = scale * (real_product(a[delay], b[delay]) + real_product(back_a[back], back_b[back]));
        }
    }
}

/// The cells of one task, followed by the others that are adjacent to them.
struct Block<'a> {
    adjacent: &'a [Adjacent],
    cells: Vec<usize>,
    /// The places in `cells` of each own cell's two partners.
    partners: Vec<[usize; 2]>,
}

impl<'a> Block<'a> {
    fn new(adjacent: &'a [Adjacent], start: usize) -> Self {
        let own = start..adjacent.len().min(start + BLOCK_CELLS);
        let (adjacent, mut cells) = (&adjacent[own.clone()], own.clone().collect::<Vec<_>>());
        let mut place = |cell: usize| {
            if own.contains(&cell) {
                return cell - start;
            }
            cells.push(cell);
            cells.len() - 1
        };
        let partners = adjacent.iter().map(|adjacent| adjacent.cells.map(&mut place)).collect();
        Self { adjacent, cells, partners }
    }

    /// Fills `products` for these pairs of cubes, and sums the sky's evidence at each slot.
    fn scan(
        &self,
        cubes: &[Vec<Complex64>],
        pairs: &[[usize; 2]],
        products: &mut [f64],
        slots: usize,
        product: impl Fn(&[Complex64], &[Complex64], &mut [f64]),
    ) -> Vec<SkySums> {
        let mut sums = vec![[vec![0.0; slots], vec![0.0; slots]]; cubes.len()];
        let rows = products.len() / (self.adjacent.len() * pairs.len());
        vectorised(
            #[inline(always)]
            || {
                for (cell, products) in products.chunks_exact_mut(pairs.len() * rows).enumerate() {
                    let [own, first, second] =
                        [cell, self.partners[cell][0], self.partners[cell][1]].map(|at| at * slots);
                    for (cube, [seen, if_all_sky]) in cubes.iter().zip(&mut sums) {
                        let partners = [&cube[first..][..slots], &cube[second..][..slots]];
                        self.adjacent[cell].add(&cube[own..][..slots], partners, seen, if_all_sky);
                    }
                    for (&[a, b], products) in pairs.iter().zip(products.chunks_exact_mut(rows)) {
                        product(&cubes[a][own..][..slots], &cubes[b][own..][..slots], products);
                    }
                }
            },
        );
        let of_slot =
            |slot: usize| sums.iter().map(move |[seen, all]| SkySums { seen: seen[slot], if_all_sky: all[slot] });
        (0..slots).map(|slot: usize| of_slot(slot).sum()).collect()
    }
}

/// These cells' values, `[cell, slot]`, with zeros up to a whole batch. A band has at least four slots.
fn gather(cube: &Slots<'_>, cells: &[usize]) -> Vec<Complex64> {
    // A few rows are read along at once, and each cell is written a whole cache line at a time.
    const ROWS: usize = 4;
    const RUN_CELLS: usize = 128;
    let slots = cube.len();
    let mut values = Vec::with_capacity(cells.len().next_multiple_of(BATCH_CELLS) * slots);
    for cells in cells.chunks(RUN_CELLS) {
        let start = values.len();
        values.resize(start + cells.len().next_multiple_of(BATCH_CELLS) * slots, Complex64::ZERO);
        for first in (0..slots).step_by(ROWS).map(|first| first.min(slots - ROWS)) {
            let rows: [&[Complex64]; ROWS] = std::array::from_fn(|row| cube[first + row]);
            for (values, &cell) in values[start..].chunks_exact_mut(slots).zip(cells) {
                values[first..][..ROWS].iter_mut().zip(rows).for_each(|(value, row)| *value = row[cell]);
            }
        }
    }
    values
}

#[inline(always)]
fn multiply(a: &[Complex64], b: &[Complex64], products: &mut [f64]) {
    for ((product, &a), &b) in products.iter_mut().zip(a).zip(b) {
        *product = real_product(a, b);
    }
}

#[inline(always)]
pub(crate) fn real_product(a: Complex64, b: Complex64) -> f64 {
    a.re * b.re + a.im * b.im
}
