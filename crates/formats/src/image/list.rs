//! Patterns and text files that stand for many images.

use std::path::{Path, PathBuf};

use crate::FormatError;
use crate::fits::is_fits;

/// Room for 8192 channels with paths of 2000 bytes.
const MAX_BYTES: u64 = 1 << 24;

/// The files that `path` stands for: itself if it is a FITS file, those that match if it is a pattern such as
/// `run-*-psf.fits`, or else those that it lists.
pub fn image_paths(path: &Path) -> Result<Vec<PathBuf>, FormatError> {
    if let Some(pattern) = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists()) {
        let matches = glob::glob(pattern).map_err(|error| FormatError::invalid(path, error))?;
        let paths: Vec<PathBuf> =
            matches.collect::<Result<_, _>>().map_err(|error| FormatError::invalid(path, error))?;
        return if paths.is_empty() { Err(FormatError::invalid(path, "no file matches")) } else { Ok(paths) };
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_image = ["fits", "fit", "fts", "gz", "fz"].iter().any(|known| extension == *known) || is_fits(path);
    if is_image { Ok(vec![path.into()]) } else { listed_paths(path) }
}

/// One path on each line that is not empty and does not start with `#`. A relative path starts at the list's folder,
/// or failing that at the working folder.
fn listed_paths(path: &Path) -> Result<Vec<PathBuf>, FormatError> {
    let neither = || FormatError::invalid(path, "neither a FITS file nor a text file that lists some");
    if path.metadata().map_err(|error| FormatError::read(path, error))?.len() > MAX_BYTES {
        return Err(neither());
    }
    let bytes = std::fs::read(path).map_err(|error| FormatError::read(path, error))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim().trim_matches('"'));
    let names: Vec<(usize, &str)> =
        (1..).zip(lines).filter(|(_, name)| !name.is_empty() && !name.starts_with('#')).collect();
    if names.is_empty() || text.contains('\0') {
        return Err(neither());
    }
    let find = |(line, name): (usize, &str)| {
        let found = [path.with_file_name("").join(name), name.into()].into_iter().find(|file| file.is_file());
        found.ok_or_else(|| {
            FormatError::invalid_at(path, format!("line {line}"), format!("there is no file `{name:.300}`"))
        })
    };
    names.into_iter().map(find).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_paths_start_at_the_list_and_a_missing_one_names_its_line() {
        let folder = tempfile::tempdir().unwrap();
        let [list, image] = ["list.txt", "a b.fits"].map(|name| folder.path().join(name));
        std::fs::write(&image, "").unwrap();
        std::fs::write(&list, "\u{feff}# images\r\n\r\n a b.fits \r\n\"a b.fits\"").unwrap();
        assert_eq!(image_paths(&list).unwrap(), [image.clone(), image.clone()]);
        assert_eq!(image_paths(&folder.path().join("a*.fits")).unwrap(), [image]);
        std::fs::write(&list, "a b.fits\nc.fits\n").unwrap();
        assert!(image_paths(&list).unwrap_err().to_string().contains("line 2: there is no file `c.fits`"));
    }
}
