use num_complex::Complex32;
use rand::RngExt;

use super::*;
use crate::Scheme;
use crate::grid::tests::fringes;
use crate::pixels::largest;

const FIELD: Field = Field { pixels: 32, pixel_rad: 2e-3 };
const SOURCE: (usize, usize) = (21, 9);

/// A 2 Jy source, in two chunks with different channels, on baselines that crowd towards the middle.
fn observation() -> Vec<Chunk> {
    let mut random = spinflip_tasks::stream(1, "test", 0);
    let chunk = |freq_hz: Vec<f64>| {
        let uvw_m = (0..400).map(|_| [(); 3].map(|()| 550.0 * random.random_range(-1.0..1.0f64).powi(3))).collect();
        let mut chunk = Chunk { uvw_m, freq_hz, ..Chunk::default() };
        let values = fringes(FIELD, chunk.coverage(), SOURCE);
        chunk.values = values.iter().map(|value| Complex32::new(value.re as f32, value.im as f32) * 2.0).collect();
        chunk.weights = values.iter().map(|_| random.random_range(0.5..2.0)).collect();
        chunk
    };
    [vec![140e6, 145e6, 150e6, 155e6], vec![142.5e6, 152.5e6]].map(chunk).into()
}

fn settings(scheme: Scheme) -> ImagerSettings {
    let weighting = Weighting { scheme, ..Weighting::default() };
    ImagerSettings { field: FIELD, accuracy: 1e-7, weighting, band_edges_hz: vec![137.5e6, 147.5e6, 157.5e6] }
}

/// Chunks that are read as a file's are.
struct Streamed(Vec<Chunk>);

impl Visibilities for Streamed {
    fn for_each_chunk(&self, visit: &mut (dyn FnMut(&Chunk) + Send)) -> Result<(), ImagingError> {
        self.0.for_each_chunk(visit)
    }
}

fn psf(chunks: &dyn Visibilities, settings: ImagerSettings) -> Array2<f64> {
    let (imager, bands) = Imager::with_dirty_bands(chunks, settings).unwrap();
    imager.combine(bands.iter().map(|band| &band.psf))
}

#[test]
fn a_source_has_its_flux_and_its_model_leaves_nothing() {
    let chunks = observation();
    for scheme in [Scheme::Natural, Scheme::Uniform, Scheme::Briggs { robust: 0.0 }] {
        let (imager, bands) = Imager::with_dirty_bands(&chunks, settings(scheme)).unwrap();
        let mut model = imager.blank();
        model[SOURCE] = 2.0;
        let residuals = imager.residual(&[model.clone(), model]).unwrap();
        for (DirtyBand { dirty, psf, .. }, residual) in bands.iter().zip(&residuals) {
            assert!((dirty[SOURCE] - 2.0).abs() < 1e-6 && (psf[[16, 16]] - 1.0).abs() < 1e-6);
            assert!(largest(residual) < 1e-6);
        }
    }
}

#[test]
fn sub_bands_combine_to_the_whole_band_however_they_are_read() {
    let whole = psf(&observation(), ImagerSettings { band_edges_hz: vec![1e8, 2e8], ..settings(Scheme::Uniform) });
    assert!(largest(&(psf(&Streamed(observation()), settings(Scheme::Uniform)) - whole)) < 1e-6);
}

#[test]
fn later_major_cycles_find_the_samples_as_the_first_did() {
    let streamed = Streamed(observation());
    let (imager, bands) = Imager::with_dirty_bands(&streamed, settings(Scheme::Uniform)).unwrap();
    for flux_jy in [0.5, 1.5, 0.0] {
        let mut model = imager.blank();
        model[SOURCE] = flux_jy;
        for (band, residual) in bands.iter().zip(imager.residual(&[model.clone(), model]).unwrap()) {
            assert!(largest(&(residual - &band.dirty * (1.0 - flux_jy / 2.0))) < 1e-6);
        }
    }
}

#[test]
fn briggs_weights_run_from_uniform_to_natural() {
    let chunks = observation();
    let gap = |a, b| largest(&(psf(&chunks, settings(a)) - psf(&chunks, settings(b))));
    assert!(gap(Scheme::Briggs { robust: -5.0 }, Scheme::Uniform) < 1e-5);
    assert!(gap(Scheme::Briggs { robust: 5.0 }, Scheme::Natural) < 1e-5);
    assert!(gap(Scheme::Uniform, Scheme::Natural) > 0.1);
}

#[test]
fn a_gaussian_taper_on_even_coverage_gives_a_beam_of_its_width() {
    let uvw_m: Vec<_> =
        (0..3600).map(|i| [f64::from(i % 60 - 30) * 16.0, f64::from(i / 60 - 30) * 16.0, 0.0]).collect();
    let chunk = Chunk { uvw_m, freq_hz: vec![150e6], values: vec![Complex32::ONE; 3600], weights: vec![1.0; 3600] };
    let mut settings = settings(Scheme::Natural);
    settings.weighting.gaussian_taper_rad = Some(6.0 * FIELD.pixel_rad);
    assert!((psf(&vec![chunk], settings)[[16, 19]] - 0.5).abs() < 1e-6);
}

#[test]
fn the_edge_taper_clears_a_frame() {
    let weighting = Weighting { edge_taper_wavelengths: Some(50.0), ..Weighting::default() };
    assert_eq!(
        [(199.0, -199.0), (201.0, 0.0), (0.0, -201.0)].map(|(u, v)| weighting.taper(FIELD, u, v)),
        [1.0, 0.0, 0.0]
    );
}

#[test]
fn a_flagged_band_is_empty_and_its_values_leak_nowhere() {
    let mut chunks = observation();
    for chunk in &mut chunks {
        for sample in (0..chunk.values.len()).filter(|sample| chunk.freq_hz[sample % chunk.freq_hz.len()] < 151e6) {
            (chunk.values[sample], chunk.weights[sample]) = (Complex32::new(f32::NAN, 0.0), 0.0);
        }
    }
    let (imager, bands) = Imager::with_dirty_bands(&chunks, settings(Scheme::Uniform)).unwrap();
    assert_eq!((imager.bands()[0].weight, largest(&bands[0].dirty)), (0.0, 0.0));
    assert!((imager.combine(bands.iter().map(|band| &band.dirty))[SOURCE] - 2.0).abs() < 1e-6);
}

#[test]
fn nothing_to_image_is_an_error_that_gives_the_cause() {
    let mut chunks = observation();
    chunks.iter_mut().for_each(|chunk| chunk.uvw_m.fill([1e4, 0.0, 0.0]));
    assert!(matches!(
        Imager::with_dirty_bands(&chunks, settings(Scheme::Natural)),
        Err(ImagingError::NothingOnGrid { .. })
    ));
    chunks.iter_mut().for_each(|chunk| chunk.weights.fill(0.0));
    assert!(matches!(Imager::with_dirty_bands(&chunks, settings(Scheme::Uniform)), Err(ImagingError::AllFlagged)));
}

#[test]
fn edges_share_the_channels_in_any_order() {
    assert_eq!(band_edges_hz(&[50.0, 40.0, 30.0, 20.0, 10.0], 10.0, 2), [5.0, 25.0, 55.0]);
}
