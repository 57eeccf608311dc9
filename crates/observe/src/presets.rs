//! The paper's observation, and two smaller ones.

use serde::{Deserialize, Serialize};
use spinflip_fourier::Window;
use spinflip_imaging::sources::SkyFitSettings;
use spinflip_reion::{BoxSettings, Model};

use crate::{CubeSettings, DeepSettings, Settings, SignalSettings};

/// A size of observation. All have the paper's array, field, band and errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// A few snapshots of the brighter sources, in wider channels.
    Demo,
    /// The paper's sky, with a tenth of its time steps and smaller images.
    Quick,
    /// The paper's Tables 1 and 2.
    Paper,
}

impl Preset {
    /// The preset's settings.
    pub fn settings(self) -> Settings {
        let mut settings = Settings {
            observation: spinflip_sim::Settings::paper(),
            signal: SignalSettings::default(),
            deep: DeepSettings::default(),
            cubes: CubeSettings::default(),
        };
        let Settings { observation, signal, deep, cubes } = &mut settings;
        match self {
            Self::Paper => {}
            Self::Quick => {
                observation.track.steps = 144;
                (signal.pixels, signal.volume.cells, signal.volume.depth_cells) = (128, 256, Some(52));
                (deep.pixels, deep.cell_arcsec, deep.snapshots) = (1536, 20.0, 48);
                (cubes.pixels, cubes.cell_arcsec) = (128, 128.0);
            }
            Self::Demo => {
                observation.track.steps = 32;
                (observation.band.channels, observation.band.channel_khz) = (32, 250.0);
                (observation.sky.inner_min_jy, observation.sky.outer_min_jy) = (0.2, 20.0);
                (signal.pixels, signal.volume.side_mpc) = (64, 512.0);
                (signal.volume.cells, signal.volume.depth_cells) = (128, Some(40));
                (deep.pixels, deep.cell_arcsec, deep.taper_arcsec) = (512, 60.0, 180.0);
                (deep.snapshots, deep.sub_bands) = (24, 2);
                (cubes.pixels, cubes.cell_arcsec) = (64, 180.0);
            }
        }
        settings
    }
}

/// The paper's.
impl Default for SignalSettings {
    fn default() -> Self {
        let volume = BoxSettings::default();
        Self {
            pixels: 256,
            // The paper gives its signal's power and not its model. This escape fraction has that power.
            model: Model { log10_fesc10: -1.22, ..Model::default() },
            volume: BoxSettings { side_mpc: 742.0, cells: 320, depth_cells: Some(64), ..volume },
        }
    }
}

/// The paper's.
impl Default for DeepSettings {
    fn default() -> Self {
        Self {
            pixels: 2048,
            cell_arcsec: 16.0,
            snapshots: 96,
            sub_bands: 4,
            taper_arcsec: 60.0,
            edge_taper_wavelengths: 100.0,
            averaging_loss: 0.01,
            accuracy: 1e-5,
            beam_cut: 0.003,
            max_memory_gb: 8.0,
            sources: SkyFitSettings::default(),
        }
    }
}

/// The paper's.
impl Default for CubeSettings {
    fn default() -> Self {
        Self {
            pixels: 512,
            cell_arcsec: 32.0,
            fov_deg: 3.0,
            image_window: Window::Hann,
            umin: 50.0,
            umax: 250.0,
            averaging_loss: 0.02,
            accuracy: 1e-6,
            budget: false,
        }
    }
}
