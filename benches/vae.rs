//! Training on 5,000 spectra of 20 points with the paper's network, as ps_eor is timed.

use std::time::Instant;

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::{Array1, Array2};
use rand::RngExt;
use spinflip_kernels::vae::{Optimiser, TrainSettings, TrainingSet, train};
use spinflip_tasks::{Silent, stream};

fn epoch(criterion: &mut Criterion) {
    let k = Array1::<f64>::geomspace(0.04, 2.0, 20).unwrap();
    let (mut delta2, mut rng) = (Array2::zeros((5000, k.len())), stream(1, "spectra", 0));
    for mut spectrum in delta2.outer_iter_mut() {
        let (slope, curve) = (rng.random_range(0.2..1.6), rng.random_range(-0.25..0.05));
        spectrum.assign(&(&k / 0.3).mapv(|x| x.powf(slope + curve * x.ln())));
    }
    let set = TrainingSet { k_h_mpc: k.as_slice().unwrap(), delta2: delta2.view(), redshift: None, source: "toys" };
    let mut benches = criterion.benchmark_group("vae epoch");
    benches.sample_size(10);
    for (name, optimiser) in [("adagrad", Optimiser::Adagrad), ("adam", Optimiser::Adam)] {
        // One iteration is one epoch of a single run, whose set-up and final errors are counted too.
        benches.bench_function(name, |bencher| {
            bencher.iter_custom(|epochs| {
                let settings = TrainSettings { epochs: epochs as usize, optimiser, ..Default::default() };
                let started = Instant::now();
                train(&set, &settings, 1, &Silent).unwrap();
                started.elapsed()
            });
        });
    }
}

criterion_group!(benches, epoch);
criterion_main!(benches);
