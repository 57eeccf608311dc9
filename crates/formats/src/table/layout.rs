//! Which records are titles, the header, its units and the data.

use std::path::Path;

use super::number::{self, DecimalMarks, Reading, is_number};
use super::records::Records;
use super::{Column, Comment};
use crate::FormatError;

const SAMPLE_ROWS: usize = 100;
/// Enough to tell a row of units from a row of names.
const UNITS: [&str; 22] = [
    "hz", "khz", "mhz", "ghz", "k", "mk", "kelvin", "s", "sec", "min", "minutes", "h", "hr", "hours", "days", "deg",
    "rad", "jy", "m", "km", "unit", "units",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Widths {
    Equal,
    Ragged,
}

pub(super) struct Layout {
    pub header_line: Option<usize>,
    pub titles: Vec<Comment>,
    pub header: Option<Vec<Column>>,
    pub rows: Vec<usize>,
    pub width: usize,
}

pub(super) fn find(
    path: &Path,
    records: &Records,
    comments: &[Comment],
    separator: u8,
    widths: Widths,
) -> Result<Layout, FormatError> {
    let no_data = || FormatError::invalid(path, "holds no rows of numbers");
    let body = Body::of(records).ok_or_else(no_data)?;
    let first_numbers = (0..records.len()).find(|&record| body.resembles(records, record)).ok_or_else(no_data)?;
    let heading = body.heading(records, first_numbers);
    let header_line = heading.as_ref().map(|heading| records.line(heading.names));

    let (top, start, labels) = match heading {
        Some(Heading { names, units }) => {
            let label = |column| labelled(records.cell(names, column), units.map(|units| records.cell(units, column)));
            let labels = (0..records.filled_width(names)).map(label).collect();
            (names, units.unwrap_or(names) + 1, Some(join_units(labels, separator)))
        }
        None => {
            // A damaged first row must be reported, not taken for a title.
            let above = (0..first_numbers).rev().take_while(|&record| is_number(records.cell(record, 0)));
            let start = above.last().unwrap_or(first_numbers);
            let comment = comments.iter().rfind(|comment| comment.line < records.line(start));
            (start, start, comment.and_then(|comment| commented_header(&comment.text, separator, body.width)))
        }
    };
    // Joined files repeat their header.
    let repeats_heading = |record| (top..start).any(|above| records.cells(above).eq(records.cells(record)));
    let mut rows: Vec<usize> = (start..records.len()).filter(|&record| !repeats_heading(record)).collect();
    while rows.pop_if(|row| is_summary(records.cell(*row, 0))).is_some() {}
    if rows.is_empty() {
        return Err(no_data());
    }

    let width = labels.as_ref().map_or(body.width, Vec::len);
    let is_ragged = widths == Widths::Ragged && header_line.is_none();
    let is_misfit = |row| !is_ragged && (records.width(row) < width || records.filled_width(row) > width);
    if let Some(&row) = rows.iter().find(|&&row| is_misfit(row)) {
        let found = records.filled_width(row);
        let model = if labels.is_some() { "the header has" } else { "the other rows have" };
        let hint = match found > width {
            true if separator == b',' => "; decimal commas need another separator or quotes",
            false if row + 1 == records.len() => "; the file may be cut short",
            _ => "",
        };
        let cause = format!("has {found} cells but {model} {width}{hint}");
        return Err(FormatError::invalid_at(path, format!("line {}", records.line(row)), cause));
    }
    let title = |record| Comment {
        line: records.line(record),
        text: records.cells(record).collect::<Vec<_>>().join(" ").trim().into(),
    };
    let header = labels.map(|labels| labels.iter().map(|label| Column::new(label)).collect());
    Ok(Layout { titles: (0..top).map(title).collect(), header, header_line, rows, width })
}

struct Heading {
    names: usize,
    units: Option<usize>,
}

/// What the rows of data look like, judged from the table's later half.
struct Body {
    width: usize,
    filled_columns: usize,
    numeric_columns: Vec<usize>,
}

impl Body {
    fn of(records: &Records) -> Option<Self> {
        let with_numbers: Vec<usize> =
            (0..records.len()).filter(|&record| records.cells(record).any(is_number)).take(2 * SAMPLE_ROWS).collect();
        let sample = &with_numbers[with_numbers.len().saturating_sub(1) / 2..];
        let mut widths: Vec<usize> = sample.iter().map(|&record| records.width(record)).collect();
        widths.sort_unstable();
        let usual_width = *widths.get(widths.len() / 2)?;
        let share = |column, test: fn(&str) -> bool| sample.iter().filter(|&&r| test(records.cell(r, column))).count();
        let filled: Vec<usize> =
            (0..usual_width).filter(|&column| share(column, |cell| !cell.is_empty()) > 0).collect();
        let numeric_columns = (0..usual_width).filter(|&column| 2 * share(column, is_number) >= sample.len()).collect();
        Some(Self { width: filled.last()? + 1, filled_columns: filled.len(), numeric_columns })
    }

    /// Whether most of the numeric columns hold a number, or a word such as NaN, in this record.
    fn resembles(&self, records: &Records, record: usize) -> bool {
        let cells = self.numeric_columns.iter().map(|&column| records.cell(record, column));
        2 * cells.filter(|cell| !cell.is_empty() && !is_word(cell)).count() > self.numeric_columns.len()
    }

    fn heading(&self, records: &Records, first_numbers: usize) -> Option<Heading> {
        // The first heading may be left out above an index column.
        let is_names = |record: usize| {
            let words = records.cells(record).filter(|cell| is_word(cell)).count();
            let spans_table = words + usize::from(records.cell(record, 0).is_empty()) >= self.filled_columns;
            spans_table && !records.cells(record).any(is_number)
        };
        let is_units = |record: usize| {
            let units = records.cells(record).filter(|cell| is_unit(cell)).count();
            units > 0 && 2 * units >= records.cells(record).filter(|cell| is_word(cell)).count()
        };
        let Some(last) = (0..first_numbers).rev().find(|&record| is_names(record)) else {
            // A wide table is headed by numbers, after a word or a gap in the corner.
            let has_digit = |record| records.cell(record, 0).bytes().any(|b| b.is_ascii_digit());
            let is_wide =
                first_numbers + 1 < records.len() && !has_digit(first_numbers) && has_digit(first_numbers + 1);
            // Too few names still make a header, so that the mismatch is reported.
            let short = first_numbers.checked_sub(1).filter(|&above| {
                records.filled_width(above) > 1 && records.cells(above).all(is_word) && !is_units(above)
            });
            return is_wide.then_some(first_numbers).or(short).map(|names| Heading { names, units: None });
        };
        Some(if last > 0 && is_units(last) && is_names(last - 1) {
            Heading { names: last - 1, units: Some(last) }
        } else {
            Heading { names: last, units: Some(last + 1).filter(|&next| next < first_numbers && is_units(next)) }
        })
    }
}

/// A spreadsheet's row of totals would pass for one more source or station.
fn is_summary(first_cell: &str) -> bool {
    let word = first_cell.trim_end_matches(':');
    ["total", "totals", "grand total", "sum", "mean", "average"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

fn is_word(cell: &str) -> bool {
    number::read(cell, DecimalMarks::EITHER) == Reading::Text
}

fn is_unit(cell: &str) -> bool {
    cell == "-" || is_bracketed(cell) || UNITS.iter().any(|unit| cell.eq_ignore_ascii_case(unit))
}

fn is_bracketed(cell: &str) -> bool {
    cell.starts_with(['[', '(']) && cell.ends_with([']', ')'])
}

fn labelled(name: &str, unit: Option<&str>) -> String {
    match unit.map(|unit| unit.trim_matches(['[', '(', ']', ')', '-', ' '])) {
        Some(unit) if !unit.is_empty() && !name.to_lowercase().ends_with(&format!("_{}", unit.to_lowercase())) => {
            format!("{name} [{unit}]")
        }
        _ => name.into(),
    }
}

/// Splitting at spaces tears `Freq [MHz]` apart.
fn join_units(labels: Vec<String>, separator: u8) -> Vec<String> {
    labels.chunk_by(|_, next| separator == b' ' && is_bracketed(next)).map(|words| words.join(" ")).collect()
}

/// NumPy and many others write the header as a comment.
fn commented_header(comment: &str, separator: u8, width: usize) -> Option<Vec<String>> {
    [separator, b',', b' '].into_iter().find_map(|separator| {
        let records = Records::split(&format!("{comment}\n"), separator);
        let cells = (records.len() == 1).then(|| records.cells(0).map(String::from).collect())?;
        Some(join_units(cells, separator)).filter(|labels| labels.len() == width && !is_number(&labels[0]))
    })
}
