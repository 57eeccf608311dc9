//! Finished tasks on disk.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spinflip_tasks::{Job, JobError, Monitor, Outcome, Shard, Store, run_stored};
use tempfile::NamedTempFile;

const LATEST_SHARD: &str = "shard";

/// One file for each finished task. They are CBOR, which unlike JSON keeps infinities.
#[derive(Clone, Debug)]
pub struct TaskStore {
    folder: PathBuf,
}

impl TaskStore {
    /// A store in `folder`, which is made when the first task is saved.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Runs the tasks of `job` that are not saved here yet, and merges them all.
    pub fn run_whole<J>(&self, job: &J, monitor: &dyn Monitor) -> Result<J::Output, JobError<J::Error>>
    where
        J: Job<Part: Serialize + DeserializeOwned>,
    {
        match run_stored(job, self, Shard::WHOLE, monitor)? {
            Outcome::Complete(output) => Ok(output),
            Outcome::Missing(_) => unreachable!("the whole job has no other shards to wait for"),
        }
    }

    /// Whether task `index` has been saved. Its part is not read.
    pub(super) fn holds(&self, index: usize) -> bool {
        self.path(index).exists()
    }

    /// Notes how the tasks are shared out, so that missing ones can be named by their shards.
    pub(super) fn record_shard(&self, shard: Shard) -> io::Result<()> {
        self.write(&self.folder.join(LATEST_SHARD), shard.to_string().as_bytes())
    }

    /// The number of shards that last shared the tasks.
    pub(super) fn shard_count(&self) -> Option<usize> {
        let shard = fs::read_to_string(self.folder.join(LATEST_SHARD)).ok()?;
        shard.parse().ok().map(Shard::count)
    }

    /// Frees the disk of tasks that are needed no more. Any that stay go when the run ends.
    pub(super) fn clear(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let saved = fs::create_dir_all(&self.folder).and_then(|()| Ok(draft(&self.folder, bytes)?.persist(path)?));
        saved.map(drop).map_err(|error| io::Error::other(format!("{}: cannot be written: {error}", path.display())))
    }

    fn path(&self, index: usize) -> PathBuf {
        self.folder.join(format!("{index}.cbor"))
    }
}

impl<Part: Serialize + DeserializeOwned> Store<Part> for TaskStore {
    fn load(&self, index: usize) -> io::Result<Option<Part>> {
        let path = self.path(index);
        match fs::read(&path) {
            // A task that a power cut has damaged is simply done again.
            Ok(bytes) => Ok(ciborium::from_reader(bytes.as_slice()).ok()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io::Error::other(format!("{}: cannot be read: {error}", path.display()))),
        }
    }

    fn save(&self, index: usize, part: &Part) -> io::Result<()> {
        let mut bytes = Vec::new();
        ciborium::into_writer(part, &mut bytes).map_err(io::Error::other)?;
        self.write(&self.path(index), &bytes)
    }
}

/// `bytes` under a temporary name in `folder`, ready to be renamed.
pub(super) fn draft(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}
