//! The Cholesky factor of a covariance, and what follows from it.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use super::blocks::{self, Blocks, Quad, WIDTH};
use crate::lanes::with_lanes;
use crate::{Grid, NotPositiveDefinite, Scatter};

/// Columns that are solved together: two tiles' worth, which stay in the first-level cache.
const BATCH: usize = 24;

/// The Cholesky factor L of a covariance K = L Lᵀ, with room to work in. Keep one for each thread and refactorise
/// it: only the methods that return an array allocate.
///
/// Arrays of columns have one row for each point, and any layout. Methods panic on an array of another size.
/// After a failed factorisation the results mean nothing until the next one succeeds.
#[derive(Clone, Debug)]
pub struct Factor {
    size: usize,
    lower: Blocks,
    reciprocals: Vec<Quad>,
    work: Blocks,
    patterns: Vec<Quad>,
}

impl Factor {
    /// The factor of the identity matrix of `size` points.
    pub fn new(size: usize) -> Self {
        let mut lower = Blocks::zeros(size, size);
        for point in 0..size.next_multiple_of(WIDTH) {
            *lower.get_mut(point, point) = 1.0;
        }
        let reciprocals = vec![Quad([1.0; WIDTH]); size.div_ceil(WIDTH)];
        Self { size, lower, reciprocals, work: Blocks::zeros(size.max(BATCH), size), patterns: Vec::new() }
    }

    /// The factor of a symmetric matrix, of which only the lower triangle is read.
    pub fn of(matrix: ArrayView2<'_, f64>) -> Result<Self, NotPositiveDefinite> {
        assert!(matrix.is_square(), "a covariance is square");
        let mut factor = Self::new(matrix.nrows());
        factor.factorise(|row, column| matrix[[row, column]])?;
        Ok(factor)
    }

    /// The number of points.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Factorises the matrix whose lower triangle is `element(row, column)`. No jitter is added.
    pub fn factorise(&mut self, mut element: impl FnMut(usize, usize) -> f64) -> Result<(), NotPositiveDefinite> {
        for row in 0..self.size {
            for (column, quad) in self.lower.block_mut(row / WIDTH)[..=row].iter_mut().enumerate() {
                quad.0[row % WIDTH] = element(row, column);
            }
        }
        self.factorise_in_place()
    }

    /// Factorises a stationary covariance, given as one value for each of the grid's lags, plus `noise_scale` times
    /// the diagonal `noise_variance`. This is the fastest way to fill a matrix.
    pub fn factorise_lags(
        &mut self,
        grid: &Grid,
        values: &[f64],
        noise_variance: &[f64],
        noise_scale: f64,
    ) -> Result<(), NotPositiveDefinite> {
        assert_eq!((grid.points().len(), noise_variance.len()), (self.size, self.size), "one for each point");
        grid.spread_lags(values, &mut self.patterns, &mut self.lower);
        for (point, variance) in noise_variance.iter().enumerate() {
            *self.lower.get_mut(point, point) += noise_scale * variance;
        }
        self.factorise_in_place()
    }

    fn factorise_in_place(&mut self) -> Result<(), NotPositiveDefinite> {
        for padding in self.size..self.size.next_multiple_of(WIDTH) {
            self.lower.block_mut(padding / WIDTH).iter_mut().for_each(|quad| quad.0[padding % WIDTH] = 0.0);
            *self.lower.get_mut(padding, padding) = 1.0;
        }
        // A pivot is a difference of `size` terms, so anything smaller is their rounding error.
        let tolerance = self.size as f64 * f64::EPSILON;
        with_lanes!(simd => blocks::factorise(simd, &mut self.lower, &mut self.reciprocals, tolerance))
            .map_err(|point| NotPositiveDefinite { point })
    }

    /// ln det K.
    pub fn ln_det(&self) -> f64 {
        // One logarithm serves many pivots. Each reciprocal lies within 1e±162, so the product cannot overflow.
        let (mut sum, mut product) = (0.0, 1.0_f64);
        for reciprocal in self.reciprocals.iter().flat_map(|quad| quad.0) {
            product *= reciprocal;
            if !(1e-140..1e140).contains(&product) {
                sum += product.ln();
                product = 1.0;
            }
        }
        -2.0 * (sum + product.ln())
    }

    /// The sum of yᵀK⁻¹y over the columns y that `scatter` stands for.
    pub fn chi_squared(&mut self, scatter: &Scatter) -> f64 {
        assert_eq!(scatter.points(), self.size, "the scatter has one row for each point");
        let (root, count) = scatter.blocks();
        for block in 0..count {
            // A tile of three blocks reads from the first one's diagonal.
            let first = block.saturating_sub(2) * WIDTH;
            self.work.block_mut(block)[first..].copy_from_slice(&root.block(block)[first..]);
        }
        self.substitute_forward(count, true)
    }

