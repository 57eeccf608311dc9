//! The 21-cm spectrum as free band powers: an iterated quadratic estimator (Kern & Liu 2021).

mod basis;
mod goodness;
mod report;
mod scoring;
#[cfg(test)]
mod tests;
mod trend;
mod whitened;

use ndarray::Array2;
use rayon::prelude::*;
use spinflip_tasks::Monitor;

pub use goodness::Goodness;

use crate::likelihood::split_alpha;
use crate::model::{BoundModel, Role};
use crate::{GprError, MarginalLikelihood, Observation, Quantiles};
use basis::{Basis, Purpose};
use goodness::Tally;
use report::{Sums, report};
use scoring::Problem;

/// The band powers use more groups than the sampler, since they need a few passes and not thousands.
pub(crate) const FINE_GROUPS: (usize, f64) = (32, 3.0);
/// With less than this share of the modes above the reported range, the data cannot measure their own noise.
const MIN_TIED_SHARE: f64 = 0.15;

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
    /// Whether the fit is good and the power, less any excess component, is 3 sigma above zero. Bands below
    /// the second delay do not count towards that.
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
        let parts: Vec<(Sums, Tally)> =
            (0..groups.len()).into_par_iter().with_max_len(1).map(of_group).collect::<Result<_, _>>()?;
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
