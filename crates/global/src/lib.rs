#![doc = include_str!("../README.md")]

#[macro_use]
mod names;

pub mod fit;
pub mod signal;
pub mod sky;
pub mod sweep;
