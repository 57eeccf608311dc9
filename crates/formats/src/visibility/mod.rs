//! Files of visibilities, read and written as Stokes I whatever their format.

mod direction;
mod read;
mod stations;
mod stokes;
mod write;

pub(crate) use read::{Opened, Source, common_width_hz, is_j2000};
pub use read::{VisibilityReader, is_measurement_set, is_visibility_file};
pub(crate) use stations::{StationNumbers, common_diameter_m};
pub use stokes::Correlation;
pub(crate) use stokes::{Hand, StokesI};
pub(crate) use write::Sink;
pub use write::{Extent, Format, VisibilityWriter};

#[cfg(test)]
mod tests;
