//! Bins of wavenumber, or of any other quantity.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// More bins than any spectrum has use for.
const MAX_BINS: usize = 100_000;

/// Adjacent bins, each closed on the left and open on the right. In settings they are the list of their edges, and
/// in text `a,b,c`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Bins {
    edges: Vec<f64>,
}

/// Edges that do not make bins.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BinsError {
    /// There is no bin, or there are too many.
    #[error("there must be from 1 to {MAX_BINS} bins, with one edge more than bins; found {0} bins")]
    Count(usize),
    /// Two neighbouring edges are out of order, or one is not finite.
    #[error("bin edges must be finite and increasing; found {0} then {1}")]
    Order(f64, f64),
    /// Logarithmic bins were asked to reach zero.
    #[error("logarithmic bins need positive edges; found {0}")]
    NotPositive(f64),
    /// Part of the text is no number.
    #[error("bin edges are numbers separated by commas; found `{0}`")]
    Text(String),
}

impl Bins {
    /// The bins between increasing `edges`.
    pub fn new(edges: Vec<f64>) -> Result<Self, BinsError> {
        check_count(edges.len().saturating_sub(1))?;
        match edges.windows(2).find(|pair| !(pair[0] < pair[1] && (pair[1] - pair[0]).is_finite())) {
            Some(pair) => Err(BinsError::Order(pair[0], pair[1])),
            None => Ok(Self { edges }),
        }
    }

    /// `count` bins of equal width from `low` to `high`.
    pub fn linear(low: f64, high: f64, count: usize) -> Result<Self, BinsError> {
        Self::spaced(low, high, count, |fraction| low + (high - low) * fraction)
    }

    /// `count` bins of equal ratio from `low` to `high`.
    pub fn logarithmic(low: f64, high: f64, count: usize) -> Result<Self, BinsError> {
        if low <= 0.0 {
            return Err(BinsError::NotPositive(low));
        }
        Self::spaced(low, high, count, |fraction| low * (high / low).powf(fraction))
    }

    fn spaced(low: f64, high: f64, count: usize, edge_at: impl Fn(f64) -> f64) -> Result<Self, BinsError> {
        check_count(count)?;
        Self::new(vec![low, high])?;
        Self::new((0..count).map(|index| edge_at(index as f64 / count as f64)).chain([high]).collect())
    }

    /// The edges, one more than the bins.
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The bin that holds `value`, if any does.
    #[inline]
    pub fn index(&self, value: f64) -> Option<usize> {
        self.edges.partition_point(|&edge| edge <= value).checked_sub(1).filter(|&bin| bin + 1 < self.edges.len())
    }

    /// The same bins in another unit, with each edge multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Result<Self, BinsError> {
        Self::new(self.edges.iter().map(|edge| edge * factor).collect())
    }
}

fn check_count(count: usize) -> Result<(), BinsError> {
    if (1..=MAX_BINS).contains(&count) { Ok(()) } else { Err(BinsError::Count(count)) }
}

impl TryFrom<Vec<f64>> for Bins {
    type Error = BinsError;

    fn try_from(edges: Vec<f64>) -> Result<Self, BinsError> {
        Self::new(edges)
    }
}

impl From<Bins> for Vec<f64> {
    fn from(bins: Bins) -> Self {
        bins.edges
    }
}

impl FromStr for Bins {
    type Err = BinsError;

    fn from_str(text: &str) -> Result<Self, BinsError> {
        let edge = |part: &str| part.trim().parse().map_err(|_| BinsError::Text(part.into()));
        Self::new(text.split(',').map(edge).collect::<Result<_, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_are_closed_on_the_left() {
        let bins: Bins = "1, 2,4".parse().unwrap();
        assert_eq!(bins, Bins::logarithmic(1.0, 4.0, 2).unwrap());
        let found = [0.9, 1.0, 2.0, 3.9, 4.0, f64::NAN].map(|value| bins.index(value));
        assert_eq!(found, [None, Some(0), Some(1), Some(1), None, None]);
    }

    #[test]
    fn bad_edges_are_refused_with_the_cause() {
        for (text, cause) in [("1", "0 bins"), ("1,3,2", "3 then 2"), ("1,inf", "inf"), ("1;2", "`1;2`")] {
            assert!(text.parse::<Bins>().unwrap_err().to_string().contains(cause), "{text}");
        }
        assert!(serde_json::from_str::<Bins>("[2, 1]").is_err());
        assert_eq!(Bins::logarithmic(0.0, 1.0, 3), Err(BinsError::NotPositive(0.0)));
        assert_eq!(Bins::linear(0.0, 1.0, usize::MAX), Err(BinsError::Count(usize::MAX)));
    }
}
