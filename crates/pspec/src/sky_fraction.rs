//! The part of the power that is sky, measured from the correlation between adjacent cells.

use std::iter::Sum;

use num_complex::Complex64;

use crate::transform::real_product;

/// One cell's terms in the least-squares mixture of the sky's and the noise's correlation between adjacent cells.
#[derive(Clone, Debug)]
pub(crate) struct Adjacent {
    /// The cells one step on in u and in v; itself where there is none.
    pub cells: [usize; 2],
    /// The factor on its product with each.
    products: [Complex64; 2],
    /// The factors on its own power.
    power: SkySums,
}

impl Adjacent {
    /// The terms of every cell. `correlation` gives the sky's and the noise's at an offset.
    pub fn of_cells(
        lattice: &[[i32; 2]],
        cell_at: impl Fn(i32, i32) -> Option<u32>,
        correlation: impl Fn([i32; 2]) -> [Complex64; 2],
        cell_weights: &[f64],
    ) -> Vec<Self> {
        let alone = |cell| Self { cells: [cell; 2], products: [Complex64::ZERO; 2], power: SkySums::default() };
        let mut adjacent: Vec<Self> = (0..lattice.len()).map(alone).collect();
        for (axis, [di, dj]) in [[1, 0], [0, 1]].into_iter().enumerate() {
            let [sky, noise] = correlation([di, dj]);
            for (cell, &[i, j]) in lattice.iter().enumerate() {
                let Some(other) = cell_at(i + di, j + dj).map(|other| other as usize) else { continue };
                let factor = cell_weights[cell].min(cell_weights[other]) * (sky - noise).conj();
                (adjacent[cell].cells[axis], adjacent[cell].products[axis]) = (other, factor);
                for end in [cell, other] {
                    adjacent[end].power.seen -= 0.5 * (factor * noise).re;
                    adjacent[end].power.if_all_sky += 0.5 * (factor * (sky - noise)).re;
                }
            }
        }
        adjacent
    }

    /// Adds the terms of each row of the cell's values.
    #[inline(always)]
    pub fn add(&self, own: &[Complex64], others: [&[Complex64]; 2], seen: &mut [f64], if_all_sky: &mut [f64]) {
        let ([u, v], power, rows) = (self.products, self.power, own.len());
        let (along_u, along_v) = (&others[0][..rows], &others[1][..rows]);
        for (row, (seen, if_all_sky)) in seen[..rows].iter_mut().zip(&mut if_all_sky[..rows]).enumerate() {
            let squared = own[row].norm_sqr();
            *seen += real_product(own[row], u * along_u[row] + v * along_v[row]) + power.seen * squared;
            *if_all_sky += power.if_all_sky * squared;
        }
    }
}

/// How far the correlation between adjacent cells lies from the noise's, and how far the sky's would.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SkySums {
    pub seen: f64,
    pub if_all_sky: f64,
}

impl SkySums {
    pub fn fraction(self) -> f64 {
        if self.if_all_sky > 0.0 { (self.seen / self.if_all_sky).clamp(0.0, 1.0) } else { 0.0 }
    }
}

impl Sum for SkySums {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self { seen: a.seen + b.seen, if_all_sky: a.if_all_sky + b.if_all_sky })
    }
}
