//! Quoted errors against the scatter over seeds.

use ndarray::{Array1, Axis};
use spinflip_fourier::Window;
use spinflip_radio::cube::ImageWindow;

use super::*;
use crate::{Estimator, Settings, Spectra};

const DRAWS: u64 = 120;

/// The scatter over the rms quoted error, pooled over the bins, of the spherical, cylindrical and angular spectra.
fn scatter_over_error(draw: impl Fn(u64) -> Spectra) -> [f64; 3] {
    let draws: Vec<Spectra> = (0..DRAWS).map(draw).collect();
    let pooled = |part: &dyn Fn(&Spectra) -> [Vec<f64>; 2]| {
        let table = |which: usize| {
            let rows: Vec<Vec<f64>> = draws.iter().map(|spectra| part(spectra)[which].clone()).collect();
            Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
        };
        let ratios: Array1<f64> = table(0).var_axis(Axis(0), 1.0) / table(1).pow2().mean_axis(Axis(0)).unwrap();
        ratios.mean().unwrap().sqrt()
    };
    let flat = |array: &Array2<f64>| array.iter().copied().collect();
    [
        pooled(&|spectra| [spectra.spherical.delta2_mk2.clone(), spectra.spherical.delta2_err_mk2.clone()]),
        pooled(&|spectra| [flat(&spectra.cylindrical.power), flat(&spectra.cylindrical.power_err)]),
        pooled(&|spectra| [flat(&spectra.angular.power), flat(&spectra.angular.power_err)]),
    ]
}

/// With 120 draws of 8 correlated shells the spherical ratio is itself uncertain by 3%.
fn assert_honest(case: &str, ratios: [f64; 3]) {
    println!("{case}: scatter over error {ratios:.3?}");
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.1), "{case}: {ratios:?}");
}

#[test]
fn errors_hold_the_taper_the_beam_and_the_image_window() {
    let hann = Some(ImageWindow { name: "hann".into(), parameter: None, circular: true });
    let cases = [
        ("noise", 0.0, 1.0, None, Window::BlackmanHarris),
        ("sky", 1.0, 0.0, None, Window::Hann),
        ("both", 1.0, 0.02, None, Window::Boxcar),
        ("windowed sky", 1.0, 0.0, hann, Window::Hann),
    ];
    for (case, sky, noise, image_window, window) in cases {
        let mut like = blank(24);
        like.metadata.window = image_window;
        let estimator = Estimator::new(&like, &Settings { window, ..Settings::default() }).unwrap();
        let draw = |seed| {
            like.with_data(
                white_sky(&like, &Beam::SKA_LOW, seed).mapv(|value| sky * value) + thermal(&like, noise, seed),
            )
        };
        assert_honest(case, scatter_over_error(|seed| estimator.spectra(&draw(seed).unwrap()).unwrap()));
    }
}

#[test]
fn errors_hold_across_gaps() {
    let like = without_channels(&blank(32), &[5, 12, 13, 17, 22]);
    let estimator = Estimator::new(&like, &Settings::default()).unwrap();
    let draw = |seed| like.with_data(white_sky(&like, &Beam::SKA_LOW, seed) + thermal(&like, 0.01, seed)).unwrap();
    assert_honest("gaps", scatter_over_error(|seed| estimator.spectra(&draw(seed)).unwrap()));
}

#[test]
fn cross_spectra_have_no_noise_bias_and_errors_that_hold() {
    let like = blank(24);
    let estimator = Estimator::new(&like, &Settings::default()).unwrap();
    let excess = std::cell::Cell::new(0.0);
    let ratios = scatter_over_error(|seed| {
        let sky = like.with_data(white_sky(&like, &Beam::SKA_LOW, seed)).unwrap();
        let half = |index: u64| like.with_data(&sky.data_k() + thermal(&like, 0.03, 2 * seed + index)).unwrap();
        let cross = estimator.cross_spectra(&half(0), &half(1)).unwrap();
        let ratio = cross.cylindrical.power.sum() / estimator.ring_means(estimator.power(sky.data_k()).view()).sum();
        excess.set(excess.get() + (ratio - 1.0) / DRAWS as f64);
        cross
    });
    assert_honest("cross", ratios);
    assert!(excess.get().abs() < 0.02, "{excess:?}");
}

#[test]
fn expected_spectra_are_the_mean_and_scatter_of_drawn_ones() {
    let like = blank(24);
    let estimator = Estimator::new(&like, &Settings::default()).unwrap();
    let noise = estimator.white_noise_power(like.weights().unwrap().mapv(|weight| 1e-4 / weight).view());
    let sky_variance = Array2::from_elem(like.grid().shape(), estimator.footprint().sky_mean_square() / 1024.0);
    let (expected, _) = estimator.expected(estimator.white_noise_power(sky_variance.view()).view(), noise.view());
    let mut scores = Vec::new();
    for seed in 0..DRAWS {
        let values = white_sky(&like, &Beam::SKA_LOW, seed) + thermal(&like, 0.01, seed);
        let drawn = Array1::from(estimator.shell_means(estimator.power(values.view()).view()));
        scores.extend((drawn - aview1(&expected.delta2_mk2)) / aview1(&expected.delta2_err_mk2));
    }
    let scores = Array1::from(scores);
    assert!(scores.mean().unwrap().abs() < 0.15 && (scores.std(0.0) - 1.0).abs() < 0.1, "{}", scores.std(0.0));
}
