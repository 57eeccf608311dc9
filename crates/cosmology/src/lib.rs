#![doc = include_str!("../README.md")]

mod background;
mod linear;
mod parameters;
mod quadrature;
mod text;

pub use background::{Cosmology, HI_FREQ_HZ, freq_hz_of, redshift_of};
pub use linear::{LinearPower, Variance};
pub use parameters::{CosmologyError, Parameters};
pub use quadrature::GaussLegendre;
