//! UVFITS, the random groups of AIPS. Its baselines run from the second station to the first, so its uvw are the
//! negatives of ours and its values the conjugates.

mod flags;
mod parameters;
mod read;
mod tables;
mod write;

pub(crate) use read::open;
pub(crate) use write::{Writer, can_hold, row_bytes};
