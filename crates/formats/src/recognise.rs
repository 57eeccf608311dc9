//! Telling a file's kind from its name or its first bytes.

use std::path::Path;

/// Whether the name of the file or folder has one of these lower-case endings, such as `.fits.gz`, in any letter case.
pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

#[cfg(any(feature = "fits", feature = "hdf5"))]
pub(crate) fn has_signature(path: &Path, signature: &[u8; 8]) -> bool {
    let mut start = [0; 8];
    let read = std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && start == *signature
}
