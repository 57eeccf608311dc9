//! CLEAN on a drawn interferometer, which the tests of source finding share.

use std::f64::consts::TAU;

use ndarray::s;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_fourier::{RealFft, signed_index};
use spinflip_tasks::stream;

use super::*;

pub const PIXEL_RAD: f64 = 1e-4;

/// A flat array whose uv cells, on a grid for twice the field, are tapered and randomly empty.
pub struct Array {
    pixels: usize,
    fft: RealFft<f64>,
    weights: Vec<f64>,
}

impl Array {
    /// The beam is about `width` pixels wide, and a share `filled` of the cells is measured.
    pub fn new(pixels: usize, width: f64, filled: f64) -> Self {
        let (fft, mut random) = (RealFft::new(&[2 * pixels; 2]), stream(1, "array", 0));
        let mut array = Self { pixels, fft, weights: Vec::new() };
        let weight = |[u, v]: [f64; 2]| {
            let is_measured = random.random_bool(filled) && u != 0.0 && u.hypot(v) < 0.3;
            f64::from(is_measured) * (-3.56 * width * width * (0.8 * u * u + 0.3 * u * v + 1.2 * v * v)).exp()
        };
        let weights: Vec<f64> = array.cells().map(weight).collect();
        let total = 2.0 * weights.iter().sum::<f64>();
        array.weights = weights.iter().map(|weight| weight / total).collect();
        array
    }

    /// Cycles per pixel along columns and rows.
    fn cells(&self) -> impl Iterator<Item = [f64; 2]> + use<> {
        let side = 2 * self.pixels;
        (0..side).flat_map(move |v| {
            (0..=side / 2).map(move |u| [u as f64, signed_index(v, side) as f64].map(|k| k / side as f64))
        })
    }

    fn image(&self, mut spectrum: Vec<Complex64>) -> Array2<f64> {
        spectrum.iter_mut().zip(&self.weights).for_each(|(value, weight)| *value *= weight);
        let image = Array2::from_shape_vec([2 * self.pixels; 2], self.fft.field_of(&mut spectrum)).unwrap();
        image.slice(s![..self.pixels, ..self.pixels]).to_owned()
    }

    /// The dirty image of points, each a column, a row and a flux.
    pub fn dirty(&self, points: &[[f64; 3]]) -> Array2<f64> {
        let sum = |([u, v], &weight): ([f64; 2], &f64)| {
            let wave = |&[x, y, flux]: &[f64; 3]| Complex64::from_polar(flux, -TAU * (u * x + v * y));
            if weight > 0.0 { points.iter().map(wave).sum() } else { Complex64::ZERO }
        };
        self.image(self.cells().zip(&self.weights).map(sum).collect())
    }

    /// The dirty image of a model.
    pub fn observe(&self, model: &Array2<f64>) -> Array2<f64> {
        let mut padded = Array2::zeros([2 * self.pixels; 2]);
        padded.slice_mut(s![..self.pixels, ..self.pixels]).assign(model);
        self.image(self.fft.spectrum_of(padded.as_slice().unwrap()))
    }

    /// Thermal noise.
    pub fn noise(&self, rms_jy: f64, seed: u64) -> Array2<f64> {
        let mut random = stream(seed, "noise", 0);
        let mut draw = |weight: &f64| {
            Complex64::new(random.sample(StandardNormal), random.sample(StandardNormal)) / weight.max(1e-30).sqrt()
        };
        let noise = self.image(self.weights.iter().map(&mut draw).collect());
        &noise * (rms_jy / rms(&noise))
    }

    pub fn band(&self, freq_hz: f64, dirty: Array2<f64>) -> DirtyBand {
        let centre = (self.pixels / 2) as f64;
        DirtyBand { freq_hz, weight: 1.0, dirty, psf: self.dirty(&[[centre, centre, 1.0]]) }
    }

    /// The major cycle for some sub-bands.
    pub fn major_cycle(
        &self,
        bands: &[DirtyBand],
    ) -> impl FnMut(&[Array2<f64>]) -> Result<Vec<Array2<f64>>, ImagingError> + use<'_> {
        let dirty: Vec<_> = bands.iter().map(|band| band.dirty.clone()).collect();
        move |models| Ok(dirty.iter().zip(models).map(|(dirty, model)| dirty - self.observe(model)).collect())
    }

    fn clean(&self, bands: Vec<DirtyBand>, settings: &CleanSettings) -> Result<Cleaned, ImagingError> {
        let major_cycle = self.major_cycle(&bands);
        clean(bands, PIXEL_RAD, settings, major_cycle)
    }
}

const POINTS: [[f64; 3]; 4] = [[30.3, 41.6, 5.0], [70.0, 20.0, 1.0], [75.5, 80.2, 0.2], [12.0, 85.0, -0.5]];

