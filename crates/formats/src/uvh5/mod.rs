//! UVH5, the HDF5 format of pyuvdata.

mod exposure;
mod header;
mod read;
mod write;

pub(crate) use read::open;
pub(crate) use write::{Writer, row_bytes};

pub(crate) const VALUES: &str = "/Data/visdata";
const FLAGS: &str = "/Data/flags";
const WEIGHTS: &str = "/Data/nsamples";

fn in_header(name: &str) -> String {
    format!("/Header/{name}")
}
