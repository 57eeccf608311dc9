//! Goodness of fit: the power of the whitened residuals, by baseline and delay.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Axis, s};
use spinflip_kernels::product;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::{Data, Median};

use super::whitened::Whitened;
use crate::Observation;
use crate::data::Group;

/// A fit is poor if data drawn from its own covariance would fit worse less often than this.
const FALSE_ALARM: f64 = 0.005;
const RINGS: usize = 8;

/// How well foregrounds, noise and band powers together describe the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Goodness {
    /// The edges of the rings of baseline length, in wavelengths.
    pub baseline_edges: Vec<f64>,
    /// The delays, from zero.
    pub delay_us: Vec<f64>,
    /// By delay and ring, the whitened power over its expectation; NaN where a cut or the grid leaves nothing.
    pub power_ratio: Array2<f64>,
    /// The same as unit normal deviates.
    pub z: Array2<f64>,
    /// The mean of `z²`.
    pub reduced_chi_squared: f64,
    /// The chance of a worse fit, by the worst of three tests and allowing for their number: one place, one delay on
    /// all baselines, and the sum of `z²`. Differences between nights are tested too.
    pub p_value: f64,
    /// The delay that fits worst, with its ring if the test of one place is the worst of the three.
    pub worst_place: Option<(usize, Option<usize>)>,
    /// Whether `p_value` is at least 0.005 and the band powers settled.
    pub passed: bool,
}

/// Whitened power at each delay, in units of one column's expectation, with its mean and variance.
#[derive(Clone)]
pub(super) struct Tally {
    /// Rows: power, mean, variance.
    sums: Array2<f64>,
}

impl Tally {
    /// The power is `|eᴴ K⁻¹ y|²` for the wave `e` of each delay: the score for extra power there.
    pub fn new(group: &mut Whitened<'_>, parts: &[Array2<f64>; 3], slots: &[usize]) -> Self {
        let span = slots[slots.len() - 1] + 1;
        let phases = (0..span).map(|step| TAU * step as f64 / span as f64);
        let turns: Vec<[f64; 2]> = phases.map(|phase| [phase.cos(), phase.sin()]).collect();
        let mut waves = Array2::from_shape_fn((slots.len(), 2 * (span / 2 + 1)), |(row, column)| {
            turns[column / 2 * slots[row] % span][column % 2]
        });
        group.factor.whiten(waves.view_mut());
        let pairs = |values: Array1<f64>| &values.slice(s![..;2]) + &values.slice(s![1..;2]);
        let squares = waves.pow2().sum_axis(Axis(0));
        let cross = (&waves.slice(s![.., ..;2]) * &waves.slice(s![.., 1..;2])).sum_axis(Axis(0));
        let expected = pairs(squares.clone());
        let fractions = parts
            .each_ref()
            .map(|part| pairs((product(part.view(), waves.view()) * &waves).sum_axis(Axis(0))) / &expected);

        let mut shared = Array1::zeros(expected.len());
        for (row, first) in group.group.sharing.iter().zip(&fractions) {
            row.iter().zip(&fractions).for_each(|(&sharing, second)| shared.scaled_add(sharing, &(first * second)));
        }
        let columns = group.group.scatter.columns() as f64;
        let power = pairs(product(group.data.t(), waves.view()).pow2().sum_axis(Axis(0))) / &expected;
        let variance = 2.0 * columns * (pairs(squares.pow2()) + 2.0 * cross.pow2()) / expected.pow2() * shared;
        Self { sums: ndarray::stack![Axis(0), power, Array1::from_elem(expected.len(), columns), variance] }
    }

    /// Each delay's power as a normal deviate, taking it as a gamma variate; NaN where nothing was counted.
    fn deviates(&self) -> Array1<f64> {
        self.sums.map_axis(Axis(0), |sums| gamma_deviate(sums[0] / sums[1], sums[1] * sums[1] / sums[2]))
    }
}

impl Goodness {
    /// The median of `power_ratio`, which a few bright delays do not move.
    pub(super) fn usual_ratio(&self) -> f64 {
        Data::new(self.power_ratio.iter().copied().filter(|ratio| ratio.is_finite()).collect::<Vec<_>>()).median()
    }

