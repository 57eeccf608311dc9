//! The gridder on SKA-Low's baselines, with the two images of `peers/ducc0_peer.py`. Throughput is in samples.

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use num_complex::Complex32;
use spinflip_imaging::{Coverage, Gridder};
use spinflip_radio::cube::Field;
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::UvwFrame;
use spinflip_sim::{Settings, ska_low_aa_star};

/// Every baseline at times that span four hours about transit.
fn track(snapshots: u32) -> Vec<[f64; 3]> {
    let (layout, centre) = (ska_low_aa_star(), Settings::default().track.centre());
    let mut uvw_m = Vec::new();
    for snapshot in 0..snapshots {
        let time = Utc::from_mjd(59478.6742 + (f64::from(snapshot) / f64::from(snapshots - 1) - 0.5) / 6.0).unwrap();
        let frame = UvwFrame::new(&layout.origin, centre, time, 0.0);
        let stations: Vec<_> = layout.stations.iter().map(|station| frame.uvw_m(station.enu_m)).collect();
        for (index, first) in stations.iter().enumerate() {
            uvw_m.extend(stations[index + 1..].iter().map(|second| [0, 1, 2].map(|axis| second[axis] - first[axis])));
        }
    }
    uvw_m
}

fn gridding(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("imaging");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, pixels, arcsec, channels, snapshots) in [("cube", 512, 32.0_f64, 1, 36), ("wide", 2048, 16.0, 64, 2)] {
        let (uvw_m, field) = (track(snapshots), Field { pixels, pixel_rad: (arcsec / 3600.0).to_radians() });
        let freq_hz: Vec<f64> = (0..channels).map(|channel| 138e6 + 125e3 * f64::from(channel)).collect();
        let coverage = Coverage { uvw_m: &uvw_m, freq_hz: &freq_hz };
        let (values, image) = (vec![Complex32::ONE; coverage.samples()], ndarray::Array2::ones((pixels, pixels)));
        group.throughput(Throughput::Elements(values.len() as u64));
        for (accuracy, threads) in [(1e-4, 1), (1e-4, 2), (1e-6, 1)] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let (gridder, name) = (Gridder::new(field, accuracy).unwrap(), format!("{name}/{accuracy:e}/{threads}"));
            group.bench_function(format!("grid/{name}"), |bencher| {
                bencher.iter(|| pool.install(|| gridder.grid(coverage, &[&values])));
            });
            group.bench_function(format!("degrid/{name}"), |bencher| {
                bencher.iter(|| pool.install(|| gridder.degrid(coverage, image.view())));
            });
        }
    }
}

criterion_group!(benches, gridding);
criterion_main!(benches);
