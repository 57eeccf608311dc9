#![doc = include_str!("../README.md")]

mod checkpoint;
mod error;
mod evaluator;
mod features;
mod geometry;
mod importance;
mod map;
mod mcmc;
mod model;
mod nested;
mod points;
mod posterior;
mod prior;
pub mod problems;
mod run;
mod samples;
mod settings;
mod target;
mod warning;

pub use checkpoint::Checkpoint;
pub use error::SampleError;
pub use model::{Failure, FnModel, Model, Parameter};
pub use nested::NestedRun;
pub use posterior::{
    ChainDiagnostics, Chains, Edge, Evidence, EvidenceKind, ImportanceDiagnostics, Mode, Posterior, Side,
};
pub use prior::{Prior, PriorError, Quantile};
pub use run::{Control, sample};
pub use samples::{Samples, Summary};
pub use settings::{MapSettings, McmcAlgorithm, McmcSettings, Method, NestedSettings, Passes, Settings};
pub use warning::Warning;

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use spinflip_tasks as tasks;
