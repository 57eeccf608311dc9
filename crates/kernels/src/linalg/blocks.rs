//! A matrix in the layout of the vector code: blocks of eight rows, each as one vector for each column.

use crate::lanes::{LANES, Line};

/// Columns in a panel: those that are finished together.
pub(crate) const PANEL: usize = 4;

/// A matrix, padded to whole blocks and panels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blocks {
    lines: Vec<Line>,
    stride: usize,
}

impl Blocks {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        // One spare cache line keeps the blocks of a power-of-two size out of each other's cache sets.
        let stride = columns.next_multiple_of(PANEL) + 1;
        Self { lines: vec![Line::default(); rows.div_ceil(LANES) * stride], stride }
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Line] {
        self.columns(block, 0, self.stride - 1)
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [Line] {
        self.columns_mut(block, 0, self.stride - 1)
    }

    /// `count` columns of one block, from column `first`.
    #[inline(always)]
    pub fn columns(&self, block: usize, first: usize, count: usize) -> &[Line] {
        &self.lines[block * self.stride + first..][..count]
    }

    #[inline(always)]
    pub fn columns_mut(&mut self, block: usize, first: usize, count: usize) -> &mut [Line] {
        &mut self.lines[block * self.stride + first..][..count]
    }

    /// Sets the lower triangle of `size` rows to `element(row, column)`, and its padding rows to zero.
    pub fn fill_lower(&mut self, size: usize, mut element: impl FnMut(usize, usize) -> f64) {
        if !size.is_multiple_of(LANES) {
            self.block_mut(size / LANES).fill(Line::default());
        }
        for row in 0..size {
            for (column, line) in self.columns_mut(row / LANES, 0, row + 1).iter_mut().enumerate() {
                line.0[row % LANES] = element(row, column);
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.lines[row / LANES * self.stride + column].0[row % LANES]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.lines[row / LANES * self.stride + column].0[row % LANES]
    }
}
