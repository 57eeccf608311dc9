//! The `feko` format.
