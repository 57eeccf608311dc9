//! Tables with one row for each cell.

use super::heading::{FREQUENCY, Found, Quantity, SIGMA, T_WITH_UNIT, TEMPERATURE, convert, key};
use super::listing::{Entry, Listing};
use super::times;
use crate::FormatError;
use crate::table::Table;

const WEIGHT_NAMES: [&str; 6] = ["weight", "weights", "wt", "wgt", "w", "nsamples"];
const FLAG_NAMES: [&str; 8] = ["flag", "flags", "flagged", "is_flagged", "rfi", "rfi_flag", "bad", "masked"];
const VALID_NAMES: [&str; 5] = ["valid", "good", "use", "keep", "ok"];

pub(super) fn list(table: &Table) -> Result<Listing<'_>, FormatError> {
    let (freq, values) = value_columns(table)?;
    let mut taken: Vec<usize> = values.iter().map(|found| found.column).chain([freq.column]).collect();
    let weights = weights(table, &mut taken)?;
    let times = times::find(table, &taken)?;
    let (regions, region_count) = region_numbers(table)?;

    let mut entries = Vec::with_capacity(table.row_count() * values.len());
    for (row, &weight) in weights.iter().enumerate() {
        let freq_mhz = convert(table.number(row, freq.column)?, freq.factor.unwrap_or(1.0));
        let time = times.as_ref().map_or(0.0, |times| times.values[row]);
        for (layer, found) in values.iter().enumerate() {
            let value = if weight > 0.0 { temperature(table, row, found.column)? } else { None };
            entries.push(Entry {
                line: table.line(row),
                time,
                freq_mhz,
                region: regions.get(row).map_or(layer, |&region| region),
                value_k: convert(value.unwrap_or(0.0), found.factor.unwrap_or(1.0)),
                weight: value.map_or(0.0, |_| weight),
            });
        }
    }
    let mut listing = Listing::new(table.path(), times.as_ref(), entries);
    listing.regions = region_count.max(values.len());
    if let Some(column) = table.find(&["reference_mhz"])? {
        listing.reference_mhz = one_value_each(table, column, &[], 1)?[0];
    }
    if let Some(column) = table.find(&["map_index"])? {
        listing.map_indices = Some(one_value_each(table, column, &regions, region_count)?);
    }
    Ok(listing)
}

pub(super) fn has_values(table: &Table) -> bool {
    value_columns(table).is_ok()
}

/// Whether the header names a frequency and a temperature.
pub(super) fn names_its_columns(table: &Table) -> bool {
    let has = |quantity: Quantity| !matches!(quantity.find(table, &[]), Ok(None));
    table.header().is_some() && (has_values(table) || has(FREQUENCY) && has(TEMPERATURE))
}

/// A temperature, or `None` for an empty cell. NaN is refused: it is as often a fault upstream as a flag.
pub(super) fn temperature(table: &Table, row: usize, column: usize) -> Result<Option<f64>, FormatError> {
    match (table.optional_number(row, column)?, table.text(row, column)) {
        (None, text) if !text.is_empty() => {
            let cause =
                format!("`{text}` is in an unflagged cell; to leave the cell out, empty it or give it weight 0");
            Err(table.error(row, column, cause))
        }
        (value, _) => Ok(value),
    }
}

/// The column of frequencies, and that of temperatures or one for each region.
fn value_columns(table: &Table) -> Result<(Found, Vec<Found>), FormatError> {
    let unitless = |column| Found { column, factor: None };
    let Some(header) = table.header() else {
        let cause = "the table has no header; name its columns, as in `time_min,freq_mhz,temperature_k`";
        let two_columns = (table.column_count() == 2).then(|| (unitless(0), vec![unitless(1)]));
        return two_columns.ok_or_else(|| FormatError::invalid(table.path(), cause));
    };
    let freq = match FREQUENCY.find(table, &[])? {
        Some(found) => found,
        None => unitless(table.require(&["freq_mhz", "freq_hz"])?),
    };
    let region = |(column, heading): (usize, &crate::table::Column)| {
        let key = key(heading.label());
        let numbered = key.strip_prefix("region")?;
        let unit = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
        (unit.len() < numbered.len()).then(|| Found { column, factor: TEMPERATURE.factor(unit) })
    };
    let regions: Vec<Found> = header.iter().enumerate().filter_map(region).collect();
    if !regions.is_empty() {
        return Ok((freq, regions));
    }
    let lone_t = header.iter().enumerate().find_map(|(column, heading)| {
        let factor = T_WITH_UNIT.read(heading.label())?;
        (factor.is_some() || heading.label() == "T").then_some(Found { column, factor })
    });
    let values = match TEMPERATURE.find(table, &[freq.column])?.or(lone_t) {
        Some(found) => found,
        None => unitless(table.require(&["temperature_k", "tsky", "tant"])?),
    };
    Ok((freq, vec![values]))
}

