//! Sky-averaged spectra and their foreground templates.
//!
//! | Layout | Looks like |
//! |---|---|
//! | Long table | One row for each cell: `time_min,freq_mhz,temperature_k`, and perhaps `weight`, `flag` or `sigma_k` |
//! | Single spectrum | A long table with no time, such as EDGES' `figure1_plotdata.csv` |
//! | Wide table | One row for each time, headed `time_min,50,51,...`; or one for each channel |
//! | EDGES nightly text | `freq 50.01 tantenna 4858.5 K skymodel 4857.2 K wt 1 2016:250:22:09:16 538` |
//! | `.npy` | The columns of a long table; or a bare `[time, channel]` array, whose axes are in other files |
//!
//! Units come from the headings. Times may be elapsed, sidereal, UTC or Julian dates.

mod array;
mod dates;
mod edges;
mod heading;
mod listing;
mod long;
#[cfg(test)]
mod tests;
mod times;
mod wide;
mod write;

use std::path::Path;

use spinflip_radio::spectra::{Grid, Spectra, Template};

pub use write::{Layout, write_spectra, write_spectra_as, write_template};

use crate::FormatError;
use crate::table::Table;
use listing::Listing;

/// Reads spectra in any of the module's layouts. Cells that are absent or empty are flagged.
///
/// Undated times of day become minutes since the first; [`read_with_template`] matches them to a template's clock.
pub fn read_spectra(path: &Path) -> Result<Spectra, FormatError> {
    if is_npy(path) {
        return array::read_spectra(path, None);
    }
    list(&Table::read(path)?)?.with_clock_from_zero().into_spectra()
}

/// Reads a template of one region or several, and cuts it to the grid of the data that it will be fitted to.
pub fn read_template(path: &Path, data: &Grid) -> Result<Template, FormatError> {
    template_with_axes(path, Some(data))?.on_grid(data).map_err(|error| FormatError::invalid(path, error))
}

/// Reads a template on its own grid.
pub fn read_whole_template(path: &Path) -> Result<Template, FormatError> {
    template_with_axes(path, None)
}

/// Reads spectra and the template on their grid. A bare `.npy` array takes its axes from the other file.
pub fn read_with_template(data: &Path, template: &Path) -> Result<(Spectra, Template), FormatError> {
    let lent = if is_npy(data) && array::lacks_axes(data)? { Some(read_whole_template(template)?) } else { None };
    let spectra = spectra_with_axes(data, lent.as_ref().map(Template::grid))?;
    let template = read_template(template, spectra.grid())?;
    Ok((spectra, template))
}

/// What a table of temperatures holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Spectra, or a template of one region, which looks the same.
    Spectra(Spectra),
    /// A template of several regions.
    Template(Template),
}

/// The content of a table, or `None` if nothing in it says that it holds temperatures over frequency.
pub fn from_table(table: &Table) -> Result<Option<Content>, FormatError> {
    let content = list(table).and_then(|listing| match listing.regions {
        1 => listing.into_spectra().map(Content::Spectra),
        _ => listing.into_template().map(Content::Template),
    });
    let says_so = edges::is_nightly(table) || wide::names_an_axis(table) || long::names_its_columns(table);
    if says_so { content.map(Some) } else { Ok(content.ok()) }
}

fn spectra_with_axes(path: &Path, lent: Option<&Grid>) -> Result<Spectra, FormatError> {
    if is_npy(path) { array::read_spectra(path, lent) } else { list(&Table::read(path)?)?.into_spectra() }
}

fn template_with_axes(path: &Path, lent: Option<&Grid>) -> Result<Template, FormatError> {
    if is_npy(path) { array::read_template(path, lent) } else { list(&Table::read(path)?)?.into_template() }
}

fn is_npy(path: &Path) -> bool {
    crate::has_ending(path, &[".npy"])
}

fn list(table: &Table) -> Result<Listing<'_>, FormatError> {
    if edges::is_nightly(table) {
        edges::list(table)
    } else if wide::is_wide(table) {
        wide::list(table)
    } else {
        long::list(table)
    }
}
