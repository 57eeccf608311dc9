//! Gaussian noise, independent between cells.

use serde::{Deserialize, Serialize};
use spinflip_tasks::check_range;

use super::error::SkyError;

/// What sets the noise's level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoiseKind {
    /// The same in every cell (eq. 7).
    White,
    /// The radiometer equation: (antenna + receiver temperature) / √(channel width × integration time).
    Radiometer,
}

/// The noise at the receiver's input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Noise {
    /// What sets its level.
    pub kind: NoiseKind,
    /// The standard deviation of white noise; 0 for none.
    pub sigma_k: f64,
    /// The receiver's noise temperature, for radiometer noise.
    pub receiver_k: f64,
    /// The time on the sky in each bin, for radiometer noise; the bin's whole length if not given.
    pub integration_s: Option<f64>,
}

impl Default for Noise {
    /// White noise of 0.025 K, which the paper's results imply although its text says 0.1 K.
    fn default() -> Self {
        Self { kind: NoiseKind::White, sigma_k: 0.025, receiver_k: 300.0, integration_s: None }
    }
}

impl Noise {
    /// White noise of this standard deviation.
    pub fn white(sigma_k: f64) -> Self {
        Self { sigma_k, ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<(), SkyError> {
        check_range("sigma_k", self.sigma_k, 0.0..=1e6)?;
        check_range("receiver_k", self.receiver_k, 0.0..=1e6)?;
        Ok(check_range("integration_s", self.integration_s, 1e-6..=1e10)?)
    }

    /// The standard deviation in a cell that `input_k` reaches.
    pub(super) fn sigma_k(&self, input_k: f64, channel_mhz: f64, bin_min: f64) -> f64 {
        match self.kind {
            NoiseKind::White => self.sigma_k,
            NoiseKind::Radiometer => {
                (input_k + self.receiver_k) / (channel_mhz * 1e6 * self.integration_s.unwrap_or(60.0 * bin_min)).sqrt()
            }
        }
    }
}
