//! What a posterior offers, against a Gaussian's known values.

use spinflip_samplers::{Failure, Method, Model, Parameter, Posterior, Prior, Samples, Warning};

use crate::support::{assert_evidence, assert_moments, ln_normal, on_square, peak, run};

/// x = 0.5 ± 0.03, and y = x ± 0.04.
fn correlated() -> Posterior {
    let model = on_square(|p| ln_normal(p[0], 0.5, 0.03) + ln_normal(p[1], p[0], 0.04));
    run(&model.with_derived("gap", |p| p[1] - p[0]), Method::Nested, 1)
}

#[test]
fn quantiles_covariance_and_derived_columns_match() {
    let samples = correlated().samples;
    assert_eq!(samples.names(), ["x", "y", "gap"]);
    assert_moments(samples.summary(2), 0.0, 0.04);
    let [low, high] = samples.quantiles(1, [0.025, 0.975]);
    assert!((low - 0.402).abs() < 0.012 && (high - 0.598).abs() < 0.012, "{low} {high}");
    assert!((samples.covariance()[0][1] / 9e-4 - 1.0).abs() < 0.2);
    assert!(samples.effective_size() >= 1000.0 && (samples.weights().iter().sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn resampling_and_mixing_keep_the_distribution() {
    let samples = correlated().samples;
    let equal = samples.resample(1000, 1);
    assert!(equal.len() == 1000 && equal.weights().iter().all(|&weight| weight == 1e-3));
    assert_moments(equal.summary(1), 0.5, 0.05);
    let other = run(&on_square(peak), Method::Nested, 1).samples;
    let mixture = Samples::mixture(&[(3.0, &samples), (1.0, &other)]);
    assert!(mixture.names() == ["x", "y"] && (mixture.mean()[0] - 0.55).abs() < 0.005);
}

#[test]
fn columns_added_later_equal_derived_ones() {
    let mut posterior = correlated();
    posterior.add_derived(&["again".into()], |p, derived| derived[0] = p[1] - p[0]);
    assert_eq!(posterior.samples.column(3), posterior.samples.column(2));
    assert!(posterior.nested.unwrap().values.chunks(4).all(|row| row[2] == row[3]));
}

/// Has no value on half of its prior.
struct Picky([Parameter; 2]);

impl Model for Picky {
    type Scratch = ();

    fn parameters(&self) -> &[Parameter] {
        &self.0
    }

    fn scratch(&self) {}

    fn ln_likelihood(&self, theta: &[f64], (): &mut ()) -> Result<f64, Failure> {
        if theta[0] < 0.5 { Err(Failure::Rejected("singular")) } else { Ok(peak(theta)) }
    }
}

#[test]
fn rejected_points_are_counted_and_impossible() {
    let posterior =
        run(&Picky(["x", "y"].map(|name| Parameter::new(name, Prior::uniform(0.0, 1.0)))), Method::Nested, 1);
    assert_evidence(&posterior, 0.0);
    assert_eq!(posterior.warnings, [Warning::Rejected { count: posterior.rejections, reason: "singular" }]);
}
