//! Importance sampling from a density fitted to a nested run.
//!
//! The density is adapted on trial draws and then frozen, and only fresh draws count. So the estimate is unbiased, and
//! its error does not grow with the information that the data hold.

mod proposal;
mod weights;

pub(crate) use proposal::Proposal;
use spinflip_tasks::Stream;
pub(crate) use weights::as_counts;
use weights::pareto_k;

use crate::evaluator::{Evaluator, Stop};
use crate::geometry::shape_size;
use crate::points::{Cloud, Points, effective_size, largest, normalise};
use crate::{Evidence, EvidenceKind, ImportanceDiagnostics, NestedSettings};

const MAX_PARETO_K: f64 = 0.7;

/// Trial rounds end at this efficiency, or after this many.
const GOOD_EFFICIENCY: f64 = 0.4;
const MAX_TRIALS: usize = 6;

/// A density less efficient than this is not trusted.
const LEAST_EFFICIENCY: f64 = 0.01;

/// How often the final draws are made, each time after adapting to those that failed.
const MAX_ATTEMPTS: usize = 4;

/// The most calls between chances to cancel or save.
const MAX_BATCH: usize = 4096;

pub(crate) struct Refined {
    pub cloud: Cloud,
    pub evidence: Evidence,
    pub diagnostics: ImportanceDiagnostics,
}

/// Draws from one frozen density.
pub(crate) struct Draws {
    points: Points,
    ln_l: Vec<f64>,
    ln_weights: Vec<f64>,
    /// This includes the draws that fell outside the cube, which have no weight and cost no call.
    count: usize,
}

impl Draws {
    pub fn new(dim: usize) -> Self {
        Self { points: Points::new(dim), ln_l: Vec::new(), ln_weights: Vec::new(), count: 0 }
    }

    pub fn extend(
        &mut self,
        proposal: &Proposal,
        calls: usize,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<(), Stop> {
        for done in (0..calls).step_by(MAX_BATCH) {
            let (points, ln_densities, count) = proposal.draw(self.points.dim(), (calls - done).min(MAX_BATCH), rng);
            let ln_l = evaluator.evaluate(&points)?;
            self.ln_weights.extend(ln_l.iter().zip(ln_densities).map(|(ln_l, ln_density)| ln_l - ln_density));
            self.ln_l.extend(ln_l);
            self.points.append(&points);
            self.count += count;
        }
        Ok(())
    }

    pub fn into_cloud(self, weights: Vec<f64>) -> Cloud {
        Cloud { points: self.points, ln_l: self.ln_l, weights }
    }

    /// The normalised weights, and the mean weight as the evidence.
    pub fn estimate(&self) -> (Vec<f64>, Evidence) {
        let ((weights, ln_sum), count) = (normalise(&self.ln_weights), self.count as f64);
        let error = (1.0 / effective_size(&weights) - 1.0 / count).max(count.powi(-2)).sqrt();
        (weights, Evidence { log_z: ln_sum - count.ln(), error, kind: EvidenceKind::Importance })
    }
}

/// The refined result, or the reason why there is none that can be trusted.
pub(crate) fn run(
    evaluator: &mut Evaluator,
    dead: &Cloud,
    settings: &NestedSettings,
    mut rng: Stream,
) -> Result<Result<Refined, String>, Stop> {
    let (dim, rng) = (dead.points.dim(), &mut rng);
    let mut proposal = Proposal::new(dead, &evaluator.target.axis_kinds(), rng);
    let witnesses = dead.heavier_than(1e-3 / dead.weights.len() as f64);
    let (mut pool, mut counts) = (witnesses.points.clone(), as_counts(&witnesses.weights));
    let mut learn = |proposal: &mut Proposal, draws: &Draws, weights: &[f64], rng: &mut Stream| {
        pool.append(&draws.points);
        counts.extend(as_counts(weights));
        proposal.adapt(&pool, &counts, rng);
    };

    let mut calls = 500 + 10 * shape_size(dim);
    for _ in 0..MAX_TRIALS {
        let mut draws = Draws::new(dim);
        draws.extend(&proposal, calls, evaluator, rng)?;
        let weights = draws.estimate().0;
        learn(&mut proposal, &draws, &weights, rng);
        if effective_size(&weights) >= GOOD_EFFICIENCY * calls as f64 {
            break;
        }
        calls += calls / 2;
    }

    let mut reason = String::new();
    for attempt in 0..MAX_ATTEMPTS {
        let draws = draw_enough(&proposal, settings, 1 << attempt, evaluator, rng)?;
        let (weights, evidence) = draws.estimate();
        let diagnostics = ImportanceDiagnostics {
            draws: draws.count,
            pareto_k: pareto_k(&weights),
            largest_share: largest(&weights),
        };
        let unseen = unseen_share(&proposal, &witnesses, evidence.log_z + (draws.count as f64).ln());
        reason = if shortfall(&weights, evidence, settings) > 1.0 {
            format!("only {:.0} of its {} draws were effective", effective_size(&weights), draws.count)
        } else if diagnostics.pareto_k > MAX_PARETO_K {
            format!("its weights have a heavy tail (Pareto k = {:.2})", diagnostics.pareto_k)
        } else if unseen > 0.5 * evidence.error.max(0.01) {
            format!("its draws miss {:.1}% of the nested posterior", 100.0 * unseen)
        } else {
            return Ok(Ok(Refined { cloud: draws.into_cloud(weights), evidence, diagnostics }));
        };
        learn(&mut proposal, &draws, &weights, rng);
    }
    Ok(Err(reason))
}

/// The factor by which the draws are too few for the settings.
fn shortfall(weights: &[f64], evidence: Evidence, settings: &NestedSettings) -> f64 {
    (wanted_size(settings) / effective_size(weights)).max((evidence.error / settings.log_z_error).powi(2))
}

/// Fewer effective samples than this cannot show the tail of the weights.
fn wanted_size(settings: &NestedSettings) -> f64 {
    settings.effective_samples.max(300) as f64
}

/// Draws until the settings are met `effort` times over, or the density has proved too poor for that.
fn draw_enough(
    proposal: &Proposal,
    settings: &NestedSettings,
    effort: usize,
    evaluator: &mut Evaluator,
    rng: &mut Stream,
) -> Result<Draws, Stop> {
    let mut draws = Draws::new(evaluator.target.dim());
    let mut calls = (1.5 * wanted_size(settings)) as usize * effort;
    loop {
        draws.extend(proposal, calls, evaluator, rng)?;
        let ((weights, evidence), made) = (draws.estimate(), draws.ln_l.len() as f64);
        let (shortfall, size) = (shortfall(&weights, evidence, settings), effective_size(&weights));
        if shortfall <= 1.0 || size < LEAST_EFFICIENCY * made {
            return Ok(draws);
        }
        calls = (made * (1.1 * shortfall - 1.0).min(1.0)) as usize;
    }
}

/// The share of the nested posterior where the density is so thin that one draw would carry a tenth of all the weight.
/// Such mass is missing from most sets of draws, and from their error too.
fn unseen_share(proposal: &Proposal, dead: &Cloud, ln_total_weight: f64) -> f64 {
    let ln_weights =
        dead.ln_l.iter().zip(proposal.ln_densities(&dead.points)).map(|(ln_l, ln_density)| ln_l - ln_density);
    let unseen = ln_weights.zip(&dead.weights).filter(|(ln_weight, _)| ln_weight - ln_total_weight > 0.1_f64.ln());
    unseen.map(|(_, share)| share).sum()
}
