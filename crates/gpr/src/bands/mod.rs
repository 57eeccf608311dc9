//! The 21-cm spectrum as free band powers: an iterated quadratic estimator (Kern & Liu 2021).

mod basis;
mod goodness;
mod scoring;
#[cfg(test)]
mod tests;
mod trend;
mod whitened;

use ndarray::{Array1, Array2, s};
use rayon::prelude::*;
use spinflip_kernels::KernelError;
use spinflip_tasks::Monitor;

pub use goodness::Goodness;

use crate::likelihood::split_alpha;
use crate::model::{BoundModel, Role};
use crate::{GprError, MarginalLikelihood, Observation, Quantiles};
use basis::{Basis, Purpose};
use goodness::Tally;
use scoring::{Problem, State, Step};

/// The band powers use more groups than the sampler, since they need a few passes and not thousands.
pub(crate) const FINE_GROUPS: (usize, f64) = (32, 3.0);
/// With less than this share of the modes above the reported range, the data cannot measure their own noise.
const MIN_TIED_SHARE: f64 = 0.15;
/// A band is detected this many standard deviations above zero.
const DETECTION_SIGMA: f64 = 3.0;

/// Band powers, whose errors are Gaussian. Each list has an entry for each bin, which is NaN if it holds no mode.
#[derive(Clone, Debug, PartialEq)]
pub struct BandPowers {
    /// The bins' edges, in h/Mpc.
    pub k_edges: Vec<f64>,
    /// Where in each bin the power is quoted.
    pub k: Vec<f64>,
    /// Δ² at `k`. It may be negative.
    pub delta2_mk2: Vec<f64>,
    /// Its covariance, in mK⁴, with the uncertainty of the foregrounds and the noise in it.
    pub covariance: Array2<f64>,
    /// The 2-sigma upper limits. Where the fit is poor, they rest on no subtraction of foregrounds.
    pub upper_limit_mk2: Vec<f64>,
    /// Whether the fit is good and the power, less any excess component, is 3 sigma above zero.
    pub detected: Vec<bool>,
    /// The edges of the narrow shells in which the window functions are given.
    pub window_k_edges: Vec<f64>,
    /// By bin and shell: the mean of `delta2_mk2` is this matrix times the true Δ² in the shells.
    pub windows: Array2<f64>,
    /// The factor on the noise that was fitted with the bands.
    pub noise_alpha: f64,
    /// Whether the iteration settled. If not, the fit counts as poor.
    pub converged: bool,
}

impl BandPowers {
    /// Fits the bands in place of the model's signal and excess, starting from its parameters `theta`.
    pub fn new(
        observation: &Observation,
        likelihood: &MarginalLikelihood,
        theta: &[f64],
        monitor: &dyn Monitor,
    ) -> Result<(Self, Goodness), GprError> {
        estimate(observation, &likelihood.model, theta, monitor)
    }
}

impl Quantiles for BandPowers {
    fn mean_mk2(&self) -> Vec<f64> {
        self.delta2_mk2.clone()
    }

    fn sd_mk2(&self) -> Vec<f64> {
        self.covariance.diag().sqrt().to_vec()
    }

    fn at_sigma(&self, sigmas: f64) -> Vec<f64> {
        self.delta2_mk2.iter().zip(self.sd_mk2()).map(|(power, sd)| power + sigmas * sd).collect()
    }
}

