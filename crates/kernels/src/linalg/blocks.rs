//! The vector kernels of the Cholesky factorisation and of forward substitution.
//!
//! A matrix is stored in blocks of four rows, each block as one vector for each column. Both algorithms then go
//! through the columns four at a time (a panel): subtract the earlier columns' share from 12 x 4 tiles that stay
//! in registers, and divide by the panel's 4 x 4 diagonal block.

use pulp::{cast, f64x4};

use crate::lanes::Lanes;

/// Rows in a block, and columns in a panel.
pub(crate) const WIDTH: usize = 4;

/// One column of one block, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Quad(pub [f64; WIDTH]);

/// A matrix in blocks of [`WIDTH`] rows, padded to whole blocks and panels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blocks {
    quads: Vec<Quad>,
    stride: usize,
}

impl Blocks {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        // One spare cache line keeps the blocks of a power-of-two size out of each other's cache sets.
        let stride = columns.next_multiple_of(WIDTH) + 2;
        Self { quads: vec![Quad::default(); rows.div_ceil(WIDTH) * stride], stride }
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Quad] {
        &self.quads[block * self.stride..][..self.stride - 2]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [Quad] {
        &mut self.quads[block * self.stride..][..self.stride - 2]
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.quads[row / WIDTH * self.stride + column].0[row % WIDTH]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.quads[row / WIDTH * self.stride + column].0[row % WIDTH]
    }
}

#[inline(always)]
fn load(quad: Quad) -> f64x4 {
    cast(quad.0)
}

#[inline(always)]
fn store(vector: f64x4) -> Quad {
    Quad(cast(vector))
}

/// The panel of each of `ROWS` blocks, less the blocks' earlier columns times `weights`.
/// `weights` is the factor's block for this panel, from column `first` up to the panel.
#[inline(always)]
fn reduced_tile<S: Lanes, const ROWS: usize>(
    simd: S,
    matrix: &Blocks,
    block: usize,
    first: usize,
    weights: &[Quad],
) -> [[f64x4; WIDTH]; ROWS] {
    let depth = weights.len();
    let mut earlier = [weights; ROWS];
    let mut tile = [[simd.splat_f64s(0.0); WIDTH]; ROWS];
    for row in 0..ROWS {
        let (before, panel) = matrix.quads[(block + row) * matrix.stride + first..][..depth + WIDTH].split_at(depth);
        earlier[row] = before;
        for column in 0..WIDTH {
            tile[row][column] = load(panel[column]);
        }
    }
    for (k, weights) in weights.iter().enumerate() {
        for (column, &weight) in weights.0.iter().enumerate() {
            let weight = simd.splat_f64s(weight);
            for row in 0..ROWS {
                tile[row][column] = simd.negate_mul_add_e_f64s(load(earlier[row][k]), weight, tile[row][column]);
            }
        }
    }
    tile
}

/// Reduces the panel of `ROWS` blocks in place. Without `factor`, the matrix is its own factor.
#[inline(always)]
fn reduce<S: Lanes, const ROWS: usize>(
    simd: S,
    matrix: &mut Blocks,
    factor: Option<&Blocks>,
    (block, first): (usize, usize),
    panel: usize,
) {
    let weights = &factor.unwrap_or(matrix).block(panel)[first..panel * WIDTH];
    let tile = reduced_tile::<S, ROWS>(simd, matrix, block, first, weights);
    for (row, tile) in tile.iter().enumerate() {
        let target = &mut matrix.quads[(block + row) * matrix.stride + panel * WIDTH..][..WIDTH];
        for column in 0..WIDTH {
            target[column] = store(tile[column]);
        }
    }
}

/// Reduces the panel of `blocks`. Where `upper`, block b is known to be zero before panel b.
#[inline(always)]
fn reduce_panel<S: Lanes>(
    simd: S,
    matrix: &mut Blocks,
    factor: Option<&Blocks>,
    mut blocks: std::ops::Range<usize>,
    panel: usize,
    upper: bool,
) {
    while !blocks.is_empty() {
        let start = (blocks.start, if upper { blocks.start * WIDTH } else { 0 });
        // A lone block has too few sums to keep the multipliers busy, so four blocks go as two and two.
        blocks.start += match blocks.len() {
            1 => {
                reduce::<S, 1>(simd, matrix, factor, start, panel);
                1
            }
            2 | 4 => {
                reduce::<S, 2>(simd, matrix, factor, start, panel);
                2
            }
            _ => {
                reduce::<S, 3>(simd, matrix, factor, start, panel);
                3
            }
        };
    }
}

/// Finishes a reduced panel by forward substitution with its diagonal block. Returns the sum of squares, by lane.
#[inline(always)]
fn divide_panel<S: Lanes>(
    simd: S,
    matrix: &mut Blocks,
    blocks: std::ops::Range<usize>,
    panel: usize,
    diagonal: &[Quad; WIDTH],
    reciprocals: Quad,
) -> f64x4 {
    let mut squares = [simd.splat_f64s(0.0); WIDTH];
    for block in blocks {
        let target = &mut matrix.quads[block * matrix.stride + panel * WIDTH..][..WIDTH];
        let mut solved = [simd.splat_f64s(0.0); WIDTH];
        for column in 0..WIDTH {
            let mut value = load(target[column]);
            for k in 0..column {
                value = simd.negate_mul_add_e_f64s(solved[k], simd.splat_f64s(diagonal[k].0[column]), value);
            }
            solved[column] = simd.mul_f64s(value, simd.splat_f64s(reciprocals.0[column]));
            squares[column] = simd.mul_add_e_f64s(solved[column], solved[column], squares[column]);
            target[column] = store(solved[column]);
        }
    }
    simd.add_f64s(simd.add_f64s(squares[0], squares[1]), simd.add_f64s(squares[2], squares[3]))
}

