//! The `cube` format.
