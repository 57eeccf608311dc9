//! CSV that reads back exactly, and whose text a spreadsheet does not run.

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Written with the fewest digits that read back exactly; NaN leaves the cell empty.
    Number(f64),
    /// Written as text, whatever it holds.
    Text(String),
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        Self::Number(value as f64)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl Cell {
    fn into_field(self) -> String {
        match self {
            Self::Number(value) if value.is_nan() => String::new(),
            Self::Number(value) if value == 0.0 || (1e-4..1e16).contains(&value.abs()) => value.to_string(),
            Self::Number(value) => format!("{value:e}"),
            // A spreadsheet takes these first characters for the start of a formula.
            Self::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
            Self::Text(text) => text,
        }
    }
}

/// Builds a CSV file in memory.
#[derive(Debug)]
pub struct TableWriter(csv::Writer<Vec<u8>>);

impl TableWriter {
    /// Starts a table with its header.
    pub fn new(header: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        let mut table = Self(csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()));
        table.row(header);
        table
    }

    /// A table of named columns of numbers. A short column ends in empty cells.
    pub fn from_columns(columns: &[(&str, &[f64])]) -> Self {
        let mut table = Self::new(columns.iter().map(|&(name, _)| name));
        for row in 0..columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0) {
            table.row(columns.iter().map(|(_, values)| values.get(row).copied().unwrap_or(f64::NAN)));
        }
        table
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.0.write_record(cells.into_iter().map(|cell| cell.into().into_field())).expect("memory can be written");
    }

    /// The finished file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect("memory can be written")
    }
}
