//! The smooth curve through the band powers. It sets the weights, the errors and the shape inside each band.
//!
//! Weights that followed each band's own estimate would give low estimates small errors, and could not be negative.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::linear::invert;

const PIVOT_K: f64 = 0.3;
/// Mean and standard deviation of `d ln Δ² / d ln k` at the pivot, before the data are seen.
const SLOPE_PRIOR: (f64, f64) = (0.7, 1.0);
/// The same for the coefficient of `ln² k`.
const CURVATURE_PRIOR: (f64, f64) = (0.0, 0.2);
/// The slopes with which the curve may go on beyond the bands. At 3 it would be white noise.
const END_SLOPES: (f64, f64) = (-1.0, 2.0);
/// No band is expected to lie closer to the curve than this fraction.
const ROUGHNESS: f64 = 0.1;

/// `Δ² = amplitude × exp(slope x + curvature x²)` with `x = ln(k / 0.3)`, continued by power laws.
#[derive(Clone, Copy)]
pub(super) struct Trend {
    pub amplitude: f64,
    pub amplitude_error: f64,
    slope: f64,
    curvature: f64,
    range: (f64, f64),
}

impl Trend {
    /// The curve of unit amplitude that is assumed before any band is measured.
    pub const FIRST: Self = Self {
        amplitude: 1.0,
        amplitude_error: 0.0,
        slope: SLOPE_PRIOR.0,
        curvature: CURVATURE_PRIOR.0,
        range: (0.0, 0.0),
    };

    /// The posterior mean shape for band powers at ascending `k`, with the best amplitude that is not negative.
    pub fn fit(k: &[f64], powers: ArrayView1<'_, f64>, covariance: ArrayView2<'_, f64>) -> Option<Self> {
        let roughness = Array2::from_diag(&powers.mapv(|power| (ROUGHNESS * power).powi(2)));
        let precision = invert((roughness + covariance).view())?;
        let range = ((k.first()? / PIVOT_K).ln(), (k.last()? / PIVOT_K).ln());
        let with_shape = |slope: f64, curvature: f64| {
            let unit = Self { slope, curvature, range, ..Self::FIRST };
            let shape: Array1<f64> = k.iter().map(|&k| unit.shape(k)).collect();
            let weights = precision.dot(&shape);
            let information = weights.dot(&shape);
            Self {
                amplitude: (weights.dot(&powers) / information).max(0.0),
                amplitude_error: information.sqrt().recip(),
                ..unit
            }
        };

        let deviates = || (-12..=12).map(|step| f64::from(step) / 4.0);
        let trials: Vec<(Self, f64)> = deviates()
            .flat_map(|a| deviates().step_by(2).map(move |b| (a, b)))
            .map(|(a, b)| {
                let trial = with_shape(SLOPE_PRIOR.0 + a * SLOPE_PRIOR.1, CURVATURE_PRIOR.0 + b * CURVATURE_PRIOR.1);
                (trial, 0.5 * ((trial.amplitude / trial.amplitude_error).powi(2) - a * a - b * b))
            })
            .collect();
        let peak = trials.iter().map(|trial| trial.1).fold(f64::MIN, f64::max);
        let sum = |value: fn(&Self) -> f64| -> f64 {
            trials.iter().map(|(trial, ln_weight)| value(trial) * (ln_weight - peak).exp()).sum()
        };
        Some(with_shape(sum(|trial| trial.slope) / sum(|_| 1.0), sum(|trial| trial.curvature) / sum(|_| 1.0)))
    }

    /// The same shape at zero amplitude.
    pub fn without_power(self) -> Self {
        Self { amplitude: 0.0, ..self }
    }

    /// The curve at unit amplitude.
    pub fn shape(&self, k: f64) -> f64 {
        let x = (k / PIVOT_K).ln();
        let inside = x.clamp(self.range.0, self.range.1);
        let end_slope = (self.slope + 2.0 * self.curvature * inside).clamp(END_SLOPES.0, END_SLOPES.1);
        (self.slope * inside + self.curvature * inside * inside + end_slope * (x - inside)).exp()
    }

    /// The power to assume in a band: the curve, moved towards `estimate` as far as that differs by over 2 `error`.
    pub fn assumed(&self, k: f64, estimate: f64, error: f64) -> f64 {
        let smooth = self.amplitude * self.shape(k);
        let kept = (1.0 - (2.0 * error / (estimate - smooth)).powi(2)).max(0.0);
        (smooth + kept * (estimate - smooth)).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const K: [f64; 5] = [0.1, 0.17, 0.3, 0.5, 0.9];

    #[test]
    fn well_measured_bands_give_their_own_curve() {
        let truth = |k: f64| 5.0 * (k / PIVOT_K).powf(1.6);
        let powers = ndarray::arr1(&K.map(truth));
        let covariance = Array2::from_diag(&(0.01 * &powers).pow2());
        let trend = Trend::fit(&K, powers.view(), covariance.view()).unwrap();
        for k in [0.12, 0.4, 1.2] {
            assert!((trend.amplitude * trend.shape(k) / truth(k) - 1.0).abs() < 0.1, "{k}");
        }
    }

    #[test]
    fn negative_bands_leave_no_power_and_the_first_shape() {
        let trend = Trend::fit(&K, ndarray::aview1(&[-1.0; 5]), Array2::eye(5).view()).unwrap();
        assert_eq!((trend.amplitude, trend.assumed(0.3, -5.0, 1.0), trend.assumed(0.3, 1.9, 1.0)), (0.0, 0.0, 0.0));
        assert!((trend.slope - SLOPE_PRIOR.0).abs() < 1e-9 && trend.assumed(0.3, 20.0, 1.0) > 19.0);
    }
}