    /// The log density of the columns of `scatter`, as independent draws from N(0, K).
    pub fn ln_likelihood(&mut self, scatter: &Scatter) -> f64 {
        let normalisation = self.ln_det() + self.size as f64 * TAU.ln();
        -0.5 * (self.chi_squared(scatter) + scatter.columns() as f64 * normalisation)
    }

    /// The sum of yᵀK⁻¹y over `columns`, for data that change from call to call.
    pub fn chi_squared_of_columns(&mut self, columns: ArrayView2<'_, f64>) -> f64 {
        let batches = columns.axis_chunks_iter(Axis(1), BATCH);
        batches.fold(0.0, |sum, batch| {
            let count = self.pack(batch);
            sum + self.substitute_forward(count, false)
        })
    }

    /// Replaces each column y by L⁻¹y, which has unit covariance if y has covariance K.
    pub fn whiten(&mut self, mut columns: ArrayViewMut2<'_, f64>) {
        for batch in columns.axis_chunks_iter_mut(Axis(1), BATCH) {
            let count = self.pack(batch.view());
            self.substitute_forward(count, false);
            self.unpack(batch);
        }
    }

    /// Replaces each column y by K⁻¹y.
    pub fn solve(&mut self, mut columns: ArrayViewMut2<'_, f64>) {
        for batch in columns.axis_chunks_iter_mut(Axis(1), BATCH) {
            let count = self.pack(batch.view());
            self.substitute_forward(count, false);
            self.substitute_backward(count);
            self.unpack(batch);
        }
    }

    /// Replaces each column y by L⁻ᵀy. After [`whiten`](Self::whiten), that completes a solve; on unit normal
    /// deviates, it gives draws of covariance K⁻¹.
    pub fn whiten_transposed(&mut self, mut columns: ArrayViewMut2<'_, f64>) {
        for batch in columns.axis_chunks_iter_mut(Axis(1), BATCH) {
            let count = self.pack(batch.view());
            self.substitute_backward(count);
            self.unpack(batch);
        }
    }

    /// K⁻¹.
    pub fn inverse(&mut self) -> Array2<f64> {
        let mut inverse = Array2::eye(self.size);
        self.solve(inverse.view_mut());
        inverse
    }

    /// L, with zeros above the diagonal.
    pub fn lower(&self) -> Array2<f64> {
        let element = |(row, column)| if column <= row { self.lower.get(row, column) } else { 0.0 };
        Array2::from_shape_fn((self.size, self.size), element)
    }

    fn substitute_forward(&mut self, count: usize, upper: bool) -> f64 {
        let factor = (&self.lower, &self.reciprocals[..]);
        with_lanes!(simd => blocks::substitute_forward(simd, factor, &mut self.work, count, upper))
    }

    fn substitute_backward(&mut self, count: usize) {
        let factor = (&self.lower, &self.reciprocals[..]);
        with_lanes!(simd => blocks::substitute_backward(simd, factor, &mut self.work, count));
    }

    /// Copies columns into the rows of the work space, and returns how many blocks they fill.
    fn pack(&mut self, batch: ArrayView2<'_, f64>) -> usize {
        assert_eq!(batch.nrows(), self.size, "the columns have one row for each point");
        let count = batch.ncols().div_ceil(WIDTH);
        for block in 0..count {
            let first = if (block + 1) * WIDTH <= batch.ncols() { self.size } else { 0 };
            self.work.block_mut(block)[first..].fill(Quad::default());
        }
        for (point, values) in batch.outer_iter().enumerate() {
            let whole = values.as_slice().unwrap_or_default().as_chunks::<WIDTH>().0;
            for (block, quad) in whole.iter().enumerate() {
                self.work.block_mut(block)[point] = Quad(*quad);
            }
            for column in whole.len() * WIDTH..values.len() {
                *self.work.get_mut(column, point) = values[column];
            }
        }
        count
    }

    fn unpack(&self, mut batch: ArrayViewMut2<'_, f64>) {
        for (point, mut values) in batch.outer_iter_mut().enumerate() {
            let whole = values.as_slice_mut().unwrap_or_default().as_chunks_mut::<WIDTH>().0;
            for (block, quad) in whole.iter_mut().enumerate() {
                *quad = self.work.block(block)[point].0;
            }
            for column in whole.len() * WIDTH..values.len() {
                values[column] = self.work.get(column, point);
            }
        }
    }
}
