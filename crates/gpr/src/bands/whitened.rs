//! One group's score and information, in the basis in which its covariance is the identity.
//!
//! With `M_a = L⁻¹ (∂K/∂a) L⁻ᵀ`, the score of n columns is `½ tr(M_a (S − n I))` and the information is
//! `½ n tr(M_a M_b)`. Whitening first keeps both accurate however bright the foregrounds are.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis};
use spinflip_kernels::{Factor, KernelError, product};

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
    /// `derivatives` has an entry for each of `count` parameters.
    pub fn new(
        group: &'a Group,
        covariance: ArrayView2<'_, f64>,
        count: usize,
        derivatives: impl Iterator<Item = Array2<f64>>,
    ) -> Result<Self, KernelError> {
        let mut factor =
            Factor::of(covariance).map_err(|cause| KernelError::NotPositiveDefinite { group: 0, cause })?;
        let mut data = group.scatter.root();
        factor.whiten(data.view_mut());
        let (mut directions, mut felt) = (Vec::with_capacity(count * covariance.len()), Vec::new());
        for (index, mut derivative) in derivatives.enumerate() {
            if derivative.iter().any(|&x| x != 0.0) {
                on_both_sides(&mut derivative, |columns| factor.whiten(columns));
                felt.push(index);
            }
            directions.extend_from_slice(derivative.as_slice().expect("it is in standard layout"));
        }
        let directions = Array2::from_shape_vec((count, covariance.len()), directions).expect("each has a row");
        Ok(Self { group, factor, data, directions, felt })
    }

    /// `L⁻¹ matrix L⁻ᵀ`.
    pub fn whiten(&mut self, mut matrix: Array2<f64>) -> Array2<f64> {
        on_both_sides(&mut matrix, |columns| self.factor.whiten(columns));
        matrix
    }

    fn half_count(&self) -> f64 {
        0.5 * self.group.scatter.columns() as f64
    }

    pub fn score(&self) -> Array1<f64> {
        let mut excess = 0.5 * product(self.data.view(), self.data.t());
        excess.diag_mut().mapv_inplace(|value| value - self.half_count());
        self.directions.dot(&excess.flatten())
    }

    pub fn information(&self) -> Array2<f64> {
        self.half_count() * product(self.directions.view(), self.directions.t())
    }

    /// The mean score that an added covariance would cause, given in the whitened basis.
    pub fn response(&self, added: ArrayView2<'_, f64>) -> Array1<f64> {
        self.half_count() * self.directions.dot(&added.flatten())
    }

    /// The same for stationary covariances, one in each row of `lag_rows`: by parameter and row.
    pub fn responses(&mut self, lag_rows: ArrayView2<'_, f64>, slots: &[usize]) -> Array2<f64> {
        let mut by_lag = Array2::zeros((self.directions.nrows(), lag_rows.ncols()));
        for index in self.felt.clone() {
            let mut weights = self.direction(index).to_owned();
            on_both_sides(&mut weights, |columns| self.factor.whiten_transposed(columns));
            let sums = by_lag.row_mut(index).into_slice().expect("rows are contiguous");
            for (row, &first) in weights.as_slice().expect("as are these").chunks(slots.len()).zip(slots) {
                row.iter().zip(slots).for_each(|(weight, &second)| sums[first.abs_diff(second)] += weight);
            }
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
        // One product with all of them, stacked, gives each `M_a X`.
        let (size, flat) = (self.factor.size(), self.directions.dim());
        let stacked = self.directions.view().into_shape_with_order((count * size, size)).expect("they are square");
        let mut turned = Array2::zeros(flat);
        for mixed in root.axis_iter(Axis(1)).map(mix).chain([spread]) {
            let products = product(stacked, mixed.view()).into_shape_with_order(flat).expect("the sizes agree");
            turned.assign(&products);
            turned.as_slice_mut().expect("it is new").chunks_mut(size * size).for_each(|one| transpose(one, size));
            covariance.scaled_add(self.half_count(), &product(products.view(), turned.t()));
        }
        covariance
    }

    fn direction(&self, index: usize) -> ArrayView2<'_, f64> {
        let size = self.factor.size();
        self.directions.row(index).into_shape_with_order((size, size)).expect("a direction is a square matrix")
    }
}

/// Applies `solve` to the columns of a symmetric matrix in standard layout, and then to its rows.
fn on_both_sides(matrix: &mut Array2<f64>, mut solve: impl FnMut(ArrayViewMut2<'_, f64>)) {
    let size = matrix.nrows();
    solve(matrix.view_mut());
    transpose(matrix.as_slice_mut().expect("it is in standard layout"), size);
    solve(matrix.view_mut());
}

fn transpose(square: &mut [f64], size: usize) {
    for row in 1..size {
        let (above, own) = square.split_at_mut(row * size);
        own.iter_mut()
            .zip(above.chunks_exact_mut(size))
            .for_each(|(value, other)| std::mem::swap(value, &mut other[row]));
    }
}

/// The covariance between the channels at `slots`, from its value at each lag.
pub(super) fn stationary(lag_row: &Array1<f64>, slots: &[usize]) -> Array2<f64> {
    // By signed lag, each run of neighbouring channels is one piece of a row.
    let (last, mut values) = (lag_row.len() - 1, Vec::with_capacity(slots.len() * slots.len()));
    let signed: Vec<f64> = lag_row.iter().rev().chain(lag_row.iter().skip(1)).copied().collect();
    let runs: Vec<&[usize]> = slots.chunk_by(|a, b| a + 1 == *b).collect();
    for slot in slots {
        runs.iter().for_each(|run| values.extend_from_slice(&signed[last + run[0] - slot..][..run.len()]));
    }
    Array2::from_shape_vec((slots.len(), slots.len()), values).expect("each channel has a row")
}
