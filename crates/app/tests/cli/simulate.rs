//! `spinflip simulate`.

use spinflip_formats::hdf5::Hdf5File;
use spinflip_formats::image::read_beam;

use crate::support::Scratch;

const SMALL: &str = "simulate --steps 2 --channels 2";

#[test]
fn a_run_writes_its_products_and_its_settings_repeat_it() {
    let scratch = Scratch::default();
    let forecast = scratch.run(&format!("{SMALL} --dry-run --out first"));
    assert!(["10.40 MB", "Memory", "Time"].iter().all(|word| forecast.contains(word)), "{forecast}");
    assert!(!scratch.path("first").exists());

    scratch.run(&format!("{SMALL} --threads 2 --out first"));
    let result = scratch.result("first");
    assert_eq!((result["rows"].as_u64(), result["stations"].as_u64()), (Some(2 * 46_971), Some(307)));
    assert!(result["sky"]["inner"].as_u64().unwrap() >= 2400 && result["warnings"] == serde_json::json!([]));
    let path = scratch.path("first/vis.uvh5");
    assert!(path.metadata().unwrap().len().abs_diff(10_400_000) < 50_000);
    let weights = Hdf5File::open(&path).unwrap().floats("/Data/nsamples").unwrap();
    assert!((weights[[5, 1, 0]] * result["noise_sigma_jy"][1].as_f64().unwrap().powi(2) - 1.0).abs() < 1e-5);
    let beam = read_beam(&scratch.path("first/beam.fits")).unwrap();
    assert!((beam.gain(0.0, 1.68f64.to_radians(), 138e6) - 0.5).abs() < 0.02);

    scratch.run("simulate --config first/settings.toml --threads 1 --out second");
    assert!(std::fs::read(path).unwrap() == std::fs::read(scratch.path("second/vis.uvh5")).unwrap());
}

#[test]
fn impossible_runs_are_refused_and_leave_nothing() {
    let scratch = Scratch::default();
    for (flags, causes) in [
        ("--dec-deg 75", &["never rises", "75°"][..]),
        ("--site 52.9,6.9 --dec-deg -60", &["never rises", "52.90°"]),
        ("--hours 20", &["below 5°", "of transit"]),
        ("--steps 10000000 --channels 16384 --errors none", &["too large for the disk", "PB"]),
        ("--channels 0", &["band.channels"]),
        ("--start-mhz nan", &["band.start_mhz"]),
        ("--beam dish", &["airy"]),
        ("--rotation layout", &["gives no rotations"]),
        #[cfg(not(feature = "ms"))]
        ("--format ms", &["Measurement Sets", "--features ms"]),
    ] {
        scratch.refuses(&format!("simulate --out run {flags}"), causes);
        assert!(!scratch.path("run").exists(), "{flags}");
    }
}
