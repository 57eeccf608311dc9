//! Writing one casacore table.

use std::error::Error;
use std::path::{Path, PathBuf};

use casacure::lockfile::LockOptions;
use casacure::record::RecordValue;
use casacure::{TableDesc, WritableTable};

use super::table::Cell;

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The kind of record that other programs can add keywords to.
const EXTENSIBLE: i32 = 1;

/// A table that grows by rows. They are held in memory until it is flushed.
pub(super) struct Draft {
    table: WritableTable,
    path: PathBuf,
}

impl Draft {
    /// The columns that the standard requires of the table `name`, with those of the JSON description `extra` added or
    /// in their place.
    pub fn create(path: &Path, name: &str, extra: &str) -> Result<Self> {
        let mut description = casacure::ms::required_ms_desc(Some(name))?;
        for column in TableDesc::from_desc_json(extra)?.columns {
            description.columns.retain(|standard| standard.name != column.name);
            description.columns.push(column);
        }
        let columns = description.columns.iter_mut().map(|column| &mut column.keywords);
        for keywords in columns.chain([&mut description.keywords, &mut description.private_keywords]) {
            keywords.record_type = EXTENSIBLE;
        }
        std::fs::create_dir_all(path)?;
        // casacore believes a lock file's row count, so a new one must displace any left by an earlier table.
        let table = WritableTable::create_with_lock(path, description, LockOptions::locking_default())?;
        Ok(Self { table, path: path.into() })
    }

    /// Starts a subtable, and links to it.
    pub fn subtable(&mut self, name: &str, extra: &str) -> Result<Self> {
        // This prefix means "within this table", wherever it is moved.
        self.set_keyword(name, RecordValue::Table(format!("././{name}")));
        Self::create(&self.path.join(name), name, extra)
    }

    pub fn set_keyword(&mut self, name: &str, value: RecordValue) {
        self.table.putkeyword(name, value);
    }

    pub fn set_column_keyword(&mut self, column: &str, name: &str, value: RecordValue) -> Result<()> {
        Ok(self.table.putcolkeyword(self.position(column)?, name, value)?)
    }

    pub fn set_frame(&mut self, column: &str, frame: &str) -> Result<()> {
        let index = self.position(column)?;
        let Some(RecordValue::Record(mut measure)) = self.table.desc().columns[index].keywords.get("MEASINFO").cloned()
        else {
            return Err(format!("column {column} has no frame").into());
        };
        measure.set("Ref", text(frame));
        self.set_column_keyword(column, "MEASINFO", RecordValue::Record(measure))
    }

    /// Adds a row. Its other cells are zero or empty.
    pub fn push<'a>(&mut self, cells: impl IntoIterator<Item = (&'a str, RecordValue)>) -> Result<()> {
        let row = self.table.nrows();
        self.table.addrows(1);
        cells.into_iter().try_for_each(|(column, value)| Ok(self.table.putcell(self.position(column)?, row, value)?))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.table.flush()?;
        Ok(())
    }

    fn position(&self, column: &str) -> Result<usize> {
        let position = self.table.desc().columns.iter().position(|description| description.name == column);
        position.ok_or_else(|| format!("there is no column {column}").into())
    }
}

pub(super) fn text(text: &str) -> RecordValue {
    RecordValue::String(text.into())
}

/// A cell of two axes, the faster of which has `width` values.
pub(super) fn matrix<T>(values: Vec<T>, width: u32) -> RecordValue
where
    Vec<T>: Cell,
{
    let mut value = values.into_value();
    if let RecordValue::Array(array) = &mut value {
        array.shape = vec![array.shape[0] / width, width];
    }
    value
}
