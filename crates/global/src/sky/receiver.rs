//! Radiation efficiency, impedance mismatch and receiver gain (eqs. 1 and 3).

use std::ops::RangeInclusive;

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};
use spinflip_radio::spectra::Grid;
use spinflip_tasks::check_range;

use super::error::SkyError;
use super::systematic::elapsed_fractions;

/// A quantity over frequency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or a list of [MHz, value] pairs")]
pub enum Curve {
    /// The same everywhere.
    Constant(f64),
    /// `[MHz, value]` pairs in increasing frequency that cover the band, joined by straight lines.
    Points(Vec<[f64; 2]>),
}

impl Curve {
    fn sample(
        &self,
        name: &'static str,
        range: RangeInclusive<f64>,
        freq_mhz: &[f64],
    ) -> Result<Array1<f64>, SkyError> {
        let points = match self {
            Self::Constant(value) => {
                check_range(name, *value, range)?;
                return Ok(Array1::from_elem(freq_mhz.len(), *value));
            }
            Self::Points(points) => points,
        };
        points.iter().try_for_each(|&[_, value]| check_range(name, value, range.clone()))?;
        let (low, high) = (freq_mhz[0], freq_mhz[freq_mhz.len() - 1]);
        let increases = points.iter().all(|point| point[0].is_finite()) && points.is_sorted_by(|a, b| a[0] < b[0]);
        if !(increases && points.len() > 1 && points[0][0] <= low && high <= points[points.len() - 1][0]) {
            let cause = format!("the points of `{name}` must increase in frequency and cover {low} to {high} MHz");
            return Err(SkyError::Settings(cause));
        }
        let value_at = |&freq: &f64| {
            let next = points.partition_point(|point| point[0] < freq).max(1);
            let ([left, from], [right, to]) = (points[next - 1], points[next]);
            from + (to - from) * (freq - left) / (right - left)
        };
        Ok(freq_mhz.iter().map(value_at).collect())
    }
}

/// The path from the sky to the recorded spectrum, T_system = G (η (1 − |Γ|²) T + N). The default is ideal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Receiver {
    /// The radiation efficiency, η.
    pub efficiency: Curve,
    /// The magnitude of the antenna's reflection coefficient, |Γ|.
    pub reflection: Curve,
    /// The power gain at the first time, G.
    pub gain: Curve,
    /// The fraction by which the gain changes, steadily, from the first time to the last. Calibration misses it.
    pub gain_drift: f64,
    /// Whether the data are divided by G η (1 − |Γ|²), as a fit expects.
    pub calibrate: bool,
}

impl Default for Receiver {
    fn default() -> Self {
        let (zero, one) = (Curve::Constant(0.0), Curve::Constant(1.0));
        Self { efficiency: one.clone(), reflection: zero, gain: one, gain_drift: 0.0, calibrate: true }
    }
}

/// A [`Receiver`] on a grid: the data are `output` × (`coupling` × T + N).
#[derive(Clone, Debug)]
pub(super) struct Response {
    /// η (1 − |Γ|²) in each channel.
    pub coupling: Array1<f64>,
    /// The gain, or what calibration leaves of it, `[time, channel]`.
    pub output: Array2<f64>,
}

impl Receiver {
    pub(super) fn response(&self, grid: &Grid) -> Result<Response, SkyError> {
        check_range("gain_drift", self.gain_drift, -0.9..=10.0)?;
        let efficiency = self.efficiency.sample("efficiency", 1e-6..=1.0, grid.freq_mhz())?;
        let reflection = self.reflection.sample("reflection", 0.0..=0.999_999, grid.freq_mhz())?;
        let gain = self.gain.sample("gain", 1e-12..=1e12, grid.freq_mhz())?;
        let coupling = efficiency * reflection.mapv(|magnitude| 1.0 - magnitude * magnitude);
        let steady = if self.calibrate { coupling.mapv(f64::recip) } else { gain };
        let drift: Vec<f64> = elapsed_fractions(grid).map(|elapsed| 1.0 + self.gain_drift * elapsed).collect();
        Ok(Response { coupling, output: Array2::from_shape_fn(grid.shape(), |(t, c)| drift[t] * steady[c]) })
    }
}
