//! The nightly spectra of the EDGES pipeline:
//! `freq <MHz> tantenna <K> K skymodel <K> K wt <0|1> <year:day:h:m:s> <count>`.

use super::listing::{Entry, Listing};
use super::long::{scale_to_unit_median, temperature};
use super::times::{self, Spelling};
use crate::FormatError;
use crate::table::Table;

const FREQUENCY: usize = 1;
const TEMPERATURE: usize = 3;
const WEIGHT: usize = 9;
const TIME: usize = 10;
const COUNT: usize = 11;

pub(super) fn is_nightly(table: &Table) -> bool {
    let keywords = [(FREQUENCY, "freq"), (TEMPERATURE, "tantenna"), (WEIGHT, "wt")];
    table.column_count() > COUNT
        && keywords.iter().all(|&(value, word)| table.text(0, value - 1).eq_ignore_ascii_case(word))
}

/// A cell's weight is `wt` times the night's `count`, to which its noise variance is about inversely proportional.
pub(super) fn list(table: &Table) -> Result<Listing<'_>, FormatError> {
    let times = times::unwrap(&times::read_column(table, TIME, Spelling::Text)?, None);
    let weight = |row| Ok(table.number(row, WEIGHT)? * table.number(row, COUNT)?);
    let mut weights = (0..table.row_count()).map(weight).collect::<Result<Vec<_>, FormatError>>()?;
    scale_to_unit_median(&mut weights);
    let entry = |(row, weight): (usize, f64)| {
        let value = if weight == 0.0 { None } else { temperature(table, row, TEMPERATURE)? };
        Ok(Entry {
            line: table.line(row),
            time: times.values[row],
            freq_mhz: table.number(row, FREQUENCY)?,
            region: 0,
            value_k: value.unwrap_or(0.0),
            weight: value.map_or(0.0, |_| weight),
        })
    };
    let entries = weights.into_iter().enumerate().map(entry).collect::<Result<_, FormatError>>()?;
    Ok(Listing::new(table.path(), Some(&times), entries))
}
