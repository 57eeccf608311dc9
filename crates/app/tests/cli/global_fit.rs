//! `spinflip global fit` and `spinflip global sweep`.

use serde_json::Value;

use crate::support::{Scratch, locate};

const FIT: &str = "global fit fixtures/global-fit/systematic.csv --template fixtures/global-fit/template.csv";
/// A night that is quick to simulate and to fit.
const SMALL: &str = "--bins 8 --bin-min 45 --channel-mhz 3";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(locate(&format!("fixtures/global-fit/{name}"))).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_holds(result: &Value, name: &str, truth: f64) {
    let found = &result["parameters"][name];
    assert!((number(&found["mean"]) - truth).abs() < 3.5 * number(&found["sd"]), "{name}: {found} against {truth}");
}

#[test]
fn the_papers_fit_gives_numpys_result_and_its_settings_repeat_it() {
    let scratch = Scratch::default();
    let printed = scratch.run(&format!("{FIT} --likelihood SE --regress-mhz 85,120 --truth 0.155,80,15 --out first"));
    assert!(printed.contains("A systematic is present"), "{printed}");
    let (result, expected) =
        (scratch.result("first"), serde_json::from_str::<Value>(&fixture("expected.json")).unwrap());
    let expected = &expected["systematic"]["se"];
    assert!((number(&result["log_z"]) - number(&expected["log_z"])).abs() < 3.0 * number(&result["log_z_err"]) + 0.01);
    for (name, mean) in expected["mean"].as_object().unwrap() {
        let error = number(&result["parameters"][name]["mean"]) - number(mean);
        assert!(error.abs() < 0.15 * number(&expected["sd"][name]), "{name}");
    }
    assert!((number(&result["signal"]["mean_k"][30]) + 0.155).abs() < 2.0 * number(&result["signal"]["sd_k"][30]));
    assert!((0.005..0.015).contains(&number(&result["rmse_k"])) && result["regression"][1]["freq_mhz"] == 120.0);
    for name in ["signal.csv", "signal.png", "corner.svg", "regression.png", "residuals.csv", "chains/chain.txt"] {
        assert!(scratch.path("first").join(name).exists(), "{name}");
    }

    scratch.run("global fit --config first/settings.toml --threads 1 --out second");
    assert_eq!(scratch.result("second")["parameters"], result["parameters"]);
}

#[test]
fn with_every_parameter_fixed_the_evidence_is_the_likelihood() {
    let (scratch, expected) = (Scratch::default(), serde_json::from_str::<Value>(&fixture("expected.json")).unwrap());
    // This point's index is far from the data's.
    let case = &expected["systematic"]["se"]["log_likelihood"][3];
    let priors: String =
        case["point"].as_object().unwrap().iter().map(|(name, value)| format!(" --prior {name}={value}")).collect();
    scratch.run(&format!("{FIT} --likelihood se --out run {priors}"));
    assert!((number(&scratch.result("run")["log_z"]) / number(&case["value"]) - 1.0).abs() < 1e-8);
}

#[test]
fn auto_builds_its_template_from_a_sky_and_removes_a_ripple() {
    let scratch = Scratch::default();
    scratch.run(&format!("global simulate {SMALL} --ripple-period-mhz 30 --lst-start-h 21 --times-as-lst --out night"));
    scratch.run("global fit night/data.csv --sky synthetic --freq-range 50-170 --out run");
    let result = scratch.result("run");
    for (name, truth) in [("a21_k", 0.155), ("nu_c_mhz", 80.0), ("sigma21_mhz", 15.0), ("beta", 2.55)] {
        assert_holds(&result, name, truth);
    }
    assert_eq!((result["likelihoods"].as_object().unwrap().len(), &result["best_likelihood"]), (6, &"ripple".into()));
    assert_eq!((&result["verdict"]["systematic"], &result["verdict"]["poor_fit"]), (&true.into(), &false.into()));
    assert_eq!(result["signal"]["freq_mhz"].as_array().unwrap().len(), 41);
}

