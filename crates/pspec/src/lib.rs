#![doc = include_str!("../README.md")]

mod autoregression;
mod binning;
pub mod combine;
mod error;
mod estimator;
#[cfg(feature = "figures")]
pub mod figures;
pub mod flag;
mod footprint;
mod gaps;
mod geometry;
pub mod images;
mod measure;
pub mod noise;
mod plane;
mod select;
mod settings;
mod sky_fraction;
mod spectra;
#[cfg(test)]
mod tests;
mod transform;
mod trim;
mod variance;
mod vectors;

pub use error::PspecError;
pub use estimator::Estimator;
pub use footprint::{Footprint, Response};
pub use geometry::Geometry;
pub use plane::Plane;
pub use select::unmeasured;
pub use settings::{FreqRange, Settings, Weighting};
pub use spectra::{Angular, Cylindrical, Spectra, Spherical};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, num_complex, spinflip_radio as radio, spinflip_tasks as tasks};
