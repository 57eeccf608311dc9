//! The innermost step of a real matrix product.

use pulp::Simd;

use super::{LANES, Lanes};

/// The rows of a [`Cell`].
pub(crate) const ROWS: usize = LANES / 2;
/// The most cells that one call fills.
pub(crate) const PANEL_GROUPS: usize = 3;
/// The terms to sum in one call: both operands then take 32 kB, and stay in the first cache.
pub(crate) const DEPTH: usize = 128;

/// 8 × 16 elements of a product.
pub(crate) type Cell = [Lanes; ROWS];

/// `cells[g][row][lane] += sign Σₖ left[k][8 half + row] · right[g · left.len() + k][lane]`, for 1 to 3 cells.
pub(crate) fn add_product(left: &[Lanes], half: usize, right: &[Lanes], sign: f32, cells: &mut [Cell]) {
    pulp::Arch::new().dispatch(Product { left, half, right, sign, cells });
}

struct Product<'a> {
    left: &'a [Lanes],
    half: usize,
    right: &'a [Lanes],
    sign: f32,
    cells: &'a mut [Cell],
}

impl pulp::WithSimd for Product<'_> {
    type Output = ();

    /// The sums stay in three quarters of the registers.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if S::REGISTER_COUNT >= 32 { self.in_blocks::<S, ROWS>(simd) } else { self.in_blocks::<S, { ROWS / 2 }>(simd) }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn in_blocks<S: Simd, const HEIGHT: usize>(&mut self, simd: S) {
        let columns = self.cells.len() * (LANES / S::F32_LANES);
        for column in (0..columns).step_by(3) {
            for row in (0..ROWS).step_by(HEIGHT) {
                match columns - column {
                    1 => self.block::<S, HEIGHT, 1>(simd, row, column),
                    2 => self.block::<S, HEIGHT, 2>(simd, row, column),
                    _ => self.block::<S, HEIGHT, 3>(simd, row, column),
                }
            }
        }
    }

    /// `HEIGHT` rows of `WIDTH` vectors. Columns count vectors across the cells.
    #[inline(always)]
    fn block<S: Simd, const HEIGHT: usize, const WIDTH: usize>(&mut self, simd: S, row: usize, column: usize) {
        let (depth, vectors) = (self.left.len(), LANES / S::F32_LANES);
        let mut right = [(self.right, 0); WIDTH];
        for (column, right) in (column..).zip(&mut right) {
            *right = (&self.right[column / vectors * depth..][..depth], column % vectors);
        }
        let part = (ROWS * self.half + row) % LANES / HEIGHT;
        let mut sums = [[simd.splat_f32s(0.0); WIDTH]; HEIGHT];
        for (k, left) in self.left.iter().enumerate() {
            for (sums, &factor) in sums.iter_mut().zip(&left.0.as_chunks::<HEIGHT>().0[part]) {
                for (sum, &(right, vector)) in sums.iter_mut().zip(&right) {
                    *sum = simd.mul_add_e_f32s(simd.splat_f32s(factor), S::as_simd_f32s(&right[k].0).0[vector], *sum);
                }
            }
        }
        for offset in 0..WIDTH {
            let (cell, vector) = ((column + offset) / vectors, (column + offset) % vectors);
            for (totals, sums) in self.cells[cell][row..row + HEIGHT].iter_mut().zip(&sums) {
                let total = &mut S::as_mut_simd_f32s(&mut totals.0).0[vector];
                *total = simd.mul_add_e_f32s(simd.splat_f32s(self.sign), sums[offset], *total);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pulp::WithSimd;

    use super::*;
    use crate::vector::each;

    /// Small integers, so that every order of summing is exact.
    #[test]
    fn every_instruction_set_gives_the_plain_sum() {
        let operand = |len: usize| -> Vec<Lanes> {
            (0..len).map(|k| Lanes(each(|lane| ((k * 7 + lane * lane + len) % 11) as f32 - 5.0))).collect()
        };
        for (groups, half) in [(1, 0), (2, 1), (3, 1)] {
            let (left, right) = (&operand(5), &operand(5 * groups));
            let mut results = [(); 3].map(|()| vec![[Lanes([1.0; LANES]); ROWS]; groups]);
            let [best, narrow, scalar] = &mut results;
            add_product(left, half, right, -1.0, best);
            Product { left, half, right, sign: -1.0, cells: narrow }.with_simd(pulp::Scalar256b);
            Product { left, half, right, sign: -1.0, cells: scalar }.with_simd(pulp::Scalar::new());
            for (group, row) in (0..groups).flat_map(|group| (0..ROWS).map(move |row| (group, row))) {
                let term = |k: usize, lane: usize| left[k].0[ROWS * half + row] * right[5 * group + k].0[lane];
                let expected = Lanes(each(|lane| 1.0 - (0..5).map(|k| term(k, lane)).sum::<f32>()));
                assert!(results.iter().all(|cells| cells[group][row] == expected));
            }
        }
    }
}
