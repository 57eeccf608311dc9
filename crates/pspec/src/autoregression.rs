//! A stationary model of spectra with missing channels, which needs no knowledge of the foregrounds.
//!
//! An autoregressive process follows a delay spectrum over many decades with a few coefficients. They come from
//! Burg's recursion, pooled over many cells, inside expectation-maximisation over the missing channels.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Mat, MatMut, Side};
use ndarray::{Array1, Array2};
use spinflip_tasks::vectorised;

use crate::PspecError;
use crate::vectors::{add_scaled, row_of};

const MAX_ORDER: usize = 24;
const MAX_ITERATIONS: usize = 300;
/// The fit ends when the innovations' variance has changed, or is still to change, by less than this fraction.
const TOLERANCE: f64 = 2e-4;
/// White noise of this relative variance is assumed, to keep noiseless data within the reach of rounding errors.
const FLOOR: f64 = 1e-13;
/// Columns whose sums stay in registers together.
const STRIP: usize = 32;
/// Terms of a filter that are summed side by side.
const LANES: usize = 8;

/// A prediction filter, with room for zeros after its last coefficient.
type Filter = [f64; MAX_ORDER + 1 + LANES];

/// The width of an array that holds this many columns. The rest are zeros.
pub(crate) fn padded(columns: usize) -> usize {
    columns.next_multiple_of(STRIP)
}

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
    /// Fits `count` [`padded`] columns that hold 0 in the `gaps`, which ascend.
    pub fn fit(mut columns: Array2<f64>, count: usize, gaps: &'a [usize]) -> Result<Self, PspecError> {
        let slots = columns.nrows();
        let order = ((slots - gaps.len()) / 3).clamp(1, MAX_ORDER);
        bridge(&mut columns, gaps);
        let mut moments = Array2::zeros((slots, order + 1));
        let mut band = Vec::with_capacity(moments.len());
        (0..slots).for_each(|t| band.extend((0..=t.min(order)).map(|d| [t, d])));
        measure(&columns, count, &band, &mut moments);
        let mut gap_of = vec![None; slots];
        gaps.iter().enumerate().for_each(|(index, &gap)| gap_of[gap] = Some(index));
        let mut changing = band;
        changing.retain(|&[t, d]| gap_of[t].or(gap_of[t - d]).is_some());
        let among_gaps: Vec<_> =
            changing.iter().filter_map(|&[t, d]| Some(([t, d], gap_of[t].zip(gap_of[t - d])?))).collect();
        let (mut iterations, mut last_variance, mut last_change) = (0, f64::INFINITY, f64::INFINITY);
        loop {
            let (precision, variance) = vectorised(
                #[inline(always)]
                || burg(&moments),
            );
            let model = Self::new(gaps, precision)?;
            iterations += 1;
            // Once they are small the changes fall geometrically, which gives the sum of those to come.
            let change = (last_variance / variance - 1.0).abs();
            let to_come = if last_change < 0.1 {
                change * change / (last_change - change).max(change).max(FLOOR)
            } else {
                change
            };
            if gaps.is_empty() || to_come < TOLERANCE || iterations == MAX_ITERATIONS {
                return Ok(model);
            }
            (last_variance, last_change) = (variance, change);
            model.fill(&mut columns);
            measure(&columns, count, &changing, &mut moments);
            among_gaps.iter().for_each(|&(place, pair)| moments[place] += model.gap_covariance[pair]);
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
        let mut values = self.pulls(columns, self.gaps);
        self.gap_precision.solve_in_place(MatMut::from_row_major_slice_mut(
            &mut values,
            self.gaps.len(),
            columns.ncols(),
        ));
        for (values, &gap) in values.chunks(columns.ncols()).zip(self.gaps) {
            add_scaled(columns.row_mut(gap).into_slice().expect("the rows are contiguous"), -1.0, values);
        }
    }

    /// For each filled column, its variance over the model's.
    pub fn scales(&self, columns: &Array2<f64>) -> Array1<f64> {
        let mut sums = Array1::zeros(columns.ncols());
        let (strips, width) = strips_of(columns);
        vectorised(
            #[inline(always)]
            || {
                for (strip, sums) in
                    sums.as_slice_mut().expect("it is new").as_chunks_mut::<STRIP>().0.iter_mut().enumerate()
                {
                    for slot in 0..columns.nrows() {
                        // The band is symmetric, so its lower half counts twice.
                        let (band, own) = (row_of(&self.precision, slot), &strips[slot * width + strip]);
                        let mut pull = [0.0; STRIP];
                        add_scaled(&mut pull, 0.5 * band[0], own);
                        for d in 1..band.len().min(slot + 1) {
                            add_scaled(&mut pull, band[d], &strips[(slot - d) * width + strip]);
                        }
                        for column in 0..STRIP {
                            sums[column] += 2.0 * pull[column] * own[column];
                        }
                    }
                }
            },
        );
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
        Array1::from(self.pulls(columns, &[slot]))
            / (own - near.clone().map(through).sum::<f64>()).max(FLOOR * own).sqrt()
    }

    /// These rows of the inverse covariance times the columns, `[slot][column]`.
    fn pulls(&self, columns: &Array2<f64>, slots: &[usize]) -> Vec<f64> {
        let ((strips, width), mut pulls) = (strips_of(columns), Vec::with_capacity(slots.len() * columns.ncols()));
        let mut entries = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for &slot in slots {
                    let near = self.near(slot);
                    entries.clear();
                    entries.extend(near.clone().map(|other| band_entry(&self.precision, slot, other)));
                    for strip in 0..width {
                        let mut sums = [0.0; STRIP];
                        for (&entry, other) in entries.iter().zip(near.clone()) {
                            add_scaled(&mut sums, entry, &strips[other * width + strip]);
                        }
                        pulls.extend_from_slice(&sums);
                    }
                }
            },
        );
        pulls
    }

    /// The slots within the process's order of this one.
    fn near(&self, slot: usize) -> std::ops::Range<usize> {
        let (slots, width) = self.precision.dim();
        (slot + 1).saturating_sub(width)..(slot + width).min(slots)
    }
}

