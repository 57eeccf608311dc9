//! Typed reading of one casacore table.

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use casacure::record::{ArrayData, ArrayValue, RecordValue};
use casacure::{ColumnDesc, ColumnKind};

use super::screen;
use crate::FormatError;

pub(super) const PANICKED: &str = "its files are damaged";

/// What a cell or a keyword can hold. Arrays are flat, with casacore's first axis fastest.
pub(super) trait Cell: Sized {
    fn from_value(value: RecordValue) -> Option<Self>;
    fn into_value(self) -> RecordValue;
}

macro_rules! cells {
    ($($variant:ident: $type:ty),*) => {$(
        impl Cell for $type {
            fn from_value(value: RecordValue) -> Option<Self> {
                if let RecordValue::$variant(value) = value { Some(value) } else { None }
            }

            fn into_value(self) -> RecordValue {
                RecordValue::$variant(self)
            }
        }
    )*};
}

macro_rules! array_cells {
    ($($variant:ident: $type:ty),*) => {$(
        impl Cell for Vec<$type> {
            fn from_value(value: RecordValue) -> Option<Self> {
                match value {
                    RecordValue::Array(ArrayValue { data: ArrayData::$variant(values), .. }) => Some(values),
                    _ => None,
                }
            }

            fn into_value(self) -> RecordValue {
                RecordValue::Array(ArrayValue { shape: vec![self.len() as u32], data: ArrayData::$variant(self) })
            }
        }
    )*};
}

cells!(Bool: bool, Int: i32, Double: f64, String: String);
array_cells!(Bool: bool, Int: i32, UInt: u32, Float: f32, Double: f64, Complex: (f32, f32), String: String);

pub(super) struct Table {
    inner: casacure::Table,
    path: PathBuf,
    /// The size of its files.
    bytes: u64,
}

