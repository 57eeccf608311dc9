use ndarray::{Array2, s};
use proptest::prelude::*;
use rand::RngExt;
use spinflip_radio::coords::{Celestial, RaDec};
use spinflip_radio::source::Gaussian;
use spinflip_tasks::stream;

use super::*;
use crate::clean::tests::{Array, PIXEL_RAD};
use crate::clean::{Cleaned, DirtyBand};

const CENTRE: RaDec = RaDec { ra_rad: 0.0, dec_rad: -0.5 };
const BEAM: Gaussian = Gaussian { major_rad: 5.0 * PIXEL_RAD, minor_rad: 5.0 * PIXEL_RAD, position_angle_rad: 0.0 };

/// Adds a source whose own widths along columns and rows are given in pixels, as the beam shows it.
fn paint(image: &mut Array2<f64>, [x, y, flux]: [f64; 3], widths: [f64; 2]) {
    let [across, down] = widths.map(|width| width.hypot(5.0));
    for ((row, column), value) in image.indexed_iter_mut() {
        let distance2 = ((column as f64 - x) / across).powi(2) + ((row as f64 - y) / down).powi(2);
        if distance2 < 12.0 {
            *value += flux * 25.0 / (across * down) * 0.5f64.powf(4.0 * distance2);
        }
    }
}

fn noise(pixels: usize, seed: u64) -> Array2<f64> {
    Array::new(pixels, 5.0, 1.0).noise(1.0, seed)
}

fn map(images: Vec<(f64, Array2<f64>)>) -> Map {
    let wcs = Wcs::centred(CENTRE, images[0].1.nrows(), PIXEL_RAD);
    let planes = images.into_iter().map(|(freq_hz, pixels)| Plane { freq_hz, weight: 1.0, beam: BEAM, pixels });
    Map { planes: planes.collect(), wcs }
}

fn search(image: Array2<f64>) -> Vec<Found> {
    find(&map(vec![(1e8, image)]), &FinderSettings::default(), None).unwrap()
}

fn offset(found: &Found, [x, y, _]: [f64; 3]) -> f64 {
    (found.pixel[0] - x).hypot(found.pixel[1] - y)
}

fn closest(found: &[Found], point: [f64; 3]) -> &Found {
    found.iter().min_by(|a, b| offset(a, point).total_cmp(&offset(b, point))).unwrap()
}

#[test]
fn points_are_found_with_errors_that_hold_in_smooth_and_in_white_noise() {
    let mut random = stream(1, "points", 0);
    let white = Array2::from_shape_simple_fn((320, 320), || random.sample(rand_distr::StandardNormal));
    for mut image in [noise(320, 1), white] {
        let mut place = |cell: usize| 16.0 + 32.0 * cell as f64 + random.random_range(-3.0..3.0);
        let points: Vec<_> = (0..100).map(|i| [place(i % 10), place(i / 10), 9.0 * 1.04f64.powi(i as i32)]).collect();
        points.iter().for_each(|&point| paint(&mut image, point, [0.0; 2]));
        let found = search(image);
        assert_eq!(found.len(), 100);
        assert!(found.iter().filter(|found| found.shape.is_some()).count() <= 2);
        let spread = |pull: &dyn Fn(&Found, [f64; 3]) -> f64| {
            (points.iter().map(|&point| pull(closest(&found, point), point).powi(2)).sum::<f64>() / 100.0).sqrt()
        };
        let flux = spread(&|found, point| (found.flux_jy - point[2]) / found.flux_error_jy);
        let place = spread(&|found, point| offset(found, point) * PIXEL_RAD / found.position_error_rad);
        assert!((0.75..1.25).contains(&flux) && (0.7..1.25).contains(&place), "{flux} {place}");
    }
}

