//! Whole fits of the global signal, on the paper's night and on larger and less regular ones.

use std::hint::black_box;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use rand::RngExt;
use spinflip_global::fit::{FitSettings, Likelihood, Watch, fit};
use spinflip_global::sky::{ModelFiles, ModelSettings, Schedule, SimulationSettings, Systematic};
use spinflip_radio::spectra::Spectra;
use spinflip_tasks::{Silent, stream};

/// `data` with one cell in twenty flagged.
fn flagged(data: &Spectra) -> Spectra {
    let mut rng = stream(1, "flags", 0);
    let weights = data.weights().mapv(|weight| if rng.random_bool(0.05) { 0.0 } else { weight });
    Spectra::weighted(data.grid().clone(), data.temperature_k().to_owned(), weights).unwrap()
}

fn fits(criterion: &mut Criterion) {
    let paper = SimulationSettings { systematics: vec![Systematic::default()], ..Default::default() };
    let on = |schedule| SimulationSettings { schedule, ..paper.clone() };
    let regions = ModelSettings { index_map: Some("synthetic".into()), ..Default::default() };
    let mut group = criterion.benchmark_group("global_fit");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, simulation, has_flags) in [
        ("paper", paper.clone(), false),
        ("clean", SimulationSettings::default(), false),
        ("flagged", paper.clone(), true),
        ("10x channels", on(Schedule { channel_mhz: 0.1, ..paper.schedule }), false),
        ("10x times", on(Schedule { bins: 240, bin_min: 1.5, ..paper.schedule }), false),
        ("25 regions", SimulationSettings { model: regions, ..paper.clone() }, false),
    ] {
        let night = simulation.simulate(ModelFiles::default(), 1, &Silent).unwrap();
        let data = if has_flags { flagged(&night.data) } else { night.data };
        for likelihood in [Likelihood::Standard, Likelihood::Se, Likelihood::Auto] {
            let settings = FitSettings::from(likelihood);
            group.bench_function(format!("{likelihood}/{name}"), |bencher| {
                bencher.iter(|| {
                    fit(black_box(&data), Some(night.observation.template()), &settings, 1, Watch::default()).unwrap()
                });
            });
        }
    }
    group.finish();
}

criterion_group!(benches, fits);
criterion_main!(benches);
