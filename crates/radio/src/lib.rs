#![doc = include_str!("../README.md")]

pub mod antenna;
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
