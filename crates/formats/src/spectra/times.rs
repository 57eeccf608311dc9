//! The time of each row of a table, however it is spelt.

use spinflip_radio::spectra::TimeKind;
use spinflip_radio::time::{MJD_ZERO_JD, Utc, clock_hours};

use super::dates::Dates;
use super::heading::{ELAPSED, LST, convert, key};
use crate::FormatError;
use crate::table::Table;

const UNIX_EPOCH_MJD: f64 = 40_587.0;
/// Told to users whose times are not understood.
pub(super) const TIME_HEADINGS: &str = "time_min, time_s, time_h, time_day, lst_h, lst_deg, utc, mjd, jd or unix_time";

/// How a heading says that times are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spelling {
    Mjd,
    Jd,
    Unix,
    /// A date, or a time of day that a `date` column may complete.
    Text,
    /// With the factor to minutes.
    Elapsed(f64),
    /// With the factor to hours, if stated.
    Lst(Option<f64>),
}

/// One time, in the unit of its kind. A time of day is in hours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Time {
    Of(TimeKind, f64),
    OfDay(f64),
}

impl Spelling {
    pub fn of(label: &str) -> Option<Self> {
        let key = key(label);
        match key.strip_prefix("time").unwrap_or(&key) {
            "mjd" | "mjdday" | "mjddays" | "mjdd" | "mjdutc" => Some(Self::Mjd),
            "jd" | "jddays" | "juliandate" => Some(Self::Jd),
            "unix" | "unixtime" | "unixs" | "unixtimes" => Some(Self::Unix),
            "utc" | "ut" | "utctime" | "datetime" | "datetimeutc" | "stamp" | "stamputc" | "dateobs" | "hhmm" => {
                Some(Self::Text)
            }
            _ => LST
                .read(label)
                .map(Self::Lst)
                .or(ELAPSED.read(label).map(|unit| unit.map_or(Self::Text, Self::Elapsed))),
        }
    }

    /// Reads a cell, given as text and, where it is one, as a number.
    pub fn read(self, text: &str, number: Option<f64>) -> Result<Time, String> {
        let dated = |mjd| Utc::from_mjd(mjd).map(|_| Time::Of(TimeKind::Mjd, mjd)).map_err(|error| error.to_string());
        let clock = clock_hours(text).filter(|&hours| hours < 1000.0);
        match (self, number, clock) {
            (Self::Mjd, Some(mjd), _) => dated(mjd),
            (Self::Jd, Some(jd), _) => dated(jd - MJD_ZERO_JD),
            (Self::Unix, Some(seconds), _) => dated(UNIX_EPOCH_MJD + seconds / 86_400.0),
            (Self::Elapsed(factor), Some(value), _) => Ok(Time::Of(TimeKind::Minutes, convert(value, factor))),
            (Self::Lst(None), Some(value), _) if value.abs() > 48.0 => {
                Err(format!("an LST of {value} may not be in hours; head the column lst_h or lst_deg"))
            }
            (Self::Lst(factor), Some(value), _) => Ok(Time::Of(TimeKind::Lst, convert(value, factor.unwrap_or(1.0)))),
            (Self::Lst(_), None, Some(hours)) => Ok(Time::Of(TimeKind::Lst, hours)),
            (Self::Text, Some(_), _) => Err(format!("the time `{text}` has no unit; head it {TIME_HEADINGS}")),
            (Self::Text, None, Some(hours)) => Ok(Time::OfDay(hours)),
            (Self::Text, None, None) => dated(text.parse::<Utc>().map_err(|error| error.to_string())?.mjd()),
            _ => Err(format!("expected a time as a number, found `{text}`")),
        }
    }

    /// Of several time columns, the lowest rank is used: a date says most, and an LST may repeat.
    fn rank(self) -> u8 {
        match self {
            Self::Mjd | Self::Jd | Self::Unix => 0,
            Self::Text => 1,
            Self::Elapsed(_) => 2,
            Self::Lst(_) => 3,
        }
    }
}

/// A time for each row, unwrapped so that later is larger.
pub(super) struct Times {
    /// Whether they are undated times of day, in minutes since midnight.
    pub by_clock: bool,
    pub kind: TimeKind,
    pub values: Vec<f64>,
}

/// The time of each row, or `None` if no column but those in `taken` holds times.
pub(super) fn find(table: &Table, taken: &[usize]) -> Result<Option<Times>, FormatError> {
    let date = table.find(&["date", "date_utc", "utc_date"])?;
    let night = table.find(&["night", "day", "doy", "day_of_year"])?;
    let headings = table.header().unwrap_or_default().iter().enumerate();
    let candidates = headings.filter(|(column, _)| !taken.contains(column) && Some(*column) != night);
    let best = candidates.filter_map(|(column, heading)| Some((column, Spelling::of(heading.label())?)));
    let days = match date.or(night) {
        Some(column) => Some(day_numbers(table, column, date.is_none())?),
        None => None,
    };
    let times = match (best.min_by_key(|(_, spelling)| spelling.rank()), days) {
        (Some((column, spelling)), days) => {
            let times = read_column(table, column, spelling)?;
            unwrap(&times, days.as_ref())
        }
        (None, Some(Days { dated: true, values })) => Times { kind: TimeKind::Mjd, values, by_clock: false },
        (None, Some(days)) => {
            Times { kind: TimeKind::Minutes, values: days.values.iter().map(|d| d * 1440.0).collect(), by_clock: false }
        }
        (None, None) => return Ok(None),
    };
    Ok(Some(times))
}

