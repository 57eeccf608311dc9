//! Small models and checks that the tests share.

use std::f64::consts::TAU;

use spinflip_samplers::{Control, Evidence, FnModel, Method, Model, Posterior, Prior, Settings, Summary, sample};

pub const METHODS: [Method; 3] = [Method::Nested, Method::Mcmc, Method::Map];

pub fn ln_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * (((x - mean) / sd).powi(2) + (TAU * sd * sd).ln())
}

/// A likelihood of `x` and `y`, each uniform on 0..1.
pub fn on_square<F: Fn(&[f64]) -> f64 + Sync>(ln_likelihood: F) -> FnModel<'static, F> {
    FnModel::new([("x", Prior::uniform(0.0, 1.0)), ("y", Prior::uniform(0.0, 1.0))], ln_likelihood)
}

/// x = 0.7 ± 0.02 and y = 0.4 ± 0.05, with log Z = 0 on the square.
pub fn peak(p: &[f64]) -> f64 {
    ln_normal(p[0], 0.7, 0.02) + ln_normal(p[1], 0.4, 0.05)
}

pub fn run(model: &impl Model, settings: impl Into<Settings>, seed: u64) -> Posterior {
    sample(model, &settings.into(), seed, Control::default()).unwrap()
}

/// The miss of an estimate in its stated errors.
pub fn miss(evidence: Evidence, truth: f64) -> f64 {
    (evidence.log_z - truth) / evidence.error
}

#[track_caller]
pub fn assert_evidence(posterior: &Posterior, truth: f64) {
    let evidence = posterior.evidence.unwrap();
    assert!(posterior.converged, "{:?}", posterior.warnings);
    assert!(miss(evidence, truth).abs() < 4.0 && evidence.error <= 0.1, "{evidence:?} against {truth}");
}

#[track_caller]
pub fn assert_moments(found: Summary, mean: f64, sd: f64) {
    assert!((found.mean - mean).abs() < 0.15 * sd && (found.sd / sd - 1.0).abs() < 0.12, "{found:?}: {mean} ± {sd}");
}
