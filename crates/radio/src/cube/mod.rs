//! The `cube` vocabulary.
