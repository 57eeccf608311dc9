//! Which sky, beam and site a model is made of.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spinflip_radio::antenna::TabulatedBeam;
use spinflip_radio::coords::Site;
use spinflip_radio::sky_map::{SkyFrame, SkyMap};

/// The number of spectral-index regions where there is an index map and no number is given.
pub const DEFAULT_REGIONS: usize = 25;
const SYNTHETIC: &str = "synthetic";
const DIPOLE: &str = "dipole";

/// The sky, the beam and the site. The defaults need no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// `synthetic`, or a HEALPix FITS map of brightness temperature.
    pub sky: PathBuf,
    /// The map's frequency; if not given, that which its file states, or 230 MHz.
    pub sky_mhz: Option<f64>,
    /// Whether the map holds the CMB, which is then taken out before the map is scaled (eq. 9).
    pub sky_has_cmb: bool,
    /// The frame of maps whose header names none.
    pub sky_frame: Option<SkyFrame>,
    /// `synthetic`, or a HEALPix FITS map of spectral indices β, with T ∝ ν^−β.
    pub index_map: Option<PathBuf>,
    /// The number of equal intervals of index that split the sky: [`DEFAULT_REGIONS`] with an index map, else 1.
    pub regions: Option<usize>,
    /// `dipole`, or a file with a tabulated beam.
    pub beam: PathBuf,
    /// The dipole's height above its ground plane.
    pub dipole_height_m: f64,
    /// Where the dipole's axis, or a table's azimuth 0, points: from north through east.
    pub beam_azimuth_deg: f64,
    /// Where the antenna stands.
    pub site: Site,
    /// The local sidereal time at minute 0, for times that are given in minutes.
    pub lst_start_h: f64,
    /// Each spectrum is the mean over this span about its time (eq. 2); 0 takes a snapshot.
    pub average_min: f64,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            sky: SYNTHETIC.into(),
            sky_mhz: None,
            sky_has_cmb: true,
            sky_frame: None,
            index_map: None,
            regions: None,
            beam: DIPOLE.into(),
            dipole_height_m: 0.7,
            beam_azimuth_deg: 0.0,
            site: Site::REACH,
            lst_start_h: 7.0,
            average_min: 0.0,
        }
    }
}

impl ModelSettings {
    /// The file of the sky map, unless it is built in.
    pub fn sky_file(&self) -> Option<&Path> {
        file_unless(&self.sky, SYNTHETIC)
    }

    /// The file of the index map, unless there is none or it is built in.
    pub fn index_file(&self) -> Option<&Path> {
        file_unless(self.index_map.as_deref()?, SYNTHETIC)
    }

    /// The file of the beam, unless it is built in.
    pub fn beam_file(&self) -> Option<&Path> {
        file_unless(&self.beam, DIPOLE)
    }

    /// Every path that names a file.
    pub fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        let paths =
            [(Some(&mut self.sky), SYNTHETIC), (self.index_map.as_mut(), SYNTHETIC), (Some(&mut self.beam), DIPOLE)];
        paths
            .into_iter()
            .filter_map(|(path, built_in)| path.filter(|path| file_unless(path, built_in).is_some()))
            .collect()
    }
}

fn file_unless<'a>(path: &'a Path, built_in: &str) -> Option<&'a Path> {
    (!path.as_os_str().eq_ignore_ascii_case(built_in)).then_some(path)
}

/// What the files that [`ModelSettings`] names hold. Each that is given takes the place of the built-in one.
#[derive(Clone, Debug, Default)]
pub struct ModelFiles {
    /// Brightness temperatures, in kelvin.
    pub sky: Option<SkyMap>,
    /// The frequency that the sky's file states, which [`ModelSettings::sky_mhz`] overrides.
    pub sky_mhz: Option<f64>,
    /// Spectral indices. Its resolution, order and frame may differ from the sky's.
    pub index_map: Option<SkyMap>,
    /// The beam.
    pub beam: Option<TabulatedBeam>,
}
