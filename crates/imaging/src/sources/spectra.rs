//! Each component's flux in the sub-bands, and the power law through them.

use ndarray::Array2;

use super::deblend::{neighbours, restore, samples_about};
use crate::restoring::fit::{Blob, Free, Misfit};

/// No radio source is steeper; only an artefact reaches this.
const STEEPEST: f64 = 8.0;

/// The heights of an island's blobs in an image from which they have been subtracted, at fixed places and shapes, each
/// with its standard error for pixels of variance 1.
pub(super) fn heights(residual: &Array2<f64>, blobs: &[Blob]) -> Vec<[f64; 2]> {
    let measure = |blob: &Blob| {
        let group: Vec<Blob> =
            neighbours(blobs, blob).into_iter().map(|index| Blob { free: Free::Height, ..blobs[index] }).collect();
        let mut samples = samples_about(residual, &group, 0.0);
        restore(&mut samples, &group);
        let misfit = Misfit::of(&samples, &group);
        [blob.height + misfit.step().map_or(0.0, |step| step[0]), misfit.variance(&[1.0]).sqrt()]
    };
    blobs.iter().map(measure).collect()
}

/// A source's apparent flux in one sub-band.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measurement {
    /// The logarithm of the frequency over the reference frequency.
    pub log_freq: f64,
    pub flux_jy: f64,
    pub error_jy: f64,
    /// The primary beam's gain.
    pub gain: f64,
}

/// The flux at the reference frequency and the spectral index, each with its standard error. The index has a normal
/// prior, given as its mean and standard deviation, so a faint source takes the typical index and not a wild one.
pub(super) fn power_law(measurements: &[Measurement], [typical, scatter]: [f64; 2]) -> [[f64; 2]; 2] {
    let (mut index, mut fitted) = (typical, [[0.0; 2]; 2]);
    for _ in 0..20 {
        // The fit is to the fluxes and not their logarithms, since noise can make them negative.
        let (mut model, mut data) = ([0.0; 3], [0.0; 2]);
        for &Measurement { log_freq: x, flux_jy, error_jy, gain } in measurements {
            let (shape, flux) = (gain * (index * x).exp() / error_jy, flux_jy / error_jy);
            model = [model[0] + shape * shape, model[1] + shape * shape * x, model[2] + shape * shape * x * x];
            data = [data[0] + shape * flux, data[1] + shape * flux * x];
        }
        let (flux, pivot) = (data[0] / model[0], model[1] / model[0]);
        let curvature = flux * flux * (model[2] - pivot * model[1]).max(0.0) + scatter.powi(-2);
        fitted = [[flux, (1.0 / model[0] + (flux * pivot).powi(2) / curvature).sqrt()], [index, curvature.powf(-0.5)]];
        let slope = if measurements.len() > 1 { flux * (data[1] - flux * model[1]) } else { 0.0 };
        let step = (slope - (index - typical) / (scatter * scatter)) / curvature;
        if step.abs() < 1e-9 {
            break;
        }
        index = (index + step.clamp(-1.0, 1.0)).clamp(-STEEPEST, STEEPEST);
    }
    fitted
}