    pub(super) fn new(observation: &Observation, groups: &[Group], tallies: &[Tally], converged: bool) -> Self {
        let (grid, estimator) = (observation.grid(), observation.estimator());
        let band_s = grid.slot_count() as f64 * grid.channel_spacing_hz();
        let delays_s: Vec<f64> = (0..tallies[0].sums.ncols()).map(|index| index as f64 / band_s).collect();
        let [shortest, longest] = grid.baseline_range();
        let width = (longest - shortest + 1e-6) / RINGS as f64;

        let empty = Tally { sums: Array2::zeros(tallies[0].sums.dim()) };
        // For the mean of the nights and for their differences: each ring, and then all rings together.
        let mut totals = vec![vec![empty; RINGS + 1]; observation.night_count().min(2)];
        for (group, tally) in groups.iter().zip(tallies) {
            let kept = estimator.kept_k_par(estimator.geometry().k_perp(group.mean_baseline()));
            let is_kept = |&delay_s: &f64| f64::from(kept.contains(&estimator.geometry().k_par(delay_s)));
            let sums = &tally.sums * &delays_s.iter().map(is_kept).collect::<Array1<f64>>();
            let ring = ((group.mean_baseline() - shortest) / width) as usize;
            for place in [ring, RINGS] {
                totals[usize::from(!group.has_sky)][place].sums += &sums;
            }
        }

        let deviates: Vec<Vec<_>> = totals.iter().map(|set| set.iter().map(Tally::deviates).collect()).collect();
        let finite = |places: std::ops::Range<usize>| -> Vec<f64> {
            deviates.iter().flat_map(|set| &set[places.clone()]).flatten().copied().filter(|z| !z.is_nan()).collect()
        };
        let (places, whole_delays) = (finite(0..RINGS), finite(RINGS..RINGS + 1));
        let tail = |z: f64| Normal::standard().sf(z);
        let worst_of = |all: &[f64]| all.iter().map(|z| 2.0 * tail(z.abs()) * all.len() as f64).fold(1.0, f64::min);
        let reduced_chi_squared = crate::linear::mean(places.iter().map(|z| z * z));
        let of_sum = tail(gamma_deviate(reduced_chi_squared, 0.5 * places.len() as f64));
        let p_value = (3.0 * worst_of(&places).min(worst_of(&whole_delays)).min(of_sum)).min(1.0);

        let is_local = worst_of(&places) <= worst_of(&whole_delays).min(of_sum);
        let by_place =
            deviates.iter().flat_map(|set| set.iter().enumerate()).filter(|(ring, _)| (*ring < RINGS) == is_local);
        let all = by_place.flat_map(|(ring, z)| z.indexed_iter().map(move |(delay, z)| (z.abs(), delay, ring)));
        let worst = all.filter(|(z, ..)| !z.is_nan()).max_by(|a, b| a.0.total_cmp(&b.0));

        let shape = (delays_s.len(), RINGS);
        Self {
            baseline_edges: (0..=RINGS).map(|edge| shortest + edge as f64 * width).collect(),
            delay_us: delays_s.iter().map(|delay_s| 1e6 * delay_s).collect(),
            power_ratio: Array2::from_shape_fn(shape, |(delay, ring)| {
                totals[0][ring].sums[[0, delay]] / totals[0][ring].sums[[1, delay]]
            }),
            z: Array2::from_shape_fn(shape, |(delay, ring)| deviates[0][ring][delay]),
            reduced_chi_squared,
            p_value,
            worst_place: worst.map(|(_, delay, ring)| (delay, is_local.then_some(ring))),
            passed: converged && p_value >= FALSE_ALARM,
        }
    }
}

/// The normal deviate of a gamma variate of this `shape` at `ratio` times its mean (Wilson and Hilferty).
fn gamma_deviate(ratio: f64, shape: f64) -> f64 {
    let variance = (9.0 * shape).recip();
    (ratio.cbrt() - 1.0 + variance) / variance.sqrt()
}
