use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spinflip_tasks::Silent;

use super::*;
use crate::{BoxSettings, Prior};

fn small(count: usize) -> SpectraSettings {
    let volume = BoxSettings { side_mpc: 96.0, cells: 24, ..BoxSettings::default() };
    SpectraSettings { count, volume, ..SpectraSettings::default() }
}

fn share(spectra: &Spectra, neutral: std::ops::Range<f64>) -> f64 {
    spectra.rows.iter().filter(|row| neutral.contains(&row.mean_xhi)).count() as f64 / spectra.rows.len() as f64
}

#[test]
fn a_balanced_set_spreads_over_reionisation_where_a_hypercube_does_not() {
    let balanced = training_set(&small(200), 1, &Silent).unwrap();
    let plain = training_set(&SpectraSettings { design: Design::Hypercube, ..small(200) }, 1, &Silent).unwrap();
    assert_eq!(balanced.rows.len(), 200);
    assert!((160..200).contains(&plain.rows.len()));
    assert!(share(&plain, 0.99..1.0) > 0.25 && share(&balanced, 0.99..1.0) < 0.05);
    for fifth in 0..5 {
        let found = share(&balanced, 0.2 * f64::from(fifth)..0.2 * f64::from(fifth + 1));
        assert!((0.1..0.3).contains(&found), "fifth {fifth}: {found}");
    }
    assert!(balanced.rows.iter().chain(&plain.rows).all(|row| row.mean_xhi >= LEAST_NEUTRAL_FRACTION));
}

#[test]
fn a_model_does_not_depend_on_those_computed_with_it() {
    let job = SpectraJob::new(&small(20), None, None, 2, &Silent).unwrap();
    for row in spinflip_tasks::run(&job, &Silent).unwrap().rows {
        assert_eq!(job.spectrum_of(row.model).unwrap(), row);
    }
}

#[test]
fn threads_do_not_change_a_set() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, three] = [1, 3].map(|threads| pool(threads).install(|| training_set(&small(30), 4, &Silent).unwrap()));
    assert_eq!(one, three);
}

#[test]
fn an_ionised_model_keeps_its_row_only_if_listed() {
    let bright = Model::from_values([0.0, 0.0, 0.0, 0.0, 8.0, 0.5]);
    let job = SpectraJob::new(&small(1), None, Some(vec![bright]), 1, &Silent).unwrap();
    let row = &job.run_task(0).unwrap()[0];
    assert!(row.mean_xhi == 0.0 && row.delta2_mk2.iter().all(|&delta2| delta2 == 0.0));

    let prior = Prior { log10_fstar10: [0.0; 2], log10_fesc10: [0.0; 2], log10_mturn: [8.0; 2], ..Prior::default() };
    let settings = SpectraSettings { prior, redshift: 6.0, ..small(3) };
    assert_eq!(training_set(&settings, 1, &Silent), Err(ReionError::AllIonised { redshift: 6.0 }));
}

#[test]
fn the_default_bins_span_the_training_range() {
    let settings = SpectraSettings::default();
    let bins = settings.bins(&settings.volume.grid().unwrap(), false).unwrap();
    assert_eq!(bins, Bins::logarithmic(0.045, 1.7, 12).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_default_bin_is_empty(cells in 8..28usize, depth in 8..28usize, ln_cell in -2.0..3.9_f64, given: bool) {
        let side_mpc = cells as f64 * ln_cell.exp();
        let grid = crate::settings::cubic_cells([cells, cells, depth], side_mpc.ceil()).unwrap();
        let bins = small(1).bins(&grid, given).unwrap().scaled(small(1).volume.cosmology.h()).unwrap();
        prop_assert!(!PowerEstimator::spherical(&grid, &bins).mode_counts().contains(&0));
    }
}
