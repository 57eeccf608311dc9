use ndarray::Zip;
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

#[test]
fn an_empty_sky_gives_the_light_cones_spectrum_and_the_radiometers_noise() {
    let mut settings = without_errors();
    settings.observation.track.steps = 16;
    (settings.observation.noise.enabled, settings.observation.noise.sefd_jy) = (true, Some(3000.0));
    let observation = Observation::new(core(2), Some(Vec::new()), settings, 1).unwrap();
    let signal = observation.light_cone(&Silent).unwrap();
    let (own, cubes) = (spectrum(&own_cube(&signal)), cubes(&observation, &[], signal));

    let seen = spectrum(&cubes.signal);
    let mut tight_bins = 0;
    for bin in (0..8).filter(|&bin| seen.modes[bin] > 0) {
        let ratio = seen.delta2_mk2[bin] / own.delta2_mk2[bin];
        let error = seen.delta2_err_mk2[bin] / own.delta2_mk2[bin];
        println!("k = {:.2}: observed over own {ratio:.3} ± {error:.3}", seen.k[bin]);
        assert!((ratio - 1.0).abs() < (3.0 * error).max(0.1));
        tight_bins += usize::from(error < 0.1);
    }
    assert!(tight_bins >= 3);

    let in_data = cubes.data.with_data(&cubes.data.data_k() - &cubes.signal.data_k()).unwrap();
    for noise in [&cubes.noise, &in_data] {
        let sefd_jy = sefd_jy(noise).unwrap().unwrap();
        println!("SEFD {sefd_jy:.0} Jy");
        assert!((sefd_jy / 3000.0 - 1.0).abs() < 0.04);
    }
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
