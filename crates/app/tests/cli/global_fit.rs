//! The `global_fit` commands.
