//! The level and pattern of the noise, measured from differences between neighbouring cells.

use ndarray::{Array2, ArrayView2, Zip};

use super::NoiseModel;
use super::engine::separable_part;
use super::foreground::sum_of_squares;

/// The receiver temperatures that are tried when none is given.
const RECEIVERS_K: [f64; 10] = [0.0, 30.0, 60.0, 100.0, 150.0, 250.0, 400.0, 700.0, 1500.0, 4000.0];

/// Fewer differences than this say too little about the noise.
const FEWEST_DIFFERENCES: usize = 16;

/// The noise model that a fit uses.
pub(super) struct Noise {
    /// The data's weights, with the radiometer equation if it applies.
    pub weights: Array2<f64>,
    /// The receiver temperature, if it applies.
    pub receiver_k: Option<f64>,
    /// An estimate of the noise in a cell of weight 1.
    pub sigma_k: f64,
}

/// How well a set of weights describes the differences.
struct Scatter {
    sigma_k: f64,
    ln_likelihood: f64,
    count: usize,
}

impl Scatter {
    /// Differences in frequency, differenced again in time, leave almost nothing of a smooth systematic. The fourth
    /// leaves least, but needs longer runs of unflagged cells than the second.
    fn measure(residual_k: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> Self {
        let fourth = Self::through(&[1.0, -4.0, 6.0, -4.0, 1.0, -1.0, 4.0, -6.0, 4.0, -1.0], residual_k, weights);
        if 4 * fourth.count > residual_k.len() {
            return fourth;
        }
        Self::through(&[1.0, -2.0, 1.0, -1.0, 2.0, -1.0], residual_k, weights)
    }

    /// `stencil` covers two times, of which a single spectrum takes the first.
    fn through(stencil: &[f64], residual_k: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> Self {
        let window = (residual_k.nrows().min(2), stencil.len() / 2);
        let (mut squares, mut ln_variances, mut count) = (0.0, 0.0, 0);
        Zip::from(residual_k.windows(window)).and(weights.windows(window)).for_each(|values, weights| {
            let variance: f64 = weights.iter().zip(stencil).map(|(weight, factor)| factor * factor / weight).sum();
            if variance.is_finite() {
                squares +=
                    values.iter().zip(stencil).map(|(value, factor)| value * factor).sum::<f64>().powi(2) / variance;
                ln_variances += variance.ln();
                count += 1;
            }
        });
        if count < FEWEST_DIFFERENCES {
            let variance =
                sum_of_squares(residual_k, weights) / weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
            return Self { sigma_k: variance.sqrt(), ln_likelihood: 0.0, count: 0 };
        }
        let variance = squares / count as f64;
        Self { sigma_k: variance.sqrt(), ln_likelihood: -0.5 * (count as f64 * variance.ln() + ln_variances), count }
    }
}

impl Noise {
    /// Chooses the noise model. `sky_k` is a smooth model of the data, and `residual_k` what it leaves.
    pub fn measure(
        (model, receiver_k): (NoiseModel, Option<f64>),
        sky_k: ArrayView2<'_, f64>,
        residual_k: ArrayView2<'_, f64>,
        weights: ArrayView2<'_, f64>,
    ) -> Self {
        let constant = Scatter::measure(residual_k, weights);
        let constant_noise = Self { weights: weights.to_owned(), receiver_k: None, sigma_k: constant.sigma_k };
        if model == NoiseModel::Constant {
            return constant_noise;
        }
        let with_receiver = |receiver_k: f64| {
            let weights = radiometer_factor(sky_k, receiver_k) * weights;
            let scatter = Scatter::measure(residual_k, weights.view());
            (scatter.ln_likelihood, Self { weights, receiver_k: Some(receiver_k), sigma_k: scatter.sigma_k })
        };
        let candidates = receiver_k.as_ref().map_or(&RECEIVERS_K[..], std::slice::from_ref);
        let best = candidates
            .iter()
            .copied()
            .map(with_receiver)
            .reduce(|best, next| if next.0 > best.0 { next } else { best });
        let (ln_likelihood, radiometer) = best.expect("there is a candidate");
        // One spectrum's differences keep the signal's edges and any ripple, so they must speak much more clearly.
        let gain_per_difference = if residual_k.nrows() > 1 { 0.03 } else { 0.4 };
        let is_clear = ln_likelihood - constant.ln_likelihood > (gain_per_difference * constant.count as f64).max(15.0);
        if model == NoiseModel::Radiometer || receiver_k.is_some() || is_clear { radiometer } else { constant_noise }
    }
}

/// The inverse square of the system temperature, relative to its geometric mean.
fn radiometer_factor(sky_k: ArrayView2<'_, f64>, receiver_k: f64) -> Array2<f64> {
    // A model may dip below the CMB where it is extrapolated into flagged cells.
    let system_k = sky_k.mapv(|sky_k| sky_k.max(1.0) + receiver_k);
    let typical_k = (system_k.ln().sum() / system_k.len() as f64).exp();
    simplified((system_k / typical_k).pow2().view()).recip()
}

/// The product of a time factor and a channel factor that is within 10% rms of `weights`, or else `weights`.
///
/// Such weights are many times faster to fit, and the change costs under 1% of the precision.
pub(super) fn simplified(weights: ArrayView2<'_, f64>) -> Array2<f64> {
    let product = separable_part(weights);
    let is_close = (&weights / &product).ln().pow2().sum() < 0.01 * weights.len() as f64;
    if is_close { product } else { weights.to_owned() }
}
