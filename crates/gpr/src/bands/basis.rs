//! The covariance that unit power in each shell of k gives to a group of cells.

use std::f64::consts::PI;

use ndarray::Array2;
use rayon::prelude::*;
use spinflip_kernels::product;

use crate::Observation;
use crate::data::Group;

/// Bands outside the reported range are about this wide in ln k.
const GUARD_WIDTH: f64 = 0.35;
/// A bin wider than this in ln k is split. One amplitude would be measured at its low end and quoted near its high end.
const MAX_WIDTH: f64 = 0.45;
/// Shells are no wider than this in ln k, so that Δ² is near enough constant in each.
const SHELL_WIDTH: f64 = 0.09;
/// Steps in k_par for each one that the band resolves.
const OVERSAMPLING: usize = 16;
/// Baseline lengths over which a group's covariance is averaged.
const BASELINE_SAMPLES: usize = 12;
/// Above this fraction of the highest k_par, unreported bands serve to measure the noise.
const TIED_FROM: f64 = 0.4;

/// What a band is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// All or part of the bin of this index in the spectrum.
    Reported(usize),
    /// Outside the reported range, and nearly free so that its power does not leak in.
    Guard,
    /// At high k, where free power could not be told from noise: held near the lower bands' trend.
    Tied,
    /// The modes that the k_par or wedge cut removes, which are free.
    Cut,
    /// A free correction to what differs by night. The differences between nights measure it, so whatever its
    /// spectrum, the reported bands keep only the power that the nights share.
    Nightly,
}

/// Consecutive shells with one amplitude.
#[derive(Clone)]
pub(super) struct Band {
    pub purpose: Purpose,
    pub shells: std::ops::Range<usize>,
    /// The mean k of its modes, to which the amplitude refers.
    pub k: f64,
    /// Its share of all the modes.
    pub share: f64,
}

impl Band {
    /// The factor on its covariance in `group`.
    pub fn scale_in(&self, group: &Group) -> f64 {
        if self.purpose == Purpose::Nightly { group.nightly } else { f64::from(group.has_sky) }
    }
}

/// Every band that holds a mode, and the covariances of their shells.
pub(super) struct Basis {
    pub bands: Vec<Band>,
    /// The shells above the cut come first, then the same shells below it.
    pub shell_edges: Vec<f64>,
    /// For each group, the covariance for Δ² = 1 mK² by shell and lag.
    pub rows: Vec<Array2<f64>>,
}

