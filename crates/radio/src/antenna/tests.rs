use ndarray::{Array3, aview1};
use proptest::prelude::*;

use super::*;

fn gains(antenna: &Antenna, direction: Enu, freq_mhz: &[f64]) -> Vec<f64> {
    let modes = antenna.modes(freq_mhz).unwrap();
    let mut values = vec![0.0; modes.count()];
    modes.evaluate(direction, &mut values);
    modes.spectra().columns().into_iter().map(|spectrum| (&spectrum * &aview1(&values)).sum()).collect()
}

/// Linear between the nodes in each angle, and cubic in frequency, so that interpolation is exact.
fn pattern(azimuth_deg: f64, elevation_deg: f64, freq_mhz: f64) -> f64 {
    (1.0 + (azimuth_deg - 180.0).abs() / 180.0) * (1.0 + elevation_deg / 90.0) * (1.0 + (freq_mhz / 100.0).powi(3))
}

fn table(azimuths: &[f64], elevations: &[f64]) -> Result<Antenna, AntennaError> {
    let freq_mhz = [40.0, 50.0, 65.0, 70.0, 90.0, 100.0];
    let gain = Array3::from_shape_fn((azimuths.len(), elevations.len(), freq_mhz.len()), |(a, e, f)| {
        pattern(azimuths[a], elevations[e], freq_mhz[f]) as f32
    });
    TabulatedBeam::new(azimuths.to_vec(), elevations.to_vec(), freq_mhz.to_vec(), gain).map(Antenna::Tabulated)
}

#[test]
fn a_table_must_cover_the_sky_and_the_band() {
    assert!(table(&[0.0, 45.0, 90.0], &[0.0, 90.0]).unwrap_err().to_string().contains("once round"));
    assert!(table(&[0.0], &[0.0, 1.57]).unwrap_err().to_string().contains("horizon to zenith"));
    let symmetric = table(&[0.0], &[0.0, 90.0]).unwrap();
    assert_eq!(
        symmetric.modes(&[50.0, 101.0]).unwrap_err(),
        AntennaError::Band { beam: (40.0, 100.0), band: (50.0, 101.0) }
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_dipole_modes_sum_to_its_formula(
        height_m in 0.05..5.0, azimuth in 0.0..6.3, elevation in 0.0..1.57, freq_mhz in 10.0..400.0,
    ) {
        let (dipole, direction) = (Dipole::new(height_m).unwrap(), Enu::from_az_el(azimuth, elevation));
        let band = [freq_mhz / 3.0, freq_mhz];
        for (gain, freq) in gains(&Antenna::Dipole(dipole), direction, &band).into_iter().zip(band) {
            prop_assert!((gain - dipole.gain(direction, freq)).abs() < 1e-11);
        }
    }

    #[test]
    fn uneven_tables_are_interpolated_exactly(
        azimuth in 0.0..360.0_f64, elevation in 0.0..90.0_f64, freq_mhz in 40.0..100.0,
    ) {
        let antenna = table(&[0.0, 10.0, 100.0, 180.0, 200.0, 280.0], &[0.0, 5.0, 6.0, 90.0]).unwrap();
        let gain = gains(&antenna, Enu::from_az_el(azimuth.to_radians(), elevation.to_radians()), &[freq_mhz])[0];
        prop_assert!((gain / pattern(azimuth, elevation, freq_mhz) - 1.0).abs() < 1e-6);
    }
}
