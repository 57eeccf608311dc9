//! Text to cells: comments, the separator, and the cells of each line.

use super::Comment;
use super::number::is_number;

/// In order of preference, where several split a table equally well. A space stands for any run of white space.
const SEPARATORS: [u8; 5] = *b",\t;| ";
const SAMPLE_LINES: usize = 200;

/// The lines that hold anything, split into trimmed cells and stored in one buffer.
#[derive(Debug)]
pub(crate) struct Records {
    text: String,
    cell_bounds: Vec<u32>,
    record_bounds: Vec<u32>,
    lines: Vec<u32>,
}

impl Records {
    /// `body` ends every line with `\n`, and its size fits 32 bits.
    pub fn split(body: &str, separator: u8) -> Self {
        let collapsed = (separator == b' ').then(|| collapse_spaces(body));
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(collapsed.as_deref().unwrap_or(body).as_bytes());
        let mut records = Self { text: String::new(), cell_bounds: vec![0], record_bounds: vec![0], lines: Vec::new() };
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).expect("ragged rows are allowed, and the text is in memory as UTF-8") {
            if is_empty_or_rule(&record) {
                continue;
            }
            for cell in &record {
                records.text.push_str(cell.trim().trim_matches('"'));
                records.cell_bounds.push(records.text.len() as u32);
            }
            records.record_bounds.push(records.cell_bounds.len() as u32 - 1);
            // The reader stands after the record's line end; a record's own position precedes the empty lines above it.
            records.lines.push(reader.position().line() as u32 - 1);
        }
        records
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, record: usize) -> usize {
        self.lines[record] as usize
    }

    /// The number of cells, empty ones included.
    pub fn width(&self, record: usize) -> usize {
        (self.record_bounds[record + 1] - self.record_bounds[record]) as usize
    }

    /// The number of cells up to the last that is not empty.
    pub fn filled_width(&self, record: usize) -> usize {
        self.cells(record).rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Empty beyond the record's end.
    pub fn cell(&self, record: usize, column: usize) -> &str {
        if column >= self.width(record) {
            return "";
        }
        let index = self.record_bounds[record] as usize + column;
        &self.text[self.cell_bounds[index] as usize..self.cell_bounds[index + 1] as usize]
    }

    pub fn cells(&self, record: usize) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator {
        (0..self.width(record)).map(move |column| self.cell(record, column))
    }
}

fn is_empty_or_rule(record: &csv::StringRecord) -> bool {
    record.as_slice().chars().all(|c| c.is_whitespace() || "-=_:+*`".contains(c))
}

fn collapse_spaces(body: &str) -> String {
    body.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// The text with `\n` line ends and its comments taken out, and those comments. Lines keep their numbers.
pub(crate) fn strip_comments(text: &str) -> (String, Vec<Comment>) {
    let (mut body, mut comments) = (String::with_capacity(text.len() + 1), Vec::new());
    for (index, line) in text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).enumerate() {
        // A spreadsheet quotes a comment that holds its separator, and pads it with more separators.
        let start = line.trim_start().trim_start_matches('"');
        if start.starts_with('#') && !is_spreadsheet_error(start) {
            let text = start.trim_start_matches('#').trim_end_matches([',', ';', '\t', '"', ' ']).trim_start();
            comments.push(Comment { line: index + 1, text: text.into() });
        } else {
            let comment = line.find('#').filter(|&at| line[..at].ends_with(' ') && line[at..].starts_with("# "));
            body.push_str(comment.filter(|_| !line.contains('"')).map_or(line, |at| &line[..at]));
        }
        body.push('\n');
    }
    (body, comments)
}

fn is_spreadsheet_error(text: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"].iter().any(|error| text.starts_with(error))
}

/// The separator that frees the most numbers, and leaves the fewest other cells with digits or separators in them.
pub(super) fn find_separator(body: &str) -> u8 {
    let sample: String = body.split_inclusive('\n').filter(|line| line.len() > 1).take(SAMPLE_LINES).collect();
    let score = |&separator: &u8| {
        let records = Records::split(&sample, separator);
        // The later half is past any title.
        let cells = (records.len() / 2..records.len()).flat_map(|record| records.cells(record));
        let telling = cells.filter(|cell| cell.bytes().any(|b| b.is_ascii_digit() || b",;|".contains(&b)));
        let last: Vec<&str> = records.len().checked_sub(1).into_iter().flat_map(|last| records.cells(last)).collect();
        let has_position = last.iter().filter(|cell| is_spaced_angle(cell)).count() == 2;
        let has_angles = has_position || (separator == b'\t' && last.len() > 1);
        let worth = |cell: &str| match cell {
            _ if is_number(cell) => 1,
            // Splitting at white space frees its three parts too.
            _ if is_spaced_angle(cell) => 3 * i64::from(has_angles),
            _ if is_marked_angle(cell) => 0,
            _ => -1,
        };
        telling.map(worth).sum::<i64>()
    };
    SEPARATORS.into_iter().rev().max_by_key(score).expect("there are separators")
}

/// Such as `01:05:00,5` or `-30° 05′ 00″`.
fn is_marked_angle(cell: &str) -> bool {
    cell.contains([':', 'm', '°']) && cell.chars().all(|c| c.is_ascii_digit() || " +-−.,:hmsd°'′″".contains(c))
}

/// Such as `-30 05 00.5`, as VizieR writes positions.
fn is_spaced_angle(cell: &str) -> bool {
    let parts: Vec<&str> = cell.splitn(4, ' ').collect();
    let starts_with_two_digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count() == 2;
    parts.len() == 3
        && parts.iter().all(|part| is_number(part))
        && parts[1].len() == 2
        && starts_with_two_digits(parts[2])
}