#[test]
fn pairs_are_split_and_wide_sources_are_not() {
    let mut image = noise(200, 2);
    let pairs = [[40.0, 40.0, 900.0], [43.5, 41.0, 400.0], [150.0, 40.0, 20_000.0], [150.0, 50.0, 60.0]];
    pairs.iter().for_each(|&point| paint(&mut image, point, [0.0; 2]));
    paint(&mut image, [60.0, 140.0, 8000.0], [20.0, 10.0]);
    paint(&mut image, [150.0, 150.0, 300.0], [4.0, 4.0]);
    let found = search(image.clone());
    assert_eq!(found.len(), 6, "{found:#?}");
    for point in pairs {
        let found = closest(&found, point);
        assert!(found.shape.is_none() && offset(found, point) < 0.2, "{found:?}");
        assert!((found.flux_jy - point[2]).abs() < 4.0 * found.flux_error_jy, "{found:?}");
    }
    assert_eq!(closest(&found, pairs[0]).island, closest(&found, pairs[1]).island);
    let (wide, shape) = (&found[1], found[1].shape.unwrap());
    assert!((wide.flux_jy / 8000.0 - 1.0).abs() < 0.01 && (shape.position_angle_rad.to_degrees() - 90.0).abs() < 1.0);
    assert!((shape.major_rad / PIXEL_RAD - 20.0).abs() < 0.2 && (shape.minor_rad / PIXEL_RAD - 10.0).abs() < 0.2);
    let settings = FinderSettings { points_only: true, ..Default::default() };
    assert!(find(&map(vec![(1e8, image)]), &settings, None).unwrap().iter().all(|found| found.shape.is_none()));
}

#[test]
fn blanks_edges_a_background_and_changing_noise_make_no_sources() {
    let mut image = noise(400, 3).slice(s![..250, ..]).to_owned();
    image.indexed_iter_mut().for_each(|((_, x), value)| *value = 4.0 + *value * (1.0 + x as f64 / 150.0));
    let points = [[1.0, 100.0, 80.0], [200.0, 61.0, 80.0], [100.0, 200.0, 15.0]];
    points.iter().for_each(|&point| paint(&mut image, point, [0.0; 2]));
    image.slice_mut(s![..60, 100..]).fill(f64::NAN);
    image.slice_mut(s![150.., 300..]).fill(0.0);
    let found = search(image);
    assert_eq!(found.len(), 3, "{found:#?}");
    assert!(points.iter().all(|&point| (closest(&found, point).flux_jy - point[2]).abs() < 8.0));
}

#[test]
fn an_image_with_no_noise_gives_its_sources_exactly() {
    let (mut image, points) = (Array2::zeros((100, 100)), [[30.2, 40.7, 3.0], [70.0, 60.5, 0.01]]);
    points.iter().for_each(|&point| paint(&mut image, point, [0.0; 2]));
    let found = search(image);
    assert_eq!(found.len(), 2);
    assert!(found.iter().zip(points).all(|(found, point)| (found.flux_jy / point[2] - 1.0).abs() < 1e-5));
}

/// A primary beam that falls to half at 50 pixels from the centre, at 100 MHz.
fn gain(direction: RaDec, freq_hz: f64) -> f64 {
    let angle = Celestial::from(direction).dot(Celestial::from(CENTRE).0).min(1.0).acos();
    0.5f64.powf((angle / (50.0 * PIXEL_RAD) * freq_hz / 1e8).powi(2))
}

/// A point of flux `point[2]` at 100 MHz, as it appears in an image of `pixels` a side.
fn apparent(point: [f64; 3], index: f64, freq_hz: f64, pixels: usize) -> [f64; 3] {
    let direction = Wcs::centred(CENTRE, pixels, PIXEL_RAD).direction(point[0], point[1]).unwrap();
    [point[0], point[1], point[2] * (freq_hz / 1e8).powf(index) * gain(direction, freq_hz)]
}

#[test]
fn indices_and_fluxes_are_corrected_for_the_beam_out_to_its_cut() {
    let points = [[140.0, 130.0, 30_000.0], [100.0, 90.0, 7.0], [10.0, 10.0, 30_000.0]];
    let image = |(seed, freq_hz): (u64, f64)| {
        let mut image = noise(200, seed);
        points.iter().for_each(|&point| paint(&mut image, apparent(point, 0.5, freq_hz, 200), [0.0; 2]));
        (freq_hz, image)
    };
    let map = map((4..).zip([0.97e8, 1e8, 1.03e8]).map(image).collect());
    let found = find(&map, &FinderSettings::default(), Some(&PrimaryBeam { gain: &gain, cut: 0.1 })).unwrap();
    assert_eq!(found.len(), 2);
    assert!((found[0].flux_jy - 30_000.0).abs() < 6.0 && (found[0].index - 0.5).abs() < 0.01, "{found:?}");
    assert!((found[1].index + 0.8).abs() < 0.3, "a faint source keeps the typical index");
}

