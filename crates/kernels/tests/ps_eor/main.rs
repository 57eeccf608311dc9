//! Agreement with ps_eor 1.2, through the public interface.

mod likelihood;
mod vae;

use std::path::{Path, PathBuf};

/// A path from the repository's root.
fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}
