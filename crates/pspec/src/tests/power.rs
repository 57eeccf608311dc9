//! The level and the place of power.

use std::f64::consts::PI;

use ndarray::Array1;
use proptest::prelude::*;
use spinflip_cosmology::Cosmology;
use spinflip_fourier::Window;
use spinflip_radio::cube::ImageWindow;

use super::*;
use crate::{Estimator, Geometry, PspecError, Settings};

/// The power in mK² (Mpc/h)³ of white pixels of unit variance: the volume of one.
fn voxel_power(cube: &Cube, estimator: &Estimator) -> f64 {
    let geometry = estimator.geometry();
    1e6 * (geometry.mpc_h_per_rad * cube.grid().field().pixel_rad).powi(2) * geometry.mpc_h_per_hz * 125e3
}

#[test]
fn a_white_field_comes_back_through_any_beam_window_taper_and_trim() {
    let tukey = Some(ImageWindow { name: "tukey".into(), parameter: Some(0.4), circular: true });
    let cases = [
        (Beam::SKA_LOW, None, Window::Hann, None),
        (Beam::None, tukey, Window::BlackmanHarris, None),
        ("lofar-hba".parse().unwrap(), None, Window::Boxcar, Some(3.0)),
    ];
    for (beam, image_window, window, fov_deg) in cases {
        let mut like = blank(33);
        (like.metadata.beam, like.metadata.window) = (Some(beam.clone()), image_window);
        let settings = Settings { window, fov_deg, ..Settings::default() };
        let (mut spherical, mut angular, draws) = (0.0, 0.0, 30);
        for seed in 0..draws {
            let cube =
                settings.select(&[like.with_data(white_sky(&like, &beam, seed)).unwrap()], None).unwrap().remove(0);
            let estimator = Estimator::new(&cube, &settings).unwrap();
            let (spectra, power) = (estimator.spectra(&cube).unwrap(), voxel_power(&cube, &estimator));
            let shells = spectra.spherical;
            let ratio = |bin: usize| shells.delta2_mk2[bin] * 2.0 * PI * PI / shells.k[bin].powi(3) / power;
            let modes: usize = shells.modes.iter().sum();
            spherical +=
                (0..shells.k.len()).map(|bin| ratio(bin) * shells.modes[bin] as f64).sum::<f64>() / modes as f64;
            angular += spectra.angular.power.mean().unwrap() / (1e6 * cube.grid().field().pixel_rad.powi(2));
        }
        for mean in [spherical / draws as f64, angular / draws as f64] {
            assert!((mean - 1.0).abs() < 0.02, "{beam}: {mean}");
        }
    }
}

#[test]
fn a_cosine_along_a_long_box_lies_at_its_own_wavenumber() {
    // 16 × 16 × 64 cells over 100 × 100 × 800 Mpc, with 4 periods along the last axis. An interferometer has no cell
    // at k⊥ = 0, so the cosine is also given 2 periods across.
    let (cosmology, mid_hz) = (Cosmology::default(), 150e6);
    let (geometry, h) = (Geometry::new(&cosmology, mid_hz).unwrap(), cosmology.h());
    let field = Field { pixels: 16, pixel_rad: 100.0 * h / geometry.mpc_h_per_rad / 16.0 };
    let step_hz = 800.0 * h / geometry.mpc_h_per_hz / 64.0;
    let freq_hz = (0..64).map(|channel| mid_hz + (f64::from(channel) - 31.5) * step_hz).collect();
    let grid = Grid::ring(freq_hz, step_hz, field, 0.0, f64::MAX).unwrap();
    let power_of = |periods_across: f64| {
        let mut values = Array2::zeros(grid.shape());
        for (channel, mut row) in values.rows_mut().into_iter().enumerate() {
            let wave = |(_, column): (usize, usize)| {
                (TAU * (4.0 * channel as f64 / 64.0 + periods_across * column as f64 / 16.0)).cos()
            };
            row.assign(&aview1(&Plane::new(16).cells_of(Array2::from_shape_fn((16, 16), wave).view(), grid.lattice())));
        }
        let cube =
            Cube::new(grid.clone(), values, None, Metadata { beam: Some(Beam::None), ..Metadata::default() }).unwrap();
        let estimator = Estimator::new(&cube, &Settings { window: Window::Boxcar, ..Settings::default() }).unwrap();
        (estimator.power(cube.data_k()), estimator)
    };
    let (power, estimator) = power_of(2.0);
    let ((delay, cell), peak) = power.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
    assert!((estimator.k_par()[delay] * h - TAU * 4.0 / 800.0).abs() < 1e-9);
    assert!((estimator.k_perp()[cell] * h - TAU * 2.0 / 100.0).abs() < 1e-9);
    // The volume times the squared coefficient 1/2, shared between the two signs of the delay.
    assert!((peak / (1e6 * 100.0 * 100.0 * 800.0 * h.powi(3) / 8.0) - 1.0).abs() < 1e-9);
    assert!(power.sum() / peak - 1.0 < 1e-12 && power_of(0.0).0.sum() < 1e-12 * peak);
}

