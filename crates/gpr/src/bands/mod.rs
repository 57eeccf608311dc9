//! The 21-cm spectrum as free band powers: an iterated quadratic estimator (Kern & Liu 2021).

mod basis;
mod goodness;
mod scoring;
#[cfg(test)]
mod tests;
mod trend;
mod whitened;

use ndarray::{Array1, Array2, Axis, s};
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
    let basis = Basis::new(observation, &groups);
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
    let problem = Problem { observation, groups: &groups, basis: &basis, model: removed, free, alpha_prior };

    let part_of = |index: usize, test| model.matrices(observation, &groups[index], test)?.matrix(kernels, 0);
    let kept_variance = part_of(0, |term| !term.is_removed())?[[0, 0]].max(1e-4 * observation.noise_level);
    let (state, step, converged) = problem.solve(problem.start(&removed_theta, alpha, kept_variance), monitor)?;

    let of_group = |index: usize| {
        Sums::of_group(&problem, &state, index, part_of(index, |term| term.role == Role::Excess && !term.nightly)?)
    };
    let parts: Vec<(Sums, Tally)> = (0..groups.len()).into_par_iter().map(of_group).collect::<Result<_, _>>()?;
    let (sums, tallies): (Vec<Sums>, Vec<Tally>) = parts.into_iter().unzip();
    let sums = sums.into_iter().reduce(Sums::add).expect("there is a group");
    let goodness = Goodness::new(observation, &groups, &tallies, converged);
    Ok((report(&problem, &state, &step, &sums, goodness.passed, converged), goodness))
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
            shells: group.responses(shell_rows, problem.observation.grid().slots()),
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
    let k_edges = problem.observation.estimator().k_edges().edges().to_vec();
    let bands = &problem.basis.bands;
    let band_of = |bin: usize| bands.iter().position(|band| band.purpose == Purpose::Reported(bin));
    let in_bins: Vec<Option<usize>> = (0..k_edges.len() - 1).map(band_of).collect();
    let each = |value: &dyn Fn(usize) -> f64| in_bins.iter().map(|band| band.map_or(f64::NAN, value)).collect();

    let scatter = &sums.score_covariance + Array2::from_diag(&step.prior_precision);
    let covariance = step.inverse.dot(&scatter).dot(&step.inverse);
    let (windows, excess) = (step.inverse.dot(&sums.shells), step.inverse.dot(&sums.excess));
    let power = |band: usize| step.estimate[problem.band_index(band)];
    let sd = |band: usize| covariance.diag()[problem.band_index(band)].sqrt();
    let limit = |band: usize| {
        let modelled = power(band).max(0.0) + 2.0 * sd(band);
        if is_good { modelled } else { modelled.max(unsubtracted_limit(problem, state, step, sums, band)) }
    };
    let is_detected =
        |band: usize| is_good && power(band) - excess[problem.band_index(band)].max(0.0) > DETECTION_SIGMA * sd(band);
    let element = |matrix: &Array2<f64>, row: usize, column: Option<usize>| {
        in_bins[row].zip(column).map_or(f64::NAN, |(band, column)| matrix[[problem.band_index(band), column]])
    };
    let (bins, shells) = (in_bins.len(), windows.len_of(Axis(1)));
    BandPowers {
        k: each(&|band| bands[band].k),
        delta2_mk2: each(&power),
        covariance: Array2::from_shape_fn((bins, bins), |(row, column)| {
            element(&covariance, row, in_bins[column].map(|band| problem.band_index(band)))
        }),
        upper_limit_mk2: each(&limit),
        detected: in_bins.iter().map(|band| band.is_some_and(is_detected)).collect(),
        window_k_edges: problem.basis.shell_edges.clone(),
        windows: Array2::from_shape_fn((bins, shells), |(row, shell)| element(&windows, row, Some(shell))),
        noise_alpha: step.estimate[problem.alpha_index()],
        k_edges,
        converged,
    }
}

/// A 2-sigma limit from all the weighted power in a band but the noise's, as though it were signal.
///
/// Whatever else the data hold can only raise it, so it needs no model to be right.
fn unsubtracted_limit(problem: &Problem<'_>, state: &State, step: &Step, sums: &Sums, band: usize) -> f64 {
    let (index, alpha, bands) = (problem.band_index(band), problem.alpha_index(), &problem.basis.bands);
    let noise = step.estimate[alpha].min(1.0) * step.information[[index, alpha]];
    let response = |(other, at): (&basis::Band, usize)| step.information[[index, at]] * state.trend.shape(other.k);
    let per_power =
        bands.iter().zip(problem.band_index(0)..).map(response).sum::<f64>() / state.trend.shape(bands[band].k);
    let sd = sums.score_covariance[[index, index]].sqrt().hypot(noise * problem.observation.noise_level_error);
    ((step.score[index] + sums.whole[index] - noise).max(0.0) + 2.0 * sd) / per_power
}
