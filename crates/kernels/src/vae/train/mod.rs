//! Training a VAE on power spectra.

mod dense;
mod descent;
mod frame;
mod link;
mod network;
mod reconstruction;
mod settings;
mod simd;
mod stack;

use ndarray::{Array1, ArrayView2, Axis};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use spinflip_tasks::{Monitor, stream};

pub use reconstruction::Reconstruction;
pub use settings::{Optimiser, TrainSettings};

use self::descent::fit;
use self::frame::{LatentFrame, finished_layers};
use super::spectrum::check_wavenumbers;
use super::{Provenance, Vae, VaeError};
use crate::Domain;
use crate::error::check_length;

const LEAST_SPECTRA: usize = 20;

/// The spectra to learn from.
#[derive(Clone, Copy, Debug)]
pub struct TrainingSet<'a> {
    /// The wavenumber of each bin, rising, in h/Mpc.
    pub k_h_mpc: &'a [f64],
    /// Δ² in any unit, with a row for each spectrum. Rows with a zero have no shape, and are left out.
    pub delta2: ArrayView2<'a, f64>,
    /// The spectra's redshift, for the kernel file's provenance.
    pub redshift: Option<f64>,
    /// What the spectra are, for the kernel file's provenance.
    pub source: &'a str,
}

/// The record of a training run, which the kernel file keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// The settings.
    pub settings: TrainSettings,
    /// The seed.
    pub seed: u64,
    /// The number of spectra that were trained on.
    pub trained_on: usize,
    /// The number that were held out.
    pub held_out: usize,
    /// The number that had no power in some bin.
    pub empty: usize,
    /// The VAE's errors, through the encoder and [`Vae::delta2`].
    pub errors: Reconstruction,
    /// The errors of the two leading principal components of the same spectra.
    pub pca_errors: Reconstruction,
}

/// What [`train`] returns.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The decoder.
    pub vae: Vae,
    /// The record that its provenance also holds.
    pub training: Training,
    /// The spectra that were left out of training.
    pub held_out: Vec<HeldOut>,
}

/// A spectrum that was left out of training, and how well it is reconstructed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeldOut {
    /// Its row in the set.
    pub row: usize,
    /// Where the encoder puts it.
    pub latent: [f64; 2],
    /// Its error, as [`Reconstruction`] defines it.
    pub error: f64,
}

/// Trains a VAE on the shapes of the spectra, on up to two threads of rayon's current pool. The same seed gives the
/// same weights, whatever the threads.
pub fn train(
    set: &TrainingSet<'_>,
    settings: &TrainSettings,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Trained, VaeError> {
    settings.check()?;
    let mut rows = usable_rows(set)?;
    rows.shuffle(&mut stream(seed, "vae split", 0));
    let (held_out, training) = rows.split_at((settings.held_out * rows.len() as f64).ceil() as usize);

    // The network sees ln Δ² less its own mean, which the kernel's variance restores, and less the mean shape.
    let mut shapes = set.delta2.as_standard_layout().mapv(libm::log);
    shapes.outer_iter_mut().for_each(|mut shape| shape -= shape.sum() / shape.len() as f64);
    let mean_shape = shapes.select(Axis(0), training).sum_axis(Axis(0)) / training.len() as f64;
    shapes -= &mean_shape;
    let inputs = shapes.mapv(|value| value as f32);

    let mut network = fit(inputs.view(), training, settings, seed, monitor)?;
    let frame = LatentFrame::of(&network.encode(inputs.view(), training));
    let layers = finished_layers(network.decoder.export(), &frame, &mean_shape);
    let provenance = Provenance { source: set.source.to_owned(), redshift: set.redshift, training: None };
    let mut vae = Vae::new(set.k_h_mpc.to_vec(), layers, provenance);

    let latents: Vec<_> = network.encode(inputs.view(), held_out).iter().map(|&raw| frame.standardise(raw)).collect();
    let truths = shapes.select(Axis(0), held_out);
    let mut ln_ratios = -&truths - &mean_shape;
    for (mut ratios, &latent) in ln_ratios.outer_iter_mut().zip(&latents) {
        ratios += &Array1::from(vae.delta2(latent, set.k_h_mpc)).mapv(libm::log);
    }
    let pca_residuals = reconstruction::pca_residuals(shapes.select(Axis(0), training).view(), truths.view());
    let record = Training {
        settings: settings.clone(),
        seed,
        trained_on: training.len(),
        held_out: held_out.len(),
        empty: set.delta2.nrows() - rows.len(),
        errors: Reconstruction::of(ln_ratios.view()),
        pca_errors: Reconstruction::of(pca_residuals.view()),
    };
    if !record.errors.worst.is_finite() {
        return Err(VaeError::Diverged { epoch: settings.epochs });
    }
    vae.provenance_mut().training = Some(record.clone());
    let held_out = held_out.iter().zip(latents).zip(ln_ratios.std_axis(Axis(1), 0.0));
    let held_out = held_out.map(|((&row, latent), error)| HeldOut { row, latent, error }).collect();
    Ok(Trained { vae, training: record, held_out })
}

fn usable_rows(set: &TrainingSet<'_>) -> Result<Vec<usize>, VaeError> {
    check_wavenumbers(set.k_h_mpc)?;
    check_length("bins in each spectrum, one for each wavenumber", set.k_h_mpc.len(), set.delta2.ncols())?;
    if let Some(redshift) = set.redshift {
        Domain::NON_NEGATIVE.check(redshift, || "the redshift".to_owned())?;
    }
    let bad = set.delta2.indexed_iter().find(|(_, value)| !Domain::NON_NEGATIVE.contains(**value));
    if let Some(((spectrum, bin), &value)) = bad {
        return Err(VaeError::BadPower { spectrum, bin, value });
    }
    let rows: Vec<usize> =
        (0..set.delta2.nrows()).filter(|&row| set.delta2.row(row).iter().all(|&value| value > 0.0)).collect();
    if rows.len() < LEAST_SPECTRA {
        return Err(VaeError::TooFewSpectra { found: rows.len(), least: LEAST_SPECTRA });
    }
    Ok(rows)
}
