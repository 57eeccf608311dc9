use ndarray::{Array2, ArrayView2};
use proptest::prelude::*;
use rand::RngExt;

use super::triangle::{Triangle, UpperSquares};
use super::*;
use crate::lanes::{Lanes, Registers, with_lanes};

fn random_matrix(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = spinflip_tasks::stream(seed, "matrix", columns as u64);
    Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0))
}

fn outer(columns: &Array2<f64>) -> Array2<f64> {
    columns.dot(&columns.t())
}

#[track_caller]
fn assert_close(found: ArrayView2<'_, f64>, expected: ArrayView2<'_, f64>) {
    assert_eq!(found.dim(), expected.dim());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-10), "{found}\n{expected}");
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn the_factor_whitens_and_solves(
        size in prop_oneof![3 => 1..75_usize, 1 => 120..170_usize],
        count in 0..180_usize,
        seed: u64,
    ) {
        let matrix = outer(&random_matrix(size, size + 3, seed)) + Array2::<f64>::eye(size);
        let mut factor = Factor::of(matrix.view()).unwrap();
        let lower = factor.lower();
        assert_close(outer(&lower).view(), matrix.view());
        prop_assert!((factor.ln_det() - 2.0 * lower.diag().mapv(f64::ln).sum()).abs() < 1e-11);
        assert_close(factor.inverse().dot(&matrix).view(), Array2::eye(size).view());

        for columns in [random_matrix(size, count, seed), random_matrix(count, size, seed).reversed_axes()] {
            let (mut whitened, mut solved) = (columns.clone(), columns.clone());
            factor.whiten(whitened.view_mut());
            factor.solve(solved.view_mut());
            assert_close(lower.dot(&whitened).view(), columns.view());
            assert_close(matrix.dot(&solved).view(), columns.view());

            let scatter = Scatter::from_columns(columns.view()).unwrap();
            assert_close(outer(&scatter.root()).view(), outer(&columns).view());
            let expected = whitened.mapv(|value| value * value).sum();
            prop_assert!((factor.chi_squared(&scatter) - expected).abs() < 1e-10);
            prop_assert!((factor.chi_squared_of_columns(columns.view()) - expected).abs() < 1e-10);
        }
    }

    #[test]
    fn the_root_of_a_singular_matrix_has_its_rank(size in 1..30_usize, rank in 0..30_usize, seed: u64) {
        let matrix = outer(&random_matrix(size, rank, seed));
        let root = semidefinite_root(matrix.view(), &vec![1e-12; size]);
        prop_assert_eq!(root.ncols(), rank.min(size));
        assert_close(outer(&root).view(), matrix.view());
    }
}

/// The factor of a fixed matrix, the χ² of a fixed scatter, and some solved columns, on the given instructions.
#[inline(always)]
fn results_on(lanes: impl Lanes) -> Array2<f64> {
    let (matrix, columns) = (outer(&random_matrix(44, 90, 1)), random_matrix(44, 44, 2));
    let (mut triangle, mut work) = (Triangle::identity(44), Blocks::zeros(44, 44));
    triangle.lower.fill_lower(44, |row, column| matrix[[row, column]]);
    let scatter = Scatter::from_columns(columns.view()).unwrap();
    let chi_squared = triangle.factorise(UpperSquares::new(lanes, scatter.blocks(), &mut work), 0.0).unwrap();
    columns.indexed_iter().for_each(|((row, column), &value)| *work.get_mut(row, column) = value);
    triangle.substitute_forward(lanes, &mut work, 6);
    triangle.substitute_backward(lanes, &mut work, 6);
    Array2::from_shape_fn((44, 44), |(row, column)| chi_squared * work.get(row, column))
}

#[test]
fn every_instruction_set_gives_the_same_results() {
    let best = with_lanes!(lanes => results_on(lanes));
    assert_close(results_on(Registers::<_, 8>(pulp::Scalar)).view(), best.view());
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = pulp::x86::V3::try_new() {
        assert_eq!(results_on(Registers::<_, 2>(avx2)), best);
    }
}

#[test]
fn a_failure_names_its_point_and_leaves_the_factor_reusable() {
    let mut factor = Factor::new(7);
    for bad in [-1.0, 0.0, f64::NAN, f64::INFINITY] {
        let error = factor.factorise(|i, j| if (i, j) == (5, 5) { bad } else { f64::from(i == j) }).unwrap_err();
        assert_eq!(error.point, 5);
    }
    for scale in [1e-200, 1e200] {
        factor.factorise(|i, j| scale * f64::from(i == j)).unwrap();
        assert!((factor.ln_det() - 7.0 * f64::ln(scale)).abs() < 1e-10);
    }
}

#[test]
fn zero_rows_and_repeated_columns_keep_their_scatter() {
    let columns = ndarray::array![[0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [2.0, 2.0, 0.0], [0.0, 0.0, 3.0], [1.0, 1.0, 1.0]];
    assert_close(outer(&Scatter::from_columns(columns.view()).unwrap().root()).view(), outer(&columns).view());
    let error = Scatter::from_columns(ndarray::array![[0.0, f64::NAN]].view()).unwrap_err();
    assert_eq!(error.to_string(), "the datum at point 0 of column 1 is NaN, but must be finite");
}
