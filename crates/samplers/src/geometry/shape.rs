//! A centre and a covariance, as the map x = centre + L z from whitened coordinates z.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Accum, Mat, MatRef, Par, Side};

/// Added to the diagonal of a whitened covariance, so that points in a plane still have a shape.
const JITTER: f64 = 1e-12;

/// A spread whose square is still a normal number.
const SMALLEST_SPREAD: f64 = 1e-150;

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub centre: Vec<f64>,
    /// Lᵀ, so that each row of L is a slice.
    factor: Mat<f64>,
    /// The inverse of Lᵀ.
    whitener: Mat<f64>,
}

impl Shape {
    /// `factor` is Lᵀ: upper triangular with a positive diagonal.
    pub fn new(centre: Vec<f64>, factor: Mat<f64>) -> Self {
        let mut whitener = Mat::zeros(centre.len(), centre.len());
        invert_upper_triangular(whitener.as_mut(), factor.as_ref(), Par::Seq);
        Self { centre, factor, whitener }
    }

    /// Independent axes with the given spreads.
    pub fn aligned(centre: Vec<f64>, spreads: &[f64]) -> Self {
        let dim = centre.len();
        Self::new(centre, Mat::from_fn(dim, dim, |i, j| if i == j { spreads[i].max(SMALLEST_SPREAD) } else { 0.0 }))
    }

    /// The mean and maximum-likelihood covariance of at least one point.
    pub fn fit(points: &Mat<f64>) -> Self {
        let (count, dim) = (points.nrows() as f64, points.ncols());
        let mut centred = points.clone();
        let centre: Vec<f64> = (0..dim)
            .map(|axis| {
                let column = centred.col_as_slice_mut(axis);
                let mean = column[0] + column_sum(column, column, |value, _| value - column[0]) / count;
                column.iter_mut().for_each(|value| *value -= mean);
                mean
            })
            .collect();
        let mut covariance = product(centred.transpose(), centred.as_ref(), 1.0 / count);
        for axis in 0..dim {
            let floor = (f64::EPSILON * centre[axis]).abs().max(SMALLEST_SPREAD).powi(2);
            covariance[(axis, axis)] = covariance[(axis, axis)] * (1.0 + JITTER) + floor;
        }
        let spreads = || (0..dim).map(|axis| covariance[(axis, axis)].sqrt()).collect::<Vec<_>>();
        let shape = match covariance.llt(Side::Lower) {
            Ok(cholesky) => Self::new(centre, cholesky.L().transpose().to_owned()),
            Err(_) => Self::aligned(centre, &spreads()),
        };
        // A covariance squares the condition number, so a very thin ridge is fitted again in whitened coordinates.
        let thin = (0..dim).any(|axis| shape.step(axis).powi(2) < 1e3 * JITTER * covariance[(axis, axis)]);
        if thin && points.nrows() > dim + 1 {
            return shape.refit(shape.whiten(points), &vec![1.0; points.nrows()], 0.0);
        }
        shape
    }

    /// The weighted mean and covariance of points that this shape has whitened, where this shape counts as `inertia`
    /// more points. Some weight must be positive.
    pub fn refit(&self, mut whitened: Mat<f64>, weights: &[f64], inertia: f64) -> Self {
        let total: f64 = weights.iter().sum();
        let roots: Vec<f64> = weights.iter().map(|weight| (weight / total).sqrt()).collect();
        let mut mean = vec![0.0; self.dim()];
        for (axis, mean) in mean.iter_mut().enumerate() {
            let column = whitened.col_as_slice_mut(axis);
            *mean = column_sum(column, weights, |value, weight| value * weight) / total;
            column.iter_mut().zip(&roots).for_each(|(value, root)| *value = (*value - *mean) * root);
        }
        let kept = inertia / (inertia + 1.0 / roots.iter().map(|root| root.powi(4)).sum::<f64>());
        let mut covariance = product(whitened.transpose(), whitened.as_ref(), 1.0 - kept);
        (0..self.dim()).for_each(|axis| covariance[(axis, axis)] += kept + JITTER * (1.0 + covariance[(axis, axis)]));
        let mut centre = vec![0.0; self.dim()];
        self.place(&mean, &mut centre);
        match covariance.llt(Side::Lower) {
            Ok(cholesky) => Self::new(centre, product(cholesky.L().transpose(), self.factor.as_ref(), 1.0)),
            Err(_) => self.moved(centre),
        }
    }

