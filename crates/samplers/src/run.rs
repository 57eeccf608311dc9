//! The entry point: checks the input, runs a method and assembles its result.

use std::time::Duration;

use spinflip_tasks::{Monitor, Silent, Store};

use crate::evaluator::{Evaluator, Stop};
use crate::points::Cloud;
use crate::target::Target;
use crate::{
    Chains, Checkpoint, Evidence, EvidenceKind, ImportanceDiagnostics, Method, Model, NestedRun, Posterior,
    SampleError, Samples, Settings, Warning, features, map, mcmc, nested,
};

/// Samples lighter than this change no sum, and are left out.
const NEGLIGIBLE_WEIGHT: f64 = 1e-18;

/// Progress, cancellation and checkpoints. None of them changes the result.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub(crate) monitor: &'a dyn Monitor,
    pub(crate) store: Option<&'a dyn Store<Checkpoint>>,
    pub(crate) interval: Duration,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self::new(&Silent)
    }
}

impl<'a> Control<'a> {
    /// Reports the count of likelihood calls to `monitor`, and stops when it cancels.
    pub fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, store: None, interval: Duration::ZERO }
    }

    /// Resumes from what `store` holds, and saves to it after each `interval` and when the run is stopped.
    /// Each run needs a store of its own.
    pub fn with_checkpoints(self, store: &'a dyn Store<Checkpoint>, interval: Duration) -> Self {
        Self { store: Some(store), interval, ..self }
    }
}

/// Explores the posterior of `model` on the current rayon pool, which may be busy with other runs.
///
/// The result depends on the model, the settings and the seed, and never on the number of threads.
pub fn sample<M: Model>(
    model: &M,
    settings: &Settings,
    seed: u64,
    control: Control<'_>,
) -> Result<Posterior, SampleError> {
    sample_target(&Target::new(model)?, settings, seed, control)
}

/// What a method has found so far. It fills this in as it goes, so that a stopped run still has a result.
#[derive(Default)]
pub(crate) struct Findings {
    pub cloud: Option<Cloud>,
    /// The best point, where that is not the sample of highest likelihood.
    pub best: Option<Vec<f64>>,
    pub evidence: Option<Evidence>,
    pub warnings: Vec<Warning>,
    pub nested: Option<NestedRun>,
    pub importance: Option<ImportanceDiagnostics>,
    pub chains: Option<Chains>,
}

fn sample_target(target: &Target, settings: &Settings, seed: u64, control: Control) -> Result<Posterior, SampleError> {
    settings.validate(target.dim()).map_err(SampleError::Setting)?;
    if target.dim() == 0 {
        return single_point(target, settings.method);
    }
    let mut evaluator = Evaluator::new(target, settings.max_calls, control)?;
    let mut findings = Findings::default();
    // On a thread of the pool, each batch is shared out without a hand-over from outside.
    let outcome = rayon::scope(|_| explore(&mut evaluator, settings, seed, &mut findings));
    if outcome.is_err() {
        evaluator.save()?;
    }
    if let Err(Stop::CallLimit) = outcome {
        findings.warnings.push(Warning::CallLimit(settings.max_calls));
    }
    let posterior = assemble(&evaluator, settings.method, findings, outcome.is_ok());
    match (outcome, posterior) {
        (Err(Stop::Failed(error)), _) => Err(error),
        (Err(Stop::Cancelled), partial) => Err(SampleError::Cancelled { partial: partial.map(Box::new) }),
        (Err(Stop::Stalled { point, contour }), Some(partial)) => {
            Err(SampleError::Stalled { point: target.describe(&point), contour, partial: Box::new(partial) })
        }
        (_, Some(posterior)) => Ok(posterior),
        (_, None) => Err(SampleError::NoSupport { draws: evaluator.calls, reason: evaluator.rejection_reason() }),
    }
}

/// Runs the method, then checks that the likelihood still gives the value that it gave at the best point.
fn explore(evaluator: &mut Evaluator, settings: &Settings, seed: u64, findings: &mut Findings) -> Result<(), Stop> {
    let outcome = match settings.method {
        Method::Nested => nested::run(evaluator, &settings.nested, seed, findings),
        Method::Mcmc => mcmc::run(evaluator, &settings.mcmc, seed, findings),
        Method::Map => map::run(evaluator, &settings.map, seed, findings),
    };
    let checkable = matches!(outcome, Ok(()) | Err(Stop::Stalled { .. })) && evaluator.calls_left() > 0;
    if let Some((point, ln_l)) = findings.cloud.as_ref().and_then(Cloud::likeliest).filter(|_| checkable) {
        findings.warnings.extend(evaluator.repeat(point, ln_l)?);
    }
    outcome
}

fn assemble(evaluator: &Evaluator, method: Method, findings: Findings, finished: bool) -> Option<Posterior> {
    let Findings { cloud, best, evidence, mut warnings, nested, importance, chains } = findings;
    let (target, cloud) = (evaluator.target, cloud?.heavier_than(NEGLIGIBLE_WEIGHT));
    let (likeliest, _) = cloud.likeliest()?;
    let samples = samples(target, cloud.points.values(), cloud.ln_l.clone(), cloud.weights.clone());
    if let Some(reason) = evaluator.rejection_reason() {
        warnings.push(Warning::Rejected { count: evaluator.rejections, reason });
    }
    let unresolved = features::out_of_reach(target, &cloud).map(|name| Warning::Resolution(name.into()));
    warnings.extend(unresolved.filter(|warning| !warnings.contains(warning)).collect::<Vec<_>>());
    let edges = features::edges(target, &cloud);
    warnings.extend(edges.iter().cloned().map(Warning::Edge));
    let modes =
        evidence.filter(|_| nested.is_some()).map(|evidence| features::modes(target, &cloud, &samples, evidence));
    Some(Posterior {
        method,
        parameters: target.parameters.to_vec(),
        samples,
        best: target.theta(best.as_deref().unwrap_or(likeliest)),
        evidence,
        calls: evaluator.calls,
        rejections: evaluator.rejections,
        converged: finished && !warnings.iter().any(Warning::spoils_convergence),
        warnings,
        edges,
        modes: modes.unwrap_or_default(),
        nested,
        importance,
        chains,
    })
}

fn samples(target: &Target, units: &[f64], ln_likelihoods: Vec<f64>, weights: Vec<f64>) -> Samples {
    let values = target.table(units, &ln_likelihoods);
    Samples { names: target.names.clone(), parameter_count: target.parameters.len(), values, weights, ln_likelihoods }
}

/// The result when every parameter is fixed.
fn single_point(target: &Target, method: Method) -> Result<Posterior, SampleError> {
    let mut ln_l = vec![0.0];
    target.evaluate(&[], &mut ln_l)?;
    if !ln_l[0].is_finite() {
        return Err(SampleError::NoSupport { draws: 1, reason: target.rejection(&[]) });
    }
    Ok(Posterior {
        method,
        parameters: target.parameters.to_vec(),
        evidence: Some(Evidence { log_z: ln_l[0], error: 0.0, kind: EvidenceKind::Exact }),
        samples: samples(target, &[], ln_l, vec![1.0]),
        best: target.theta(&[]),
        calls: 1,
        rejections: 0,
        converged: true,
        warnings: Vec::new(),
        edges: Vec::new(),
        modes: Vec::new(),
        nested: None,
        importance: None,
        chains: None,
    })
}
