//! Stokes I from whatever correlations a file holds.

use std::fmt;
use std::path::Path;

use ndarray::Array2;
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

/// One correlation's samples, row after row. A weight is not positive if its sample is flagged.
pub(crate) struct Hand {
    pub values: Vec<Complex32>,
    pub weights: Vec<f32>,
}

impl Hand {
    pub fn with_capacity(samples: usize) -> Self {
        Self { values: Vec::with_capacity(samples), weights: Vec::with_capacity(samples) }
    }
}

/// Which of a file's correlations make Stokes I.
#[derive(Clone, Debug)]
pub(crate) struct StokesI {
    /// One or two indices.
    hands: Vec<usize>,
    /// Whether they are products of feeds, and not Stokes I already.
    from_feeds: bool,
    scale: f32,
}

impl StokesI {
    /// Takes I itself, or else the mean of two parallel hands, or else one hand as if the sky were unpolarised.
    pub fn new(path: &Path, correlations: &[Correlation]) -> Result<Self, FormatError> {
        use Correlation::{I, LL, RR, XX, YY};
        let find = |wanted| correlations.iter().position(|&found| found == wanted);
        let pair = [[XX, YY], [RR, LL]].into_iter().find_map(|[a, b]| Some(vec![find(a)?, find(b)?]));
        let alone = |wanted| find(wanted).map(|index| vec![index]);
        let Some(hands) = alone(I).or(pair).or([XX, YY, RR, LL].into_iter().find_map(alone)) else {
            let cause = format!("Stokes I needs I, XX, YY, RR or LL, and the file holds only {correlations:?}");
            return Err(FormatError::invalid(path, cause));
        };
        Ok(Self { from_feeds: correlations[hands[0]] != I, hands, scale: 1.0 })
    }

    /// Follows pyuvdata's `pol_convention`, where `sum` means that I = XX + YY.
    pub fn with_convention(self, convention: Option<&str>) -> Self {
        let summed = self.from_feeds && convention.is_some_and(|name| name.eq_ignore_ascii_case("sum"));
        Self { scale: if summed { 2.0 } else { 1.0 }, ..self }
    }

    /// The indices of the correlations that [`block`](Self::block) needs.
    pub fn hands(&self) -> &[usize] {
        &self.hands
    }

    /// One flagged hand flags the pair, since the other alone holds Stokes Q or V.
    pub fn block(&self, rows: Vec<Row>, mut hands: Vec<Hand>) -> Block {
        let Hand { mut values, mut weights } = hands.swap_remove(0);
        if let Some(second) = hands.first() {
            values.iter_mut().zip(&second.values).for_each(|(value, other)| *value = 0.5 * (*value + other));
            for (weight, &other) in weights.iter_mut().zip(&second.weights) {
                let joint = 4.0 / (weight.recip() + other.recip());
                *weight = if (*weight > 0.0) & (other > 0.0) { joint } else { 0.0 };
            }
        }
        if self.scale != 1.0 {
            values.iter_mut().for_each(|value| *value *= self.scale);
            weights.iter_mut().for_each(|weight| *weight /= self.scale.powi(2));
        }
        let shape = (rows.len(), values.len() / rows.len());
        let whole = "each row has every channel";
        let values = Array2::from_shape_vec(shape, values).expect(whole);
        Block::new(rows, values, Array2::from_shape_vec(shape, weights).expect(whole))
    }
}