    pub fn moved(&self, centre: Vec<f64>) -> Self {
        Self { centre, ..self.clone() }
    }

    pub fn scaled(&self, by: f64) -> Self {
        Self::new(self.centre.clone(), &self.factor * faer::Scale(by))
    }

    pub fn dim(&self) -> usize {
        self.centre.len()
    }

    /// Row `axis` of L, up to its diagonal.
    pub fn row(&self, axis: usize) -> &[f64] {
        &self.factor.col_as_slice(axis)[..=axis]
    }

    /// The standard deviation along `axis` when the axes before it are held.
    pub fn step(&self, axis: usize) -> f64 {
        self.factor[(axis, axis)]
    }

    /// The standard deviation along `axis`.
    pub fn spread(&self, axis: usize) -> f64 {
        dot(self.row(axis), self.row(axis)).sqrt()
    }

    /// ln det L.
    pub fn ln_scale(&self) -> f64 {
        (0..self.dim()).map(|axis| self.step(axis).ln()).sum()
    }

    /// x from z.
    pub fn place(&self, whitened: &[f64], point: &mut [f64]) {
        for (axis, value) in point.iter_mut().enumerate() {
            *value = self.centre[axis] + dot(self.row(axis), whitened);
        }
    }

    /// z from x.
    pub fn whiten_point(&self, point: &[f64], whitened: &mut [f64]) {
        for (axis, value) in whitened.iter_mut().enumerate() {
            let row = &self.whitener.col_as_slice(axis)[..=axis];
            *value = row.iter().zip(point).zip(&self.centre).map(|((w, x), centre)| w * (x - centre)).sum();
        }
    }

    pub fn whiten(&self, points: &Mat<f64>) -> Mat<f64> {
        let mut centred = points.clone();
        for (axis, centre) in self.centre.iter().enumerate() {
            centred.col_as_slice_mut(axis).iter_mut().for_each(|value| *value -= centre);
        }
        product(centred.as_ref(), self.whitener.as_ref(), 1.0)
    }

    /// The squared Mahalanobis distance of each point.
    pub fn squared_radii(&self, points: &Mat<f64>) -> Vec<f64> {
        squared_lengths(&self.whiten(points), 0..self.dim())
    }
}

/// The sum of products, as far as the shorter slice goes.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The sum of `term` over two columns of one length, in separate lanes so that it vectorises.
pub(crate) fn column_sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let lanes = a.iter().zip(b).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + term(a[i], b[i])));
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum()
}

pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, scale: f64) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    matmul(out.as_mut(), Accum::Replace, left, right, scale, Par::Seq);
    out
}

/// The sum of squares of each row, over the given columns.
pub(crate) fn squared_lengths(points: &Mat<f64>, axes: std::ops::Range<usize>) -> Vec<f64> {
    let mut sums = vec![0.0; points.nrows()];
    for axis in axes {
        sums.iter_mut().zip(points.col_as_slice(axis)).for_each(|(sum, value)| *sum += value * value);
    }
    sums
}

pub(crate) fn select_rows(points: &Mat<f64>, rows: &[usize]) -> Mat<f64> {
    let mut out = Mat::zeros(rows.len(), points.ncols());
    for axis in 0..points.ncols() {
        let column = points.col_as_slice(axis);
        out.col_as_slice_mut(axis).iter_mut().zip(rows).for_each(|(out, &row)| *out = column[row]);
    }
    out
}
