//! `global simulate`, and `info` on the global signal's files.

use std::f64::consts::{PI, TAU};

use ndarray::{Array2, Axis};
use serde_json::{Value, json};
use spinflip_formats::healpix;
use spinflip_formats::spectra::read_spectra;
use spinflip_formats::table::Table;
use spinflip_radio::sky_map::{PixelOrder, SkyFrame, SkyMap};

use crate::support::{Scratch, locate};

const SMALL: &str = "global simulate --bins 3 --channel-mhz 10";
const REAL_SKY: &str = "--sky shared/data/global/gsm2008_230mhz_nside64.fits";

fn info(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.run(&format!("info {file} --json"))).unwrap()
}

#[track_caller]
fn assert_facts(found: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&found[key], value, "`{key}` in {found}");
    }
}

fn column(scratch: &Scratch, file: &str, name: &str) -> Vec<f64> {
    let table = Table::read(&scratch.path(file)).unwrap();
    table.numbers(table.require(&[name]).unwrap()).unwrap()
}

fn write_uniform_map(scratch: &Scratch, name: &str, value: f64) {
    let map = SkyMap::new(PixelOrder::Nested, SkyFrame::Equatorial, vec![value; 192]).unwrap();
    healpix::write(&scratch.path(name), &map, "TEMPERATURE").unwrap();
}

/// A symmetric beam from 50 to 100 MHz.
const BEAM: &str = "freq_mhz,elevation_deg,gain\n50,0,0\n50,90,1\n100,0,0\n100,90,2\n";

#[test]
fn the_default_night_is_the_papers_sum_and_its_settings_repeat_it() {
    let scratch = Scratch::default();
    assert!(scratch.run("global simulate --systematic modulated --out night").contains("report.html"));
    let result = scratch.result("night");
    assert_facts(&result["truth"], json!({"a21_k": 0.155, "beta": 2.55}));
    assert!((result["foreground_rise"].as_f64().unwrap() - 1.7).abs() < 0.03);
    for file in ["overview.png", "overview.svg", "systematic.png", "report.html"] {
        assert!(scratch.path("night").join(file).exists(), "{file}");
    }
    let expected = json!({"kind": "spectra", "rows": 3624, "times": 24, "channels": 151, "flagged_cells": 0});
    assert_facts(&info(&scratch, "night/data.csv"), expected);

    let [data_k, template_k] = ["night/data.csv", "night/template.csv"].map(|f| column(&scratch, f, "temperature_k"));
    let true_ripple_k = column(&scratch, "night/truth.csv", "systematic_k");
    let noise_k = |cell: usize| {
        let freq = 50.0 + (cell % 151) as f64;
        let amplitude_k = 0.155 * template_k[cell / 151 * 151] / template_k[0];
        let ripple_k = amplitude_k * (freq / 50.0).powf(-1.4) * (TAU * freq / 7.5 + PI).sin();
        assert!((ripple_k - true_ripple_k[cell]).abs() < 1e-12);
        let signal_k = -0.155 * (-(freq - 80.0).powi(2) / 450.0).exp();
        data_k[cell] - template_k[cell] * (freq / 230.0).powf(-2.55) - 2.73 - signal_k - ripple_k
    };
    let rms_k = ((0..3624).map(|cell| noise_k(cell).powi(2)).sum::<f64>() / 3624.0).sqrt();
    assert!((rms_k - 0.025).abs() < 0.0012, "{rms_k}");

    scratch.run("global simulate --config night/settings.toml --threads 1 --out again");
    assert_eq!(scratch.read("again/data.csv"), scratch.read("night/data.csv"));
}

#[test]
fn files_named_in_the_settings_lie_beside_them_and_flags_override() {
    let scratch = Scratch::default();
    std::fs::create_dir(scratch.path("in")).unwrap();
    write_uniform_map(&scratch, "in/sky.fits", 30.0);
    scratch.write("in/beam.csv", BEAM);
    scratch.write(
        "in/night.toml",
        "signal = 'none'\n[model]\nsky = 'sky.fits'\nsky_mhz = 408\nbeam = 'beam.csv'\n\
         [schedule]\nutc_start = 2026-03-01T23:30:00\nutc_end = '2026-03-02 00:30'\n",
    );
    scratch.run(
        "global simulate --config in/night.toml --freq-range 51-99 --channel-mhz 24 --sky-has-cmb false \
         --site -26.7,116.6 --noise-k 0 --nights 2 --out night",
    );
    let data = read_spectra(&scratch.path("night/data.csv")).unwrap();
    assert_eq!((data.grid().shape(), data.times().nights().len()), ((8, 3), 2));
    assert!((data.temperature_k()[[5, 0]] - 2.73 - 30.0 * 8_f64.powf(2.55)).abs() < 1e-8);
    assert_facts(&info(&scratch, "in/sky.fits"), json!({"kind": "sky-map", "nside": 4, "frame": "equatorial"}));
    assert_facts(&info(&scratch, "in/beam.csv"), json!({"kind": "beam", "freq_mhz": [50.0, 100.0]}));
}