fn estimate(
    observation: &Observation,
    model: &BoundModel,
    theta: &[f64],
    monitor: &dyn Monitor,
) -> Result<(BandPowers, Goodness), GprError> {
    let groups = observation.groups(FINE_GROUPS.0, FINE_GROUPS.1);
    let basis = Basis::new(observation, &groups, model.terms.iter().any(|term| term.nightly));
    let (removed, removed_theta) = model.removed_part(theta, observation.reference_baseline());
    let (kernels, alpha) = split_alpha(theta);

    let tied_share: f64 = basis.bands.iter().filter(|band| band.purpose == Purpose::Tied).map(|band| band.share).sum();
    let is_fixed = model.parameters[kernels.len()].prior.is_fixed();
    let alpha_prior = match (is_fixed, observation.has_noise_cube && tied_share < MIN_TIED_SHARE) {
        (true, _) => (alpha, alpha * observation.noise_level_error),
        (false, true) => (1.0, observation.noise_level_error),
        (false, false) => (alpha, 0.5 * alpha),
    };
    let free = (0..removed_theta.len() - 1).filter(|&index| !removed.parameters[index].prior.is_fixed()).collect();
    let mut problem =
        Problem { observation, groups: &groups, basis: &basis, model: removed, free, alpha_prior, ties: true };

    let part_of = |index: usize, test| model.matrices(observation, &groups[index], test)?.matrix(kernels, 0);
    let kept_variance = part_of(0, |term| !term.is_removed())?[[0, 0]].max(1e-4 * observation.noise_level);
    let solve = |problem: &Problem<'_>, alpha: f64| -> Result<_, GprError> {
        let (state, step, converged) = problem.solve(problem.start(&removed_theta, alpha, kept_variance), monitor)?;
        let of_group = |index: usize| {
            Sums::of_group(problem, &state, index, part_of(index, |term| term.role == Role::Excess && !term.nightly)?)
        };
        let parts: Vec<(Sums, Tally)> = (0..groups.len()).into_par_iter().map(of_group).collect::<Result<_, _>>()?;
        let (sums, tallies): (Vec<Sums>, Vec<Tally>) = parts.into_iter().unzip();
        let sums = sums.into_iter().reduce(Sums::add).expect("there is a group");
        Ok((state, step, sums, Goodness::new(observation, &groups, &tallies, converged), converged))
    };
    let (state, step, sums, goodness, converged) = solve(&problem, alpha)?;
    let bands = report(&problem, &state, &step, &sums, goodness.passed, converged);

    // A systematic at high delay passes for extra noise, which would then be taken from every band.
    let trusted_alpha = match (is_fixed, observation.has_noise_cube) {
        (true, _) => alpha,
        (false, true) => 1.0,
        (false, false) => state.unknowns[problem.alpha_index()] * goodness.usual_ratio(),
    };
    if goodness.passed || bands.noise_alpha < trusted_alpha * (1.0 + observation.noise_level_error) {
        return Ok((bands, goodness));
    }
    (problem.alpha_prior, problem.ties) = ((trusted_alpha, trusted_alpha * observation.noise_level_error), false);
    let (state, step, sums, _, converged) = solve(&problem, trusted_alpha)?;
    Ok((report(&problem, &state, &step, &sums, false, converged), goodness))
}

/// What the errors, windows and limits need of the groups. The first axis runs over the unknowns.
struct Sums {
    score_covariance: Array2<f64>,
    /// The mean scores from unit power in each shell, from the excess components, and from the whole covariance.
    shells: Array2<f64>,
    excess: Array1<f64>,
    whole: Array1<f64>,
}

impl Sums {
    fn of_group(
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

    fn add(self, other: Self) -> Self {
        Self {
            score_covariance: self.score_covariance + other.score_covariance,
            shells: self.shells + other.shells,
            excess: self.excess + other.excess,
            whole: self.whole + other.whole,
        }
    }
}

fn report(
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
    let (power, sd, excess) = (to_bins.dot(&step.estimate), covariance.diag().sqrt(), gain.dot(&sums.excess));

    let limit = |bin: usize| {
        let modelled = power[bin].max(0.0) + 2.0 * sd[bin];
        if is_good || modelled.is_nan() {
            return modelled;
        }
        let weights = to_bins.slice(s![bin, problem.band_index(0)..]);
        let parts = weights.indexed_iter().filter(|(_, weight)| **weight > 0.0);
        modelled.max(parts.map(|(band, weight)| weight * unsubtracted_limit(problem, state, step, sums, band)).sum())
    };
    let is_detected = |bin: usize| is_good && power[bin] - excess[bin].max(0.0) > DETECTION_SIGMA * sd[bin];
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
    let response = |(other, at): (&basis::Band, usize)| step.information[[index, at]] * state.trend.shape(other.k);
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
