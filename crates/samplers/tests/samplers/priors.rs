//! Priors, as text and as distributions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spinflip_samplers::{Control, EvidenceKind, FnModel, Method, Prior, Settings, sample};

use crate::support::{assert_evidence, assert_moments, ln_normal, on_square, run};

fn priors() -> impl Strategy<Value = Prior> {
    (0..4, 1e-6..1e3_f64, 1e-3..1e3_f64).prop_map(|(kind, low, width)| match kind {
        0 => Prior::uniform(-low, width),
        1 => Prior::log_uniform(low, low + width),
        2 => Prior::normal(low, width),
        _ => Prior::periodic(low, low + width),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn text_reads_back_exactly(prior in priors()) {
        prop_assert_eq!(prior.to_string().to_uppercase().parse::<Prior>().unwrap(), prior);
    }

    #[test]
    fn the_distribution_function_undoes_the_quantile(prior in priors(), unit in 0.0..1.0) {
        prop_assert!((prior.cdf(prior.quantile(unit)) - unit).abs() < 1e-7);
        prop_assert!(prior.quantile(0.0).is_finite() && prior.quantile(1.0).is_finite());
    }

    #[test]
    fn a_normal_prior_gives_the_conjugate_evidence(centre in -3.0..3.0, ln_sd in -12.0..2.0_f64, seed in 0..1000_u64) {
        let model = FnModel::new([("x", Prior::normal(0.0, 1.0))], |p| ln_normal(p[0], centre, ln_sd.exp()));
        assert_evidence(&run(&model, Method::Nested, seed), ln_normal(centre, 0.0, ln_sd.exp().hypot(1.0)));
    }
}

#[test]
fn impossible_priors_are_refused_with_the_cause() {
    let cases = [
        ("uniform(1, 0)", "below the upper"),
        ("log-uniform(-3, 0)", "positive"),
        ("normal(0, 0)", "positive"),
        ("uniform(0, inf)", "finite"),
        ("uniform(0,5, 1,5)", "a point for decimals"),
        ("nan", "finite"),
    ];
    for (text, cause) in cases {
        assert!(text.parse::<Prior>().unwrap_err().to_string().contains(cause), "{text}");
    }
    let model = FnModel::new([("depth", Prior::uniform(1.0, 0.0))], |_| 0.0);
    assert!(sample(&model, &Settings::default(), 1, Control::default()).unwrap_err().to_string().contains("`depth`"));
}

#[test]
fn a_custom_prior_is_followed() {
    // An exponential prior times exp(-3 x) is exponential at the rate 4, with Z = 1/4.
    let model = FnModel::new([("x", Prior::custom(|unit| -(-unit).ln_1p()))], |p| -3.0 * p[0]);
    let posterior = run(&model, Method::Nested, 1);
    assert_evidence(&posterior, 0.25_f64.ln());
    assert_moments(posterior.samples.summary(0), 0.25, 0.25);
}

#[test]
fn a_joint_transform_is_followed() {
    let ordered = on_square(|_| 0.0).with_transform(|p| p.sort_by(f64::total_cmp));
    assert_moments(run(&ordered, Method::Nested, 1).samples.summary(0), 1.0 / 3.0, 18.0_f64.sqrt().recip());
}

#[test]
fn with_every_parameter_fixed_the_evidence_is_the_likelihood() {
    let evidence = run(&FnModel::new([("x", Prior::fixed(2.0))], |p| -p[0]), Method::Nested, 1).evidence.unwrap();
    assert_eq!((evidence.log_z, evidence.kind), (-2.0, EvidenceKind::Exact));
}

#[test]
fn a_truncated_normal_holds_a_likelihood_that_pulls_past_its_bound() {
    let prior: Prior = "truncated-normal(1, 2, -7, 9)".parse().unwrap();
    assert_eq!(prior.to_string(), "truncated-normal(1, 2, -7, 9)");
    assert!("truncated-normal(0, 1, 2, 3)".parse::<Prior>().is_err());
    // Half of a normal has its median at the whole one's upper quartile.
    assert!((Prior::truncated_normal(0.0, 1.0, 0.0, 50.0).quantile(0.5) - 0.674_489_75).abs() < 1e-7);

    let model = spinflip_samplers::FnModel::new([("x", prior)], |p| 100.0 * (p[0] - 9.0));
    let posterior = spinflip_samplers::sample(&model, &Default::default(), 1, Default::default()).unwrap();
    // The prior's density at the bound, over the slope of the posterior's logarithm there.
    let log_z = -8.0 - (2.0 * std::f64::consts::TAU.sqrt() * 98.0).ln();
    assert!(posterior.converged && (posterior.evidence.unwrap().log_z - log_z).abs() < 0.1, "{:?}", posterior.evidence);
    assert_eq!(posterior.edges.len(), 1);
}