#[test]
fn an_index_map_gives_a_template_of_regions() {
    let scratch = Scratch::default();
    scratch.run(&format!("{SMALL} --index-map synthetic --regions 4 --noise radiometer --times-as-lst --out night"));
    let expected = json!({"kind": "template", "regions": 4, "times": 3, "first_time": "LST 7 h"});
    assert_facts(&info(&scratch, "night/template.csv"), expected);
    assert!(column(&scratch, "night/data.csv", "weight")[0] < 0.1);
    assert!(scratch.result("night")["truth"]["beta"].is_null());
}

#[test]
fn bad_skies_beams_and_settings_are_named() {
    let scratch = Scratch::default();
    scratch.write("beam.csv", BEAM);
    write_uniform_map(&scratch, "408.fits", 30.0);
    write_uniform_map(&scratch, "beta.fits", 2.7);
    scratch.write("cut.fits", &std::fs::read(scratch.path("408.fits")).unwrap()[..6000]);
    scratch.write("typo.toml", "[noise]\nsigma = 0.1\n");
    for (flags, causes) in [
        ("--beam beam.csv", &["beam.csv", "50 to 100 MHz", "does not cover the band, 50 to 200 MHz"][..]),
        ("--beam absent.txt", &["absent.txt", "cannot be read"]),
        ("--sky 408.fits", &["408.fits", "--sky-mhz"]),
        ("--sky beta.fits", &["beta.fits", "index map"]),
        ("--sky cut.fits", &["cut.fits", "truncated"]),
        ("--sky beam.csv", &["beam.csv", "not a FITS file"]),
        ("--index-map 408.fits", &["408.fits", "expected β"]),
        ("--regions 5", &["index_map"]),
        ("--noise-k NaN", &["sigma_k", "NaN"]),
        ("--noise radiometer --noise-k 0.1", &["--noise-k"]),
        ("--signal none --signal-depth-k 1", &["none"]),
        ("--spectral-index -2.55", &["spectral_index"]),
        ("--nights 100000000", &["nights"]),
        ("--nights 10000 --index-map synthetic", &["25 regions", "limit"]),
        ("--config typo.toml", &["typo.toml", "line 2", "sigma_k"]),
    ] {
        scratch.refuses(&format!("{SMALL} {flags} --out night"), causes);
        assert!(!scratch.path("night").exists());
    }
}

