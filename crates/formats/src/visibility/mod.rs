//! Files of Stokes I visibilities, whatever their format.

mod write;

pub(crate) use write::Sink;
pub use write::{Extent, Format, VisibilityWriter};
