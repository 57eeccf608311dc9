//! Noise estimates and the joining of cubes.

use super::*;
use crate::combine::{combine_nights, common_part};
use crate::noise::{channel_differences, sefd_jy, sum_and_difference};
use crate::{Estimator, Settings};

/// The mean of `weight |V|²`.
fn weighted_variance(cube: &Cube) -> f64 {
    (cube.data_k().mapv(|value| value.norm_sqr()) * cube.weights().unwrap()).mean().unwrap()
}

#[test]
fn channel_differences_find_the_noise_under_foregrounds_and_beside_gaps() {
    let like = without_channels(&blank(64), &[2, 9, 10, 23, 40, 41, 42]);
    let noise = like.with_data(thermal(&like, 1.0, 0)).unwrap();
    let differences =
        channel_differences(&like.with_data(&noise.data_k() + foregrounds(&like, 300.0, 0)).unwrap()).unwrap();
    assert!((weighted_variance(&differences) - 1.0).abs() < 0.05, "{}", weighted_variance(&differences));
    assert!((sefd_jy(&differences).unwrap().unwrap() / sefd_jy(&noise).unwrap().unwrap() - 1.0).abs() < 0.03);

    let estimator = Estimator::new(&like, &Settings::default()).unwrap();
    let left =
        estimator.spectra(&noise).unwrap().minus(&estimator.white_noise_spectra(&differences).unwrap()).spherical;
    assert!(
        left.delta2_mk2.iter().zip(&left.delta2_err_mk2).all(|(value, error)| value.abs() < 3.5 * error),
        "{left:?}"
    );
}

#[test]
fn halves_of_unequal_depth_give_data_and_noise_with_the_right_weights() {
    let like = blank(32);
    let sky = foregrounds(&like, 1e3, 0);
    let deep = Cube::new(like.grid().clone(), sky.clone(), Some(3.0 * &like.weights().unwrap()), like.metadata.clone())
        .unwrap();
    let [even, odd] =
        [(&like, 1), (&deep, 2)].map(|(half, seed)| half.with_data(&sky + thermal(half, 1.0, seed)).unwrap());
    let (data, noise) = sum_and_difference(&even, &odd).unwrap();
    for cube in [noise, data.with_data(&data.data_k() - &sky).unwrap()] {
        assert!((weighted_variance(&cube) - 1.0).abs() < 0.05);
    }
}

#[test]
fn nights_fill_each_others_gaps_and_their_weights_add() {
    let like = blank(32);
    let sky = foregrounds(&like, 1e3, 0);
    let night = |seed: u64, flagged: &[usize]| {
        without_channels(&like.with_data(&sky + thermal(&like, 1.0, seed)).unwrap(), flagged)
    };
    let nights = [night(1, &[0, 7]), night(2, &[20]).full_plane().unwrap()];
    let joined = combine_nights(&nights).unwrap();
    assert_eq!(joined.grid(), like.grid());
    let depth = &joined.weights().unwrap() / &like.weights().unwrap();
    assert_eq!([depth[[0, 3]], depth[[1, 3]], depth[[20, 3]]], [1.0, 2.0, 1.0]);
    assert!((weighted_variance(&joined.with_data(&joined.data_k() - &sky).unwrap()) - 1.0).abs() < 0.05);
    assert_eq!(common_part(&nights).unwrap()[1], night(2, &[0, 7, 20]));

    let mut elsewhere = nights[0].clone();
    elsewhere.metadata.dec_deg += 1.0;
    assert!(combine_nights(&[nights[0].clone(), elsewhere]).unwrap_err().to_string().contains("phase centres"));
}
