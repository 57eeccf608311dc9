//! Nested sampling (Skilling 2006) to explore, then importance sampling to measure.

mod hunt;
mod insertion;
mod pass;
mod record;
mod region;
mod replace;
mod screen;
mod slice;

use insertion::uniformity_p_value;
use pass::Pass;
pub(crate) use pass::SUPPORT_SEARCH;
pub use record::NestedRun;
use record::Record;
use replace::{HOBBLED_CORRELATION, Slicing};
use spinflip_tasks::stream;

use crate::evaluator::{Evaluator, Stop};
use crate::run::Findings;
use crate::settings::MAX_LIVE_POINTS;
use crate::{Evidence, NestedSettings, Passes, Warning, importance};

/// Passes before the plain estimate is reported. Each has three times the live points and twice the slice steps.
const MAX_PASSES: u64 = 3;

/// The insertion-index test fails below this p-value.
const INSERTION_P_VALUE: f64 = 1e-4;

/// Walks that end more correlated with their starts than this are too short.
const MAX_WALK_CORRELATION: f64 = 0.5;

/// The two estimates of log Z must agree within this many of their joint errors.
const AGREEMENT: f64 = 4.0;

/// A covariance needs points in proportion to the dimension. In few dimensions a pass is short, so it can afford more.
fn default_live_points(dim: usize) -> usize {
    (25 * dim).max(1000 / dim)
}

/// Two sweeps through the whitened axes.
fn default_slice_steps(dim: usize) -> usize {
    (2 * dim).max(6)
}

/// One pass with at least `size` live points, for another method to start from. It leaves the dead points as the
/// findings' samples, and only a warning that no method can overcome.
pub(crate) fn scout(evaluator: &mut Evaluator, size: usize, seed: u64, findings: &mut Findings) -> Result<(), Stop> {
    let dim = evaluator.target.dim();
    let (mut record, slicing) = (Record::new(dim), Slicing { steps: default_slice_steps(dim), always: false });
    let pass = Pass::new(&mut record, size.max(default_live_points(dim)), slicing, stream(seed, "scout", 0));
    let outcome = explore(evaluator, pass, findings);
    (findings.evidence, findings.nested) = (None, None);
    findings.warnings.retain(|warning| matches!(warning, Warning::Resolution(_)));
    outcome
}

