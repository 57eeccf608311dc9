//! The statistics of the gains, the ionosphere and the noise.

use num_complex::Complex32;
use spinflip_fourier::RealFft;
use spinflip_radio::coords::Enu;
use spinflip_sim::{Settings, Simulator};

use crate::{rms, thinned_array, with_channels};

const ZENITH: Enu = Enu { east: 0.0, north: 0.0, up: 1.0 };

/// The least-squares line through `(ln x, ln y)`: its slope, and the `x` at which `y` is 1.
fn power_law(points: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    let (x, y): (Vec<f64>, Vec<f64>) = points.map(|(x, y)| (x.ln(), y.ln())).unzip();
    let [mean_x, mean_y] = [&x, &y].map(|values| values.iter().sum::<f64>() / values.len() as f64);
    let moment = |values: &[f64]| x.iter().zip(values).map(|(x, value)| (x - mean_x) * value).sum::<f64>();
    let slope = moment(&y) / moment(&x);
    (slope, (mean_x - mean_y / slope).exp())
}

#[test]
fn the_ionosphere_has_the_kolmogorov_structure_function_from_40_m_to_74_km() {
    let mut settings = with_channels(1);
    (settings.ionosphere.scale, settings.gains.enabled) = (1.0, false);
    let (separations_m, layout, seeds) = ([40.0, 300.0, 2e3, 10e3, 74e3], thinned_array(300), 600);
    let mut structure = [0.0; 5];
    for seed in 0..seeds {
        let simulator = Simulator::new(layout.clone(), &settings, seed).unwrap();
        let phase = |east, north| simulator.ionosphere().unwrap().phase_rad([east, north, 0.0], ZENITH, 500.0, 100e6);
        let start = phase(700.0, -300.0);
        for (mean, r) in structure.iter_mut().zip(separations_m) {
            let squares = (phase(700.0 + r, -300.0) - start).powi(2) + (phase(700.0, r - 300.0) - start).powi(2);
            *mean += squares / (2 * seeds) as f64;
        }
    }
    let (slope, scale_m) = power_law(separations_m.into_iter().zip(structure));
    println!("slope {slope:.3}, scale {scale_m:.0} m");
    assert!((slope - 5.0 / 3.0).abs() < 0.03 && (scale_m / 10e3 - 1.0).abs() < 0.07, "{slope}, {scale_m}");
    for (r, measured) in separations_m.into_iter().zip(structure) {
        assert!((measured / (r / 10e3).powf(5.0 / 3.0) - 1.0).abs() < 0.15, "{measured} at {r} m");
    }
}

#[test]
fn a_layer_drifts_frozen_and_each_direction_sees_its_own_part() {
    let mut settings = with_channels(1);
    settings.ionosphere.layers.truncate(1);
    let simulator = Simulator::new(thinned_array(300), &settings, 4).unwrap();
    let difference = |[east, north]: [f64; 2], direction, offset_s, freq_hz| {
        let phase =
            |x: f64| simulator.ionosphere().unwrap().phase_rad([east + x, north, 0.0], direction, offset_s, freq_hz);
        phase(3e3) - phase(0.0)
    };
    let start = difference([0.0; 2], ZENITH, 0.0, 1e8);
    // In 500 s it moves 20 km towards an azimuth of 60°.
    assert!((difference([10e3 * 3f64.sqrt(), 10e3], ZENITH, 500.0, 1e8) / start - 1.0).abs() < 1e-6);
    assert!((difference([0.0; 2], ZENITH, 500.0, 1e8) / start - 1.0).abs() > 1e-2);
    assert!((difference([0.0; 2], ZENITH, 0.0, 2e8) / start - 0.5).abs() < 1e-9);
    // 0.01 rad to the north meets the layer 3 km to the north.
    let tilted = difference([0.0, -3e3], Enu::from_az_el(0.0, std::f64::consts::FRAC_PI_2 - 0.01), 0.0, 1e8);
    assert!((tilted / start - 1.0).abs() < 1e-3);
}

