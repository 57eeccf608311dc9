//! Markov chains, run until they converge.
//!
//! The walkers start from a short nested pass. From the prior, they would take long to find a narrow peak, and some
//! would stay behind on lesser ones.

mod diagnostics;
mod trace;
mod walkers;

use rand::seq::SliceRandom;
use spinflip_tasks::Stream;
use trace::Trace;
use walkers::Walkers;

use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{Shape, Sketch};
use crate::importance::Proposal;
use crate::points::{Cloud, Points, pick, thin};
use crate::run::Findings;
use crate::target::Target;
use crate::{McmcAlgorithm, McmcSettings, Warning, nested};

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
            trace.record(&walkers.coordinates, &walkers.units, &walkers.ln_l);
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
