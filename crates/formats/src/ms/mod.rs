//! Measurement Sets, version 2. Only this module uses `casacure`, which is under the LGPL.

mod draft;
mod read;
mod screen;
mod subtables;
mod table;
mod write;

pub(crate) use read::open;
pub(crate) use write::{Writer, row_bytes};

/// Times are seconds since MJD 0, in days of equal length.
const DAY_S: f64 = 86_400.0;
/// A keyword of ours in the main table.
const UT1_KEYWORD: &str = "UT1_MINUS_UTC_S";

#[cfg(test)]
mod damaged;
#[cfg(test)]
mod tests;
