//! The program, run as its users run it.

mod basics;
mod cluster;
mod cubes;
mod faults;
mod format_1;
mod global_fit;
mod global_sky;
mod gpr;
mod gpr_import;
mod guides;
mod image;
mod observe;
mod reion;
mod simulate;
mod sources;
pub mod support;
mod vae;
mod visibilities;
