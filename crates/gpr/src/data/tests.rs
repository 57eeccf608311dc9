use ndarray::{Array2, Axis};
use spinflip_pspec::Settings;
use spinflip_radio::cube::Cube;

use crate::linear::mean;
use crate::mock::MockSettings;
use crate::testing::{night, observe, small};
use crate::{Night, Observation};

/// The variance of a real part in K², from the radiometer equation.
fn true_noise(mock: &MockSettings, cube: &Cube) -> Array2<f64> {
    let (grid, weights) = (cube.grid(), cube.weights().unwrap());
    Array2::from_shape_fn(grid.shape(), |at| {
        let freq_hz = grid.freq_hz()[at.0];
        let sefd_jy = mock.sefd_jy * (freq_hz / grid.mid_freq_hz()).powf(mock.sefd_slope);
        let samples = 2.0 * grid.channel_width_hz() * cube.metadata.integration_s.unwrap() * weights[at];
        0.5 * (grid.field().kelvin_per_jansky(freq_hz) * sefd_jy).powi(2) / samples
    })
}

fn rms_log_error(observation: &Observation, truth: &Array2<f64>) -> f64 {
    mean((&observation.layers[0].noise * observation.variance_k2() / truth).ln().pow2()).sqrt()
}

#[test]
fn the_noise_model_is_far_smoother_than_the_noise_cube() {
    let mock = MockSettings { sefd_slope: -2.0, cell_scatter_dex: 0.3, channel_scatter_dex: 0.1, ..small() };
    let Night { data, noise } = night(&mock, 1);
    let truth = true_noise(&mock, &data);
    // One channel of one group scatters by about 20%.
    assert!(rms_log_error(&observe(Night { data: data.clone(), noise }), &truth) < 0.04);
    assert!(rms_log_error(&observe(Night { data, noise: None }), &truth) < 0.12);
}

#[test]
fn noise_that_the_weights_miss_is_found() {
    let Night { data, noise } = night(&small(), 2);
    let (mut truth, mut values) = (true_noise(&small(), &data), noise.unwrap().data_k().to_owned());
    values.row_mut(7).mapv_inplace(|value| 2.0 * value);
    truth.row_mut(7).mapv_inplace(|variance| 4.0 * variance);
    let unweighted = |values| Cube::new(data.grid().clone(), values, None, data.metadata.clone()).unwrap();
    let observation = observe(Night { data: unweighted(data.data_k().to_owned()), noise: Some(unweighted(values)) });
    let ratio = (&observation.layers[0].noise * observation.variance_k2() / &truth).mean_axis(Axis(1)).unwrap();
    assert!((ratio[7] - 1.0).abs() < 0.2, "{ratio}");
    // The cells' own scatter of 12% is left; the trend with baseline alone would be 28%.
    assert!(rms_log_error(&observation, &truth) < 0.14);
}

#[test]
fn foregrounds_that_leak_into_the_noise_cube_are_not_counted() {
    let drawn = small().draw(3).unwrap();
    let leaky = drawn.noise.with_data(&drawn.noise.data_k() + &drawn.foregrounds.data_k() * 0.01).unwrap();
    let truth = true_noise(&small(), &drawn.data);
    let observation = observe(Night { data: drawn.data, noise: Some(leaky) });
    assert!(rms_log_error(&observation, &truth) < 0.08);
    assert!(observation.notes[0].contains("correlated between channels"));
}

#[test]
fn only_what_the_beam_multiplies_is_shared_between_cells() {
    let shared = |beam_on_foregrounds| {
        let observation = observe(night(&MockSettings { beam_on_foregrounds, ..small() }, 4));
        [0, 1, 2].map(|part| mean(observation.sharing.iter().map(|sharing| sharing[part][part])))
    };
    let ([signal, foregrounds, noise], [_, beamed, _]) = (shared(false), shared(true));
    assert!((1.4..1.7).contains(&signal) && foregrounds < 1.1 && noise < 1.02, "{signal} {foregrounds} {noise}");
    assert!((beamed / signal - 1.0).abs() < 0.2, "{beamed}");
}

#[test]
fn differences_between_nights_hold_the_modelled_noise_and_no_sky() {
    let with_hours = |hours: f64, index: usize| {
        let drawn =
            MockSettings { hours, flagged: vec![3 + index], ..small() }.draw_nights(3, 5).unwrap().remove(index);
        Night { data: drawn.data, noise: Some(drawn.noise) }
    };
    let nights = vec![with_hours(100.0, 0), with_hours(400.0, 1), with_hours(500.0, 2)];
    let observation = Observation::of_nights(nights, &Settings::default(), None).unwrap();
    assert_eq!((observation.night_count(), observation.grid().channel_count()), (3, 29));
    assert!(rms_log_error(&observation, &true_noise(&small(), observation.cube())) < 0.04);
    for layer in &observation.layers[1..] {
        let ratio = mean(layer.values.mapv(|value| 0.5 * value.norm_sqr()) / &layer.noise);
        assert!((ratio - 1.0).abs() < 0.06 && (layer.nightly[0] - 1.0).abs() < 1e-12, "{ratio}");
    }
}

#[test]
fn unusable_cubes_name_the_cause() {
    let message =
        |night: Night, settings: Settings| Observation::new(night, &settings, None).err().unwrap().to_string();
    let usual = || night(&small(), 6);
    let other = night(&MockSettings { flagged: vec![4], ..small() }, 6).noise;
    assert!(message(Night { noise: other, ..usual() }, Settings::default()).contains("different grids"));
    assert!(message(usual(), Settings { umin: Some(500.0), ..Settings::default() }).contains("baseline range"));
    assert!(message(usual(), Settings { umax: Some(52.0), ..Settings::default() }).contains("too few uv cells"));
    let short = night(&MockSettings { channels: 8, ..small() }, 6);
    assert!(message(short, Settings::default()).contains("too few channels"));
    let zeros = usual().data.with_data(Array2::zeros(usual().data.grid().shape())).ok();
    assert!(message(Night { noise: zeros, ..usual() }, Settings::default()).contains("noise cube is zero"));
}
