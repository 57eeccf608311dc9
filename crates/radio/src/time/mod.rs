//! UTC, modified Julian dates and sidereal time.
//!
//! The calendar, time scales and Earth rotation call `sofars`, a Rust translation of the IAU's SOFA library. This
//! module uses routines and computations derived from software provided by SOFA under licence; it is not itself
//! software provided or endorsed by SOFA.

use std::fmt;
use std::str::FromStr;

use sofars::{cal, erst, pnp, ts};

/// The Julian date of MJD 0.
pub const MJD_ZERO_JD: f64 = 2_400_000.5;
/// Sidereal hours in one solar hour.
pub const SIDEREAL_RATE: f64 = 1.002_737_909_35;
/// 1900 to 2100, as far as the Earth's ephemeris goes. A number outside is nearly always another kind of time.
const MJD_RANGE: std::ops::Range<f64> = 15_020.0..88_069.0;

/// A time that cannot be understood.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// The text is not a date with its year first.
    #[error("`{0}` is not a UTC time with the year first, such as 2016-09-06T22:09:16 or 2016:250:22:09:16")]
    Spelling(String),
    /// The date is outside the years 1900 to 2100.
    #[error("MJD {0} is outside the years 1900 to 2100")]
    Range(f64),
}

/// An instant in UTC. UT1 is taken to equal UTC, which turns the sky by at most 14 arcseconds.
///
/// It parses from `2016-09-06T22:09:16.5`, with a space for the `T`, slashes for the dashes, no seconds or no time,
/// and `Z`, `UTC` or an offset such as `+02:00`; and from year and day of year, `2016:250:22:09:16`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Utc {
    mjd: f64,
}

impl Utc {
    /// The instant at a modified Julian date.
    pub fn from_mjd(mjd: f64) -> Result<Self, TimeError> {
        if MJD_RANGE.contains(&mjd) { Ok(Self { mjd }) } else { Err(TimeError::Range(mjd)) }
    }

    /// The modified Julian date.
    pub fn mjd(self) -> f64 {
        self.mjd
    }

    /// Local apparent sidereal time at an east longitude, from 0 to 24 h (IAU 2006/2000A).
    pub fn lst_hours(self, longitude_deg: f64) -> f64 {
        let (tt1, tt2) = self.terrestrial_time();
        let greenwich_rad = erst::gst06a(MJD_ZERO_JD, self.mjd, tt1, tt2);
        ((greenwich_rad.to_degrees() + longitude_deg) / 15.0).rem_euclid(24.0)
    }

    /// The rotation from J2000 to the true equator and equinox of this date.
    pub(crate) fn precession_nutation(self) -> [[f64; 3]; 3] {
        let (tt1, tt2) = self.terrestrial_time();
        pnp::pnm06a(tt1, tt2)
    }

    fn terrestrial_time(self) -> (f64, f64) {
        let tt = ts::utctai(MJD_ZERO_JD, self.mjd).and_then(|(tai1, tai2)| ts::taitt(tai1, tai2));
        tt.expect("the date is within the calendar's range")
    }
}

impl FromStr for Utc {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        Self::from_mjd(parse_mjd(text.trim()).ok_or_else(|| TimeError::Spelling(text.into()))?)
    }
}

fn parse_mjd(text: &str) -> Option<f64> {
    let text = text.trim_end_matches("UTC").trim_end_matches('Z').trim_end();
    let (year, rest) = text.split_at_checked(4)?;
    let year: i32 = year.parse().ok()?;
    let (midnight, clock) = if let Some(rest) = rest.strip_prefix(':') {
        let (day, clock) = rest.split_once(':').unwrap_or((rest, ""));
        let midnight = cal::cal2jd(year, 1, 1).ok()?.1 + f64::from(day.parse::<u16>().ok()?.checked_sub(1)?);
        (midnight < cal::cal2jd(year + 1, 1, 1).ok()?.1).then_some((midnight, clock))?
    } else {
        let (date, clock) = rest.split_once(['T', ' ']).unwrap_or((rest, ""));
        let (month, day) = date.strip_prefix(['-', '/'])?.split_once(['-', '/'])?;
        let date = (year, month.parse().ok()?, i32::from(day.parse::<u8>().ok()?));
        let midnight = cal::cal2jd(date.0, date.1, date.2).ok()?.1;
        let (y, m, d, _) = cal::jd2cal(MJD_ZERO_JD, midnight).ok()?;
        ((y, m, d) == date).then_some((midnight, clock.trim()))?
    };
    if clock.is_empty() {
        return Some(midnight);
    }
    let (clock, zone) = clock.split_at(clock.find(['+', '-']).unwrap_or(clock.len()));
    let hours = clock_hours(clock.trim_end()).filter(|&hours| hours <= 24.0 + 1.0 / 3600.0)?;
    Some(midnight + (hours - zone_hours(zone)?) / 24.0)
}

