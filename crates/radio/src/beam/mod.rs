//! The `beam` vocabulary.
