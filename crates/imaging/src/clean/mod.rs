//! CLEAN with major cycles, an automatic mask and an automatic threshold, joined over sub-bands.

mod convolve;
mod minor;
pub(crate) mod state;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;

use ndarray::{Array2, azip};
use serde::{Deserialize, Serialize};
use spinflip_radio::source::Gaussian;

use crate::ImagingError;
use crate::error::require_within;
use crate::pixels::{largest, rms, shares, weighted_sum};
use crate::restoring::beam_image;
use crate::sources::noise::image_rms;
use convolve::Convolver;
use minor::Minor;
use state::{Response, run_major_cycle};

/// A major cycle's components are scaled down if a smaller multiple of them than this fits best.
const OVERSHOT: f64 = 0.8;

/// One sub-band's images, indexed `[row, column]`.
#[derive(Clone, Debug)]
pub struct DirtyBand {
    /// Its mean frequency.
    pub freq_hz: f64,
    /// The sum of its imaging weights; 0 for a sub-band with no data.
    pub weight: f64,
    /// The dirty image, in Jy/beam.
    pub dirty: Array2<f64>,
    /// The PSF, of the same size, with a peak of 1 at row and column `n / 2`.
    pub psf: Array2<f64>,
}

/// The settings of CLEAN, with WSClean's names and meanings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CleanSettings {
    /// The most iterations, over all minor cycles.
    pub niter: usize,
    /// The share of the peak that an iteration subtracts.
    pub gain: f64,
    /// The share of the peak that is subtracted between major cycles.
    pub mgain: f64,
    /// Below this many times the residual's rms, only pixels at or beside earlier components are cleaned. 0 for no
    /// mask.
    pub auto_mask: f64,
    /// CLEAN ends at this many times the residual's rms.
    pub auto_threshold: f64,
    /// CLEAN ends at this peak, in Jy/beam.
    pub threshold_jy: f64,
    /// The most major cycles.
    pub max_major_cycles: usize,
}

impl Default for CleanSettings {
    fn default() -> Self {
        Self {
            niter: 1_000_000,
            gain: 0.1,
            mgain: 0.8,
            auto_mask: 4.0,
            auto_threshold: 1.0,
            threshold_jy: 0.0,
            max_major_cycles: 20,
        }
    }
}

impl CleanSettings {
    /// Refuses a setting out of its range.
    pub fn check(&self) -> Result<(), ImagingError> {
        require_within(&[
            ("niter", self.niter as f64, 0.0, 1e9),
            ("gain", self.gain, 0.001, 1.0),
            ("mgain", self.mgain, 0.01, 1.0),
            ("auto_mask", self.auto_mask, 0.0, 1e6),
            ("auto_threshold", self.auto_threshold, 0.0, 1e6),
            ("threshold_jy", self.threshold_jy, 0.0, 1e9),
            ("max_major_cycles", self.max_major_cycles as f64, 1.0, 1000.0),
        ])
    }
}

/// Why a deconvolution ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// Nothing is left above the threshold.
    Threshold,
    /// The iterations ran out.
    Iterations,
    /// The major cycles ran out.
    MajorCycles,
    /// The residual no longer fell.
    NoGain,
    /// The last major cycle raised the residual, and was undone.
    Diverged,
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Threshold => "the threshold was reached",
            Self::Iterations => "the iterations ran out",
            Self::MajorCycles => "the major cycles ran out",
            Self::NoGain => "the residual no longer fell",
            Self::Diverged => "the last major cycle raised the residual, and was undone",
        })
    }
}

/// One sub-band, deconvolved.
#[derive(Clone, Debug)]
pub struct CleanedBand {
    /// Its mean frequency.
    pub freq_hz: f64,
    /// The sum of its imaging weights.
    pub weight: f64,
    /// The components, in Jy/pixel.
    pub model: Array2<f64>,
    /// The dirty image of what the model leaves, in Jy/beam.
    pub residual: Array2<f64>,
}

/// The outcome of a deconvolution.
#[derive(Clone, Debug)]
pub struct Cleaned {
    /// The restoring beam of every sub-band, fitted to their mean PSF.
    pub beam: Gaussian,
    /// The side of a pixel.
    pub pixel_rad: f64,
    /// The sub-bands, in the order given.
    pub bands: Vec<CleanedBand>,
    /// How many major cycles ran.
    pub major_cycles: usize,
    /// How many iterations the minor cycles took.
    pub iterations: usize,
    /// The rms of the multi-frequency residual, with outliers clipped.
    pub residual_rms_jy: f64,
    /// Why it ended.
    pub stop: Stop,
}

