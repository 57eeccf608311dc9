//! Weighted images of a set of visibilities, in sub-bands.

mod band;
mod chunk;
mod pass;

use std::sync::Mutex;

pub use band::{SubBand, band_edges_hz};
pub use chunk::{Chunk, Visibilities};
use ndarray::Array2;
use num_complex::Complex64;
use pass::Weighted;
use rayon::prelude::*;
use spinflip_radio::cube::Field;

use crate::clean::DirtyBand;
use crate::error::require_memory;
use crate::pixels::{add_scaled, shares, weighted_sum};
use crate::{Gridder, ImagingError, Stream, Weighting};

/// The gridder works in at least the memory of this many images.
const GRIDDER_IMAGES: usize = 6;

const UNPOISONED: &str = "no task panics while it holds a sum";

/// An image for each sub-band.
type Images = Vec<Array2<f64>>;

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
    bands: Vec<SubBand>,
}

impl<'a> Imager<'a> {
    /// The imager, with each sub-band's dirty image and PSF. The visibilities are read once for natural weights, and
    /// twice for others.
    ///
    /// # Errors
    /// If a setting is out of range, the visibilities cannot be read, or none is left to image.
    pub fn with_dirty_bands(
        visibilities: &'a dyn Visibilities,
        settings: ImagerSettings,
    ) -> Result<(Self, Vec<DirtyBand>), ImagingError> {
        let gridder = Gridder::new(settings.field, settings.accuracy)?;
        let images = 2 * settings.band_edges_hz.len().saturating_sub(1) + GRIDDER_IMAGES;
        require_memory(images.saturating_mul(size_of::<f64>() * settings.field.pixels.pow(2)))?;
        let imager = Self { weighted: Weighted::new(visibilities, settings)?, gridder, bands: Vec::new() };
        let (bands, [dirty, psf]) = imager.images(None)?;
        let images = (bands.iter().zip(dirty).zip(psf))
            .map(|((&SubBand { freq_hz, weight, .. }, dirty), psf)| DirtyBand { freq_hz, weight, dirty, psf })
            .collect();
        Ok((Self { bands, ..imager }, images))
    }

    /// The images' geometry.
    pub fn field(&self) -> Field {
        self.gridder.field()
    }

    /// The sub-bands.
    pub fn bands(&self) -> &[SubBand] {
        &self.bands
    }

    /// Each sub-band's image of the visibilities minus those of its model, in Jy/pixel: a major cycle.
    ///
    /// # Errors
    /// If the visibilities cannot be read.
    ///
    /// # Panics
    /// If there is not one model of the field's size for each sub-band.
    pub fn residual(&self, models: &[Array2<f64>]) -> Result<Vec<Array2<f64>>, ImagingError> {
        assert_eq!(models.len(), self.bands.len(), "each sub-band needs a model");
        self.images(Some(models)).map(|(_, [residuals])| residuals)
    }

    /// The multi-frequency image: the mean of the sub-bands' images by their weights.
    pub fn combine<'i>(&self, images: impl IntoIterator<Item = &'i Array2<f64>>) -> Array2<f64> {
        weighted_sum(&shares(self.bands.iter().map(|band| band.weight)), images)
    }

    fn blank(&self) -> Array2<f64> {
        Array2::zeros((self.field().pixels, self.field().pixels))
    }

    /// The images of the data minus any models and, if `N` is 2, of the weights.
    fn images<const N: usize>(
        &self,
        models: Option<&[Array2<f64>]>,
    ) -> Result<(Vec<SubBand>, [Images; N]), ImagingError> {
        let empty = |_| Mutex::new(None::<Array2<f64>>);
        let sums = [(); N].map(|()| (0..self.weighted.band_count()).map(empty).collect::<Vec<_>>());
        let bands = self.weighted.pass(models.is_some(), |band, batch| {
            let parts: Vec<_> = batch.iter().map(Chunk::coverage).collect();
            let model = models.map(|models| &models[band]).filter(|model| model.iter().any(|&flux| flux != 0.0));
            let mut predicted = model.map(|model| self.gridder.degrid_parts(&parts, model.view()));
            let values = match &mut predicted {
                Some(predicted) => subtract(predicted, batch),
                None => batch.iter().map(|chunk| Stream::Single(&chunk.values)).collect(),
            };
            let streams = [values, batch.iter().map(|chunk| Stream::Real(&chunk.weights)).collect()];
            for (sums, image) in sums.iter().zip(self.gridder.grid_parts(&parts, &streams[..N])) {
                match &mut *sums[band].lock().expect(UNPOISONED) {
                    Some(sum) => add_scaled(sum, 1.0, &image),
                    none => *none = Some(image),
                }
            }
        })?;
        let normalised = |(sum, band): (Mutex<Option<Array2<f64>>>, &SubBand)| {
            sum.into_inner()
                .expect(UNPOISONED)
                .filter(|_| band.weight > 0.0)
                .map_or_else(|| self.blank(), |sum| sum / band.weight)
        };
        let images = sums.map(|sums| sums.into_par_iter().zip(&bands).map(normalised).collect());
        Ok((bands, images))
    }
}

/// Replaces a batch's predicted visibilities by its weighted residuals.
fn subtract<'p>(mut predicted: &'p mut [Complex64], batch: &[Chunk]) -> Vec<Stream<'p>> {
    let parts: Vec<_> = batch.iter().filter_map(|chunk| predicted.split_off_mut(..chunk.values.len())).collect();
    let residuals = parts.into_par_iter().zip(batch).map(|(part, chunk)| {
        for ((model, value), &weight) in part.iter_mut().zip(&chunk.values).zip(&chunk.weights) {
            *model = Complex64::new(value.re.into(), value.im.into()) - *model * f64::from(weight);
        }
        Stream::Double(part)
    });
    residuals.collect()
}

#[cfg(test)]
mod tests;
