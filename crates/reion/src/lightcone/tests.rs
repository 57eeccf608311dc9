use std::f64::consts::TAU;

use ndarray::Axis;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spinflip_tasks::Silent;

use super::*;

/// Slices of 2 Mpc from z = 8.6, which cover 138 to 146 MHz.
fn cone_of(cells: usize, value: impl Fn([f64; 3]) -> f64) -> LightCone {
    let cosmology = Cosmology::default();
    let distances: Vec<f64> = (0..100).map(|slice| cosmology.comoving_distance_mpc(8.6) + 2.0 * slice as f64).collect();
    let across = |cell: usize| 2.0 * (cell as f64 - (cells / 2) as f64);
    let cell = |(x, y, slice): (usize, usize, usize)| value([across(x), across(y), distances[slice]]) as f32;
    LightCone::new(Array3::from_shape_fn((cells, cells, 100), cell), 2.0, &distances, &cosmology).unwrap()
}

fn band() -> SkySettings {
    SkySettings { freq_range_mhz: Some([138.0, 146.0]), ..SkySettings::default() }
}

#[test]
fn a_wave_appears_at_its_angle_and_frequency_across_tiles() {
    let wave = |[x, y, distance]: [f64; 3]| (TAU * x / 128.0).sin() + (TAU * (y / 64.0 + distance / 90.0)).cos();
    let cube =
        cone_of(64, wave).resample(&SkySettings { fov_deg: Some(2.0), pixels: Some(51), ..band() }, 1.0).unwrap();
    assert_eq!((cube.brightness_mk.dim(), cube.freq_hz[0]), ((64, 51, 51), 138.0625e6));
    assert!((cube.tiles - 2.59).abs() < 0.01, "{}", cube.tiles);
    let distance_at = |&freq_hz: &f64| Cosmology::default().comoving_distance_mpc(redshift_of(freq_hz));
    let distances: Vec<f64> = cube.freq_hz.iter().map(distance_at).collect();
    for ((channel, row, column), &found) in cube.brightness_mk.indexed_iter() {
        let across = |pixel: usize| (pixel as f64 - 25.0) * cube.pixel_rad * distances[channel];
        // Averaging over a voxel takes 3% from these waves.
        assert!((f64::from(found) - wave([across(column), across(row), distances[channel]])).abs() < 0.045);
    }
}

#[test]
fn each_slice_is_a_blend_of_the_coeval_boxes_around_it() {
    let volume = BoxSettings { side_mpc: 64.0, cells: 16, ..BoxSettings::default() };
    let settings = LightConeSettings { volume: volume.clone(), ..LightConeSettings::default() };
    let (cone, history) = LightCone::simulate(&settings, 3, &Silent).unwrap();
    assert_eq!(history.len(), 4);
    assert!(history.is_sorted_by(|a, b| a.mean_xhi < b.mean_xhi));
    assert!(cone.brightness_mk.dim().2 > 32 && (cone.band_hz()[1] - 146e6).abs() < 1.0);

    let initial = InitialConditions::draw(&volume, 3).unwrap();
    let [near, far] = [1, 2].map(|epoch| {
        let z = history[epoch].redshift;
        let set = ExcursionSet::new(initial.density_at(z).unwrap(), &volume.cosmology, 15.0).unwrap();
        (volume.cosmology.comoving_distance_mpc(z), set.coeval(&settings.model).unwrap().brightness_mk)
    });
    let upper = ((cone.edges_mpc[19] + 2.0 - near.0) / (far.0 - near.0)) as f32;
    assert!((0.1..0.9).contains(&upper));
    let expected = (near.1 * (1.0 - upper) + far.1 * upper).index_axis_move(Axis(2), 19 % 16);
    assert!(expected.iter().zip(cone.brightness_mk.index_axis(Axis(2), 19)).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn impossible_views_are_refused_with_the_cause() {
    let cases = [
        (SkySettings { freq_range_mhz: Some([130.0, 146.0]), ..band() }, "covers only"),
        (SkySettings { channel_khz: 9000.0, ..band() }, "narrower than one channel"),
        (SkySettings { fov_deg: Some(f64::NAN), ..band() }, "`fov_deg`"),
        (SkySettings { pixels: Some(50_000), ..band() }, "too large for memory"),
    ];
    for (sky, cause) in cases {
        let message = cone_of(4, |_| 1.0).resample(&sky, 8.0).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    for distances in [[9000.0, 8000.0], [f64::NAN, 9000.0], [9000.0, 1e6]] {
        let cone = LightCone::new(Array3::zeros((4, 4, 2)), 2.0, &distances, &Cosmology::default());
        assert_eq!(cone.unwrap_err(), ReionError::Distances);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_uniform_box_stays_uniform_in_any_view(
        low in 40.0..280.0, channel_khz in 20.0..900.0, fov_deg in 0.01..9.0, pixels in 2..20usize,
    ) {
        let (freq_range_mhz, fov_deg, pixels) = (Some([low, low + 2.0]), Some(fov_deg), Some(pixels));
        let sky = SkySettings { freq_range_mhz, channel_khz, fov_deg, pixels, ..band() };
        let settings = LightConeSettings { sky, ..LightConeSettings::default() };
        let cone = LightCone::from_box(Array3::from_elem((5, 6, 7), 3.0).view(), 20.0, &settings).unwrap();
        let cube = cone.resample(&settings.sky, 1.0).unwrap();
        prop_assert!(cube.brightness_mk.iter().all(|found| (found - 3.0).abs() < 1e-4));
    }
}
