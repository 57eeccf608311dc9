//! Weighted images of a set of visibilities, in sub-bands.

mod band;
mod chunk;
mod pass;

pub use band::{Band, band_edges_hz};
pub use chunk::{Chunk, Visibilities};
use ndarray::Array2;
use num_complex::{Complex32, Complex64};
use pass::Weighted;
use rayon::prelude::*;
use spinflip_radio::cube::Field;

use crate::{Gridder, ImagingError, Stream, Weighting};

/// An image for each sub-band, indexed `[row, column]`.
pub type BandImages = Vec<Array2<f64>>;

/// What to image, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct ImagerSettings {
    /// The images' geometry.
    pub field: Field,
    /// The [`Gridder`]'s accuracy.
    pub accuracy: f64,
    /// The imaging weights. Density is counted over all sub-bands together.
    pub weighting: Weighting,
    /// The sub-bands' edges, in rising order. A channel belongs where its centre lies; one on an edge, above it.
    pub band_edges_hz: Vec<f64>,
}

/// Makes dirty images, PSFs and residuals, in Jy/beam. Its memory does not grow with the number of visibilities.
pub struct Imager<'a> {
    weighted: Weighted<'a>,
    gridder: Gridder,
    bands: Vec<Band>,
}

impl<'a> Imager<'a> {
    /// Reads the visibilities to find their weights.
    ///
    /// # Errors
    /// If a setting is out of range, the visibilities cannot be read, or none is left to image.
    pub fn new(visibilities: &'a dyn Visibilities, settings: ImagerSettings) -> Result<Self, ImagingError> {
        let imager = Self::without_bands(visibilities, settings)?;
        Ok(Self { bands: imager.weighted.pass(|_, _| ())?, ..imager })
    }

    /// [`new`](Self::new) and [`dirty_and_psf`](Self::dirty_and_psf), with one pass fewer: only one for natural weights.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_dirty_and_psf(
        visibilities: &'a dyn Visibilities,
        settings: ImagerSettings,
    ) -> Result<(Self, BandImages, BandImages), ImagingError> {
        let imager = Self::without_bands(visibilities, settings)?;
        let (bands, [dirty, psf]) = imager.images(None)?;
        Ok((Self { bands, ..imager }, dirty, psf))
    }

    fn without_bands(visibilities: &'a dyn Visibilities, settings: ImagerSettings) -> Result<Self, ImagingError> {
        let gridder = Gridder::new(settings.field, settings.accuracy)?;
        Ok(Self { weighted: Weighted::new(visibilities, settings)?, gridder, bands: Vec::new() })
    }

    /// The images' geometry.
    pub fn field(&self) -> Field {
        self.gridder.field()
    }

    /// The sub-bands.
    pub fn bands(&self) -> &[Band] {
        &self.bands
    }

    /// Each sub-band's dirty image, and its PSF, which is 1 at the central pixel.
    ///
    /// # Errors
    /// If the visibilities cannot be read.
    pub fn dirty_and_psf(&self) -> Result<(BandImages, BandImages), ImagingError> {
        self.images(None).map(|(_, images)| images.into())
    }

    /// Each sub-band's image of the visibilities minus those of its model, in Jy/pixel: a major cycle.
    ///
    /// # Errors
    /// If the visibilities cannot be read.
    ///
    /// # Panics
    /// If there is not one model of the field's size for each sub-band.
    pub fn residual(&self, models: &[Array2<f64>]) -> Result<BandImages, ImagingError> {
        assert_eq!(models.len(), self.bands.len(), "each sub-band needs a model");
        self.images(Some(models)).map(|(_, [residuals])| residuals)
    }

    /// The multi-frequency image: the mean of the sub-bands' images by their weights.
    pub fn combine(&self, images: &[Array2<f64>]) -> Array2<f64> {
        let total: f64 = self.bands.iter().map(|band| band.weight).sum();
        let mut mean = self.blank();
        images.iter().zip(&self.bands).for_each(|(image, band)| mean.scaled_add(band.weight / total, image));
        mean
    }

    fn blank(&self) -> Array2<f64> {
        Array2::zeros((self.field().pixels, self.field().pixels))
    }

    /// The images of the data minus any models and, if `N` is 2, of the weights.
    fn images<const N: usize>(
        &self,
        models: Option<&[Array2<f64>]>,
    ) -> Result<(Vec<Band>, [BandImages; N]), ImagingError> {
        let mut sums = [(); N].map(|()| vec![None::<Array2<f64>>; self.weighted.band_count()]);
        let bands = self.weighted.pass(|band, batch| {
            if let Some(model) =
                models.map(|models| &models[band]).filter(|model| model.iter().any(|&flux| flux != 0.0))
            {
                self.subtract(model, batch);
            }
            batch.par_iter_mut().for_each(|chunk| {
                chunk.values.iter_mut().zip(&chunk.weights).for_each(|(value, weight)| *value *= weight);
            });
            let streams = [
                batch.iter().map(|chunk| Stream::Single(&chunk.values)).collect(),
                batch.iter().map(|chunk| Stream::Real(&chunk.weights)).collect(),
            ];
            let parts: Vec<_> = batch.iter().map(Chunk::coverage).collect();
            for (sums, image) in sums.iter_mut().zip(self.gridder.grid_parts(&parts, &streams[..N])) {
                match &mut sums[band] {
                    Some(sum) => *sum += &image,
                    none => *none = Some(image),
                }
            }
        })?;
        let normalised = |(sum, band): (Option<Array2<f64>>, &Band)| {
            sum.filter(|_| band.weight > 0.0).map_or_else(|| self.blank(), |sum| sum / band.weight)
        };
        let images = sums.map(|sums| sums.into_iter().zip(&bands).map(normalised).collect());
        Ok((bands, images))
    }

    fn subtract(&self, model: &Array2<f64>, batch: &mut [Chunk]) {
        let predicted = self.gridder.degrid_parts(&batch.iter().map(Chunk::coverage).collect::<Vec<_>>(), model.view());
        let mut rest = predicted.as_slice();
        let shares: Vec<&[Complex64]> = batch.iter().filter_map(|chunk| rest.split_off(..chunk.values.len())).collect();
        batch.par_iter_mut().zip(shares).for_each(|(chunk, predicted)| {
            for (value, model) in chunk.values.iter_mut().zip(predicted) {
                *value =
                    Complex32::new((f64::from(value.re) - model.re) as f32, (f64::from(value.im) - model.im) as f32);
            }
        });
    }
}

#[cfg(test)]
mod tests;
