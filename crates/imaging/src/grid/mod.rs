//! Visibilities to images and back, with the w term, at a requested accuracy.
//!
//! Samples are convolved onto a grid in u, v and w. Each plane of constant w is Fourier transformed, multiplied by
//! its w term and added to the image, which is then divided by the kernel's transform.
//!
//! The grid is never held whole. It is made a layer of a few planes at a time, and within that a strip of a few lines
//! of constant u at a time, which is transformed along v at once and cut down to the image's rows.

mod batch;
mod crowded;
mod kernel;
mod lines;
mod plan;
mod real;
mod rows;
mod screen;
mod sort;
mod spread;
mod strips;
mod sweep;

use std::ops::RangeInclusive;

use ndarray::{Array2, ArrayView2};
use num_complex::{Complex, Complex32, Complex64};
pub(crate) use plan::is_held;
use spinflip_radio::cube::Field;
use sweep::Engine;

use crate::ImagingError;

/// The best accuracy that is reached in `f32`.
const SINGLE_ACCURACY: f64 = 1e-5;

/// Where samples lie. They are indexed `[row, channel]`, with the channel running fastest.
#[derive(Clone, Copy, Debug)]
pub struct Coverage<'a> {
    /// Each row's baseline.
    pub uvw_m: &'a [[f64; 3]],
    /// Each channel's frequency, which must be positive.
    pub freq_hz: &'a [f64],
}

impl Coverage<'_> {
    /// Rows times channels.
    pub fn samples(&self) -> usize {
        self.uvw_m.len() * self.freq_hz.len()
    }
}

/// A value for each sample of a [`Coverage`].
#[derive(Clone, Copy, Debug)]
pub enum Stream<'a> {
    /// Values with no imaginary part, such as the weights that give a PSF.
    Real(&'a [f32]),
    /// Single precision.
    Single(&'a [Complex32]),
    /// Double precision.
    Double(&'a [Complex64]),
}

impl Stream<'_> {
    #[inline(always)]
    fn prefetch(&self, sample: usize) {
        match self {
            Self::Real(values) => real::prefetch(values, sample),
            Self::Single(values) => real::prefetch(values, sample),
            Self::Double(values) => real::prefetch(values, sample),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Real(values) => values.len(),
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
        }
    }
}

impl<'a> From<&'a [Complex32]> for Stream<'a> {
    fn from(values: &'a [Complex32]) -> Self {
        Self::Single(values)
    }
}

impl<'a> From<&'a [Complex64]> for Stream<'a> {
    fn from(values: &'a [Complex64]) -> Self {
        Self::Double(values)
    }
}

/// The `|u|` and `|v|`, in wavelengths, from which a field's pixels no longer sample a fringe.
pub(crate) fn uv_limit(field: Field) -> f64 {
    0.5 / field.pixel_rad
}

enum Precision {
    Single(Engine<f32>),
    Double(Engine<f64>),
}

/// The transform between visibilities and the images of one field. Keep it for many calls: it holds kernels, plans and
/// working memory.
///
/// Pixel `[y, x]` lies at `l = (N/2 − x) cell`, `m = (y − N/2) cell`. Results do not depend on the number of threads.
pub struct Gridder {
    field: Field,
    accuracy: f64,
    precision: Precision,
}

impl Gridder {
    /// The accuracies that can be asked for.
    pub const ACCURACIES: RangeInclusive<f64> = 1e-12..=1e-1;

    /// A gridder whose rms error is at most `accuracy` times the rms of its result. It works in `f32` if that is
    /// 1e-5 or more.
    ///
    /// # Errors
    /// If the field reaches past the horizon, or its size or the accuracy is out of range.
    pub fn new(field: Field, accuracy: f64) -> Result<Self, ImagingError> {
        let cell_arcsec = field.pixel_rad.to_degrees() * 3600.0;
        if !(2..=Field::MAX_PIXELS).contains(&field.pixels) || !(1e-6..f64::INFINITY).contains(&cell_arcsec) {
            return Err(ImagingError::Invalid(format!(
                "the image is {} pixels of {cell_arcsec} arcsec; it must have 2 to {} pixels of at least 1e-6 arcsec",
                field.pixels,
                Field::MAX_PIXELS
            )));
        }
        let corner = field.offset_rad(0).abs() * std::f64::consts::SQRT_2;
        if corner >= 1.0 - 1e-12 {
            return Err(ImagingError::PastHorizon { pixels: field.pixels, cell_arcsec, corner });
        }
        if !Self::ACCURACIES.contains(&accuracy) {
            let (best, worst) = Self::ACCURACIES.into_inner();
            let message = format!("the accuracy is {accuracy:e}; it must be from {best:e} to {worst:e}");
            return Err(ImagingError::Invalid(message));
        }
        if accuracy < SINGLE_ACCURACY {
            return Ok(Self::double(field, accuracy));
        }
        Ok(Self { field, accuracy, precision: Precision::Single(Engine::new(field, accuracy, f32::EPSILON.into())) })
    }

