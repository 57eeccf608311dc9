//! The `cubes` commands.
