#![doc = include_str!("../README.md")]

pub mod antenna;
mod arrays;
pub mod beam;
pub mod constants;
pub mod coords;
pub mod cube;
pub mod image;
pub mod layout;
pub mod sky_map;
pub mod source;
pub mod spectra;
pub mod time;
pub mod visibility;

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, num_complex};
