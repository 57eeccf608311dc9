use std::f64::consts::{PI, TAU};

use ndarray::{Array2, Axis};
use proptest::prelude::*;
use spinflip_radio::antenna::Dipole;
use spinflip_radio::coords::{Galactic, Horizon, RaDec, Site};
use spinflip_radio::sky_map::{PixelOrder, SkyFrame, SkyMap};
use spinflip_radio::spectra::{Grid, TimeAxis, TimeKind};
use spinflip_tasks::Silent;

use super::*;
use crate::signal::Signal;

fn grid(kind: TimeKind, times: &[f64]) -> Grid {
    Grid::new(TimeAxis::new(kind, times.to_vec()).unwrap(), vec![50.0, 87.3, 200.0]).unwrap()
}

/// A map of a function of the Galactic direction.
fn map(nside: u32, order: PixelOrder, frame: SkyFrame, value: impl Fn(Galactic) -> f64) -> SkyMap {
    let pixel = |number| {
        let (longitude, latitude) = match order {
            PixelOrder::Ring => cdshealpix::ring::center(nside, number),
            PixelOrder::Nested => cdshealpix::nested::center(cdshealpix::depth(nside), number),
        };
        value(match frame {
            SkyFrame::Galactic => Galactic { l_rad: longitude, b_rad: latitude },
            SkyFrame::Equatorial => RaDec { ra_rad: longitude, dec_rad: latitude }.into(),
        })
    };
    SkyMap::new(order, frame, (0..12 * u64::from(nside * nside)).map(pixel).collect()).unwrap()
}

fn smooth_sky(direction: Galactic) -> f64 {
    140.0 + 90.0 * direction.b_rad.cos() * direction.l_rad.cos() + 20.0 * direction.b_rad.sin()
}

fn coarse_files() -> ModelFiles {
    let ring = |value: fn(Galactic) -> f64| Some(map(8, PixelOrder::Ring, SkyFrame::Galactic, value));
    ModelFiles { sky: ring(galaxy::brightness_k), index_map: ring(galaxy::index), ..Default::default() }
}

fn coarse_settings() -> ModelSettings {
    ModelSettings { sky_mhz: Some(230.0), ..Default::default() }
}

fn foreground(settings: &ModelSettings, files: ModelFiles, grid: &Grid, errors: Mismodelling) -> Array2<f64> {
    let model = SkyModel::new(settings, files).unwrap();
    model.observation(grid, PAPER_INDEX, &errors, 1, &Silent).unwrap().foreground_k().to_owned()
}

fn largest_relative_error(found: &Array2<f64>, expected: &Array2<f64>) -> f64 {
    (found / expected).iter().fold(0.0, |largest, ratio| (ratio - 1.0).abs().max(largest))
}

#[test]
fn the_default_night_rises_as_in_the_paper() {
    let night = Observation::default_night();
    let foreground_k = night.foreground_k().column(night.fiducial_channel()).to_vec();
    assert_eq!(night.grid().shape(), (24, 151));
    assert!(foreground_k.is_sorted());
    assert!((foreground_k[23] / foreground_k[0] - 1.7).abs() < 0.03, "{foreground_k:?}");
}

#[test]
fn the_synthetic_indices_fill_the_default_regions_within_the_papers_prior() {
    let settings = ModelSettings { index_map: Some("synthetic".into()), ..Default::default() };
    let model = SkyModel::new(&settings, ModelFiles::default()).unwrap();
    let template = model.template(&grid(TimeKind::Lst, &[5.0, 16.0]), &Silent).unwrap();
    let indices = template.map_indices().unwrap();
    assert_eq!(indices.len(), DEFAULT_REGIONS);
    assert!(indices.is_sorted() && indices[0] > 2.458 && indices[DEFAULT_REGIONS - 1] < 3.146, "{indices:?}");
}

#[test]
fn order_and_frame_do_not_change_a_smooth_sky() {
    let grid = grid(TimeKind::Minutes, &[0.0, 400.0]);
    let of = |order, frame, index_order| {
        let index_map = map(32, index_order, SkyFrame::Galactic, |direction| 2.6 + 0.1 * direction.b_rad.sin());
        let files = ModelFiles {
            sky: Some(map(16, order, frame, smooth_sky)),
            index_map: Some(index_map),
            ..Default::default()
        };
        foreground(&ModelSettings::default(), files, &grid, Mismodelling::default())
    };
    let expected = of(PixelOrder::Ring, SkyFrame::Galactic, PixelOrder::Ring);
    assert!(largest_relative_error(&of(PixelOrder::Nested, SkyFrame::Galactic, PixelOrder::Nested), &expected) < 3e-3);
    assert!(largest_relative_error(&of(PixelOrder::Ring, SkyFrame::Equatorial, PixelOrder::Nested), &expected) < 3e-3);
}

