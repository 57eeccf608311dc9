//! Products of matrices, by faer: it uses 512-bit vectors where the machine has them, and ndarray's own does not.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, CowArray, Ix2};

/// `a b`, on one thread.
///
/// # Panics
/// If `a` has not one column for each row of `b`.
pub fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut sum = Array2::zeros((a.nrows(), b.ncols()));
    add_product(&mut sum, 1.0, a, b);
    sum
}

/// `sum += scale × a b`.
pub(crate) fn add_product(sum: &mut Array2<f64>, scale: f64, a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) {
    if !sum.is_standard_layout() {
        *sum = sum.as_standard_layout().into_owned();
    }
    let ((rows, columns), a, b) = (sum.dim(), contiguous(a), contiguous(b));
    let sum = MatMut::from_row_major_slice_mut(sum.as_slice_mut().expect("it is in standard layout"), rows, columns);
    matmul(sum, Accum::Add, as_faer(&a), as_faer(&b), scale, Par::Seq);
}

fn contiguous(matrix: ArrayView2<'_, f64>) -> CowArray<'_, f64, Ix2> {
    if matrix.is_standard_layout() || matrix.t().is_standard_layout() {
        return matrix.into();
    }
    matrix.as_standard_layout().into_owned().into()
}

fn as_faer<'a>(matrix: &'a CowArray<'_, f64, Ix2>) -> MatRef<'a, f64> {
    let (rows, columns) = matrix.dim();
    match matrix.as_slice() {
        Some(values) => MatRef::from_row_major_slice(values, rows, columns),
        None => MatRef::from_column_major_slice(matrix.t().to_slice().expect("it is contiguous"), rows, columns),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn any_layout_gives_the_plain_product() {
        let whole = Array2::from_shape_fn((9, 9), |(i, j)| (i * i + 3 * j) as f64);
        let views =
            [whole.view(), whole.t(), whole.slice(s![..;-1, ..]), whole.slice(s![2..5, ..]), whole.slice(s![..0, ..])];
        for (a, b) in views.iter().flat_map(|a| views.iter().map(move |b| (a, b))) {
            assert_eq!(product(a.view(), b.t()), a.dot(&b.t()));
            assert_eq!(product(a.t(), a.slice(s![.., ..;2])), a.t().dot(&a.slice(s![.., ..;2])));
        }
    }
}
