//! The `fits` format.
