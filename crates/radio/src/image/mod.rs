//! The `image` vocabulary.
