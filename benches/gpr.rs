//! The steps of an ML-GPR fit, on the usual cube and on flagged and odd ones.

use criterion::{Criterion, criterion_group, criterion_main};
use spinflip_gpr::mock::MockSettings;
use spinflip_gpr::{BandPowers, FitSettings, KernelSpectrum, MarginalLikelihood, Model, Night, Observation};
use spinflip_samplers::{Control, Method, Model as _, sample};
use spinflip_tasks::Silent;

fn cubes() -> [(&'static str, MockSettings); 3] {
    let usual = MockSettings::default();
    [
        ("64 channels", usual.clone()),
        ("64 channels, 7 flagged", MockSettings { flagged: vec![9, 10, 23, 40, 41, 42, 57], ..usual.clone() }),
        ("101 channels, uneven weights", MockSettings { channels: 101, cell_scatter_dex: 0.3, umax: 400.0, ..usual }),
    ]
}

fn steps(criterion: &mut Criterion) {
    let settings = FitSettings::default();
    for (name, mock) in cubes() {
        let mut group = criterion.benchmark_group(format!("gpr/{name}"));
        group.sample_size(10);
        let drawn = mock.draw(1).unwrap();
        let night = Night { data: drawn.data, noise: Some(drawn.noise) };
        let observe = || Observation::new(night.clone(), &spinflip_pspec::Settings::default(), None).unwrap();
        group.bench_function("noise model", |bencher| bencher.iter(observe));

        let observation = observe();
        for model in ["analytic", "alpha-noise"] {
            let likelihood =
                MarginalLikelihood::new(&observation, &Model::built_in(model).unwrap(), &settings).unwrap();
            let posterior = sample(&likelihood, &Method::Map.into(), 1, Control::default()).unwrap();
            // Each call has new parameters, as in a sampler, so that no kernel's values can be reused.
            let (mut scratch, mut indices) = (likelihood.scratch(), (0..posterior.samples.len()).cycle());
            group.bench_function(format!("{model} likelihood"), |bencher| {
                bencher.iter(|| {
                    likelihood.ln_likelihood(posterior.samples.theta(indices.next().unwrap()), &mut scratch).unwrap()
                })
            });
            group.bench_function(format!("{model}, {} draws with their spectra", settings.draws), |bencher| {
                bencher.iter(|| {
                    KernelSpectrum::new(&observation, &likelihood, &posterior.samples, &settings, 1, &Silent).unwrap()
                })
            });
            group.bench_function(format!("{model} band powers"), |bencher| {
                bencher.iter(|| BandPowers::new(&observation, &likelihood, &posterior.best, &Silent).unwrap())
            });
        }
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