/// The offset of `+02:00`, `-0330`, `+02` or nothing.
fn zone_hours(zone: &str) -> Option<f64> {
    let Some((sign, digits)) = zone.split_at_checked(1) else { return Some(0.0) };
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { "0" } else { minutes.trim_start_matches(':') };
    let offset = f64::from(hours.parse::<u8>().ok()?) + f64::from(minutes.parse::<u8>().ok()?) / 60.0;
    Some(if sign == "-" { -offset } else { offset })
}

/// The hours in `H:MM` or `H:MM:SS.s`, as sidereal times are often written. `AM` or `PM` may follow.
pub fn clock_hours(text: &str) -> Option<f64> {
    for (suffix, start) in [("AM", 0.0), ("am", 0.0), ("PM", 12.0), ("pm", 12.0)] {
        if let Some(clock) = text.strip_suffix(suffix) {
            return plain_clock_hours(clock.trim_end()).filter(|&hours| hours < 13.0).map(|hours| start + hours % 12.0);
        }
    }
    plain_clock_hours(text)
}

fn plain_clock_hours(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let (hours, minutes, seconds): (u16, u8, f64) = (hours.parse().ok()?, minutes.parse().ok()?, seconds.parse().ok()?);
    (minutes < 60 && (0.0..61.0).contains(&seconds))
        .then(|| f64::from(hours) + f64::from(minutes) / 60.0 + seconds / 3600.0)
}

impl fmt::Display for Utc {
    /// ISO 8601, to the millisecond.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Any scale but "UTC" has days of 86,400 s, as the parser does.
        let (year, month, day, [h, m, s, ms]) = ts::d2dtf("", 3, MJD_ZERO_JD, self.mjd).map_err(|_| fmt::Error)?;
        write!(formatter, "{year}-{month:02}-{day:02}T{h:02}:{m:02}:{s:02}.{ms:03}Z")
    }
}

impl TryFrom<String> for Utc {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl From<Utc> for String {
    fn from(time: Utc) -> Self {
        time.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        let expected = 57_637.0 + (22.0 + 9.0 / 60.0) / 24.0;
        for text in [
            "2016-09-06T22:09:00",
            "2016-09-06 22:09",
            "2016/9/6 22:09:00.000 UTC",
            "2016-09-06T22:09:00Z",
            "2016-09-07T06:09:00+08:00",
            "2016-09-06T18:39-0330",
            "2016:250:22:09:00",
        ] {
            assert!((text.parse::<Utc>().unwrap().mjd() - expected).abs() < 1e-10, "{text}");
        }
    }

    #[test]
    fn ambiguous_and_impossible_dates_are_refused() {
        for text in ["06/09/2016 22:09", "2015-02-29", "2015:366", "2016-09-06T25:00", "2016-09-06T10:61", "57637", ""]
        {
            assert!(text.parse::<Utc>().is_err(), "{text}");
        }
    }

    /// Example 12.a of Meeus, Astronomical Algorithms: 13h 10m 46.1351s at Greenwich.
    #[test]
    fn sidereal_time_matches_the_almanac() {
        let time: Utc = "1987-04-10".parse().unwrap();
        let expected = clock_hours("13:10:46.1351").unwrap();
        assert!((time.lst_hours(0.0) - expected).abs() * 3600.0 < 0.02);
        assert!((time.lst_hours(180.0) - (expected - 12.0)).abs() * 3600.0 < 0.02);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn printing_and_parsing_round_trip(mjd in 15_021.0..88_068.0) {
            let again: Utc = Utc::from_mjd(mjd).unwrap().to_string().parse().unwrap();
            prop_assert!((again.mjd() - mjd).abs() * 86_400.0 < 6e-4);
        }
    }
}
