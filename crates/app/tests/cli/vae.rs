//! The `vae` commands.

use serde_json::{Value, json};

use crate::support::Scratch;

const K: [f64; 5] = [0.05, 0.1, 0.2, 0.4, 0.8];
const NAMES: &str = "delta2_00,delta2_01,delta2_02,delta2_03,delta2_04";
const GIVEN: &str = "--k 0.05,0.1,0.2,0.4,0.8 --k-unit h/Mpc";

/// Sixty curved power laws, each after `lead`, under `header`.
fn table(header: &str, lead: &str) -> String {
    let spectrum = |index: u32| {
        let (slope, curve) = (0.2 + 0.02 * f64::from(index), -0.03 * f64::from(index % 7));
        format!("{lead}{}\n", K.map(|k| k.powf(slope + curve * k.ln()).to_string()).join(","))
    };
    format!("{header}\n{}", (0..60).map(spectrum).collect::<String>())
}

fn kernel(scratch: &Scratch, folder: &str) -> Value {
    serde_json::from_str(&scratch.read(&format!("{folder}/kernel.json"))).unwrap()
}

#[test]
fn a_run_folder_of_spectra_trains_a_kernel_that_its_settings_remake() {
    let scratch = Scratch::default();
    scratch.write("spectra.csv", table(&format!("mean_xhi,{NAMES}"), "0.5,") + "0.001,1,8,64,512,4096\n");
    scratch.write("k_bins.csv", format!("k_mean_h_mpc,redshift\n{}", K.map(|k| format!("{k},13\n")).concat()));
    scratch.run("vae train . --out first");
    let result = scratch.result("first");
    assert_eq!([&result["trained_on"], &result["held_out"], &result["left_out"]], [54, 6, 1]);
    assert!(result["errors"]["median"].as_f64().unwrap() < 0.03, "{result}");

    let info: Value = serde_json::from_str(&scratch.run("info first/kernel.json --json")).unwrap();
    assert_eq!([&info["kind"], &info["redshift"], &info["k_h_mpc"]], [&json!("vae kernel"), &json!(13.0), &json!(K)]);
    scratch.run("vae train --config first/settings.toml --out second");
    assert_eq!(kernel(&scratch, "first"), kernel(&scratch, "second"));
}

#[test]
fn every_way_of_giving_k_trains_the_same_kernel() {
    let scratch = Scratch::default();
    scratch.write("k.txt", "k [1/Mpc]\n0.025\n0.05\n0.1\n0.2\n0.4\n");
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n";
    let kernels = [
        (table(NAMES, "").lines().map(reversed).collect(), GIVEN),
        (table("", ""), GIVEN),
        (table(",a,b,c,d,e", "7,"), "--k-file k.txt --h 0.5"),
        (table("model,0.05,0.1,0.2,0.4,0.8", "7,"), "--k-unit h/mpc"),
        (table("0.025,0.05,0.1,0.2,0.4", ""), "--k-in-first-row --k-unit 1/Mpc --h 0.5"),
    ]
    .map(|(text, flags)| {
        scratch.write("mine.csv", text);
        scratch.run(&format!("vae train mine.csv {flags} --epochs 5 --out run --force"));
        kernel(&scratch, "run")
    });
    assert!(kernels.iter().all(|kernel| kernel == &kernels[0] && kernel["k_h_mpc"] == json!(K)));
}

#[test]
fn bad_spectra_and_doubtful_wavenumbers_are_refused() {
    let scratch = Scratch::default();
    for (bad, cause) in [("NaN", "`NaN`"), ("inf", "`inf`"), ("-0.5", "negative")] {
        scratch.write("bad.csv", table(NAMES, "") + &format!("1,2,{bad},4,5\n"));
        scratch.refuses(&format!("vae train bad.csv {GIVEN}"), &["bad.csv", "line 62", "delta2_02", cause]);
    }
    scratch.write("few.csv", "1,2,3,4,5\n2,3,4,5,6\n");
    scratch.refuses(&format!("vae train few.csv {GIVEN}"), &["few.csv", "at least 20"]);
    scratch.write("counted.csv", table("model,1,2,3,4,5", "7,"));
    scratch.refuses("vae train counted.csv --k-unit h/Mpc", &["counted.csv", "--k-file"]);
    scratch.write("good.csv", table(NAMES, ""));
    scratch.write("k.csv", "k_h_mpc\n1\n2\n3\n4\n5\n");
    for (flags, cause) in [
        ("", "--k-file"),
        ("--k 1,2,3,4,5", "--k-unit"),
        ("--k 1,2,3,4,5 --k-unit 1/Mpc", "--h"),
        ("--k 1,2,3,4 --k-unit h/Mpc", "4 wavenumbers for 5 columns"),
        ("--k 1,2,3,5,4 --k-unit h/Mpc", "must rise"),
        ("--k-file k.csv --k-unit 1/Mpc", "another unit"),
        ("--k-file k.csv --epochs 0", "`epochs`"),
    ] {
        scratch.refuses(&format!("vae train good.csv {flags}"), &[cause]);
    }
}

#[test]
fn damaged_and_newer_kernel_files_are_refused() {
    let scratch = Scratch::default();
    let text = spinflip_kernels::vae::Vae::built_in(9.0).unwrap().to_json();
    scratch.write("cut.json", &text[..text.len() / 2]);
    scratch.refuses("info cut.json", &["cut.json", "not a valid kernel file", "line 1 column"]);
    scratch.write("newer.json", text.replace("\"format\":1", "\"format\":2"));
    scratch.refuses("info newer.json", &["newer.json", "format 2", "update spinflip"]);
}

#[test]
#[ignore = "reads ../shared"]
fn spectra_from_21cmfast_are_reconstructed_better_than_by_two_components() {
    let scratch = Scratch::default();
    let line = "vae train shared/reference/21cmfast/spectra.csv --out run";
    scratch.refuses(line, &["k_bins.csv", "--k-unit"]);
    scratch.run(&format!("{line} --k-unit 1/Mpc --h 0.6736"));
    let median = |key: &str| scratch.result("run")[key]["median"].as_f64().unwrap();
    assert!(median("errors") < 0.03 && median("errors") < median("pca_errors"), "{}", median("errors"));
}