#[test]
fn flagged_channels_leak_no_foreground_and_lose_no_power() {
    let like = blank(64);
    let settings = Settings {
        window: Window::BlackmanHarris,
        k_edges: Some("0.7,1,1.4,2".parse().unwrap()),
        ..Settings::default()
    };
    let comb: Vec<usize> = (1..63).filter(|channel| matches!(channel % 16, 0 | 8 | 15)).collect();
    for (rms, flagged) in [
        (0.0, vec![9, 10, 23, 40, 41, 42, 57]),
        (1e3, vec![9, 10, 23, 40, 41, 42, 57]),
        (1e3, comb),
        (1e3, (20..30).collect()),
    ] {
        let mut ratios = Array1::zeros(3);
        for seed in 0..4 {
            let whole = like.with_data(thermal(&like, 1.0, seed) + foregrounds(&like, rms, seed)).unwrap();
            let delta2 = |cube: &Cube| {
                Array1::from(Estimator::new(cube, &settings).unwrap().spectra(cube).unwrap().spherical.delta2_mk2)
            };
            ratios += &(delta2(&without_channels(&whole, &flagged)) / delta2(&whole) / 4.0);
        }
        assert!(ratios.iter().all(|ratio: &f64| (ratio - 1.0).abs() < 0.05), "{rms}, {flagged:?}: {ratios}");
    }
}

#[test]
fn cuts_remove_the_wedge_and_impossible_ones_say_why() {
    let like = blank(64);
    let cube = like.with_data(foregrounds(&like, 1.0, 0)).unwrap();
    let highest = |wedge_deg: f64, k_par_min: f64| {
        let settings = Settings { wedge_deg, k_par_min, window: Window::BlackmanHarris, ..Settings::default() };
        let power = Estimator::new(&cube, &settings)?.spectra(&cube)?.cylindrical.power;
        Ok::<_, PspecError>(power.fold(0.0, |most, power| power.max(most)))
    };
    assert!(highest(18.0, 0.27).unwrap() < 1e-8 * highest(0.0, 0.0).unwrap());
    assert!(highest(0.0, 9.0).unwrap_err().to_string().contains("leave no mode"));

    let selected = |settings: Settings, band: &str| settings.select(std::slice::from_ref(&cube), band.parse().ok());
    assert!(selected(Settings::default(), "150-160").unwrap_err().to_string().contains("covers 138-145.875 MHz"));
    assert!(
        selected(Settings { umin: Some(300.0), ..Settings::default() }, "")
            .unwrap_err()
            .to_string()
            .contains("is empty")
    );
    let short = selected(Settings::default(), "138-138.25").unwrap();
    assert_eq!(
        Estimator::new(&short[0], &Settings::default()).err(),
        Some(PspecError::TooFewChannels { found: 3, needed: 4 })
    );
}

#[test]
fn holes_cost_their_cell_or_their_channel_whichever_keeps_more() {
    let like = blank(32);
    let (mut values, mut weights) = (thermal(&like, 1.0, 0), like.weights().unwrap().to_owned());
    values.row_mut(3).fill(Complex64::ZERO);
    weights.row_mut(7).iter_mut().step_by(3).for_each(|weight| *weight = 0.0);
    weights[[20, 5]] = 0.0;
    let cube = Cube::new(like.grid().clone(), values, Some(weights), like.metadata.clone()).unwrap();
    let kept = Settings::default().select(std::slice::from_ref(&cube), None).unwrap();
    let cells: Vec<usize> = (0..cube.grid().cell_count()).filter(|&cell| cell != 5).collect();
    assert_eq!(kept[0], without_channels(&cube, &[3, 7]).select(&(0..30).collect::<Vec<_>>(), &cells).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_transform_is_the_direct_sum_and_a_cube_crossed_with_itself_is_its_spectrum(channels in 4..40_usize, seed: u64) {
        let like = blank(channels);
        let cube = like.with_data(thermal(&like, 1.0, seed)).unwrap();
        let estimator = Estimator::new(&cube, &Settings::default()).unwrap();
        let (power, taper) = (estimator.power(cube.data_k()), Window::Hann.periodic(channels));
        let scale = voxel_power(&cube, &estimator) * 1024.0 / estimator.footprint().sky_mean_square();
        for (delay, found) in (1..).zip(power.column(7)) {
            let squared = |turns: f64| {
                let term = |slot: usize| taper[slot] * cube.data_k()[[slot, 7]] * Complex64::cis(TAU * turns * slot as f64);
                (0..channels).map(term).sum::<Complex64>().norm_sqr() / aview1(&taper).pow2().sum()
            };
            let turns = f64::from(delay) / channels as f64;
            prop_assert!((scale * squared(turns).midpoint(squared(-turns)) / found - 1.0).abs() < 1e-9);
        }
        let (auto, cross) = (estimator.spectra(&cube).unwrap(), estimator.cross_spectra(&cube, &cube).unwrap());
        prop_assert_eq!(auto.spherical, cross.spherical);
    }
}
