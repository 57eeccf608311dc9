//! The 21-cm light-cone, as the array sees it.

use ndarray::{Array2, Axis};
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Field;
use spinflip_reion::{LightCone, LightConeSettings, SkyCube, SkySettings, check_memory};
use spinflip_tasks::{Monitor, check_range};

use crate::{Observation, ObserveError};

impl Observation {
    /// Simulates the light-cone of the settings, in this observation's channels.
    pub fn light_cone(&self, monitor: &dyn Monitor) -> Result<SkyCube, ObserveError> {
        let (cone, _) = LightCone::simulate(&self.cone_settings(), self.seed, monitor)?;
        self.view(&cone)
    }

    /// Any light-cone in this observation's channels. One that is narrower than the cubes' field is tiled.
    pub fn view(&self, cone: &LightCone) -> Result<SkyCube, ObserveError> {
        let LightConeSettings { sky, volume, .. } = self.cone_settings();
        let (mut signal, fov_deg) = (cone.resample(&sky, volume.max_memory_gb)?, self.settings.cubes.fov_deg);
        if field_of(&signal).width_rad().to_degrees() < fov_deg {
            signal = cone.resample(&SkySettings { fov_deg: Some(fov_deg), ..sky }, volume.max_memory_gb)?;
        }
        self.check_signal_field(field_of(&signal))?;
        Ok(signal)
    }

    pub(crate) fn check_signal(&self) -> Result<(), ObserveError> {
        let settings = self.cone_settings();
        settings.model.check()?;
        check_memory(settings.volume.history_bytes()?, settings.volume.max_memory_gb)?;
        let [_, farthest] = settings.redshift_range()?;
        let box_rad = settings.volume.side_mpc / settings.volume.cosmology.comoving_distance_mpc(farthest);
        let pixels = self.settings.signal.pixels;
        let pixel_rad = box_rad.max(self.settings.cubes.fov_deg.to_radians()) / pixels as f64;
        self.check_signal_field(Field { pixels, pixel_rad })
    }

    /// The light-cone needs a pixel for each half of the finest fringe, with a tenth to spare for the band's width.
    pub(crate) fn check_signal_field(&self, field: Field) -> Result<(), ObserveError> {
        let least = 2.2 * field.width_rad() * (self.settings.cubes.umax + self.settings.cubes.margin());
        Ok(check_range("signal.pixels", field.pixels as f64, least.ceil()..=f64::MAX)?)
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
