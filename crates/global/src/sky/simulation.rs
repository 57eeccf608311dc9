//! A whole simulated observation, from its settings.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use spinflip_radio::spectra::Spectra;
use spinflip_tasks::Monitor;

use super::{
    Mismodelling, ModelFiles, ModelSettings, Noise, Observation, PAPER_INDEX, Receiver, Schedule, SkyError, SkyModel,
    Systematic,
};
use crate::signal::Signal;

/// Everything that a simulation depends on but its seed. The default is the paper's night, with no systematic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationSettings {
    /// The whole sky's spectral index, where there is no index map.
    pub spectral_index: f64,
    /// The 21-cm signal.
    pub signal: Signal,
    /// The systematics, which are added together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub systematics: Vec<Systematic>,
    /// The sky, the beam and the site.
    pub model: ModelSettings,
    /// The times and channels.
    pub schedule: Schedule,
    /// The noise.
    pub noise: Noise,
    /// Efficiency, mismatch and gain.
    pub receiver: Receiver,
    /// Errors of the map and the beam.
    pub mismodelling: Mismodelling,
}

impl Default for SimulationSettings {
    fn default() -> Self {
        Self {
            spectral_index: PAPER_INDEX,
            signal: Signal::default(),
            systematics: Vec::new(),
            model: ModelSettings::default(),
            schedule: Schedule::default(),
            noise: Noise::default(),
            receiver: Receiver::default(),
            mismodelling: Mismodelling::default(),
        }
    }
}

/// Simulated data, with what went into them.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The data.
    pub data: Spectra,
    /// Their foreground and template.
    pub observation: Observation,
    /// Their signal.
    pub signal: Signal,
    /// The sum of their systematics, `[time, channel]`.
    pub systematic_k: Array2<f64>,
    /// The local sidereal time of each spectrum.
    pub lst_hours: Vec<f64>,
}

impl SimulationSettings {
    /// The costly step alone: the foreground, its template and the receiver.
    pub fn observation(&self, files: ModelFiles, seed: u64, monitor: &dyn Monitor) -> Result<Observation, SkyError> {
        self.observe_sky(&SkyModel::new(&self.model, files)?, seed, monitor)
    }

    /// Simulates the observation, given what the files that the settings name hold.
    pub fn simulate(&self, files: ModelFiles, seed: u64, monitor: &dyn Monitor) -> Result<Simulation, SkyError> {
        self.signal.validate()?;
        self.noise.validate()?;
        self.systematics.iter().try_for_each(Systematic::validate)?;
        let model = SkyModel::new(&self.model, files)?;
        let observation = self.observe_sky(&model, seed, monitor)?;
        let systematic_k = observation.systematics_k(&self.systematics)?;
        let data = observation.observe(&self.signal, systematic_k.view(), &self.noise, seed)?;
        Ok(Simulation {
            lst_hours: model.lst_hours(data.grid())?,
            data,
            observation,
            signal: self.signal,
            systematic_k,
        })
    }

    fn observe_sky(&self, model: &SkyModel, seed: u64, monitor: &dyn Monitor) -> Result<Observation, SkyError> {
        let grid = self.schedule.grid(self.model.lst_start_h)?;
        let observation = model.observation(&grid, self.spectral_index, &self.mismodelling, seed, monitor)?;
        observation.with_widths(self.schedule.channel_mhz, self.schedule.bin_min).with_receiver(&self.receiver)
    }
}