fn flux_about(model: &Array2<f64>, [x, y, _]: [f64; 3]) -> f64 {
    model.slice(s![y as usize - 7..y as usize + 8, x as usize - 7..x as usize + 8]).sum()
}

#[test]
fn the_residual_reaches_the_noise_and_each_band_keeps_its_fluxes() {
    // The second array has sidelobes of a fifth of the peak.
    for filled in [0.5, 0.08] {
        let array = Array::new(96, 4.0, filled);
        let band = |seed, scale: f64| array.band(1e8, array.dirty(&POINTS) * scale + array.noise(1e-3, seed));
        let empty = DirtyBand { weight: 0.0, psf: Array2::zeros((96, 96)), ..array.band(1e8, Array2::zeros((96, 96))) };
        let cleaned = array.clean(vec![band(1, 1.0), empty, band(2, 0.7)], &CleanSettings::default()).unwrap();
        assert_eq!(cleaned.stop, Stop::Threshold);
        assert!(rms(&cleaned.residual()) < 1.2e-3 / 2f64.sqrt(), "{filled}: {}", cleaned.residual_rms_jy);
        for point in POINTS {
            assert!((flux_about(&cleaned.bands[0].model, point) - point[2]).abs() < 0.02);
            assert!((flux_about(&cleaned.bands[2].model, point) - 0.7 * point[2]).abs() < 0.02);
        }
        assert!((cleaned.restored()[[20, 70]] - 0.85).abs() < 0.01);
        assert!((cleaned.restored_band(2)[[20, 70]] - 0.7).abs() < 0.01);
        // The mask keeps components off the noise.
        assert!(cleaned.model().iter().filter(|&&flux| flux != 0.0).count() < 300);
    }
}

#[test]
fn each_limit_ends_it() {
    let array = Array::new(96, 4.0, 0.5);
    let run = |settings| array.clean(vec![array.band(1e8, array.dirty(&POINTS))], &settings).unwrap();
    let short = run(CleanSettings { niter: 25, ..Default::default() });
    assert_eq!((short.stop, short.iterations), (Stop::Iterations, 25));
    let once = run(CleanSettings { max_major_cycles: 1, ..Default::default() });
    assert_eq!((once.stop, once.major_cycles), (Stop::MajorCycles, 1));
    assert!((0.7..1.05).contains(&largest(&once.residual())), "mgain leaves a fifth of the peak");
    let shallow = run(CleanSettings { threshold_jy: 0.3, ..Default::default() });
    assert!(shallow.stop == Stop::Threshold && (0.2..0.34).contains(&largest(&shallow.residual())));
}

#[test]
fn wide_emission_is_cleaned_without_diverging() {
    let array = Array::new(96, 4.0, 0.3);
    let disc = Array2::from_shape_fn((96, 96), |(y, x)| f64::from((x as f64 - 50.0).hypot(y as f64 - 45.0) < 12.0));
    let dirty = array.observe(&disc);
    let before = rms(&dirty);
    let settings = CleanSettings { niter: 20_000, auto_mask: 0.0, ..Default::default() };
    assert!(rms(&array.clean(vec![array.band(1e8, dirty)], &settings).unwrap().residual()) < 0.02 * before);
}

#[test]
fn a_major_cycle_that_disagrees_is_undone() {
    let array = Array::new(96, 4.0, 0.5);
    let dirty = array.dirty(&POINTS);
    let wrong = |models: &[Array2<f64>]| Ok::<_, ImagingError>(vec![&dirty + array.observe(&models[0])]);
    let cleaned = clean(vec![array.band(1e8, dirty.clone())], PIXEL_RAD, &CleanSettings::default(), wrong).unwrap();
    assert_eq!((cleaned.stop, cleaned.major_cycles, cleaned.residual()), (Stop::Diverged, 1, dirty));
}

#[test]
fn nothing_to_clean_takes_no_major_cycle_and_bad_input_says_why() {
    let (array, settings) = (Array::new(32, 4.0, 0.5), CleanSettings::default());
    let blank = array.band(1e8, Array2::zeros((32, 32)));
    assert_eq!(array.clean(vec![blank.clone()], &settings).unwrap().major_cycles, 0);
    let refusal = |bands, settings| array.clean(bands, &settings).unwrap_err().to_string();
    assert!(refusal(vec![DirtyBand { weight: 0.0, ..blank.clone() }], settings.clone()).contains("flagged"));
    assert!(refusal(vec![array.band(1e8, Array2::from_elem((32, 32), f64::NAN))], settings.clone()).contains("blank"));
    assert!(refusal(vec![], settings.clone()).contains("no sub-band"));
    assert!(refusal(vec![blank], CleanSettings { mgain: 1.5, ..settings }).contains("to 1; found 1.5"));
}
