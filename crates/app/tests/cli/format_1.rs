//! The files that release 0.1.0 wrote, which every later release must open.

use serde_json::Value;
use spinflip_formats::cube::read_cube;
use spinflip_kernels::vae::Vae;

use crate::support::{Scratch, locate};

fn text(name: &str) -> String {
    std::fs::read_to_string(locate(&format!("fixtures/format-1/{name}"))).unwrap()
}

#[test]
fn info_knows_each_of_them() {
    let scratch = Scratch::default();
    for (name, kind) in [
        ("cube.h5", "cube"),
        ("kernel.json", "vae kernel"),
        ("model.toml", "gpr model"),
        ("gpr-fit", "run folder"),
        ("gpr-fit/result.json", "result"),
        ("gpr-fit/settings.toml", "settings"),
    ] {
        let facts: Value =
            serde_json::from_str(&scratch.run(&format!("info fixtures/format-1/{name} --json"))).unwrap();
        assert_eq!(facts["kind"], kind);
    }
}

/// The numbers are those that h5py and NumPy find.
#[test]
fn the_cube_and_the_kernel_hold_the_same_numbers() {
    let cube = read_cube(&locate("fixtures/format-1/cube.h5")).unwrap();
    assert_eq!(cube.grid().shape(), (25, 224));
    assert!((cube.data_k()[[3, 5]].re + 0.0102392718100).abs() < 1e-12);
    let decoded = Vae::from_json(&text("kernel.json")).unwrap().decoded([0.5, -1.0]);
    assert!((decoded[4] / decoded[0] - 10.8472955671).abs() < 1e-9);
}

/// A later release may sample differently, so the results agree within their errors. No key may go.
#[test]
fn the_settings_of_each_run_folder_repeat_its_result() {
    let scratch = Scratch::default();
    for (job, folder) in [("gpr fit", "gpr-fit"), ("global fit", "global-fit")] {
        scratch.run(&format!("{job} --config fixtures/format-1/{folder}/settings.toml --out {folder}"));
        let then: Value = serde_json::from_str(&text(&format!("{folder}/result.json"))).unwrap();
        let now = scratch.result(folder);
        for key in then.as_object().unwrap().keys() {
            assert!(now.get(key).is_some(), "{folder} has lost `{key}`");
        }
        for (name, was) in then["parameters"].as_object().unwrap() {
            let [found, mean, sd] =
                [&now["parameters"][name]["mean"], &was["mean"], &was["sd"]].map(|value| value.as_f64().unwrap());
            assert!((found - mean).abs() <= 0.5 * sd + 1e-9 * mean.abs(), "{name}: {found}, was {mean} ± {sd}");
        }
    }
}
