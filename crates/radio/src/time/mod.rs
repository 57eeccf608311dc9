//! The `time` vocabulary.
