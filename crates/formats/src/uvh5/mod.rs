//! UVH5, the HDF5 format of pyuvdata.

mod write;

pub(crate) use write::{Writer, row_bytes};
