//! Visibility cubes in the HDF5 layout of ps_eor, versions 0.x and 1.x.
//!
//! `/ft_cube` and the optional `/weights` each hold `data`, `freqs`, `uu` and `vv`, with FITS keywords as attributes
//! of `data`. What ps_eor does not record, the format version and the beam, is in attributes of the root and in
//! `/beam`, which it ignores.

mod attributes;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::read_cube;
pub use write::write_cube;

/// The version of our additions to the layout.
const FORMAT: i64 = 1;
const FORMAT_KEY: &str = "spinflip_format";
const BEAM_KEY: &str = "spinflip_beam";
