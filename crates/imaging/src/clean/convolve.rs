//! Convolution of an image with a kernel of its own size.

use ndarray::{Array2, ArrayView2, s};
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_fourier::RealFft;

use crate::pixels::for_each_row;

/// A kernel's spectrum. Single precision suffices, since major cycles mend its errors.
pub(crate) struct Kernel(Vec<Complex32>);

/// Transforms and buffers, padded so that nothing wraps round.
pub(crate) struct Convolver {
    fft: RealFft<f32>,
    padded: Array2<f32>,
    spectrum: Vec<Complex32>,
}

impl Convolver {
    pub fn new((rows, columns): (usize, usize)) -> Self {
        let is_quick = |size: &usize| [1, 3, 5, 9, 15].contains(&(size >> size.trailing_zeros()));
        let shape = [rows, columns].map(|size| (size + size / 2..).find(is_quick).expect("a power of 2 follows"));
        let fft = RealFft::new(&shape);
        Self { padded: Array2::zeros(shape), spectrum: vec![Complex32::ZERO; fft.spectrum_len()], fft }
    }

    fn transform(&mut self, image: ArrayView2<f64>) {
        for_each_row(&mut self.padded, |row, mut padded| {
            padded.fill(0.0);
            if row < image.nrows() {
                padded
                    .slice_mut(s![..image.ncols()])
                    .zip_mut_with(&image.row(row), |padded, &value| *padded = value as f32);
            }
        });
        self.fft.forward(self.padded.as_slice().expect("it is in standard order"), &mut self.spectrum);
    }

    /// Prepares a kernel whose centre is at row and column `n / 2`.
    pub fn kernel(&mut self, image: ArrayView2<f64>) -> Kernel {
        self.transform(image);
        let scale = 1.0 / self.padded.len() as f32;
        Kernel(self.spectrum.par_iter().with_min_len(1 << 16).map(|value| value * scale).collect())
    }

    /// Replaces the image by its convolution.
    pub fn convolve(&mut self, image: &mut Array2<f64>, kernel: &Kernel) {
        self.transform(image.view());
        self.spectrum.par_iter_mut().zip(&kernel.0).with_min_len(1 << 16).for_each(|(value, kernel)| *value *= kernel);
        self.fft.inverse(&mut self.spectrum, self.padded.as_slice_mut().expect("it is in standard order"));
        let (rows, columns) = image.dim();
        let centred = self.padded.slice(s![rows / 2..rows / 2 + rows, columns / 2..columns / 2 + columns]);
        for_each_row(image, |row, mut values| {
            values.zip_mut_with(&centred.row(row), |value, &sum| *value = sum.into())
        });
    }
}
