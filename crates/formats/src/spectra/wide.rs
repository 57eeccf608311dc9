//! Tables with one row for each time and one column for each channel, or the other way round.

use super::heading::{ELAPSED, FREQUENCY, TEMPERATURE, convert};
use super::listing::{Entry, Listing};
use super::long::{has_values, temperature};
use super::times::{self, Spelling, TIME_HEADINGS, Time, Times};
use crate::FormatError;
use crate::table::{Column, Table};

/// The first column that is headed by a frequency or a time, not by a name.
fn first_value_column(table: &Table) -> Option<usize> {
    let header = table.header()?;
    let named =
        header.iter().rposition(|heading| !heading.label().starts_with(|c: char| c.is_ascii_digit() || c == '-'));
    Some(named.map_or(0, |column| column + 1)).filter(|&first| first < header.len()).or_else(|| {
        // Headings such as `LST 22:00` start with a name, and a stray column may follow the numbered ones.
        let is_numbered = |heading: &Column| heading.label().contains(|c: char| c.is_ascii_digit());
        let mostly_numbered = 2 * header.iter().filter(|heading| is_numbered(heading)).count() > header.len();
        header
            .iter()
            .position(is_numbered)
            .filter(|_| mostly_numbered && corner_is_an_axis(table) && !has_values(table))
    })
}

pub(super) fn is_wide(table: &Table) -> bool {
    first_value_column(table).is_some()
}

/// Whether the table is wide, and its corner names time or frequency.
pub(super) fn names_an_axis(table: &Table) -> bool {
    is_wide(table) && corner_is_an_axis(table)
}

fn corner_is_an_axis(table: &Table) -> bool {
    let corner = table.header().and_then(|header| header[0].label().split(['\\', '/']).next());
    corner.is_some_and(|down| FREQUENCY.read(down).is_some() || Spelling::of(down).is_some())
}

pub(super) fn list(table: &Table) -> Result<Listing<'_>, FormatError> {
    let header = table.header().unwrap_or_default();
    let first = first_value_column(table).unwrap_or(1);
    let headings = &header[first..];
    // The corner may name both axes, as in `time_min\freq_hz`.
    let corner = header[0].label();
    let (down, across) = corner.split_once(['\\', '/']).unwrap_or((corner, ""));
    let rows_are_channels = FREQUENCY.read(down);

    let (times, freq_mhz) = if let Some(factor) = rows_are_channels {
        let freq_mhz = table.numbers(0)?.into_iter().map(|freq| convert(freq, factor.unwrap_or(1.0))).collect();
        (heading_times(table, headings, across)?, freq_mhz)
    } else {
        let factor = FREQUENCY.read(across).flatten();
        let freq_mhz = headings.iter().map(|heading| heading_frequency(table, heading, factor));
        (row_times(table, down, across)?, freq_mhz.collect::<Result<Vec<_>, _>>()?)
    };
    // A title such as `Temperature [mK]` is the only place for the values' unit.
    let stated = table.comments().iter().find_map(|comment| TEMPERATURE.read(&comment.text).flatten());
    if let Some(extra) = header[1.min(first)..first].iter().find(|heading| !is_time(heading)) {
        let cause = format!("a wide table holds only times and temperatures, but has a column `{}`", extra.label());
        return Err(FormatError::invalid(table.path(), cause));
    }

    let mut entries = Vec::with_capacity(table.row_count() * headings.len());
    for row in 0..table.row_count() {
        for index in 0..headings.len() {
            let (time, channel) = if rows_are_channels.is_some() { (index, row) } else { (row, index) };
            let value = temperature(table, row, first + index)?;
            entries.push(Entry {
                line: table.line(row),
                time: times.values[time],
                freq_mhz: freq_mhz[channel],
                region: 0,
                value_k: convert(value.unwrap_or(0.0), stated.unwrap_or(1.0)),
                weight: value.map_or(0.0, |_| 1.0),
            });
        }
    }
    Ok(Listing::new(table.path(), Some(&times), entries))
}

fn is_time(heading: &Column) -> bool {
    Spelling::of(heading.label()).is_some() || ["date", "night"].iter().any(|name| heading.is_called(name))
}

fn row_times(table: &Table, down: &str, across: &str) -> Result<Times, FormatError> {
    let found = match Spelling::of(down).filter(|_| !across.is_empty()) {
        Some(spelling) => Some(times::unwrap(&times::read_column(table, 0, spelling)?, None)),
        None => times::find(table, &[])?,
    };
    found.ok_or_else(|| {
        let cause =
            format!("the first column of a wide table must be headed freq_mhz, {TIME_HEADINGS}; found `{down}`");
        FormatError::invalid(table.path(), cause)
    })
}

/// The number that starts a heading such as `50`, `50 MHz` or `15 [min]`, and the unit after it.
fn number_and_unit(heading: &Column) -> Option<(f64, &str)> {
    if let Some(number) = heading.number() {
        return Some((number, heading.unit().unwrap_or("")));
    }
    let digits = heading.name().trim_end_matches(char::is_alphabetic);
    Some((digits.trim_end_matches([' ', '_']).parse().ok()?, &heading.name()[digits.len()..]))
}

/// The name that starts a heading such as `LST 22:00` or `f = 50 MHz`, and the rest.
fn name_and_value(heading: &Column) -> (&str, Column) {
    let (name, value) =
        heading.label().split_at(heading.label().find(|c: char| c.is_ascii_digit() || c == '-').unwrap_or(0));
    (name.trim_end_matches([' ', ':', '=', '_']), Column::new(value))
}

fn heading_frequency(table: &Table, heading: &Column, corner_factor: Option<f64>) -> Result<f64, FormatError> {
    let (name, value) = name_and_value(heading);
    let freq_mhz = number_and_unit(&value).and_then(|(number, unit)| {
        let corner_factor = if name.is_empty() { corner_factor } else { FREQUENCY.read(name)?.or(corner_factor) };
        Some(convert(number, if unit.is_empty() { corner_factor.unwrap_or(1.0) } else { FREQUENCY.factor(unit)? }))
    });
    freq_mhz.ok_or_else(|| {
        FormatError::invalid(
            table.path(),
            format!("the heading `{}` is not a frequency, such as `50 MHz`", heading.label()),
        )
    })
}

fn heading_times(table: &Table, headings: &[Column], across: &str) -> Result<Times, FormatError> {
    let read = |heading: &Column| -> Result<Time, String> {
        let (name, value) = name_and_value(heading);
        let (number, unit) = number_and_unit(&value).unzip();
        let own = match name {
            "" => unit.and_then(|unit| ELAPSED.factor(unit)).map(Spelling::Elapsed),
            _ => Spelling::of(&format!("{name} {}", unit.unwrap_or_default())),
        };
        if !name.is_empty() && own.is_none() || !value.label().contains(|c: char| c.is_ascii_digit()) {
            return Err("it is no time, such as `15 min`, `LST 22:00` or `2016-09-06T22:09`; a wide table needs one \
                        above each spectrum, and holds no other column"
                .into());
        }
        match Spelling::of(across).or(own) {
            None if number.is_some() => {
                Err(format!("it has no unit; put one in the corner, as in `freq_mhz\\time_min` ({TIME_HEADINGS})"))
            }
            spelling => spelling.unwrap_or(Spelling::Text).read(value.label(), number),
        }
    };
    let times = headings.iter().map(|heading| {
        read(heading)
            .map_err(|cause| FormatError::invalid_at(table.path(), format!("heading `{}`", heading.label()), cause))
    });
    Ok(times::unwrap(&times.collect::<Result<Vec<_>, _>>()?, None))
}
