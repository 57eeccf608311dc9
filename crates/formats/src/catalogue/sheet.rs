//! Named columns, whichever format holds them.

use std::path::Path;

use super::at_line;
use crate::FormatError;
use crate::fits::{FitsFile, Hdu};
use crate::quantity::{Found, Headings};
use crate::table::{Column, Table};

pub(super) trait Sheet {
    fn headings(&self) -> Headings<'_>;

    /// A column, with NaN for a blank.
    fn values(&self, column: usize) -> Result<Vec<f64>, FormatError>;

    fn texts(&self, column: usize) -> Result<Vec<String>, FormatError>;

    fn fault(&self, row: usize, cause: &str) -> FormatError;

    /// The frequency of all the fluxes, where the file states it outside the columns.
    fn reference_hz(&self) -> Option<f64> {
        None
    }

    /// A column times the size of its unit, which is `usual_scale` unless the heading states it.
    fn scaled(&self, found: Found, usual_scale: f64) -> Result<Vec<f64>, FormatError> {
        Ok(self.values(found.column)?.into_iter().map(|value| value * found.scale.unwrap_or(usual_scale)).collect())
    }
}

pub(super) fn heading(name: &str, unit: Option<&str>) -> Column {
    Column::new(&unit.map_or(name.into(), |unit| format!("{name} [{unit}]")))
}

impl Sheet for Table {
    fn headings(&self) -> Headings<'_> {
        Headings::of(self)
    }

    fn values(&self, column: usize) -> Result<Vec<f64>, FormatError> {
        (0..self.row_count()).map(|row| Ok(self.optional_number(row, column)?.unwrap_or(f64::NAN))).collect()
    }

    fn texts(&self, column: usize) -> Result<Vec<String>, FormatError> {
        Ok((0..self.row_count()).map(|row| self.text(row, column).into()).collect())
    }

    fn fault(&self, row: usize, cause: &str) -> FormatError {
        at_line(self.path(), self.line(row), cause)
    }
}

/// The first binary table of a FITS file.
pub(super) struct FitsSheet<'a> {
    path: &'a Path,
    table: Hdu<'a>,
    columns: Vec<Column>,
}

impl<'a> FitsSheet<'a> {
    pub fn new(path: &'a Path, file: &'a FitsFile) -> Result<Self, FormatError> {
        let table = file.first_table()?;
        let (header, names) = (table.header(), table.column_names()?);
        let columns = (1..).zip(names).map(|(number, name)| heading(&name, header.text(&format!("TUNIT{number}"))));
        Ok(Self { path, table, columns: columns.collect() })
    }

    fn one_per_row<T>(&self, column: usize, values: Vec<T>) -> Result<Vec<T>, FormatError> {
        if values.len() as f64 != self.table.require_number("NAXIS2")? {
            return Err(self.table.keyword_error(&format!("TFORM{}", column + 1), "expected one value in each row"));
        }
        Ok(values)
    }
}

impl Sheet for FitsSheet<'_> {
    fn headings(&self) -> Headings<'_> {
        Headings { path: self.path, columns: &self.columns }
    }

    fn values(&self, column: usize) -> Result<Vec<f64>, FormatError> {
        self.one_per_row(column, self.table.column(column)?)
    }

    fn texts(&self, column: usize) -> Result<Vec<String>, FormatError> {
        self.one_per_row(column, self.table.text_column(column)?)
    }

    fn fault(&self, row: usize, cause: &str) -> FormatError {
        FormatError::invalid_at(self.path, format!("row {}", row + 1), cause)
    }

    fn reference_hz(&self) -> Option<f64> {
        self.table.header().number("FREQ0")
    }
}
