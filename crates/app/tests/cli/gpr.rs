//! `spinflip gpr`.

use serde_json::Value;
use spinflip_formats::cube::{read_cube, write_cube};
use spinflip_gpr::mock::{MockSettings, SignalShape};
use spinflip_radio::cube::Cube;

use crate::support::Scratch;

const REFERENCE: &str = "shared/reference/ps_eor";
const QUICK: &str = "data.h5 --noise noise.h5 --sampler map --draws 8";

fn small() -> MockSettings {
    MockSettings { channels: 32, channel_khz: 250.0, umax: 180.0, ..MockSettings::default() }
}

/// A folder with `data.h5`, `noise.h5` and `signal.h5`.
fn with_cubes(settings: &MockSettings) -> Scratch {
    let (scratch, mock) = (Scratch::default(), settings.draw(1).unwrap());
    for (name, cube) in [("data.h5", mock.data), ("noise.h5", mock.noise), ("signal.h5", mock.signal)] {
        write_cube(&scratch.path(name), &cube).unwrap();
    }
    scratch
}

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

/// Each bin's k, Δ² and standard deviation.
fn bands(result: &Value) -> Vec<[f64; 3]> {
    let spectrum = &result["spectrum"];
    let [k, power, sd] = [&spectrum["k"], &spectrum["delta2_mk2"]["q50"], &spectrum["delta2_mk2"]["sd"]].map(numbers);
    (0..k.len()).map(|bin| [k[bin], power[bin], sd[bin]]).collect()
}

/// The mocks and the reference cube share their wedge and their signal.
#[track_caller]
fn assert_recovers(result: &Value, sigmas: f64) {
    for (name, truth) in [("theta_rad", 0.14), ("buffer_us", 0.034)] {
        let [mean, sd] = ["mean", "sd"].map(|key| result["parameters"][name][key].as_f64().unwrap());
        assert!((mean - truth).abs() < sigmas * sd && sd < 0.01, "{name}: {mean} ± {sd}");
    }
    for [k, power, sd] in bands(result) {
        assert!((power - SignalShape::default().delta2_at(k)).abs() < 3.5 * sd, "{k}: {power} ± {sd}");
    }
}

#[test]
fn a_fit_recovers_the_truth_and_its_settings_repeat_it_on_any_threads() {
    let scratch = with_cubes(&MockSettings { flagged: vec![7, 8, 20], ..small() });
    scratch.run("gpr fit data.h5 --noise noise.h5 --truth signal.h5 --threads 2 --out a");
    let result = scratch.result("a");
    assert_recovers(&result, 3.0);
    assert!(result["model"] == "alpha-noise" && result["converged"] == true && result["goodness"]["passed"] == true);
    for spectrum in ["spectrum", "kernel_spectrum"] {
        let quantiles =
            ["q025", "q16", "q50", "q84", "q975"].map(|key| numbers(&result[spectrum]["delta2_mk2"][key])[3]);
        assert!(quantiles.is_sorted() && numbers(&result[spectrum]["ratio_to_truth"])[3] > 0.5, "{quantiles:?}");
    }

    let cube = |name: &str| read_cube(&scratch.path(name)).unwrap().data_k().to_owned();
    for sum in
        [cube("a/foreground.h5") + cube("a/residual.h5"), cube("a/int.h5") + cube("a/mix.h5") + cube("a/residual.h5")]
    {
        assert!((sum - cube("data.h5")).iter().all(|difference| difference.norm() < 1e-9));
    }
    assert!(["residual.fits", "spectrum.png", "windows.csv"].iter().all(|name| scratch.path("a").join(name).exists()));

    scratch.run("gpr fit --config a/settings.toml --threads 1 --cubes none --out b");
    let again = scratch.result("b");
    assert!(["log_z", "parameters", "spectrum", "kernel_spectrum"].iter().all(|key| again[key] == result[key]));
}