/// Draws straight lines across the gaps, which hold 0. From there the fit takes about half the iterations.
fn bridge(columns: &mut Array2<f64>, gaps: &[usize]) {
    for run in gaps.chunk_by(|a, b| a + 1 == *b) {
        let (before, after) = (run[0].checked_sub(1), Some(run[0] + run.len()).filter(|&slot| slot < columns.nrows()));
        let Some((before, after)) = before.or(after).zip(after.or(before)) else { continue };
        let (first, last) = (columns.row(before).to_owned(), columns.row(after).to_owned());
        for (step, &gap) in (1..).zip(run) {
            let share = f64::from(step) / (run.len() + 1) as f64;
            columns.row_mut(gap).scaled_add(1.0 - share, &first);
            columns.row_mut(gap).scaled_add(share, &last);
        }
    }
}

/// The columns' values in strips, and the number of strips in a row.
fn strips_of(columns: &Array2<f64>) -> (&[[f64; STRIP]], usize) {
    (columns.as_slice().expect("the array is in row-major order").as_chunks().0, columns.ncols() / STRIP)
}

/// Sets these `[t, d]` of `moments` to the mean of `x[t] x[t − d]` over `count` columns.
fn measure(columns: &Array2<f64>, count: usize, places: &[[usize; 2]], moments: &mut Array2<f64>) {
    let ((strips, width), mut parts) = (strips_of(columns), vec![[0.0; LANES]; places.len()]);
    vectorised(
        #[inline(always)]
        || {
            for (&[t, d], part) in places.iter().zip(&mut parts) {
                let mut sums = [0.0; STRIP];
                for (a, b) in strips[t * width..][..width].iter().zip(&strips[(t - d) * width..]) {
                    for column in 0..STRIP {
                        sums[column] += a[column] * b[column];
                    }
                }
                for lane in 0..LANES {
                    part[lane] = (sums[lane] + sums[lane + LANES]) + (sums[lane + 2 * LANES] + sums[lane + 3 * LANES]);
                }
            }
        },
    );
    places.iter().zip(parts).for_each(|(&place, part)| moments[place] = part.iter().sum::<f64>() / count as f64);
}

#[inline(always)]
fn band_entry(band: &Array2<f64>, a: usize, b: usize) -> f64 {
    band.get([a.max(b), a.abs_diff(b)]).copied().unwrap_or(0.0)
}

/// From the band of second moments, the band of the inverse covariance and the innovations' variance.
#[inline(always)]
fn burg(moments: &Array2<f64>) -> (Array2<f64>, f64) {
    let (slots, width) = moments.dim();
    let floor = (FLOOR * moments.column(0).sum() / slots as f64).max(1e-200);
    let stride = slots + 1 + LANES;
    let (mut running, mut sums) = (vec![0.0; width * stride], vec![0.0; width]);
    for t in 0..slots {
        add_scaled(&mut sums, 1.0, row_of(moments, t));
        sums[0] += floor;
        running.chunks_exact_mut(stride).zip(&sums).for_each(|(running, &sum)| running[slots - 1 - t] = sum);
    }
    let mut precision = vec![0.0; slots * width];
    let (mut filter, mut variance): (Filter, _) = ([0.0; _], sums[0] / slots as f64);
    filter[0] = 1.0;
    for order in 1..width {
        // Each of the first slots is predicted from those before it.
        for i in 0..order {
            add_scaled(&mut precision[(order - 1 - i) * width..], filter[i] / variance, &filter[i..order]);
        }
        let mut mirrored = filter;
        mirrored[..=order].reverse();
        let (squares, products) = error_sums(&running, slots, order, [&filter, &mirrored]);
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
/// `running[d][i]` is the sum of `x[s] x[s − d]` over all but the last `i` slots.
#[inline(always)]
fn error_sums(running: &[f64], slots: usize, order: usize, [forward, backward]: [&Filter; 2]) -> (f64, f64) {
    let (mut squares, mut products) = ([0.0; LANES], [0.0; LANES]);
    for (d, sums) in running.chunks_exact(slots + 1 + LANES).enumerate().take(order + 1) {
        let share = if d == 0 { 0.5 } else { 1.0 };
        for i in (0..=order - d).step_by(LANES) {
            let (all, first) = (&sums[i..][..LANES], &sums[slots - order + i..][..LANES]);
            let (a, b) = (&forward[i..][..LANES], &backward[i..][..LANES]);
            let (later_a, later_b) = (&forward[i + d..][..LANES], &backward[i + d..][..LANES]);
            for lane in 0..LANES {
                // The sum over t ≥ order of x[t − i] x[t − i − d].
                let moment = share * (all[lane] - first[lane]);
                squares[lane] += moment * (a[lane] * later_a[lane] + b[lane] * later_b[lane]);
                products[lane] += moment * (a[lane] * later_b[lane] + b[lane] * later_a[lane]);
            }
        }
    }
    (squares.iter().sum(), products.iter().sum())
}
