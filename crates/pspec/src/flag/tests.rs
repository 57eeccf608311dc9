use num_complex::Complex64;
use spinflip_tasks::stream;

use super::*;
use crate::tests::{blank, complex_normal, foregrounds, thermal, white_sky, without_channels};

/// Foregrounds of 1e6 times the noise's variance.
fn observation(seed: u64) -> Cube {
    let like = blank(64);
    let sky = white_sky(&like, &spinflip_radio::beam::Beam::SKA_LOW, seed).mapv(|value| 20.0 * value);
    like.with_data(foregrounds(&like, 1e3, seed) + sky + thermal(&like, 1.0, seed)).unwrap()
}

fn flagged_channels(mask: &Mask) -> Vec<usize> {
    mask.channels.iter().map(|(freq_hz, _)| ((freq_hz - 138e6) / 125e3).round() as usize).collect()
}

#[test]
fn clean_cubes_keep_everything() {
    for seed in 0..4 {
        let mask = FlagSettings::default().find(&[without_channels(&observation(seed), &[30, 31])]).unwrap();
        assert!(mask.channels.is_empty() && mask.cells.is_empty(), "{mask:?}");
    }
}

#[test]
fn injected_interference_is_found_far_below_the_foregrounds() {
    for (seed, strength) in [(0, 2.0), (1, 10.0), (2, 1e4)] {
        let (cube, rng) = (observation(seed), &mut stream(seed, "interference", 0));
        let (channels, cells) = ([11, 30, 31, 32, 50], [17, 90]);
        let mut values = cube.data_k().to_owned();
        for ((channel, cell), value) in values.indexed_iter_mut() {
            let hits = usize::from(channels.contains(&channel)) + usize::from(cells.contains(&cell));
            *value += strength * hits as f64 * complex_normal(rng);
        }
        let mask = FlagSettings::default().find(&[cube.with_data(values).unwrap()]).unwrap();
        assert_eq!(flagged_channels(&mask), channels, "strength {strength}");
        let places: Vec<[f64; 2]> = mask.cells.iter().map(|(uv, _)| *uv).collect();
        assert_eq!(places, cells.map(|cell| [cube.grid().u()[cell], cube.grid().v()[cell]]), "strength {strength}");
    }
}

#[test]
fn a_burst_in_one_cell_costs_that_cell_and_no_channel() {
    let cube = observation(3);
    let mut values = cube.data_k().to_owned();
    values[[20, 40]] += Complex64::from(300.0);
    let mask = FlagSettings::default().find(&[cube.with_data(values).unwrap()]).unwrap();
    assert_eq!((mask.channels.len(), mask.cells.len()), (0, 1));
}

#[test]
fn a_value_of_no_weight_costs_its_cell_for_that_reason() {
    let cube = observation(5);
    let (mut values, mut weights) = (cube.data_k().to_owned(), cube.weights().unwrap().to_owned());
    (values[[20, 40]], weights[[20, 40]]) = (Complex64::ZERO, 0.0);
    let holed = Cube::new(cube.grid().clone(), values, Some(weights), cube.metadata.clone()).unwrap();
    let mask = FlagSettings::default().find(&[holed]).unwrap();
    assert!(mask.channels.is_empty() && matches!(mask.cells[..], [(_, Reason::LowWeight)]), "{mask:?}");
}

#[test]
fn a_burst_in_many_cells_of_a_channel_costs_that_channel() {
    let cube = observation(4);
    let mut values = cube.data_k().to_owned();
    values.row_mut(20).iter_mut().step_by(9).for_each(|value| *value += 300.0);
    let mask = FlagSettings::default().find(&[cube.with_data(values).unwrap()]).unwrap();
    assert_eq!((flagged_channels(&mask), mask.cells.len()), (vec![20], 0));
}

#[test]
fn lists_stripes_and_low_weights_are_flagged_in_every_cube() {
    let like = blank(16);
    let mut weights = like.weights().unwrap().to_owned();
    weights.row_mut(5).mapv_inplace(|weight| 0.01 * weight);
    let thin = Cube::new(like.grid().clone(), like.data_k().to_owned(), Some(weights), like.metadata.clone()).unwrap();
    let settings = FlagSettings {
        channels: vec![1],
        freqs: vec!["139-139.2".parse().unwrap()],
        cells: vec![[-57.0, -43.0]],
        stripes: vec![Stripe { angle_deg: 90.0, half_width: 5.0 }],
        ..FlagSettings::default()
    };
    let mask = settings.find(&[like.clone(), thin]).unwrap();
    assert_eq!(flagged_channels(&mask), [1, 5, 8, 9]);
    let kept = mask.apply(&like.full_plane().unwrap()).unwrap();
    let gone: Vec<_> = like.grid().lattice().iter().filter(|index| !kept.grid().lattice().contains(index)).collect();
    assert!(gone.len() == 9 && gone.iter().all(|index| index[0] == 0 || **index == [4, 3]), "{gone:?}");
    assert_eq!(kept.grid().channel_count(), 12);
    assert!(
        FlagSettings { channels: vec![16], ..settings }.find(&[like]).unwrap_err().to_string().contains("below 16")
    );
}
