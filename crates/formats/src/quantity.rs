//! Finding a physical quantity among a table's headings, in whatever unit they give it.

use std::path::Path;

use crate::FormatError;
use crate::table::{Column, Table, shorten};

/// Units in lower case, each with its size.
pub(crate) type Units = &'static [(&'static str, f64)];

/// Sizes in degrees.
pub(crate) const ANGLE: Units = &[
    ("deg", 1.0),
    ("degree", 1.0),
    ("degrees", 1.0),
    ("°", 1.0),
    ("rad", 180.0 / std::f64::consts::PI),
    ("radians", 180.0 / std::f64::consts::PI),
    ("arcmin", 1.0 / 60.0),
    ("arcsec", 1.0 / 3600.0),
    ("hours", 15.0),
];

/// What stands in brackets after the name of an angle, and is no unit.
const ANGLE_REMARKS: [&str; 6] = ["J2000", "ICRS", "h:m:s", "d:m:s", "hh:mm:ss", "dd:mm:ss"];

/// A column, and the size of its unit where the heading states one.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub column: usize,
    pub scale: Option<f64>,
}

/// The headings of a table of any format.
#[derive(Clone, Copy)]
pub(crate) struct Headings<'a> {
    pub path: &'a Path,
    pub columns: &'a [Column],
}

impl<'a> Headings<'a> {
    pub fn of(table: &'a Table) -> Self {
        Self { path: table.path(), columns: table.header().unwrap_or_default() }
    }

    /// The column with the earliest of `names`. Its unit may be a suffix, as in `ra_deg`.
    pub fn find(self, names: &[&str], units: Units) -> Result<Option<Found>, FormatError> {
        for name in names {
            for (column, heading) in self.columns.iter().enumerate() {
                if heading.is_called(name) {
                    return Ok(Some(Found { column, scale: self.scale(column, units)? }));
                }
                if let Some(&(_, scale)) = units.iter().find(|(unit, _)| heading.is_called(&format!("{name}{unit}"))) {
                    return Ok(Some(Found { column, scale: Some(scale) }));
                }
            }
        }
        Ok(None)
    }

    /// The size of the unit that stands beside a column's name. A quantity with no `units` ignores it.
    pub fn scale(self, column: usize, units: Units) -> Result<Option<f64>, FormatError> {
        let heading = &self.columns[column];
        let Some(unit) = heading.unit().filter(|unit| !unit.is_empty() && !units.is_empty()) else { return Ok(None) };
        if units == ANGLE && ANGLE_REMARKS.iter().any(|remark| Column::new(unit).is_called(remark)) {
            return Ok(None);
        }
        let known = units.iter().find(|(name, _)| unit.eq_ignore_ascii_case(name));
        known.map(|&(_, scale)| Some(scale)).ok_or_else(|| {
            let names: Vec<_> = units.iter().map(|(name, _)| *name).collect();
            let place = format!("column `{}`", shorten(heading.name()));
            FormatError::invalid_at(
                self.path,
                place,
                format!("the unit `{}` is none of {}", shorten(unit), names.join(", ")),
            )
        })
    }

    /// An error that says which columns were `expected` and which are there.
    pub fn missing(self, expected: &str) -> FormatError {
        let labels: Vec<_> = self.columns.iter().take(20).map(|column| shorten(column.label())).collect();
        FormatError::invalid(self.path, format!("expected {expected}; the header has `{}`", labels.join("`, `")))
    }
}

/// A first row of numbers that starts with a word passes for a header, but it is a damaged row.
pub(crate) fn check_header(table: &Table) -> Result<(), FormatError> {
    match (table.header_line(), table.header()) {
        (Some(line), Some([first, rest @ ..])) if rest.iter().any(|column| column.number().is_some()) => {
            let cause = format!("expected a finite number, found `{}`", shorten(first.label()));
            Err(FormatError::invalid_at(table.path(), format!("line {line}, column 1"), cause))
        }
        _ => Ok(()),
    }
}
