//! The `table` format.