impl Basis {
    pub fn new(observation: &Observation, groups: &[Group], with_nightly: bool) -> Self {
        let (estimator, lag_count) = (observation.estimator(), observation.grid().slot_count());
        let k_nyquist = estimator.geometry().k_par(0.5 / observation.grid().channel_spacing_hz());
        let variance_per_power = 0.5 * estimator.cell_variance_per_power() / observation.variance_k2();
        let k_perp = || estimator.k_perp().iter().copied();
        let (lowest, highest) = (k_perp().fold(f64::MAX, f64::min), k_perp().fold(0.0, f64::max).hypot(k_nyquist));
        let (shell_edges, spans) = lay_out(estimator.k_edges().edges(), lowest, highest, TIED_FROM * k_nyquist);
        let above_cut = shell_edges.len() - 1;

        let steps = OVERSAMPLING * lag_count / 2;
        let k_step = k_nyquist / steps as f64;
        let cosines = Array2::from_shape_fn((steps, lag_count), |(step, lag)| {
            (PI * (step as f64 + 0.5) * lag as f64 / steps as f64).cos()
        });
        let of_group = |group: &Group| {
            // By shell: the variance from each step, and the number of modes with the sum of their k.
            let (mut variances, mut tally) = (Array2::zeros((2 * above_cut, steps)), Array2::zeros((2, 2 * above_cut)));
            let count = group.members.len();
            for part in group.members.chunks(count.div_ceil(BASELINE_SAMPLES)) {
                let k_perp = crate::linear::mean(part.iter().map(|member| estimator.k_perp()[member.cell]));
                let (cells, kept, mut ring) = (part.len() as f64, estimator.kept_k_par(k_perp), 0);
                for step in 0..steps {
                    let k_par = (step as f64 + 0.5) * k_step;
                    let k = (k_perp * k_perp + k_par * k_par).sqrt();
                    ring += shell_edges[ring + 1..above_cut].iter().take_while(|&&edge| edge <= k).count();
                    let shell = if kept.contains(&k_par) { ring } else { ring + above_cut };
                    // P = 2π² Δ² / k³, integrated over both signs of k_par with the measure dk / 2π.
                    let variance = variance_per_power * 2.0 * PI * k_step / k.powi(3);
                    variances[[shell, step]] += variance * cells / count as f64;
                    tally[[0, shell]] += cells;
                    tally[[1, shell]] += cells * k;
                }
            }
            (product(variances.view(), cosines.view()), tally)
        };
        let (rows, tallies): (Vec<_>, Vec<Array2<f64>>) = groups.par_iter().map(of_group).unzip();
        let tally = tallies.iter().fold(Array2::<f64>::zeros((2, 2 * above_cut)), |sum, one| sum + one);
        let [modes, k_sums] = [0, 1].map(|row| tally.row(row).to_vec());

        let below_cut = spans.iter().map(|(_, span)| (Purpose::Cut, span.start + above_cut..span.end + above_cut));
        let all_modes: f64 = modes.iter().sum();
        let band = |(purpose, shells): (Purpose, std::ops::Range<usize>)| {
            let count: f64 = modes[shells.clone()].iter().sum();
            let k = k_sums[shells.clone()].iter().sum::<f64>() / count;
            (count > 0.0).then_some(Band { purpose, shells, k, share: count / all_modes })
        };
        let mut bands: Vec<Band> = spans.iter().cloned().chain(below_cut).filter_map(band).collect();
        if with_nightly {
            bands.extend(bands.clone().into_iter().map(|band| Band { purpose: Purpose::Nightly, ..band }));
        }
        Self { bands, shell_edges, rows }
    }

    /// The number of shells above the cut.
    pub fn ring_count(&self) -> usize {
        self.shell_edges.len() - 1
    }

    /// The geometric centre of a shell on either side of the cut.
    pub fn shell_k(&self, shell: usize) -> f64 {
        let ring = shell % self.ring_count();
        (self.shell_edges[ring] * self.shell_edges[ring + 1]).sqrt()
    }
}

/// Shell edges from `lowest` to `highest` that include the `k_edges` between them, and each band's shells.
fn lay_out(
    k_edges: &[f64],
    lowest: f64,
    highest: f64,
    tied_from: f64,
) -> (Vec<f64>, Vec<(Purpose, std::ops::Range<usize>)>) {
    let divide = |low: f64, high: f64, count: f64| {
        let edge = move |index: usize| low * (high / low).powf(index as f64 / count);
        (0..count as usize).map(move |index| (edge(index), edge(index + 1)))
    };
    let guards = |low: f64, high: f64| {
        let count = if high > low { ((high / low).ln() / GUARD_WIDTH).round().max(1.0) } else { 0.0 };
        divide(low, high, count)
    };
    let inside: Vec<f64> = k_edges.iter().map(|edge| edge.clamp(lowest, highest)).collect();
    let below = guards(lowest, inside[0]).map(|range| (Purpose::Guard, range));
    let reported = inside.windows(2).enumerate().flat_map(|(bin, pair)| {
        let parts = ((pair[1] / pair[0]).ln() / MAX_WIDTH).ceil();
        divide(pair[0], pair[1], parts).map(move |range| (Purpose::Reported(bin), range))
    });
    let above = guards(inside[inside.len() - 1], highest)
        .map(|range| (if range.0 >= tied_from { Purpose::Tied } else { Purpose::Guard }, range));

    let (mut edges, mut spans) = (vec![lowest], Vec::new());
    for (purpose, (low, high)) in below.chain(reported).chain(above) {
        let first = edges.len() - 1;
        edges.extend(divide(low, high, ((high / low).ln() / SHELL_WIDTH).ceil()).map(|(_, top)| top));
        spans.push((purpose, first..edges.len() - 1));
    }
    (edges, spans)
}
