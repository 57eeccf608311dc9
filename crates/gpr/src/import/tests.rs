use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spinflip_kernels::vae::Vae;
use spinflip_kernels::{Context, Matrices};

use super::*;
use crate::testing::{night, observe, small};

const VAE: &str = "kern.eor = ['mine']\n[mine]\ntype = 'VAEKernTorch'\nfitter_filename = 'nets/z9.pkl'\n\
                   variance.prior = 'Fixed(1e-4)'\nx1.prior = 'Uniform(-8, 8)'\nx2.prior = 'Gaussian(1, 2)'";

fn import(text: &str) -> Result<Imported, GprError> {
    import_ps_eor(text, VaeChoice::Exported(Path::new("")))
}

fn priors_of(model: &Model) -> Result<BTreeMap<String, String>, GprError> {
    let bound = model.bind(&observe(night(&small(), 1)), "auto", &BTreeMap::new())?;
    Ok(bound.parameters.into_iter().map(|parameter| (parameter.name, parameter.prior.to_string())).collect())
}

/// The expected values are ps_eor's own formulas, in which r is the lag over its length scale.
#[test]
fn each_kernel_gives_the_covariance_of_ps_eor() {
    type Correlation = fn(f64, bool) -> f64;
    let kinds: [(&str, Correlation); 6] = [
        ("MRBF", |r, _| (-0.5 * r * r).exp()),
        ("MExponential", |r, _| (-r).exp()),
        ("MMat32", |r, _| (1.0 + 3f64.sqrt() * r) * (-(3f64.sqrt()) * r).exp()),
        ("MMat52", |r, _| (1.0 + 5f64.sqrt() * r + 5.0 * r * r / 3.0) * (-(5f64.sqrt()) * r).exp()),
        ("MRatQuad", |r, _| (1.0 + 0.5 * r * r).powi(-6)),
        ("MCosine", |r, wedge| (PI * r * if wedge { TAU } else { 1.0 }).cos()),
    ];
    let observation = observe(night(&small(), 1));
    let (points, centre_mhz) = (observation.points_mhz(), observation.grid().mid_freq_hz() / 1e6);
    let shortest = observation.grid().baselines().into_iter().fold(f64::INFINITY, f64::min);
    let mut groups = observation.groups(1, 1.0);
    groups[0].nodes = [(120.0, 0.5); 2];
    for ((kind, correlation), wedge) in kinds.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let text = format!(
            "kern.fg = ['a']\nkern.eor = []\nkern.noise.alpha.prior = 'Fixed(1)'\n[a]\ntype = '{kind}'\n\
             wedge_parametrization = {wedge}\nlatitude_deg = 88\nvariance.prior = 'Fixed(0.3)'\n\
             var_alpha.prior = 'Fixed(0)'\nlengthscale.prior = 'Fixed(4)'\nls_alpha.prior = 'Fixed(1.5)'\n\
             theta_rad.prior = 'Fixed(0.1)'\ndelay_buffer_us.prior = 'Fixed(0.03)'\npower.prior = 'Fixed(6)'"
        );
        let model: Model = import(&text).unwrap().text.parse().unwrap();
        let bound = model.bind(&observation, "auto", &BTreeMap::new()).unwrap();
        let theta: Vec<f64> = bound.parameters.iter().map(|parameter| parameter.prior.quantile(0.5)).collect();
        let mut matrices = Matrices::new(&bound.covariance(&groups), &points, &[Context::default()]).unwrap();
        let rate = match wedge {
            true => 0.03 + (0.1_f64.sin() + 88_f64.to_radians().cos()) * 120.0 / centre_mhz,
            false => 0.25 + 0.0015 * (120.0 - shortest),
        };
        for (lag, found) in points.iter().zip(matrices.matrix(&theta[..theta.len() - 1], 0).unwrap().row(0)) {
            assert!((found - 0.3 * correlation(lag * rate, wedge)).abs() < 1e-7, "{kind}, wedge {wedge}, at {lag}");
        }
    }
}

