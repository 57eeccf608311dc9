#![doc = include_str!("../README.md")]

pub mod cli;
pub mod commands;
pub mod error;
pub mod flags;
pub mod run;
pub mod settings;
pub mod terminal;

pub use error::{Error, Result};
