//! Markov chains, run until they converge.
//!
//! The walkers start from a short nested pass. From the prior, they would take long to find a narrow peak, and some
//! would stay behind on lesser ones.

mod diagnostics;
mod walkers;

use diagnostics::mixing;
use rand::seq::SliceRandom;
use spinflip_tasks::Stream;
use walkers::Walkers;

use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{Shape, Sketch};
use crate::importance::Proposal;
use crate::points::{Cloud, Points, pick, thin};
use crate::run::Findings;
use crate::target::Target;
use crate::{ChainDiagnostics, Chains, McmcAlgorithm, McmcSettings, Warning, nested};

/// Chains longer than this many samples are thinned by two, unless the settings ask for so many.
const MAX_LENGTH: usize = 2048;

/// Steps after which a walker or parameter that has not moved is given up on.
const PATIENCE: usize = 2000;

pub(crate) fn run(
    evaluator: &mut Evaluator,
    settings: &McmcSettings,
    seed: u64,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let (target, rng) = (evaluator.target, &mut spinflip_tasks::stream(seed, "mcmc", 0));
    let count = settings.walkers.unwrap_or(match settings.algorithm {
        McmcAlgorithm::Ensemble => (2 * target.dim() + 4).max(16),
        McmcAlgorithm::Metropolis => 8,
    });
    nested::scout(evaluator, count, seed, findings)?;
    let Some(dead) = findings.cloud.as_ref().filter(|_| findings.warnings.is_empty()) else { return Ok(()) };
    let mut walkers = place_walkers(dead, count, settings.algorithm, target, rng);

    evaluator.stage = "warming up";
    warm_up(&mut walkers, evaluator, rng)?;
    evaluator.stage = "running chains";
    let mut trace = Trace::new(count, target.dim(), MAX_LENGTH.max(8 * settings.effective_samples / count));
    let mut goal = 400;
    loop {
        let outcome = (trace.steps..goal.min(settings.max_steps)).try_for_each(|_| {
            walkers.step(evaluator, rng)?;
            trace.record(&walkers);
            Ok(())
        });
        if trace.length() < 4 {
            return outcome;
        }
        let (chains, warnings) = trace.diagnose(target, settings, walkers.accepted);
        let stuck =
            trace.steps >= PATIENCE && warnings.iter().any(|warning| !matches!(warning, Warning::Unmixed { .. }));
        if warnings.is_empty() || stuck || outcome.is_err() || trace.steps >= settings.max_steps {
            (findings.cloud, findings.chains, findings.warnings) = (Some(trace.into_cloud()), Some(chains), warnings);
            return outcome;
        }
        goal += goal / 3;
    }
}

/// Walkers at distinct dead points, chosen by their posterior weights.
fn place_walkers(dead: &Cloud, count: usize, algorithm: McmcAlgorithm, target: &Target, rng: &mut Stream) -> Walkers {
    let sketch = Sketch::new(dead, &target.axis_kinds(), rng);
    let mut chosen = thin(&dead.weights, 2.0 * count as f64, rng).0;
    chosen.shuffle(rng);
    chosen = chosen.into_iter().cycle().take(count).collect();
    let shape = Shape::fit(&sketch.coordinates);
    Walkers::new(
        algorithm,
        sketch.chart,
        shape,
        Proposal::new(dead, &target.axis_kinds(), rng),
        dead.points.select(&chosen),
        pick(&dead.ln_l, &chosen),
    )
}

/// Tunes the step length throughout, and its covariance after each window (Haario et al. 2001).
fn warm_up(walkers: &mut Walkers, evaluator: &mut Evaluator, rng: &mut Stream) -> Result<(), Stop> {
    let dim = walkers.units.dim();
    let mut visited = Points::new(dim);
    for window in 1..=3 {
        for step in 0..10 * dim + 30 {
            walkers.tune(1.0 / f64::from(window), evaluator, rng)?;
            if step % dim == 0 {
                visited.append(&walkers.coordinates);
            }
        }
        let (whitened, weights) = (walkers.shape.whiten(&visited.to_matrix()), vec![1.0; visited.len()]);
        walkers.shape = walkers.shape.refit(whitened, &weights, 20.0 * dim as f64);
    }
    Ok(())
}