#[test]
fn unfit_images_are_refused_with_the_cause() {
    let refusal = |map: Map| find(&map, &FinderSettings::default(), None).unwrap_err().to_string();
    assert!(refusal(map(vec![(1e8, Array2::from_elem((50, 50), f64::NAN))])).contains("every pixel is blank"));
    assert!(refusal(map(vec![(1e8, Array2::ones((8, 8)))])).contains("too few beams"));
    let coarse = Map { wcs: Wcs::centred(CENTRE, 50, 9.0 * PIXEL_RAD), ..map(vec![(1e8, noise(50, 1))]) };
    assert!(refusal(coarse).contains("wider than the beam"));
}

#[test]
fn the_sky_fit_reaches_a_high_dynamic_range_in_few_major_cycles() {
    let (array, mut random) = (Array::new(128, 5.0, 0.98), stream(1, "sky", 0));
    let mut points: Vec<[f64; 3]> = (0..25)
        .map(|i| [random.random_range(18.0..110.0), random.random_range(18.0..110.0), 0.75f64.powi(i)])
        .collect();
    points.push([points[1][0] + 1.5, points[1][1] + 1.0, 0.3]);
    let band = |(seed, freq_hz): (u64, f64)| {
        let seen: Vec<_> = points.iter().map(|&point| apparent(point, -0.5, freq_hz, 128)).collect();
        // The PSF is a little off, as it is away from the centre of a wide field.
        let psf = Array::new(128, 5.05, 0.98).dirty(&[[64.0, 64.0, 1.0]]);
        DirtyBand { psf, ..array.band(freq_hz, array.dirty(&seen) + array.noise(1e-6, seed)) }
    };
    let bands: Vec<DirtyBand> = (1..).zip([0.97e8, 1.03e8]).map(band).collect();
    let (major_cycle, primary) = (array.major_cycle(&bands), PrimaryBeam { gain: &gain, cut: 0.01 });
    let fit = fit_sky(bands, CENTRE, PIXEL_RAD, &SkyFitSettings::default(), Some(&primary), major_cycle).unwrap();
    let Cleaned { major_cycles, residual_rms_jy, iterations, stop, .. } = fit.cleaned;
    assert!(major_cycles <= 4 && residual_rms_jy < 2e-6, "{major_cycles} {iterations} {residual_rms_jy} {stop}");
    assert_eq!(fit.found.len(), points.len());
    for point in points {
        let found = closest(&fit.found, point);
        assert!((found.flux_jy - point[2]).abs() < 1e-3 * point[2] + 1e-5, "{found:?} {point:?}");
        assert!(offset(found, point) < 1e-3 + 3e-5 / point[2] && (found.index + 0.5).abs() < 0.01 + 5e-4 / point[2]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn each_projection_has_its_radius(x in -400.0..400.0f64, y in -400.0..400.0f64, dec_rad in -1.5..1.5) {
        let radii = [
            (Projection::Sin([0.0; 2]), f64::sin as fn(f64) -> f64),
            (Projection::Tan, f64::tan),
            (Projection::Arc, |angle| angle),
            (Projection::Stg, |angle| 2.0 * (angle / 2.0).tan()),
            (Projection::Zea, |angle| 2.0 * (angle / 2.0).sin()),
        ];
        for (projection, radius) in radii {
            let wcs = Wcs { projection, ..Wcs::centred(RaDec { ra_rad: 1.0, dec_rad }, 0, 1e-3) };
            let direction = wcs.direction(x, y).unwrap();
            let angle = Celestial::from(direction).dot(Celestial::from(wcs.reference).0).acos();
            prop_assert!((radius(angle) - 1e-3 * f64::hypot(x, y)).abs() < 1e-9);
            prop_assert!((direction.ra_rad - 1.0).sin() * x <= 0.0, "east is towards lower columns");
        }
    }
}
