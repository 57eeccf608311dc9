//! Chooses a length scale by the marginal likelihood, and predicts between the points.

use spinflip_kernels::ndarray::Array2;
use spinflip_kernels::{Conditional, Context, Cov, Group, KernelError, Likelihood, Scatter, Shape};

fn main() -> Result<(), KernelError> {
    let points: Vec<f64> = (0..20).map(f64::from).collect();
    // One row for each point, and one column for each independent realisation.
    let data = Array2::from_shape_fn((20, 1), |(row, _)| (0.4 * points[row]).sin());
    let (cov, context, noise) = (Cov::from(Shape::SquaredExponential), Context::default(), vec![1e-4; 20]);

    let group = Group { context, noise_variance: noise.clone(), scatter: Scatter::from_columns(data.view())? };
    let likelihood = Likelihood::new(&cov, &points, vec![group])?;
    let (mut scratch, mut best) = (likelihood.scratch(), (f64::NEG_INFINITY, [1.0, 1.0]));
    for length in 1..=10 {
        let theta = [1.0, f64::from(length)]; // in the order of `cov.params()`: variance, length
        let ln_likelihood = likelihood.ln_likelihood(&theta, 1.0, &mut scratch)?;
        if ln_likelihood > best.0 {
            best = (ln_likelihood, theta);
        }
    }

    let mut conditional = Conditional::new(&cov, &cov, &points, &[7.5], &[context])?;
    let posterior = conditional.posterior(&best.1, 0, &noise, 1.0)?;
    let (mean, sd) = (posterior.mean(data.view())[[0, 0]], posterior.variance()[0].sqrt());
    println!("length {}: f(7.5) = {mean:.4} ± {sd:.4}, and sin(3) = {:.4}", best.1[1], 3f64.sin());
    Ok(())
}
