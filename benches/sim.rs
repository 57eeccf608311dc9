//! The measurement equation on the workload of `peers/matvis_peer.py`: 307 stations, 3,000 point sources within
//! 4° of the phase centre, 64 channels and 3 times. Throughput is in source-visibilities.

use std::f64::consts::TAU;
use std::hint::black_box;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use spinflip_radio::source::{Source, Spectrum};
use spinflip_radio::visibility::TangentPlane;
use spinflip_sim::{BeamKind, Rotation, Settings, Simulator, ska_low_aa_star};

const STEPS: usize = 3;

fn sources(settings: &Settings, count: usize) -> Vec<Source> {
    let (plane, mut random) = (TangentPlane::new(settings.track.centre()), spinflip_tasks::stream(1, "sky", 0));
    let source = |_| {
        let n: f64 = random.random_range(4f64.to_radians().cos()..1.0);
        let ((sin, cos), radius) = (random.random_range(0.0..TAU).sin_cos(), (1.0 - n * n).sqrt());
        let index = -0.8 + 0.2 * random.sample::<f64, _>(StandardNormal);
        let spectrum = Spectrum::power_law(0.01 / random.random_range(1e-3..1.0), 200e6, index);
        Source { position: plane.position([radius * sin, radius * cos, n]), spectrum, shape: None }
    };
    (0..count).map(source).collect()
}

fn visibilities(criterion: &mut Criterion) {
    let mut all = Settings::default();
    (all.track.steps, all.track.hours) = (STEPS, 6.0);
    let (mut airy, mut rotated) = (all.clone().without_errors(), all.clone());
    (airy.beam.kind, rotated.beam.rotation) = (BeamKind::Airy, Rotation::Random);
    let points = sources(&all, 3000);
    let gaussians: Vec<_> = sources(&all, 300).into_iter().map(|source| source.with_shape(60.0, 30.0, 20.0)).collect();

    let mut group = criterion.benchmark_group("sim");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, settings, sources, threads) in [
        ("airy/1-thread", &airy, &points, 1),
        ("airy/2-threads", &airy, &points, 2),
        ("all-effects/1-thread", &all, &points, 1),
        ("all-effects/2-threads", &all, &points, 2),
        ("rotated/2-threads", &rotated, &points, 2),
        ("gaussians/2-threads", &airy, &gaussians, 2),
    ] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // As in the peer's timing, preparing the instrument and the sky counts.
        let run = || {
            let simulator = Simulator::new(ska_low_aa_star(), settings, 1).unwrap();
            let sky = simulator.sky(sources).unwrap();
            (0..STEPS)
                .into_par_iter()
                .for_each(|step| drop(black_box(simulator.observe(&simulator.snapshot(step), &sky))));
        };
        group.throughput(Throughput::Elements((307 * 306 / 2 * STEPS * settings.band.channels * sources.len()) as u64));
        group.bench_function(name, |bencher| bencher.iter(|| pool.install(run)));
    }
}

criterion_group!(benches, visibilities);
criterion_main!(benches);
