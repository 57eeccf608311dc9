//! An instrument and the sky that it sees.

use std::sync::Arc;

use spinflip_imaging::Gridder;
use spinflip_radio::beam::{Beam, BeamMap};
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::cube::Field;
use spinflip_radio::image::{Image, Unit};
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Source;
use spinflip_radio::visibility::Row;
use spinflip_sim::{Patches, Simulator, Sky};

use crate::{ObserveError, Settings};

/// An observation with its errors and its sky drawn. Its two jobs are [`DeepJob`](crate::DeepJob) and
/// [`CubeJob`](crate::CubeJob).
#[derive(Debug)]
pub struct Observation {
    pub(crate) settings: Settings,
    pub(crate) seed: u64,
    pub(crate) simulator: Simulator,
    pub(crate) patches: Patches,
    pub(crate) sky: Sky,
}

impl Observation {
    /// Checks the settings. Without `sources`, the sky is drawn from the source counts.
    pub fn new(
        layout: Layout,
        sources: Option<Vec<Source>>,
        settings: Settings,
        seed: u64,
    ) -> Result<Self, ObserveError> {
        settings.check()?;
        settings.deep.sources.check()?;
        let simulator = Simulator::new(layout, &settings.observation, seed)?;
        let patches = settings.observation.sky.patches(simulator.track().centre(), sources, seed)?;
        let sky = simulator.sky(patches.sources())?;
        let observation = Self { settings, seed, simulator, patches, sky };
        // What the second job would refuse is refused before the first is run.
        Gridder::new(observation.settings.cubes.field(), observation.settings.cubes.accuracy)?;
        observation.check_signal()?;
        observation.check_cube_baselines()?;
        Ok(observation)
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The instrument.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// The true sky.
    pub fn patches(&self) -> &Patches {
        &self.patches
    }

    pub(crate) fn freq_hz(&self) -> &[f64] {
        &self.simulator.header().freq_hz
    }

    /// A row's u and v in wavelengths, at the lowest frequency.
    pub(crate) fn shortest_uv(&self, row: &Row) -> [f64; 2] {
        [0, 1].map(|axis| row.uvw_m[axis] * self.freq_hz()[0] / SPEED_OF_LIGHT_M_S)
    }

    /// The beam's power over a field, averaged over some time steps.
    pub(crate) fn beam(&self, steps: &[usize], width_rad: f64, pixels: usize) -> Result<Beam, ObserveError> {
        // The spare pixels put the field's edges inside the map.
        let pixel_rad = width_rad / (pixels - 4) as f64;
        let planes = self.simulator.beam_images(steps, pixels, pixel_rad).mapv(f64::from);
        let map = BeamMap::new(planes, self.freq_hz().into(), pixel_rad, [(pixels / 2) as f64; 2])?;
        Ok(Beam::Map(Arc::new(map)))
    }

    /// An image in Jy/beam about the phase centre.
    pub(crate) fn image(&self, field: Field, pixels: ndarray::Array2<f64>, freq_hz: f64, width_hz: f64) -> Image {
        let centre = self.simulator.track().centre();
        Image {
            pixels,
            unit: Unit::JanskyPerBeam,
            pixel_rad: field.pixel_rad,
            ra_deg: centre.ra_rad.to_degrees(),
            dec_deg: centre.dec_rad.to_degrees(),
            freq_hz,
            channel_width_hz: width_hz,
            visibility_count: None,
        }
    }
}
