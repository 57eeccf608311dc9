//! The `spectra` vocabulary.
