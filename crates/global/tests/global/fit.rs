//! Fits against numpy's results on the paper's case, and against the published EDGES spectrum.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use spinflip_formats::spectra::{read_spectra, read_with_template};
use spinflip_global::fit::{Fit, FitSettings, Foreground, Likelihood, NoiseModel, Watch, fit, ln_likelihood};
use spinflip_global::signal::{Signal, SignalShape};
use spinflip_radio::spectra::{Spectra, Template};
use spinflip_samplers::Method;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/global-fit").join(name)
}

fn observation(name: &str) -> (Spectra, Template) {
    read_with_template(&fixture(&format!("{name}.csv")), &fixture("template.csv")).unwrap()
}

/// Each file and likelihood, with what numpy found.
fn cases() -> Vec<(&'static str, Likelihood, Value)> {
    let expected: Value = serde_json::from_slice(&std::fs::read(fixture("expected.json")).unwrap()).unwrap();
    let of_file = |file| {
        [Likelihood::Standard, Likelihood::Se].map(|kind| (file, kind, expected[file][kind.to_string()].clone()))
    };
    ["clean", "systematic"].into_iter().flat_map(of_file).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn assert_moments(fit: &Fit, name: &str, (mean, sd): (f64, f64), tolerance_sd: f64) {
    let found = fit.samples.summary(fit.samples.index_of(name).unwrap());
    assert!((found.mean - mean).abs() < tolerance_sd * sd, "{name}: {found:?} against {mean} ± {sd}");
    assert!((found.sd / sd - 1.0).abs() < 0.15, "{name}: {found:?} against {mean} ± {sd}");
}

#[test]
fn likelihoods_match_numpy() {
    for (file, likelihood, expected) in cases() {
        let (data, template) = observation(file);
        let settings = FitSettings { noise: NoiseModel::Constant, ..likelihood.into() };
        for (index, case) in expected["log_likelihood"].as_array().unwrap().iter().enumerate() {
            let point: BTreeMap<String, f64> = serde_json::from_value(case["point"].clone()).unwrap();
            let found = ln_likelihood(&data, Some(&template), &settings, &point).unwrap();
            // The last point's covariance is nearly singular.
            let tolerance = if index == 4 { 1e-6 } else { 1e-8 };
            assert!((found / number(&case["value"]) - 1.0).abs() < tolerance, "{file} {likelihood}: {found} at {case}");
        }
    }
}

#[test]
fn evidences_and_posteriors_match_importance_sampling() {
    for (file, likelihood, expected) in cases() {
        let (data, template) = observation(file);
        let fit = fit(&data, Some(&template), &likelihood.into(), 1, Watch::default()).unwrap();
        let evidence = fit.evidence.unwrap();
        let error = evidence.error.hypot(number(&expected["log_z_err"]));
        assert!((evidence.log_z - number(&expected["log_z"])).abs() < 3.0 * error, "{file} {likelihood}: {evidence:?}");
        for (name, mean) in expected["mean"].as_object().unwrap() {
            assert_moments(&fit, name, (number(mean), number(&expected["sd"][name])), 0.15);
        }
        if likelihood == Likelihood::Se {
            let log_k = if file == "clean" { -56.80 } else { 2833.81 };
            let found = fit.verdict.systematic.unwrap();
            assert!((found.log_k - log_k).abs() < 4.0 * found.log_k_err + 0.02, "{found:?}");
        }
    }
}

#[test]
fn mcmc_and_map_agree_with_nested_sampling() {
    let (file, likelihood, expected) = cases().pop().unwrap();
    let (data, template) = observation(file);
    let run = |method: Method| {
        let settings = FitSettings { sampler: method.into(), ..likelihood.into() };
        fit(&data, Some(&template), &settings, 1, Watch::default()).unwrap()
    };
    let (mcmc, map) = (run(Method::Mcmc), run(Method::Map));
    for (name, mean) in expected["mean"].as_object().unwrap() {
        assert_moments(&mcmc, name, (number(mean), number(&expected["sd"][name])), 0.15);
    }
    assert!(mcmc.evidence.is_none() && mcmc.converged);
    assert!((map.evidence.unwrap().log_z - number(&expected["log_z"])).abs() < 0.3, "{:?}", map.evidence);
}

#[test]
fn auto_removes_the_ripple_that_se_only_allows_for() {
    let (data, template) = observation("systematic");
    let run = |likelihood| {
        let settings = FitSettings { likelihood, bayes_factors: false, ..FitSettings::default() };
        fit(&data, Some(&template), &settings, 1, Watch::default()).unwrap()
    };
    let (auto, se) = (run(Likelihood::Auto), run(Likelihood::Se));
    assert_eq!(auto.best().likelihood, Likelihood::Ripple);
    assert!(auto.verdict.finds_systematic() && !auto.verdict.goodness.is_poor, "{:?}", auto.verdict);
    assert!(3.0 * auto.rmse_k(&Signal::default()) < se.rmse_k(&Signal::default()));
    let ripple = &auto.best().posterior.samples;
    assert!((ripple.summary(ripple.index_of("period_mhz").unwrap()).q50 - 7.5).abs() < 0.02);

    // Eq. 12 at 85 MHz, growing 1.747 times over the night.
    let first_k =
        0.155 * (85.0f64 / 50.0).powf(-1.4) * (std::f64::consts::TAU * 85.0 / 7.5 + std::f64::consts::PI).sin();
    let line = se.regression(85.0).unwrap().unwrap();
    let last = line.mean_k.len() - 1;
    assert!((line.mean_k[0] - first_k).abs() < 3.0 * line.sd_k[0], "{line:?}");
    assert!((line.mean_k[last] - 1.747 * first_k).abs() < 3.0 * line.sd_k[last], "{line:?}");
}

#[test]
#[ignore = "needs the shared data folder"]
fn the_edges_spectrum_gives_its_known_posterior() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/global/figure1_plotdata.csv");
    let settings = FitSettings {
        foreground: Foreground::LinearPhysical,
        signal: SignalShape::FlattenedGaussian,
        ..FitSettings::default()
    };
    let fit = fit(&read_spectra(&path).unwrap(), None, &settings, 1, Watch::default()).unwrap();
    for (name, moments) in [
        ("a21_k", (0.5513, 0.0300)),
        ("nu0_mhz", (78.3145, 0.1040)),
        ("fwhm_mhz", (18.739, 0.2121)),
        ("tau", (6.989, 1.000)),
    ] {
        assert_moments(&fit, name, moments, 0.15);
    }
}
