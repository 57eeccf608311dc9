use std::f64::consts::PI;

use ndarray::Array2;
use proptest::prelude::*;

use crate::*;

/// The covariance of two points `lag` apart, on a baseline of 120 wavelengths.
fn at_lag(cov: &Cov, theta: &[f64], lag: f64) -> f64 {
    Matrices::new(cov, &[0.0, lag], &[Context::at_baseline(120.0)]).unwrap().matrix(theta, 0).unwrap()[[1, 0]]
}

fn largest(matrix: &Array2<f64>) -> f64 {
    matrix.fold(0.0, |largest, value| value.abs().max(largest))
}

/// 2^(1-η) x^η K_η(x) / Γ(η). K_η overflows at high orders, which are reached by its recurrence.
fn matern_by_bessel(order: f64, r: f64) -> f64 {
    let x = r * (2.0 * order).sqrt();
    let direct = |order: f64| {
        let scaled = complex_bessel::besselk_scaled(order, x.into()).unwrap().re;
        2.0 * (0.5 * x).powf(order) * scaled * (-x).exp() / libm::tgamma(order)
    };
    let lowest = order - (order.ceil() - 1.0);
    let raise = |(this, next): (f64, f64), step: u32| {
        let order = lowest + f64::from(step);
        (next, next + x * x * this / (4.0 * order * (order + 1.0)))
    };
    (0..order.ceil() as u32 - 1).fold((direct(lowest), direct(lowest + 1.0)), raise).0
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn points_in_any_order_and_spacing_fill_the_factor(
        steps in prop::collection::vec(0..60_u32, 1..40),
        sorted: bool,
        unevenness in prop_oneof![Just(0.0), Just(1e-9), Just(0.3)],
    ) {
        let mut points: Vec<f64> = steps.iter().map(|&step| f64::from(step)).collect();
        points.iter_mut().for_each(|point| *point = 0.1 * (*point + unevenness * point.sin()));
        if sorted {
            points.sort_by(f64::total_cmp);
        }
        let size = points.len();
        let mut matrices = Matrices::new(&Shape::Matern(0.5).into(), &points, &[Context::default()]).unwrap();
        let mut factor = Factor::new(size);
        for length in [0.2, 1.5] {
            matrices.factorise(&[1.0, length], 0, &vec![0.1; size], 2.0, &mut factor).unwrap();
            let element = |(i, j): (usize, usize)| (-(points[i] - points[j]).abs() / length).exp();
            let expected = Array2::from_shape_fn((size, size), element) + 0.2 * Array2::<f64>::eye(size);
            prop_assert!(largest(&(factor.lower().dot(&factor.lower().t()) - expected)) < 1e-13);
        }
    }
}

#[test]
fn shapes_have_their_formulas() {
    let (lag, r) = (0.9, 0.6_f64);
    let cases: [(Shape, &[f64], f64); 7] = [
        (Shape::SquaredExponential, &[2.0, 1.5], (-0.5 * r * r).exp()),
        (Shape::Matern(0.5), &[2.0, 1.5], (-r).exp()),
        (Shape::RationalQuadratic, &[2.0, 1.5, 3.0], (1.0 + r * r / 6.0).powi(-3)),
        (Shape::Periodic, &[2.0, 1.5, 0.8], (-2.0 * (PI * r).sin().powi(2) / 0.64).exp()),
        (Shape::Cosine, &[2.0, 1.5], (2.0 * PI * r).cos()),
        (Shape::White, &[2.0], 0.0),
        (Shape::Constant, &[2.0], 1.0),
    ];
    for (shape, theta, expected) in cases {
        assert!((at_lag(&shape.into(), theta, lag) - 2.0 * expected).abs() < 1e-14, "{shape:?}");
        assert_eq!(at_lag(&shape.into(), theta, 0.0), 2.0, "{shape:?}");
    }
}

