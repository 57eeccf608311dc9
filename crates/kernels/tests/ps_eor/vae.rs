//! ps_eor's decoder, its spectra and its covariances.

use std::f64::consts::{PI, TAU};

use ndarray::{Array1, Array2, Axis, aview1};
use serde::Deserialize;
use spinflip_cosmology::{Cosmology, redshift_of};
use spinflip_kernels::vae::{Geometry, Vae, VaeKernel};
use spinflip_kernels::{Context, Cov, Factor, Matrices};

use crate::read;

const CHANNELS: usize = 64;
const WIDTH_MHZ: f64 = 0.125;

#[derive(Deserialize)]
struct Decoded {
    latent: [f64; 2],
    delta2: Vec<f64>,
    baselines: Vec<f64>,
    covariances: Vec<Vec<f64>>,
}

fn fixture() -> (Vae, Vec<Decoded>) {
    let vae = Vae::from_json(&read("fixtures/kernels/ps_eor_decoder.json")).unwrap();
    (vae, serde_json::from_str(&read("fixtures/kernels/ps_eor_decoded.json")).unwrap())
}

fn freq_mhz(channel: f64) -> f64 {
    138.0 + WIDTH_MHZ * channel
}

fn distance_mpc_h(channel: f64) -> f64 {
    Cosmology::planck15().comoving_distance_mpc_h(redshift_of(1e6 * freq_mhz(channel)))
}

fn largest_difference(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

/// The quadratic spline through the points, with a knot midway between each inner pair.
fn spline(x: &[f64], y: &[f64]) -> impl Fn(f64) -> f64 + use<> {
    let knots: Vec<f64> = x[1..x.len() - 1].windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect();
    let basis = move |x: f64| -> Array1<f64> {
        [1.0, x, x * x].into_iter().chain(knots.iter().map(|knot| (x - knot).max(0.0).powi(2))).collect()
    };
    let design = Array2::from_shape_fn((x.len(), x.len()), |(row, column)| basis(x[row])[column]);
    let mut weights = design.t().dot(&aview1(y));
    Factor::of(design.t().dot(&design).view()).unwrap().solve(weights.view_mut().insert_axis(Axis(1)));
    move |x| basis(x).dot(&weights)
}

#[test]
fn its_weights_decode_to_its_spectra() {
    let (vae, cases) = fixture();
    for case in cases {
        let ratios = &aview1(&vae.decoded(case.latent)) / &aview1(&case.delta2);
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-12), "{ratios}");
    }
}

/// ps_eor interpolates by a spline with no limit on the slope, takes exact distances, and sums 128 modes that reach
/// twice the Nyquist wavenumber. Those choices are all that lies between the two kernels.
#[test]
fn its_quadrature_of_our_decoded_spectra_gives_its_covariances() {
    let (vae, cases) = fixture();
    let lags: Vec<f64> = (0..CHANNELS).map(|channel| distance_mpc_h(0.0) - distance_mpc_h(channel as f64)).collect();
    let (step, k_perp_per_wavelength) = (PI * 63.0 / lags[63] / 64.0, TAU / distance_mpc_h(31.5));
    let logarithms = |values: &[f64]| values.iter().map(|value| value.ln()).collect::<Vec<_>>();
    for case in cases {
        let ln_delta2 = spline(&logarithms(vae.k_h_mpc()), &logarithms(&vae.decoded(case.latent)));
        let covariance = |baseline: f64, lag: f64| -> f64 {
            let term = |mode: u32| {
                let k_parallel = step * f64::from(mode);
                let k = k_parallel.hypot(baseline * k_perp_per_wavelength);
                let weight = if mode == 0 || mode == 127 { 0.5 } else { 1.0 };
                weight * ln_delta2(k.ln()).exp() / k.powi(3) * (k_parallel * lag).cos()
            };
            (0..128).map(term).sum()
        };
        let largest = case.baselines.iter().map(|&baseline| covariance(baseline, 0.0)).fold(0.0, f64::max);
        for (&baseline, expected) in case.baselines.iter().zip(&case.covariances) {
            let found: Vec<f64> = lags.iter().map(|&lag| covariance(baseline, lag) / largest).collect();
            let difference = largest_difference(&found, expected);
            assert!(difference < 1e-5, "{difference} at {:?} on {baseline}", case.latent);
        }
    }
}

#[test]
fn our_kernel_gives_its_covariances_where_no_slope_is_limited() {
    let (vae, cases) = fixture();
    let points: Vec<f64> = (0..CHANNELS).map(|channel| freq_mhz(channel as f64)).collect();
    for case in &cases[..2] {
        let geometry = Geometry {
            mpc_per_mhz: (distance_mpc_h(0.0) - distance_mpc_h(63.0)) / (63.0 * WIDTH_MHZ),
            k_perp_per_wavelength: TAU / distance_mpc_h(31.5),
            // Half the width takes in the same modes.
            channel_width_mhz: 0.5 * WIDTH_MHZ,
            reference_baseline: case.baselines[0],
        };
        let cov = Cov::new(VaeKernel::new(vae.clone(), geometry).unwrap());
        let contexts: Vec<Context> = case.baselines.iter().copied().map(Context::at_baseline).collect();
        let mut matrices = Matrices::new(&cov, &points, &contexts).unwrap();
        for (group, expected) in case.covariances.iter().enumerate() {
            let found = matrices.values(&[1.0, case.latent[0], case.latent[1]], group).unwrap();
            let difference = largest_difference(found, expected) / expected[0];
            assert!(difference < 0.007, "{difference} at {:?} in group {group}", case.latent);
        }
    }
}
