//! The Cholesky factorisation and its substitutions, panel by panel.
//!
//! Columns of data are rows here, so that solving for them is the same work as finding the factor's own rows.

use std::ops::Range;

use super::blocks::{Blocks, PANEL};
use super::tile::{Diagonal, Tile, diagonal_part, for_each_tile, tile_height};
use crate::lanes::{LANES, Lanes};

/// The most blocks that are taken through the panels all together.
pub(super) const MOST_BLOCKS_IN_BAND: usize = 16;

/// Ranges of blocks that are finished one after another, so that the rows in hand stay in the nearest cache.
fn bands(blocks: usize) -> impl Iterator<Item = Range<usize>> {
    let height = if blocks <= MOST_BLOCKS_IN_BAND { MOST_BLOCKS_IN_BAND } else { 3 };
    (0..blocks).step_by(height).map(move |first| first..blocks.min(first + height))
}

/// A symmetric matrix, and then its Cholesky factor L. What lies above the diagonal means nothing.
#[derive(Clone, Debug)]
pub(super) struct Triangle {
    pub lower: Blocks,
    pub diagonals: Vec<Diagonal>,
}

/// The sum of the squares of L⁻¹y over the rows y of an upper triangle, taken panel by panel.
pub(super) struct UpperSquares<'a, S: Lanes> {
    lanes: S,
    rows: &'a Blocks,
    blocks: usize,
    work: &'a mut Blocks,
    sums: [S::Vector; PANEL],
}

impl<'a, S: Lanes> UpperSquares<'a, S> {
    /// For the first `blocks` blocks of `rows`.
    #[inline(always)]
    pub fn new(lanes: S, (rows, blocks): (&'a Blocks, usize), work: &'a mut Blocks) -> Self {
        Self { lanes, rows, blocks, work, sums: [lanes.splat(0.0); PANEL] }
    }

    #[inline(always)]
    fn add_panel(&mut self, triangle: &Triangle, band: Range<usize>, panel: usize) {
        let lanes = self.lanes;
        for_each_tile!(lanes: S, self.rows, band.start..band.end.min(panel / 2 + 1), panel, tile => {
            tile.reduce_upper(self.work, band.start, &triangle.lower);
            tile.divide(&triangle.diagonals[panel]);
            tile.add_squares(&mut self.sums);
            tile.store(self.work);
        });
    }

    /// The sum, for a factor that is already finished.
    #[inline(always)]
    pub fn of(mut self, triangle: &Triangle) -> f64 {
        for band in bands(self.blocks) {
            for panel in 2 * band.start..triangle.diagonals.len() {
                self.add_panel(triangle, band.clone(), panel);
            }
        }
        total(self.lanes, self.sums)
    }
}

impl Triangle {
    pub fn identity(size: usize) -> Self {
        let mut lower = Blocks::zeros(size, size);
        for point in 0..size.next_multiple_of(PANEL) {
            *lower.get_mut(point, point) = 1.0;
        }
        Self { lower, diagonals: vec![Diagonal::IDENTITY; size.div_ceil(PANEL)] }
    }

    /// Replaces the matrix by its factor, and returns the sum of `squares`.
    /// Fails at the first row whose pivot is not above `tolerance` times its diagonal element.
    #[inline(always)]
    pub fn factorise<S: Lanes>(&mut self, mut squares: UpperSquares<'_, S>, tolerance: f64) -> Result<f64, usize> {
        let (lanes, panels) = (squares.lanes, self.diagonals.len());
        let blocks = (panels * PANEL).div_ceil(LANES);
        // In a small matrix much of the time goes in waiting for pivots, so the squares are taken meanwhile.
        let meanwhile = if blocks <= MOST_BLOCKS_IN_BAND { squares.blocks } else { 0 };
        for band in bands(blocks) {
            for panel in 0..panels.min(2 * band.end) {
                let mut top = band.start..band.start;
                if panel / 2 >= band.start {
                    top = panel / 2..panel / 2 + tile_height::<S>(band.end - panel / 2);
                    self.find_diagonal(lanes, top.clone(), panel, tolerance)?;
                }
                for_each_tile!(lanes: S, &self.lower, top.end..band.end, panel, tile => {
                    tile.reduce(&self.lower, &self.lower);
                    tile.divide(&self.diagonals[panel]);
                    tile.store(&mut self.lower);
                });
                squares.add_panel(self, 0..meanwhile, panel);
                for_each_tile!(lanes: S, &self.lower, top, panel, tile => {
                    tile.divide(&self.diagonals[panel]);
                    tile.store(&mut self.lower);
                });
            }
        }
        Ok(if meanwhile == squares.blocks { total(lanes, squares.sums) } else { squares.of(self) })
    }

    /// Reduces the `top` blocks of a panel, and factorises the part of them that lies on the diagonal.
    #[inline(always)]
    fn find_diagonal<S: Lanes>(
        &mut self,
        lanes: S,
        top: Range<usize>,
        panel: usize,
        tolerance: f64,
    ) -> Result<(), usize> {
        let original = diagonal_part(&self.lower, panel);
        for_each_tile!(lanes: S, &self.lower, top, panel, tile => {
            tile.reduce(&self.lower, &self.lower);
            tile.store(&mut self.lower);
        });
        let pivots = self.diagonals[panel].factorise(&self.lower, panel);
        for k in 0..PANEL {
            let resolved = pivots[k] > tolerance * original[k][k].abs() + f64::MIN_POSITIVE;
            if !resolved {
                return Err(panel * PANEL + k);
            }
        }
        Ok(())
    }

    /// Replaces each row y of the first `blocks` blocks by L⁻¹y, and returns the sum of the results' squares.
    #[inline(always)]
    pub fn substitute_forward<S: Lanes>(&self, lanes: S, rows: &mut Blocks, blocks: usize) -> f64 {
        let mut sums = [lanes.splat(0.0); PANEL];
        for (panel, diagonal) in self.diagonals.iter().enumerate() {
            for_each_tile!(lanes: S, rows, 0..blocks, panel, tile => {
                tile.reduce(rows, &self.lower);
                tile.divide(diagonal);
                tile.add_squares(&mut sums);
                tile.store(rows);
            });
        }
        total(lanes, sums)
    }

    /// Replaces each row y of the first `blocks` blocks by L⁻ᵀy.
    #[inline(always)]
    pub fn substitute_backward<S: Lanes>(&self, lanes: S, rows: &mut Blocks, blocks: usize) {
        for (panel, diagonal) in self.diagonals.iter().enumerate().rev() {
            for_each_tile!(lanes: S, rows, 0..blocks, panel, tile => {
                tile.solve_transposed(rows, &self.lower, diagonal, self.diagonals.len());
                tile.store(rows);
            });
        }
    }
}

#[inline(always)]
fn total<S: Lanes>(lanes: S, sums: [S::Vector; PANEL]) -> f64 {
    let mut total = lanes.splat(0.0);
    for sum in sums {
        total = lanes.add_product(total, sum, lanes.splat(1.0));
    }
    lanes.store(total).0.iter().sum()
}
