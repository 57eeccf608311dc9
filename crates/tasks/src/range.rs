//! The check that a job's setting lies in its range.

use std::fmt::Display;
use std::ops::RangeInclusive;

/// A setting outside its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` must be {expected}; found {found}")]
pub struct OutOfRange {
    /// The setting's key.
    pub name: &'static str,
    /// What it may be.
    pub expected: String,
    /// What it is.
    pub found: String,
}

/// Refuses a setting that is given and is not in `range`. NaN is in none, and `f64::MAX` stands for no upper end.
pub fn check_range<T: PartialOrd + Display>(
    name: &'static str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Result<(), OutOfRange> {
    let Some(found) = value.into().filter(|value| !range.contains(value)) else { return Ok(()) };
    let (low, high) = (range.start(), range.end().to_string());
    let expected =
        if high == f64::MAX.to_string() { format!("at least {low}") } else { format!("from {low} to {high}") };
    Err(OutOfRange { name, expected, found: found.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_inside_and_nan_is_not() {
        assert_eq!([check_range("bins", 1, 1..=8), check_range("bins", 8, 1..=8)], [Ok(()), Ok(())]);
        assert_eq!(check_range("gain", None, 0.0..=1.0), Ok(()));
        assert_eq!(check_range("bins", 9, 1..=8).unwrap_err().to_string(), "`bins` must be from 1 to 8; found 9");
        let message = check_range("gain", f64::NAN, 0.0..=f64::MAX).unwrap_err().to_string();
        assert_eq!(message, "`gain` must be at least 0; found NaN");
    }
}
