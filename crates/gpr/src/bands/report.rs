//! From the scored bands to the reported bins: their powers, covariance, windows and upper limits.

use ndarray::{Array1, Array2, s};
use spinflip_kernels::KernelError;

use super::BandPowers;
use super::basis::{Band, Purpose};
use super::goodness::Tally;
use super::scoring::{Problem, State, Step};

/// A band is detected this many standard deviations above zero.
const DETECTION_SIGMA: f64 = 3.0;
/// Below this many cycles across the frequency range, a signal cannot be told from curvature that the foregrounds'
/// model lacks, and the fit still looks good.
const DETECTION_CYCLES: f64 = 2.0;

/// What the errors, windows and limits need of the groups. The first axis runs over the unknowns.
pub(super) struct Sums {
    score_covariance: Array2<f64>,
    /// The mean scores from unit power in each shell, from the excess components, and from the whole covariance.
    shells: Array2<f64>,
    excess: Array1<f64>,
    whole: Array1<f64>,
}

impl Sums {
    pub fn of_group(
        problem: &Problem<'_>,
        state: &State,
        index: usize,
        excess: Array2<f64>,
    ) -> Result<(Self, Tally), KernelError> {
        let (mut group, parts) = problem.whitened(state, index)?;
        let spread = group.whiten(problem.spread(state, index, &parts[1])?);
        let (parts, excess) = (parts.map(|part| group.whiten(part)), group.whiten(excess));
        let shell_rows = problem.basis.rows[index].slice(s![..problem.basis.ring_count(), ..]);
        let sums = Self {
            score_covariance: group.score_covariance(&parts, spread),
            shells: f64::from(problem.groups[index].has_sky)
                * group.responses(shell_rows, problem.observation.grid().slots()),
            excess: group.response(excess.view()),
            whole: group.response(Array2::eye(excess.nrows()).view()),
        };
        Ok((sums, Tally::new(&mut group, &parts, problem.observation.grid().slots())))
    }

    pub fn add(self, other: Self) -> Self {
        Self {
            score_covariance: self.score_covariance + other.score_covariance,
            shells: self.shells + other.shells,
            excess: self.excess + other.excess,
            whole: self.whole + other.whole,
        }
    }
}

pub(super) fn report(
    problem: &Problem<'_>,
    state: &State,
    step: &Step,
    sums: &Sums,
    is_good: bool,
    converged: bool,
) -> BandPowers {
    let estimator = problem.observation.estimator();
    let (k, to_bins) = bin_weights(problem, state, estimator.k());
    let gain = to_bins.dot(&step.inverse);
    let scatter = &sums.score_covariance + Array2::from_diag(&step.prior_precision);
    let covariance = gain.dot(&scatter).dot(&gain.t());
    let (power, sd) = (to_bins.dot(&step.estimate), covariance.diag().sqrt());

    let limit = |bin: usize| {
        let modelled = power[bin].max(0.0) + 2.0 * sd[bin];
        if is_good || modelled.is_nan() {
            return modelled;
        }
        let weights = to_bins.slice(s![bin, problem.band_index(0)..]);
        let parts = weights.indexed_iter().filter(|(_, weight)| **weight > 0.0);
        modelled.max(parts.map(|(band, weight)| weight * unsubtracted_limit(problem, state, step, sums, band)).sum())
    };
    let stands_out = |weights: Array1<f64>| {
        let gain = weights.dot(&step.inverse);
        let power = weights.dot(&step.estimate) - gain.dot(&sums.excess).max(0.0);
        power > DETECTION_SIGMA * gain.dot(&scatter).dot(&gain).sqrt()
    };
    let is_detected = |bin: usize| {
        // A wide bin must stand out without its lowest bands too.
        let mut clear = to_bins.row(bin).to_owned();
        let bands = problem.basis.bands.iter().zip(problem.band_index(0)..);
        bands.filter(|(band, _)| band.k < DETECTION_CYCLES * estimator.k_par()[0]).for_each(|(_, at)| clear[at] = 0.0);
        is_good && stands_out(to_bins.row(bin).to_owned()) && stands_out(clear)
    };
    BandPowers {
        k_edges: estimator.k_edges().edges().to_vec(),
        delta2_mk2: power.to_vec(),
        covariance,
        upper_limit_mk2: (0..k.len()).map(limit).collect(),
        detected: (0..k.len()).map(is_detected).collect(),
        window_k_edges: problem.basis.shell_edges.clone(),
        windows: gain.dot(&sums.shells),
        noise_alpha: step.estimate[problem.alpha_index()],
        k,
        converged,
    }
}

/// Each bin's k, and the weights by bin and unknown that give Δ² there: the mean over the bin's modes, moved along
/// the trend to the k of the other spectra. Both are NaN for a bin that holds no mode.
fn bin_weights(problem: &Problem<'_>, state: &State, usual_k: &[f64]) -> (Vec<f64>, Array2<f64>) {
    let (mut k, mut weights) = (usual_k.to_vec(), Array2::zeros((usual_k.len(), state.unknowns.len())));
    for (bin, (k, mut weights)) in k.iter_mut().zip(weights.outer_iter_mut()).enumerate() {
        let all = problem.basis.bands.iter().zip(problem.band_index(0)..);
        let bands = all.filter(|(band, _)| band.purpose == Purpose::Reported(bin));
        let sum = |value: &dyn Fn(f64) -> f64| bands.clone().map(|(band, _)| band.share * value(band.k)).sum::<f64>();
        let share = sum(&|_| 1.0);
        if k.is_nan() || share == 0.0 {
            *k = sum(&|k| k) / share;
        }
        let scale = state.trend.shape(*k) / sum(&|k| state.trend.shape(k));
        bands.for_each(|(band, index)| weights[index] = band.share * scale);
        if k.is_nan() {
            weights.fill(f64::NAN);
        }
    }
    (k, weights)
}

/// A 2-sigma limit from all the weighted power in a band but the noise's, as though it were signal.
///
/// Whatever else the data hold can only raise it, so it needs no model to be right.
fn unsubtracted_limit(problem: &Problem<'_>, state: &State, step: &Step, sums: &Sums, band: usize) -> f64 {
    let (index, alpha, bands) = (problem.band_index(band), problem.alpha_index(), &problem.basis.bands);
    let noise = step.estimate[alpha].min(1.0) * step.information[[index, alpha]];
    let response = |(other, at): (&Band, usize)| step.information[[index, at]] * state.trend.shape(other.k);
    let per_power = bands
        .iter()
        .take_while(|band| band.purpose != Purpose::Nightly)
        .zip(problem.band_index(0)..)
        .map(response)
        .sum::<f64>()
        / state.trend.shape(bands[band].k);
    let sd = sums.score_covariance[[index, index]].sqrt().hypot(noise * problem.observation.noise_level_error);
    ((step.score[index] + sums.whole[index] - noise).max(0.0) + 2.0 * sd) / per_power
}
