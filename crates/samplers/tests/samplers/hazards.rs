//! Likelihoods that make samplers hang, or give a wrong answer without a word.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering};

use rand::RngExt;
use spinflip_samplers::problems::Problem;
use spinflip_samplers::{Control, FnModel, Method, Prior, SampleError, Settings, Side, Warning, sample};

use crate::support::{METHODS, assert_evidence, assert_moments, ln_normal, miss, on_square, peak, run};

#[test]
fn a_posterior_narrower_than_floating_point_names_its_parameter() {
    for method in [Method::Nested, Method::Mcmc] {
        for width in [1e-15, 1e-20] {
            let posterior = run(&on_square(|p| ln_normal(p[0], 0.7, 0.02) + ln_normal(p[1], 0.4, width)), method, 1);
            assert!(posterior.warnings.contains(&Warning::Resolution("y".into())), "{:?}", posterior.warnings);
            assert!(!posterior.converged && posterior.calls < 200_000);
            assert!((posterior.best[1] - 0.4).abs() < 1e-13);
        }
    }
}

#[test]
fn a_step_that_cannot_succeed_ends_with_the_point_the_contour_and_the_dead_points() {
    for slice_steps in [Some(4), None] {
        let calls = AtomicU64::new(0);
        let model = on_square(|p| if calls.fetch_add(1, Ordering::Relaxed) < 2000 { peak(p) } else { -f64::INFINITY });
        let mut settings = Settings::default();
        settings.nested.slice_steps = slice_steps;
        let error = sample(&model, &settings, 1, Control::default()).unwrap_err();
        let SampleError::Stalled { point, contour, partial } = &error else { panic!("{error}") };
        assert!(point.starts_with("x = ") && contour.is_finite() && error.to_string().contains(point));
        assert!(!partial.converged && partial.nested.as_ref().unwrap().ln_likelihoods.len() >= 1000);
    }
}

#[test]
fn a_likelihood_that_dies_at_any_stage_is_never_called_converged() {
    for method in METHODS {
        let whole = run(&on_square(peak), method, 1).calls;
        for last_good in (1..5).map(|fifth| whole * fifth / 5) {
            let calls = AtomicU64::new(0);
            let dying = |p: &[f64]| if calls.fetch_add(1, Ordering::Relaxed) < last_good { peak(p) } else { -1e300 };
            let outcome = sample(&on_square(dying), &method.into(), 1, Control::default());
            assert!(!outcome.is_ok_and(|posterior| posterior.converged), "{method} after {last_good} calls");
        }
    }
}

#[test]
fn plateaus_give_their_evidence() {
    let priors = [("x", Prior::uniform(-3.0, 3.0)), ("y", Prior::uniform(-3.0, 3.0))];
    let disc = FnModel::new(priors, |p| if p[0].hypot(p[1]) < 1.0 { 10.0_f64.ln() } else { 0.0 });
    let (posterior, truth) = (run(&disc, Method::Nested, 1), (1.0 + 9.0 * PI / 36.0).ln());
    assert_evidence(&posterior, truth);
    assert!(miss(posterior.nested.unwrap().evidence, truth).abs() < 4.0);

    let level = run(&on_square(|_| -3.25), Method::Nested, 1);
    assert!(level.converged && (level.evidence.unwrap().log_z + 3.25).abs() < 1e-9, "{:?}", level.evidence);
    assert_moments(level.samples.summary(0), 0.5, 12.0_f64.sqrt().recip());
}

#[test]
fn too_few_steps_in_many_dimensions_give_the_right_evidence_or_a_failed_check() {
    let problem = Problem::named("gauss30").unwrap();
    assert_evidence(&run(&problem, Method::Nested, 1), problem.log_z);
    for importance in [true, false] {
        let mut settings = Settings::default();
        (settings.nested.slice_steps, settings.nested.importance) = (Some(2), importance);
        settings.nested.log_z_error = 1.0;
        let posterior = run(&problem, settings, 1);
        let right = miss(posterior.evidence.unwrap(), problem.log_z).abs() < 4.0;
        let failed = |warning: &Warning| matches!(warning, Warning::ShortSteps(_) | Warning::Insertion(_));
        assert!(if posterior.converged { right } else { posterior.warnings.iter().any(failed) });
    }
}

