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
        cells.into_iter().for_each(|cell| self.cell(cell.into()));
        self.0.write_record(None::<&str>).expect("memory can be written");
    }

    fn cell(&mut self, cell: Cell) {
        let written = match cell {
            Cell::Number(value) if value.is_nan() => self.0.write_field(""),
            Cell::Number(value) => self.0.write_field(zmij::Buffer::new().format(value).trim_end_matches(".0")),
            // A spreadsheet takes these first characters for the start of a formula.
            Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
                self.0.write_field(format!("'{text}"))
            }
            Cell::Text(text) => self.0.write_field(text),
        };
        written.expect("memory can be written");
    }

    /// The finished file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect("memory can be written")
    }
}
