//! A stationary model of spectra with missing channels, which needs no knowledge of the foregrounds.
//!
//! An autoregressive process follows a delay spectrum over many decades with a few coefficients. They come from
//! Burg's recursion, pooled over many cells, inside expectation-maximisation over the missing channels.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Mat, Side};
use ndarray::{Array1, Array2};
use pulp::Arch;

use crate::PspecError;
use crate::variance::row_of;

const MAX_ORDER: usize = 24;
const MAX_ITERATIONS: usize = 300;
/// The fit ends when an iteration changes the innovations' variance by less than this fraction.
const TOLERANCE: f64 = 2e-4;
/// White noise of this relative variance is assumed, to keep noiseless data within the reach of rounding errors.
const FLOOR: f64 = 1e-13;

/// A process fitted to real columns, `[slot, column]`, that all lack the same slots.
pub(crate) struct Autoregression<'a> {
    gaps: &'a [usize],
    /// The lower band of the inverse covariance: `[t, d]` joins the slots `t` and `t − d`.
    precision: Array2<f64>,
    /// The factors of the inverse covariance's block among the gaps.
    gap_precision: Llt<f64>,
    /// The covariance of the missing values, given the others.
    pub gap_covariance: Mat<f64>,
}

impl<'a> Autoregression<'a> {
    /// Fits columns that hold 0 in the `gaps`, which ascend.
    pub fn fit(mut columns: Array2<f64>, gaps: &'a [usize]) -> Result<Self, PspecError> {
        let (slots, count) = columns.dim();
        let order = ((slots - gaps.len()) / 3).clamp(1, MAX_ORDER);
        let moment =
            |columns: &Array2<f64>, t: usize, d: usize| dot(row_of(columns, t), row_of(columns, t - d)) / count as f64;
        let mut moments =
            Array2::from_shape_fn((slots, order + 1), |(t, d)| if d <= t { moment(&columns, t, d) } else { 0.0 });
        let (mut iterations, mut last_variance) = (0, f64::INFINITY);
        loop {
            let (precision, variance) = burg(&moments);
            let model = Self::new(gaps, precision)?;
            iterations += 1;
            if gaps.is_empty() || (last_variance / variance - 1.0).abs() < TOLERANCE || iterations == MAX_ITERATIONS {
                return Ok(model);
            }
            last_variance = variance;
            model.fill(&mut columns);
            for (index, &gap) in gaps.iter().enumerate() {
                // A pair of gaps is met twice.
                for other in model.near(gap).filter(|other| *other <= gap || gaps.binary_search(other).is_err()) {
                    let (t, d) = (gap.max(other), gap.abs_diff(other));
                    let unseen = gaps.binary_search(&other).map_or(0.0, |other| model.gap_covariance[(index, other)]);
                    moments[[t, d]] = moment(&columns, t, d) + unseen;
                }
            }
        }
    }

    fn new(gaps: &'a [usize], precision: Array2<f64>) -> Result<Self, PspecError> {
        let entry =
            |a: usize, b: usize| band_entry(&precision, gaps[a], gaps[b]) * if a == b { 1.0 + FLOOR } else { 1.0 };
        let gap_precision = Mat::from_fn(gaps.len(), gaps.len(), entry).llt(Side::Lower).map_err(|_| {
            PspecError::Unsuitable(
                "the gaps in the band are too wide to fill; select a frequency range between them".into(),
            )
        })?;
        Ok(Self { gaps, precision, gap_covariance: gap_precision.inverse(), gap_precision })
    }

    /// Puts in the gaps their expected values, given the other slots.
    pub fn fill(&self, columns: &mut Array2<f64>) {
        self.gaps.iter().for_each(|&gap| columns.row_mut(gap).fill(0.0));
        let pulls: Vec<Array1<f64>> = self.gaps.iter().map(|&gap| self.pull(columns, gap)).collect();
        let mut values = Mat::from_fn(self.gaps.len(), columns.ncols(), |index, column| -pulls[index][column]);
        self.gap_precision.solve_in_place(&mut values);
        for (index, &gap) in self.gaps.iter().enumerate() {
            columns.row_mut(gap).iter_mut().zip(values.row(index).iter()).for_each(|(slot, &value)| *slot = value);
        }
    }

    /// For each filled column, its variance over the model's.
    pub fn scales(&self, columns: &Array2<f64>) -> Array1<f64> {
        let mut sums = Array1::zeros(columns.ncols());
        for (slot, row) in columns.rows().into_iter().enumerate() {
            sums += &(self.pull(columns, slot) * row);
        }
        sums.mapv(|sum: f64| sum.max(0.0) / (columns.nrows() - self.gaps.len()) as f64)
    }

