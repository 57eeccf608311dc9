//! The posterior's maximum, and the Laplace approximation.

mod climb;
mod newton;

pub(crate) use climb::Climb;
use spinflip_tasks::Stream;

use crate::evaluator::{Evaluator, Stop};
use crate::geometry::Chart;
use crate::importance::{Draws, as_counts};
use crate::nested::SUPPORT_SEARCH;
use crate::points::{Cloud, Points, effective_size, rising_order};
use crate::run::Findings;
use crate::target::Target;
use crate::{Evidence, EvidenceKind, MapSettings, Prior, SampleError, Warning};

const MAX_ITERATIONS: usize = 150;

/// Another peak earns a warning if it has this much evidence beside the highest.
const RIVAL_SHARE: f64 = 0.05;

/// Draws from the Laplace approximation that are less efficient than this earn a warning.
const LEAST_EFFICIENCY: f64 = 0.1;

pub(crate) fn run(
    evaluator: &mut Evaluator,
    settings: &MapSettings,
    seed: u64,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let (target, rng) = (evaluator.target, &mut spinflip_tasks::stream(seed, "map", 0));
    evaluator.stage = "maximising";
    let mut climbs = Vec::new();
    for (start, ln_l) in starts(evaluator, settings, rng)? {
        let mut climb = Climb::new(Chart::around(&start, &target.axis_kinds()), &start, ln_l);
        findings.cloud.get_or_insert(Cloud { points: start, ln_l: vec![ln_l], weights: vec![1.0] });
        climb.advance(MAX_ITERATIONS, evaluator)?;
        climbs.push(climb);
    }
    climbs.sort_by(|a, b| a.height().total_cmp(&b.height()));
    let Some(peak) = climbs.pop() else { return Ok(()) };
    let rival = |other: &Climb| {
        other.laplace_log_z() > peak.laplace_log_z() + RIVAL_SHARE.ln()
            && !peak.covers(&other.position().0).any(|inside| inside)
    };
    findings
        .warnings
        .extend(climbs.iter().filter(|other| other.is_settled()).any(rival).then_some(Warning::OtherPeaks));
    findings.best = Some(peak.clone().polish(evaluator)?);

    evaluator.stage = "drawing";
    let mut draws = Draws::new(target.dim());
    draws.extend(&peak.proposal(), settings.draws, evaluator, rng)?;
    let ((weights, sampled), log_z) = (draws.estimate(), peak.laplace_log_z());
    let usable = (log_z + sampled.log_z).is_finite();
    findings.warnings.extend((!usable || !peak.is_settled()).then_some(Warning::NoPeak));
    if usable {
        let (efficiency, error) =
            (effective_size(&weights) / settings.draws as f64, sampled.error.hypot(sampled.log_z - log_z));
        findings.warnings.extend((efficiency < LEAST_EFFICIENCY).then_some(Warning::NotGaussian(efficiency)));
        findings.evidence = Some(Evidence { log_z, error, kind: EvidenceKind::Laplace });
        let counts = as_counts(&weights);
        let total: f64 = counts.iter().sum();
        findings.cloud = Some(draws.into_cloud(counts.iter().map(|count| count / total).collect()));
    }
    Ok(())
}

/// The user's start, or the best of some draws from the prior. Each is a single point with its ln L, which is finite.
fn starts(evaluator: &mut Evaluator, settings: &MapSettings, rng: &mut Stream) -> Result<Vec<(Points, f64)>, Stop> {
    let dim = evaluator.target.dim();
    let mut given = given_start(evaluator.target, settings)?;
    let mut count = (50 * dim + 200).max(10 * settings.starts);
    while evaluator.calls < SUPPORT_SEARCH as u64 {
        let points =
            given.take().unwrap_or_else(|| Points::uniform(dim, count.min(evaluator.calls_left().max(1)), rng));
        let ln_l = evaluator.evaluate(&points)?;
        let possible = rising_order(&ln_l).into_iter().rev().filter(|&index| ln_l[index].is_finite());
        let best: Vec<_> = possible.take(settings.starts).map(|index| (points.select(&[index]), ln_l[index])).collect();
        if !best.is_empty() {
            return Ok(best);
        }
        count = count.max(evaluator.calls as usize);
    }
    Ok(Vec::new())
}

fn given_start(target: &Target, settings: &MapSettings) -> Result<Option<Points>, SampleError> {
    for (name, &value) in &settings.start {
        let prior =
            target.parameters.iter().find(|parameter| parameter.name == *name).map(|parameter| &parameter.prior);
        let holds =
            |prior: &Prior| prior.is_fixed() || prior.bounds().is_none_or(|(low, high)| (low..=high).contains(&value));
        if !(value.is_finite() && prior.is_some_and(holds)) {
            return Err(SampleError::Start { name: name.clone(), value });
        }
    }
    let unit = |axis| {
        let parameter = target.axis(axis);
        settings.start.get(&parameter.name).map_or(0.5, |&value| parameter.prior.cdf(value).clamp(1e-9, 1.0 - 1e-9))
    };
    Ok((!settings.start.is_empty()).then(|| Points::single(&(0..target.dim()).map(unit).collect::<Vec<_>>())))
}