/// The thinned history of each walker.
struct Trace {
    coordinates: Vec<Points>,
    units: Vec<Points>,
    ln_l: Vec<Vec<f64>>,
    steps: usize,
    thinning: usize,
    max_length: usize,
}

impl Trace {
    fn new(count: usize, dim: usize, max_length: usize) -> Self {
        let empty = vec![Points::new(dim); count];
        let max_length = max_length.next_multiple_of(2);
        Self {
            coordinates: empty.clone(),
            units: empty,
            ln_l: vec![Vec::new(); count],
            steps: 0,
            thinning: 1,
            max_length,
        }
    }

    fn length(&self) -> usize {
        self.ln_l[0].len()
    }

    fn record(&mut self, walkers: &Walkers) {
        self.steps += 1;
        if !self.steps.is_multiple_of(self.thinning) {
            return;
        }
        for (walker, &ln_l) in walkers.ln_l.iter().enumerate() {
            self.coordinates[walker].push(walkers.coordinates.row(walker));
            self.units[walker].push(walkers.units.row(walker));
            self.ln_l[walker].push(ln_l);
        }
        if self.length() == self.max_length {
            let kept: Vec<usize> = (1..self.max_length).step_by(2).collect();
            self.coordinates.iter_mut().chain(&mut self.units).for_each(|chain| *chain = chain.select(&kept));
            self.ln_l.iter_mut().for_each(|chain| *chain = pick(chain, &kept));
            self.thinning *= 2;
        }
    }

    /// The diagnostics, and every reason why the chains have not converged.
    fn diagnose(&self, target: &Target, settings: &McmcSettings, accepted: u64) -> (Chains, Vec<Warning>) {
        let count = self.ln_l.len();
        let still = |chain: &Points| chain.rows().all(|point| point == chain.row(0));
        let mut warnings: Vec<Warning> =
            (0..count).filter(|&walker| still(&self.units[walker])).map(Warning::StuckWalker).collect();
        let mut diagnostics = Vec::new();
        for axis in 0..target.dim() {
            let parameter = target.axis(axis).name.clone();
            match mixing(&self.coordinates.iter().map(|chain| chain.column(axis)).collect::<Vec<_>>()) {
                None => warnings.push(Warning::StuckParameter(parameter)),
                Some(mixing) => diagnostics.push(ChainDiagnostics {
                    parameter,
                    r_hat: mixing.r_hat,
                    effective_samples: (count * self.length()) as f64 / mixing.time,
                    autocorrelation_steps: mixing.time * self.thinning as f64,
                }),
            }
        }
        let unmixed = diagnostics.iter().filter(|found| {
            found.r_hat > settings.max_r_hat || found.effective_samples < settings.effective_samples as f64
        });
        warnings.extend(unmixed.max_by(|a, b| a.r_hat.total_cmp(&b.r_hat)).map(|worst| Warning::Unmixed {
            parameter: worst.parameter.clone(),
            r_hat: worst.r_hat,
            effective_samples: worst.effective_samples,
        }));
        let acceptance = accepted as f64 / (count * self.steps) as f64;
        (Chains { count, thinning: self.thinning, acceptance, diagnostics }, warnings)
    }

    fn into_cloud(self) -> Cloud {
        let (mut points, ln_l) = (Points::new(self.units[0].dim()), self.ln_l.concat());
        self.units.iter().for_each(|chain| points.append(chain));
        Cloud { points, weights: vec![1.0 / ln_l.len() as f64; ln_l.len()], ln_l }
    }
}
