//! Fisher scoring of the band powers, jointly with the parameters of the foregrounds and the noise.
//!
//! The unknowns are, in order: the free foreground parameters, as unit normal deviates of their priors; the factor on
//! the noise; and each band's Δ² in mK². The covariance is linear in all but the first set.

use ndarray::{Array1, Array2, s};
use rayon::prelude::*;
use spinflip_kernels::KernelError;
use spinflip_samplers::Prior;
use spinflip_tasks::Monitor;
use statrs::distribution::{ContinuousCDF, Normal};

use super::basis::{Basis, Purpose};
use super::trend::Trend;
use super::whitened::{Whitened, stationary};
use crate::data::Group;
use crate::linear::{bisect, invert, mean};
use crate::model::BoundModel;
use crate::{GprError, Observation};

const MAX_ITERATIONS: usize = 40;
/// Scoring ends when no unknown moves by more than this many standard deviations.
const TOLERANCE: f64 = 0.05;
/// The most that a step in the foreground parameters may change a whitened covariance, in the Frobenius norm.
const MAX_CHANGE: f64 = 1.5;
/// A band outside the reported range may stray this many times the trend from it.
const GUARD_LOOSENESS: f64 = 10.0;
/// Deviates stay within this, beyond which a bounded prior no longer moves.
const MAX_DEVIATE: f64 = 5.0;

/// What stays fixed while scoring.
pub(super) struct Problem<'a> {
    pub observation: &'a Observation,
    pub groups: &'a [Group],
    pub basis: &'a Basis,
    /// The terms that are removed.
    pub model: BoundModel,
    /// Those of its kernels' parameters that are not fixed.
    pub free: Vec<usize>,
    /// The mean and the standard deviation of the factor on the noise, before the data are seen.
    pub alpha_prior: (f64, f64),
    /// Whether the bands at high k are held near the trend, so that they measure the noise. If not, they are free.
    pub ties: bool,
}

/// The covariance that weights the data. Its band powers are smooth and never negative.
#[derive(Clone)]
pub(super) struct State {
    pub unknowns: Array1<f64>,
    pub trend: Trend,
}

/// The estimate that one state gives.
pub(super) struct Step {
    pub estimate: Array1<f64>,
    pub score: Array1<f64>,
    pub information: Array2<f64>,
    /// The priors' share of the information, which is diagonal.
    pub prior_precision: Array1<f64>,
    /// The inverse of the information and the priors' together.
    pub inverse: Array2<f64>,
    /// How much the full step in the foreground parameters would change the worst group's covariance.
    change: f64,
}

