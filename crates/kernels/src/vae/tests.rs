use std::f64::consts::PI;

use ndarray::Array2;
use proptest::prelude::*;
use rand::RngExt;
use serde_json::{Value, json};
use spinflip_tasks::{Monitor, Silent, stream};

use super::*;
use crate::{Context, Cov, Factor, Matrices};

const GEOMETRY: Geometry =
    Geometry { mpc_per_mhz: 11.8, k_perp_per_wavelength: 1e-3, channel_width_mhz: 0.125, reference_baseline: 60.0 };

/// The file of a decoder whose Δ² is k^x1.
fn power_law_file() -> Value {
    let k = [0.05_f64, 0.1, 0.3, 0.6, 1.2];
    let layer = json!({"weight": k.map(|k| [k.ln(), 0.0]), "bias": k.map(|_| 0.0), "activation": "identity"});
    json!({"kind": "spinflip-vae", "format": 1, "k_h_mpc": k, "output": "ln_delta2", "layers": [layer]})
}

fn power_law() -> Vae {
    Vae::from_json(&power_law_file().to_string()).unwrap()
}

fn matrix(vae: Vae, channels: impl Iterator<Item = u32>, baseline: f64, theta: [f64; 3]) -> Array2<f64> {
    let points: Vec<f64> = channels.map(|channel| 138.0 + 0.125 * f64::from(channel)).collect();
    let cov = Cov::new(VaeKernel::new(vae, GEOMETRY).unwrap());
    Matrices::new(&cov, &points, &[Context::at_baseline(baseline)]).unwrap().matrix(&theta, 0).unwrap()
}

#[test]
fn a_power_law_has_its_closed_form() {
    // Δ² ∝ k is P ∝ 1/k², whose transform is exp(-k⊥ r) / k⊥ but for the modes beyond the Nyquist wavenumber.
    let nyquist = PI / (0.125 * 11.8);
    let variance = |k_perp: f64| (nyquist / k_perp).atan() / k_perp;
    for baseline in [60.0, 150.0] {
        let (found, k_perp) = (matrix(power_law(), 0..64, baseline, [3.0, 1.0, 0.0]), baseline * 1e-3);
        assert!((found[[0, 0]] / (3.0 * variance(k_perp) / variance(0.06)) - 1.0).abs() < 1e-4);
        for lag in 3..64 {
            let expected = 3.0 * 0.5 * PI / k_perp * (-k_perp * 0.125 * 11.8 * lag as f64).exp() / variance(0.06);
            assert!((found[[lag, 0]] - expected).abs() < 0.004 * 3.0, "lag {lag} at {baseline}");
        }
    }
}

#[test]
fn a_white_spectrum_is_bent_to_the_steepest_slope() {
    let delta2 = power_law().delta2([3.0, 0.0], &[0.01, 0.1, 0.3, 30.0]);
    assert!((delta2[1] / delta2[0] / 1e3 - 1.0).abs() < 1e-12 && (delta2[3] / delta2[2] / 1e4 - 1.0).abs() < 1e-12);
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn built_in_kernels_are_never_white_and_never_indefinite(
        redshift in 7.0..=11.0,
        latent in prop_oneof![[-3.0..3.0, -3.0..3.0], [-100.0..100.0, -100.0..100.0]],
        channels in prop::collection::btree_set(0..90_u32, 2..60),
        baseline in 10.0..1000.0,
    ) {
        let vae = Vae::built_in(redshift).unwrap();
        let k: Vec<f64> = (0..200).map(|step| 0.3 * (0.02 * f64::from(step)).exp()).collect();
        for pair in vae.delta2(latent, &k).windows(2).filter(|pair| pair[0] > 1e-300) {
            prop_assert!((pair[1] / pair[0]).ln() / 0.02 <= 2.0 + 1e-9);
        }
        let mut matrix = matrix(vae, channels.into_iter(), baseline, [1.0, latent[0], latent[1]]);
        matrix.diag_mut().mapv_inplace(|variance| variance * (1.0 + 1e-12));
        prop_assert!(Factor::of(matrix.view()).is_ok());
    }
}

#[test]
fn each_redshift_gets_its_own_kernel_and_none_beyond_the_range() {
    for (redshift, trained_at) in [(7.0, 7.0), (7.6, 8.0), (9.4, 9.0), (10.0, 10.0), (11.0, 11.0)] {
        let provenance = Vae::built_in(redshift).unwrap().provenance().clone();
        let Training { settings, errors, pca_errors, .. } = provenance.training.unwrap();
        assert_eq!((provenance.redshift, settings), (Some(trained_at), TrainSettings::default()));
        assert!(errors.median < 0.03 && errors.median < pca_errors.median);
    }
    assert!([6.9, 11.1, f64::NAN].into_iter().all(|redshift| Vae::built_in(redshift).is_none()));
}

