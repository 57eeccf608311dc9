//! `spinflip info` on files of visibilities.

use serde_json::{Value, json};

use crate::support::Scratch;

fn facts(scratch: &Scratch, file: &str) -> Value {
    let facts: Value = serde_json::from_str(&scratch.run(&format!("info {file} --json"))).unwrap();
    assert_eq!(facts["kind"], "visibilities");
    ["rows", "channels", "times", "stations", "flagged_share"].iter().map(|&key| facts[key].clone()).collect()
}

#[test]
fn simulated_files_are_described_under_any_name_and_truncated_ones_refused() {
    let scratch = Scratch::default();
    for (format, other_name) in [("uvh5", "renamed.h5"), ("uvfits", "renamed.fits")] {
        scratch.run(&format!(
            "simulate --steps 1 --channels 2 --errors none --beam airy --format {format} --out {format}"
        ));
        let bytes = std::fs::read(scratch.path(&format!("{format}/vis.{format}"))).unwrap();
        scratch.write(other_name, &bytes);
        assert_eq!(facts(&scratch, other_name), json!([46_971, 2, 1, 307, 0.0]));
        scratch.write(&format!("cut.{format}"), &bytes[..bytes.len() / 2]);
        scratch.refuses(&format!("info cut.{format}"), &["cut.", "truncated"]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn files_from_telescopes_are_described() {
    for (file, expected) in [
        ("hera_2458098.uvh5", json!([360, 64, 10, 52, 0.0])),
        ("mwa_1133866760.uvfits", json!([5565, 11, 1, 128, 1.0])),
        ("paper_redundant.uvfits", json!([1071, 21, 21, 61, 0.0])),
        ("sdc3_0000.uvfits", json!([1, 1, 1, 512, 0.0])),
    ] {
        assert_eq!(facts(&Scratch::default(), &format!("shared/data/interferometer/vis/{file}")), expected, "{file}");
    }
}
