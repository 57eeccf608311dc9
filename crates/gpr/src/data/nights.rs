//! Several nights as their weighted mean and the differences between them.
//!
//! The mean holds the sky and the differences hold none. Their noise is uncorrelated, so each is a set of ordinary
//! columns, and any number of nights costs twice one night.

use ndarray::{Array1, Array2, Axis};
use num_complex::Complex64;
use spinflip_radio::cube::Cube;

use crate::GprError;

/// One night's data, and an independent draw of its noise, such as a time difference or Stokes V.
#[derive(Clone, Debug)]
pub struct Night {
    /// The cube to fit.
    pub data: Cube,
    /// Without it, the noise is estimated from differences between the data's channels.
    pub noise: Option<Cube>,
}

/// A night, a mean of nights or a difference, by channel and cell.
#[derive(Clone)]
pub(crate) struct Layer {
    pub values: Array2<Complex64>,
    /// The variance of the noise in each real or imaginary part.
    pub noise: Array2<f64>,
    /// Each cell's mean of `noise`.
    pub level: Array1<f64>,
    /// Each cell's variance from a term that has unit variance and is independent in each night.
    pub nightly: Array1<f64>,
}

impl Layer {
    pub(super) fn new(values: Array2<Complex64>, noise: Array2<f64>, nightly: Array1<f64>) -> Self {
        let level = noise.mean_axis(Axis(0)).expect("a cube has channels");
        Self { values, noise, level, nightly }
    }

    /// `own × self + theirs × other`, with a pair of factors for each cell.
    fn mix(&self, own: &Array1<f64>, other: &Self, theirs: &Array1<f64>) -> Self {
        let (own_squared, theirs_squared) = (own.pow2(), theirs.pow2());
        Self::new(
            &self.values * own + &other.values * theirs,
            &self.noise * &own_squared + &other.noise * &theirs_squared,
            &self.nightly * own_squared + &other.nightly * theirs_squared,
        )
    }
}

/// Refuses a night that repeats another, or that lacks the first one's bright sky.
pub(super) fn check_one_sky(nights: &[Layer]) -> Result<(), GprError> {
    let product = |a: &Layer, b: &Layer| a.values.iter().zip(&b.values).map(|(a, b)| (a * b.conj()).re).sum::<f64>();
    let is_bright = |night: &Layer| product(night, night) > 200.0 * night.noise.sum();
    for (index, night) in nights.iter().enumerate().skip(1) {
        let first = &nights[0];
        let correlation = product(first, night) / (product(first, first).sqrt() * product(night, night).sqrt());
        let cause = match nights[..index].iter().position(|earlier| earlier.values == night.values) {
            Some(earlier) => format!("is the same cube as night {}", earlier + 1),
            None if correlation < 0.2 && (is_bright(first) || is_bright(night)) => {
                format!(
                    "does not show the sky of night 1 (their correlation is {correlation:.2}); a noise cube goes after --noise"
                )
            }
            None => continue,
        };
        return Err(GprError::Data(format!("night {} {cause}", index + 1)));
    }
    Ok(())
}

/// The inverse-variance mean of `nights`, then each later night's difference from the mean of those before it.
pub(super) fn mean_and_differences(nights: Vec<Layer>) -> Vec<Layer> {
    let mut layers: Vec<Layer> = Vec::new();
    for night in nights {
        let Some(mean) = layers.first() else {
            layers.push(night);
            continue;
        };
        let unit = (&mean.nightly + 1.0).sqrt().recip();
        let share = &mean.level / (&mean.level + &night.level);
        let (difference, mean) = (mean.mix(&-&unit, &night, &unit), mean.mix(&(1.0 - &share), &night, &share));
        layers[0] = mean;
        layers.push(difference);
    }
    layers
}
