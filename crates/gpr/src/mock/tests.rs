use ndarray::{Array1, ArrayView2, s};
use spinflip_pspec::{Estimator, Settings, noise};

use super::*;

/// The mean of `V(ν + lag) V*(ν)`.
fn covariance(values: ArrayView2<Complex64>, lag: usize) -> f64 {
    let pairs = values.slice(s![lag.., ..]).into_iter().zip(values);
    pairs.map(|(later, earlier)| (later * earlier.conj()).re).sum::<f64>()
        / ((values.nrows() - lag) * values.ncols()) as f64
}

#[test]
fn the_signal_comes_back_with_its_spectrum_and_is_not_periodic() {
    let like = MockSettings::default().draw(0).unwrap().signal;
    let k_edges = Some("0.17,0.25,0.35,0.5,0.7,1".parse().unwrap());
    let estimator = Estimator::new(&like, &Settings { k_edges, ..Settings::default() }).unwrap();
    let (shape, draws) = (SignalShape::default(), 30);
    let (mut mean, mut across_band) = (Array1::zeros(5), 0.0);
    for seed in 0..draws {
        let signal =
            draw_signal(&like, &Default::default(), |k| shape.delta2_at(k), &mut stream(seed, "test", 0)).unwrap();
        mean += &(Array1::from(estimator.shell_means(estimator.power(signal.data_k()).view())) / draws as f64);
        across_band += covariance(signal.data_k(), 63) / covariance(signal.data_k(), 1) / draws as f64;
    }
    let ratios = mean / estimator.k().iter().map(|&k| shape.delta2_at(k)).collect::<Array1<f64>>();
    assert!((ratios.mean().unwrap() - 1.0).abs() < 0.02 && ratios.iter().all(|r| (r - 1.0).abs() < 0.05), "{ratios}");
    assert!(across_band.abs() < 0.1, "{across_band}");
}

#[test]
fn foregrounds_have_the_wedge_kernel_and_noise_has_its_sefd() {
    let settings = MockSettings {
        umin: 240.0,
        fov_deg: 30.0,
        pixels: 300,
        channels: 32,
        beam: "none".into(),
        ..Default::default()
    };
    let mock = MockSettings { mix_fraction: 1.0, ..settings }.draw(1).unwrap();
    let mixing_us = 0.034 + 0.14_f64.sin() * 245.0 / 139.9375;
    for lag in [0, 16, 31] {
        let expected = (-0.5 * (0.125 * lag as f64 * mixing_us).powi(2)).exp();
        let found = covariance(mock.foregrounds.data_k(), lag) / MockSettings::default().foreground_rms_k.powi(2);
        assert!((found - expected).abs() < 0.06, "lag {lag}: {found} against {expected}");
    }
    assert!((noise::sefd_jy(&mock.noise).unwrap().unwrap() / 2500.0 - 1.0).abs() < 0.01);
}

#[test]
fn nights_share_the_sky_and_flags_remove_channels_from_the_same_cube() {
    let whole = MockSettings { channels: 16, umax: 120.0, beam_on_foregrounds: true, ..Default::default() };
    let flagged = MockSettings { flagged: vec![3, 4], ..whole.clone() }.draw(5).unwrap();
    let nights = whole.draw_nights(2, 5).unwrap();
    assert_eq!(flagged.data.data_k().row(3), nights[0].data.data_k().row(5));
    assert_eq!((&nights[0].signal, &nights[0].foregrounds), (&nights[1].signal, &nights[1].foregrounds));
    assert_ne!(nights[0].data, nights[1].data);
    assert!(MockSettings { flagged: vec![16], ..whole }.draw(5).unwrap_err().to_string().contains("flagged"));
}

#[test]
fn each_systematic_adds_the_variance_that_it_states() {
    let clean = MockSettings { channels: 32, ..Default::default() };
    let base = clean.draw(2).unwrap();
    let (foregrounds, noise) = (covariance(base.foregrounds.data_k(), 0), covariance(base.noise.data_k(), 0));
    let none = Systematics::default();
    let cases = [
        (Systematics { gain_error: 1e-3, ..none }, 1e-6 * foregrounds),
        (Systematics { ripple: 0.01, ..none }, 0.5e-4 * foregrounds),
        (Systematics { excess: 2.0, ..none }, 2.0 * noise),
        (Systematics { source: 0.1, ..none }, (0.1 * clean.foreground_rms_k).powi(2)),
    ];
    for (systematics, expected) in cases {
        let mock = MockSettings { systematics, ..clean.clone() }.draw(2).unwrap();
        let added = covariance((&mock.foregrounds.data_k() - &base.foregrounds.data_k()).view(), 0);
        assert!((added / expected - 1.0).abs() < 0.2, "{systematics:?}: {added} against {expected}");
    }
}

#[test]
fn a_setting_that_is_not_a_number_is_refused_by_name() {
    let usual = toml::Table::try_from(MockSettings::default()).unwrap();
    for part in ["", "signal", "systematics"] {
        let own = usual.get(part).and_then(toml::Value::as_table).unwrap_or(&usual);
        for name in own.iter().filter(|(_, value)| value.is_float()).map(|(name, _)| name) {
            let key = format!("{part}.{name}").trim_start_matches('.').to_owned();
            let error = toml::from_str::<MockSettings>(&format!("{key} = nan")).unwrap().draw(1).unwrap_err();
            assert!(error.to_string().contains(&key), "{key}: {error}");
        }
    }
}

#[test]
fn varied_settings_are_valid_and_differ() {
    let all: Vec<MockSettings> = (0..50).map(MockSettings::varied).collect();
    assert!(all.iter().all(|settings| settings.check().is_ok()));
    assert!(
        all.iter().any(|settings| settings.flagged.is_empty()) && all.iter().any(|settings| settings.flagged.len() > 5)
    );
}
