//! What every kind of deconvolution keeps: the PSFs, and each sub-band's model and residual.

use std::f64::consts::FRAC_PI_2;

use ndarray::{Array2, Axis, s};
use spinflip_radio::source::Gaussian;

use super::convolve::{Convolver, Kernel};
use super::{CleanedBand, DirtyBand};
use crate::ImagingError;
use crate::error::require;
use crate::pixels::{largest, shares, weighted_sum, zeros};
use crate::restoring::{beam_image, fit_beam};

/// The width over which a PSF is faded out at its edge, in beams.
const RIM_BEAMS: f64 = 4.0;

/// The point spread functions of the sub-bands.
pub(crate) struct Response {
    pub psfs: Vec<Array2<f64>>,
    /// Each sub-band's share of the weight.
    pub shares: Vec<f64>,
    pub beam: Gaussian,
    /// The share of the peak down to which pixels can be taken for sources and not for its sidelobes.
    pub depth: f64,
    /// The same for the sidelobes that lie past the PSF's image, which only a major cycle subtracts.
    pub far_depth: f64,
    kernels: Vec<Kernel>,
    convolver: Convolver,
}

impl Response {
    /// Checks the sub-bands and parts them into PSFs and an empty model.
    pub fn new(bands: Vec<DirtyBand>, pixel_rad: f64) -> Result<(Self, Vec<CleanedBand>), ImagingError> {
        require(!bands.is_empty(), "there is no sub-band to deconvolve")?;
        require(pixel_rad > 0.0 && pixel_rad.is_finite(), "the pixel size must be positive")?;
        let shape = bands[0].dirty.dim();
        let (mut psfs, mut cleaned) = (Vec::new(), Vec::new());
        for DirtyBand { freq_hz, weight, dirty, psf } in bands {
            require(dirty.dim() == shape && psf.dim() == shape, "the dirty images and PSFs must have one size")?;
            require(weight >= 0.0 && weight.is_finite(), "a sub-band's weight must be 0 or more")?;
            require(dirty.iter().all(|value| value.is_finite()), "a dirty image has blank or infinite pixels")?;
            psfs.push(if psf.is_standard_layout() { psf } else { psf.as_standard_layout().into_owned() });
            cleaned.push(CleanedBand { freq_hz, weight, model: zeros(shape), residual: dirty });
        }
        let shares = shares(cleaned.iter().map(|band| band.weight));
        let psf = weighted_sum(&shares, &psfs);
        let beam = fit_beam(psf.view(), pixel_rad)?;
        let height = psf[[shape.0 / 2, shape.1 / 2]];
        require((height - 1.0).abs() < 0.01, format!("the PSF must peak at 1, not {height}"))?;
        let mut sidelobes = psf - beam_image(beam, pixel_rad, shape);
        let sidelobe = largest(&sidelobes);
        sidelobes.slice_mut(s![shape.0 / 8..shape.0 * 7 / 8, shape.1 / 8..shape.1 * 7 / 8]).fill(0.0);
        let far_depth = (1.2 * largest(&sidelobes)).min(0.8);
        let rim = (RIM_BEAMS * beam.major_rad / pixel_rad).min(shape.0.min(shape.1) as f64 / 6.0);
        psfs.iter_mut().for_each(|psf| fade(psf, rim));
        let mut convolver = Convolver::new(shape);
        let kernels = psfs.iter().map(|psf| convolver.kernel(psf.view())).collect();
        let depth = (0.15 + 1.2 * sidelobe).clamp(0.3, 0.85);
        Ok((Self { psfs, shares, beam, depth, far_depth, kernels, convolver }, cleaned))
    }

    /// Replaces a model by its dirty image, were the PSF the same all over the field.
    pub fn observe(&mut self, band: usize, model: &mut Array2<f64>) {
        self.convolver.convolve(model, &self.kernels[band]);
    }

    /// The multi-frequency residual.
    pub fn joined(&self, bands: &[CleanedBand]) -> Array2<f64> {
        weighted_sum(&self.shares, bands.iter().map(|band| &band.residual))
    }
}

/// Brings a PSF smoothly to 0 at its edge. A sharp edge would put into the residual fine structure that no baseline
/// measures, and that no components can take out.
fn fade(psf: &mut Array2<f64>, rim: f64) {
    for axis in [Axis(0), Axis(1)] {
        let count = psf.len_of(axis);
        for (index, mut line) in psf.axis_iter_mut(axis).enumerate() {
            let inside = (count / 2).saturating_sub(index.abs_diff(count / 2)) as f64 / rim;
            if inside < 1.0 {
                line *= (FRAC_PI_2 * inside).sin().powi(2);
            }
        }
    }
}

/// Asks the caller for the residuals of the models.
pub(crate) fn run_major_cycle<E: From<ImagingError>>(
    bands: &mut [CleanedBand],
    major_cycle: &mut impl FnMut(&[Array2<f64>]) -> Result<Vec<Array2<f64>>, E>,
) -> Result<(), E> {
    let models: Vec<_> = bands.iter_mut().map(|band| std::mem::take(&mut band.model)).collect();
    let residuals = major_cycle(&models)?;
    let is_sound = |image: &Array2<f64>| image.dim() == models[0].dim() && image.iter().all(|value| value.is_finite());
    let is_complete = residuals.len() == models.len() && residuals.iter().all(is_sound);
    require(is_complete, "a major cycle must give one finite image of the model's size for each sub-band")?;
    for ((band, model), residual) in bands.iter_mut().zip(models).zip(residuals) {
        (band.model, band.residual) = (model, residual);
    }
    Ok(())
}
