//! A hash of what a file or a folder holds. The build script shares it.

use std::hash::{DefaultHasher, Hash};
use std::path::Path;
use std::{fs, io};

/// Adds a file's bytes, or in order the names and contents of those of a folder's entries that `counts`.
pub fn add(path: &Path, counts: &dyn Fn(&Path) -> bool, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().filter(|entry| counts(entry)).try_for_each(|entry| {
        entry.file_name().hash(hasher);
        add(entry, counts, hasher)
    })
}
