//! The `npy` format.
