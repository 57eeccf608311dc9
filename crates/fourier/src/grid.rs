//! A periodic box, and the wavenumber of each of its modes.

use std::f64::consts::TAU;

use rayon::prelude::*;

/// The signed frequency of FFT output `index` out of `len`: 0, 1, …, −2, −1. As in numpy, Nyquist is negative.
pub fn signed_index(index: usize, len: usize) -> isize {
    if 2 * index < len { index as isize } else { index as isize - len as isize }
}

/// A periodic 3-D grid whose sides may differ in length and in cells. A plane is a box with one cell on an axis.
///
/// Wavenumbers are in radians for each unit of the lengths. Modes are in the order of [`RealFft`](crate::RealFft).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PeriodicBox {
    shape: [usize; 3],
    lengths: [f64; 3],
}

/// A box with no cell, with more than can be counted, or with a side that is not a positive length.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "a box needs a positive, finite length and number of cells on each side; found {shape:?} cells over {lengths:?}"
)]
pub struct GridError {
    shape: [usize; 3],
    lengths: [f64; 3],
}

impl PeriodicBox {
    /// The box of `shape` cells with sides of `lengths`.
    pub fn new(shape: [usize; 3], lengths: [f64; 3]) -> Result<Self, GridError> {
        let cells = shape.iter().try_fold(1_usize, |product, &n| product.checked_mul(n));
        let valid = cells.is_some_and(|cells| cells > 0) && lengths.iter().all(|side| side.is_finite() && *side > 0.0);
        if valid { Ok(Self { shape, lengths }) } else { Err(GridError { shape, lengths }) }
    }

    /// The cells on each side.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The length of each side.
    pub fn lengths(&self) -> [f64; 3] {
        self.lengths
    }

    /// The sides of one cell.
    pub fn cell_lengths(&self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.lengths[axis] / self.shape[axis] as f64)
    }

    /// The number of cells.
    pub fn cell_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The volume.
    pub fn volume(&self) -> f64 {
        self.lengths.iter().product()
    }

    /// The wavenumbers along each axis of the half spectrum; those of the last axis run from 0 upwards.
    pub fn wavenumbers(&self) -> [Vec<f64>; 3] {
        [0, 1, 2].map(|axis| {
            let (len, step) = (self.shape[axis], TAU / self.lengths[axis]);
            match axis {
                2 => (0..=len / 2).map(|index| step * index as f64).collect(),
                _ => (0..len).map(|index| step * signed_index(index, len) as f64).collect(),
            }
        })
    }

    /// Calls `visit` with each mode's index along the axes, wavevector and value, on rayon's current pool.
    ///
    /// # Panics
    /// If `modes` is not this box's half spectrum.
    pub fn for_each_mode<C: Send>(&self, modes: &mut [C], visit: impl Fn([usize; 3], [f64; 3], &mut C) + Sync) {
        let [kx, ky, kz] = self.wavenumbers();
        assert_eq!(modes.len(), kx.len() * ky.len() * kz.len(), "the modes are not this box's half spectrum");
        modes.par_chunks_mut(kz.len()).enumerate().with_min_len(64).for_each(|(row, values)| {
            let (i, j) = (row / ky.len(), row % ky.len());
            let (kx, ky) = (kx[i], ky[j]);
            for (l, (value, &kz)) in values.iter_mut().zip(&kz).enumerate() {
                visit([i, j, l], [kx, ky, kz], value);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequencies_are_in_numpy_order() {
        assert_eq!([0, 1, 2, 3].map(|i| signed_index(i, 4)), [0, 1, -2, -1]);
        assert_eq!([0, 1, 2, 3, 4].map(|i| signed_index(i, 5)), [0, 1, 2, -2, -1]);
    }

    #[test]
    fn impossible_boxes_are_refused() {
        assert!(PeriodicBox::new([4, 0, 4], [1.0; 3]).is_err());
        assert!(PeriodicBox::new([usize::MAX; 3], [1.0; 3]).is_err());
        assert!(PeriodicBox::new([4; 3], [1.0, f64::NAN, 1.0]).is_err());
    }
}
