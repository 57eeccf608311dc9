#![doc = include_str!("../README.md")]

pub mod clean;
pub mod restoring;
pub mod sources;

mod error;
mod grid;
mod imager;
mod phasing;
mod pixels;
mod regions;
mod weights;

pub use error::ImagingError;
pub use grid::{Coverage, Gridder, Stream};
pub use imager::{Chunk, Imager, ImagerSettings, SubBand, Visibilities, band_edges_hz};
pub use phasing::{Phaser, zenith};
pub use weights::{Scheme, Weighting};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, spinflip_radio as radio};