/// Each row's weight, from whichever of weights, flags and standard deviations the table has.
fn weights(table: &Table, taken: &mut Vec<usize>) -> Result<Vec<f64>, FormatError> {
    let mut weights = vec![1.0; table.row_count()];
    for (names, dropped_if) in [(&FLAG_NAMES[..], true), (&VALID_NAMES[..], false)] {
        let Some(column) = table.find(names)? else { continue };
        taken.push(column);
        for (row, weight) in weights.iter_mut().enumerate() {
            if is_set(table, row, column)? == dropped_if {
                *weight = 0.0;
            }
        }
    }
    if let Some(column) = table.find(&WEIGHT_NAMES)? {
        taken.push(column);
        for (row, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
            *weight = table.number(row, column)?;
            if *weight < 0.0 {
                return Err(table.error(row, column, format!("a weight must be at least 0, found {weight}")));
            }
        }
    }
    if let Some(Found { column, .. }) = SIGMA.find(table, taken)? {
        taken.push(column);
        weigh_by_variance(table, column, &mut weights)?;
    }
    // Flags that are overlooked would spoil a fit silently.
    let unused = table.header().unwrap_or_default().iter().enumerate().filter(|(column, _)| !taken.contains(column));
    for (_, heading) in unused {
        if ["flag", "mask", "weight"].iter().any(|word| key(heading.label()).contains(word)) {
            let cause = format!(
                "the meaning of the column `{}` is not clear; call it `flag` if 1 drops a cell, `weight` if 0 does, \
                 or something else to ignore it",
                heading.label()
            );
            return Err(FormatError::invalid(table.path(), cause));
        }
    }
    Ok(weights)
}

/// Replaces each weight above 0 by 1/σ², scaled so that the median is 1. Weights beside σ only flag.
fn weigh_by_variance(table: &Table, column: usize, weights: &mut [f64]) -> Result<(), FormatError> {
    for (row, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        *weight = match table.text(row, column) {
            "" => 0.0,
            _ => match table.number(row, column)? {
                sigma if sigma > 0.0 => sigma.powi(-2),
                sigma => return Err(table.error(row, column, format!("an error must be above 0, found {sigma}"))),
            },
        };
    }
    scale_to_unit_median(weights);
    Ok(())
}

/// Scales the weights so that the median of those above 0 is 1, and the noise of a fit is that of a typical cell.
pub(super) fn scale_to_unit_median(weights: &mut [f64]) {
    let mut used: Vec<f64> = weights.iter().copied().filter(|&weight| weight > 0.0).collect();
    if !used.is_empty() {
        let middle = used.len() / 2;
        let median = *used.select_nth_unstable_by(middle, f64::total_cmp).1;
        weights.iter_mut().for_each(|weight| *weight /= median);
    }
}

fn is_set(table: &Table, row: usize, column: usize) -> Result<bool, FormatError> {
    let text = table.text(row, column);
    let is_any = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_any(&["", "0", "false", "f", "no", "n"]) {
        Ok(false)
    } else if is_any(&["1", "true", "t", "yes", "y", "x"]) {
        Ok(true)
    } else {
        let unclear = |_| table.error(row, column, format!("expected 0, 1, true, false, yes or no, found `{text}`"));
        Ok(table.number(row, column).map_err(unclear)? != 0.0)
    }
}

/// Each row's region counted from 0, and the number of regions. Without a `region` column there is one.
fn region_numbers(table: &Table) -> Result<(Vec<usize>, usize), FormatError> {
    let Some(column) = table.find(&["region"])? else { return Ok((Vec::new(), 1)) };
    let labels = table.numbers(column)?;
    let sorted = super::listing::distinct(labels.iter().copied(), 0.0);
    Ok((labels.iter().map(|&label| sorted.partition_point(|&other| other < label)).collect(), sorted.len()))
}

/// The value that a column repeats within each region.
fn one_value_each(table: &Table, column: usize, regions: &[usize], count: usize) -> Result<Vec<f64>, FormatError> {
    let mut values = vec![f64::NAN; count];
    for row in 0..table.row_count() {
        let value = table.number(row, column)?;
        let earlier = std::mem::replace(&mut values[regions.get(row).map_or(0, |&region| region)], value);
        if !earlier.is_nan() && earlier != value {
            return Err(table.error(row, column, format!("expected {earlier} as in the rows above, found {value}")));
        }
    }
    Ok(values)
}
