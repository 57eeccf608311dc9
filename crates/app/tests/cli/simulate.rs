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
        ("--sky absent.osm", &["absent.osm"]),
        ("--cut-sky", &["needs a catalogue"]),
        #[cfg(not(feature = "ms"))]
        ("--format ms", &["Measurement Sets", "--features ms"]),
    ] {
        scratch.refuses(&format!("simulate --out run {flags}"), causes);
        assert!(!scratch.path("run").exists(), "{flags}");
    }
}

const LAYOUT: &str = "name,east,north\nA,0,0\nB,30,0\nC,0,70\n";

#[test]
fn a_users_array_sees_a_round_gaussian_fade_and_the_written_sky_repeats_it() {
    let scratch = Scratch::default();
    scratch.write("array.csv", LAYOUT);
    scratch.write("sky.osm", "0 -30 2 0 0 0 150e6 0 0 6480 6480 0\n1 -30 1 0 0 0 150e6 nan\n");
    let run = format!("{SMALL} --layout array.csv --errors none --beam none --start-mhz 100");
    scratch.run(&format!("{run} --sky sky.osm --out first"));
    let result = scratch.result("first");
    assert_eq!([&result["stations"], &result["sources"], &result["sky"]["dropped"]], [3, 1, 1]);
    scratch.run(&format!("{run} --sky first/sky.csv --out second"));

    for folder in ["first", "second"] {
        let file = Hdf5File::open(&scratch.path(&format!("{folder}/vis.uvh5"))).unwrap();
        let (uvw_m, values) = (file.floats("/Header/uvw_array").unwrap(), file.complex("/Data/visdata").unwrap());
        let freq_hz = file.floats("/Header/freq_array").unwrap()[[0]];
        for row in 0..6 {
            let wavelengths = uvw_m[[row, 0]].hypot(uvw_m[[row, 1]]) * freq_hz / 299_792_458.0;
            let exponent = (std::f64::consts::PI * 1.8f64.to_radians() * wavelengths).powi(2) / 16f64.ln();
            assert!((values[[row, 0, 0]].norm() - 2.0 * (-exponent).exp()).abs() < 1e-4, "{folder}, row {row}");
        }
    }
}

#[test]
fn a_catalogue_keeps_its_distant_sources_unless_it_is_to_be_cut() {
    let scratch = Scratch::default();
    scratch.write("array.csv", LAYOUT);
    scratch.write("sky.osm", "0 -40 2\n");
    let run = format!("{SMALL} --layout array.csv --errors none --beam none --sky sky.osm");
    scratch.run(&format!("{run} --out whole"));
    assert_eq!(scratch.result("whole")["warnings"], serde_json::json!([]));
    let values = Hdf5File::open(&scratch.path("whole/vis.uvh5")).unwrap().complex("/Data/visdata").unwrap();
    assert!(values.iter().all(|value| (value.norm() - 2.0).abs() < 1e-4));

    scratch.write("sky.osm", "0 -30 1\n0 -40 2\n0 -20 9\n");
    scratch.run(&format!("{run} --cut-sky --out cut"));
    let sky = &scratch.result("cut")["sky"];
    assert_eq!([&sky["inner"], &sky["outer"], &sky["left_out"]], [1, 1, 1]);
}

#[test]
fn a_malformed_row_is_refused_and_leaves_nothing() {
    let scratch = Scratch::default();
    scratch.write("sky.osm", "0 -30 1\n1 south 1\n2 -30 1\n");
    scratch.write("array.txt", "0 0 0\n50 0 0\n90 x 0\n");
    scratch.refuses("simulate --sky sky.osm --out run", &["sky.osm", "line 2", "south"]);
    scratch.refuses("simulate --layout array.txt --out run", &["array.txt", "line 3", "`x`"]);
    assert!(!scratch.path("run").exists());
}

#[test]
fn info_tells_layouts_and_catalogues_from_plain_tables() {
    let scratch = Scratch::default();
    for (text, kind, count) in [
        (LAYOUT, "layout", ("stations", 3)),
        ("ra,dec,flux\n0,-30,1\n1,-30,\n", "catalogue", ("sources", 1)),
        ("x,y,z\n0,-30,1\n1,-30,2\n", "table", ("rows", 2)),
    ] {
        scratch.write("file.csv", text);
        let facts: serde_json::Value = serde_json::from_str(&scratch.run("info file.csv --json")).unwrap();
        assert!(facts["kind"] == kind && facts[count.0] == count.1, "{facts}");
    }
}
