//! Nested sampling against known evidences. `cargo xtask calibrate-samplers` does the same over many seeds.

use spinflip_samplers::problems::Problem;
use spinflip_samplers::{EvidenceKind, Method, Settings};

use crate::support::{assert_evidence, assert_moments, ln_normal, miss, on_square, peak, run};

#[test]
fn every_problem_gives_its_evidence_within_the_stated_error() {
    let mut misses = Vec::new();
    // The 30-dimensional problem is among the hazards.
    for problem in Problem::all().into_iter().filter(|problem| problem.name != "gauss30") {
        for seed in 0..3 {
            let posterior = run(&problem, Method::Nested, seed);
            println!("{}, seed {seed}", problem.name);
            assert_evidence(&posterior, problem.log_z);
            misses.push(miss(posterior.evidence.unwrap(), problem.log_z));
        }
    }
    let rms = (misses.iter().map(|miss| miss * miss).sum::<f64>() / misses.len() as f64).sqrt();
    assert!((0.7..1.35).contains(&rms), "{rms}");
}

#[test]
fn plain_nested_sampling_goes_on_until_it_has_the_error_asked_for() {
    let mut settings = Settings::default();
    (settings.nested.importance, settings.nested.log_z_error) = (false, 0.04);
    let posterior = run(&on_square(peak), settings, 1);
    assert_evidence(&posterior, 0.0);
    let evidence = posterior.evidence.unwrap();
    assert!(evidence.kind == EvidenceKind::Nested && evidence.error <= 0.04, "{evidence:?}");
    assert_moments(posterior.samples.summary(0), 0.7, 0.02);
}

#[test]
fn importance_sampling_reaches_a_small_error() {
    let mut settings = Settings::default();
    settings.nested.log_z_error = 0.003;
    let posterior = run(&on_square(peak), settings, 1);
    assert_evidence(&posterior, 0.0);
    assert!(posterior.evidence.unwrap().error <= 0.003 && posterior.importance.unwrap().pareto_k < 0.7);
}

#[test]
fn each_mode_gets_its_own_evidence() {
    let ball = |p: &[f64], centre: f64, sd: f64| (ln_normal(p[0], centre, sd) + ln_normal(p[1], centre, sd)).exp();
    let posterior = run(&on_square(|p| (3.0 * ball(p, 0.25, 0.03) + ball(p, 0.75, 0.02)).ln()), Method::Nested, 1);
    assert_eq!(posterior.modes.len(), 2);
    for (mode, (mass, centre)) in posterior.modes.iter().zip([(3.0_f64, 0.25), (1.0, 0.75)]) {
        assert!((mode.log_z - mass.ln()).abs() < 4.0 * mode.log_z_error, "{mode:?}");
        assert!((mode.mean[0] - centre).abs() < 0.01, "{mode:?}");
    }
}

#[test]
fn a_peak_across_the_seam_of_a_circle_is_one_mode() {
    let posterior = run(&Problem::named("phases3").unwrap(), Method::Nested, 1);
    assert!(posterior.modes.len() == 1 && posterior.edges.is_empty(), "{:?}", posterior.modes);
}
