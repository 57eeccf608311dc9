#![doc = include_str!("../README.md")]

mod job;
mod monitor;
mod random;
mod shard;

pub use job::{Job, JobError, Outcome, Store, run, run_stored};
pub use monitor::{Cancelled, Monitor, Progress, Silent};
pub use random::{Stream, stream, sub_seed};
pub use shard::{Shard, ShardError};
