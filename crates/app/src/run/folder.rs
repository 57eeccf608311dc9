//! The run folder on disk.
//!
//! All that a run writes stays under `.unfinished/` until the run has ended. It is then moved into place, `result.json`
//! last. So a folder with a `result.json` is whole, and earlier results last until there are new ones to replace them.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use serde::Deserialize;
use tempfile::TempDir;

use super::report::{PAGE, RESULT, SETTINGS};
use super::store::draft;
use crate::{Error, Result};

const UNFINISHED: &str = ".unfinished";
const TASKS: &str = "tasks";
/// Marks a run that has begun to move its files into place, and so owns any that it finds there.
const PUBLISHING: &str = "publishing";
/// Says of which settings and inputs a finished run's shards were.
const MERGED: &str = ".merged";

/// What a run may do to a folder.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Access {
    pub force: bool,
    /// Other shards may use the folder at the same time.
    pub shared: bool,
    /// The job whose results may be replaced without `force`.
    pub disposable_job: Option<&'static str>,
}

/// What is needed of an earlier `result.json` to replace its run.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Earlier {
    job: String,
    files: Vec<PathBuf>,
    converged: Option<bool>,
}

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    state: PathBuf,
    identity: String,
    staging: TempDir,
    inputs: Vec<PathBuf>,
    earlier_files: Vec<PathBuf>,
    access: Access,
    resumed: bool,
    lock: File,
    merge_locks: Mutex<Vec<File>>,
}

impl Folder {
    /// Takes the folder for the run with this identity, on these input files.
    pub fn open(path: &Path, identity: String, inputs: &[PathBuf], mut access: Access) -> Result<Self> {
        let inputs: Vec<PathBuf> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        let state = path.join(UNFINISHED);
        let earlier = earlier_run(path);
        access.force |= earlier.as_ref().is_some_and(|earlier| Some(earlier.job.as_str()) == access.disposable_job);
        if earlier.is_some() && !access.force {
            return Err(Error::bad_file(path, "it holds a finished run; choose another --out, or give --force"));
        }
        let earlier_files = earlier.map(|earlier| earlier.files).unwrap_or_default();
        let overwrite = access.force || state.join(PUBLISHING).exists();
        let known = earlier_files.iter().map(PathBuf::as_path).chain([SETTINGS, PAGE].map(Path::new));
        check_replaceable(path, known, &inputs, overwrite)?;

        let unusable = |error| Error::bad_file(path, format!("it cannot be used as the run folder: {error}"));
        let lock = fs::create_dir_all(&state).and_then(|()| lock_file(&state.join("lock"))).map_err(unusable)?;
        if is_held(if access.shared { lock.try_lock_shared() } else { lock.try_lock() }) {
            return Err(Error::bad_file(path, "another run is using this folder"));
        }
        let resumed = adopt(path, &state, &identity, access)?;
        let drafts = state.join("drafts");
        if !access.shared {
            // The half-written results of a killed run may be what fills the disk.
            let _ = fs::remove_dir_all(&drafts);
        }
        let staging =
            fs::create_dir_all(&drafts).and_then(|()| TempDir::new_in(&drafts)).map_err(Error::writing(&drafts))?;
        let (path, merge_locks) = (path.into(), Mutex::default());
        Ok(Self { path, state, identity, staging, inputs, earlier_files, access, resumed, lock, merge_locks })
    }

    /// Whether an earlier attempt at this run has left finished tasks.
    pub fn resumed(&self) -> bool {
        self.resumed
    }

    pub fn tasks(&self) -> PathBuf {
        self.state.join(TASKS)
    }

    /// Where the results are written before they are published.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Whether this run is the one to merge `stage`, of those that have found every task finished.
    pub fn claim_merge(&self, stage: u8) -> bool {
        let Ok(file) = lock_file(&self.state.join(format!("merge-{stage}"))) else { return false };
        let claimed = !is_held(file.try_lock());
        self.merge_locks.lock().expect("nothing panics under this lock").push(file);
        claimed
    }

    /// Moves the results into place, and deletes the finished tasks.
    pub fn publish(self) -> Result<()> {
        let marker = self.state.join(PUBLISHING);
        let mut files = list_files(self.staging()).map_err(Error::writing(self.staging()))?;
        files.sort_by_key(|name| name == Path::new(RESULT));
        let overwrite = self.access.force || marker.exists();
        check_replaceable(&self.path, files.iter().map(PathBuf::as_path), &self.inputs, overwrite)?;

        File::create(&marker).map_err(Error::writing(&marker))?;
        for name in [RESULT, MERGED].map(Path::new).into_iter().chain(self.earlier_files.iter().map(PathBuf::as_path)) {
            let old = self.path.join(name);
            fs::remove_file(&old).or_else(ignore(ErrorKind::NotFound)).map_err(Error::writing(&old))?;
            remove_empty_parents(&self.path, name);
        }
        if self.access.shared {
            let record = self.path.join(MERGED);
            fs::write(&record, &self.identity).map_err(Error::writing(&record))?;
        }
        for name in &files {
            let target = self.path.join(name);
            let parent = target.parent().unwrap_or(&self.path);
            let moved = fs::create_dir_all(parent).and_then(|()| fs::rename(self.staging().join(name), &target));
            moved.map_err(Error::writing(&target))?;
        }
        self.remove_state();
        Ok(())
    }