pub(super) fn read_column(table: &Table, column: usize, spelling: Spelling) -> Result<Vec<Time>, FormatError> {
    let mut times: Vec<Time> = Vec::with_capacity(table.row_count());
    let dates = (spelling == Spelling::Text).then(|| Dates::of(table, column));
    for row in 0..table.row_count() {
        let text = table.text(row, column);
        if row > 0 && text == table.text(row - 1, column) {
            times.push(times[row - 1]);
            continue;
        }
        let is_textual = matches!(spelling, Spelling::Text) || text.contains(':');
        let number = if is_textual { table.number(row, column).ok() } else { Some(table.number(row, column)?) };
        let time = match dates.filter(|_| number.is_none()) {
            Some(dates) => dates.year_first(text).and_then(|text| spelling.read(&text, None)),
            None => spelling.read(text, number),
        };
        let time = time.map_err(|cause| table.error(row, column, cause))?;
        if row > 0 && std::mem::discriminant(&time) != std::mem::discriminant(&times[0]) {
            return Err(table.error(row, column, "dates and times of day are mixed in this column"));
        }
        times.push(time);
    }
    Ok(times)
}

/// The day or night of each row.
pub(super) struct Days {
    /// Whether the values are MJDs, not just a count.
    dated: bool,
    values: Vec<f64>,
}

fn day_numbers(table: &Table, column: usize, may_be_counted: bool) -> Result<Days, FormatError> {
    // A larger number is a date such as 20160906.
    if may_be_counted && table.number(0, column).is_ok_and(|number| number < 1e7) {
        return Ok(Days { dated: false, values: table.numbers(column)? });
    }
    let dates = Dates::of(table, column);
    let mjd = |row| {
        let text = dates.year_first(table.text(row, column)).map_err(|cause| table.error(row, column, cause))?;
        text.parse().map(Utc::mjd).map_err(|error| table.error(row, column, error))
    };
    Ok(Days { dated: true, values: (0..table.row_count()).map(mjd).collect::<Result<_, _>>()? })
}

/// Puts times that wrap at 24 h, or that start again each night, on one increasing axis.
pub(super) fn unwrap(times: &[Time], days: Option<&Days>) -> Times {
    let mut values: Vec<f64> = times.iter().map(|&(Time::Of(_, value) | Time::OfDay(value))| value).collect();
    let (kind, per_day) = match (times[0], days) {
        (Time::OfDay(_), Some(Days { dated: true, values: days })) => {
            let values = values.iter().zip(days).map(|(hours, day)| day + hours / 24.0).collect();
            return Times { kind: TimeKind::Mjd, values, by_clock: false };
        }
        (Time::OfDay(_), _) => {
            unwrap_hours(&mut values);
            values.iter_mut().for_each(|hours| *hours *= 60.0);
            (TimeKind::Minutes, 1440.0)
        }
        (Time::Of(TimeKind::Lst, _), _) => {
            unwrap_hours(&mut values);
            (TimeKind::Lst, 24.0)
        }
        (Time::Of(kind, _), _) => (kind, 1440.0),
    };
    let within_a_day = extent(&values).1 - extent(&values).0 < per_day;
    if let Some(days) = days.filter(|_| kind != TimeKind::Mjd && within_a_day) {
        let first = extent(&days.values).0;
        values.iter_mut().zip(&days.values).for_each(|(value, day)| *value += (day - first).round() * per_day);
    }
    Times { kind, values, by_clock: matches!(times[0], Time::OfDay(_)) }
}

fn extent(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)))
}

/// Adds 24 to the hours after midnight. The run starts at the first value if they are listed in order across
/// midnight, and else after the longest pause on the clock. Hours outside 0 to 24 are unwrapped already.
pub(super) fn unwrap_hours(hours: &mut [f64]) {
    let mut distinct = hours.to_vec();
    distinct.dedup();
    let (low, high) = extent(&distinct);
    if low < 0.0 || high > 24.0 || high - low == 24.0 {
        return;
    }
    let falls = distinct.windows(2).filter(|pair| pair[1] < pair[0]).count();
    let in_order_across_midnight = falls == 1 && distinct.len() > 2 && distinct[distinct.len() - 1] < distinct[0];
    let start = if in_order_across_midnight {
        distinct[0]
    } else {
        distinct.sort_by(f64::total_cmp);
        // A pause must be clearly longer than that over midnight, or rounding would choose among equal ones.
        let over_midnight = (1.01 * (low + 24.0 - high), low);
        let pauses = distinct.windows(2).map(|pair| (pair[1] - pair[0], pair[1]));
        pauses.fold(over_midnight, |longest, pause| if pause.0 > longest.0 { pause } else { longest }).1
    };
    hours.iter_mut().filter(|hour| **hour < start).for_each(|hour| *hour += 24.0);
}
