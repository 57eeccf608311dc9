//! Foregrounds alone, through the chain and through sums in double precision that average nothing.

use std::f64::consts::TAU;

use ndarray::Array2;
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_imaging::{Coverage, Gridder};
use spinflip_observe::{Observation, Preset, Settings};
use spinflip_pspec::combine::common_part;
use spinflip_pspec::images::{CubeSettings, Transformed};
use spinflip_pspec::noise::sum_and_difference;
use spinflip_radio::beam::Beam;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::cube::Cube;
use spinflip_radio::image::{Image, Unit};
use spinflip_radio::source::Source;
use spinflip_radio::visibility::TangentPlane;
use spinflip_sim::{BeamKind, Snapshot};
use spinflip_tasks::Silent;

use crate::{core, cubes, spectrum, without_errors};

const BEAM: Beam = Beam::Airy { diameter_m: 38.0, factor: 1.0 };

/// The measurement equation of sources, each with a sign.
fn visibilities(
    observation: &Observation,
    snapshot: &Snapshot,
    sky: &[(f64, &Source)],
    freq_hz: f64,
) -> Vec<Complex64> {
    let (frame, simulator) = (snapshot.frame(), observation.simulator());
    let plane = TangentPlane::new(simulator.track().centre());
    let stations_m: Vec<_> = simulator.header().layout.stations.iter().map(|s| frame.uvw_m(s.enu_m)).collect();
    let mut values = vec![Complex64::ZERO; snapshot.rows().len()];
    for (sign, source) in sky {
        let [l, m, n] = plane.lmn(source.position);
        if frame.to_enu([l, m, n]).up > 0.0 {
            let flux_jy = sign * source.spectrum.flux_jy(freq_hz) * BEAM.gain(l.hypot(m).atan2(n), 0.0, freq_hz);
            let phase = |&[u, v, w]: &[f64; 3]| TAU * (u * l + v * m + w * (n - 1.0)) * freq_hz / SPEED_OF_LIGHT_M_S;
            let waves: Vec<_> = stations_m.iter().map(|uvw_m| Complex64::cis(phase(uvw_m))).collect();
            for (value, row) in values.iter_mut().zip(snapshot.rows()) {
                *value += flux_jy * waves[row.stations[0]].conj() * waves[row.stations[1]];
            }
        }
    }
    values
}

fn slow_cube(observation: &Observation, catalogue: &[Source], parity: usize) -> Cube {
    let (simulator, cubes) = (observation.simulator(), &observation.settings().cubes);
    let sky = observation.patches().sources().map(|source| (1.0, source));
    let sky: Vec<_> = sky.chain(catalogue.iter().map(|source| (-1.0, source))).collect();
    let snapshots: Vec<_> = (parity..simulator.track().steps()).step_by(2).map(|s| simulator.snapshot(s)).collect();
    let uvw_m: Vec<_> = snapshots.iter().flat_map(|snapshot| snapshot.rows().iter().map(|row| row.uvw_m)).collect();
    let selection = spinflip_pspec::Settings { fov_deg: Some(cubes.fov_deg), ..Default::default() };
    let settings = CubeSettings { image_window: cubes.image_window, selection, ..Default::default() };
    let gridder = Gridder::new(cubes.field(), 1e-9).unwrap();

    let planes = |&freq_hz: &f64| {
        let values: Vec<_> = snapshots.iter().flat_map(|s| visibilities(observation, s, &sky, freq_hz)).collect();
        let coverage = Coverage { uvw_m: &uvw_m, freq_hz: &[freq_hz] };
        let images = gridder.grid(coverage, &[&values, &vec![Complex64::ONE; values.len()]]);
        let transform = |name: &str, sums: &Array2<f64>| -> Transformed {
            let image = Image {
                pixels: sums / values.len() as f64,
                unit: Unit::JanskyPerBeam,
                pixel_rad: cubes.field().pixel_rad,
                ra_deg: 0.0,
                dec_deg: -30.0,
                freq_hz,
                channel_width_hz: simulator.header().channel_width_hz,
                visibility_count: Some(values.len() as f64),
            };
            settings.transform(name, image).unwrap()
        };
        (transform("image", &images[0]), transform("psf", &images[1]))
    };
    let (images, psfs): (Vec<_>, Vec<_>) = simulator.header().freq_hz.par_iter().map(planes).unzip();
    settings.assemble(&images, &psfs).unwrap().cube
}

/// Ten minutes of the paper's steps and channels, with every baseline of the core kept on the slow side.
#[test]
fn averaging_and_single_precision_cost_under_a_tenth_of_the_signal() {
    let (paper, small) = (Preset::Paper.settings(), without_errors());
    let mut settings = Settings { cubes: paper.cubes, ..small };
    (settings.cubes.pixels, settings.cubes.cell_arcsec) = (96, 150.0);
    let observation = &mut settings.observation;
    (observation.track.steps, observation.track.hours) = (60, 60.0 * 10.0 / 3600.0);
    (observation.band, observation.beam.kind) = (paper.observation.band, BeamKind::Airy);
    observation.sky.inner_min_jy = 1.0;
    let observation = Observation::new(core(5), None, settings, 3).unwrap();

    // The catalogue is as wrong as a found one: by 0.3% in flux, with alternating signs.
    let wrong = |(index, source): (usize, &Source)| Source {
        spectrum: source.spectrum.clone().scaled([0.997, 1.003][index % 2]),
        ..source.clone()
    };
    let catalogue: Vec<_> = observation.patches().inner.iter().enumerate().map(wrong).collect();
    let fast = cubes(&observation, &catalogue, observation.light_cone(&Silent).unwrap());

    let halves = common_part(&[0, 1].map(|parity| slow_cube(&observation, &catalogue, parity))).unwrap();
    let (slow, _) = sum_and_difference(&halves[0], &halves[1]).unwrap();
    let [data, signal, slow] = common_part(&[fast.data, fast.signal, slow]).unwrap().try_into().unwrap();
    let difference = data.with_data(&data.data_k() - &signal.data_k() - slow.data_k()).unwrap();
    let (difference, signal, foregrounds) = (spectrum(&difference), spectrum(&signal), spectrum(&data));
    assert!(foregrounds.delta2_mk2[0] > 100.0 * signal.delta2_mk2[0]);
    let ratios: Vec<f64> = difference.delta2_mk2.iter().zip(&signal.delta2_mk2).map(|(a, b)| a / b).collect();
    println!("k {:.2?}\ndifference over signal {ratios:.4?}", signal.k);
    assert!(ratios.iter().all(|&ratio| ratio < 0.1));
}