#[test]
fn a_large_offset_moves_only_the_evidence() {
    for method in METHODS {
        let plain = run(&on_square(peak), method, 1);
        for offset in [-1e9, 1e9] {
            let moved = run(&on_square(|p| peak(p) + offset), method, 1);
            assert!(moved.converged, "{method}: {:?}", moved.warnings);
            assert_moments(moved.samples.summary(0), 0.7, 0.02);
            assert!((moved.dimensionality() - 2.0).abs() < 0.6);
            if let Some((plain, moved)) = plain.evidence.zip(moved.evidence) {
                assert!(miss(moved, offset).abs() < 4.0 && (0.4..2.5).contains(&(moved.error / plain.error)));
            }
            assert!((moved.kl_divergence().unwrap_or(0.0) - plain.kl_divergence().unwrap_or(0.0)).abs() < 0.2);
        }
    }
}

#[test]
fn an_unrepeatable_likelihood_is_shown_with_two_values() {
    for method in METHODS {
        let calls = AtomicU64::new(0);
        let noise = || spinflip_tasks::stream(1, "noise", calls.fetch_add(1, Ordering::Relaxed)).random::<f64>();
        let posterior = run(&on_square(|p| peak(p) + 0.3 * noise()), method, 1);
        let shown = posterior.warnings.iter().any(|warning| {
            matches!(warning, Warning::Unrepeatable { point, first, second } if first != second && point.contains("y = "))
        });
        assert!(shown && !posterior.converged, "{method}: {:?}", posterior.warnings);
    }
}

#[test]
fn a_posterior_on_a_prior_edge_names_the_parameter_and_the_edge() {
    let cases = [
        (Prior::uniform(0.0, 1.0), 1.05, Side::Upper),
        (Prior::log_uniform(1.0, 10.0), 0.95, Side::Lower),
        (Prior::normal(0.0, 1.0), 9.0, Side::Upper),
        (Prior::normal(0.0, 1.0), -9.0, Side::Lower),
    ];
    for (prior, centre, side) in cases {
        let model = FnModel::new([("x", prior), ("y", Prior::uniform(0.0, 1.0))], |p| {
            assert!(p[0].is_finite());
            ln_normal(p[0], centre, 0.01) + ln_normal(p[1], 0.5, 0.1)
        });
        for method in METHODS {
            let edges = run(&model, method, 1).edges;
            assert!(edges.len() == 1 && edges[0].parameter == "x" && edges[0].side == side, "{method}: {edges:?}");
        }
    }
}

#[test]
fn stand_ins_for_the_logarithm_of_zero_act_as_minus_infinity() {
    let halved = |zero: f64| run(&on_square(move |p| if p[0] < 0.5 { zero } else { peak(p) }), Method::Nested, 1);
    let divergence = -1.0 + ln_normal(0.0, 0.0, 0.02) + ln_normal(0.0, 0.0, 0.05);
    for zero in [f64::NEG_INFINITY, f64::MIN, -1e300, -1e100, -1e30, -1e10] {
        let posterior = halved(zero);
        assert_evidence(&posterior, 0.0);
        assert!((posterior.kl_divergence().unwrap() - divergence).abs() < 0.15, "{zero}");
        assert!((posterior.dimensionality() - 2.0).abs() < 0.6, "{zero}");
    }
}

#[test]
fn nan_and_infinity_end_the_run_with_the_point() {
    for (method, value) in METHODS.into_iter().zip([f64::NAN, f64::INFINITY, f64::NAN]) {
        let model = on_square(|p| if p[0] < 0.1 { value } else { peak(p) });
        let error = sample(&model, &method.into(), 1, Control::default()).unwrap_err().to_string();
        assert!(error.contains("x = 0.0") && error.contains(&format!("ln L is {value}")), "{error}");
    }
}

#[test]
fn a_likelihood_that_is_zero_everywhere_is_bad_input() {
    for method in METHODS {
        let error = sample(&on_square(|_| f64::NEG_INFINITY), &method.into(), 1, Control::default()).unwrap_err();
        assert!(matches!(error, SampleError::NoSupport { .. }) && error.is_bad_input(), "{error}");
    }
}

#[test]
fn a_tiny_island_of_support_is_found() {
    let inside = |p: &[f64]| (p[0] - 0.3).abs() < 0.01 && (p[1] - 0.6).abs() < 0.01;
    let model = on_square(|p| if inside(p) { 0.0 } else { f64::NEG_INFINITY });
    assert_evidence(&run(&model, Method::Nested, 1), 4e-4_f64.ln());
}
