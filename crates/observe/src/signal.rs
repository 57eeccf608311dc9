//! The 21-cm light-cone, as the array sees it.

use ndarray::{Array2, Axis};
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Field;
use spinflip_reion::{LightCone, LightConeSettings, ReionError, SkyCube, SkySettings, check_memory};
use spinflip_tasks::Monitor;

use crate::{Observation, ObserveError};

impl Observation {
    /// Simulates the light-cone of the settings, in this observation's channels.
    pub fn light_cone(&self, monitor: &dyn Monitor) -> Result<SkyCube, ObserveError> {
        let (cone, _) = LightCone::simulate(&self.cone_settings(), self.seed, monitor)?;
        Ok(self.view(&cone)?)
    }

    /// Any light-cone in this observation's channels. One that is narrower than the cubes' field is tiled.
    pub fn view(&self, cone: &LightCone) -> Result<SkyCube, ReionError> {
        let LightConeSettings { sky, volume, .. } = self.cone_settings();
        let whole = cone.resample(&sky, volume.max_memory_gb)?;
        let fov_deg = self.settings.cubes.fov_deg;
        if field_of(&whole).width_rad().to_degrees() >= fov_deg {
            return Ok(whole);
        }
        cone.resample(&SkySettings { fov_deg: Some(fov_deg), ..sky }, volume.max_memory_gb)
    }

    pub(crate) fn check_signal(&self) -> Result<(), ObserveError> {
        let settings = self.cone_settings();
        settings.model.check()?;
        settings.redshift_range()?;
        Ok(check_memory(settings.volume.memory_bytes()?, settings.volume.max_memory_gb)?)
    }

    fn cone_settings(&self) -> LightConeSettings {
        let (band, signal) = (self.settings.observation.band, &self.settings.signal);
        let edge_mhz = |channels: f64| band.start_mhz + (channels - 0.5) * band.channel_khz / 1e3;
        let sky = SkySettings {
            freq_range_mhz: Some([0.0, band.channels as f64].map(edge_mhz)),
            channel_khz: band.channel_khz,
            pixels: Some(signal.pixels),
            ..SkySettings::default()
        };
        LightConeSettings { sky, model: signal.model, volume: signal.volume.clone() }
    }
}

pub(crate) fn field_of(signal: &SkyCube) -> Field {
    Field { pixels: signal.brightness_mk.dim().1, pixel_rad: signal.pixel_rad }
}

/// One channel through the beam, in Jy/pixel. Its mean is removed: the real sky has no edge to make fringes of it.
pub(crate) fn apparent_jy(signal: &SkyCube, channel: usize, beam: &Beam) -> Array2<f64> {
    let (field, freq_hz) = (field_of(signal), signal.freq_hz[channel]);
    let brightness_mk = signal.brightness_mk.index_axis(Axis(0), channel).mapv(f64::from);
    let mean_mk = brightness_mk.sum() / brightness_mk.len() as f64;
    let jansky_per_mk = 1e-3 / field.kelvin_per_jansky(freq_hz) / brightness_mk.len() as f64;
    Array2::from_shape_fn(brightness_mk.dim(), |(row, column)| {
        let gain = beam.gain(field.offset_rad(column), field.offset_rad(row), freq_hz);
        (brightness_mk[[row, column]] - mean_mk) * jansky_per_mk * gain
    })
}
