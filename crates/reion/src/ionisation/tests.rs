use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spinflip_fourier::RealFft;

use super::smoothing::SHARP_CUT;
use super::*;
use crate::{BoxSettings, InitialConditions, Prior};

static SET: LazyLock<ExcursionSet> = LazyLock::new(|| {
    let settings = BoxSettings { side_mpc: 90.0, cells: 18, depth_cells: Some(21), ..BoxSettings::default() };
    let density = InitialConditions::draw(&settings, 5).unwrap().density_at(8.0).unwrap();
    ExcursionSet::new(density, &settings.cosmology, 8.0).unwrap()
});

/// The algorithm as it is stated: in double precision, with the mass integral done for every cell.
fn slow_neutral_fraction(model: &Model) -> Vec<f64> {
    let (grid, fft) = (SET.density.grid(), RealFft::<f64>::new(&SET.density.grid().shape()));
    let cells = grid.cell_count() as f64;
    let scaled: Vec<f64> = SET.density.overdensity().iter().map(|&delta| f64::from(delta) / cells).collect();
    let mut neutral = vec![1.0; scaled.len()];
    for (step, radius) in radii_mpc(grid, 8.0).unwrap().into_iter().enumerate() {
        let mut modes = fft.spectrum_of(&scaled);
        let keeps = |k: [f64; 3]| step == 0 || k[0].hypot(k[1]).hypot(k[2]) * radius <= SHARP_CUT;
        grid.for_each_mode(&mut modes, |_, k, mode| *mode *= f64::from(keeps(k)));
        let photons = SET.halos.region(radius, &fft.field_of(&mut modes)).photons(model);
        let correction = SET.mean_photons(model) * cells / photons.iter().sum::<f64>();
        for (neutral, photons) in neutral.iter_mut().zip(photons) {
            if photons * correction > 1.0 {
                *neutral = 0.0;
            } else if step == 0 {
                *neutral -= photons * correction;
            }
        }
    }
    neutral
}

#[test]
fn thresholds_equal_the_cell_by_cell_algorithm() {
    let fast = SET.coeval(&Model::default()).unwrap().neutral_fraction;
    assert!((0.2..0.8).contains(&fast.mean().unwrap()));
    let slow = slow_neutral_fraction(&Model::default());
    let differing = fast.iter().zip(slow).filter(|&(&fast, slow)| (f64::from(fast) - slow).abs() > 1e-3).count();
    assert!(differing <= 3, "{differing} cells");
}

#[test]
fn a_uniform_box_is_ionised_in_proportion_to_its_photons() {
    let density = Density::new(Array3::zeros((8, 8, 8)).view(), 32.0, 9.0).unwrap();
    let set = ExcursionSet::new(density, &BoxSettings::default().cosmology, 15.0).unwrap();
    let coeval = set.coeval(&Model::default()).unwrap();
    let neutral = (1.0 - set.mean_photons(&Model::default())) as f32;
    assert!(coeval.neutral_fraction.iter().all(|found| (found - neutral).abs() < 1e-6));
    assert!(coeval.brightness_mk.iter().all(|found| (found - 27.1175 * neutral).abs() < 1e-3));
}

#[test]
fn the_most_extreme_models_stay_finite() {
    for corner in 0..32 {
        let pick = |bit: usize, ends: [f64; 2]| ends[corner >> bit & 1];
        let (fraction, slope) = ([-6.0, 2.0], [-3.0, 3.0]);
        let values = [pick(0, fraction), pick(1, slope), pick(2, fraction), pick(3, slope), pick(4, [6.0, 12.0]), 0.5];
        let coeval = SET.coeval(&Model::from_values(values)).unwrap();
        assert!(coeval.neutral_fraction.iter().all(|neutral| (0.0..=1.0).contains(neutral)), "{values:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn more_photons_ionise_more_and_t_star_does_nothing(seed: u64) {
        let model = Prior::default().latin_hypercube(1, &mut spinflip_tasks::stream(seed, "test", 0))[0];
        let neutral = |model: Model| SET.coeval(&model).unwrap().neutral_fraction;
        prop_assert_eq!(neutral(model), neutral(Model { t_star: 1.0 - model.t_star, ..model }));
        let brighter = neutral(Model { log10_fesc10: model.log10_fesc10 + 0.3, ..model });
        prop_assert!(brighter.mean() <= neutral(model).mean());
    }
}
