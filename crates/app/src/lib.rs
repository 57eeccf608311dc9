#![doc = include_str!("../README.md")]

pub mod cli;
#[doc(hidden)]
pub mod commands;
mod error;
#[doc(hidden)]
pub mod flags;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod terminal;

pub use error::{Error, Result};

// `Cli` is parsed through its traits.
pub use clap;
