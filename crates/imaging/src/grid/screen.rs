//! The image's side of a plane's transform: the w term, and the correction for the kernels.
//!
//! Both are even in l and m. So images are held here as pairs of rows, `N/2 + q` then `N/2 − q`, for `q` from 0 to `N/2`.

use ndarray::{Array2, ArrayView2};
use num_complex::Complex;
use rayon::prelude::*;

use super::plan::{Plan, n_minus_one};
use super::real::{Real, cis_pi};

/// The rows of an image that is held in pairs.
pub(super) fn paired_rows(plan: &Plan<'_>) -> usize {
    2 * (plan.field.pixels / 2 + 1)
}

/// `exp(−2πi w (n − 1))` along the rows of one pair.
pub(super) struct Screen<T> {
    /// `l²` from the middle column outwards.
    l_squared: Vec<f64>,
    /// From the first column to the one that mirrors it.
    phasors: Vec<Complex<T>>,
}

impl<T: Real> Screen<T> {
    pub fn new(plan: &Plan<'_>) -> Self {
        let half = plan.field.pixels / 2;
        let l_squared = (0..=half).map(|offset| (offset as f64 * plan.field.pixel_rad).powi(2)).collect();
        Self { l_squared, phasors: vec![Complex::default(); 2 * half + 1] }
    }

    #[inline(always)]
    pub fn along(&mut self, pair: usize, w: f64) -> &[Complex<T>] {
        let m_squared = self.l_squared[pair];
        let (left, right) = self.phasors.split_at_mut(self.l_squared.len() - 1);
        for (phasor, l_squared) in right.iter_mut().zip(&self.l_squared) {
            *phasor = cis_pi(-2.0 * w * n_minus_one(l_squared + m_squared));
        }
        for (phasor, mirror) in left.iter_mut().zip(right.iter().rev()) {
            *phasor = *mirror;
        }
        &self.phasors
    }
}

/// The inverse of the kernels' transforms, indexed by the distances of a row and a column from the middle.
pub(super) struct Correction(Array2<f64>);

impl Correction {
    pub fn new(plan: &Plan<'_>) -> Self {
        let count = plan.field.pixels / 2 + 1;
        let uv: Vec<f64> = (0..count).map(|offset| plan.uv.transform(offset as f64 / plan.size as f64)).collect();
        let mut factors = vec![0.0; count * count];
        factors.par_chunks_mut(count).enumerate().for_each(|(row, factors)| {
            for (column, factor) in factors[..=row].iter_mut().enumerate() {
                let depth = n_minus_one((row * row + column * column) as f64 * plan.field.pixel_rad.powi(2));
                let w = plan.w.transform(depth * plan.w_step + 0.5 / plan.w.oversampling);
                *factor = 1.0 / (uv[row] * uv[column] * w);
            }
        });
        for row in 0..count {
            (0..row).for_each(|column| factors[column * count + row] = factors[row * count + column]);
        }
        Self(Array2::from_shape_vec((count, count), factors).expect("the table is square"))
    }

    /// The factors along the rows of one pair.
    fn along(&self, pair: usize) -> impl Iterator<Item = &f64> {
        let row = self.0.row(pair).to_slice().expect("the table is in standard layout");
        row[1..].iter().rev().chain(row)
    }

    /// The corrected image that `pairs` holds.
    pub fn unpair<T: Real>(&self, pairs: &[T], pixels: usize) -> Array2<f64> {
        let mut image = vec![0.0; pixels * pixels];
        image.par_chunks_mut(pixels).enumerate().for_each(|(row, image)| {
            let pair = row.abs_diff(pixels / 2);
            let sums = &pairs[(2 * pair + usize::from(row < pixels / 2)) * pixels..][..pixels];
            for ((pixel, sum), factor) in image.iter_mut().zip(sums).zip(self.along(pair)) {
                *pixel = sum.wide() * factor;
            }
        });
        Array2::from_shape_vec((pixels, pixels), image).expect("the image is square")
    }

    /// The adjoint of [`unpair`](Self::unpair).
    pub fn pair<T: Real>(&self, image: ArrayView2<'_, f64>) -> Vec<T> {
        let (pixels, half) = (image.nrows(), image.nrows() / 2);
        let mut pairs = vec![T::zero(); 2 * (half + 1) * pixels];
        pairs.par_chunks_mut(pixels).enumerate().for_each(|(index, values)| {
            let row = if index % 2 == 0 { half + index / 2 } else { half - index / 2 };
            // The middle row is its own mirror, and the first may have none.
            if index != 1 && row < pixels {
                for ((value, pixel), factor) in values.iter_mut().zip(image.row(row)).zip(self.along(index / 2)) {
                    *value = T::of(pixel * factor);
                }
            }
        });
        pairs
    }
}
