//! One panel of a few blocks, held in registers, and the steps of a triangular solve on it.

use std::ops::Range;

use super::blocks::{Blocks, PANEL};
use crate::lanes::{LANES, Lanes};

/// The diagonal 4 x 4 part of a panel's Cholesky factor, as a unit triangle M times a diagonal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Diagonal {
    /// M, by row, of which only the part below the diagonal is used.
    multipliers: [[f64; PANEL]; PANEL],
    /// 1 over the factor's diagonal.
    pub reciprocals: [f64; PANEL],
}

impl Diagonal {
    pub const IDENTITY: Self = Self { multipliers: [[0.0; PANEL]; PANEL], reciprocals: [1.0; PANEL] };

    /// Factorises the diagonal part of a reduced panel, and returns its pivots. No pivot waits for a square root.
    #[inline(always)]
    pub fn factorise(&mut self, matrix: &Blocks, panel: usize) -> [f64; PANEL] {
        let mut columns = diagonal_part(matrix, panel);
        let mut pivots = [0.0; PANEL];
        for k in 0..PANEL {
            let pivot = columns[k];
            let reciprocal = 1.0 / pivot[k];
            for column in k + 1..PANEL {
                let multiplier = pivot[column] * reciprocal;
                self.multipliers[column][k] = multiplier;
                for row in column..PANEL {
                    columns[column][row] -= multiplier * pivot[row];
                }
            }
            (pivots[k], self.reciprocals[k]) = (pivot[k], pivot[k].sqrt() * reciprocal);
        }
        pivots
    }
}

/// The 4 x 4 part of `panel` that lies on the diagonal, by column.
#[inline(always)]
pub(super) fn diagonal_part(matrix: &Blocks, panel: usize) -> [[f64; PANEL]; PANEL] {
    let mut part = [[0.0; PANEL]; PANEL];
    for (column, line) in part.iter_mut().zip(matrix.columns(panel / 2, panel * PANEL, PANEL)) {
        *column = line.0.as_chunks().0[panel % 2];
    }
    part
}

/// One panel of `BLOCKS` successive blocks.
pub(super) struct Tile<S: Lanes, const BLOCKS: usize> {
    lanes: S,
    block: usize,
    panel: usize,
    values: [[S::Vector; PANEL]; BLOCKS],
}

impl<S: Lanes, const BLOCKS: usize> Tile<S, BLOCKS> {
    #[inline(always)]
    pub fn load(lanes: S, matrix: &Blocks, block: usize, panel: usize) -> Self {
        let mut values = [[lanes.splat(0.0); PANEL]; BLOCKS];
        for (row, values) in values.iter_mut().enumerate() {
            for (value, line) in values.iter_mut().zip(matrix.columns(block + row, panel * PANEL, PANEL)) {
                *value = lanes.load(&line.0);
            }
        }
        Self { lanes, block, panel, values }
    }

    #[inline(always)]
    pub fn store(&self, matrix: &mut Blocks) {
        for (row, values) in self.values.iter().enumerate() {
            for (&value, line) in values.iter().zip(matrix.columns_mut(self.block + row, self.panel * PANEL, PANEL)) {
                *line = self.lanes.store(value);
            }
        }
    }

    /// Subtracts the share of the columns before the panel, which are finished in `solved`.
    #[inline(always)]
    pub fn reduce(&mut self, solved: &Blocks, factor: &Blocks) {
        self.subtract::<BLOCKS>(solved, factor, 0..self.panel * PANEL);
    }

    /// [`reduce`](Self::reduce) for an upper triangle, whose blocks are zero before their own diagonals.
    /// The tile moves to its place in `solved`, which starts with block `first_solved`.
    #[inline(always)]
    pub fn reduce_upper(&mut self, solved: &Blocks, first_solved: usize, factor: &Blocks) {
        let first = self.block * LANES;
        self.block -= first_solved;
        if BLOCKS > 1 {
            self.subtract::<1>(solved, factor, first..first + LANES);
        }
        if BLOCKS > 2 {
            self.subtract::<2>(solved, factor, first + LANES..first + 2 * LANES);
        }
        self.subtract::<BLOCKS>(solved, factor, first + (BLOCKS - 1) * LANES..self.panel * PANEL);
    }