#[test]
fn matern_of_any_order_matches_its_bessel_function() {
    for order in [0.05, 0.5, 0.8, 1.0, 1.5, 2.0, 2.5, 3.5, 4.9, 7.3, 200.0, 1000.0] {
        for r in [1e-30, 1e-4, 0.3, 1.0, 4.0, 1e4] {
            let found = at_lag(&Shape::Matern(order).into(), &[1.0, 1.0], r);
            assert!((found - matern_by_bessel(order, r)).abs() < 1e-13, "order {order} at {r}: {found}");
        }
    }
}

#[test]
fn baseline_laws_have_their_formulas() {
    let exponential = || Stationary::new(Shape::Matern(0.5));
    let wedge = Cov::new(exponential().length(LengthScale::Wedge { centre_mhz: 142.0 }));
    let length = 142.0 / (120.0 * 0.14_f64.sin() + 142.0 * 0.034);
    assert!((at_lag(&wedge, &[1.0, 0.14, 0.034], length) - (-1.0_f64).exp()).abs() < 1e-15);

    let sloped = exponential()
        .variance(Variance::PowerLaw { reference_baseline: 60.0 })
        .length(LengthScale::Sloped { reference_baseline: 20.0 });
    assert!((at_lag(&sloped.into(), &[8.0, -2.0, 0.5, 10.0], 1.0) - 2.0 * (-3.0_f64).exp()).abs() < 1e-15);
}

#[test]
fn components_keep_their_factors_and_the_whole_theta() {
    let constant = |name| Cov::from(Shape::Constant).named(name);
    let cov = ((constant("a") + constant("b")).named("left") * (constant("c") + constant("d"))) + constant("e");
    let names: Vec<String> = cov.params().iter().map(ParamSpec::full_name).collect();
    assert_eq!(names, ["left.a.variance", "left.b.variance", "c.variance", "d.variance", "e.variance"]);

    let value = |names: &[&str]| at_lag(&cov.component(names).unwrap(), &[2.0, 3.0, 5.0, 7.0, 11.0], 1.0);
    assert_eq!(value(&["a"]), 2.0 * 12.0);
    assert_eq!(value(&["left", "e"]), 5.0 * 12.0 + 11.0);
    assert_eq!(value(&["a", "c"]), 5.0 * 12.0 - 3.0 * 7.0);
    assert_eq!(value(&[]), 0.0);
    let error = cov.component(&["f"]).unwrap_err().to_string();
    assert_eq!(error, "the covariance has no component `f`; it has [left, a, b, c, d, e]");
}

#[test]
fn an_even_grid_with_gaps_has_one_lag_for_each_step() {
    let points: Vec<f64> = (0..64).filter(|i| ![9, 10, 40].contains(i)).map(|i| 138.0 + 0.1 * f64::from(i)).collect();
    assert_eq!(Grid::new(&points).unwrap().lags().len(), 64);
    assert_eq!(Grid::new(&[0.0, 1e-9, 1.0]).unwrap().lags().len(), 4);
}

#[test]
fn bad_input_is_named() {
    let message = |cov: &Cov, points: &[f64], theta: &[f64]| {
        let matrices = Matrices::new(cov, points, &[Context::default()]);
        matrices.and_then(|mut matrices| matrices.matrix(theta, 0)).unwrap_err().to_string()
    };
    let cov = Cov::from(Shape::SquaredExponential).named("sky");
    assert_eq!(message(&cov, &[0.0], &[1.0, 0.0]), "`sky.length` is 0, but must be finite and above 0");
    assert_eq!(message(&cov, &[0.0], &[1.0]), "expected 2 kernel parameters, but found 1");
    assert_eq!(message(&cov, &[0.0, f64::NAN], &[1.0, 1.0]), "point 1 is NaN, but must be finite");
    assert!(message(&cov, &[], &[1.0, 1.0]).contains("1 to 4096 points"));
    assert!(message(&Shape::Matern(-1.0).into(), &[0.0], &[1.0, 1.0]).contains("Matérn order"));
    assert!(message(&Cov::from_lag_fn(vec![], |_, _, lag| lag / lag.sqrt()), &[0.0], &[]).contains("kernel is NaN"));
}

