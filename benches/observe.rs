//! The two stages of the smallest preset, with a sixth, a third and half of the stations.

use std::sync::Arc;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use spinflip_observe::{CubeJob, DeepJob, Observation, Preset};
use spinflip_sim::ska_low_aa_star;
use spinflip_tasks::{Silent, run};

fn stages(criterion: &mut Criterion) {
    for stride in [6, 3, 2] {
        let mut layout = ska_low_aa_star();
        layout.stations = layout.stations.into_iter().step_by(stride).collect();
        let mut group = criterion.benchmark_group(format!("observe/{} stations", layout.stations.len()));
        let observation = Observation::new(layout, None, Preset::Demo.settings(), 1).unwrap();
        let deep = || run(&DeepJob::new(&observation, Arc::new(Silent)).unwrap(), &Silent).unwrap();
        let (sources, signal) = (deep().sources(), observation.light_cone(&Silent).unwrap());
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.bench_function("deep image and catalogue", |bencher| bencher.iter(deep));
        group.bench_function("cubes", |bencher| {
            bencher.iter(|| run(&CubeJob::new(&observation, &sources, signal.clone()).unwrap(), &Silent).unwrap());
        });
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
