//! The `healpix` format.
