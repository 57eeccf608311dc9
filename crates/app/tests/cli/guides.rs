//! The manual: the guides' commands are run as they stand, and every link leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ndarray::Array2;
use spinflip_formats::image::write_images;
use spinflip_gpr::mock::MockSettings;
use spinflip_pspec::images::to_images;
use spinflip_radio::image::{Image, Unit};

use crate::support::{Scratch, locate};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn blocks(guide: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join("docs/guides").join(guide)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

/// Runs a guide's commands in a shell, but for those of other programs.
fn follow(guide: &str, scratch: &Scratch) {
    let prelude = "spinflip() { \"$SPINFLIP\" \"$@\"; }; wsclean() { :; }; python() { :; }\n";
    let mut shell = Command::new("sh");
    shell.args(["-exc", &(prelude.to_owned() + &blocks(guide, "sh").concat())]);
    let output = shell.env("SPINFLIP", env!("CARGO_BIN_EXE_spinflip")).current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The files that WSClean would leave for an array whose PSF is one pixel.
fn write_dirty_images(scratch: &Scratch) {
    let mock = MockSettings { channels: 24, channel_khz: 250.0, ..MockSettings::default() }.draw(1).unwrap();
    for (half, sign) in [("even", 1.0), ("odd", -1.0)] {
        let cube = mock.data.with_data(&mock.data.data_k() + &mock.noise.data_k().mapv(|noise| sign * noise)).unwrap();
        for (channel, sky) in to_images(&cube).unwrap().into_iter().enumerate() {
            let jy_per_k = 2.0 * 1380.649 * (sky.pixel_rad * sky.freq_hz / 299_792_458.0).powi(2);
            let centre = sky.pixels.nrows() / 2;
            let psf = Array2::from_shape_fn(sky.pixels.dim(), |at| f64::from(at == (centre, centre)));
            for (kind, pixels) in [("dirty", &sky.pixels * jy_per_k), ("psf", psf)] {
                let image = Image { pixels, unit: Unit::JanskyPerBeam, visibility_count: Some(1e8), ..sky.clone() };
                write_images(&scratch.path(&format!("{half}-{channel:04}-{kind}.fits")), &[image]).unwrap();
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn the_interferometer_guide_ends_with_a_good_fit_and_a_ranking() {
    let scratch = Scratch::default();
    write_dirty_images(&scratch);
    scratch.write("ml_gpr.toml", crate::gpr_import::SETTINGS);
    fs::copy(locate("fixtures/kernels/ps_eor_decoder.json"), scratch.path("vae.json")).unwrap();
    follow("interferometer.md", &scratch);
    assert_eq!(scratch.result("fit")["goodness"]["passed"], true);
    assert!(scratch.read("models/evidence.csv").contains("mine"));
}

#[cfg(unix)]
#[test]
fn the_global_signal_guide_finds_what_it_says() {
    let scratch = Scratch::default();
    scratch.write("sheet.csv", &blocks("global-signal.md", "csv")[0]);
    assert!(scratch.run("info sheet.csv").contains("spectra"));
    follow("global-signal.md", &scratch);
    let fit = scratch.result("fit");
    assert!(fit["verdict"]["signal"] == true && fit["verdict"]["systematic"] == true);
    assert!((fit["parameters"]["a21_k"]["mean"].as_f64().unwrap() - 0.155).abs() < 0.02);
    assert_eq!(scratch.result("naive")["verdict"]["poor_fit"], true);
}

/// `.ci/install` builds them in new projects.
#[test]
fn the_programs_of_the_rust_guide_are_the_crates_examples() {
    let examples = ["samplers/examples/line.rs", "kernels/examples/regression.rs"];
    let programs = blocks("rust.md", "rust");
    assert_eq!(programs.len(), examples.len());
    for (program, example) in programs.iter().zip(examples) {
        assert!(fs::read_to_string(root().join("crates").join(example)).unwrap().ends_with(program), "{example}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
    };
    let files = ["", "docs", "docs/guides"].iter().flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let mut broken = Vec::new();
    for page in files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"))
    {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let found =
                if heading.is_empty() { target.exists() } else { fs::read_to_string(target).is_ok_and(has_heading) };
            if !found && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
