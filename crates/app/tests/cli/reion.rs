//! The `reion` commands.
