//! The measurement equation written out in `f64`, one baseline and one source at a time.

use std::f64::consts::{FRAC_PI_2, LN_2, PI, TAU};

use num_complex::{Complex32, Complex64};
use proptest::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::coords::{Celestial, Enu};
use spinflip_radio::source::{Source, Spectrum};
use spinflip_radio::visibility::TangentPlane;
use spinflip_sim::{BeamKind, Rotation, Settings, Simulator, Snapshot};

use crate::{rms, thinned_array, with_channels};

fn wide(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

/// A station's voltage beam.
fn voltage(simulator: &Simulator, station: usize, seen: Enu, centre: Enu, wavelength_m: f64) -> Complex64 {
    let layout = &simulator.header().layout;
    let turn = Complex64::cis(-layout.stations[station].rotation_deg.to_radians());
    let phasors = layout.elements_m[0].iter().map(|&[east, north, _]| {
        let place = turn * Complex64::new(east, north);
        Complex64::cis(
            -TAU * (place.re * (seen.east - centre.east) + place.im * (seen.north - centre.north)) / wavelength_m,
        )
    });
    let element = |up: f64| (1.0 + up * up).sqrt() * (FRAC_PI_2 * up).sin();
    phasors.sum::<Complex64>() / layout.elements_m[0].len() as f64 * element(seen.up) / element(centre.up)
}

fn envelope(source: &Source, plane: &TangentPlane, uvw: [f64; 3]) -> f64 {
    let Some(shape) = source.shape else { return 1.0 };
    let baseline = Celestial([0, 1, 2].map(|i| (0..3).map(|axis| uvw[axis] * plane.axes()[axis][i]).sum()));
    let [u, v, _] = TangentPlane::new(source.position).axes().map(|axis| baseline.dot(axis));
    let turned = Complex64::new(v, u) * Complex64::cis(-shape.position_angle_rad);
    (-PI * PI / (4.0 * LN_2) * ((shape.major_rad * turned.re).powi(2) + (shape.minor_rad * turned.im).powi(2))).exp()
}

fn direct(simulator: &Simulator, snapshot: &Snapshot, sources: &[Source], channel: usize) -> Vec<Complex64> {
    let (header, frame, step) = (simulator.header(), snapshot.frame(), snapshot.step());
    let (plane, freq_hz) = (TangentPlane::new(simulator.track().centre()), header.freq_hz[channel]);
    let (wavelength_m, gains) = (SPEED_OF_LIGHT_M_S / freq_hz, simulator.gains().unwrap());
    let mut values = vec![Complex64::ZERO; snapshot.rows().len()];
    for source in sources {
        let lmn @ [l, m, n] = plane.lmn(source.position);
        let seen = frame.to_enu(lmn);
        if seen.up <= 0.0 {
            continue;
        }
        let jones = header.layout.stations.iter().enumerate().map(|(p, station)| {
            let phase = simulator.ionosphere().unwrap().phase_rad(
                station.enu_m,
                seen,
                simulator.track().offset_s(step),
                freq_hz,
            );
            let beam = voltage(simulator, p, seen, frame.to_enu([0.0, 0.0, 1.0]), wavelength_m);
            wide(gains.in_time(p, step)) * wide(gains.bandpass(p, channel)) * beam * Complex64::cis(phase)
        });
        let (jones, flux_jy): (Vec<_>, _) = (jones.collect(), source.spectrum.flux_jy(freq_hz));
        for (value, row) in values.iter_mut().zip(snapshot.rows()) {
            let uvw @ [u, v, w] = row.uvw_m.map(|x| x / wavelength_m);
            let fringe = Complex64::cis(TAU * (u * l + v * m + w * (n - 1.0)));
            *value += jones[row.stations[0]]
                * jones[row.stations[1]].conj()
                * flux_jy
                * envelope(source, &plane, uvw)
                * fringe;
        }
    }
    values
}

/// The rms error of the fast path in some channels, over the rms visibility.
fn error(simulator: &Simulator, snapshot: &Snapshot, sources: &[Source], channels: &[usize]) -> f64 {
    let fast = simulator.corrupt(snapshot, &simulator.sky(sources).unwrap());
    let pairs: Vec<_> = channels
        .iter()
        .flat_map(|&channel| direct(simulator, snapshot, sources, channel).into_iter().zip(fast.column(channel)))
        .collect();
    rms(pairs.iter().map(|&(slow, &fast)| (slow - wide(fast)).norm())) / rms(pairs.iter().map(|pair| pair.0.norm()))
}

/// Inner and unattenuated outer sources, with Gaussians and negative fluxes among them.
fn mixed_sky(settings: &Settings, stride: usize) -> Vec<Source> {
    let sky = spinflip_sim::SkySettings { outer_scale: 1.0, ..settings.sky };
    let patches = sky.draw(settings.track.centre(), 5).unwrap();
    let vary = |(index, source): (usize, &Source)| match index % 11 {
        0 => source.clone().with_shape(20.0 + index as f64, 10.0 * (index % 3) as f64, 7.0 * index as f64),
        1 => Source { spectrum: source.spectrum.clone().scaled(-1.0), ..source.clone().with_shape(300.0, 90.0, 30.0) },
        2 => Source { spectrum: Spectrum::Samples(vec![(138e6, -0.1), (146e6, 0.1)]), ..source.clone() },
        _ => source.clone(),
    };
    patches.sources().step_by(stride).enumerate().map(vary).collect()
}

#[test]
fn the_fast_path_matches_a_direct_sum_with_every_effect_on() {
    for (rotation, scale, channel_khz) in
        [(Rotation::None, 0.01, 125.0), (Rotation::Random, 0.01, 125.0), (Rotation::Random, 0.1, 3000.0)]
    {
        let mut settings = with_channels(30);
        (settings.beam.rotation, settings.ionosphere.scale, settings.band.channel_khz) = (rotation, scale, channel_khz);
        let simulator = Simulator::new(thinned_array(6), &settings, 3).unwrap();
        let error = error(&simulator, &simulator.snapshot(1), &mixed_sky(&settings, 15), &[0, 27]);
        println!("{rotation:?}, {scale}: {error:.1e}");
        assert!(error < 2e-6, "{error} with {rotation:?} and {scale}");
    }
}

#[test]
fn a_round_gaussian_at_or_near_the_centre_falls_as_its_formula() {
    let mut settings = with_channels(1).without_errors();
    (settings.beam.kind, settings.band.start_mhz) = (BeamKind::None, 50.0);
    let simulator = Simulator::new(thinned_array(1), &settings, 1).unwrap();
    let snapshot = simulator.snapshot(2);
    for dec_deg in [-30.0, -30.0001] {
        let source = Source::point(0.0, dec_deg, Spectrum::power_law(1.0, 1e8, 0.0)).with_shape(6480.0, 6480.0, 0.0);
        let values = simulator.predict(&snapshot, &simulator.sky([&source]).unwrap());
        for (row, value) in snapshot.rows().iter().zip(&values) {
            let wavelengths = row.uvw_m[0].hypot(row.uvw_m[1]) * 50e6 / SPEED_OF_LIGHT_M_S;
            let expected = (-(PI * 1.8f64.to_radians() * wavelengths).powi(2) / (4.0 * LN_2)).exp();
            assert!((f64::from(value.norm()) - expected).abs() < 2e-6);
        }
        assert!(values.iter().filter(|value| value.norm() > 0.1).count() > 100);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default()
    })]

    /// In any order, reversed, repeated and with autocorrelations.
    #[test]
    fn any_choice_of_baselines_matches(baselines in prop::collection::vec([0..62usize, 0..62usize], 1..150)) {
        let settings = with_channels(1);
        let simulator = Simulator::new(thinned_array(5), &settings, 3).unwrap();
        let snapshot = simulator.snapshot_of(7, baselines);
        prop_assert!(error(&simulator, &snapshot, &mixed_sky(&settings, 500), &[0]) < 1e-5);
    }
}
