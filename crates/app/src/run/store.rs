//! Finished tasks on disk.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spinflip_tasks::Store;
use tempfile::NamedTempFile;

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
        let (path, mut bytes) = (self.path(index), Vec::new());
        ciborium::into_writer(part, &mut bytes).map_err(io::Error::other)?;
        let saved = fs::create_dir_all(&self.folder).and_then(|()| Ok(draft(&self.folder, &bytes)?.persist(&path)?));
        saved.map(drop).map_err(|error| io::Error::other(format!("{}: cannot be written: {error}", path.display())))
    }
}

/// `bytes` under a temporary name in `folder`, ready to be renamed.
pub(super) fn draft(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}
