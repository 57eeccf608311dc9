//! Visibilities from matvis and pyuvdata.

use num_complex::Complex32;
use spinflip_radio::layout::{Layout, Origin};
use spinflip_radio::source::{Source, Spectrum};
use spinflip_radio::time::Utc;
use spinflip_sim::{BandSettings, BeamKind, Settings, Simulator};

use crate::rms;

fn fixture(name: &str) -> Vec<Vec<f64>> {
    let text = std::fs::read_to_string(format!("{}/../../fixtures/points/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.lines().skip(1).map(|line| line.split_whitespace().map(|word| word.parse().unwrap()).collect()).collect()
}

#[test]
fn six_points_match_matvis() {
    let enu_m = fixture("layout_enu.txt").into_iter().map(|row| [row[0], row[1], row[2]]);
    let mut settings = Settings::default().without_errors();
    (settings.track.mid_time, settings.track.hours, settings.track.steps) = (Utc::from_mjd(59_478.673_6).ok(), 5.0, 5);
    settings.band = BandSettings { start_mhz: 138.0, channels: 4, channel_khz: 2500.0 };
    settings.beam.kind = BeamKind::None;
    let simulator = Simulator::new(Layout::from_enu("points", Origin::ska_low(), enu_m), &settings, 0).unwrap();
    let source = |row: Vec<f64>| Source::point(row[0], row[1], Spectrum::power_law(row[2], 200e6, row[3]));
    let sky = simulator.sky(&fixture("sources.txt").into_iter().map(source).collect::<Vec<_>>()).unwrap();

    let mut pairs = Vec::new();
    for row in fixture("visibilities.txt") {
        let snapshot = simulator.snapshot_of(row[0] as usize, [[row[1] as usize, row[2] as usize]]);
        assert!(snapshot.rows()[0].uvw_m.iter().zip(&row[3..]).all(|(ours, theirs)| (ours - theirs).abs() < 0.01));
        let theirs = row[6..].chunks(2).map(|parts| Complex32::new(parts[0] as f32, parts[1] as f32));
        pairs.extend(simulator.predict(&snapshot, &sky).into_iter().zip(theirs));
    }
    let error = rms(pairs.iter().map(|(a, b)| (a - b).norm().into())) / rms(pairs.iter().map(|(_, b)| b.norm().into()));
    println!("{error:.2e}");
    assert!(error < 2e-3, "{error}");
}
