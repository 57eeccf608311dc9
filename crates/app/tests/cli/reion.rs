//! `spinflip reion`.

use ndarray::Array3;
use spinflip_formats::image::read_images;
use spinflip_formats::npy;
use spinflip_formats::table::Table;

use crate::support::{Scratch, locate};

const SMALL: &str = "--cells 16 --box-mpc 64";
const TINY_CONE: &str = "fixtures/21cmfast/lightcone_tiny.h5";
const HEADER: &str = "log10_fstar10,alpha_star,log10_fesc10,alpha_esc,log10_mturn";

fn column(path: std::path::PathBuf, name: &str) -> Vec<f64> {
    let table = Table::read(&path).unwrap();
    table.numbers(table.require(&[name]).unwrap()).unwrap()
}

#[test]
fn a_training_set_repeats_from_its_settings_and_in_shards() {
    let scratch = Scratch::default();
    let said = scratch.run(&format!("reion spectra --count 40 --redshift 8 --seed 5 {SMALL} --out a"));
    assert!(said.contains("40 models at z = 8") && said.contains("t_star has no effect"), "{said}");
    let spectra = scratch.read("a/spectra.csv");
    assert!(spectra.starts_with(&format!("{HEADER},t_star,mean_xhi,mean_tb_mk,zeta_fcoll,delta2_00,delta2_01,")));
    let neutral = column(scratch.path("a/spectra.csv"), "mean_xhi");
    assert!(neutral.len() == 40 && neutral.iter().all(|&mean| mean >= 0.01));
    assert_eq!(scratch.result("a")["k"], serde_json::json!(column(scratch.path("a/k_bins.csv"), "k_mean_h_mpc")));

    for shard in ["0/2", "1/2"] {
        scratch.run(&format!("reion spectra --config a/settings.toml --threads 1 --shard {shard} --out b"));
    }
    assert_eq!(scratch.read("b/spectra.csv"), spectra);
    assert!(scratch.run("reion spectra --dry-run --out c").starts_with("5000 models on 128 × 128 × 128 cells"));
    assert!(!scratch.path("c").exists());
}

#[test]
fn a_linear_field_becomes_the_density_of_21cmfast_and_a_saved_one_is_used_as_it_is() {
    let scratch = Scratch::default();
    scratch.write("m.csv", format!("{HEADER}\n-1.3,0.5,-1,-0.5,8.7\n0,0,0,0,8\n"));
    scratch.write("typed.csv", "My models\n\nName;Log10 Mturn;ALPHA_ESC;log10 fesc10;Alpha star;log10_fstar10\r\nx;8,7;-0,5;-1;0,5;-1,3\r\ny;8;0;0;0;0\r\n");
    let linear = "--linear fixtures/21cmfast/lpt_linear_z0.npy --deposit 21cmfast";
    scratch.run(&format!("reion spectra --models m.csv {linear} --box-mpc 48 --save-boxes --out a"));
    let expected = npy::read(&locate("fixtures/21cmfast/lpt_density_z9.npy")).unwrap();
    assert!((npy::read(&scratch.path("a/boxes/density.npy")).unwrap() - expected).iter().all(|x| x.abs() < 1e-5));
    let means = column(scratch.path("a/spectra.csv"), "mean_tb_mk");
    assert!((npy::read(&scratch.path("a/boxes/tb_00.npy")).unwrap().mean().unwrap() - means[0]).abs() < 1e-4);
    assert_eq!(means[1], 0.0);

    scratch.run("reion spectra --models typed.csv --density a/boxes/density.npy --box-mpc 48 --out b");
    assert_eq!(scratch.read("b/spectra.csv"), scratch.read("a/spectra.csv"));
    assert!(scratch.run("info a/boxes/density.npy --json").contains("\"cells\": 4096"));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let scratch = Scratch::default();
    let mut field = Array3::<f32>::zeros((8, 8, 8));
    npy::write(&scratch.path("flat.npy"), &field).unwrap();
    npy::write(&scratch.path("plane.npy"), &field.index_axis(ndarray::Axis(0), 0)).unwrap();
    field[[1, 2, 3]] = f32::NAN;
    npy::write(&scratch.path("nan.npy"), &field).unwrap();
    scratch.write("mass.csv", format!("{HEADER}\n-1,0,-1,0,8\n-1,0,-1,0,5e8\n"));
    scratch.write("short.csv", "alpha_star,alpha_esc\n0,0\n");
    scratch.write("cut.h5", &std::fs::read(locate(TINY_CONE)).unwrap()[..50_000]);
    let cases: [(&str, &[&str]); 15] = [
        ("spectra --cells 2048", &["too large for memory", "GB"]),
        ("spectra --cells 20000 --box-mpc 20000 --max-memory-gb 1e6", &["too large for memory"]),
        ("spectra --density flat.npy --box-mpc 32 --max-memory-gb 1e-6", &["flat.npy", "too large for memory"]),
        ("spectra --density flat.npy", &["flat.npy", "--box-mpc"]),
        ("spectra --density plane.npy --box-mpc 32", &["plane.npy", "three axes"]),
        ("spectra --density nan.npy --box-mpc 32", &["nan.npy", "[1, 2, 3]", "NaN"]),
        ("spectra --density flat.npy --box-mpc 32 --k-edges 0.01,0.02", &["no mode", "0.0100"]),
        ("spectra --models mass.csv", &["mass.csv", "line 3", "log10_mturn"]),
        ("spectra --models short.csv", &["short.csv", "log10_fstar10"]),
        ("spectra --count 0", &["count"]),
        ("lightcone --pixels 90000", &["too large for memory"]),
        ("lightcone --freq-range 1400-1420", &["freq_range_mhz"]),
        ("lightcone --model zeta=30", &["log10_fstar10"]),
        ("lightcone cut.h5", &["cut.h5", "truncated"]),
        ("lightcone fixtures/21cmfast/lightcone_tiny.h5 --freq-range 120-146", &["lightcone_tiny.h5", "covers only"]),
    ];
    for (line, causes) in cases {
        scratch.refuses(&format!("reion {line}"), causes);
    }
}

