//! The one reader of text tables, and a CSV writer.
//!
//! A table may be separated by commas, semicolons, tabs, bars or spaces, and may have decimal commas, comments, a
//! title, a row of units, empty rows, any line ends and a byte-order mark. Every row has the same number of cells.

mod column;
mod layout;
mod number;
mod records;
#[cfg(test)]
mod tests;
mod writer;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use column::Column;
pub use writer::{Cell, TableWriter};

use crate::FormatError;
use number::{DecimalMarks, Reading};
use records::Records;

/// The largest text table that is read.
pub const MAX_BYTES: u64 = 1 << 30;
/// With fewer rows, the last number is too often the shortest by chance.
const ROWS_TO_JUDGE_BY: usize = 20;

/// A comment, or a title above the header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// Counted from 1.
    pub line: usize,
    /// Without the comment mark.
    pub text: String,
}

/// A text table with at least one row of data. Rows and columns are counted from 0.
#[derive(Debug)]
pub struct Table {
    path: PathBuf,
    records: Records,
    rows: Vec<usize>,
    header: Option<Vec<Column>>,
    width: usize,
    comments: Vec<Comment>,
    marks: DecimalMarks,
}

impl Table {
    /// Reads the table in a file. A name that ends in `.gz` is decompressed.
    pub fn read(path: &Path) -> Result<Self, FormatError> {
        let file = File::open(path).map_err(|e| FormatError::read(path, e))?;
        check_size(path, file.metadata().map_err(|e| FormatError::read(path, e))?.len())?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            return Self::from_reader(path, flate2::read::MultiGzDecoder::new(file));
        }
        Self::from_reader(path, file)
    }

    /// Reads a table from any source, such as a decompressor. `path` names it in errors.
    pub fn from_reader(path: &Path, source: impl Read) -> Result<Self, FormatError> {
        let mut bytes = Vec::new();
        source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|e| FormatError::read(path, e))?;
        check_size(path, bytes.len() as u64)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            return Err(FormatError::invalid(path, "holds binary data; expected a text table such as CSV"));
        }
        let (body, mut comments) = records::strip_comments(&text);
        let separator = records::find_separator(&body);
        let records = Records::split(&body, separator);
        let layout = layout::find(path, &records, &comments, separator)?;
        comments.extend(layout.titles);
        comments.sort_by_key(|comment| comment.line);
        let marks = DecimalMarks::of(layout.rows.iter().flat_map(|&row| records.cells(row)));
        let (rows, header, width) = (layout.rows, layout.header, layout.width);
        let table = Self { path: path.into(), records, rows, header, width, comments, marks };
        if !text.ends_with(char::is_whitespace) {
            table.check_last_number()?;
        }
        Ok(table)
    }

    /// A file that was cut within its last number still parses, but that number has lost its decimals.
    fn check_last_number(&self) -> Result<(), FormatError> {
        let (last, column) = (self.row_count() - 1, self.width.saturating_sub(1));
        let decimals = |row| self.text(row, column).rsplit_once(['.', ',']).map_or(0, |(_, rest)| rest.len());
        let is_longer = |row| decimals(row) > decimals(last).max(1) && number::is_number(self.text(row, column));
        if last >= ROWS_TO_JUDGE_BY && (0..last).all(is_longer) {
            let cause = "the file looks truncated: it ends in a number with fewer decimals than all those above. \
                         If it is whole, end it with a line break";
            return Err(self.error(last, column, cause));
        }
        Ok(())
    }

    /// The file that the table came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of rows of data.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.width
    }

    /// The columns' headings, if the table has any.
    pub fn header(&self) -> Option<&[Column]> {
        self.header.as_deref()
    }

    /// The comments and titles, in the file's order.
    pub fn comments(&self) -> &[Comment] {
        &self.comments
    }

    /// The column that is [called](Column::is_called) one of `names`. Two such columns are an error.
    pub fn find(&self, names: &[&str]) -> Result<Option<usize>, FormatError> {
        let columns = self.header().unwrap_or_default();
        let mut found = (0..columns.len()).filter(|&i| names.iter().any(|name| columns[i].is_called(name)));
        match (found.next(), found.next()) {
            (Some(a), Some(b)) => {
                let (a, b, name) = (self.describe(a), self.describe(b), names[0]);
                Err(FormatError::invalid(&self.path, format!("{a} and {b} could both be `{name}`; rename one")))
            }
            (first, _) => Ok(first),
        }
    }

    /// As [`find`](Self::find), but a missing column is an error that lists those present.
    pub fn require(&self, names: &[&str]) -> Result<usize, FormatError> {
        self.find(names)?.ok_or_else(|| {
            let present = self.header().map_or("the table has no header".into(), |columns| {
                let labels: Vec<_> = columns.iter().take(20).map(|column| shorten(column.label())).collect();
                format!("the header has `{}`", labels.join("`, `"))
            });
            FormatError::invalid(&self.path, format!("expected a column called `{}`; {present}", names.join("` or `")))
        })
    }

    /// The line of the file that holds `row`, counted from 1.
    pub fn line(&self, row: usize) -> usize {
        self.records.line(self.rows[row])
    }

    /// A cell as written, without quotes and surrounding spaces.
    pub fn text(&self, row: usize, column: usize) -> &str {
        self.records.cell(self.rows[row], column)
    }

    /// A cell that must hold a finite number.
    pub fn number(&self, row: usize, column: usize) -> Result<f64, FormatError> {
        self.optional_number(row, column)?.ok_or_else(|| self.not_a_number(row, column))
    }

    /// A finite number, or `None` for a cell that is empty or says `NaN`, `NA` or the like.
    pub fn optional_number(&self, row: usize, column: usize) -> Result<Option<f64>, FormatError> {
        match number::read(self.text(row, column), self.marks) {
            Reading::Number(value) if value.is_finite() => Ok(Some(value)),
            Reading::Missing => Ok(None),
            Reading::Number(_) | Reading::Text => Err(self.not_a_number(row, column)),
            Reading::Ambiguous => {
                let text = self.text(row, column);
                let cause =
                    format!("`{text}` may be a decimal or thousands; use decimal points and no thousands marks");
                Err(self.error(row, column, cause))
            }
        }
    }

    /// A whole column of finite numbers.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, FormatError> {
        (0..self.row_count()).map(|row| self.number(row, column)).collect()
    }

    /// An error that names the file, the line and the column.
    pub fn error(&self, row: usize, column: usize, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.path, format!("line {}, {}", self.line(row), self.describe(column)), cause)
    }

    fn not_a_number(&self, row: usize, column: usize) -> FormatError {
        let text = self.text(row, column);
        let found = if text.is_empty() { "an empty cell".into() } else { format!("`{}`", shorten(text)) };
        self.error(row, column, format!("expected a finite number, found {found}"))
    }

    fn describe(&self, column: usize) -> String {
        match self.header().and_then(|columns| columns.get(column)) {
            Some(heading) => format!("column {} (`{}`)", column + 1, shorten(heading.label())),
            None => format!("column {}", column + 1),
        }
    }
}

fn check_size(path: &Path, bytes: u64) -> Result<(), FormatError> {
    if bytes > MAX_BYTES {
        return Err(FormatError::invalid(path, format!("is over the limit of {} GiB for a table", MAX_BYTES >> 30)));
    }
    Ok(())
}

/// Enough of a cell to recognise it in a message.
fn shorten(text: &str) -> String {
    text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
