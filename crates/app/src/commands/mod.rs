//! The subcommands. Each parses its flags, reads its files, calls a library and fills a report.

pub mod cubes;
pub mod demo;
pub mod global_fit;
pub mod global_sky;
pub mod gpr;
pub mod image;
pub mod info;
pub mod init;
pub mod observe;
pub mod reion;
mod runs;
pub mod simulate;
pub mod sources;
pub mod vae;
mod visibilities;
