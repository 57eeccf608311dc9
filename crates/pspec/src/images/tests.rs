use std::f64::consts::TAU;

use ndarray::Array1;
use spinflip_radio::constants::{BOLTZMANN_J_K, SPEED_OF_LIGHT_M_S};
use spinflip_tasks::stream;

use super::*;
use crate::noise::sefd_jy;
use crate::tests::complex_normal;

const FIELD: Field = Field { pixels: 96, pixel_rad: 1e-3 };
/// The visibilities in each half-plane cell.
const PER_CELL: f64 = 40.0;

fn settings() -> CubeSettings {
    let selection = Settings { umin: Some(30.0), umax: Some(400.0), ..Settings::default() };
    CubeSettings { selection, integration_s: Some(10.0), ..CubeSettings::default() }
}

/// The naturally weighted dirty image and PSF of visibilities in Jy on an evenly covered ring.
fn observe(freq_hz: f64, mut visibility: impl FnMut([i32; 2]) -> Complex64) -> [Image; 2] {
    let grid = Grid::ring(vec![freq_hz], 1e5, FIELD, 20.0, 450.0).unwrap();
    let values: Array1<Complex64> = grid.lattice().iter().map(|&index| visibility(index)).collect();
    let count = values.len();
    [values, Array1::ones(count)].map(|values| Image {
        pixels: Plane::new(FIELD.pixels).image_of(values.view(), grid.lattice()) / (2 * count) as f64,
        unit: Unit::JanskyPerBeam,
        pixel_rad: FIELD.pixel_rad,
        ra_deg: 0.0,
        dec_deg: -30.0,
        freq_hz,
        channel_width_hz: 1e5,
        visibility_count: Some(PER_CELL * count as f64),
    })
}

/// 2 Jy at 5 columns and −3 rows from the centre.
fn source([i, j]: [i32; 2]) -> Complex64 {
    Complex64::from_polar(2.0, -TAU * f64::from(5 * i - 3 * j) / 96.0)
}

fn assemble(images: &[Image], psfs: &[Image]) -> Result<Assembled, PspecError> {
    let transform = |kind: &str, planes: &[Image]| -> Result<Vec<_>, _> {
        planes
            .iter()
            .enumerate()
            .map(|(index, plane)| settings().transform(&format!("{kind} {index}"), plane.clone()))
            .collect()
    };
    settings().assemble(&transform("image", images)?, &transform("psf", psfs)?)
}

fn kelvin_per_jansky(freq_hz: f64) -> f64 {
    1e-26 * (SPEED_OF_LIGHT_M_S / freq_hz).powi(2) / (2.0 * BOLTZMANN_J_K * 0.096 * 0.096)
}

#[test]
fn channels_pair_by_frequency_around_gaps_empty_planes_and_mfs_images() {
    let [mut images, mut psfs] = [Vec::new(), Vec::new()];
    for freq_hz in [150.5e6, 150.0e6, 150.1e6, 150.2e6] {
        let [image, psf] = observe(freq_hz, source);
        images.push(image);
        psfs.insert(0, psf);
    }
    images[2].pixels.fill(f64::NAN);
    images.push(Image { freq_hz: 150.2e6, channel_width_hz: 6e5, ..images[0].clone() });
    let Assembled { cube, notes } = assemble(&images, &psfs).unwrap();
    assert_eq!((cube.grid().slots(), notes.len()), (&[0, 2, 5][..], 2));
    for ((channel, cell), value) in cube.data_k().indexed_iter() {
        let expected = source(cube.grid().lattice()[cell]) * kelvin_per_jansky(cube.grid().freq_hz()[channel]);
        assert!(
            (value / expected - 1.0).norm() < 1e-9
                && (cube.weights().unwrap()[[channel, cell]] - PER_CELL).abs() < 1e-9
        );
    }
}

#[test]
fn noise_has_the_radiometer_rms_and_kelvin_is_not_converted_twice() {
    let (rms_jy, rng) = (2500.0 / (2.0 * 1e5 * 10.0 * PER_CELL).sqrt(), &mut stream(0, "noise", 0));
    let [image, psf] = observe(150e6, |_| rms_jy * complex_normal(rng));
    let [next_image, next_psf] = observe(150.1e6, source);
    let slice = assemble(std::slice::from_ref(&image), std::slice::from_ref(&psf)).unwrap().cube;
    let pair = assemble(&[image, next_image], &[psf.clone(), next_psf]).unwrap().cube;
    assert_eq!(slice.data_k().row(0), pair.data_k().row(0));
    let rms_k = slice.data_k().mapv(|value| value.norm_sqr()).mean().unwrap().sqrt();
    assert!((rms_k / (rms_jy * kelvin_per_jansky(150e6)) - 1.0).abs() < 0.03);
    assert!((sefd_jy(&slice).unwrap().unwrap() / 2500.0 - 1.0).abs() < 0.04);

    let in_kelvin = to_images(&slice).unwrap();
    let again = assemble(&in_kelvin, &[]).unwrap().cube;
    assert!((&again.data_k() - &slice.data_k()).iter().all(|change| change.norm() < 1e-12 * rms_k));
    assert!(assemble(&in_kelvin, &[psf]).unwrap_err().to_string().contains("convert it twice"));
}

#[test]
fn a_model_image_is_converted_by_its_pixels() {
    let [mut model, _] = observe(150e6, source);
    model.pixels.fill(0.0);
    (model.pixels[[45, 53]], model.unit) = (2.0, Unit::JanskyPerPixel);
    let cube = assemble(&[model], &[]).unwrap().cube;
    assert!((cube.data_k()[[0, 9]] / source(cube.grid().lattice()[9]) / kelvin_per_jansky(150e6) - 1.0).norm() < 1e-9);
}

#[test]
fn a_psf_that_does_not_match_its_image_is_refused_with_the_cause() {
    let [image, psf] = observe(150e6, source);
    let mut holed = image.clone();
    holed.pixels[[3, 4]] = f64::NAN;
    let cases = [
        (
            &image,
            Image { pixels: psf.pixels.slice(s![8..88, 8..88]).to_owned(), ..psf.clone() },
            "80 pixels a side against 96",
        ),
        (&image, Image { pixel_rad: 1.1e-3, ..psf.clone() }, "pixels of"),
        (&image, Image { dec_deg: -29.0, ..psf.clone() }, "1.0000° apart"),
        (&image, Image { freq_hz: 151e6, ..psf.clone() }, "no PSF is at its frequency"),
        (&image, image.clone(), "it is no PSF"),
        (&holed, psf.clone(), "pixel (5, 4) is NaN"),
    ];
    for (image, psf, cause) in cases {
        let message = assemble(std::slice::from_ref(image), &[psf]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