    fn double(field: Field, accuracy: f64) -> Self {
        Self { field, accuracy, precision: Precision::Double(Engine::new(field, accuracy, f64::EPSILON)) }
    }

    /// The same in `f64` whatever the accuracy, so that the result is linear in the values to that type's rounding.
    #[must_use]
    pub fn in_double_precision(self) -> Self {
        Self::double(self.field, self.accuracy)
    }

    /// The images' geometry.
    pub fn field(&self) -> Field {
        self.field
    }

    /// Whether the pixels are small enough for a sample at `(u, v)`, in wavelengths. Other samples are left out.
    pub fn holds(&self, u: f64, v: f64) -> bool {
        is_held([u, v, 0.0], uv_limit(self.field))
    }

    /// For each stream, the image `Σ Re(V exp(−2πi (u l + v m + w (n − 1))))`. It is neither weighted nor normalised.
    ///
    /// # Panics
    /// If a stream lacks one value for each sample, or a frequency is not positive.
    pub fn grid<'a, T>(&self, coverage: Coverage<'_>, streams: &[&'a [Complex<T>]]) -> Vec<Array2<f64>>
    where
        &'a [Complex<T>]: Into<Stream<'a>>,
    {
        self.grid_parts(&[coverage], &streams.iter().map(|&values| vec![values.into()]).collect::<Vec<_>>())
    }

    /// [`grid`](Self::grid) for parts that each have their own channels, with values in `streams[stream][part]`.
    ///
    /// # Panics
    /// As for [`grid`](Self::grid).
    pub(crate) fn grid_parts(&self, parts: &[Coverage<'_>], streams: &[Vec<Stream<'_>>]) -> Vec<Array2<f64>> {
        check_frequencies(parts);
        let fits = |stream: &Vec<Stream<'_>>| stream.iter().map(Stream::len).eq(parts.iter().map(Coverage::samples));
        assert!(streams.iter().all(fits), "a stream must have one value for each sample");
        match &self.precision {
            Precision::Single(engine) => engine.grid(parts, streams),
            Precision::Double(engine) => engine.grid(parts, streams),
        }
    }

    /// The adjoint of [`grid`](Self::grid): each sample's `Σ I exp(+2πi (u l + v m + w (n − 1)))`, or 0 if the grid
    /// does not [hold](Self::holds) it.
    ///
    /// # Panics
    /// If the image is not of the field's size, or a frequency is not positive.
    pub fn degrid(&self, coverage: Coverage<'_>, image: ArrayView2<'_, f64>) -> Vec<Complex64> {
        self.degrid_parts(&[coverage], image)
    }

    /// [`degrid`](Self::degrid) for parts that each have their own channels. Their samples follow one another.
    ///
    /// # Panics
    /// As for [`degrid`](Self::degrid).
    pub(crate) fn degrid_parts(&self, parts: &[Coverage<'_>], image: ArrayView2<'_, f64>) -> Vec<Complex64> {
        check_frequencies(parts);
        assert_eq!(image.dim(), (self.field.pixels, self.field.pixels), "the image must be of the field's size");
        match &self.precision {
            Precision::Single(engine) => engine.degrid(parts, image),
            Precision::Double(engine) => engine.degrid(parts, image),
        }
    }
}

fn check_frequencies(parts: &[Coverage<'_>]) {
    assert!(parts.iter().flat_map(|part| part.freq_hz).all(|&freq_hz| freq_hz > 0.0), "frequencies must be positive");
}

#[cfg(test)]
pub(crate) mod tests;