/// Every built-in law and shape, with formulas of both kinds.
fn large_tree() -> Cov {
    let stationary = |shape| Stationary::new(shape);
    let slope = vec![ParamSpec::new("slope", "", Domain::REAL)];
    let envelope = Cov::from_pair_fn(slope, |theta, _, a, b| (theta[0] * (a + b)).exp());
    let damping = Cov::from_lag_fn(vec![ParamSpec::variance()], |theta, _, lag| theta[0] / (1.0 + lag * lag));
    Cov::new(stationary(Shape::SquaredExponential).length(LengthScale::Wedge { centre_mhz: 142.0 }))
        + Cov::new(stationary(Shape::Matern(0.8)).variance(Variance::PowerLaw { reference_baseline: 50.0 }))
        + Cov::new(stationary(Shape::Matern(2.5)).length(LengthScale::Sloped { reference_baseline: 50.0 }))
        + envelope * (Cov::from(Shape::Periodic) + Shape::RationalQuadratic.into() + Shape::White.into())
        + damping * Cov::new(stationary(Shape::Cosine).variance(Variance::Unit))
}

proptest! {
    #![proptest_config(crate::seeded(16))]

    #[test]
    fn derivatives_match_differences(
        theta in prop::collection::vec(0.3..1.2, large_tree().params().len()),
        points in prop::collection::vec(-1.0..1.0, 1..7),
    ) {
        let contexts = [Context::at_baseline(70.0), Context::at_baseline(200.0)];
        let mut matrices = Matrices::new(&large_tree(), &points, &contexts).unwrap();
        for (param, group) in (0..theta.len()).flat_map(|param| [(param, 0), (param, 1)]) {
            let mut moved_by = |step: f64| {
                let mut moved = theta.clone();
                moved[param] += step;
                matrices.matrix(&moved, group).unwrap()
            };
            let expected = (moved_by(1e-6) - moved_by(-1e-6)) / 2e-6;
            let error = matrices.derivative(&theta, group, param).unwrap() - &expected;
            prop_assert!(largest(&error) < 1e-6 * (1.0 + largest(&expected)), "parameter {}", param);
        }
    }

    #[test]
    fn the_factor_is_that_of_the_matrix_with_noise(
        theta in prop::collection::vec(0.3..1.2, large_tree().params().len()),
        points in prop::collection::vec(-1.0..1.0, 1..15),
    ) {
        let mut matrices = Matrices::new(&large_tree(), &points, &[Context::at_baseline(70.0)]).unwrap();
        let mut factor = Factor::new(points.len());
        matrices.factorise(&theta, 0, &vec![0.01; points.len()], 2.0, &mut factor).unwrap();
        let expected = matrices.matrix(&theta, 0).unwrap() + 0.02 * Array2::<f64>::eye(points.len());
        prop_assert!(largest(&(factor.lower().dot(&factor.lower().t()) - expected)) < 1e-12);
    }
}

#[test]
fn a_lattice_takes_a_row_with_lags_that_no_pair_has() {
    let positions = [3, 4, 10, 11, 13];
    let row: Vec<f64> = (0..=10).map(|lag| 0.8_f64.powi(lag)).collect();
    let mut factor = Factor::new(5);
    factor.fill_lags(&Grid::on_lattice(&positions).unwrap(), &row);
    factor.finish(None).unwrap();
    // The determinant of a Markov process is the product of its innovations.
    let expected: f64 = [1, 6, 1, 2].iter().map(|&step| (1.0 - row[step] * row[step]).ln()).sum();
    assert!((factor.ln_det() - expected).abs() < 1e-13);
}
