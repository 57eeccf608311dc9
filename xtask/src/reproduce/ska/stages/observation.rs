//! The run folder of the observation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use spinflip::Error;
use spinflip::cli::Cli;

use crate::reproduce::Options;
use crate::reproduce::cache::contents;

const CUBES: [&str; 4] = ["data.h5", "noise.h5", "signal.h5", "full_sky.h5"];

/// Refuses a folder that does not hold a finished observation.
pub fn check_observation(folder: &Path) -> Result<()> {
    let Some(name) = CUBES.iter().chain(&["result.json"]).find(|name| !folder.join(name).is_file()) else {
        return Ok(());
    };
    Err(Error::bad_file(folder, format!("it has no {name}, so it is no finished run of `spinflip observe`")).into())
}

/// The run folder of `spinflip observe`: the one that was given, or else one in the cache, which resumes by itself.
pub fn observation_folder(options: &Options) -> Result<PathBuf> {
    if let Some(folder) = &options.observation {
        return Ok(folder.clone());
    }
    let (preset, inputs) = (options.scale.sizes().name, [contents(&options.layout)?, contents(&options.catalogue)?]);
    let folder = options.stage("observation", &([env!("CODE_OBSERVE"), env!("CODE_FORMATS")], preset, inputs)).folder;
    if !folder.join("result.json").exists() {
        let mut words = ["spinflip", "observe", "--preset", preset, "--seed", &options.seed.to_string()]
            .map(OsString::from)
            .to_vec();
        let paths = options.layout.iter().map(|path| ("--layout", path));
        for (flag, path) in
            paths.chain(options.catalogue.iter().map(|path| ("--sky", path))).chain([("--out", &folder)])
        {
            words.extend([flag.into(), std::path::absolute(path)?.into()]);
        }
        Cli::try_parse_from(words)?.run()?;
    }
    Ok(folder)
}
