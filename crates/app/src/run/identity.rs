//! What must stay the same for a run to take up another's tasks.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use spinflip_formats::has_ending;

use super::folder::list_files;
use crate::{Error, Result};

/// A larger file is known by its size and date, so that neither a shard nor a refusal waits for it to be read.
const MAX_DIGESTED_BYTES: u64 = 256 << 20;

/// The settings, followed by the release and a digest of the inputs as comments.
pub(super) fn identity(settings: &str, inputs: &[PathBuf]) -> Result<String> {
    let mut digest = Sha256::new();
    inputs.iter().try_for_each(|input| add(input, &mut digest).map_err(Error::reading(input)))?;
    Ok(format!("{settings}\n# release {}\n# inputs {:x}\n", env!("CARGO_PKG_VERSION"), digest.finalize()))
}

/// A folder is a telescope, whose tables are its content. A pipe is left out, since it can be read only once.
fn add(path: &Path, digest: &mut Sha256) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let mut tables = list_files(path)?.into_iter().filter(|name| has_ending(name, &[".txt"]));
        tables.try_for_each(|name| add(&path.join(name), digest))?;
    } else if metadata.len() > MAX_DIGESTED_BYTES {
        let changed = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        digest.update(format!("{} {}", metadata.len(), changed.as_secs()));
    } else if metadata.is_file() {
        io::copy(&mut BufReader::with_capacity(1 << 18, File::open(path)?), digest)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_telescope_folder_and_a_large_file_are_not_mistaken_for_their_earlier_selves() {
        let folder = tempfile::tempdir().unwrap();
        let (layout, large) = (folder.path().join("layout.txt"), File::create(folder.path().join("large")).unwrap());
        let now = || identity("", &[folder.path().into(), folder.path().join("large")]).unwrap();
        fs::write(&layout, "0 0").and(large.set_len(MAX_DIGESTED_BYTES + 1)).unwrap();
        let first = now();
        fs::write(&layout, "0 1").unwrap();
        let second = now();
        large.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert!(first != second && second != now() && now() == now());
    }
}
