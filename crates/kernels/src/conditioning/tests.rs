use ndarray::{Array2, Axis, array};
use spinflip_tasks::stream;

use crate::*;

fn posterior(cov: &Cov, part: &Cov, theta: &[f64], (points, targets): (&[f64], &[f64]), noise: f64) -> Posterior {
    let mut conditional = Conditional::new(cov, part, points, targets, &[Context::default()]).unwrap();
    conditional.posterior(theta, 0, &vec![noise; points.len()], 1.0).unwrap()
}

#[test]
fn a_gap_in_a_markov_process_has_its_closed_form() {
    let cov = Cov::from(Shape::Matern(0.5));
    let found = posterior(&cov, &cov, &[1.0, 2.0], (&[0.0, 1.0, 3.0, 4.0], &[2.0, 1.0]), 0.0);
    let mean = found.mean(array![[9.0], [1.0], [2.0], [-9.0]].view());
    assert!((mean[[0, 0]] - 1.5 / 0.5_f64.cosh()).abs() < 1e-13 && (mean[[1, 0]] - 1.0).abs() < 1e-13);
    assert!((found.variance()[0] - 0.5_f64.tanh()).abs() < 1e-14 && found.variance()[1] < 1e-14);
}

#[test]
fn posteriors_cover_a_drawn_component_under_bright_foregrounds() {
    let cov = Cov::from(Shape::SquaredExponential).named("sky") + Cov::from(Shape::Matern(0.5)).named("signal");
    let (theta, noise, count) = ([1.0, 3.0, 1e-9, 0.4], 1e-10_f64, 4000);
    let band: Vec<f64> = (0..24).map(|channel| 0.25 * f64::from(channel)).collect();
    let kept: Vec<usize> = (0..24).filter(|channel| ![5, 6, 17].contains(channel)).collect();
    let points: Vec<f64> = kept.iter().map(|&channel| band[channel]).collect();

    let mut rng = stream(1, "coverage", 0);
    let parts = ["sky", "signal"].map(|name| {
        let part = cov.component(&[name]).unwrap();
        let prior = Matrices::new(&part, &band, &[Context::default()]).unwrap().matrix(&theta, 0).unwrap();
        (part, Gaussian::new(prior.view()).draw(count, &mut rng))
    });
    let data = &parts[0].1 + &parts[1].1 + Gaussian::new((noise * Array2::eye(24)).view()).draw(count, &mut rng);
    let data = data.select(Axis(0), &kept);

    for (part, truth) in &parts {
        let found = posterior(&cov, part, &theta, (&points, &band), noise);
        let (mean, variance) = (found.mean(data.view()), found.variance());
        for scatter in [truth - &mean, found.draw(data.view(), &mut rng) - &mean] {
            let covariance = scatter.dot(&scatter.t()) / count as f64;
            for ((i, j), expected) in found.covariance().indexed_iter() {
                let standard_error = (2.0 * variance[i] * variance[j] / count as f64).sqrt();
                assert!((covariance[[i, j]] - expected).abs() < 4.5 * standard_error, "{i}, {j}");
            }
        }
    }
}

#[test]
fn variances_at_nearly_repeated_points_are_never_negative() {
    let (cov, points) = (Cov::from(Shape::SquaredExponential), [0.0, 1e-9, 1.0]);
    for variance in [0.3, 1.0, 7.0] {
        let found = posterior(&cov, &cov, &[variance, 1.0], (&points, &points), 1e-14);
        assert!(found.variance().iter().all(|variance| (0.0..2e-14).contains(variance)), "{}", found.variance());
        let draw = found.draw(Array2::ones((3, 5)).view(), &mut stream(1, "draw", 0));
        assert!(draw.iter().all(|value| (value - 1.0).abs() < 1e-6), "{draw}");
    }
}
