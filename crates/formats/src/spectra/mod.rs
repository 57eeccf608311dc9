//! The `spectra` format.
