//! Dates as spreadsheets write them, rewritten with the year first.

use std::borrow::Cow;

use crate::table::Table;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The order of day and month in one column, which only a number above 12 can show.
#[derive(Clone, Copy)]
pub(super) struct Dates {
    day_first: Option<bool>,
}

impl Dates {
    pub fn of(table: &Table, column: usize) -> Self {
        let shows_order = |row| {
            let ([first, second, _], _) = year_last(table.text(row, column))?;
            let (first, second): (u8, u8) = (first.parse().ok()?, second.parse().ok()?);
            (first.max(second) > 12).then_some(first > 12)
        };
        Self { day_first: (0..table.row_count()).find_map(shows_order) }
    }

    /// `20160906`, `6 Sep 2016`, `06.09.2016` or `17/09/2016` as `2016-9-6` and so on. Other text is left as it is.
    pub fn year_first(self, text: &str) -> Result<Cow<'_, str>, String> {
        if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]).into());
        }
        let Some(([first, second, year], clock)) = year_last(text) else { return Ok(text.into()) };
        let dotted = text[first.len()..].starts_with('.');
        let (month, day) = match (month_number(first), month_number(second), self.day_first.or(dotted.then_some(true)))
        {
            (Some(month), ..) => (month, second),
            (_, Some(month), _) => (month, first),
            (.., Some(true)) => (second.into(), first),
            (.., Some(false)) => (first.into(), second),
            (.., None) => {
                return Err(format!("`{text}` may have its day or its month first; write dates as 2016-09-06"));
            }
        };
        Ok(format!("{year}-{month}-{day} {clock}").into())
    }
}

/// The three parts of a date that ends in its year, and the time of day after it.
fn year_last(text: &str) -> Option<([&str; 3], &str)> {
    let is_mark = |c| " ./-,".contains(c);
    let (first, rest) = text.split_once(is_mark)?;
    let (second, rest) = rest.trim_start_matches(is_mark).split_once(is_mark)?;
    let (year, clock) = rest.trim_start_matches(is_mark).split_at_checked(4)?;
    let is_date = year.parse::<u16>().is_ok() && (first.len() <= 2 || month_number(first).is_some());
    is_date.then_some(([first, second, year], clock.trim_start_matches([' ', ','])))
}

fn month_number(word: &str) -> Option<String> {
    let start = word.get(..3)?;
    MONTHS.iter().position(|month| start.eq_ignore_ascii_case(month)).map(|index| (index + 1).to_string())
}