impl Cleaned {
    fn mean(&self, image: fn(&CleanedBand) -> &Array2<f64>) -> Array2<f64> {
        weighted_sum(&shares(self.bands.iter().map(|band| band.weight)), self.bands.iter().map(image))
    }

    fn restore(&self, mut model: Array2<f64>, residual: &Array2<f64>) -> Array2<f64> {
        let mut convolver = Convolver::new(model.dim());
        let beam = convolver.kernel(beam_image(self.beam, self.pixel_rad, model.dim()).view());
        convolver.convolve(&mut model, &beam);
        model + residual
    }

    /// The multi-frequency model, in Jy/pixel.
    pub fn model(&self) -> Array2<f64> {
        self.mean(|band| &band.model)
    }

    /// The multi-frequency residual, in Jy/beam.
    pub fn residual(&self) -> Array2<f64> {
        self.mean(|band| &band.residual)
    }

    /// The multi-frequency model seen through the restoring beam, plus the residual.
    pub fn restored(&self) -> Array2<f64> {
        self.restore(self.model(), &self.residual())
    }

    /// The same for one sub-band.
    ///
    /// # Panics
    /// If there is no such sub-band.
    pub fn restored_band(&self, band: usize) -> Array2<f64> {
        self.restore(self.bands[band].model.clone(), &self.bands[band].residual)
    }
}

/// Deconvolves sub-bands together: peaks are sought in their mean, and each has its own flux there.
///
/// `major_cycle` is given each sub-band's whole model, and returns the dirty images of the data minus the models.
pub fn clean<E: From<ImagingError>>(
    bands: Vec<DirtyBand>,
    pixel_rad: f64,
    settings: &CleanSettings,
    mut major_cycle: impl FnMut(&[Array2<f64>]) -> Result<Vec<Array2<f64>>, E>,
) -> Result<Cleaned, E> {
    settings.check()?;
    let (mut response, mut bands) = Response::new(bands, pixel_rad)?;
    let (mut minor, mut major_cycles) = (Minor::new(settings, bands[0].model.dim()), 0);
    let mut residual = response.joined(&bands);
    let stop = loop {
        let (before, iterations) = (bands.clone(), minor.iterations);
        let ending = minor.run(&mut response, &mut bands);
        if minor.iterations == iterations {
            break ending.unwrap_or(Stop::NoGain);
        }
        run_major_cycle(&mut bands, &mut major_cycle)?;
        major_cycles += 1;
        let scale = best_scale(&before, &bands);
        if scale == 0.0 {
            bands = before;
            break Stop::Diverged;
        } else if scale < OVERSHOT {
            for (band, before) in bands.iter_mut().zip(&before) {
                let between = |new: &mut f64, old: &f64| *new = old + scale * (*new - old);
                band.model.zip_mut_with(&before.model, between);
                band.residual.zip_mut_with(&before.residual, between);
            }
        }
        let next = response.joined(&bands);
        let (rms_ratio, peak_ratio) = (rms(&next) / rms(&residual), largest(&next) / largest(&residual));
        residual = next;
        // The threshold may have been reached in the minor cycle's estimate alone, or have fallen with the rms.
        let is_unfinished = rms_ratio < 0.9 || largest(&residual) > 2.0 * largest_expected(settings, &residual);
        match ending {
            Some(Stop::Threshold) if is_unfinished => {}
            Some(stop) => break stop,
            None => {}
        }
        let aim = settings.mgain.min(1.0 - response.far_depth);
        if rms_ratio > 1.0 - 0.02 * aim && peak_ratio > 1.0 - 0.1 * aim {
            break Stop::NoGain;
        } else if major_cycles == settings.max_major_cycles {
            break Stop::MajorCycles;
        }
    };
    let (beam, iterations, residual_rms_jy) = (response.beam, minor.iterations, image_rms(residual.view()));
    Ok(Cleaned { beam, pixel_rad, bands, major_cycles, iterations, residual_rms_jy, stop })
}

/// The multiple of a major cycle's change to the models that best fits the visibilities, or 0 if none helps.
fn best_scale(before: &[CleanedBand], after: &[CleanedBand]) -> f64 {
    let (mut along, mut curvature) = (0.0, 0.0);
    for (before, after) in before.iter().zip(after) {
        azip!((old in &before.model, new in &after.model, was in &before.residual, is in &after.residual) {
            along += before.weight * (new - old) * was;
            curvature += before.weight * (new - old) * (was - is);
        });
    }
    if along > 0.0 && curvature > 0.0 { along / curvature } else { 0.0 }
}

/// The peak that a finished CLEAN may leave.
fn largest_expected(settings: &CleanSettings, residual: &Array2<f64>) -> f64 {
    settings.threshold_jy.max(settings.auto_mask.max(settings.auto_threshold) * image_rms(residual.view()))
}
