//! Finished stages on disk, each under a key of all that decides its result.

use std::fmt::Debug;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use spinflip::run::TaskStore;
use spinflip::terminal::ProgressDisplay;
use spinflip_tasks::{Job, Store};

use super::fingerprint;

/// One costly step, and the folder that belongs to its code, settings and inputs.
pub struct Stage {
    name: String,
    pub folder: PathBuf,
}

impl Stage {
    /// `key` is the code's fingerprints, the settings, the seed and the [`contents`] of the inputs.
    pub fn new(cache: &Path, name: &str, key: &dyn Debug) -> Self {
        let mut hasher = DefaultHasher::new();
        format!("{key:?}").hash(&mut hasher);
        Self { name: name.into(), folder: cache.join(format!("{name}-{:016x}", hasher.finish())) }
    }

    /// The stored result, or else what `compute` gives, which is then stored.
    pub fn result<T: Serialize + DeserializeOwned>(&self, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        let store = TaskStore::new(self.folder.clone());
        if let Some(result) = store.load(0)? {
            return Ok(result);
        }
        eprintln!("Computing {}", self.name);
        let started = Instant::now();
        let result = compute().with_context(|| format!("in the stage `{}`", self.name))?;
        store.save(0, &result)?;
        // What cannot be deleted only takes room.
        let _ = fs::remove_dir_all(self.tasks_folder());
        eprintln!("Computed {} in {:.1} s", self.name, started.elapsed().as_secs_f64());
        Ok(result)
    }

    /// Runs the tasks of `job` that no interrupted run has finished, and merges them all.
    pub fn tasks<J>(&self, job: &J) -> Result<J::Output>
    where
        J: Job<Part: Serialize + DeserializeOwned, Error: std::error::Error + Sync + 'static>,
    {
        Ok(TaskStore::new(self.tasks_folder()).run_whole(job, &ProgressDisplay::default())?)
    }

    fn tasks_folder(&self) -> PathBuf {
        self.folder.join("tasks")
    }
}

/// A hash of these files and folders, which does not depend on where they are.
pub fn contents<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        fingerprint::add(path, &|_| true, &mut hasher).map_err(spinflip::Error::reading(path))?;
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_is_computed_again_only_when_its_key_or_an_input_changes() {
        let cache = tempfile::tempdir().unwrap();
        let input = cache.path().join("input");
        let result = |setting: f64, text: &str, fresh: u8| {
            fs::write(&input, text).unwrap();
            Stage::new(cache.path(), "stage", &(setting, contents([&input]).unwrap())).result(|| Ok(fresh)).unwrap()
        };
        assert_eq!([result(0.5, "a", 1), result(0.5, "a", 2), result(0.6, "a", 3), result(0.5, "b", 4)], [1, 1, 3, 4]);
    }
}