#[test]
fn a_simulated_light_cone_is_tiled_over_a_wider_field() {
    let scratch = Scratch::default();
    let sky = "--freq-range 140-142 --channel-khz 250 --fov 1 --pixels 40 --dec-deg -27";
    let said = scratch.run(&format!("reion lightcone {SMALL} {sky} --model log10_fesc10=-1.1 --out a"));
    assert!(said.contains("tiled 2.5"), "{said}");
    let images = read_images(&scratch.path("a/lightcone.fits")).unwrap();
    assert_eq!((images.len(), images[0].pixels.dim(), images[0].dec_deg), (8, (40, 40), -27.0));
    assert!((images[7].freq_hz - 141.875e6).abs() < 1e-3 && (images[0].pixel_rad.to_degrees() - 0.025).abs() < 1e-12);
    let mean_mk = images.iter().map(|image| 1e3 * image.pixels.mean().unwrap()).sum::<f64>() / 8.0;
    assert!((mean_mk / column(scratch.path("a/history.csv"), "mean_tb_mk")[0] - 1.0).abs() < 0.15, "{mean_mk}");
}

#[test]
fn the_slices_of_a_21cmfast_light_cone_appear_at_their_redshifts() {
    let scratch = Scratch::default();
    let info: serde_json::Value = serde_json::from_str(&scratch.run(&format!("info {TINY_CONE} --json"))).unwrap();
    let [redshifts, means] =
        ["z", "mean_tb_mk"].map(|name| column(locate("fixtures/21cmfast/lightcone_tiny_slices.csv"), name));
    assert_eq!((&info["kind"], &info["channels"]), (&"lightcone".into(), &43.into()));
    assert!((info["redshift_range"][1].as_f64().unwrap() - redshifts[42]).abs() < 1e-4, "{info}");

    scratch.run(&format!("reion lightcone {TINY_CONE} --channel-khz 20 --pixels 32 --out a"));
    let [found_redshifts, found] = ["z", "mean_tb_mk"].map(|name| column(scratch.path("a/channels.csv"), name));
    for (z, mean) in redshifts.into_iter().zip(means) {
        let channel = found_redshifts.partition_point(|&found| found > z);
        // The nearer slices are seen over a little less than the whole box.
        assert!((found[channel] - mean).abs() < 0.1, "z = {z}: {} for {mean}", found[channel]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_default_bins_and_columns_on_a_given_density_are_those_of_the_reference() {
    let (scratch, folder) = (Scratch::default(), "shared/reference/21cmfast");
    scratch.run(&format!(
        "reion spectra --models {folder}/cases.csv --density {folder}/density_z9.npy --box-mpc 256 --out a"
    ));
    let reference = std::fs::read_to_string(locate(&format!("{folder}/spectra.csv"))).unwrap();
    let header = reference.lines().next().unwrap();
    assert_eq!(scratch.read("a/spectra.csv").lines().next(), Some(header));
    for name in header.split(',') {
        let (ours, theirs) =
            (column(scratch.path("a/spectra.csv"), name), column(locate(&format!("{folder}/cases.csv")), name));
        assert!(ours.len() == 3 && ours.iter().zip(theirs).all(|(a, b)| (a / b - 1.0).abs() < 0.01), "{name}");
    }
}
