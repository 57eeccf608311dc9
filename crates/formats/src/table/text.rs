//! A text file's content, within the size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::MAX_BYTES;
use crate::FormatError;

/// The whole text. A name that ends in `.gz` is decompressed.
pub(crate) fn read(path: &Path) -> Result<String, FormatError> {
    decode(path, open(path)?)
}

/// The first whole lines, which are enough to tell what a file holds. `None` if it is not readable text.
#[cfg(any(feature = "catalogue", feature = "layout"))]
pub(crate) fn first_lines(path: &Path) -> Option<String> {
    let mut text = decode(path, open(path).ok()?.take(1 << 16)).ok()?;
    text.truncate(text.rfind(['\n', '\r']).map_or(text.len(), |end| end + 1));
    Some(text)
}

fn open(path: &Path) -> Result<Box<dyn Read>, FormatError> {
    let file = File::open(path).map_err(|e| FormatError::read(path, e))?;
    check_size(path, file.metadata().map_err(|e| FormatError::read(path, e))?.len())?;
    if crate::has_ending(path, &[".xlsx", ".xlsm", ".xls", ".ods", ".numbers"]) {
        return Err(FormatError::invalid(path, "a workbook is not read; save its sheet as CSV"));
    }
    let is_gzip = crate::has_ending(path, &[".gz"]);
    Ok(if is_gzip { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) })
}

pub(super) fn decode(path: &Path, source: impl Read) -> Result<String, FormatError> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|e| FormatError::read(path, e))?;
    check_size(path, bytes.len() as u64)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(FormatError::invalid(path, "holds binary data; expected a text table such as CSV"));
    }
    Ok(text.into_owned())
}

pub(super) fn check_size(path: &Path, bytes: u64) -> Result<(), FormatError> {
    if bytes > MAX_BYTES {
        return Err(FormatError::invalid(path, format!("is over the limit of {} GiB for a table", MAX_BYTES >> 30)));
    }
    Ok(())
}