    /// Subtracts the share of `columns` from the first `ACTIVE` blocks. Nearly all the time is spent here.
    #[inline(always)]
    fn subtract<const ACTIVE: usize>(&mut self, solved: &Blocks, factor: &Blocks, columns: Range<usize>) {
        let (lanes, count) = (self.lanes, columns.end - columns.start);
        let weights = factor.columns(self.panel / 2, columns.start, count);
        let mut earlier = [weights; ACTIVE];
        for (row, earlier) in earlier.iter_mut().enumerate() {
            *earlier = solved.columns(self.block + row, columns.start, count);
        }
        for (k, weights) in weights.iter().enumerate() {
            for (column, &weight) in weights.0.as_chunks::<PANEL>().0[self.panel % 2].iter().enumerate() {
                let weight = lanes.splat(weight);
                for (values, earlier) in self.values.iter_mut().zip(&earlier) {
                    values[column] = lanes.sub_product(values[column], lanes.load(&earlier[k].0), weight);
                }
            }
        }
    }

    /// Finishes a reduced tile, by forward substitution with the panel's diagonal part.
    #[inline(always)]
    pub fn divide(&mut self, diagonal: &Diagonal) {
        for k in 0..PANEL {
            for column in k + 1..PANEL {
                self.eliminate(column, k, diagonal.multipliers[column][k]);
            }
            self.scale(k, diagonal.reciprocals[k]);
        }
    }

    /// The backward twin of [`reduce`](Self::reduce) and [`divide`](Self::divide), for a factor of `panels` panels.
    #[inline(always)]
    pub fn solve_transposed(&mut self, solved: &Blocks, factor: &Blocks, diagonal: &Diagonal, panels: usize) {
        let lanes = self.lanes;
        for later in (self.panel + 1..panels).rev() {
            let known = Self::load(lanes, solved, self.block, later);
            for (column, weights) in factor.columns(later / 2, self.panel * PANEL, PANEL).iter().enumerate() {
                for (k, &weight) in weights.0.as_chunks::<PANEL>().0[later % 2].iter().enumerate() {
                    for (values, known) in self.values.iter_mut().zip(&known.values) {
                        values[column] = lanes.sub_product(values[column], known[k], lanes.splat(weight));
                    }
                }
            }
        }
        for column in (0..PANEL).rev() {
            self.scale(column, diagonal.reciprocals[column]);
            for k in column + 1..PANEL {
                self.eliminate(column, k, diagonal.multipliers[k][column]);
            }
        }
    }

    /// Adds each column's squares to its own sum.
    #[inline(always)]
    pub fn add_squares(&self, sums: &mut [S::Vector; PANEL]) {
        for values in &self.values {
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum = self.lanes.add_product(*sum, value, value);
            }
        }
    }

    #[inline(always)]
    fn eliminate(&mut self, column: usize, known: usize, multiplier: f64) {
        for values in &mut self.values {
            values[column] = self.lanes.sub_product(values[column], values[known], self.lanes.splat(multiplier));
        }
    }

    #[inline(always)]
    fn scale(&mut self, column: usize, scale: f64) {
        for values in &mut self.values {
            values[column] = self.lanes.mul(values[column], self.lanes.splat(scale));
        }
    }
}

/// How many of `blocks` blocks the next tile takes. Three fill the registers of 512 bits, and one those of 256.
#[inline(always)]
pub(super) fn tile_height<S: Lanes>(blocks: usize) -> usize {
    match blocks {
        _ if S::REGISTERS > 1 => 1,
        // A lone block has too few sums to keep the multipliers busy, so four blocks go as two and two.
        4 => 2,
        _ => blocks.min(3),
    }
}

/// Runs `$body` on each `$tile` of `$panel` of the `$blocks` of `$matrix`.
macro_rules! for_each_tile {
    ($lanes:ident: $set:ty, $matrix:expr, $blocks:expr, $panel:expr, $tile:ident => $body:block) => {{
        let std::ops::Range { start: mut block, end } = $blocks;
        while block < end {
            let height = tile_height::<$set>(end - block);
            if const { <$set>::REGISTERS > 1 } || height == 1 {
                let mut $tile = Tile::<$set, 1>::load($lanes, $matrix, block, $panel);
                $body
            } else if height == 2 {
                let mut $tile = Tile::<$set, 2>::load($lanes, $matrix, block, $panel);
                $body
            } else {
                let mut $tile = Tile::<$set, 3>::load($lanes, $matrix, block, $panel);
                $body
            }
            block += height;
        }
    }};
}
pub(super) use for_each_tile;
