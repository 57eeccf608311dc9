//! One group's score and information, in the basis in which its covariance is the identity.
//!
//! With `M_a = L⁻¹ (∂K/∂a) L⁻ᵀ`, the score of n columns is `½ tr(M_a (S − n I))` and the information is
//! `½ n tr(M_a M_b)`. Whitening first keeps both accurate however bright the foregrounds are.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use spinflip_kernels::{Factor, KernelError};

use crate::data::Group;

/// A group under one covariance, with the derivatives of that covariance.
pub(super) struct Whitened<'a> {
    pub group: &'a Group,
    pub factor: Factor,
    /// Columns with the group's whitened scatter.
    pub data: Array2<f64>,
    /// One flattened `M_a` in each row, or zeros for a parameter that the group does not feel.
    directions: Array2<f64>,
    felt: Vec<usize>,
}

impl<'a> Whitened<'a> {
    /// `derivatives` has an entry for each parameter.
    pub fn new(
        group: &'a Group,
        covariance: ArrayView2<'_, f64>,
        derivatives: impl ExactSizeIterator<Item = Array2<f64>>,
    ) -> Result<Self, KernelError> {
        let mut factor =
            Factor::of(covariance).map_err(|cause| KernelError::NotPositiveDefinite { group: 0, cause })?;
        let mut data = group.scatter.root();
        factor.whiten(data.view_mut());
        let directions = Array2::zeros((derivatives.len(), covariance.len()));
        let mut whitened = Self { group, factor, data, directions, felt: Vec::new() };
        for (index, derivative) in derivatives.enumerate().filter(|(_, matrix)| matrix.iter().any(|&x| x != 0.0)) {
            let direction = whitened.whiten(derivative);
            whitened.directions.row_mut(index).assign(&direction.flatten());
            whitened.felt.push(index);
        }
        Ok(whitened)
    }

    /// `L⁻¹ matrix L⁻ᵀ`.
    pub fn whiten(&mut self, mut matrix: Array2<f64>) -> Array2<f64> {
        self.factor.whiten(matrix.view_mut());
        let mut turned = matrix.t().as_standard_layout().into_owned();
        self.factor.whiten(turned.view_mut());
        turned
    }

    fn half_count(&self) -> f64 {
        0.5 * self.group.scatter.columns() as f64
    }

    pub fn score(&self) -> Array1<f64> {
        let mut excess = 0.5 * self.data.dot(&self.data.t());
        excess.diag_mut().mapv_inplace(|value| value - self.half_count());
        self.directions.dot(&excess.flatten())
    }

    pub fn information(&self) -> Array2<f64> {
        self.half_count() * self.directions.dot(&self.directions.t())
    }

    /// The mean score that an added covariance would cause, given in the whitened basis.
    pub fn response(&self, added: ArrayView2<'_, f64>) -> Array1<f64> {
        self.half_count() * self.directions.dot(&added.flatten())
    }

    /// The same for stationary covariances, one in each row of `lag_rows`: by parameter and row.
    pub fn responses(&mut self, lag_rows: ArrayView2<'_, f64>, slots: &[usize]) -> Array2<f64> {
        let mut by_lag = Array2::zeros((self.directions.nrows(), lag_rows.ncols()));
        for index in self.felt.clone() {
            let mut half = self.direction(index).to_owned();
            self.factor.whiten_transposed(half.view_mut());
            let mut weights = half.t().as_standard_layout().into_owned();
            self.factor.whiten_transposed(weights.view_mut());
            weights.indexed_iter().for_each(|((i, j), weight)| by_lag[[index, slots[i].abs_diff(slots[j])]] += weight);
        }
        self.half_count() * by_lag.dot(&lag_rows.t())
    }

    /// The covariance of the score, with what each cell shares with its neighbours.
    ///
    /// `parts` are the whitened covariances of signal, foreground and noise. The sum over pairs of them,
    /// `Σ sharing_xy tr(M_a X M_b Y)`, takes three terms once the sharing is factorised. The whitened `spread` of
    /// the cells' foregrounds about the group's adds a fourth.
    pub fn score_covariance(&self, parts: &[Array2<f64>; 3], spread: Array2<f64>) -> Array2<f64> {
        let sharing = ndarray::arr2(&self.group.sharing) + 1e-9 * Array2::<f64>::eye(3);
        let root = Factor::of(sharing.view()).expect("a sum of outer products is positive").lower();
        let count = self.directions.nrows();
        let mut covariance = Array2::zeros((count, count));
        let mix =
            |weights: ArrayView1<'_, f64>| &parts[0] * weights[0] + &parts[1] * weights[1] + &parts[2] * weights[2];
        for mixed in root.axis_iter(Axis(1)).map(mix).chain([spread]) {
            let (mut products, mut turned) =
                (Array2::zeros(self.directions.dim()), Array2::zeros(self.directions.dim()));
            for &index in &self.felt {
                let product = self.direction(index).dot(&mixed);
                products.row_mut(index).assign(&product.flatten());
                turned.row_mut(index).assign(&product.t().flatten());
            }
            covariance.scaled_add(self.half_count(), &products.dot(&turned.t()));
        }
        covariance
    }

    fn direction(&self, index: usize) -> ArrayView2<'_, f64> {
        let size = self.factor.size();
        self.directions.row(index).into_shape_with_order((size, size)).expect("a direction is a square matrix")
    }
}

/// The covariance between the channels at `slots`, from its value at each lag.
pub(super) fn stationary(lag_row: ArrayView1<'_, f64>, slots: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn((slots.len(), slots.len()), |(i, j)| lag_row[slots[i].abs_diff(slots[j])])
}
