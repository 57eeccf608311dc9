// The example reads a table.
#![cfg_attr(feature = "table", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "table"), doc = "Readers and writers for the files of 21-cm astronomy.")]
#![cfg_attr(not(feature = "default"), allow(dead_code, reason = "shared helpers serve formats that are left out"))]

#[cfg(feature = "catalogue")]
pub mod catalogue;
#[cfg(feature = "chains")]
pub mod chains;
#[cfg(feature = "cube")]
pub mod cube;
mod error;
#[cfg(feature = "feko")]
pub mod feko;
#[cfg(feature = "fits")]
pub mod fits;
#[cfg(feature = "hdf5")]
pub mod hdf5;
#[cfg(feature = "healpix")]
pub mod healpix;
#[cfg(feature = "image")]
pub mod image;
#[cfg(feature = "layout")]
pub mod layout;
#[cfg(feature = "lightcone")]
pub mod lightcone;
#[cfg(feature = "models")]
pub mod models;
#[cfg(feature = "ms")]
mod ms;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "power-spectra")]
pub mod power_spectra;
#[cfg(any(feature = "catalogue", feature = "layout"))]
mod quantity;
mod recognise;
#[cfg(feature = "spectra")]
pub mod spectra;
#[cfg(feature = "table")]
pub mod table;
#[cfg(feature = "visibility")]
mod uvfits;
#[cfg(feature = "visibility")]
mod uvh5;
#[cfg(feature = "visibility")]
pub mod visibility;

pub use error::FormatError;
pub use recognise::has_ending;
