//! The memory layout that this crate's types promise for their arrays.

use ndarray::{Array, Dimension};

/// `array` in row-major order. It is copied only if it is in another.
pub(crate) fn row_major<T: Clone, D: Dimension>(array: Array<T, D>) -> Array<T, D> {
    if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() }
}
