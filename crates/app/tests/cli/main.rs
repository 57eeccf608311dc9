//! The program, run as its users run it.

mod basics;
mod cluster;
mod cubes;
mod global_fit;
mod global_sky;
mod gpr;
mod reion;
mod simulate;
pub mod support;
mod vae;
mod visibilities;
