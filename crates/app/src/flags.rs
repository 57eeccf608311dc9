//! The flags that several commands share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, value_parser};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use spinflip_samplers::{Method, Prior};
use spinflip_tasks::Shard;

use crate::Result;
use crate::settings::{Config, JobSettings};

/// The flags of every command that computes.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Run")]
pub struct Common {
    /// The folder for the results [default: spinflip-JOB]
    #[arg(long, short, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A settings file, as `spinflip init` prints or a run writes; flags override it
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// The seed of all random numbers [default: 1]
    // TOML's integers are signed.
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=i64::MAX as u64))]
    pub seed: Option<u64>,
    /// The number of threads, which never changes a result [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=1024))]
    pub threads: Option<u16>,
    /// Print nothing but errors
    #[arg(long, short)]
    pub quiet: bool,
    /// Replace the folder's finished results, or an interrupted run with other settings
    #[arg(long)]
    pub force: bool,
}

impl Common {
    /// The settings of `--config`, or else the defaults, under `--seed`.
    pub fn load<S: JobSettings>(&self) -> Result<Config<S>> {
        let mut config = self.config.as_deref().map_or_else(|| Ok(Config::default()), Config::read)?;
        config.seed = self.seed.unwrap_or(config.seed);
        Ok(config)
    }
}

/// The flags of every fit.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Sampling")]
pub struct FitFlags {
    /// How to explore the posterior [default: nested]
    #[arg(long, value_name = "nested|mcmc|map")]
    pub sampler: Option<Method>,
    /// A prior, such as 'beta=uniform(2,3)'; also log-uniform(LOW,HIGH), normal(MEAN,SD) or a fixed value; repeatable
    #[arg(long, value_name = "NAME=PRIOR", value_parser = named_prior)]
    pub prior: Vec<(String, Prior)>,
}

impl FitFlags {
    /// Lays these flags over a fit's settings.
    pub fn apply(&self, sampler: &mut spinflip_samplers::Settings, priors: &mut BTreeMap<String, Prior>) {
        sampler.method = self.sampler.unwrap_or(sampler.method);
        priors.extend(self.prior.iter().cloned());
    }
}

fn named_prior(text: &str) -> Result<(String, Prior), String> {
    let (name, prior) = text.split_once('=').ok_or("write NAME=PRIOR, such as 'beta=uniform(2,3)'")?;
    Ok((name.trim().into(), prior.parse::<Prior>().map_err(|error| error.to_string())?))
}

/// The flags of every job that splits into tasks.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Long jobs")]
pub struct LongFlags {
    /// Say what the job would take, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do share I of N, counted from 0; the share that ends last merges them all [default: this task's place in a
    /// Slurm job array, or else everything]
    #[arg(long, value_name = "I/N", group = "turn")]
    pub shard: Option<Shard>,
    /// Only merge the shards, and name any that are missing
    #[arg(long, group = "turn")]
    pub merge: bool,
    /// Work on this stage alone, counted from 1; a shard then leaves the merge to --merge
    #[arg(long, value_name = "K", requires = "turn", value_parser = value_parser!(u8).range(1..))]
    pub stage: Option<u8>,
    /// Print a Slurm script that runs the job as an array of N shards, and merges them [default: 16]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "16")]
    #[arg(conflicts_with_all = ["turn", "dry_run"], value_parser = value_parser!(u16).range(1..))]
    pub slurm: Option<u16>,
}

/// Lays a flag over its setting, if the flag was given.
pub fn set<T>(setting: &mut T, flag: Option<impl Into<T>>) {
    if let Some(value) = flag {
        *setting = value.into();
    }
}

/// Lays a repeatable flag over its setting, if the flag was given.
pub(crate) fn set_list<T>(setting: &mut Vec<T>, flag: Vec<T>) {
    if !flag.is_empty() {
        *setting = flag;
    }
}

/// A choice by the name that it has in settings files.
pub(crate) fn choice<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.to_lowercase().into_deserializer())
}