#[test]
fn bad_input_is_named_with_its_file() {
    let (scratch, clean) = (Scratch::default(), fixture("clean.csv"));
    let lines: Vec<&str> = clean.lines().collect();
    let in_hz = |line: &&str| {
        let fields: Vec<&str> = line.split(',').collect();
        format!("{},{},{}\n", fields[0], 1e6 * fields[1].parse::<f64>().unwrap(), fields[2])
    };
    for (text, cause) in [
        (lines[..3000].join("\n"), "truncated"),
        (clean.replacen(lines[7], &format!("{},NaN", lines[7].rsplit_once(',').unwrap().0), 1), "NaN"),
        (format!("{clean}{}\n", lines[7]), "line 8"),
        (format!("{}\n{}", lines[0], lines[1..].iter().map(in_hz).collect::<String>()), "Hz"),
    ] {
        scratch.write("bad.csv", text);
        scratch.refuses("global fit bad.csv --template fixtures/global-fit/template.csv", &["bad.csv", cause]);
    }
    scratch.write("short.csv", fixture("template.csv").lines().take(1 + 12 * 151).collect::<Vec<_>>().join("\n"));
    scratch.refuses("global fit fixtures/global-fit/clean.csv --template short.csv", &["short.csv", "12 times"]);
    let gains = [60, 100].map(|freq| [0, 45, 90].map(|elevation| format!("{freq},{elevation},1\n")).concat());
    scratch.write("beam.csv", format!("freq_mhz,elevation_deg,gain\n{}", gains.concat()));
    scratch.refuses(
        "global fit fixtures/global-fit/clean.csv --sky synthetic --beam beam.csv",
        &["beam.csv", "60", "100"],
    );
    scratch.refuses("global fit fixtures/global-fit/clean.csv --site edges", &["--sky"]);
    scratch.refuses("global fit fixtures/global-fit/clean.csv --sky map.fits", &["--site"]);
    scratch.refuses("global fit absent.csv", &["absent.csv"]);
    scratch.refuses("global fit", &["spectra"]);

    for (flags, cause) in [
        ("--prior a21_k=uniform(1,0)", "a21_k"),
        ("--prior sigma0_k=uniform(-1,1)", "must be positive"),
        ("--prior depth=0.1", "a21_k"),
        ("--sky synthetic", "not both"),
        ("--foreground linlog", "ignore the template"),
        ("--freq-range 300-400", "50 to 200 MHz"),
        ("--flag-mhz 40-90,90-210", "none of its channels"),
        ("--regress-mhz 20", "no channel at 20 MHz"),
        ("--truth 0.1,80", "DEPTH_K"),
    ] {
        scratch.refuses(&format!("{FIT} {flags}"), &[cause]);
    }
    assert!(!scratch.path("spinflip-global-fit").exists());
}

#[test]
fn a_sweep_in_shards_equals_the_whole() {
    let scratch = Scratch::default();
    assert!(scratch.run("global sweep --dry-run").starts_with("712 fits"));
    let sweep = format!("global sweep {SMALL} --sets main --amplitudes-k 0.2,0.3 --periods-mhz 15 --phases-rad 0");
    scratch.run(&format!("{sweep} --out whole"));
    scratch.run(&format!("{sweep} --out parts --shard 1/2"));
    assert!(!scratch.path("parts/result.json").exists());
    scratch.run(&format!("{sweep} --out parts"));
    assert_eq!(scratch.read("parts/sweep.csv"), scratch.read("whole/sweep.csv"));
    assert_eq!(scratch.read("whole/sweep.csv").lines().count(), 5);
    assert_eq!(scratch.result("whole")["summaries"][1]["systematics_found"], 2);
    assert!(scratch.path("whole/main-rmse.png").exists());
    scratch.refuses("global sweep --likelihoods se,se", &["likelihoods"]);
}

#[test]
#[ignore = "needs the shared data folder"]
fn edges_files_are_fitted_as_they_are() {
    let scratch = Scratch::default();
    let model = "--foreground linear-physical --signal flattened-gaussian";
    scratch.run(&format!("global fit shared/data/global/figure1_plotdata.csv {model} --out one"));
    let depth = &scratch.result("one")["parameters"]["a21_k"];
    assert!((number(&depth["mean"]) - 0.551).abs() < 0.005 && (number(&depth["sd"]) - 0.030).abs() < 0.004, "{depth}");

    scratch.run(&format!("global fit shared/data/global/edges_nightly_2016.txt {model} --likelihood se --out nights"));
    let result = scratch.result("nights");
    assert_eq!((&result["model"]["per_time"], &result["verdict"]["systematic"]), (&true.into(), &true.into()));
    assert!((number(&result["parameters"]["nu0_mhz"]["mean"]) - 78.0).abs() < 1.0);
}

/// Without its template, the demonstration's night is best fitted by a trough of 1.2 K at 101 MHz that is not there.
#[test]
fn what_a_polynomial_leaves_of_a_chromatic_beam_is_no_detection() {
    let scratch = Scratch::default();
    scratch.run("global simulate --ripple-amplitude-k 0.31 --ripple-period-mhz 37.5 --ripple-phase-rad 0 --out night");
    scratch.run("global fit night/data.csv --likelihood smooth --out fit");
    let result = scratch.result("fit");
    assert!(result["bayes_factors"]["signal"]["log_k"].as_f64().unwrap() > 2.5);
    assert!(result["verdict"]["poor_fit"] == false && result["verdict"]["signal"] == false);
}
