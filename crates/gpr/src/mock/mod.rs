//! Drawn test cubes.
