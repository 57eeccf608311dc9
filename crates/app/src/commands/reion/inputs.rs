//! Users' tables of models, boxes and light-cones, as the library's types.

use std::path::Path;

use ndarray::Array3;
use spinflip_cosmology::{Cosmology, Parameters};
use spinflip_formats::lightcone::LightConeFile;
use spinflip_formats::{models, npy};
use spinflip_reion::{LightCone, Model, ReionError, check_memory};

use crate::{Error, Result};

/// Reading holds a field in double and in single precision at once.
const READ_BYTES_PER_CELL: f64 = 12.0;

pub fn is_npy(path: &Path) -> bool {
    spinflip_formats::has_ending(path, &[".npy"])
}

/// One model for each row of a table.
pub fn read_models(path: &Path) -> Result<Vec<Model>> {
    let rows = models::read(path, Model::default().values(), |values| Model::from_values(values).check())?;
    Ok(rows.into_iter().map(Model::from_values).collect())
}

/// The shape of a .npy box, from its header.
pub fn box_shape(path: &Path) -> Result<[usize; 3]> {
    let shape = npy::shape(path)?;
    shape[..].try_into().map_err(|_| Error::bad_file(path, format!("its shape is {shape:?}; a box has three axes")))
}

/// The side of a .npy box, which the file cannot state.
pub fn box_side_mpc(path: &Path, given: Option<f64>) -> Result<f64> {
    given.ok_or_else(|| Error::bad_file(path, "give the side of this box with --box-mpc, in Mpc without h"))
}

pub fn read_box(path: &Path, max_memory_gb: f64) -> Result<Array3<f32>> {
    check_readable(box_shape(path)?, max_memory_gb).map_err(of_file(path))?;
    npy::read_f32(path)?.into_dimensionality().map_err(|error| Error::bad_file(path, error))
}

/// A 21cmFAST light-cone, if it fits in the memory.
pub fn read_lightcone(path: &Path, max_memory_gb: f64) -> Result<LightCone> {
    let file = LightConeFile::open(path)?;
    let (cosmology, distances_mpc) = geometry(&file, path)?;
    check_readable(file.shape, max_memory_gb).map_err(of_file(path))?;
    LightCone::new(file.brightness_mk()?, file.cell_mpc, &distances_mpc, &cosmology).map_err(of_file(path))
}

/// A light-cone's own cosmology, and the distance to each of its slices.
pub fn geometry(file: &LightConeFile, path: &Path) -> Result<(Cosmology, Vec<f64>)> {
    let parameters = Parameters { h: file.h, omega_m: file.omega_m, omega_b: file.omega_b, ..Parameters::PLANCK18 };
    let cosmology = Cosmology::new(parameters).map_err(|error| Error::bad_file(path, error))?;
    let origin_mpc = cosmology.comoving_distance_mpc(file.origin_redshift);
    Ok((cosmology, file.distances_mpc.iter().map(|distance| origin_mpc + distance).collect()))
}

/// For `map_err`: names the file that the library refused.
pub fn of_file(path: &Path) -> impl FnOnce(ReionError) -> Error {
    move |error| Error::bad_file(path, error)
}

fn check_readable(shape: [usize; 3], max_memory_gb: f64) -> Result<(), ReionError> {
    check_memory(READ_BYTES_PER_CELL * shape.iter().map(|&cells| cells as f64).product::<f64>(), max_memory_gb)
}
