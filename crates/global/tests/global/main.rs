//! The crate against other programs' results.

mod fit;
