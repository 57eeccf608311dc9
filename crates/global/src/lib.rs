//! Simulation and Bayesian fitting of the global 21-cm signal.

pub mod signal;
pub mod sky;