#[inline(always)]
fn diagonal_block(matrix: &Blocks, panel: usize) -> [Quad; WIDTH] {
    let quads = &matrix.block(panel)[panel * WIDTH..][..WIDTH];
    [quads[0], quads[1], quads[2], quads[3]]
}

/// Factorises a 4 x 4 block in place, and returns the pivots. The square roots come last, because each pivot has
/// to wait for the one before.
#[inline(always)]
fn factorise_diagonal<S: Lanes>(simd: S, block: &mut [Quad; WIDTH], reciprocals: &mut Quad) -> [f64; WIDTH] {
    let mut pivots = [0.0; WIDTH];
    for k in 0..WIDTH {
        pivots[k] = block[k].0[k];
        let reciprocal = 1.0 / pivots[k];
        for column in k + 1..WIDTH {
            let multiplier = block[k].0[column] * reciprocal;
            for row in column..WIDTH {
                block[column].0[row] -= multiplier * block[k].0[row];
            }
        }
    }
    *reciprocals = store(simd.div_f64s(simd.splat_f64s(1.0), simd.sqrt_f64s(cast(pivots))));
    for (column, &reciprocal) in block.iter_mut().zip(&reciprocals.0) {
        *column = store(simd.mul_f64s(load(*column), simd.splat_f64s(reciprocal)));
    }
    pivots
}

/// Replaces the lower triangle by its Cholesky factor, and `reciprocals` by 1 over the factor's diagonal.
/// Fails at the first row whose pivot is not above `tolerance` times its diagonal element.
#[inline(always)]
pub(super) fn factorise<S: Lanes>(
    simd: S,
    matrix: &mut Blocks,
    reciprocals: &mut [Quad],
    tolerance: f64,
) -> Result<(), usize> {
    let panels = reciprocals.len();
    for (panel, reciprocals) in reciprocals.iter_mut().enumerate() {
        let original = diagonal_block(matrix, panel);
        reduce_panel(simd, matrix, None, panel..panels, panel, false);
        let mut diagonal = diagonal_block(matrix, panel);
        let pivots = factorise_diagonal(simd, &mut diagonal, reciprocals);
        for k in 0..WIDTH {
            let resolved = pivots[k] > tolerance * original[k].0[k].abs();
            if !resolved {
                return Err(panel * WIDTH + k);
            }
        }
        matrix.block_mut(panel)[panel * WIDTH..][..WIDTH].copy_from_slice(&diagonal);
        divide_panel(simd, matrix, panel + 1..panels, panel, &diagonal, *reciprocals);
    }
    Ok(())
}

/// Replaces each row y of the first `blocks` blocks by L⁻¹y, and returns the sum of the results' squares.
/// Where `upper`, row i is zero before column i, which saves two thirds of the work.
#[inline(always)]
pub(super) fn substitute_forward<S: Lanes>(
    simd: S,
    (factor, reciprocals): (&Blocks, &[Quad]),
    rows: &mut Blocks,
    blocks: usize,
    upper: bool,
) -> f64 {
    let mut squares = simd.splat_f64s(0.0);
    for (panel, &reciprocals) in reciprocals.iter().enumerate() {
        let (started, reached) = if upper { (blocks.min(panel), blocks.min(panel + 1)) } else { (blocks, blocks) };
        reduce_panel(simd, rows, Some(factor), 0..started, panel, upper);
        let added = divide_panel(simd, rows, 0..reached, panel, &diagonal_block(factor, panel), reciprocals);
        squares = simd.add_f64s(squares, added);
    }
    simd.reduce_sum_f64s(squares)
}

/// Replaces each row y of the first `blocks` blocks by L⁻ᵀy.
#[inline(always)]
pub(super) fn substitute_backward<S: Lanes>(
    simd: S,
    (factor, reciprocals): (&Blocks, &[Quad]),
    rows: &mut Blocks,
    blocks: usize,
) {
    for (panel, reciprocals) in reciprocals.iter().enumerate().rev() {
        let (weights, diagonal) = factor.block(panel).split_at(panel * WIDTH);
        for block in 0..blocks {
            let (earlier, target) = rows.block_mut(block).split_at_mut(panel * WIDTH);
            let mut solved = [simd.splat_f64s(0.0); WIDTH];
            for column in (0..WIDTH).rev() {
                let mut value = load(target[column]);
                for (&later, &weight) in solved.iter().zip(&diagonal[column].0).skip(column + 1) {
                    value = simd.negate_mul_add_e_f64s(later, simd.splat_f64s(weight), value);
                }
                solved[column] = simd.mul_f64s(value, simd.splat_f64s(reciprocals.0[column]));
                target[column] = store(solved[column]);
            }
            for (target, weights) in earlier.iter_mut().zip(weights) {
                let mut value = load(*target);
                for (&solved, &weight) in solved.iter().zip(&weights.0) {
                    value = simd.negate_mul_add_e_f64s(solved, simd.splat_f64s(weight), value);
                }
                *target = store(value);
            }
        }
    }
}
