//! Light-cones: the HDF5 files that 21cmFAST 3 and 4 save, and FITS cubes in (deg, deg, MHz).

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use ndarray::{Array3, ArrayView3, Axis, Slice};

use crate::FormatError;
use crate::fits::{Header, Precision, write_image};
use crate::hdf5::{Attribute, Hdf5File};

const BRIGHTNESS: &str = "/lightcones/brightness_temp";
/// A light-cone from z = 5 to 35 in cells of 0.1 Mpc has 40,000.
const MAX_SLICES: usize = 1_000_000;

/// An open 21cmFAST light-cone, whose cells are read on demand. The buffer slices at either end are left out.
pub struct LightConeFile {
    file: Hdf5File,
    kept: Range<usize>,
    /// The cells across the sky, then the slices, of which the nearest is first.
    pub shape: [usize; 3],
    /// The comoving width of a cell, without h.
    pub cell_mpc: f64,
    /// Each slice's comoving distance beyond `origin_redshift`.
    pub distances_mpc: Vec<f64>,
    /// 0 where the file stores distances. Early releases of 21cmFAST 3 store only the first slice's redshift.
    pub origin_redshift: f64,
    /// H₀ over 100 km/s/Mpc. 21cmFAST's distances are those of Planck 2018 with this and the next two replaced.
    pub h: f64,
    /// The density of matter.
    pub omega_m: f64,
    /// The density of baryons.
    pub omega_b: f64,
}

/// Whether an HDF5 file is laid out as a 21cmFAST light-cone.
pub fn is_lightcone(file: &Hdf5File) -> bool {
    file.has_group("/lightcones")
}

impl LightConeFile {
    /// Reads the geometry and the cosmology.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let file = Hdf5File::open(path)?;
        if !is_lightcone(&file) {
            return Err(FormatError::invalid(path, "not a 21cmFAST light-cone: it has no group /lightcones"));
        }
        let stored = file.shape(BRIGHTNESS)?;
        let &[nx, ny, slices] = &stored[..] else {
            let cause = format!("its shape is {stored:?}; expected three axes, as a rectilinear light-cone has");
            return Err(file.error(BRIGHTNESS, cause));
        };
        let groups = if file.has_group("/InputParameters") {
            ["/InputParameters/simulation_options", "/InputParameters/cosmo_params"]
        } else {
            ["/user_params", "/cosmo_params"]
        };
        let (root, grid, cosmology) =
            (Numbers::of(&file, "/")?, Numbers::of(&file, groups[0])?, Numbers::of(&file, groups[1])?);
        check_finished(&file, &root)?;

        let cell_mpc = grid.require("BOX_LEN")? / grid.require("HII_DIM")?;
        let [near, far] =
            ["lowz_buffer_pixels", "highz_buffer_pixels"].map(|name| root.get(name).unwrap_or(0.0) as usize);
        let kept = near..slices.saturating_sub(far);
        if !(2..=MAX_SLICES).contains(&kept.len()) {
            return Err(file.error(BRIGHTNESS, format!("it has {} slices; expected 2 to {MAX_SLICES}", kept.len())));
        }
        let (distances_mpc, origin_redshift) =
            match ["/lightcone_distances", "/distances"].into_iter().find(|name| file.has_dataset(name)) {
                Some(name) if file.shape(name)? != [slices] => {
                    return Err(file.error(name, format!("expected one distance for each of the {slices} slices")));
                }
                Some(name) => (file.floats(name)?.into_iter().take(kept.end).skip(near).collect(), 0.0),
                None => (kept.clone().map(|slice| cell_mpc * slice as f64).collect(), root.require("redshift")?),
            };
        let (h, omega_m, omega_b) =
            (cosmology.require("hlittle")?, cosmology.require("OMm")?, cosmology.require("OMb")?);
        let shape = [nx, ny, kept.len()];
        Ok(Self { file, kept, shape, cell_mpc, distances_mpc, origin_redshift, h, omega_m, omega_b })
    }

    /// The brightness temperature.
    pub fn brightness_mk(&self) -> Result<Array3<f32>, FormatError> {
        let stored = self.file.floats(BRIGHTNESS)?;
        let kept = stored.slice_axis(Axis(2), Slice::from(self.kept.clone())).mapv(|value| value as f32);
        kept.into_dimensionality().map_err(|error| self.file.error(BRIGHTNESS, error))
    }
}

/// 21cmFAST writes the whole file first and fills it as it goes, so an interrupted run leaves slices of zeros.
fn check_finished(file: &Hdf5File, root: &Numbers) -> Result<(), FormatError> {
    let nodes = file.shape("/InputParameters/node_redshifts").ok().and_then(|shape| shape.first().copied());
    match (root.get("last_completed_node").map(|last| last + 1.0), nodes) {
        (Some(done), Some(nodes)) if done > 0.0 && done < nodes as f64 => {
            let cause = format!("the light-cone is unfinished: 21cmFAST stopped after {done} of {nodes} redshifts");
            Err(FormatError::invalid(file.path(), cause))
        }
        _ => Ok(()),
    }
}

/// The numeric attributes of one group.
struct Numbers<'a> {
    path: &'a Path,
    group: &'a str,
    attributes: BTreeMap<String, Attribute>,
}

impl<'a> Numbers<'a> {
    fn of(file: &'a Hdf5File, group: &'a str) -> Result<Self, FormatError> {
        Ok(Self { path: file.path(), group, attributes: file.attributes(group)? })
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.attributes.get(name)?.number()
    }

    fn require(&self, name: &str) -> Result<f64, FormatError> {
        self.get(name).filter(|value| value.is_finite() && *value > 0.0).ok_or_else(|| {
            let cause = format!("expected a positive number in the attribute `{name}`");
            FormatError::invalid_at(self.path, format!("group {}", self.group), cause)
        })
    }
}

/// Where a cube lies in the sky and in frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CubeAxes {
    /// Right ascension and declination of pixel `pixels / 2` of each sky axis.
    pub centre_deg: [f64; 2],
    /// The side of a pixel.
    pub pixel_rad: f64,
    /// The centre of the first channel.
    pub first_freq_hz: f64,
    /// The step from one channel to the next.
    pub channel_width_hz: f64,
}

/// Writes `brightness_mk[channel, row, column]` as FITS in the SIN projection, with east towards lower columns.
pub fn write_cube(path: &Path, brightness_mk: ArrayView3<'_, f32>, axes: &CubeAxes) -> Result<(), FormatError> {
    let ((_, rows, columns), pixel_deg) = (brightness_mk.dim(), axes.pixel_rad.to_degrees());
    let header = Header::new().with_text("BUNIT", "mK").with_text("BTYPE", "21-cm brightness temperature");
    // Exactly at the north pole, the default would turn the image half way round.
    let header = header.with_number("LONPOLE", 180.0).with_world_axes(&[
        ("RA---SIN", "deg", [(columns / 2 + 1) as f64, axes.centre_deg[0], -pixel_deg]),
        ("DEC--SIN", "deg", [(rows / 2 + 1) as f64, axes.centre_deg[1], pixel_deg]),
        ("FREQ", "MHz", [1.0, axes.first_freq_hz / 1e6, axes.channel_width_hz / 1e6]),
    ]);
    write_image(path, &header, brightness_mk.into_dyn(), Precision::Single)
}
