//! Any number of columns, reduced to what a Gaussian likelihood needs of them.

use ndarray::{Array2, ArrayView2, Axis, s};
use spinflip_tasks::vectorised;

use super::blocks::Blocks;
use super::slices::{add_scaled, dot};
use crate::lanes::LANES;
use crate::{Domain, KernelError};

/// The scatter matrix S = Σ y yᵀ of some columns y, and their number.
///
/// It is held as a triangular root, found from the columns by Householder reflections. Forming S itself would
/// square the columns' dynamic range, and lose noise that lies far below the foregrounds.
#[derive(Clone, Debug)]
pub struct Scatter {
    points: usize,
    columns: usize,
    /// R, upper triangular, with RᵀR = S.
    root: Blocks,
}

impl Scatter {
    /// Reduces `columns`, which has one row for each point. To weight a column, scale it by the weight's root.
    pub fn from_columns(columns: ArrayView2<'_, f64>) -> Result<Self, KernelError> {
        if !columns.fold(true, |all_finite, value| all_finite & value.is_finite()) {
            for ((point, column), &value) in columns.indexed_iter() {
                Domain::REAL.check(value, || format!("the datum at point {point} of column {column}"))?;
            }
        }
        let points = columns.nrows();
        // Columns join the triangle in batches, which bounds the memory.
        let batch_size = (2 * points).max(64);
        let mut stack = Array2::zeros((points, (points + batch_size).min(columns.ncols())));
        let mut rank = 0;
        for batch in columns.axis_chunks_iter(Axis(1), batch_size) {
            let (used, stride) = (rank + batch.ncols(), stack.ncols());
            stack.slice_mut(s![.., rank..used]).assign(&batch);
            let values = stack.as_slice_mut().expect("a new array is contiguous");
            vectorised(
                #[inline(always)]
                || triangularise(values, stride, rank, used),
            );
            rank = used.min(points);
        }
        let mut root = Blocks::zeros(rank, points);
        for ((point, row), &value) in stack.slice(s![.., ..rank]).indexed_iter() {
            *root.get_mut(row, point) = value;
        }
        Ok(Self { points, columns: columns.ncols(), root })
    }

    /// The length of a column.
    pub fn points(&self) -> usize {
        self.points
    }

    /// The number of columns that were reduced.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// At most [`points`](Self::points) columns that have the same scatter matrix.
    pub fn root(&self) -> Array2<f64> {
        let rank = self.columns.min(self.points);
        let mut values = Vec::with_capacity(self.points * rank);
        (0..self.points).for_each(|point| values.extend((0..rank).map(|row| self.root.get(row, point))));
        Array2::from_shape_vec((self.points, rank), values).expect("each point has a row")
    }

    /// The root, and how many blocks it fills.
    pub(super) fn blocks(&self) -> (&Blocks, usize) {
        (&self.root, self.columns.min(self.points).div_ceil(LANES))
    }
}

/// Mixes the first `used` columns of a row-major matrix by reflections until they are lower triangular.
/// The first `triangular` columns already are.
#[inline(always)]
fn triangularise(matrix: &mut [f64], stride: usize, triangular: usize, used: usize) {
    for pivot in 0..used.min(matrix.len() / stride) {
        let (row, below) = matrix[pivot * stride..].split_at_mut(stride);
        let tail = triangular.max(pivot + 1)..used;
        let tail_squares = dot(&row[tail.clone()], &row[tail.clone()]);
        if tail_squares >= f64::MIN_POSITIVE {
            let norm = (row[pivot] * row[pivot] + tail_squares).sqrt().copysign(row[pivot]);
            let head = row[pivot] + norm;
            for other in below.chunks_exact_mut(stride) {
                let scale = -(head * other[pivot] + dot(&row[tail.clone()], &other[tail.clone()])) / (norm * head);
                other[pivot] += scale * head;
                add_scaled(&mut other[tail.clone()], scale, &row[tail.clone()]);
            }
            row[pivot] = -norm;
        }
        row[tail].fill(0.0);
    }
}
