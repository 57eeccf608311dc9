//! The Fourier transform between a real image and cells of its uv plane.

use ndarray::{Array2, ArrayView1, ArrayView2};
use num_complex::Complex64;
use spinflip_fourier::RealFft;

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
        let (side, centre) = (self.side, self.side / 2);
        let mut rolled = Vec::with_capacity(side * side);
        for row in (centre..side).chain(0..centre) {
            let (left, right) = image.row(row).split_at(ndarray::Axis(0), centre);
            rolled.extend(right.iter().chain(left));
        }
        let spectrum = self.fft.spectrum_of(&rolled);
        let scale = ((side * side) as f64).recip();
        let value =
            |&[i, j]: &[i32; 2]| if i < 0 { spectrum[self.place(-i, -j)].conj() } else { spectrum[self.place(i, j)] };
        lattice.iter().map(|index| scale * value(index)).collect()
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
    use std::f64::consts::TAU;

    use ndarray::aview1;

    use super::*;

    #[test]
    fn images_are_the_plain_sum_over_cells() {
        let lattice = [[2, 0], [0, 1], [-3, 2], [1, 3]];
        let values = [(1.0, 2.0), (-0.5, 0.3), (0.0, 1.0), (4.0, -1.0)].map(|(re, im)| Complex64::new(re, im));
        for side in [8, 9] {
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
