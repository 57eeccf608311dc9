//! The `antenna` vocabulary.
