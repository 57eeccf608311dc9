//! The one reader of text tables, and a CSV writer.
//!
//! A table may be separated by commas, semicolons, tabs, bars or spaces, and may have decimal commas, comments, a
//! title, a row of units, a row of totals, empty rows, any line ends and a byte-order mark. Every row has the same
//! number of cells.

mod column;
mod layout;
mod number;
pub(crate) mod records;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod writer;

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use column::Column;
pub use writer::{Cell, TableWriter};

use crate::FormatError;
use layout::Widths;
use number::{DecimalMarks, Reading};
use records::Records;

/// The largest text table that is read.
pub(crate) const MAX_BYTES: u64 = 1 << 30;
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
    header_line: Option<usize>,
    width: usize,
    comments: Vec<Comment>,
    marks: DecimalMarks,
}

impl Table {
    /// Reads the table in a file. A name that ends in `.gz` is decompressed.
    pub fn read(path: &Path) -> Result<Self, FormatError> {
        Self::parse(path, &text::read(path)?, Widths::Equal)
    }

    /// Reads a table from any source, such as a decompressor. `path` names it in errors.
    pub fn from_reader(path: &Path, source: impl Read) -> Result<Self, FormatError> {
        Self::parse(path, &text::decode(path, source)?, Widths::Equal)
    }

    /// Reads a table whose rows may differ in length, unless a [row of headings](Self::header_line) fixes it. The
    /// cells beyond a row's end are empty.
    pub(crate) fn from_ragged_text(path: &Path, text: &str) -> Result<Self, FormatError> {
        text::check_size(path, text.len() as u64)?;
        Self::parse(path, text, Widths::Ragged)
    }

    fn parse(path: &Path, text: &str, widths: Widths) -> Result<Self, FormatError> {
        let (body, mut comments) = records::strip_comments(text);
        let separator = records::find_separator(&body);
        let records = Records::split(&body, separator);
        let layout = layout::find(path, &records, &comments, separator, widths)?;
        comments.extend(layout.titles);
        comments.sort_by_key(|comment| comment.line);
        let marks = DecimalMarks::of(layout.rows.iter().flat_map(|&row| records.cells(row)));
        let layout::Layout { rows, header, header_line, width, .. } = layout;
        let table = Self { path: path.into(), records, rows, header, header_line, width, comments, marks };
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

    /// The line of the headings, if they are a row of the table and not a comment.
    pub(crate) fn header_line(&self) -> Option<usize> {
        self.header_line
    }

    /// The number of cells in a row, up to the last that is not empty.
    pub(crate) fn filled_cells(&self, row: usize) -> usize {
        self.records.filled_width(self.rows[row])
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

/// Enough of a cell to recognise it in a message.
pub(crate) fn shorten(text: &str) -> String {
    text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
