//! The `gpr` commands.
