//! The layouts of interferometers: OSKAR telescope folders and tables of positions.

mod oskar;
mod positions;
#[cfg(test)]
mod tests;

use std::path::Path;

use spinflip_radio::layout::Layout;

use crate::FormatError;
use crate::table::{Table, text};

/// Reads an OSKAR telescope folder, or a table of east, north and up, Earth-centred or WGS84 positions.
///
/// A table of east, north and up has no site, and stands at SKA-Low's.
pub fn read(path: &Path) -> Result<Layout, FormatError> {
    let mut layout = if path.is_dir() { oskar::read(path)? } else { positions::read(path, None)? };
    layout.name = path.file_stem().map_or("array".into(), |stem| stem.to_string_lossy().into());
    layout.validate().map_err(|error| FormatError::invalid(path, error))?;
    Ok(layout)
}

/// Whether a folder's files or a table's headings show it to be a layout. [`read`] also takes bare numbers.
pub fn is_layout(path: &Path) -> bool {
    if path.is_dir() {
        return oskar::layout_file(path).is_some();
    }
    let table = text::first_lines(path).and_then(|text| Table::from_ragged_text(path, &text).ok());
    table.is_some_and(|table| positions::names_stations(&table))
}
