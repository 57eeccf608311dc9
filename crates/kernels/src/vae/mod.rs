//! A kernel learnt from simulated 21-cm power spectra.
//!
//! A variational auto-encoder (VAE) reduces the spectra's shapes to two numbers, `x1` and `x2`. [`train`] makes one,
//! [`Vae`] holds its decoder, and [`VaeKernel`] turns a decoded spectrum into a covariance along frequency.

mod built_in;
mod decoder;
mod error;
mod kernel;
mod spectrum;
#[cfg(test)]
mod tests;
mod train;

pub use decoder::{Provenance, Vae};
pub use error::VaeError;
pub use kernel::{Geometry, VaeKernel};
pub use train::{HeldOut, Optimiser, Reconstruction, TrainSettings, Trained, Training, TrainingSet, train};
