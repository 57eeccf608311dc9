#![doc = include_str!("../README.md")]

#[macro_use]
mod names;

pub mod fit;
pub mod signal;
pub mod sky;
pub mod sweep;

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, spinflip_radio as radio, spinflip_samplers as samplers, spinflip_tasks as tasks};
