//! Correlation between neighbouring uv cells, which the likelihood ignores and the error bars must not.

use std::collections::HashMap;

use ndarray::ArrayView2;
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::Grid;

/// For each pair of signal, foreground and noise, `Σ Re(ρ_a ρ_b*)` over a cell's neighbours and itself.
///
/// It is the number of cells that share the product of the two terms, and 1 where cells are independent.
pub(crate) type Sharing = [[f64; 3]; 3];

/// The cells at a fixed set of offsets from each cell of a half plane.
pub(super) struct Neighbours {
    /// By offset and cell: the cell found there, and whether it is the Hermitian twin of the one stored.
    found: Vec<Vec<Option<(u32, bool)>>>,
}

impl Neighbours {
    pub fn new(grid: &Grid, offsets: &[[i32; 2]]) -> Self {
        let both_twins = |(&[i, j], cell): (&[i32; 2], u32)| [([i, j], (cell, false)), ([-i, -j], (cell, true))];
        let places: HashMap<_, _> = grid.lattice().iter().zip(0..).flat_map(both_twins).collect();
        let at = |&[di, dj]: &[i32; 2]| {
            grid.lattice().iter().map(|&[i, j]| places.get(&[i + di, j + dj]).copied()).collect()
        };
        Self { found: offsets.par_iter().map(at).collect() }
    }

    /// The correlation at each offset among `samples` (by sample and cell), or zero where it is not significant.
    pub fn correlation(&self, samples: ArrayView2<'_, Complex64>) -> Vec<Complex64> {
        let at_offset = |found: &Vec<Option<(u32, bool)>>| {
            let (mut cross, mut scatter, mut power) = (Complex64::ZERO, 0.0, 0.0);
            for row in samples.rows() {
                for (own, &(cell, mirrored)) in row.iter().zip(found).filter_map(|(own, at)| Some((own, at.as_ref()?)))
                {
                    let other = if mirrored { row[cell as usize].conj() } else { row[cell as usize] };
                    let product = other * own.conj();
                    cross += product;
                    scatter += product.norm_sqr();
                    power += own.norm_sqr().midpoint(other.norm_sqr());
                }
            }
            if cross.norm_sqr() > 8.0 * scatter { cross / power } else { Complex64::ZERO }
        };
        self.found.par_iter().map(at_offset).collect()
    }

    /// Each cell's [`Sharing`], given the correlations of signal, foreground and noise at each offset.
    pub fn sharing(&self, correlations: [&[Complex64]; 3]) -> Vec<Sharing> {
        let mut sharing = vec![[[0.0; 3]; 3]; self.found[0].len()];
        for (offset, found) in self.found.iter().enumerate() {
            let rho = correlations.map(|correlation| correlation[offset]);
            let products = rho.map(|a| rho.map(|b| (a * b.conj()).re));
            for (sum, _) in sharing.iter_mut().zip(found).filter(|(_, at)| at.is_some()) {
                crate::linear::add_scaled(sum.as_flattened_mut(), 1.0, products.as_flattened());
            }
        }
        sharing
    }
}