#[test]
fn a_uniform_sky_is_a_power_law_through_any_beam() {
    let sky = Some(map(4, PixelOrder::Ring, SkyFrame::Galactic, |_| 30.0));
    let grid = grid(TimeKind::Mjd, &[60_000.1]);
    let errors = Mismodelling { beam_error: 0.1, beam_size_error: 0.1, ..Default::default() };
    for (sky_has_cmb, brightness_k) in [(true, 30.0 - CMB_K), (false, 30.0)] {
        let settings = ModelSettings { sky_mhz: Some(408.0), sky_has_cmb, ..Default::default() };
        let found = foreground(&settings, ModelFiles { sky: sky.clone(), ..Default::default() }, &grid, errors);
        let expected = Array2::from_shape_fn((1, 3), |(_, c)| brightness_k * (grid.freq_mhz()[c] / 408.0).powf(-2.55));
        assert!(largest_relative_error(&found, &expected) < 1e-12);
    }
    let unnamed = SkyModel::new(&ModelSettings::default(), ModelFiles { sky, ..Default::default() });
    assert!(unnamed.unwrap_err().to_string().contains("give the map's frequency"));
}

#[test]
fn minutes_lst_and_dates_see_the_same_sky() {
    let of =
        |settings: &ModelSettings, grid: Grid| foreground(settings, coarse_files(), &grid, Mismodelling::default());
    let settings = coarse_settings();
    // At J2000 there is no precession yet, and nutation is 15 arcseconds.
    let dated = grid(TimeKind::Mjd, &[51_544.5]);
    let lst_h = SkyModel::new(&settings, coarse_files()).unwrap().lst_hours(&dated).unwrap()[0];
    let expected = of(&settings, grid(TimeKind::Lst, &[lst_h + 24.0]));
    assert!(largest_relative_error(&of(&settings, dated), &expected) < 2e-4);
    assert!(
        largest_relative_error(&of(&settings, grid(TimeKind::Minutes, &[60.0 * (lst_h - 7.0)])), &expected) < 1e-12
    );

    let snapshots: Vec<f64> = (0..4).map(|part| 96.25 + 2.5 * f64::from(part)).collect();
    let mean = of(&settings, grid(TimeKind::Minutes, &snapshots)).mean_axis(Axis(0)).unwrap().insert_axis(Axis(0));
    let averaged = of(&ModelSettings { average_min: 10.0, ..settings }, grid(TimeKind::Minutes, &[100.0]));
    assert!(largest_relative_error(&averaged, &mean) < 1e-12);
}

#[test]
fn a_larger_antenna_is_a_higher_dipole() {
    let grid = grid(TimeKind::Lst, &[17.0]);
    let larger = Mismodelling { beam_size_error: 0.01, ..Default::default() };
    let higher = ModelSettings { dipole_height_m: 0.707, ..coarse_settings() };
    let expected = foreground(&higher, coarse_files(), &grid, Mismodelling::default());
    assert!(largest_relative_error(&foreground(&coarse_settings(), coarse_files(), &grid, larger), &expected) < 1e-11);
}

fn coarse_night(settings: SimulationSettings) -> Simulation {
    SimulationSettings { model: coarse_settings(), ..settings }.simulate(coarse_files(), 5, &Silent).unwrap()
}

#[test]
fn noiseless_data_are_the_papers_sum() {
    let systematics = vec![Systematic { phase_drift_rad: 1.0, ..Default::default() }];
    let night = coarse_night(SimulationSettings { noise: Noise::white(0.0), systematics, ..Default::default() });
    let foreground_k = night.observation.foreground_k();
    let expected = Array2::from_shape_fn((24, 151), |(t, c)| {
        let freq = 50.0 + c as f64;
        let amplitude = 0.155 * foreground_k[[t, 0]] / foreground_k[[0, 0]] * (freq / 50.0).powf(-1.4);
        let ripple = amplitude * (TAU * freq / 7.5 + PI + t as f64 / 23.0).sin();
        foreground_k[[t, c]] + 2.73 - 0.155 * (-(freq - 80.0).powi(2) / 450.0).exp() + ripple
    });
    assert!(largest_relative_error(&night.data.temperature_k().to_owned(), &expected) < 1e-14);
    assert!(night.data.is_uniform());
}

