use std::f64::consts::TAU;

use ndarray::{Array2, array};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::*;

/// ln L by Gaussian elimination, one element at a time.
fn plain_ln_likelihood(mut matrix: Array2<f64>, mut columns: Array2<f64>) -> f64 {
    let mut sum = 0.0;
    for k in 0..matrix.nrows() {
        let (pivot, data) = (matrix.row(k).to_owned(), columns.row(k).to_owned());
        sum -= 0.5 * data.iter().map(|y| y * y / pivot[k] + (TAU * pivot[k]).ln()).sum::<f64>();
        for row in k + 1..matrix.nrows() {
            matrix.row_mut(row).scaled_add(-pivot[row] / pivot[k], &pivot);
            columns.row_mut(row).scaled_add(-pivot[row] / pivot[k], &data);
        }
    }
    sum
}

fn one_group(cov: &Cov, points: &[f64], noise: f64, columns: &Array2<f64>) -> Likelihood {
    let scatter = Scatter::from_columns(columns.view()).unwrap();
    let group = Group { context: Context::default(), noise_variance: vec![noise; points.len()], scatter };
    Likelihood::new(cov, points, vec![group]).unwrap()
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn groups_with_gaps_match_plain_elimination(
        channels in prop::collection::btree_set(0..80_u32, 1..70),
        counts in prop::collection::vec(0..90_usize, 1..4),
        seed: u64,
    ) {
        let mut rng = spinflip_tasks::stream(seed, "groups", 0);
        let points: Vec<f64> = channels.iter().map(|&channel| 138.0 + 0.1 * f64::from(channel)).collect();
        let size = points.len();
        let (mut groups, mut expected) = (Vec::new(), 0.0);
        for count in counts {
            let baseline = rng.random_range(50.0..250.0);
            let noise_variance: Vec<f64> = (0..size).map(|_| rng.random_range(0.1..0.2)).collect();
            let columns = Array2::from_shape_simple_fn((size, count), || rng.sample(StandardNormal));
            let matrix = Array2::from_shape_fn((size, size), |(i, j)| {
                let lag = (points[i] - points[j]).abs();
                let r = lag * (0.03 + baseline * 0.14_f64.sin() / 142.0);
                2.0 * (-0.5 * r * r).exp() + 0.3 * (-lag / 0.4).exp() + f64::from(i == j) * 1.5 * noise_variance[i]
            });
            let scatter = Scatter::from_columns(columns.view()).unwrap();
            groups.push(Group { context: Context::at_baseline(baseline), noise_variance, scatter });
            expected += plain_ln_likelihood(matrix, columns);
        }
        let wedge = Stationary::new(Shape::SquaredExponential).length(LengthScale::Wedge { centre_mhz: 142.0 });
        let likelihood = Likelihood::new(&(Cov::new(wedge) + Shape::Matern(0.5).into()), &points, groups).unwrap();
        let mut scratch = likelihood.scratch();
        // An earlier call must leave nothing behind.
        likelihood.ln_likelihood(&[1.0, 0.1, 0.01, 0.3, 0.2], 1.0, &mut scratch).unwrap();
        let found = likelihood.ln_likelihood(&[2.0, 0.14, 0.03, 0.3, 0.4], 1.5, &mut scratch).unwrap();
        prop_assert!((found - expected).abs() <= 1e-11 * expected.abs(), "{} for {}", found, expected);
    }
}

#[test]
fn noise_far_below_the_foreground_keeps_its_likelihood() {
    // An offset plus noise has a closed form. Powers of two keep the matrix itself exact.
    let (size, count, noise) = (64, 200, 2.0_f64.powi(-34));
    let mut rng = spinflip_tasks::stream(1, "offset", 0);
    let mut columns =
        Array2::from_shape_simple_fn((size, count), || noise.sqrt() * rng.sample::<f64, _>(StandardNormal));
    let mut expected = 0.0;
    for mut column in columns.columns_mut() {
        column += rng.sample::<f64, _>(StandardNormal);
        let (n, mean) = (size as f64, column.mean().unwrap());
        let chi_squared = column.mapv(|y| (y - mean).powi(2)).sum() / noise + n * mean * mean / (n + noise);
        expected -= 0.5 * (chi_squared + (n - 1.0) * noise.ln() + (n + noise).ln() + n * TAU.ln());
    }
    let points: Vec<f64> = (0..size).map(|point| point as f64).collect();
    let likelihood = one_group(&Shape::Constant.into(), &points, noise, &columns);
    let found = likelihood.ln_likelihood(&[1.0], 1.0, &mut likelihood.scratch()).unwrap();
    assert!((found - expected).abs() < 1e-4, "{found} for {expected}");
}

#[test]
fn a_singular_kernel_points_at_the_noise_and_is_a_counted_rejection() {
    let times: Vec<f64> = (0..=40).map(|step| 0.5 * f64::from(step)).collect();
    let likelihood = one_group(&Shape::Periodic.into(), &times, 0.0, &Array2::ones((41, 1)));
    let mut scratch = likelihood.scratch();
    let error = likelihood.ln_likelihood(&[1.0, 1.0, 1.0], 1.0, &mut scratch).unwrap_err();
    assert_eq!(error, KernelError::NotPositiveDefinite { group: 0, cause: NotPositiveDefinite { point: 2 } });
    assert!(error.to_string().contains("raise the noise term"));

    for step in 1..=50 {
        let theta = [0.37 * f64::from(step), 1.0, 0.1 * f64::from(step)];
        assert_eq!(likelihood.ln_likelihood_or_reject(&theta, 1.0, &mut scratch), f64::NEG_INFINITY);
    }
    assert_eq!(likelihood.rejections(), 50);
}

#[test]
fn mismatched_groups_are_refused() {
    let build = |points: &[f64], noise_variance: Vec<f64>| {
        let scatter = Scatter::from_columns(array![[1.0], [2.0]].view()).unwrap();
        let group = Group { context: Context::default(), noise_variance, scatter };
        Likelihood::new(&Shape::White.into(), points, vec![group]).unwrap_err().to_string()
    };
    assert_eq!(build(&[0.0], vec![1.0]), "expected 1 points in each column, but found 2");
    assert_eq!(build(&[0.0, 1.0], vec![1.0]), "expected 2 noise variances, but found 1");
    assert!(build(&[0.0, 1.0], vec![1.0, -1.0]).starts_with("the noise variance at point 1 is -1"));
}