#[test]
fn a_model_file_is_ranked_among_the_built_in_ones() {
    let scratch = with_cubes(&small());
    scratch.write("mine.toml", scratch.run("gpr model analytic").replace("\"exponential\"", "\"matern\", order = 1.5"));
    scratch.run(&format!("gpr compare {QUICK} --model unibaseline,mine.toml --prior theta_rad=uniform(0,0.3) --out a"));
    let result = scratch.result("a");
    assert!(result["models"][0]["model"] == "mine" && result["models"][1]["verdict"] == "decisively worse");
    assert_recovers(&scratch.result("a/mine"), 3.0);
}

#[test]
fn each_band_has_a_result_and_one_beyond_the_trained_kernels_says_so() {
    let scratch = with_cubes(&MockSettings { start_mhz: 114.0, channels: 40, ..small() });
    scratch.run(
        "gpr fit data.h5 --sampler map --draws 8 --cubes none --freq-range 114-118.5 --freq-range 119-124 --out a",
    );
    let names_training = |band: &str| scratch.result(band)["warnings"].to_string().contains("vae train");
    assert!(names_training("a/114-118.5MHz") && !names_training("a/119-124MHz"));
}

#[test]
fn nights_are_fitted_jointly() {
    let (scratch, mut settings) = (Scratch::default(), small());
    settings.systematics.excess = 1.0;
    for (night, mock) in settings.draw_nights(2, 1).unwrap().iter().enumerate() {
        write_cube(&scratch.path(&format!("d{night}.h5")), &mock.data).unwrap();
        write_cube(&scratch.path(&format!("n{night}.h5")), &mock.noise).unwrap();
    }
    scratch.run("gpr fit d0.h5 d1.h5 --noise n0.h5 --noise n1.h5 --sampler map --draws 8 --cubes none --out a");
    assert_recovers(&scratch.result("a"), 3.5);
    scratch.refuses("gpr fit d0.h5 n0.h5", &["n0.h5", "--noise"]);
    scratch.refuses("gpr fit d0.h5 d0.h5", &["the same cube"]);
    scratch.refuses("gpr fit d0.h5 d1.h5 --noise n0.h5", &["once for each night"]);
}

#[test]
fn shards_of_injections_merge_to_the_whole_and_nulls_find_nothing() {
    let scratch = with_cubes(&small());
    let inject = format!("gpr inject {QUICK} --model analytic --shapes 1 --amplitudes 0.5,2");
    assert!(scratch.run(&format!("{inject} --dry-run")).contains("2 refits"));
    for share in ["--shard 1/2 --out a", "--shard 0/2 --out a", "--out b"] {
        scratch.run(&format!("{inject} {share}"));
    }
    assert_eq!(scratch.read("a/injections.csv"), scratch.read("b/injections.csv"));
    assert!(numbers(&scratch.result("a")["spectrum"]["z_rms"]).iter().all(|&rms| rms < 3.0));

    scratch.run(&format!("gpr null {QUICK} --count 2 --out c"));
    assert_eq!(scratch.result("c")["false_detection_rate"], 0.0);
}