    /// How far a slot that is present lies from what all the others predict, in standard deviations, for each
    /// filled column.
    pub fn surprise(&self, columns: &Array2<f64>, slot: usize) -> Array1<f64> {
        let range = self.near(slot);
        let near =
            self.gaps.partition_point(|&gap| gap < range.start)..self.gaps.partition_point(|&gap| gap < range.end);
        let link = |index: usize| band_entry(&self.precision, slot, self.gaps[index]);
        let through = |a: usize| link(a) * near.clone().map(|b| self.gap_covariance[(a, b)] * link(b)).sum::<f64>();
        let own = self.precision[[slot, 0]];
        self.pull(columns, slot) / (own - near.clone().map(through).sum::<f64>()).max(FLOOR * own).sqrt()
    }

    /// One row of the inverse covariance times the columns.
    fn pull(&self, columns: &Array2<f64>, slot: usize) -> Array1<f64> {
        let mut sums = vec![0.0; columns.ncols()];
        Arch::new().dispatch(
            #[inline(always)]
            || {
                for other in self.near(slot) {
                    add_scaled(&mut sums, band_entry(&self.precision, slot, other), row_of(columns, other));
                }
            },
        );
        sums.into()
    }

    /// The slots within the process's order of this one.
    fn near(&self, slot: usize) -> std::ops::Range<usize> {
        let (slots, width) = self.precision.dim();
        (slot + 1).saturating_sub(width)..(slot + width).min(slots)
    }
}

fn band_entry(band: &Array2<f64>, a: usize, b: usize) -> f64 {
    band.get([a.max(b), a.abs_diff(b)]).copied().unwrap_or(0.0)
}

/// From the band of second moments, the band of the inverse covariance and the innovations' variance.
fn burg(moments: &Array2<f64>) -> (Array2<f64>, f64) {
    let (slots, width) = moments.dim();
    let floor = (FLOOR * moments.column(0).sum() / slots as f64).max(1e-200);
    let mut running = Array2::<f64>::zeros((width, slots + 1));
    for (d, mut sums) in running.rows_mut().into_iter().enumerate() {
        let (moments, floor) = (moments.column(d), if d == 0 { floor } else { 0.0 });
        (0..slots).for_each(|t| sums[t + 1] = sums[t] + moments[t] + floor);
    }
    let mut precision = vec![0.0; slots * width];
    let (mut filter, mut variance) = (vec![1.0], running[[0, slots]] / slots as f64);
    for order in 1..width {
        // Each of the first slots is predicted from those before it.
        for (i, a) in filter.iter().enumerate() {
            add_scaled(&mut precision[(order - 1 - i) * width..], a / variance, &filter[i..]);
        }
        filter.push(0.0);
        let mirrored: Vec<f64> = filter.iter().rev().copied().collect();
        let (squares, products) = error_sums(&running, &filter, &mirrored);
        let reflection = (-products / squares.max(floor)).clamp(-1.0, 1.0);
        variance = (squares * (1.0 - reflection * reflection) / (slots - order) as f64).max(floor);
        add_scaled(&mut filter, reflection, &mirrored);
    }
    // The rest use the full order. A slot has one term from each prediction that it enters, so fewer near the ends.
    let (order, mut early, mut late) = (width - 1, vec![0.0; width], vec![0.0; width]);
    for (slot, row) in precision.chunks_mut(width).enumerate().take(slots - order) {
        if let Some(i) = order.checked_sub(slot) {
            add_scaled(&mut early, filter[i] / variance, &filter[i..]);
        }
        add_scaled(row, 1.0, &early);
    }
    for (i, row) in precision.chunks_mut(width).rev().enumerate().take(order) {
        add_scaled(&mut late, filter[i] / variance, &filter[i..]);
        add_scaled(row, 1.0, &late);
    }
    (Array2::from_shape_vec((slots, width), precision).expect("there is a row for each slot"), variance)
}

/// The mean of the summed squares of the forward and the backward prediction errors, and their summed product.
/// `running[[d, t]]` is the sum of `x[s] x[s − d]` over `s < t`.
fn error_sums(running: &Array2<f64>, forward: &[f64], backward: &[f64]) -> (f64, f64) {
    let (order, mut squares, mut products) = (forward.len() - 1, 0.0, 0.0);
    for d in 0..=order {
        let sums = row_of(running, d);
        // The sum over t ≥ order of x[t − i] x[t − i − d], for each i.
        let moments = sums.iter().rev().zip(sums[..=order].iter().rev()).map(|(all, first)| all - first);
        let pairs = forward.iter().zip(backward).zip(forward[d..].iter().zip(&backward[d..]));
        for (moment, ((a, b), (later_a, later_b))) in moments.zip(pairs) {
            let moment = if d == 0 { 0.5 * moment } else { moment };
            squares += moment * (a * later_a + b * later_b);
            products += moment * (a * later_b + b * later_a);
        }
    }
    (squares, products)
}

/// Eight sums run side by side, in the same order whatever the vectors' width.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
            for (a, b) in a.iter().zip(b) {
                (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
            }
            sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
        },
    )
}

#[inline(always)]
fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
