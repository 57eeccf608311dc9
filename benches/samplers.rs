//! Whole runs of each method, the sampler's own time for each call, and the gain from a second thread.

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use spinflip_samplers::problems::Problem;
use spinflip_samplers::{Control, FnModel, Method, Model, sample};

/// Times runs on `threads` threads. The throughput is in likelihood calls.
fn time_runs(criterion: &mut Criterion, name: &str, model: &impl Model, method: Method, threads: usize) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let run = || pool.install(|| sample(model, &method.into(), 1, Control::default()).unwrap());
    let mut group = criterion.benchmark_group("samplers");
    group.sample_size(10).throughput(Throughput::Elements(run().calls));
    group.bench_function(name, |bencher| bencher.iter(run));
}

/// These likelihoods take well under a microsecond, so nearly all of the time is the sampler's.
fn cheap_likelihoods(criterion: &mut Criterion) {
    for name in ["gauss8", "edge8", "eggbox2", "rosenbrock4", "loggamma10", "funnel6", "gauss30"] {
        time_runs(criterion, &format!("nested/{name}"), &Problem::named(name).unwrap(), Method::Nested, 1);
    }
    for method in [Method::Mcmc, Method::Map] {
        time_runs(criterion, &format!("{method}/gauss8"), &Problem::named("gauss8").unwrap(), method, 1);
    }
}

fn threads(criterion: &mut Criterion) {
    let problem = Problem::named("gauss8").unwrap();
    let slow = FnModel::new(problem.parameters().to_vec(), |theta| {
        let start = Instant::now();
        while start.elapsed() < Duration::from_micros(200) {}
        problem.ln_likelihood(theta, &mut ()).unwrap()
    });
    for threads in [1, 2] {
        time_runs(criterion, &format!("200 µs a call/{threads} threads"), &slow, Method::Nested, threads);
    }
}

criterion_group!(benches, cheap_likelihoods, threads);
criterion_main!(benches);