impl Table {
    /// Opens a table without locking it or writing to it.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let refusal = |cause: String| {
            if cause.contains("RefTable") || cause.contains("ConcatTable") {
                FormatError::invalid(path, "only refers to the rows of another table; make a deep copy of it")
            } else {
                FormatError::invalid(path, format!("is not a readable casacore table: {cause}"))
            }
        };
        let bytes = guarded(|| screen::table(path)).map_err(refusal)?;
        let mut inner = guarded(|| casacure::Table::open(path, true)).map_err(refusal)?;
        if inner.nrows() / 8 > bytes {
            return Err(refusal(format!("{bytes} bytes cannot hold {} rows", inner.nrows())));
        }
        // A description names only the manager that a column would have had by default, but the library believes it.
        let stored = &inner.dat.column_set;
        for (description, column) in inner.dat.desc.columns.iter_mut().zip(&stored.columns) {
            description.data_manager_type =
                stored.data_manager_for(column).map_or("", |manager| &manager.type_name).into();
        }
        Ok(Self { inner, path: path.into(), bytes })
    }

    pub fn subtable(&self, name: &str) -> Result<Self, FormatError> {
        Self::open(&self.path.join(name))
    }

    pub fn rows(&self) -> usize {
        self.inner.nrows() as usize
    }

    pub fn has(&self, column: &str) -> bool {
        self.description(column).is_some()
    }

    pub fn error(&self, column: &str, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.path, format!("column {column}"), cause)
    }

    pub fn column<T: Cell>(&self, column: &str, rows: Range<usize>) -> Result<Vec<T>, FormatError> {
        let index = self.inner.dat.desc.columns.iter().position(|description| description.name == column);
        let index = index.ok_or_else(|| self.error(column, "is missing"))?;
        if rows.end > self.rows() {
            return Err(self.error(column, format!("has no row {}", rows.end - 1)));
        }
        if let Some(storage) = self.unread_storage(index) {
            return Err(self.error(column, format!("{storage}; copy the set with DP3 or CASA's split")));
        }
        guarded(|| screen::cells(&self.inner, index, rows.clone(), self.bytes))
            .map_err(|cause| self.error(column, format!("is damaged ({cause})")))?;
        let values = guarded(|| self.inner.getcol(index, rows.start as u64, rows.len() as u64))
            .map_err(|cause| self.error(column, cause))?;
        let cells = values.into_iter().map(T::from_value).collect::<Option<Vec<T>>>();
        cells.filter(|cells| cells.len() == rows.len()).ok_or_else(|| self.error(column, "is not of the standard type"))
    }

    /// A column whose cells each hold `length` values.
    pub fn arrays<T>(&self, column: &str, rows: Range<usize>, length: usize) -> Result<Vec<Vec<T>>, FormatError>
    where
        Vec<T>: Cell,
    {
        // A wrong shape would otherwise cost its memory for every row.
        if rows.len() > 1 {
            self.arrays(column, rows.start..rows.start + 1, length)?;
        }
        let cells: Vec<Vec<T>> = self.column(column, rows.clone())?;
        match rows.zip(&cells).find(|(_, cell)| cell.len() != length) {
            Some((row, cell)) => Err(self.error(column, format!("row {row} has {} values, not {length}", cell.len()))),
            None => Ok(cells),
        }
    }

    pub fn cell<T: Cell>(&self, column: &str, row: usize) -> Result<T, FormatError> {
        Ok(self.column(column, row..row + 1)?.remove(0))
    }

    /// A cell that names a row of another table.
    pub fn index(&self, column: &str, row: usize) -> Result<usize, FormatError> {
        let index: i32 = self.cell(column, row)?;
        index.try_into().map_err(|_| self.error(column, format!("row {row} has the negative index {index}")))
    }

    pub fn keyword<T: Cell>(&self, name: &str) -> Option<T> {
        T::from_value(self.inner.dat.desc.keywords.get(name)?.clone())
    }

    /// A column's unit, under any of the keywords that writers use.
    pub fn unit(&self, column: &str) -> Option<String> {
        let keywords = &self.description(column)?.keywords;
        let unit = keywords.get("QuantumUnits").or_else(|| keywords.get("UNIT"))?;
        String::from_value(unit.clone()).or_else(|| Vec::from_value(unit.clone())?.pop())
    }

    /// The reference frame of a cell, such as `J2000` or `UTC`, if the column states one.
    pub fn frame(&self, column: &str, row: usize) -> Result<Option<String>, FormatError> {
        let Some(frame_column) = self.measure::<String>(column, "VarRefCol") else {
            return Ok(self.measure(column, "Ref"));
        };
        if let Ok(name) = self.cell(&frame_column, row) {
            return Ok(Some(name));
        }
        let code: i32 = self.cell(&frame_column, row)?;
        let unsigned = || Some(self.measure::<Vec<u32>>(column, "TabRefCodes")?.iter().map(|&c| c as i32).collect());
        let codes: Vec<i32> = self.measure(column, "TabRefCodes").or_else(unsigned).unwrap_or_default();
        let names: Vec<String> = self.measure(column, "TabRefTypes").unwrap_or_default();
        let name = codes.into_iter().zip(names).find(|(listed, _)| *listed == code).map(|(_, name)| name);
        name.map(Some).ok_or_else(|| self.error(&frame_column, format!("the frame {code} has no name")))
    }

    /// The library would read another column's part of each tile, or an array's address as its value.
    fn unread_storage(&self, column: usize) -> Option<&'static str> {
        let (description, (manager, _)) = (&self.inner.dat.desc.columns[column], self.inner.column_manager(column));
        if self.inner.tsm_files.iter().any(|(number, file)| *number == manager && file.header.data_types.len() > 1) {
            Some("shares its tiles with other columns")
        } else if description.data_manager_type == "IncrementalStMan" && description.kind == ColumnKind::Array {
            Some("holds arrays in incremental storage")
        } else {
            None
        }
    }

    fn measure<T: Cell>(&self, column: &str, key: &str) -> Option<T> {
        let RecordValue::Record(measure) = self.description(column)?.keywords.get("MEASINFO")? else { return None };
        T::from_value(measure.get(key)?.clone())
    }

    fn description(&self, column: &str) -> Option<&ColumnDesc> {
        self.inner.dat.desc.column(column)
    }
}

/// The library panics at some faults in a file, and the screen may not know them all.
fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(read)).map_err(|_| PANICKED)?.map_err(|error| error.to_string())
}
