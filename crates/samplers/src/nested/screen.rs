//! A quadratic fit to ln L, which turns away draws that are clearly below the contour before they cost a call.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::Solve;
use faer::{Mat, Par, Side};

use crate::geometry::{dot, product};

/// Beyond this dimension the fit takes longer than the calls that it saves.
const MAX_DIMENSION: usize = 14;

/// Draws pass if they are predicted to lie less than this many prediction errors below the contour.
const MARGIN: f64 = 2.0;

pub(super) struct Screen {
    /// The constant, then for each axis i the linear term and the products with axes 0..=i.
    coefficients: Vec<f64>,
    threshold: f64,
}

impl Screen {
    /// The number of coefficients, in a dimension where a screen is used.
    pub fn size(dim: usize) -> Option<usize> {
        (dim <= MAX_DIMENSION).then_some((dim + 1) * (dim + 2) / 2)
    }

    /// Fits whitened points whose ln L is `heights` above the contour. The first `guarded` of them are live points
    /// that the screen would have let through even had they been left out of the fit.
    pub fn fit(whitened: &Mat<f64>, heights: &[f64], guarded: usize) -> Option<Self> {
        let (count, dim) = whitened.shape();
        let size = Self::size(dim).filter(|&size| 2 * count >= 3 * size + 20 && guarded >= 8)?;
        let mut live = heights[..guarded].to_vec();
        let scale = *live.select_nth_unstable_by(guarded / 2, f64::total_cmp).1;
        // Only the neighbourhood of the contour matters, so far points need only the right order of magnitude.
        let weights: Vec<f64> = heights.iter().map(|height| 1.0 / (1.0 + 0.5 * (height / scale).abs())).collect();
        let targets: Vec<f64> = heights.iter().zip(&weights).map(|(height, weight)| height / scale * weight).collect();

        let mut design = Mat::zeros(count, size);
        design.col_as_slice_mut(0).copy_from_slice(&weights);
        let mut next = 1;
        for i in 0..dim {
            let linear: Vec<f64> =
                whitened.col_as_slice(i).iter().zip(&weights).map(|(z, weight)| z * weight).collect();
            design.col_as_slice_mut(next).copy_from_slice(&linear);
            for j in 0..=i {
                let products = linear.iter().zip(whitened.col_as_slice(j));
                design.col_as_slice_mut(next + 1 + j).iter_mut().zip(products).for_each(|(out, (a, b))| *out = a * b);
            }
            next += i + 2;
        }
        let cholesky = product(design.transpose(), design.as_ref(), 1.0).llt(Side::Lower).ok()?;
        let targets = faer::MatRef::from_column_major_slice(&targets, count, 1);
        let solution = cholesky.solve(product(design.transpose(), targets, 1.0));
        let fitted = product(design.subrows(0, guarded), solution.as_ref(), 1.0);

        // A residual over one minus its leverage is the residual of the fit that leaves the point out.
        let mut levers = design.subrows(0, guarded).transpose().to_owned();
        solve_lower_triangular_in_place(cholesky.L(), levers.as_mut(), Par::Seq);
        let (mut lowest, mut squares) = (f64::INFINITY, 0.0);
        for i in 0..guarded {
            let leverage = dot(levers.col_as_slice(i), levers.col_as_slice(i));
            let residual = (targets[(i, 0)] - fitted[(i, 0)]) / (1.0 - leverage).max(1e-3);
            lowest = lowest.min((targets[(i, 0)] - residual) / weights[i]);
            squares += residual * residual;
        }
        let error = (squares / guarded as f64).sqrt();
        let threshold = (-MARGIN * error).min(lowest - 0.5 * error);
        error.is_finite().then(|| Self { coefficients: solution.col_as_slice(0).to_vec(), threshold })
    }

    pub fn passes(&self, whitened: &[f64]) -> bool {
        let (mut height, mut rest) = (self.coefficients[0], &self.coefficients[1..]);
        for (i, z) in whitened.iter().enumerate() {
            height += z * (rest[0] + dot(&rest[1..i + 2], whitened));
            rest = &rest[i + 2..];
        }
        height >= self.threshold
    }
}
