//! The `global_sky` commands.
