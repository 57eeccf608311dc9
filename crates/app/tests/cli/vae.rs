//! The `vae` commands.
