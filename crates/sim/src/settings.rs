//! Everything that describes a simulated observation, apart from its layout.

use serde::{Deserialize, Serialize};
use spinflip_tasks::check_range;

use crate::{BeamSettings, GainSettings, IonosphereSettings, NoiseSettings, SimError, SkySettings, TrackSettings};

/// The settings of an observation. The defaults are the SKA-Low paper's, but for the number of time steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where the array points, and when.
    pub track: TrackSettings,
    /// The channels.
    pub band: BandSettings,
    /// The stations' response.
    pub beam: BeamSettings,
    /// The inner field and the outer sky.
    pub sky: SkySettings,
    /// Residual calibration errors.
    pub gains: GainSettings,
    /// The residual ionosphere.
    pub ionosphere: IonosphereSettings,
    /// Thermal noise.
    pub noise: NoiseSettings,
}

impl Settings {
    /// The paper's observation: 1440 steps of 10 s.
    pub fn paper() -> Self {
        Self { track: TrackSettings { steps: 1440, ..TrackSettings::default() }, ..Self::default() }
    }

    /// The same observation with no gain errors, ionosphere or noise.
    pub fn without_errors(mut self) -> Self {
        (self.gains.enabled, self.ionosphere.enabled, self.noise.enabled) = (false, false, false);
        self
    }
}

/// Adjacent channels of one width.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BandSettings {
    /// The centre of the first channel.
    pub start_mhz: f64,
    /// The number of channels.
    pub channels: usize,
    /// The width and the spacing of the channels.
    pub channel_khz: f64,
}

impl Default for BandSettings {
    fn default() -> Self {
        Self { start_mhz: 138.0, channels: 64, channel_khz: 125.0 }
    }
}

impl BandSettings {
    /// The centre of each channel.
    pub fn freq_hz(&self) -> Result<Vec<f64>, SimError> {
        check_range("band.start_mhz", self.start_mhz, 1.0..=1e5)?;
        check_range("band.channels", self.channels, 1..=16_384)?;
        check_range("band.channel_khz", self.channel_khz, 0.001..=1e5)?;
        Ok((0..self.channels).map(|channel| self.start_mhz * 1e6 + channel as f64 * self.channel_khz * 1e3).collect())
    }
}