    /// Ends a run that failed. Finished tasks are kept, unless this attempt made them from input that must change.
    pub fn abandon(self, bad_input: bool) {
        let worthless = !self.tasks().exists() || (bad_input && !self.resumed);
        if worthless && !self.access.shared {
            let path = self.path.clone();
            self.remove_state();
            // This fails, as it should, if the folder holds anything.
            let _ = fs::remove_dir(path);
        }
    }

    fn remove_state(self) {
        drop((self.staging, self.merge_locks, self.lock));
        // What cannot be deleted here is in nobody's way.
        let _ = fs::remove_dir_all(self.state);
    }
}

/// The paths of all files under `folder`, relative to it and in order.
pub(super) fn list_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = PathBuf::from(entry.file_name());
        if entry.file_type()?.is_dir() {
            files.extend(list_files(&entry.path())?.iter().map(|inner| name.join(inner)));
        } else {
            files.push(name);
        }
    }
    files.sort();
    Ok(files)
}

/// If shards with this identity have been merged in the folder, and none has begun anew: whether they converged.
pub(super) fn merged(path: &Path, identity: &str) -> Option<bool> {
    let same = fs::read(path.join(MERGED)).is_ok_and(|record| record == identity.as_bytes());
    let finished = same && !path.join(UNFINISHED).join(TASKS).exists();
    finished.then(|| earlier_run(path))?.map(|earlier| earlier.converged.unwrap_or(true))
}

/// The settings of the run that is using the folder, or was interrupted there.
pub(crate) fn interrupted_settings(path: &Path) -> Option<PathBuf> {
    Some(path.join(UNFINISHED).join(SETTINGS)).filter(|record| record.is_file())
}

fn earlier_run(path: &Path) -> Option<Earlier> {
    let mut earlier: Earlier = serde_json::from_slice(&fs::read(path.join(RESULT)).ok()?).unwrap_or_default();
    earlier.files.retain(|name| name.components().all(|part| matches!(part, Component::Normal(_))));
    Some(earlier)
}

fn check_replaceable<'a>(
    folder: &Path,
    names: impl Iterator<Item = &'a Path>,
    inputs: &[PathBuf],
    overwrite: bool,
) -> Result<()> {
    for path in names.map(|name| folder.join(name)) {
        let cause = match path.canonicalize() {
            Ok(real) if inputs.contains(&real) => "this run reads it, and would replace it; choose another --out",
            Ok(_) if !overwrite => "this run would replace it; choose another --out, or give --force",
            _ => continue,
        };
        return Err(Error::bad_file(&path, cause));
    }
    Ok(())
}

/// Records whose tasks the folder holds, and tells whether some are finished already.
fn adopt(path: &Path, state: &Path, identity: &str, access: Access) -> Result<bool> {
    let (record, tasks) = (state.join(SETTINGS), state.join(TASKS));
    let new_record = draft(state, identity.as_bytes()).map_err(Error::writing(&record))?;
    // Of shards that start together, one writes the record and the others compare theirs with it.
    let Err(refused) = new_record.persist_noclobber(&record) else { return Ok(false) };
    if fs::read(&record).map_err(Error::writing(&record))? == identity.as_bytes() {
        return Ok(tasks.exists());
    }
    if tasks.exists() && !(access.force || access.disposable_job.is_some()) {
        let cause = format!(
            "it holds an interrupted run with other settings or inputs, or of another release; \
             resume that with --config {}, choose another --out, or give --force to discard it",
            record.display()
        );
        return Err(Error::bad_file(path, cause));
    }
    if access.shared {
        let cause = format!("it holds shards with other settings or inputs; delete {} to start anew", state.display());
        return Err(Error::bad_file(path, cause));
    }
    fs::remove_dir_all(&tasks).or_else(ignore(ErrorKind::NotFound)).map_err(Error::writing(&tasks))?;
    refused.file.persist(&record).map_err(|refused| Error::writing(&record)(refused.error))?;
    Ok(false)
}

fn lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Some clusters' file systems have no locks, and runs must still work there.
fn is_held(attempt: Result<(), TryLockError>) -> bool {
    matches!(attempt, Err(TryLockError::WouldBlock))
}

fn ignore(kind: ErrorKind) -> impl Fn(io::Error) -> io::Result<()> {
    move |error| if error.kind() == kind { Ok(()) } else { Err(error) }
}

fn remove_empty_parents(folder: &Path, name: &Path) {
    let mut parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
    let _ = parents.try_for_each(|parent| fs::remove_dir(folder.join(parent)));
}