#[test]
fn radiometer_noise_has_its_level_and_weights_through_a_lossy_receiver() {
    let receiver = Receiver {
        efficiency: Curve::Points(vec![[50.0, 0.5], [200.0, 0.8]]),
        reflection: Curve::Constant(0.5),
        gain: Curve::Constant(1000.0),
        ..Default::default()
    };
    let quiet = SimulationSettings { noise: Noise::white(0.0), ..Default::default() };
    let truth = coarse_night(quiet.clone()).data.temperature_k().to_owned();
    let coupling = Array2::from_shape_fn((24, 151), |(_, c)| 0.75 * (0.5 + 0.002 * c as f64));
    let raw = coarse_night(SimulationSettings { receiver: Receiver { calibrate: false, ..receiver.clone() }, ..quiet });
    assert!(largest_relative_error(&raw.data.temperature_k().to_owned(), &(&truth * &coupling * 1000.0)) < 1e-13);

    let noise = Noise { kind: NoiseKind::Radiometer, ..Default::default() };
    let data = coarse_night(SimulationSettings { noise, receiver, ..Default::default() }).data;
    let sigma_k = (&truth + 300.0 / &coupling) / (1e6_f64 * 900.0).sqrt();
    let chi2 = ((&data.temperature_k() - &truth) / &sigma_k).pow2().mean().unwrap();
    assert!((chi2 - 1.0).abs() < 4.0 * (2.0_f64 / 3624.0).sqrt(), "{chi2}");
    let scaled = &data.weights() * &sigma_k.pow2();
    assert!(largest_relative_error(&scaled, &Array2::from_elem((24, 151), scaled[[0, 0]])) < 1e-12);
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let run = |threads| {
        let mismodelling = Mismodelling { map_error: 0.1, beam_error: 0.01, ..Default::default() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| coarse_night(SimulationSettings { mismodelling, ..Default::default() }).data)
    };
    assert_eq!(run(1), run(3));
}

#[test]
fn every_family_has_sixteen_different_cases_that_change_with_time() {
    let night = coarse_night(SimulationSettings::default()).observation;
    let mut seen: Vec<Array2<f64>> = Vec::new();
    for case in Family::ALL.into_iter().flat_map(Family::cases) {
        let systematic_k = night.systematics_k(&case).unwrap();
        assert!(systematic_k.std_axis(Axis(0), 0.0).iter().any(|&spread| spread > 0.005), "{case:?}");
        assert!(!seen.contains(&systematic_k));
        seen.push(systematic_k);
    }
    assert_eq!(seen.len(), 64);
    let constant = night.systematics_k(&[Systematic { profile: Profile::Constant, ..Default::default() }]).unwrap();
    assert_eq!(constant.row(0), constant.row(23));
    assert!(night.observe(&Signal::None, constant.view(), &Noise::white(-1.0), 0).is_err());
}

#[test]
fn schedules_cross_midnight_and_repeat_each_night() {
    let schedule =
        Schedule { lst_end_h: Some(1.0), bin_min: 60.0, nights: 2, times_as_lst: true, ..Default::default() };
    assert_eq!(schedule.grid(23.0).unwrap().times().values(), [23.0, 24.0, 47.0, 48.0]);
    let [utc_start, utc_end] = ["2026-03-01T22:00", "2026-03-02T04:00"].map(|text| text.parse().ok());
    assert_eq!(Schedule { utc_start, utc_end, ..Default::default() }.grid(7.0).unwrap().shape(), (24, 151));
    let huge = Schedule { channel_mhz: 1e-5, ..Default::default() };
    assert!(huge.grid(7.0).unwrap_err().to_string().contains("limit"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_fast_sums_equal_a_loop_over_pixels_and_channels(
        latitude_deg in -90.0..90.0, lst_h in 0.0..24.0, height_m in 0.2..3.0, azimuth_deg in 0.0..360.0,
        regions in 1..30_usize,
    ) {
        let site = Site::new(latitude_deg, 0.0).unwrap();
        let settings = ModelSettings {
            site, dipole_height_m: height_m, beam_azimuth_deg: azimuth_deg, regions: Some(regions), ..coarse_settings()
        };
        let (files, grid) = (coarse_files(), grid(TimeKind::Lst, &[lst_h]));
        let (pixels, _) = pixels::load(&settings, files.sky.as_ref(), files.index_map.as_ref()).unwrap();
        let (dipole, horizon) = (Dipole::new(height_m).unwrap(), Horizon::at_lst(&site, lst_h).turned(azimuth_deg));
        let mean = |index_scale: f64| Array2::from_shape_fn((1, 3), |(_, channel)| {
            let freq = grid.freq_mhz()[channel];
            let gain = |pixel: &pixels::Pixel| dipole.gain(horizon.to_enu(pixel.direction), freq);
            let sky = |pixel: &pixels::Pixel| pixel.brightness_k * (freq / 230.0).powf(-pixel.index * index_scale);
            pixels.iter().map(|pixel| gain(pixel) * sky(pixel)).sum::<f64>() / pixels.iter().map(gain).sum::<f64>()
        });
        let model = SkyModel::new(&settings, files).unwrap();
        let night = model.observation(&grid, PAPER_INDEX, &Mismodelling::default(), 0, &Silent).unwrap();
        prop_assert!(largest_relative_error(&night.template().total_k(), &mean(0.0)) < 1e-10);
        prop_assert!(largest_relative_error(&night.foreground_k().to_owned(), &mean(1.0)) < 1e-10);
    }
}
