//! The Earth's measured rotation.
//!
//! Taking UT1 to equal UTC would move the uvw of a 74 km baseline by up to 5 m, which other programs notice.

use spinflip_radio::time::{MJD_ZERO_JD, Utc};

const TABLE: &str = include_str!("../../assets/ut1-minus-tai.txt");
const FIRST_MJD: f64 = 51_540.0;
const STEP_DAYS: f64 = 20.0;

/// UT1 − UTC to 5 ms, or 0 outside the table.
pub fn ut1_minus_utc_s(time: Utc) -> f64 {
    let look_up = || {
        let place = Some((time.mjd() - FIRST_MJD) / STEP_DAYS).filter(|&place| place >= 0.0)?;
        let mut entries = TABLE.lines().skip(1).flat_map(str::split_whitespace).skip(place as usize);
        let mut next_s = || entries.next()?.parse().ok().map(|ms: f64| ms / 1e3);
        let (before_s, after_s) = (next_s()?, next_s()?);
        let (year, month, day, fraction) = sofars::cal::jd2cal(MJD_ZERO_JD, time.mjd()).ok()?;
        Some(before_s + place.fract() * (after_s - before_s) + sofars::ts::dat(year, month, day, fraction).ok()?)
    };
    look_up().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_the_daily_values_on_both_sides_of_a_leap_second() {
        for (date, expected_s) in
            [("2021-09-21T16:00", -0.1093), ("2016-12-31", -0.4078), ("2017-01-01", 0.5913), ("2099-01-01", 0.0)]
        {
            assert!((ut1_minus_utc_s(date.parse().unwrap()) - expected_s).abs() < 5e-3, "{date}");
        }
    }
}
