//! OSKAR's sky model, whose columns are known by their place.

use spinflip_radio::source::{Catalogue, Source, Spectrum};

use super::{add, at_line, columns, has_extension};
use crate::FormatError;
use crate::quantity::Headings;
use crate::table::Table;

/// Whether the table is OSKAR's. A comment above it may name the columns in any words, or say something else.
pub(super) fn is_positional(table: &Table) -> bool {
    let headings = Headings::of(table);
    let has_stokes_q = headings.columns.get(3).is_some_and(|column| column.is_called("q"));
    let has_other_units = headings.columns.iter().any(|column| column.label().to_lowercase().contains("mhz"));
    table.header_line().is_none() && (!columns::names_sources(headings) || (has_stokes_q && !has_other_units))
}

pub(super) fn read(table: &Table) -> Result<Catalogue, FormatError> {
    let (mut catalogue, is_named_oskar) = (Catalogue::default(), has_extension(table.path(), "osm"));
    for row in 0..table.row_count() {
        let (count, fault) = (table.filled_cells(row), |cause: &str| at_line(table.path(), table.line(row), cause));
        if !matches!(count, 3..=9 | 11 | 12) {
            return Err(fault(&format!("has {count} cells, but a source in OSKAR's format has 3 to 9, 11 or 12")));
        }
        let mut cells = [0.0; 12];
        for (column, cell) in cells.iter_mut().enumerate().take(count) {
            *cell = table.optional_number(row, column)?.unwrap_or(f64::NAN);
        }
        // Older files have no rotation measure.
        if count == 11 {
            cells[8..].rotate_right(1);
        }
        let [ra_deg, dec_deg, flux_jy, q_jy, _, _, reference_hz, index, _, major, minor, angle] = cells;
        if matches!(count, 4 | 5) && q_jy != 0.0 && !is_named_oskar {
            return Err(fault(
                "column 4 may be Stokes Q or a spectral index; add a header such as \
                 `ra_deg dec_deg flux_150mhz_jy alpha`, or end the file's name in .osm",
            ));
        }
        let source = Source::point(ra_deg, dec_deg, Spectrum::power_law(flux_jy, reference_hz, index));
        add(&mut catalogue, source.with_shape(major, minor, angle)).map_err(fault)?;
    }
    Ok(catalogue)
}
