//! `spinflip gpr import`.

use crate::support::{Scratch, locate};

pub const SETTINGS: &str = "\u{feff}kern.eor = ['eor_vae']\r\nkern.uv_bins_du = 25\r\n[eor_vae]\r\ntype = 'VAEKernTorch'\r\n\
                        fitter_filename = 'vae.pkl'\r\nvariance.prior = 'Log10Uniform(-7, -2)'\r\n\
                        x1.prior = 'Uniform(-8, 8)'\r\nx2.prior = 'Uniform(-8, 8)'\r\n";

fn export_vae(scratch: &Scratch) {
    std::fs::copy(locate("fixtures/kernels/ps_eor_decoder.json"), scratch.path("vae.json")).unwrap();
}

#[test]
fn an_imported_model_fits_with_the_users_vae_and_never_without_it() {
    let scratch = Scratch::default();
    scratch.write("theirs.toml", SETTINGS);
    let notes = String::from_utf8(scratch.expect(0, "gpr import theirs.toml --out models").stderr).unwrap();
    assert!(notes.contains("kern.uv_bins_du") && notes.contains("export_vae.py vae.pkl"), "{notes}");
    assert_eq!(scratch.run("gpr import theirs.toml"), scratch.read("models/model.toml"));
    scratch.refuses("gpr import theirs.toml --out models", &["--force"]);
    scratch.refuses("gpr import theirs.toml --out theirs.toml --force", &["being imported"]);
    scratch.refuses("gpr import theirs.toml --kernel vae.pkl", &["never opened"]);
    assert!(scratch.run("gpr import --export-script").contains("def main() -> None"));

    let fit = "gpr fit fixtures/format-1/cube.h5 --groups 2 --draws 8 --cubes none --out fit --model";
    scratch.refuses(&format!("{fit} theirs.toml"), &["gpr import"]);
    scratch.refuses(&format!("{fit} models/model.toml"), &["vae.json", "--export-script"]);
    export_vae(&scratch);
    scratch.run(&format!("{fit} models/model.toml"));
    assert_eq!(scratch.result("fit")["sampler"]["priors"]["x1"], "uniform(-8, 8)");
}

#[test]
#[ignore = "reads ../shared"]
fn all_seven_reference_files_convert_and_find_the_wedge() {
    let scratch = Scratch::default();
    export_vae(&scratch);
    let folder = "shared/reference/ps_eor";
    let names = "analytic analytic_modelled_noise analytic_unweighted unibaseline wedge alpha_noise other_kernels";
    for name in names.split(' ') {
        scratch.run(&format!("gpr import {folder}/{name}.toml --out {name}.toml"));
        scratch.run(&format!(
            "gpr fit {folder}/data.h5 --noise {folder}/noise.h5 --beam ska-low --draws 8 --cubes none \
             --model {name}.toml --out {name}"
        ));
        if name.starts_with("analytic") || name == "wedge" {
            let theta = scratch.result(name)["parameters"]["theta_rad"]["mean"].as_f64().unwrap();
            assert!((theta - 0.14).abs() < 0.01, "{name}: {theta}");
        }
    }
}
