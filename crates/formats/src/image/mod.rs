//! The `image` format.
