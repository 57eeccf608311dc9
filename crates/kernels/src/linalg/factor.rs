//! The Cholesky factor of a covariance, and what follows from it.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use super::blocks::{Blocks, PANEL};
use super::triangle::{MOST_BLOCKS_IN_BAND, Triangle, UpperSquares};
use crate::lanes::{LANES, Line, with_lanes};
use crate::{Grid, NotPositiveDefinite, Scatter};

/// Columns that are solved together: one tile's worth, which stays in the first-level cache.
const BATCH: usize = 24;

/// The Cholesky factor L of a covariance K = L Lᵀ, with room to work in. Keep one for each thread and refactorise
/// it: only the methods that return an array allocate.
///
/// Arrays of columns have one row for each point, and any layout. Methods panic on an array of another size.
/// After a failed factorisation the results mean nothing until the next one succeeds.
#[derive(Clone, Debug)]
pub struct Factor {
    size: usize,
    triangle: Triangle,
    work: Blocks,
    list: Vec<f64>,
}

impl Factor {
    /// The factor of the identity matrix of `size` points.
    pub fn new(size: usize) -> Self {
        Self {
            size,
            triangle: Triangle::identity(size),
            work: Blocks::zeros(size.clamp(BATCH, MOST_BLOCKS_IN_BAND * LANES), size),
            list: Vec::new(),
        }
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
    pub fn factorise(&mut self, element: impl FnMut(usize, usize) -> f64) -> Result<(), NotPositiveDefinite> {
        self.fill(element);
        self.finish(None).map(drop)
    }

    pub(crate) fn fill(&mut self, element: impl FnMut(usize, usize) -> f64) {
        self.triangle.lower.fill_lower(self.size, element);
    }

    pub(crate) fn fill_lags(&mut self, grid: &Grid, values: &[f64]) {
        assert_eq!(grid.points().len(), self.size, "the grid has the factor's size");
        grid.spread_lags(values, &mut self.list, &mut self.triangle.lower);
    }

    pub(crate) fn add_noise(&mut self, variance: &[f64], scale: f64) {
        assert_eq!(variance.len(), self.size, "one noise variance for each point");
        for (block, variance) in variance.chunks(LANES).enumerate() {
            let lines = self.triangle.lower.columns_mut(block, block * LANES, variance.len());
            for (lane, (line, variance)) in lines.iter_mut().zip(variance).enumerate() {
                line.0[lane % LANES] += scale * variance;
            }
        }
    }

    /// Factorises the matrix that has been filled, and returns the χ² of `scatter`, which is fastest found now.
    pub(crate) fn finish(&mut self, scatter: Option<&Scatter>) -> Result<f64, NotPositiveDefinite> {
        let Self { size, triangle, work, .. } = self;
        for padding in *size..size.next_multiple_of(PANEL) {
            triangle.lower.block_mut(padding / LANES)[padding] = Line::default();
            *triangle.lower.get_mut(padding, padding) = 1.0;
        }
        // A pivot is a difference of `size` terms, so anything smaller is their rounding error.
        let tolerance = *size as f64 * f64::EPSILON;
        let none = Blocks::default();
        let rows = scatter.map_or((&none, 0), Scatter::blocks);
        with_lanes!(lanes => triangle.factorise(UpperSquares::new(lanes, rows, work), tolerance))
            .map_err(|point| NotPositiveDefinite { point })
    }

    /// ln det K.
    pub fn ln_det(&self) -> f64 {
        // One logarithm serves many pivots. Each reciprocal lies within 1e±155, so the product cannot overflow.
        let (mut sum, mut product) = (0.0, 1.0_f64);
        for reciprocal in self.triangle.diagonals.iter().flat_map(|diagonal| diagonal.reciprocals) {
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
        with_lanes!(lanes => UpperSquares::new(lanes, scatter.blocks(), &mut self.work).of(&self.triangle))
    }

    /// The log density of the columns of `scatter`, as independent draws from N(0, K).
    pub fn ln_likelihood(&mut self, scatter: &Scatter) -> f64 {
        let chi_squared = self.chi_squared(scatter);
        self.ln_density(chi_squared, scatter.columns())
    }

    pub(crate) fn ln_density(&self, chi_squared: f64, columns: usize) -> f64 {
        -0.5 * (chi_squared + columns as f64 * (self.ln_det() + self.size as f64 * TAU.ln()))
    }

    /// The sum of yᵀK⁻¹y over `columns`, for data that change from call to call.
    pub fn chi_squared_of_columns(&mut self, columns: ArrayView2<'_, f64>) -> f64 {
        let batches = columns.axis_chunks_iter(Axis(1), BATCH);
        batches.fold(0.0, |sum, batch| {
            let count = self.pack(batch);
            sum + self.substitute_forward(count)
        })
    }

    /// Replaces each column y by L⁻¹y, which has unit covariance if y has covariance K.
    pub fn whiten(&mut self, mut columns: ArrayViewMut2<'_, f64>) {
        for batch in columns.axis_chunks_iter_mut(Axis(1), BATCH) {
            let count = self.pack(batch.view());
            self.substitute_forward(count);
            self.unpack(batch);
        }
    }

    /// Replaces each column y by K⁻¹y.
    pub fn solve(&mut self, mut columns: ArrayViewMut2<'_, f64>) {
        for batch in columns.axis_chunks_iter_mut(Axis(1), BATCH) {
            let count = self.pack(batch.view());
            self.substitute_forward(count);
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
        let element = |(row, column)| if column <= row { self.triangle.lower.get(row, column) } else { 0.0 };
        Array2::from_shape_fn((self.size, self.size), element)
    }

    fn substitute_forward(&mut self, count: usize) -> f64 {
        with_lanes!(lanes => self.triangle.substitute_forward(lanes, &mut self.work, count))
    }

    fn substitute_backward(&mut self, count: usize) {
        with_lanes!(lanes => self.triangle.substitute_backward(lanes, &mut self.work, count));
    }

    /// Copies columns into the rows of the work space, and returns how many blocks they fill.
    fn pack(&mut self, batch: ArrayView2<'_, f64>) -> usize {
        assert_eq!(batch.nrows(), self.size, "the columns have one row for each point");
        let count = batch.ncols().div_ceil(LANES);
        for block in 0..count {
            let first = if (block + 1) * LANES <= batch.ncols() { self.size } else { 0 };
            self.work.block_mut(block)[first..].fill(Line::default());
        }
        for (point, values) in batch.outer_iter().enumerate() {
            let whole = values.as_slice().unwrap_or_default().as_chunks::<LANES>().0;
            for (block, line) in whole.iter().enumerate() {
                self.work.block_mut(block)[point] = Line(*line);
            }
            for column in whole.len() * LANES..values.len() {
                *self.work.get_mut(column, point) = values[column];
            }
        }
        count
    }

    fn unpack(&self, mut batch: ArrayViewMut2<'_, f64>) {
        for (point, mut values) in batch.outer_iter_mut().enumerate() {
            let whole = values.as_slice_mut().unwrap_or_default().as_chunks_mut::<LANES>().0;
            for (block, line) in whole.iter_mut().enumerate() {
                *line = self.work.block(block)[point].0;
            }
            for column in whole.len() * LANES..values.len() {
                values[column] = self.work.get(column, point);
            }
        }
    }
}
