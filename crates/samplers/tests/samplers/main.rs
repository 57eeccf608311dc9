//! The samplers through their public interface.

mod control;
mod evidence;
mod hazards;
mod map;
mod mcmc;
mod priors;
mod results;
mod support;
