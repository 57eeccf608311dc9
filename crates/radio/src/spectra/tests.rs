use ndarray::{Array2, Array3, array};
use proptest::prelude::*;

use super::*;

fn grid(kind: TimeKind, times: &[f64], freq_mhz: &[f64]) -> Grid {
    Grid::new(TimeAxis::new(kind, times.to_vec()).unwrap(), freq_mhz.to_vec()).unwrap()
}

/// A template whose value is 1 + 10 × time index + channel index.
fn numbered(grid: Grid) -> Template {
    let values = Array2::from_shape_fn(grid.shape(), |(t, c)| (1 + 10 * t + c) as f64);
    Template::single(grid, 230.0, values).unwrap()
}

#[test]
fn a_flagged_nan_is_cleared_and_an_unflagged_one_is_named() {
    let grid = grid(TimeKind::Minutes, &[0.0, 15.0], &[50.0, 51.0]);
    let values = array![[1.0, f64::NAN], [3.0, 4.0]];
    let spectra = Spectra::weighted(grid.clone(), values.clone(), array![[1.0, 0.0], [2.0, 0.0]]).unwrap();
    assert_eq!(spectra.temperature_k(), array![[1.0, 0.0], [3.0, 0.0]]);
    assert_eq!((spectra.flagged_cells(), spectra.is_uniform()), (2, false));
    assert_eq!(spectra.without_empty().freq_mhz(), [50.0]);
    let message = Spectra::new(grid.clone(), values.clone()).unwrap_err().to_string();
    assert!(message.contains("0 min, 51 MHz holds NaN"), "{message}");
    assert_eq!(Spectra::weighted(grid, values, Array2::zeros((2, 2))), Err(SpectraError::AllFlagged));
}

#[test]
fn a_wrong_frequency_unit_is_guessed() {
    for (value, unit) in [(5e7, "like Hz"), (5e4, "like kHz"), (0.05, "like GHz")] {
        let message = Grid::new(TimeAxis::single(), vec![value]).unwrap_err().to_string();
        assert!(message.contains(unit), "{message}");
    }
}

#[test]
fn nights_are_split_at_long_pauses() {
    let times = TimeAxis::new(TimeKind::Lst, vec![23.0, 24.5, 47.0, 48.0, 71.0]).unwrap();
    assert_eq!(times.minutes()[..3], [0.0, 90.0, 1440.0]);
    assert_eq!(times.nights(), [0..2, 2..4, 4..5]);
}

#[test]
fn each_region_is_scaled_by_its_own_index() {
    let regions = Array3::from_shape_vec((2, 1, 1), vec![3.0, 5.0]).unwrap();
    let template = Template::new(grid(TimeKind::Minutes, &[0.0], &[115.0]), 230.0, regions).unwrap();
    assert_eq!(template.foreground_k(&[2.0, 3.0]), array![[3.0 * 4.0 + 5.0 * 8.0]]);
}

#[test]
fn a_template_is_cut_to_the_data_but_never_interpolated() {
    let template = numbered(grid(TimeKind::Minutes, &[0.0, 15.0, 30.0], &[50.0, 51.0, 52.0]));
    let part = template.on_grid(&grid(TimeKind::Minutes, &[0.0, 30.0], &[51.0001, 52.0])).unwrap();
    assert_eq!(part.total_k(), array![[2.0, 3.0], [22.0, 23.0]]);
    for (other, missing) in [
        (grid(TimeKind::Minutes, &[0.0], &[50.5]), "data's 50.5 MHz"),
        (grid(TimeKind::Minutes, &[0.0, 20.0], &[50.0]), "data's 20 min"),
        (grid(TimeKind::Lst, &[7.0, 7.25], &[50.0]), "data's LST 7 h"),
    ] {
        let message = template.on_grid(&other).unwrap_err().to_string();
        assert!(message.contains(missing), "{message}");
    }
    let in_lst = template.on_grid(&grid(TimeKind::Lst, &[7.0, 7.25, 7.5], &[50.0])).unwrap();
    assert_eq!(in_lst.total_k(), array![[1.0], [11.0], [21.0]]);
}

#[test]
fn one_night_of_lst_serves_every_night() {
    let template = numbered(grid(TimeKind::Lst, &[23.5, 24.5], &[50.0]));
    let nights = template.on_grid(&grid(TimeKind::Lst, &[0.5, 23.5, 24.5, 47.5], &[50.0])).unwrap();
    assert_eq!(nights.total_k(), array![[11.0], [1.0], [11.0], [1.0]]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn nights_partition_the_times(steps in prop::collection::vec(1.0..600.0_f64, 1..30)) {
        let minutes = steps.iter().scan(0.0, |time, step| { *time += step; Some(*time) }).collect();
        let nights = TimeAxis::new(TimeKind::Minutes, minutes).unwrap().nights();
        prop_assert_eq!(nights.len(), 1 + steps[1..].iter().filter(|&&step| step > 240.0).count());
        prop_assert!(nights.into_iter().flatten().eq(0..steps.len()));
    }
}