#[test]
fn a_short_file_takes_the_defaults_and_every_unused_key_is_listed() {
    let text = "sampler_method = 'nuts'\nnovelty = 1\nfg_mix.lengthscale.prior = 'Gaussian(3, 2)'\nfg_mix.uv_max = 90\n\
                [spare]\ntype = 'MRBF'";
    let Imported { text, notes, export } = import(text).unwrap();
    let priors = priors_of(&text.parse().unwrap()).unwrap();
    assert_eq!(priors["eor_exp_variance"], "log-uniform(1e-5, 0.1)");
    assert_eq!(priors["eor_exp_variance_slope"], "uniform(-3, 0)");
    assert_eq!(priors["noise_alpha"], "uniform(0.9, 1.6)");
    assert!(priors["fg_mix_length_mhz"].starts_with("uniform(0, 7.6") && export.is_none());
    for key in ["sampler_method", "novelty", "spare", "fg_mix.uv_max", "fg_mix.lengthscale.prior", "fg_int.type"] {
        assert!(notes.iter().any(|note| note.starts_with(key) && text.contains(note)), "{key}: {notes:#?}");
    }
}

#[test]
fn a_log_uniform_prior_keeps_its_form_when_it_is_cut() {
    let text = "[fg_mix]\nwedge_parametrization = true\ntheta_rad.prior = 'Log10Uniform(-2, 1)'\n\
                delay_buffer_us.prior = 'Fixed(0.1)'";
    let priors = priors_of(&import(text).unwrap().text.parse().unwrap()).unwrap();
    assert!(priors["theta_rad"].starts_with("log-uniform(0.01, 1.57"), "{priors:?}");
}

#[test]
fn a_product_has_one_variance() {
    let text = "kern.fg = ['fg_int', 'x', 'fg_mix', '+', 'eor_exp']\nfg_int.variance.prior = 'Fixed(2)'";
    let priors = priors_of(&import(text).unwrap().text.parse().unwrap()).unwrap();
    assert_eq!(priors["fg_int_variance"], "log-uniform(0.002, 0.632455532)");
    assert!(priors.contains_key("fg_int_length_mhz_2") && priors.contains_key("fg_eor_exp_variance"));
    let both_free = import("kern.fg = ['fg_int', '*', 'fg_mix']").unwrap().text;
    assert!(both_free.contains("\"log-uniform(0.0008, 0.3794733192)\""), "{both_free}");
}

#[test]
fn the_built_in_vae_is_used_only_on_request() {
    let imported = import(VAE).unwrap();
    assert_eq!(imported.export, Some(("nets/z9.pkl".into(), "nets/z9.json".into())));
    let model: Model = imported.text.parse().unwrap();
    assert!(priors_of(&model).unwrap_err().to_string().contains("nets/z9.json"));
    assert_eq!(priors_of(&model.with_vae(Vae::built_in(9.0).unwrap())).unwrap()["x2"], "normal(1, 2)");

    let asked = import_ps_eor(VAE, VaeChoice::BuiltIn).unwrap();
    assert_eq!(priors_of(&asked.text.parse().unwrap()).unwrap()["x2"], "truncated-normal(0, 1, -4, 4)");
}

#[test]
fn faults_name_their_key() {
    for (text, cause) in [
        ("kern.fg = ['lost']", "`lost.type` is missing"),
        ("kern.fg = 'fg_int'", "list of section names"),
        ("kern.fg = ['fg_int', 'x']", "between two sections"),
        ("kern.fg = []", "`foreground`"),
        ("kern.eor = ['old']\nold.type = 'VAEKern'", "`old.type` is `VAEKern`"),
        ("fg_int.variance.prior = 'Uniform(0,1 1,5)'", "`fg_int.variance.prior`"),
        ("fg_int.lengthscale.prior = 'Fixed(-1)'", "between 0 and"),
        ("[package]\nname = 'other'", "none of ps_eor's"),
        (Model::built_in_text("wedge").unwrap(), "model file already"),
    ] {
        let message = import(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_in_a_key_or_a_path_stays_text(key in "(?s).{1,12}", path in "[^./\\x00]{1,12}") {
        let quoted = toml::Value::from(format!("{path}.pkl"));
        let table = toml::Table::from_iter([(format!("_{key}"), 1.into())]);
        let text = format!("{table}{}", VAE.replace("'nets/z9.pkl'", &quoted.to_string()));
        let model: Model = import(&text).unwrap().text.parse().unwrap();
        prop_assert_eq!(model.kernel_file().map(Path::to_owned), Some(PathBuf::from(format!("{path}.json"))));
    }
}
