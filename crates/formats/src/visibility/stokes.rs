//! Stokes I from whatever correlations a file holds.

use std::fmt;
use std::path::Path;

use ndarray::{Array2, Zip};
use num_complex::Complex32;
use spinflip_radio::visibility::{Block, Row};

use crate::FormatError;

/// A Stokes parameter, or the product of two circular or two linear feeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the field's own names")]
pub enum Correlation {
    I,
    Q,
    U,
    V,
    RR,
    LL,
    RL,
    LR,
    XX,
    YY,
    XY,
    YX,
}

impl Correlation {
    /// The correlation with this number in AIPS, UVFITS and UVH5.
    pub(crate) fn from_aips(code: i64) -> Option<Self> {
        use Correlation::{I, LL, LR, Q, RL, RR, U, V, XX, XY, YX, YY};
        match code {
            1..=4 => Some([I, Q, U, V][code as usize - 1]),
            -8..=-1 => Some([RR, LL, RL, LR, XX, YY, XY, YX][-code as usize - 1]),
            _ => None,
        }
    }

    /// The correlations with these AIPS numbers, or why there are none.
    pub(crate) fn all_from_aips(codes: impl IntoIterator<Item = f64>) -> Result<Vec<Self>, String> {
        let one = |code: f64| Self::from_aips(code.round() as i64).ok_or(format!("{code} is no known polarisation"));
        codes.into_iter().map(one).collect()
    }
}

impl fmt::Display for Correlation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// Which of a file's correlations make Stokes I.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StokesI {
    first: usize,
    second: Option<usize>,
    /// Whether they are products of feeds, and not Stokes I already.
    from_feeds: bool,
    scale: f32,
}

impl StokesI {
    /// Takes I itself, or else the mean of two parallel hands, or else one hand as if the sky were unpolarised.
    pub fn new(path: &Path, correlations: &[Correlation]) -> Result<Self, FormatError> {
        use Correlation::{I, LL, RR, XX, YY};
        let find = |wanted| correlations.iter().position(|&found| found == wanted);
        let pair = [[XX, YY], [RR, LL]].into_iter().find_map(|[a, b]| Some((find(a)?, Some(find(b)?))));
        let alone = |wanted| find(wanted).map(|index| (index, None));
        let Some((first, second)) = alone(I).or(pair).or([XX, YY, RR, LL].into_iter().find_map(alone)) else {
            let cause = format!("Stokes I needs I, XX, YY, RR or LL, and the file holds only {correlations:?}");
            return Err(FormatError::invalid(path, cause));
        };
        Ok(Self { first, second, from_feeds: correlations[first] != I, scale: 1.0 })
    }

    /// Follows pyuvdata's `pol_convention`, where `sum` means that I = XX + YY.
    pub fn with_convention(self, convention: Option<&str>) -> Self {
        let summed = self.from_feeds && convention.is_some_and(|name| name.eq_ignore_ascii_case("sum"));
        Self { scale: if summed { 2.0 } else { 1.0 }, ..self }
    }

    /// `sample` takes a row of the block, a channel and a correlation's index, and gives the value and its weight,
    /// which is not positive if it is flagged. One flagged hand flags the pair, since the other alone holds Stokes Q or V.
    pub fn block(
        self,
        rows: Vec<Row>,
        channels: usize,
        sample: impl Fn(usize, usize, usize) -> (Complex32, f32),
    ) -> Block {
        let shape = (rows.len(), channels);
        let (mut values, mut weights) = (Array2::zeros(shape), Array2::zeros(shape));
        Zip::indexed(&mut values).and(&mut weights).for_each(|(row, channel), value, weight| {
            let (mut mean, mut inverse_variance) = sample(row, channel, self.first);
            if let Some(second) = self.second {
                let (other, other_weight) = sample(row, channel, second);
                let good = inverse_variance > 0.0 && other_weight > 0.0;
                mean = 0.5 * (mean + other);
                inverse_variance = if good { 4.0 / (inverse_variance.recip() + other_weight.recip()) } else { 0.0 };
            }
            (*value, *weight) = (self.scale * mean, inverse_variance / self.scale.powi(2));
        });
        Block::new(rows, values, weights)
    }
}