#[test]
fn info_names_the_faults_of_spectra() {
    let scratch = Scratch::default();
    let night = "time_min,freq_mhz,temperature_k\n0,50,1\n0,51,2\n15,50,3\n15,51,4\n";
    for (text, causes) in [
        (format!("{night}0,51,2\n"), ["line 6", "duplicate cell"]),
        (night.replace(",50,", ",50e6,").replace(",51,", ",51e6,"), ["line 2", "look like Hz"]),
        (night.replace(",3\n", ",nan\n"), ["line 4", "unflagged"]),
        (night.replace("15,51,4\n", ""), ["line 4", "truncated"]),
        ("time_min,50,51\n0,1,2\n0,3,4\n".into(), ["line 3", "duplicate cell"]),
    ] {
        scratch.write("night.csv", text);
        scratch.refuses("info night.csv", &["night.csv", causes[0], causes[1]]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_real_sky_gives_the_reference_template() {
    let scratch = Scratch::default();
    scratch.run(&format!("global simulate {REAL_SKY} --out night"));
    let ours = read_spectra(&scratch.path("night/template.csv")).unwrap();
    let reference = read_spectra(&locate("shared/reference/global/template.csv")).unwrap();
    assert_eq!(ours.grid(), reference.grid());
    let worst = (&ours.temperature_k() / &reference.temperature_k() - 1.0).abs().into_iter().fold(0.0, f64::max);
    assert!(worst < 1e-5, "{worst}");
    assert!((scratch.result("night")["foreground_rise"].as_f64().unwrap() - 1.747).abs() < 1e-3);
}

#[test]
#[ignore = "reads ../shared"]
fn the_real_files_are_read_as_their_sources_describe_them() {
    let scratch = Scratch::default();
    for (file, expected) in [
        ("figure1_plotdata.csv", json!({"kind": "spectra", "times": 1, "channels": 128, "flagged_cells": 5})),
        ("edges_nightly_2016.txt", json!({"kind": "spectra", "times": 103, "channels": 128, "rows": 13_184})),
        ("edges_beam_lowband_feko.txt.gz", json!({"kind": "beam", "channels": 31, "freq_mhz": [40.0, 100.0]})),
        ("gsm2008_pca_nside64.fits", json!({"kind": "sky-map", "nside": 64, "ordering": "ring", "frame": "galactic"})),
    ] {
        assert_facts(&info(&scratch, &format!("shared/data/global/{file}")), expected);
    }
    for (map, mean) in [("230mhz", 141.502), ("408mhz", 32.058), ("beta_230_408", 2.7831)] {
        let found = info(&scratch, &format!("shared/data/global/gsm2008_{map}_nside64.fits"))["mean"].as_f64().unwrap();
        assert!((found / mean - 1.0).abs() < 3e-5, "{map}: {found}");
    }
}

/// The index map joins the two maps pixel by pixel, so either may be scaled with it.
#[test]
#[ignore = "reads ../shared"]
fn the_maps_at_230_and_408_mhz_give_one_foreground_through_a_feko_beam() {
    let scratch = Scratch::default();
    let rest = "--index-map shared/data/global/gsm2008_beta_230_408_nside64.fits --site edges --noise-k 0 \
                --beam shared/data/global/edges_beam_midband_feko.txt.gz";
    scratch.run(&format!("{SMALL} {REAL_SKY} {rest} --out low"));
    scratch
        .run(&format!("{SMALL} --sky shared/data/global/gsm2008_408mhz_nside64.fits --sky-mhz 408 {rest} --out high"));
    let [low, high] = ["low/data.csv", "high/data.csv"].map(|file| column(&scratch, file, "temperature_k"));
    assert!(low.iter().zip(high).all(|(low, high)| (low / high - 1.0).abs() < 1e-6));
    let low_band = "--beam shared/data/global/edges_beam_lowband_feko.txt.gz";
    scratch.refuses(&format!("{SMALL} {low_band}"), &["lowband", "40 to 100 MHz", "does not cover the band"]);
}

/// For one draw of the noise: σ₀ of `standard`; σ₀, σ_SE and ℓ of `se`; and ln K between them. Then, for each of the
/// two, how many standard deviations its worst signal parameter is off.
fn papers_figures(systematic: &str, seed: u64) -> ([f64; 5], [f64; 2]) {
    let scratch = Scratch::default();
    scratch.run(&format!("global simulate {REAL_SKY} --systematic {systematic} --seed {seed} --out night"));
    let [standard, se] = ["standard", "se"].map(|likelihood| {
        let fit = "global fit night/data.csv --template night/template.csv --no-bayes-factors";
        scratch.run(&format!("{fit} --likelihood {likelihood} --out {likelihood}"));
        scratch.result(likelihood)
    });
    let of = |fit: &Value, name: &str, moment: &str| fit["parameters"][name][moment].as_f64().unwrap();
    let worst_sd = |fit: &Value| {
        let off = |(name, truth): (&str, f64)| ((of(fit, name, "mean") - truth) / of(fit, name, "sd")).abs();
        [("a21_k", 0.155), ("nu_c_mhz", 80.0), ("sigma21_mhz", 15.0)].map(off).into_iter().fold(0.0, f64::max)
    };
    let [sigma0_k, sigma_se_k, ell_min] = ["sigma0_k", "sigma_se_k", "ell_min"].map(|name| of(&se, name, "mean"));
    let log_k = se["log_z"].as_f64().unwrap() - standard["log_z"].as_f64().unwrap();
    ([of(&standard, "sigma0_k", "mean"), sigma0_k, sigma_se_k, ell_min, log_k], [worst_sd(&standard), worst_sd(&se)])
}

/// The expected means and scatters are those of a separate NumPy implementation, over 20 other draws of the noise.
#[test]
#[ignore = "reads ../shared"]
fn the_real_sky_gives_the_figures_of_the_papers_section_3_1() {
    for (systematic, expected) in [
        ("modulated", [(0.0629, 5e-4), (0.0253, 2e-4), (0.0625, 6e-4), (742.0, 33.0), (2826.0, 45.0)]),
        ("none", [(0.0250, 2e-4), (0.0248, 3e-4), (0.0101, 1e-4), (485.0, 190.0), (-59.0, 7.0)]),
    ] {
        let (figures, worst_sd): (Vec<_>, Vec<_>) = (1..=20).map(|seed| papers_figures(systematic, seed)).unzip();
        let figures = Array2::from(figures);
        let (means, scatters) = (figures.mean_axis(Axis(0)).unwrap(), figures.std_axis(Axis(0), 1.0));
        println!("{systematic}: {means:.5} ± {scatters:.5}; worst parameters, in sd: {worst_sd:.1?}");
        // One scatter is three standard errors of the difference between two means of 20.
        for (found, (mean, scatter)) in means.into_iter().zip(expected) {
            assert!((found - mean).abs() < scatter, "{systematic}: {found} against {mean} ± {scatter}");
        }
        assert!(systematic == "none" || worst_sd.iter().all(|&[standard, se]| standard > 3.0 && se < 2.0));
    }
}
