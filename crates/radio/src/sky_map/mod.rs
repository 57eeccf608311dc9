//! The `sky_map` vocabulary.
