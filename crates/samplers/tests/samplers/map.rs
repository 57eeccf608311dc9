//! The maximum and its Laplace approximation.

use spinflip_samplers::problems::Problem;
use spinflip_samplers::{Control, EvidenceKind, FnModel, Method, Prior, SampleError, Settings, Warning, sample};

use crate::support::{assert_moments, ln_normal, on_square, peak, run};

#[test]
fn a_gaussian_prior_and_likelihood_give_the_conjugate_result() {
    let model = FnModel::new([("x", Prior::normal(0.0, 2.0))], |p| ln_normal(p[0], 3.0, 1.0));
    let posterior = run(&model, Method::Map, 1);
    let evidence = posterior.evidence.unwrap();
    assert!(posterior.converged && evidence.kind == EvidenceKind::Laplace && (posterior.best[0] - 2.4).abs() < 1e-3);
    assert!((evidence.log_z - ln_normal(3.0, 0.0, 5.0_f64.sqrt())).abs() < 1e-3, "{evidence:?}");
    assert_moments(posterior.samples.summary(0), 2.4, 0.8_f64.sqrt());
}

#[test]
fn a_peak_that_is_a_millionth_of_its_prior_is_found() {
    let posterior = run(&Problem::named("needle7").unwrap(), Method::Map, 1);
    assert!(posterior.converged && (posterior.best[0] - 0.13).abs() < 1e-6, "{:?}", posterior.best);
    assert!(posterior.evidence.unwrap().log_z.abs() < 0.2, "{:?}", posterior.evidence);
}

#[test]
fn a_peak_beyond_the_reach_of_a_normal_prior_has_not_converged() {
    for (peak, converged) in [(-12.0, false), (12.0, false), (-6.0, true)] {
        let model = FnModel::new([("x", Prior::normal(0.0, 1.0))], |p| ln_normal(p[0], peak, 0.05));
        assert_eq!(run(&model, Method::Map, 1).converged, converged, "{peak}");
    }
}

#[test]
fn rival_peaks_earn_a_warning() {
    assert!(run(&Problem::named("eggbox2").unwrap(), Method::Map, 1).warnings.contains(&Warning::OtherPeaks));
}

#[test]
fn a_start_must_lie_within_its_prior() {
    let mut settings = Settings::from(Method::Map);
    settings.map.start.insert("x".into(), 0.2);
    assert!((run(&on_square(peak), settings.clone(), 1).best[0] - 0.7).abs() < 1e-3);
    settings.map.start.insert("y".into(), 2.0);
    assert!(matches!(sample(&on_square(peak), &settings, 1, Control::default()), Err(SampleError::Start { .. })));
}