#[test]
fn damaged_and_newer_files_name_their_cause() {
    let with = |pointer: &str, value: Value| {
        let mut file = power_law_file();
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    for (text, cause) in [
        (power_law_file().to_string()[..90].to_owned(), "EOF while parsing"),
        (with("/format", json!(2)), "has format 2"),
        (with("/kind", json!("cube")), "`kind` is \"cube\""),
        (with("/k_h_mpc/1", json!(0.01)), "must rise"),
        (with("/k_h_mpc", json!([0.1, 0.2, 0.3])), "5 outputs for 3 wavenumbers"),
        (with("/layers/0/weight/2", json!([1.0])), "layer 1 should have 5 rows of 2 weights"),
        (with("/layers/0/bias/0", json!(1e300)), "a weight of 1e300"),
        (with("/layers/0/bias/0", Value::Null), "invalid type: null"),
        (with("/output", json!("delta2_over_k")), "needs a sigmoid"),
    ] {
        let message = Vae::from_json(&text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

const K: [f64; 9] = [0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.8, 1.2];

/// Spectra with a bump of any height and place, and any amplitude: two numbers that no two components span.
fn bumps(count: usize) -> Array2<f64> {
    let mut rng = stream(1, "bumps", 0);
    let mut spectra = Array2::zeros((count, K.len()));
    for mut spectrum in spectra.outer_iter_mut() {
        let (scale, height, centre) = (rng.random_range(-9.0..9.0), rng.random::<f64>(), rng.random_range(-3.0..0.0));
        let delta2 = |k: f64| f64::exp(scale + 0.5 * k.ln() + height * (-(k.ln() - centre).powi(2)).exp());
        spectrum.assign(&ndarray::aview1(&K.map(delta2)));
    }
    spectra
}

fn trained(spectra: &Array2<f64>, epochs: usize, monitor: &dyn Monitor) -> Result<Trained, VaeError> {
    let set = TrainingSet { k_h_mpc: &K, delta2: spectra.view(), redshift: Some(9.0), source: "bumps" };
    train(&set, &TrainSettings { epochs, optimiser: Optimiser::Adam, ..Default::default() }, 1, monitor)
}

#[test]
fn training_beats_two_principal_components_and_its_file_keeps_everything() {
    let mut spectra = bumps(1000);
    spectra.row_mut(7).fill(0.0);
    let Trained { vae, training, held_out } = trained(&spectra, 600, &Silent).unwrap();
    assert_eq!((training.trained_on, training.held_out, training.empty), (899, 100, 1));
    assert!(training.errors.median < 0.02 && training.errors.median < 0.5 * training.pca_errors.median, "{training:?}");

    let read = Vae::from_json(&vae.to_json()).unwrap();
    assert_eq!(read, vae);
    for spectrum in &held_out {
        let ratios = &ndarray::aview1(&read.delta2(spectrum.latent, &K)) / &spectra.row(spectrum.row);
        assert!((ratios.ln().std(0.0) - spectrum.error).abs() < 1e-12);
    }
    assert_eq!(held_out.iter().filter(|spectrum| spectrum.error < training.errors.median + 1e-9).count(), 51);
}

#[test]
fn the_papers_optimiser_learns_too() {
    let spectra = bumps(300);
    let set = TrainingSet { k_h_mpc: &K, delta2: spectra.view(), redshift: None, source: "bumps" };
    let training = train(&set, &TrainSettings { epochs: 5000, ..Default::default() }, 1, &Silent).unwrap().training;
    assert!(training.errors.median < training.pca_errors.median, "{training:?}");
}

#[test]
fn the_same_seed_gives_the_same_weights_on_any_threads() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, three] = [1, 3].map(|threads| pool(threads).install(|| trained(&bumps(300), 50, &Silent).unwrap().vae));
    assert_eq!(one, three);
}

#[test]
fn spectra_of_one_shape_give_that_shape() {
    let spectra = Array2::from_shape_fn((40, K.len()), |(row, bin)| (1.0 + row as f64) * K[bin]);
    assert!(trained(&spectra, 200, &Silent).unwrap().training.errors.worst < 0.01);
}

#[test]
fn bad_spectra_are_refused_and_a_monitor_can_cancel() {
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        let mut spectra = bumps(30);
        spectra[[4, 2]] = bad;
        assert!(matches!(trained(&spectra, 1, &Silent), Err(VaeError::BadPower { spectrum: 4, bin: 2, .. })));
    }
    assert!(matches!(trained(&bumps(19), 1, &Silent), Err(VaeError::TooFewSpectra { found: 19, .. })));

    struct Impatient;
    impl Monitor for Impatient {
        fn cancelled(&self) -> bool {
            true
        }
    }
    assert!(matches!(trained(&bumps(30), 1, &Impatient), Err(VaeError::Cancelled(_))));
}
