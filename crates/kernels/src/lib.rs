#![doc = include_str!("../README.md")]

mod conditioning;
mod covariance;
mod error;
mod exp;
mod lanes;
mod likelihood;
mod linalg;
pub mod vae;

pub use conditioning::{Conditional, Gaussian, Posterior};
pub use covariance::{
    Context, Cov, Domain, Evaluator, Grid, Kernel, LengthScale, Matrices, ParamSpec, Shape, Stationary, Variance,
};
pub use error::{KernelError, NotPositiveDefinite};
pub use exp::{exp, exp_in_place};
pub use likelihood::{Group, Likelihood, Scratch};
pub use linalg::{Factor, Scatter, product};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, spinflip_tasks as tasks};

/// Settings under which a property test sees the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(21);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
