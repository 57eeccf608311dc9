//! Numbers as people and spreadsheets write them.

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    Number(f64),
    Missing,
    /// Such as `1,234`, where the rest of the table does not show what the comma means.
    Ambiguous,
    Text,
}

/// Whether a lone mark before exactly three digits can be trusted to be a decimal mark.
#[derive(Clone, Copy, Debug)]
pub(super) struct DecimalMarks {
    point: bool,
    comma: bool,
}

impl DecimalMarks {
    pub const EITHER: Self = Self { point: true, comma: true };

    /// A point is trusted unless the table uses decimal commas alone, and a comma only then.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut commas = false;
        for cell in cells {
            let proves = |mark| {
                cell.rfind(['.', ',']).is_some_and(|at| cell[at..].starts_with(mark))
                    && cell.matches(mark).count() == 1
                    && matches!(read(cell, Self { point: false, comma: false }), Reading::Number(_))
            };
            if proves('.') {
                return Self { point: true, comma: false };
            }
            commas = commas || proves(',');
        }
        Self { point: !commas, comma: commas }
    }
}

const MISSING: [&str; 9] = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "--"];
const GROUP_SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\''];

/// Whether the cell is a number in any spelling.
pub(super) fn is_number(cell: &str) -> bool {
    matches!(read(cell, DecimalMarks::EITHER), Reading::Number(_))
}

pub(super) fn read(cell: &str, marks: DecimalMarks) -> Reading {
    match cell.parse::<f64>() {
        Ok(value) if value.is_nan() => return Reading::Missing,
        Ok(value) if marks.point => return Reading::Number(value),
        _ => {}
    }
    if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return Reading::Missing;
    }
    if !cell.starts_with(|c: char| c.is_ascii_digit() || "+-−.,".contains(c)) {
        return Reading::Text;
    }
    // Fortran writes its exponents with a D.
    let cell = cell.replace('−', "-").replace(['d', 'D'], "e");
    let digits = cell.trim_start_matches(['+', '-']);
    let sign = &cell[..cell.len() - digits.len()];
    for (mark, group, trusted) in [('.', ',', marks.point), (',', '.', marks.comma)] {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        // One number has one kind of group mark, so the comma of `3 845,494` is a decimal mark.
        let group_mark = whole.chars().find(|c| GROUP_SPACES.contains(c)).unwrap_or(group);
        let is_group_mark = |c| c == group_mark;
        if whole.contains(is_group_mark) && !is_grouped(whole, is_group_mark) {
            continue;
        }
        if mark == '.' && is_lone_mark_before_three_digits(digits, group) {
            continue;
        }
        let mut plain = format!("{sign}{}", whole.replace(is_group_mark, ""));
        if digits.contains(mark) {
            plain = format!("{plain}.{fraction}");
        }
        match plain.parse() {
            Ok(_) if !trusted && is_lone_mark_before_three_digits(digits, mark) => return Reading::Ambiguous,
            Ok(value) => return Reading::Number(value),
            Err(_) => {}
        }
    }
    Reading::Text
}

fn is_lone_mark_before_three_digits(digits: &str, mark: char) -> bool {
    digits.matches(mark).count() == 1 && is_grouped(digits, |c| c == mark)
}

/// Whether `text` is a whole number in groups of three digits.
fn is_grouped(text: &str, is_mark: impl Fn(char) -> bool) -> bool {
    !text.starts_with('0')
        && text.split(is_mark).enumerate().all(|(i, group)| {
            group.bytes().all(|b| b.is_ascii_digit()) && (group.len() == 3 || i == 0 && matches!(group.len(), 1 | 2))
        })
}
