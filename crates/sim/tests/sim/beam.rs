//! The shapes of the beams.

use spinflip_radio::source::{Source, Spectrum};
use spinflip_radio::visibility::TangentPlane;
use spinflip_sim::{BeamKind, Rotation, Simulator};

use crate::{thinned_array, with_channels};

/// The width at half power and the first null in degrees, and the first sidelobe, averaged around the zenith.
fn shape_at_zenith(kind: BeamKind) -> (f64, f64, f64) {
    let mut settings = with_channels(1).without_errors();
    (settings.track.dec_deg, settings.track.steps, settings.band.start_mhz) = (-26.94, 1, 142.0);
    settings.beam.kind = kind;
    let simulator = Simulator::new(thinned_array(100), &settings, 0).unwrap();
    let ring = |hundredths: u32| {
        let (radius, n) = (f64::from(hundredths) / 100.0).to_radians().sin_cos();
        let directions =
            (0..12).map(|k| f64::from(15 * k).to_radians().sin_cos()).map(|(s, c)| [radius * s, radius * c, n]);
        f64::from(simulator.beam_power(&[0], &directions.collect::<Vec<_>>()).mean().unwrap())
    };
    let profile: Vec<f64> = (0..650).map(ring).collect();
    assert!((profile[0] - 1.0).abs() < 1e-6);
    let below = profile.iter().position(|&power| power < 0.5).unwrap();
    let half = below as f64 - (0.5 - profile[below]) / (profile[below - 1] - profile[below]);
    let null = profile.windows(2).position(|pair| pair[1] > pair[0]).unwrap_or(profile.len());
    (half / 50.0, null as f64 / 100.0, profile[null..].iter().copied().fold(0.0, f64::max))
}

#[test]
fn the_beams_have_the_published_width_null_and_sidelobe() {
    for kind in [BeamKind::Station, BeamKind::Airy] {
        let shape @ (width_deg, null_deg, sidelobe) = shape_at_zenith(kind);
        println!("{kind:?}: {shape:.4?}");
        assert!((width_deg - 3.26).abs() < 0.025 && (null_deg - 3.87).abs() < 0.035, "{shape:?}");
        assert!((0.016..0.019).contains(&sidelobe), "{shape:?}");
    }
    assert!((shape_at_zenith(BeamKind::Gaussian).0 - 3.26).abs() < 0.025);
}

#[test]
fn the_station_beam_widens_at_low_elevation_and_low_frequency() {
    let mut settings = with_channels(64).without_errors();
    settings.track.steps = 9;
    let simulator = Simulator::new(thinned_array(100), &settings, 0).unwrap();
    let [early, transit] = [0, 4].map(|step| simulator.beam_power(&[step], &[[0.03, 0.0, 0.9991f64.sqrt()]]));
    assert!(early[[0, 0]] > 1.05 * transit[[0, 0]] && transit[[0, 0]] > 1.05 * transit[[0, 63]]);
}

#[test]
fn the_average_beam_is_what_a_source_loses_over_the_track() {
    for rotation in [Rotation::None, Rotation::Random] {
        let mut settings = with_channels(2).without_errors();
        (settings.track.steps, settings.track.hours, settings.beam.rotation) = (200, 3.0, rotation);
        // Off transit, so that the beam differs to the east and the west.
        settings.track.mid_time = "2021-09-21T14:00".parse().ok();
        let simulator = Simulator::new(thinned_array(10), &settings, 0).unwrap();
        let lmn = [0.02, 0.01, 0.9995f64.sqrt()];
        let position = TangentPlane::new(simulator.track().centre()).position(lmn);
        let sky =
            simulator.sky([&Source { position, spectrum: Spectrum::power_law(1.0, 1e8, 0.0), shape: None }]).unwrap();
        let seen =
            |step| simulator.predict(&simulator.snapshot(step), &sky).column(1).mapv(|v| v.norm()).mean().unwrap();
        let mean = (0..200).map(seen).sum::<f32>() / 200.0;
        let images = simulator.average_beam(8, 0.01);
        assert!((images[[1, 5, 2]] / mean - 1.0).abs() < 1e-3, "{} and {mean}", images[[1, 5, 2]]);
        assert!((images[[1, 5, 6]] / mean - 1.0).abs() > 5e-3 && (images[[1, 4, 4]] - 1.0).abs() < 1e-6);
    }
}
