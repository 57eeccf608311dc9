//! Gaussian-process foreground removal on 21-cm visibility cubes.

pub mod mock;
