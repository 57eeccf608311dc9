use ndarray::{Array1, Array2, Axis, Zip};
use spinflip_observe::{Observation, Preset};
use spinflip_pspec::images::CubeSettings;
use spinflip_pspec::noise::sefd_jy;
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Cube;
use spinflip_radio::image::{Image, Unit};
use spinflip_reion::SkyCube;
use spinflip_tasks::Silent;

use crate::{core, cubes, spectrum, without_errors};

/// The light-cone's transform, with no instrument.
fn own_cube(signal: &SkyCube) -> Cube {
    let settings = CubeSettings::default();
    let images = signal.brightness_mk.outer_iter().zip(&signal.freq_hz).map(|(brightness_mk, &freq_hz)| {
        let image = Image {
            pixels: brightness_mk.mapv(|mk| f64::from(mk) / 1e3),
            unit: Unit::Kelvin,
            pixel_rad: signal.pixel_rad,
            ra_deg: 0.0,
            dec_deg: -30.0,
            freq_hz,
            channel_width_hz: signal.channel_width_hz,
            visibility_count: None,
        };
        settings.transform("the light-cone", image).unwrap()
    });
    let mut cube = settings.assemble(&images.collect::<Vec<_>>(), &[]).unwrap().cube;
    cube.metadata.beam = Some(Beam::None);
    cube
}

/// The window sees about a square degree of one light-cone, so only the mean over seeds can be held to 10%.
#[test]
fn an_empty_sky_gives_the_light_cones_spectrum_and_the_radiometers_noise() {
    const SEEDS: usize = 16;
    const SEFD_JY: f64 = 3000.0;
    let mut settings = without_errors();
    settings.observation.track.steps = 8;
    (settings.observation.noise.enabled, settings.observation.noise.sefd_jy) = (true, Some(SEFD_JY));
    (settings.signal.volume.cells, settings.signal.volume.depth_cells) = (96, Some(28));

    let (mut ratios, mut noise_ratios) = (Array2::zeros((SEEDS, 8)), Array2::zeros((SEEDS, 2)));
    for seed in 0..SEEDS {
        let observation = Observation::new(core(2), Some(Vec::new()), settings.clone(), seed as u64).unwrap();
        let signal = observation.light_cone(&Silent).unwrap();
        let (own, cubes) = (spectrum(&own_cube(&signal)), cubes(&observation, &[], signal));
        ratios.row_mut(seed).assign(&(Array1::from(spectrum(&cubes.signal).delta2_mk2) / Array1::from(own.delta2_mk2)));
        let in_data = cubes.data.with_data(&cubes.data.data_k() - &cubes.signal.data_k()).unwrap();
        let levels = [&cubes.noise, &in_data].map(|noise| sefd_jy(noise).unwrap().unwrap() / SEFD_JY);
        noise_ratios.row_mut(seed).assign(&ndarray::arr1(&levels));
    }
    let [(means, errors), (noise_means, noise_errors)] = [ratios, noise_ratios]
        .map(|ratios| (ratios.mean_axis(Axis(0)).unwrap(), ratios.std_axis(Axis(0), 1.0) / (SEEDS as f64).sqrt()));
    println!("signal {means:.3} ± {errors:.3}\nnoise {noise_means:.3} ± {noise_errors:.3}");
    assert!(Zip::from(&means).and(&errors).all(|mean, error| (mean - 1.0).abs() < (3.0 * error).max(0.1)));
    assert!(errors.iter().filter(|&&error| error < 0.05).count() >= 4, "too few seeds to tell");
    assert!(noise_means.iter().all(|mean| (mean - 1.0).abs() < 0.04));
}

#[test]
fn the_budget_and_the_signal_add_up_to_the_data() {
    let mut settings = Preset::Demo.settings();
    (settings.observation.track.steps, settings.observation.band.channels) = (4, 8);
    (settings.observation.noise.enabled, settings.cubes.budget) = (false, true);
    (settings.signal.volume.cells, settings.signal.volume.depth_cells) = (32, Some(8));
    let observation = Observation::new(core(3), None, settings.clone(), 2).unwrap();
    let (catalogue, signal) = (&observation.patches().inner[1..], observation.light_cone(&Silent).unwrap());
    let with_budget = cubes(&observation, catalogue, signal.clone());
    settings.cubes.budget = false;
    let plain = cubes(&Observation::new(core(3), None, settings, 2).unwrap(), catalogue, signal);

    let mut sum = with_budget.signal.data_k().to_owned();
    for (name, part) in &with_budget.budget {
        assert!(part.data_k().iter().any(|value| value.norm() > 1e-6), "{name} is empty");
        sum += &part.data_k();
    }
    let largest = plain.full_sky.data_k().fold(0.0, |most, value| value.norm().max(most));
    assert!(Zip::from(&sum).and(plain.data.data_k()).all(|a, b| (a - b).norm() < 1e-6 * largest));
}