impl Problem<'_> {
    pub fn alpha_index(&self) -> usize {
        self.free.len()
    }

    pub fn band_index(&self, band: usize) -> usize {
        self.free.len() + 1 + band
    }

    /// The state with the removed terms' `theta`, this `alpha`, and a signal of this variance.
    pub fn start(&self, theta: &[f64], alpha: f64, signal_variance: f64) -> State {
        let deviates = self.free.iter().map(|&index| deviate_of(&self.model.parameters[index].prior, theta[index]));
        let shapes = self
            .basis
            .bands
            .iter()
            .map(|band| f64::from(band.purpose != Purpose::Nightly) * Trend::FIRST.shape(band.k));
        let mut state = State { unknowns: deviates.chain([alpha]).chain(shapes).collect(), trend: Trend::FIRST };
        let unit_variance = {
            let with_sky = (0..self.groups.len()).filter(|&index| self.groups[index].has_sky);
            mean(with_sky.map(|index| self.signal_row(&state, index)[0]))
        };
        let amplitude = signal_variance / unit_variance;
        state.unknowns.slice_mut(s![self.band_index(0)..]).mapv_inplace(|shape| amplitude * shape);
        (state.trend.amplitude, state.trend.amplitude_error) = (amplitude, amplitude);
        state
    }

    /// Iterates from `state`. The flag says whether the estimate settled.
    pub fn solve(&self, mut state: State, monitor: &dyn Monitor) -> Result<(State, Step, bool), GprError> {
        let foregrounds = s![..self.alpha_index()];
        let mut step = self.step(&state)?;
        let (mut damping, mut last_move) = (1.0_f64, Array1::zeros(step.estimate.len()));
        for _ in 0..MAX_ITERATIONS {
            monitor.check()?;
            let errors = step.inverse.diag().sqrt();
            let wanted = (&step.estimate - &state.unknowns) / &errors;
            let turned_back = wanted.slice(foregrounds).dot(&last_move.slice(foregrounds)) < 0.0;
            damping = if turned_back { (0.6 * damping).max(0.2) } else { (1.3 * damping).min(1.0) };

            let next = self.advance(&state, &step, damping)?;
            let next_step = self.step(&next)?;
            let moved = ((&next_step.estimate - &step.estimate) / &errors).abs();
            let left = (&next_step.estimate - &next.unknowns) / &errors;
            let settled = moved.slice(s![self.alpha_index()..]).iter().all(|&sigmas| sigmas < TOLERANCE)
                && left.slice(foregrounds).iter().all(|sigmas| sigmas.abs() < 10.0 * TOLERANCE);
            (state, step, last_move) = (next, next_step, wanted);
            if settled {
                return Ok((state, step, true));
            }
        }
        Ok((state, step, false))
    }

    /// The state that `step` points to, as far as the covariance stays near enough linear.
    fn advance(&self, state: &State, step: &Step, damping: f64) -> Result<State, GprError> {
        let alpha = self.alpha_index();
        let wanted = &step.estimate - &state.unknowns;
        let longest = wanted.slice(s![..alpha]).iter().fold(1.0_f64, |longest, step| longest.max(step.abs()));
        let share = damping * (MAX_CHANGE / step.change).min(longest.recip());
        let mut unknowns = (&state.unknowns + share * wanted).clamp(-MAX_DEVIATE, MAX_DEVIATE);
        let blend = |index: usize, target: f64| state.unknowns[index] + damping * (target - state.unknowns[index]);
        unknowns[alpha] = blend(alpha, step.estimate[alpha].max(0.2 * state.unknowns[alpha]));

        let bands = || self.basis.bands.iter().zip(self.band_index(0)..);
        let measured = bands().filter(|(band, _)| matches!(band.purpose, Purpose::Reported(_) | Purpose::Guard));
        let (k, at): (Vec<f64>, Vec<usize>) = measured.map(|(band, index)| (band.k, index)).unzip();
        let covariance = Array2::from_shape_fn((at.len(), at.len()), |(i, j)| step.inverse[[at[i], at[j]]]);
        let powers: Array1<f64> = at.iter().map(|&index| step.estimate[index]).collect();
        let trend = Trend::fit(&k, powers.view(), covariance.view()).ok_or_else(degenerate)?;
        for (band, index) in bands() {
            let curve = if band.purpose == Purpose::Nightly { trend.without_power() } else { trend };
            unknowns[index] =
                blend(index, curve.assumed(band.k, step.estimate[index], step.inverse[[index, index]].sqrt()));
        }
        Ok(State { unknowns, trend })
    }

    fn step(&self, state: &State) -> Result<Step, GprError> {
        let of_group = |index| self.whitened(state, index).map(|(group, _)| (group.score(), group.information()));
        let parts: Vec<_> =
            (0..self.groups.len()).into_par_iter().with_max_len(1).map(of_group).collect::<Result<_, _>>()?;
        let count = state.unknowns.len();
        let score = parts.iter().fold(Array1::zeros(count), |sum, part| sum + &part.0);
        let information = parts.iter().fold(Array2::zeros((count, count)), |sum, part| sum + &part.1);

        let trend = &state.trend;
        let band_priors = self.basis.bands.iter().map(|band| {
            let shape = trend.shape(band.k);
            let scale = trend.amplitude.hypot(trend.amplitude_error) * shape;
            match band.purpose {
                Purpose::Tied if self.ties => (trend.amplitude * shape, scale),
                Purpose::Guard => (trend.amplitude * shape, GUARD_LOOSENESS * scale),
                Purpose::Reported(_) | Purpose::Tied | Purpose::Cut | Purpose::Nightly => (0.0, f64::INFINITY),
            }
        });
        let priors = self.free.iter().map(|_| (0.0, 1.0)).chain([self.alpha_prior]).chain(band_priors);
        let (centres, precisions): (Vec<f64>, Vec<f64>) = priors.map(|(mean, sd)| (mean, sd.powi(-2))).unzip();
        let prior_precision = Array1::from(precisions);
        let inverse = invert((&information + Array2::from_diag(&prior_precision)).view()).ok_or_else(degenerate)?;
        let pull = &prior_precision * (Array1::from(centres) - &state.unknowns);
        let wanted = inverse.dot(&(&score + pull));

        let foregrounds = wanted.slice(s![..self.alpha_index()]);
        let change_of = |(group, part): (&Group, &(_, Array2<f64>))| {
            let own = part.1.slice(s![..self.alpha_index(), ..self.alpha_index()]);
            (2.0 * foregrounds.dot(&own.dot(&foregrounds)) / group.scatter.columns() as f64).sqrt()
        };
        let change = self.groups.iter().zip(&parts).map(change_of).fold(0.0, f64::max);
        Ok(Step { estimate: &state.unknowns + &wanted, score, information, prior_precision, inverse, change })
    }

    /// One group under `state`, and the covariances of its signal, foregrounds and noise.
    pub fn whitened(&self, state: &State, index: usize) -> Result<(Whitened<'_>, [Array2<f64>; 3]), KernelError> {
        const STEP: f64 = 1e-4;
        let (group, slots) = (&self.groups[index], self.observation.grid().slots());
        let mut matrices = self.model.matrices(self.observation, group, |_| true)?;
        let mut foregrounds_at = |moved: usize, by: f64| matrices.matrix(&self.theta(state, moved, by), 0);

        let mut derivatives = Vec::with_capacity(self.free.len() + 1);
        for moved in 0..self.free.len() {
            derivatives.push((foregrounds_at(moved, STEP)? - foregrounds_at(moved, -STEP)?) / (2.0 * STEP));
        }
        let unit_noise = Array2::from_diag(&ndarray::aview1(&group.noise));
        let signal = stationary(&self.signal_row(state, index), slots);
        let parts = [signal, foregrounds_at(0, 0.0)?, state.unknowns[self.alpha_index()] * &unit_noise];
        derivatives.push(unit_noise);
        let bands =
            (0..self.basis.bands.len()).map(|band| stationary(&self.band_row(&state.trend, band, index), slots));
        let total = &parts[0] + &parts[1] + &parts[2];
        Ok((Whitened::new(group, total.view(), state.unknowns.len(), derivatives.into_iter().chain(bands))?, parts))
    }

    /// The rms difference between the `foregrounds` of a group and those of its cells, as a matrix.
    pub fn spread(&self, state: &State, index: usize, foregrounds: &Array2<f64>) -> Result<Array2<f64>, KernelError> {
        let [(shorter, weight), (_, other_weight)] = self.groups[index].nodes;
        let at_node = Group { nodes: [(shorter, 0.5); 2], ..self.groups[index].clone() };
        let matrix =
            self.model.matrices(self.observation, &at_node, |_| true)?.matrix(&self.theta(state, 0, 0.0), 0)?;
        Ok((matrix - foregrounds) * (weight / other_weight).sqrt())
    }

    /// The removed terms' parameters, with the deviate of the free one at `moved` changed `by` this much.
    fn theta(&self, state: &State, moved: usize, by: f64) -> Vec<f64> {
        let kernels = &self.model.parameters[..self.model.parameters.len() - 1];
        let value = |(index, parameter): (usize, &spinflip_samplers::Parameter)| {
            let place = self.free.iter().position(|&free| free == index);
            let deviate = place.map_or(0.0, |place| state.unknowns[place] + if place == moved { by } else { 0.0 });
            let domain = self.model.domains[index];
            value_of(&parameter.prior, deviate).clamp(domain.min, domain.max)
        };
        kernels.iter().enumerate().map(value).collect()
    }

    /// A group's covariance by lag from a band whose Δ² is 1 mK² at its k, and follows the trend's shape around that.
    fn band_row(&self, trend: &Trend, band: usize, group: usize) -> Array1<f64> {
        let (band, rows) = (&self.basis.bands[band], &self.basis.rows[group]);
        let scale = band.scale_in(&self.groups[group]) / trend.shape(band.k);
        let shape = |shell: usize| scale * trend.shape(self.basis.shell_k(shell));
        band.shells.clone().map(shape).collect::<Array1<f64>>().dot(&rows.slice(s![band.shells.clone(), ..]))
    }

    fn signal_row(&self, state: &State, group: usize) -> Array1<f64> {
        (0..self.basis.bands.len()).fold(Array1::zeros(self.basis.rows[group].ncols()), |sum, band| {
            sum + state.unknowns[self.band_index(band)] * self.band_row(&state.trend, band, group)
        })
    }
}

fn degenerate() -> GprError {
    GprError::Data("the data cannot tell the bands of k from each other; ask for fewer with --k-edges".into())
}

fn value_of(prior: &Prior, deviate: f64) -> f64 {
    prior.quantile(Normal::standard().cdf(deviate))
}

/// The inverse of [`value_of`], by bisection.
fn deviate_of(prior: &Prior, value: f64) -> f64 {
    bisect(-MAX_DEVIATE, MAX_DEVIATE, |deviate| value_of(prior, deviate) < value)
}
