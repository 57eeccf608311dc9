//! One likelihood call and one posterior, on a cube like the SKA-Low paper's: ten bins of baseline length.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use ndarray::Array2;
use rand::RngExt;
use spinflip_kernels::vae::{Geometry, Vae, VaeKernel};
use spinflip_kernels::{Conditional, Context, Cov, Group, LengthScale, Likelihood, Scatter, Shape, Stationary};
use spinflip_tasks::stream;

const GROUPS: u32 = 10;
const FLAGGED: [u32; 7] = [5, 13, 14, 30, 41, 42, 57];

fn band(channels: u32, flagged: &[u32]) -> Vec<f64> {
    (0..channels)
        .filter(|channel| !flagged.contains(channel))
        .map(|channel| 138.0 + 0.125 * f64::from(channel))
        .collect()
}

fn columns(points: usize, count: usize) -> Array2<f64> {
    let mut rng = stream(1, "columns", 0);
    Array2::from_shape_simple_fn((points, count), || rng.random_range(-0.01..0.01))
}

/// The paper's Analytic model, or with `learnt` its αNoise model, and a point in it.
fn model(learnt: bool) -> (Cov, Vec<f64>) {
    let wedge = Stationary::new(Shape::SquaredExponential).length(LengthScale::Wedge { centre_mhz: 142.0 });
    let foreground = (Cov::from(Shape::SquaredExponential) + wedge.into()).named("foreground");
    let mut theta = vec![0.6, 100.0, 0.4, 0.14, 0.034, 1e-5, 0.3];
    if !learnt {
        return (foreground + Shape::Matern(0.5).into(), theta);
    }
    let geometry =
        Geometry { mpc_per_mhz: 12.0, k_perp_per_wavelength: 1e-3, channel_width_mhz: 0.125, reference_baseline: 60.0 };
    theta.push(-0.5);
    (foreground + VaeKernel::new(Vae::built_in(9.0).unwrap(), geometry).unwrap().into(), theta)
}

fn likelihood(criterion: &mut Criterion) {
    let bands = [64, 51, 100, 257].map(|channels| (channels.to_string(), band(channels, &[])));
    let mut benches = criterion.benchmark_group("likelihood");
    for (size, points) in bands.into_iter().chain([("64 less 7".into(), band(64, &FLAGGED))]) {
        let scatter = Scatter::from_columns(columns(points.len(), 2 * points.len()).view()).unwrap();
        let group = |index| Group {
            context: Context::at_baseline(60.0 + 20.0 * f64::from(index)),
            noise_variance: vec![6e-5; points.len()],
            scatter: scatter.clone(),
        };
        for (name, learnt) in [("analytic", false), ("alpha-noise", true)] {
            let (cov, mut theta) = model(learnt);
            let likelihood = Likelihood::new(&cov, &points, (0..GROUPS).map(group).collect()).unwrap();
            let mut scratch = likelihood.scratch();
            benches.bench_function(BenchmarkId::new(name, &size), |bencher| {
                bencher.iter(|| {
                    // Every parameter moves, so that no kernel can reuse its values.
                    theta.iter_mut().for_each(|value| *value *= 1.0 + 1e-12);
                    likelihood.ln_likelihood(black_box(&theta), 0.97, &mut scratch).unwrap()
                });
            });
        }
    }
}

fn one_group(criterion: &mut Criterion) {
    let (points, (cov, theta)) = (band(64, &FLAGGED), model(false));
    let (data, noise_variance) = (columns(points.len(), 100), vec![6e-5; points.len()]);
    criterion.bench_function("scatter of 100 columns", |bencher| {
        bencher.iter(|| Scatter::from_columns(black_box(data.view())).unwrap());
    });
    let (part, contexts) = (cov.component(&["foreground"]).unwrap(), [Context::at_baseline(150.0)]);
    let mut conditional = Conditional::new(&cov, &part, &points, &band(64, &[]), &contexts).unwrap();
    let mut rng = stream(1, "draws", 0);
    criterion.bench_function("posterior and a draw of 100 columns", |bencher| {
        bencher.iter(|| conditional.posterior(&theta, 0, &noise_variance, 1.0).unwrap().draw(data.view(), &mut rng));
    });
}

fn shapes(criterion: &mut Criterion) {
    let (lags, mut values) = ((0..64).map(f64::from).collect::<Vec<_>>(), [0.0; 64]);
    for shape in [Shape::SquaredExponential, Shape::Matern(1.5), Shape::Matern(2.2), Shape::RationalQuadratic] {
        criterion.bench_function(&format!("64 lags of {shape:?}"), |bencher| {
            bencher.iter(|| shape.fill(1.0, black_box(0.03), 2.0, &lags, black_box(&mut values)));
        });
    }
}

criterion_group!(benches, likelihood, one_group, shapes);
criterion_main!(benches);
