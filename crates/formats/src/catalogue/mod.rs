//! Catalogues of point and Gaussian sources: OSKAR text, CSV, FITS tables, VOTables, and the source lists of
//! hyperdrive and WSClean.

mod angles;
mod columns;
mod hyperdrive;
mod oskar;
mod sheet;
mod spectra;
#[cfg(test)]
mod tests;
mod votable;
mod write;
mod wsclean;

use std::path::Path;

use spinflip_radio::source::{Catalogue, Source, Spectrum};

pub use write::table_at;

use crate::FormatError;
use crate::fits::{self, FitsFile};
use crate::quantity::{Headings, check_header};
use crate::table::{Table, text};
use sheet::{FitsSheet, Sheet};

/// A reference frequency below this was given in MHz or GHz.
const LOWEST_REFERENCE_HZ: f64 = 1e5;
const NO_SHAPELETS: &str = "shapelets cannot be simulated; remove the component or replace it with Gaussians";

/// Reads a catalogue, whose format is told from its content.
///
/// A source with a blank or invalid flux or spectral index is dropped and counted. Any other fault in a row is an
/// error that names it, as is a catalogue with no source left.
pub fn read(path: &Path) -> Result<Catalogue, FormatError> {
    let catalogue = read_any_format(path)?;
    if catalogue.sources.is_empty() && catalogue.dropped > 0 {
        let cause = "every source has a blank or invalid flux or spectral index; a flat spectrum has the index 0";
        return Err(FormatError::invalid(path, cause));
    }
    Ok(catalogue)
}

fn read_any_format(path: &Path) -> Result<Catalogue, FormatError> {
    if is_fits(path) {
        return columns::read(&FitsSheet::new(path, &FitsFile::open(path)?)?);
    }
    let text = text::read(path)?;
    if let Some(read) = special_reader(path, &text) {
        return read(path, &text);
    }
    let table = Table::from_ragged_text(path, &text)?;
    check_header(&table)?;
    if oskar::is_positional(&table) {
        oskar::read(&table)
    } else if table.header_line().is_some() {
        columns::read(&table)
    } else {
        // Only OSKAR's rows may differ in length.
        columns::read(&Table::from_reader(path, text.as_bytes())?)
    }
}

/// Whether a file's name, syntax or headings show it to be a catalogue. [`read`] also takes bare numbers.
pub fn is_catalogue(path: &Path) -> bool {
    if is_fits(path) {
        let names_sources =
            |file| FitsSheet::new(path, &file).is_ok_and(|sheet| columns::names_sources(sheet.headings()));
        return FitsFile::open(path).is_ok_and(names_sources);
    }
    text::first_lines(path).is_some_and(|text| {
        has_extension(path, "osm")
            || special_reader(path, &text).is_some()
            || Table::from_ragged_text(path, &text).is_ok_and(|table| columns::names_sources(Headings::of(&table)))
    })
}

type Reader = fn(&Path, &str) -> Result<Catalogue, FormatError>;

/// The reader of a text that is no plain table.
fn special_reader(path: &Path, text: &str) -> Option<Reader> {
    if text.trim_start().starts_with('<') && text.contains("VOTABLE") {
        Some(votable::read)
    } else if wsclean::format_line(text).is_some() {
        Some(wsclean::read)
    } else if has_extension(path, "yaml") || text.contains("flux_type:") || text.contains("\"flux_type\":") {
        Some(hyperdrive::read)
    } else {
        None
    }
}

fn is_fits(path: &Path) -> bool {
    fits::is_fits(path) || has_extension(path, "fits")
}

/// Looks past a final `.gz`.
fn has_extension(path: &Path, extension: &str) -> bool {
    crate::has_ending(path, &[&format!(".{extension}"), &format!(".{extension}.gz")])
}

/// Adds a source, or says why its row is malformed.
fn add(catalogue: &mut Catalogue, source: Source) -> Result<(), &'static str> {
    if let Some(fault) = source.geometry_fault() {
        return Err(fault);
    }
    if let Spectrum::PowerLaw { reference_hz, .. } | Spectrum::Polynomial { reference_hz, .. } = source.spectrum
        && reference_hz > 0.0
        && reference_hz < LOWEST_REFERENCE_HZ
    {
        return Err("the reference frequency is below 100 kHz; give it in Hz");
    }
    catalogue.push(source);
    Ok(())
}

/// The spectrum through measurements `(Hz, Jy)` in any order, of which some may be blank.
fn sampled(mut samples: Vec<(f64, f64)>) -> Spectrum {
    samples.retain(|(_, flux_jy)| !flux_jy.is_nan());
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    samples.dedup();
    Spectrum::Samples(samples)
}

fn at_line(path: &Path, line: usize, cause: impl std::fmt::Display) -> FormatError {
    FormatError::invalid_at(path, format!("line {line}"), cause)
}

fn not_a_number(name: &str, text: &str) -> String {
    format!("expected a number for `{}`, found `{}`", crate::table::shorten(name), crate::table::shorten(text))
}
