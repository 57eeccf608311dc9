#![doc = include_str!("../README.md")]

mod job;
mod monitor;
mod random;
mod range;
mod shard;
#[cfg(feature = "vectors")]
mod vectors;

pub use job::{Job, JobError, Outcome, Store, run, run_stored};
pub use monitor::{Cancelled, Monitor, Progress, Silent};
pub use random::{Stream, stream, sub_seed};
pub use range::{OutOfRange, check_range};
pub use shard::{Shard, ShardError};
#[cfg(feature = "vectors")]
pub use vectors::vectorised;

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use rand;
