//! All that describes an observation and its reduction.

use serde::{Deserialize, Serialize};
use spinflip_fourier::Window;
use spinflip_imaging::sources::SkyFitSettings;
use spinflip_pspec::images;
use spinflip_radio::cube::Field;
use spinflip_reion::{BoxSettings, Model};
use spinflip_tasks::check_range;

use crate::ObserveError;

/// The settings of the whole chain. Start from a [`Preset`](crate::Preset).
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The track, the band, the sky, the beam and the errors.
    pub observation: spinflip_sim::Settings,
    /// The 21-cm signal.
    pub signal: SignalSettings,
    /// The deep image and its catalogue.
    pub deep: DeepSettings,
    /// The cubes.
    pub cubes: CubeSettings,
}

/// The 21-cm light-cone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignalSettings {
    /// Pixels along the side of the light-cone, which is as wide as its box, or the cubes' field if that is wider.
    pub pixels: usize,
    /// The sources of reionisation.
    pub model: Model,
    /// The box.
    #[serde(rename = "box")]
    pub volume: BoxSettings,
}

/// The multi-frequency image in which sources are found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeepSettings {
    /// Pixels along a side.
    pub pixels: usize,
    /// The side of a pixel.
    pub cell_arcsec: f64,
    /// The most time steps that are imaged. They are spread evenly over the track.
    pub snapshots: usize,
    /// The sub-bands that give the spectral indices.
    pub sub_bands: usize,
    /// The full width at half maximum of the Gaussian taper.
    pub taper_arcsec: f64,
    /// Baselines this close to the edge of the uv grid are dropped.
    pub edge_taper_wavelengths: f64,
    /// The most amplitude that a source at the edge of the image loses to averaging over channels.
    pub averaging_loss: f64,
    /// The gridder's accuracy.
    pub accuracy: f64,
    /// Sources are catalogued, and subtracted, where the beam's power is at least this.
    pub beam_cut: f64,
    /// An image that would need more, with its visibilities, is refused.
    pub max_memory_gb: f64,
    /// How sources are found.
    pub sources: SkyFitSettings,
}

/// The naturally weighted images of each channel, and the cubes that are made of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CubeSettings {
    /// Pixels along a side.
    pub pixels: usize,
    /// The side of a pixel.
    pub cell_arcsec: f64,
    /// The side of the central field that the cubes keep.
    pub fov_deg: f64,
    /// The window over that field, along the radius.
    pub image_window: Window,
    /// The shortest baseline of the cubes, in wavelengths.
    pub umin: f64,
    /// Their longest.
    pub umax: f64,
    /// The most amplitude that a source at the edge of the inner sky loses to averaging over time.
    pub averaging_loss: f64,
    /// The gridder's accuracy. It works in double precision.
    pub accuracy: f64,
    /// Whether each kind of error gets a cube of its own.
    pub budget: bool,
}

fn field(pixels: usize, cell_arcsec: f64) -> Field {
    Field { pixels, pixel_rad: (cell_arcsec / 3600.0).to_radians() }
}

impl Settings {
    /// Refuses values of the chain's own settings that no array could satisfy.
    pub(crate) fn check(&self) -> Result<(), ObserveError> {
        let Self { observation, signal, deep, cubes } = self;
        let count = |name, value: usize, least: f64, most: f64| check_range(name, value as f64, least..=most);
        count("observation.track.steps", observation.track.steps, 2.0, 1e5)?;
        count("observation.band.channels", observation.band.channels, 2.0, 1024.0)?;
        count("signal.pixels", signal.pixels, 16.0, 2048.0)?;
        count("deep.pixels", deep.pixels, 64.0, 8192.0)?;
        count("deep.snapshots", deep.snapshots, 1.0, 1e5)?;
        count("deep.sub_bands", deep.sub_bands, 2.0, observation.band.channels.min(16) as f64)?;
        count("cubes.pixels", cubes.pixels, 16.0, 4096.0)?;
        check_range("deep.cell_arcsec", deep.cell_arcsec, 0.1..=3600.0)?;
        check_range("deep.taper_arcsec", deep.taper_arcsec, 0.0..=36_000.0)?;
        check_range("deep.edge_taper_wavelengths", deep.edge_taper_wavelengths, 0.0..=1e6)?;
        check_range("deep.averaging_loss", deep.averaging_loss, 0.0..=0.1)?;
        check_range("deep.beam_cut", deep.beam_cut, 1e-4..=1.0)?;
        check_range("deep.max_memory_gb", deep.max_memory_gb, 0.0..=1e6)?;
        check_range("cubes.cell_arcsec", cubes.cell_arcsec, 0.1..=3600.0)?;
        check_range("cubes.averaging_loss", cubes.averaging_loss, 0.0..=0.1)?;
        check_range("cubes.fov_deg", cubes.fov_deg, 0.01..=cubes.field().width_rad().to_degrees())?;
        check_range("cubes.umax", cubes.umax, cubes.umin..=0.5 / cubes.field().pixel_rad - cubes.margin())?;
        Ok(cubes.transform(1.0).check()?)
    }
}

impl DeepSettings {
    /// The image's geometry.
    pub fn field(&self) -> Field {
        field(self.pixels, self.cell_arcsec)
    }
}

impl CubeSettings {
    /// The images' geometry.
    pub fn field(&self) -> Field {
        field(self.pixels, self.cell_arcsec)
    }

    /// How far a baseline may lie outside the cubes, in wavelengths, and still enter them through the window.
    pub(crate) fn margin(&self) -> f64 {
        const CELLS: f64 = 3.0;
        CELLS / self.fov_deg.to_radians()
    }

    /// The step from images to cubes, for visibilities that each stand for `integration_s`.
    pub(crate) fn transform(&self, integration_s: f64) -> images::CubeSettings {
        let (umin, umax, fov_deg) = (Some(self.umin), Some(self.umax), Some(self.fov_deg));
        images::CubeSettings {
            image_window: self.image_window,
            integration_s: Some(integration_s),
            selection: spinflip_pspec::Settings { umin, umax, fov_deg, ..Default::default() },
            ..Default::default()
        }
    }
}
