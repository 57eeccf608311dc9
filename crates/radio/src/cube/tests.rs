use proptest::prelude::*;

use super::*;

const FIELD: Field = Field { pixels: 16, pixel_rad: 1.0 / 160.0 };

fn band(slots: &[usize]) -> Vec<f64> {
    slots.iter().map(|&slot| 150e6 + 1e5 * slot as f64).collect()
}

fn numbered(grid: Grid) -> Cube {
    let data = Array2::from_shape_fn(grid.shape(), |(row, column)| Complex64::new(row as f64, 1.0 + column as f64));
    let weights = data.mapv(|value| value.norm());
    Cube::new(grid, data, Some(weights), Metadata::default()).unwrap()
}

#[test]
fn missing_channels_keep_their_places() {
    let grid = Grid::ring(band(&[0, 1, 4, 5]), 0.9e5, FIELD, 10.0, 50.0).unwrap();
    assert_eq!((grid.slots(), grid.channel_spacing_hz()), (&[0, 1, 4, 5][..], 1e5));
    assert_eq!(grid.filled().freq_hz(), band(&[0, 1, 2, 3, 4, 5]));
    assert_eq!(grid.select(&[1, 2], &[0]).unwrap().slots(), [0, 3]);
    assert_eq!(Grid::ring(band(&[0, 2, 5]), 1e5, FIELD, 10.0, 50.0).unwrap().slots(), [0, 2, 5]);
}

#[test]
fn a_lone_twin_is_mirrored_and_a_pair_counts_once() {
    let grid = Grid::new(band(&[0]), 1e5, &[-10.0, 20.0, 0.0, 10.0, -80.0], &[0.0, -30.0, 0.0, 0.0, 10.0], FIELD);
    let half = numbered(grid.unwrap()).half_plane().unwrap();
    assert_eq!(half.grid().lattice(), [[1, 0], [-2, 3]]);
    assert_eq!(half.data_k().row(0).to_vec(), [Complex64::new(0.0, 4.0), Complex64::new(0.0, -2.0)]);
}

#[test]
fn faults_name_their_cause() {
    let message = |freq_hz: Vec<f64>, u: &[f64]| Grid::new(freq_hz, 1e5, u, u, FIELD).unwrap_err().to_string();
    assert!(message(vec![150.0], &[10.0]).contains("must be in Hz"));
    assert!(message(band(&[1, 0]), &[10.0]).contains("must ascend"));
    assert!(message(vec![150e6, 150.1e6, 150.25e6], &[10.0]).contains("not evenly spaced"));
    assert!(message(band(&[0]), &[15.0]).contains("not on the Fourier grid"));
    assert!(message(band(&[0]), &[f64::NAN]).contains("not on the Fourier grid"));
    assert!(message(band(&[0]), &[10.0, 10.0]).contains("same u and v"));
    assert!(message(band(&[0]), &[]).contains("no uv cells"));

    let cube = numbered(Grid::ring(band(&[0, 1]), 1e5, FIELD, 10.0, 50.0).unwrap());
    let mut data = cube.data_k().to_owned();
    data[[1, 3]].im = f64::NAN;
    assert!(cube.with_data(data).unwrap_err().to_string().contains("channel 1 (150.1 MHz), cell 3"));
    let other = Grid::ring(band(&[0, 2]), 1e5, FIELD, 10.0, 50.0).unwrap();
    assert!(cube.grid().check_same(&other).unwrap_err().to_string().contains("150.2 MHz"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_full_plane_is_hermitian_and_folds_back(u_min in 0.0..40.0, width in 15.0..100.0) {
        let half = numbered(Grid::ring(band(&[0, 1, 3]), 1e5, FIELD, u_min, u_min + width).unwrap());
        let full = half.full_plane().unwrap();
        let last = full.grid().cell_count() - 1;
        for cell in 0..=last {
            prop_assert_eq!(full.grid().lattice()[cell], full.grid().lattice()[last - cell].map(|x| -x));
            prop_assert_eq!(full.data_k()[[2, cell]], full.data_k()[[2, last - cell]].conj());
        }
        prop_assert_eq!(full.half_plane().unwrap(), half);
    }
}
