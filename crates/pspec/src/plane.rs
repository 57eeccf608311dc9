//! The Fourier transform between a real image and cells of its uv plane.

use std::f64::consts::TAU;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use num_complex::Complex64;
use spinflip_fourier::RealFft;

/// The longest baseline, in cells, up to which a direct transform beats the FFT.
const MAX_DIRECT_REACH: usize = 128;
/// The rows of an image that the direct transform takes at once.
const BLOCK_ROWS: usize = 64;

/// The largest index of any cell, along either axis and of either sign.
pub(crate) fn reach_of(lattice: &[[i32; 2]]) -> i32 {
    lattice.iter().flatten().map(|index| index.abs()).max().unwrap_or(0)
}

/// A planned transform for square images, whose origin is the pixel `side / 2` on both axes.
#[derive(Clone)]
pub struct Plane {
    side: usize,
    fft: RealFft<f64>,
}

impl Plane {
    /// The plan for images of `side` × `side` pixels.
    pub fn new(side: usize) -> Self {
        Self { side, fft: RealFft::new(&[side, side]) }
    }

    /// The image's Fourier-series coefficients, with the sign −2πi, at the `[u, v]` indices of `lattice`.
    ///
    /// # Panics
    /// If the image does not have the planned size.
    pub fn cells_of(&self, image: ArrayView2<f64>, lattice: &[[i32; 2]]) -> Vec<Complex64> {
        assert_eq!(image.dim(), (self.side, self.side), "the image does not have the planned size");
        let reach = reach_of(lattice) as usize;
        if reach <= MAX_DIRECT_REACH && 4 * reach < self.side {
            return self.direct_cells(image, lattice, reach);
        }
        let (side, centre) = (self.side, self.side / 2);
        let mut rolled = Vec::with_capacity(side * side);
        for row in (centre..side).chain(0..centre) {
            let (left, right) = image.row(row).split_at(Axis(0), centre);
            rolled.extend(right.iter().chain(left));
        }
        let spectrum = self.fft.spectrum_of(&rolled);
        let scale = ((side * side) as f64).recip();
        let value =
            |&[i, j]: &[i32; 2]| if i < 0 { spectrum[self.place(-i, -j)].conj() } else { spectrum[self.place(i, j)] };
        lattice.iter().map(|index| scale * value(index)).collect()
    }

    /// Imagers oversample, so few cells are wanted of many pixels. Two matrix products then cost less than an FFT.
    fn direct_cells(&self, image: ArrayView2<f64>, lattice: &[[i32; 2]], reach: usize) -> Vec<Complex64> {
        let side = self.side;
        let turns: Vec<Complex64> = (0..side).map(|step| Complex64::cis(TAU * step as f64 / side as f64)).collect();
        // The cosine and the sine of each wavenumber in turn.
        let waves = Mat::from_fn(side, 2 * (reach + 1), |pixel, wave| {
            let turn = turns[(pixel + side - side / 2) * (wave / 2) % side];
            (if wave % 2 == 0 { turn.re } else { turn.im }) / side as f64
        });
        let (mut sums, mut block) = (Mat::zeros(waves.ncols(), waves.ncols()), Array2::zeros((BLOCK_ROWS, side)));
        for (index, rows) in image.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate() {
            block.slice_mut(s![..rows.nrows(), ..]).assign(&rows);
            let pixels = MatRef::from_row_major_slice(block.as_slice().expect("it is new"), BLOCK_ROWS, side);
            let mut along_rows = Mat::zeros(rows.nrows(), waves.ncols());
            matmul(&mut along_rows, Accum::Replace, pixels.subrows(0, rows.nrows()), &waves, 1.0, Par::Seq);
            let down = waves.subrows(index * BLOCK_ROWS, rows.nrows()).transpose();
            matmul(&mut sums, Accum::Add, down, &along_rows, 1.0, Par::Seq);
        }
        let value = |&[i, j]: &[i32; 2]| {
            let ([u, v], [sign_u, sign_v]) =
                ([i, j].map(|x| 2 * x.unsigned_abs() as usize), [i, j].map(|x| f64::from(x.signum())));
            let re = sums[(v, u)] - sign_u * sign_v * sums[(v + 1, u + 1)];
            Complex64::new(re, -sign_u * sums[(v, u + 1)] - sign_v * sums[(v + 1, u)])
        };
        lattice.iter().map(value).collect()
    }

    /// The real image that is the sum of these half-plane cells and their twins.
    pub fn image_of(&self, values: ArrayView1<Complex64>, lattice: &[[i32; 2]]) -> Array2<f64> {
        let mut spectrum = vec![Complex64::ZERO; self.fft.spectrum_len()];
        for (&[i, j], &value) in lattice.iter().zip(values) {
            if i >= 0 {
                spectrum[self.place(i, j)] = value;
            }
            if i <= 0 {
                spectrum[self.place(-i, -j)] = value.conj();
            }
        }
        let (side, rolled) = (self.side, self.fft.field_of(&mut spectrum));
        let unroll = |pixel: usize| if pixel >= side / 2 { pixel - side / 2 } else { pixel + side - side / 2 };
        Array2::from_shape_fn((side, side), |(row, column)| rolled[unroll(row) * side + unroll(column)])
    }

    /// Where the half spectrum holds the cell with `i ≥ 0`.
    fn place(&self, i: i32, j: i32) -> usize {
        j.rem_euclid(self.side as i32) as usize * (self.side / 2 + 1) + i as usize
    }
}

#[cfg(test)]
mod tests {
    use ndarray::aview1;

    use super::*;

    #[test]
    fn images_are_the_plain_sum_over_cells() {
        let lattice = [[2, 0], [0, 1], [-3, 2], [1, 3]];
        let values = [(1.0, 2.0), (-0.5, 0.3), (0.0, 1.0), (4.0, -1.0)].map(|(re, im)| Complex64::new(re, im));
        for side in [8, 9, 70, 71] {
            let plane = Plane::new(side);
            let image = plane.image_of(aview1(&values), &lattice);
            for ((row, column), pixel) in image.indexed_iter() {
                let [x, y] = [column, row].map(|pixel| (pixel as f64 - (side / 2) as f64) / side as f64);
                let wave = |[i, j]: [i32; 2]| Complex64::cis(TAU * (f64::from(i) * x + f64::from(j) * y));
                let sum: f64 = lattice.iter().zip(values).map(|(&index, value)| 2.0 * (value * wave(index)).re).sum();
                assert!((pixel - sum).abs() < 1e-12);
            }
            assert!(plane.cells_of(image.view(), &lattice).iter().zip(values).all(|(a, b)| (a - b).norm() < 1e-12));
        }
    }
}
