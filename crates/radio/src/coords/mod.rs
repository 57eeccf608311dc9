//! The `coords` vocabulary.
