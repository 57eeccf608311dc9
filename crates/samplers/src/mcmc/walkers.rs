//! Markov chains that step together, so that each step is a batch of calls.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use spinflip_tasks::Stream;

use crate::McmcAlgorithm;
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{Chart, Shape};
use crate::importance::Proposal;
use crate::points::Points;

/// The shares of ensemble moves that are stretches, and that jump by a whole difference, which can reach another mode.
const STRETCH_SHARE: f64 = 0.25;
const JUMP_SHARE: f64 = 0.08;

/// Every third step offers independent draws from a density fitted to the nested pass. They cross between modes and
/// along curved ridges, where local moves take thousands of steps.
const LEAP_PERIOD: usize = 3;

/// The best step for a Gaussian, in standard deviations times √d, and its acceptance (Roberts et al. 1997).
const BEST_STEP: f64 = 2.38;
const BEST_ACCEPTANCE: f64 = 0.25;

pub(super) struct Walkers {
    algorithm: McmcAlgorithm,
    chart: Chart,
    leaps: Proposal,
    steps: usize,
    /// The positions in the chart, and in the cube.
    pub coordinates: Points,
    pub units: Points,
    pub ln_l: Vec<f64>,
    /// The covariance of a Metropolis step.
    pub shape: Shape,
    /// The factor on the length of Metropolis and differential-evolution steps.
    scale: f64,
    pub accepted: u64,
}

impl Walkers {
    pub fn new(
        algorithm: McmcAlgorithm,
        chart: Chart,
        shape: Shape,
        leaps: Proposal,
        units: Points,
        ln_l: Vec<f64>,
    ) -> Self {
        let coordinates = Points::from_matrix(&chart.enter(&units));
        Self { algorithm, chart, leaps, steps: 0, coordinates, units, ln_l, shape, scale: 1.0, accepted: 0 }
    }

    /// Offers every walker one move.
    pub fn step(&mut self, evaluator: &mut Evaluator, rng: &mut Stream) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps.is_multiple_of(LEAP_PERIOD) { self.leap(evaluator, rng) } else { self.walk(evaluator, rng) }
    }

    fn leap(&mut self, evaluator: &mut Evaluator, rng: &mut Stream) -> Result<(), Stop> {
        let (units, there, _) = self.leaps.draw(self.units.dim(), self.ln_l.len(), rng);
        let ln_ratios = self.leaps.ln_densities(&self.units).into_iter().zip(there).map(|(here, there)| here - there);
        let trials = Points::from_matrix(&self.chart.enter(&units));
        self.decide(ln_ratios.enumerate().collect(), &trials, &units, evaluator, rng)
    }

    /// An ensemble moves half at a time, each from the other half's positions, which keeps detailed balance
    /// (Foreman-Mackey et al. 2013).
    fn walk(&mut self, evaluator: &mut Evaluator, rng: &mut Stream) -> Result<(), Stop> {
        let (half, count) = (self.ln_l.len() / 2, self.ln_l.len());
        match self.algorithm {
            McmcAlgorithm::Metropolis => self.advance(0..count, 0..0, evaluator, rng),
            McmcAlgorithm::Ensemble => {
                self.advance(0..half, half..count, evaluator, rng)?;
                self.advance(half..count, 0..half, evaluator, rng)
            }
        }
    }

    /// A step that also tunes the step length, by the Robbins-Monro rule. Such steps are not samples.
    pub fn tune(&mut self, gain: f64, evaluator: &mut Evaluator, rng: &mut Stream) -> Result<(), Stop> {
        self.walk(evaluator, rng)?;
        let acceptance = std::mem::take(&mut self.accepted) as f64 / self.ln_l.len() as f64;
        let shortest = if self.algorithm == McmcAlgorithm::Ensemble { 0.2 } else { 1e-6 };
        self.scale = (self.scale * (gain * (acceptance - BEST_ACCEPTANCE)).exp()).clamp(shortest, 1.2);
        Ok(())
    }

    fn advance(
        &mut self,
        movers: Range<usize>,
        guides: Range<usize>,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<(), Stop> {
        let dim = self.units.dim();
        let (mut trials, mut units, mut offers) = (Points::new(dim), Points::new(dim), Vec::new());
        let (mut trial, mut unit) = (vec![0.0; dim], vec![0.0; dim]);
        for walker in movers {
            let here = self.coordinates.row(walker);
            let ln_jacobian = self.propose(here, &guides, rng, &mut unit, &mut trial);
            if self.chart.leave(&trial, &mut unit) {
                let ln_ratio = ln_jacobian + self.chart.ln_prior(&trial) - self.chart.ln_prior(here);
                offers.push((walker, ln_ratio));
                trials.push(&trial);
                units.push(&unit);
            }
        }
        self.decide(offers, &trials, &units, evaluator, rng)
    }

    /// The Metropolis-Hastings test. Each offer is a walker, and the logarithm of its ratio apart from the likelihoods.
    fn decide(
        &mut self,
        offers: Vec<(usize, f64)>,
        trials: &Points,
        units: &Points,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<(), Stop> {
        for (index, (ln_l, (walker, ln_ratio))) in evaluator.evaluate(units)?.into_iter().zip(offers).enumerate() {
            if ln_l - self.ln_l[walker] + ln_ratio + rng.sample::<f64, _>(Exp1) > 0.0 {
                self.coordinates.row_mut(walker).copy_from_slice(trials.row(index));
                self.units.row_mut(walker).copy_from_slice(units.row(index));
                self.ln_l[walker] = ln_l;
                self.accepted += 1;
            }
        }
        Ok(())
    }

    /// Fills in `trial`, and returns the logarithm of the move's volume factor. `noise` is working memory.
    fn propose(
        &self,
        here: &[f64],
        guides: &Range<usize>,
        rng: &mut Stream,
        noise: &mut [f64],
        trial: &mut [f64],
    ) -> f64 {
        let dim = here.len() as f64;
        let length = self.scale * BEST_STEP / dim.sqrt();
        if self.algorithm == McmcAlgorithm::Metropolis {
            noise.iter_mut().for_each(|value| *value = rng.sample(StandardNormal));
            for (axis, value) in trial.iter_mut().enumerate() {
                *value = here[axis] + length * crate::geometry::dot(self.shape.row(axis), noise);
            }
            return 0.0;
        }
        let first = rng.random_range(0..guides.len());
        let second = (first + rng.random_range(1..guides.len())) % guides.len();
        let [a, b] = [first, second].map(|guide| self.coordinates.row(guides.start + guide));
        let (from, factor, ln_jacobian) = match rng.random::<f64>() {
            // Goodman and Weare (2010): the distance from a guide is stretched by z, of density 1/√z on 1/2..2.
            choice if choice < STRETCH_SHARE => {
                let z = (1.0 + rng.random::<f64>()).powi(2) / 2.0;
                (here, z - 1.0, (dim - 1.0) * z.ln())
            }
            // ter Braak (2006): a multiple of the difference of two guides, which has twice the posterior's covariance.
            choice if choice < STRETCH_SHARE + JUMP_SHARE => (a, 1.0, 0.0),
            _ => (a, length / 2.0_f64.sqrt() * (0.7 + 0.6 * rng.random::<f64>()), 0.0),
        };
        for (axis, value) in trial.iter_mut().enumerate() {
            *value = here[axis] + factor * (from[axis] - b[axis]);
        }
        ln_jacobian
    }
}
