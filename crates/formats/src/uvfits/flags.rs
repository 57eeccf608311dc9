//! The table of flags, `AIPS FG`, whose entries each flag some baselines, times, channels and correlations.

use std::ops::Range;

use spinflip_radio::time::{MJD_ZERO_JD, Utc};

use crate::FormatError;
use crate::fits::Hdu;

/// Stands for every antenna in a pair of numbers.
const ANY: u32 = 0;

/// When a row was taken, and by which antennas.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    /// In the file's own time system.
    pub julian_date: f64,
    pub antennas: [f64; 2],
}

struct Entry {
    /// The lower number first.
    antennas: [u32; 2],
    /// The first and the last time, from the reference date. AIPS keeps and compares times in 32 bits.
    days: [f32; 2],
    windows: Range<usize>,
    channels: Range<usize>,
    correlations: [bool; 4],
}

/// The entries that concern one source, frequency set-up and subarray.
pub(super) struct Flags {
    entries: Vec<Entry>,
    reference_date: f64,
    /// The windows, and the channels of each.
    shape: [usize; 2],
}

impl Flags {
    pub fn read(
        table: Hdu<'_>,
        selection: [f64; 3],
        shape: [usize; 2],
        reference_date: f64,
    ) -> Result<Self, FormatError> {
        let count = table.require_number("NAXIS2")? as usize;
        let column = |name: &str, width: usize| match table.named_numbers(name)? {
            values if values.len() == width * count && values.iter().all(|value| !value.is_nan()) => Ok(values),
            _ => Err(table.column_error(name, format!("each row needs {width} number(s)"))),
        };
        let selectors = [column("SOURCE", 1)?, column("FREQ ID", 1)?, column("SUBARRAY", 1)?];
        let (antennas, days) = (column("ANTS", 2)?, column("TIME RANGE", 2)?);
        let (windows, channels) = (column("IFS", 2)?, column("CHANS", 2)?);
        let correlations = table.named_switches("PFLAGS")?;
        if correlations.len() != count {
            return Err(table.column_error("PFLAGS", "each row needs four flags"));
        }
        let applies = |&row: &usize| (0..3).all(|i| selectors[i][row] <= 0.0 || selectors[i][row] == selection[i]);
        let entry = |row: usize| {
            let pair = |values: &[f64]| [values[2 * row], values[2 * row + 1]];
            Entry {
                antennas: ordered(pair(&antennas)),
                days: pair(&days).map(|days| days as f32),
                windows: indices(pair(&windows), shape[0]),
                channels: indices(pair(&channels), shape[1]),
                correlations: correlations[row],
            }
        };
        Ok(Self { entries: (0..count).filter(applies).map(entry).collect(), reference_date, shape })
    }

    /// Zeroes the flagged weights of one correlation, which are indexed `[row, window, channel]`.
    pub fn apply(&self, rows: &[Stamp], correlation: usize, weights: &mut [f32]) {
        let days = |row: &Stamp| (row.julian_date - self.reference_date) as f32;
        let earliest = rows.iter().map(days).fold(f32::INFINITY, f32::min);
        let latest = rows.iter().map(days).fold(f32::NEG_INFINITY, f32::max);
        // Each row is listed under every pair of numbers that covers it, so an entry's rows are adjacent.
        let listings = |(index, row): (usize, &Stamp)| {
            let [low, high] = ordered(row.antennas);
            [[ANY, ANY], [ANY, low], [ANY, high], [low, high]].map(|antennas| (antennas, days(row), index))
        };
        let mut listed: Vec<_> = rows.iter().enumerate().flat_map(listings).collect();
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

        let [windows, channels] = self.shape;
        for entry in &self.entries {
            let [first, last] = entry.days;
            if first > latest || last < earliest || entry.correlations.get(correlation) != Some(&true) {
                continue;
            }
            let from = listed.partition_point(|&(antennas, days, _)| (antennas, days) < (entry.antennas, first));
            let covered = listed[from..].iter().take_while(|row| row.0 == entry.antennas && row.1 <= last);
            for start in covered.flat_map(|row| entry.windows.clone().map(|window| row.2 * windows + window)) {
                weights[start * channels..][entry.channels.clone()].fill(0.0);
            }
        }
    }
}

/// The Julian date from which the table's times count. AIPS makes it the zero point of the rows' dates; other programs
/// may state it only in the table of antennas.
pub(super) fn reference_date(zero_point: f64, antennas: Hdu<'_>) -> Result<f64, FormatError> {
    if zero_point > MJD_ZERO_JD && zero_point.fract() == 0.5 {
        return Ok(zero_point);
    }
    let stated = antennas.header().text("RDATE").and_then(|date| date.get(..10)?.parse::<Utc>().ok());
    let cause = "the table of flags (AIPS FG) counts its times from this date, which must be such as 2021-09-21";
    stated.map(|midnight| MJD_ZERO_JD + midnight.mjd()).ok_or_else(|| antennas.keyword_error("RDATE", cause))
}

fn ordered(antennas: [f64; 2]) -> [u32; 2] {
    let [first, second] = antennas.map(|number| number.round() as u32);
    [first.min(second), first.max(second)]
}

/// From a first and a last number, counted from 1, of which 0 leaves that end open.
fn indices([first, last]: [f64; 2], count: usize) -> Range<usize> {
    let end = if last <= 0.0 { count } else { count.min(last as usize) };
    (first as usize).saturating_sub(1).min(end)..end
}