#[test]
fn gains_have_their_deviations_and_red_spectra() {
    let mut settings = Settings::paper();
    (settings.band.channels, settings.ionosphere.enabled) = (720, false);
    let simulator = Simulator::new(thinned_array(1), &settings, 2).unwrap();
    let gains = simulator.gains().unwrap();
    let amplitude = |gain: Complex32| (f64::from(gain.norm()) - 1.0) / 2e-4;
    let phase = |gain: Complex32| f64::from(gain.arg()).to_degrees() / 0.02;
    let in_time = |station, step| gains.in_time(station, step);
    let bandpass = |station, channel| gains.bandpass(station, channel);
    for (len, gain) in [(1440, &in_time as &dyn Fn(usize, usize) -> Complex32), (720, &bandpass)] {
        for part in [amplitude, phase] {
            let (fft, mut power) = (RealFft::new(&[len]), vec![0.0; len / 2]);
            for station in 0..307 {
                let series: Vec<f64> = (0..len).map(|index| part(gain(station, index))).collect();
                assert!((rms(series.iter().copied()) - 1.0).abs() < 1e-3 && series.iter().sum::<f64>().abs() < 0.1);
                power.iter_mut().zip(fft.spectrum_of(&series)).for_each(|(sum, mode)| *sum += mode.norm_sqr());
            }
            let (slope, _) = power_law((1..len / 2).map(|k| (k as f64, power[k])));
            assert!((slope + 2.0).abs() < 0.03, "{slope}");
        }
    }

    // The paper's 8 MHz are the middle of those 90 MHz.
    settings.band.channels = 64;
    let narrow = Simulator::new(thinned_array(1), &settings, 2).unwrap();
    assert!((0..64).all(|channel| narrow.gains().unwrap().bandpass(5, channel) == bandpass(5, 328 + channel)));
}

#[test]
fn noise_follows_the_radiometer_equation() {
    let mut settings = Settings::paper();
    (settings.band.start_mhz, settings.band.channels) = (141.875, 3);
    let simulator = Simulator::new(thinned_array(1), &settings, 1).unwrap();
    let sky = simulator.sky([]).unwrap();
    let [even, odd] = [0, 1].map(|step| simulator.observe(&simulator.snapshot(step), &sky));
    // An SEFD of 2590 Jy, 125 kHz, 250 tracks of 10 s, and two polarisations.
    let sigma_jy = 2590.0 / (2.0 * 125e3 * 2500.0 * 2.0_f64).sqrt();
    let values = even.values();
    for part in [values.mapv(|value| f64::from(value.re)), values.mapv(|value| f64::from(value.im))] {
        assert!((rms(part) / sigma_jy - 1.0).abs() < 0.01);
    }
    assert!((f64::from(even.weights()[[0, 1]]) * sigma_jy * sigma_jy - 1.0).abs() < 0.01);

    // Independent between times, channels and baselines.
    let flat = values.as_slice().unwrap();
    for other in [odd.values().as_slice().unwrap(), &flat[1..], &flat[3..]] {
        let covariance = flat.iter().zip(other).map(|(a, b)| a * b.conj()).sum::<Complex32>() / other.len() as f32;
        assert!(f64::from(covariance.norm()) < 0.01 * 2.0 * sigma_jy * sigma_jy);
    }
}

#[test]
fn switching_one_error_off_leaves_the_others_as_they_were() {
    let all = Simulator::new(thinned_array(30), &with_channels(2), 9).unwrap();
    let mut settings = with_channels(2);
    settings.gains.enabled = false;
    let some = Simulator::new(thinned_array(30), &settings, 9).unwrap();
    let phase = |simulator: &Simulator| simulator.ionosphere().unwrap().phase_rad([1e3; 3], ZENITH, 0.0, 1e8);
    let noise = |simulator: &Simulator| simulator.observe(&simulator.snapshot(0), &simulator.sky([]).unwrap());
    assert!(some.gains().is_none() && phase(&all) == phase(&some) && noise(&all) == noise(&some));
}