#[test]
fn bad_input_names_the_file_and_the_cause() {
    let scratch = with_cubes(&small());
    let save = |name: &str, cube: &Cube| write_cube(&scratch.path(name), cube).unwrap();
    save("other.h5", &MockSettings { flagged: vec![3], ..small() }.draw(1).unwrap().noise);
    let mut marked = small().draw(1).unwrap().data;
    marked.metadata.beam = None;
    save("no_beam.h5", &marked);
    let mut bytes = std::fs::read(scratch.path("data.h5")).unwrap();
    scratch.write("cut.h5", &bytes[..bytes.len() / 2]);
    let value = marked.data_k()[[2, 5]].re.to_le_bytes();
    let at = bytes.windows(8).position(|window| window == value).unwrap();
    bytes[at..at + 8].copy_from_slice(&f64::NAN.to_le_bytes());
    scratch.write("nan.h5", bytes);
    scratch.write("typo.toml", "[[component]]\nname = 'a'\nrole = 'foreground'\nkernel = [{ shape = 'rfb' }]");
    scratch.write("kernel.json", "{");

    let cases: [(&str, &[&str]); 17] = [
        ("fit", &["DATA.h5"]),
        ("fit missing.h5", &["missing.h5"]),
        ("fit cut.h5", &["cut.h5"]),
        ("fit nan.h5", &["nan.h5", "NaN"]),
        ("fit no_beam.h5", &["no_beam.h5", "ska-low"]),
        ("fit data.h5 --noise other.h5", &["data.h5", "other.h5", "different grids"]),
        ("fit data.h5 --truth other.h5", &["other.h5"]),
        ("fit data.h5 --umin 400", &["data.h5", "baseline range"]),
        ("fit data.h5 --freq-range 138-139", &["data.h5", "too few channels"]),
        ("fit data.h5 --model wedg", &["wedg", "alpha-noise"]),
        ("fit data.h5 --model typo.toml", &["typo.toml", "line 4", "rfb"]),
        ("fit data.h5 --kernel kernel.json", &["kernel.json"]),
        ("fit data.h5 --prior theta_rad=uniform(0.2,0.1)", &["lower bound"]),
        ("fit data.h5 --prior mix_variance=uniform(-1,1)", &["mix_variance"]),
        ("compare data.h5 --prior theta=0.1", &["`theta`"]),
        ("compare data.h5 --sampler mcmc", &["no evidence"]),
        ("inject data.h5 --shapes 26", &["shapes"]),
    ];
    for (line, causes) in cases {
        scratch.refuses(&format!("gpr {line}"), causes);
    }
}

fn on_reference(scratch: &Scratch, job: &str, suffix: &str, flags: &str) -> Value {
    let edges: Vec<String> = (0..=8).map(|edge| (0.06 / 0.06_f64.powf(f64::from(edge) / 8.0)).to_string()).collect();
    let cubes = format!("{REFERENCE}/data{suffix}.h5 --noise {REFERENCE}/noise{suffix}.h5");
    scratch.run(&format!("gpr {job} {cubes} --beam ska-low --k-edges {} {flags} --force --out a", edges.join(",")));
    scratch.result("a")
}

#[test]
#[ignore = "reads ../shared"]
fn the_reference_cube_gives_its_wedge_by_either_sampler_with_or_without_flags() {
    let scratch = Scratch::default();
    let [whole, flagged, by_mcmc] = [("", "nested"), ("_flagged", "nested"), ("", "mcmc")].map(|(suffix, sampler)| {
        on_reference(&scratch, "fit", suffix, &format!("--model analytic --cubes none --sampler {sampler}"))
    });
    [&whole, &flagged].into_iter().for_each(|result| assert_recovers(result, 2.0));
    for (name, nested) in whole["parameters"].as_object().unwrap() {
        let [[mean, sd], [other_mean, other_sd]] = [nested, &by_mcmc["parameters"][name]]
            .map(|summary| ["mean", "sd"].map(|key| summary[key].as_f64().unwrap()));
        assert!((mean - other_mean).abs() <= 0.2 * sd && (sd - other_sd).abs() <= 0.2 * sd, "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn on_the_reference_cube_the_bands_are_tight_and_flags_do_not_move_them() {
    // The errors, over the truth, of Fisher scoring with a covariance for each cell and no correlation between cells.
    const IDEAL: [f64; 8] = [6.0, 1.0, 0.26, 0.16, 0.16, 0.23, 0.40, 0.8];
    let scratch = Scratch::default();
    let [whole, flagged] = ["", "_flagged"].map(|suffix| bands(&on_reference(&scratch, "fit", suffix, "--cubes none")));
    for (([k, power, sd], [_, other, _]), ideal) in whole.into_iter().zip(flagged).zip(IDEAL) {
        assert!(sd < 1.5 * ideal * SignalShape::default().delta2_at(k), "{k}: {sd}");
        assert!((power - other).abs() < 2.0 * sd, "{k}: {power} {other}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn on_the_reference_cube_unibaseline_loses() {
    let last = &on_reference(&Scratch::default(), "compare", "", "--prior-set paper")["models"][3];
    assert!(last["model"] == "unibaseline" && last["delta_log_z"].as_f64().unwrap() < -100.0, "{last}");
}
