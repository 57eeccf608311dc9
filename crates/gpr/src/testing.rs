//! Small drawn cubes that the unit tests share.

use spinflip_pspec::Settings;

use crate::mock::MockSettings;
use crate::{Model, Night, Observation};

/// A quarter of the default cube's values, and a tenth of its cost.
pub fn small() -> MockSettings {
    MockSettings { channels: 32, channel_khz: 250.0, umax: 180.0, ..MockSettings::default() }
}

pub fn night(mock: &MockSettings, seed: u64) -> Night {
    let drawn = mock.draw(seed).unwrap();
    Night { data: drawn.data, noise: Some(drawn.noise) }
}

pub fn observe(night: Night) -> Observation {
    Observation::new(night, &Settings::default(), None).unwrap()
}

pub fn analytic() -> Model {
    Model::built_in("analytic").unwrap()
}

/// Parameters of the analytic model that are near those of the mocks.
pub fn analytic_theta(observation: &Observation) -> Vec<f64> {
    vec![0.64, 100.0, 0.36, 0.14, 0.034, 0.1 * observation.noise_level, 0.4, 1.0]
}
