#![doc = include_str!("../README.md")]

mod bands;
mod compare;
mod data;
pub mod ensemble;
mod error;
#[cfg(feature = "figures")]
pub mod figures;
mod fit;
mod images;
mod import;
mod kernel_spectrum;
mod likelihood;
mod linear;
pub mod mock;
mod model;
mod quantiles;
mod separation;
#[cfg(test)]
mod testing;
mod truth;

pub use bands::{BandPowers, Goodness};
pub use compare::{Ranked, rank};
pub use data::{Night, Observation};
pub use error::GprError;
pub use fit::{Fit, FitSettings, fit};
pub use images::compact_images;
pub use import::{Imported, VaeChoice, import_ps_eor};
pub use kernel_spectrum::KernelSpectrum;
pub use likelihood::MarginalLikelihood;
pub use model::Model;
pub use quantiles::Quantiles;
pub use truth::Truth;

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {
    spinflip_kernels as kernels, spinflip_pspec as pspec, spinflip_radio as radio, spinflip_samplers as samplers,
    spinflip_tasks as tasks,
};