pub(crate) fn run(
    evaluator: &mut Evaluator,
    settings: &NestedSettings,
    seed: u64,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let dim = evaluator.target.dim();
    let mut record = Record::new(dim);
    let (passes, growth) = match settings.passes {
        Passes::All => (0..MAX_PASSES, 1),
        Passes::First => (0..1, 1),
        Passes::Later => (1..MAX_PASSES, 3),
    };
    let mut size = growth * settings.live_points.unwrap_or(default_live_points(dim));
    let mut total_size = 0;
    for pass in passes {
        let steps = settings.slice_steps.unwrap_or(default_slice_steps(dim) << pass);
        let slicing = Slicing { steps, always: settings.slice_steps.is_some() };
        explore(evaluator, Pass::new(&mut record, size, slicing, stream(seed, "nested", pass)), findings)?;
        let (Some(cloud), Some(plain)) = (&findings.cloud, findings.evidence) else { return Ok(()) };
        let cut_short = |warning: &Warning| match *warning {
            Warning::ShortSteps(correlation) => slicing.always && correlation > HOBBLED_CORRELATION,
            _ => matches!(warning, Warning::Resolution(_)),
        };
        if findings.warnings.iter().any(cut_short) {
            return Ok(());
        }
        if cloud.ln_l.first() == cloud.ln_l.last() {
            // The likelihood is one constant, and needs no estimating.
            findings.evidence = Some(Evidence { log_z: cloud.ln_l[0], ..plain });
            return Ok(());
        }
        // More live points do not make up for steps that the settings hold too few.
        let incurable =
            slicing.always && findings.warnings.iter().any(|warning| matches!(warning, Warning::ShortSteps(_)));
        total_size += size;
        if !settings.importance {
            // The error falls as the square root of the number of live points.
            let shortfall = 1.1 * (plain.error / settings.log_z_error).powi(2) - 1.0;
            if incurable || plain.error <= settings.log_z_error {
                break;
            }
            size = ((total_size as f64 * shortfall) as usize).clamp(size, MAX_LIVE_POINTS.max(size));
            continue;
        }
        evaluator.stage = "looking for lost peaks";
        let lost = hunt::lost_peaks(&record, cloud, plain.log_z, evaluator, &mut stream(seed, "hunt", pass))?;
        let (whole, log_z) = hunt::restore(cloud, plain.log_z, &lost);
        let (lost_share, plain) = (-(plain.log_z - log_z).exp_m1(), Evidence { log_z, ..plain });
        evaluator.stage = "importance sampling";
        let refined = importance::run(evaluator, &whole, settings, stream(seed, "importance", pass))?;
        let uneven = findings.warnings.iter().any(|warning| matches!(warning, Warning::Insertion(_)));
        match refined.and_then(|refined| verdict(refined.evidence, plain, uneven).map(|()| refined)) {
            Ok(refined) => {
                (findings.cloud, findings.evidence) = (Some(refined.cloud), Some(refined.evidence));
                findings.importance = Some(refined.diagnostics);
                findings.warnings = (lost_share > 0.05).then_some(Warning::LostPeak(lost_share)).into_iter().collect();
                break;
            }
            Err(reason) => findings.warnings.push(Warning::ImportanceRefused(reason)),
        }
        if settings.passes == Passes::First {
            // The caller judges by this whether to go on, so it must count any lost peak.
            findings.evidence = Some(plain);
        }
        if incurable {
            break;
        }
        size *= 3;
    }
    Ok(())
}

/// Runs a pass, and makes the plain estimate from all passes so far the findings, even if the pass is stopped.
fn explore(evaluator: &mut Evaluator, mut pass: Pass, findings: &mut Findings) -> Result<(), Stop> {
    evaluator.stage = "nested sampling";
    let outcome = pass.run(evaluator);
    let (p_value, correlation) = (uniformity_p_value(std::mem::take(&mut pass.ranks)), pass.walk_correlation());
    findings.warnings.clear();
    findings.warnings.extend(pass.unresolved.map(|axis| Warning::Resolution(evaluator.target.axis(axis).name.clone())));
    findings.warnings.extend((p_value < INSERTION_P_VALUE).then_some(Warning::Insertion(p_value)));
    findings.warnings.extend((correlation > MAX_WALK_CORRELATION).then_some(Warning::ShortSteps(correlation)));
    if let Some(integral) = pass.record.integrate() {
        findings.nested = Some(integral.publish(evaluator.target, p_value));
        (findings.cloud, findings.evidence) = (Some(integral.cloud), Some(integral.evidence));
    }
    outcome
}

/// Whether the nested run bears out the importance estimate, and if not, why.
fn verdict(refined: Evidence, plain: Evidence, uneven: bool) -> Result<(), String> {
    let gap = refined.log_z - plain.log_z;
    if uneven {
        Err("the nested run failed the insertion-index test".into())
    } else if gap.abs() > AGREEMENT * refined.error.hypot(plain.error) {
        Err(format!("its log Z differs from the nested estimate by {gap:.2}"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EvidenceKind;

    #[test]
    fn importance_sampling_needs_the_nested_run_to_bear_it_out() {
        let evidence = |log_z, error| Evidence { log_z, error, kind: EvidenceKind::Nested };
        assert!(verdict(evidence(0.0, 0.01), evidence(0.5, 0.2), false).is_ok());
        assert!(verdict(evidence(0.0, 0.01), evidence(0.5, 0.2), true).is_err());
        assert!(verdict(evidence(0.0, 0.01), evidence(1.0, 0.2), false).is_err());
    }
}
