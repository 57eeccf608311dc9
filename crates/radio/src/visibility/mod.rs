//! Stokes I visibilities, in blocks that stream from a file or a simulator.
//!
//! A baseline runs from its first station to its second: `uvw = position₂ − position₁`. A source of flux `S` at
//! direction cosines `(l, m, n)` from the phase centre, with `l` to the east and `m` to the north in ICRS, gives
//!
//! `V = g₁ g₂* S exp(+2πi (u l + v m + w (n − 1)) ν / c)`.
//!
//! These are the conventions of UVH5 and pyuvdata. A row with its stations swapped, its uvw negated and its values
//! conjugated says the same thing. An unpolarised source has `XX = YY = I`.

mod block;
mod frame;

pub use block::{Block, Row};
pub use frame::{TangentPlane, UvwFrame};

use crate::coords::RaDec;
use crate::layout::Layout;

/// What all the blocks of one observation share.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The telescope.
    pub layout: Layout,
    /// The name of the field.
    pub object: String,
    /// The direction that the data are phased to; `None` for a drift scan, whose uvw are east, north and up.
    pub phase_centre: Option<RaDec>,
    /// The centre of each channel.
    pub freq_hz: Vec<f64>,
    /// The bandwidth of a channel.
    pub channel_width_hz: f64,
    /// Whether the values are in janskys.
    pub calibrated: bool,
    /// UT1 − UTC, as the uvw were computed with; 0 if unknown.
    pub ut1_minus_utc_s: f64,
}

#[cfg(test)]
mod tests;
