#![doc = include_str!("../README.md")]

mod bins;
mod fft;
mod field;
mod grid;
mod power;
mod window;

pub use bins::{Bins, BinsError};
pub use fft::{ComplexFft, Float, RealFft};
pub use field::Amplitudes;
pub use grid::{GridError, PeriodicBox, signed_index};
pub use power::PowerEstimator;
pub use window::{Window, WindowError};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {num_complex, rand};
