//! The `chains` format.
