//! Reading a cube as it is stored.

use std::path::Path;
use std::sync::Arc;

use ndarray::{Array2, ArrayD, Ix2};
use num_complex::Complex64;
use spinflip_radio::beam::{Beam, BeamMap};
use spinflip_radio::cube::{Cube, Grid};

use super::attributes::Attributes;
use super::{BEAM_KEY, FORMAT, FORMAT_KEY};
use crate::FormatError;
use crate::hdf5::{Attribute, Hdf5File};
use crate::recognise::has_signature;

const DATA: &str = "/ft_cube/data";

/// Reads a cube with the cells that it stores, which are usually both Hermitian twins.
pub fn read_cube(path: &Path) -> Result<Cube, FormatError> {
    if path.is_dir() || has_signature(path, b"SIMPLE  ") {
        let cause = "expected a cube's HDF5 file, such as cube.h5; `spinflip cube` makes one from FITS images";
        return Err(FormatError::invalid(path, cause));
    }
    let file = Hdf5File::open(path)?;
    if !file.has_group("/ft_cube") {
        let cause = if file.has_group("/alm_cube") {
            "this is a spherical-harmonic cube; only gridded visibility cubes are read"
        } else {
            "not a visibility cube: it has no group /ft_cube"
        };
        return Err(FormatError::invalid(path, cause));
    }
    let root = Attributes(file.attributes("/")?);
    if let Some(format) = root.number(FORMAT_KEY).filter(|&format| format > FORMAT as f64) {
        return Err(FormatError::invalid(
            path,
            format!("the cube has format {format}; this version reads up to {FORMAT}"),
        ));
    }
    let data = matrix(&file, DATA, file.complex(DATA)?)?;
    let attributes = Attributes(file.attributes(DATA)?);
    let grid = read_grid(&file, "/ft_cube", &attributes)?;
    let mut metadata = attributes.metadata().map_err(|cause| file.error(DATA, cause))?;
    metadata.beam = root.0.get(BEAM_KEY).and_then(Attribute::text).map(|name| read_beam(&file, name)).transpose()?;
    let weights = file.has_group("/weights").then(|| read_weights(&file, &grid, &attributes)).transpose()?;
    Cube::new(grid, data, weights, metadata).map_err(|error| FormatError::invalid(path, error))
}

fn read_grid(file: &Hdf5File, group: &str, attributes: &Attributes) -> Result<Grid, FormatError> {
    let list = |name: &str| Ok(file.floats(&format!("{group}/{name}"))?.into_raw_vec_and_offset().0);
    let (freq_hz, u, v): (Vec<f64>, _, _) = (list("freqs")?, list("uu")?, list("vv")?);
    let field = attributes.field().map_err(|cause| file.error(DATA, cause))?;
    let smallest_step = freq_hz.windows(2).map(|pair| (pair[1] - pair[0]).abs()).reduce(f64::min);
    // A width of 1 Hz is ps_eor's stand-in for one that it does not know.
    let width_hz = (attributes.channel_width_hz().filter(|&width| width != 1.0).or(smallest_step))
        .ok_or_else(|| file.error(DATA, "the channel width is missing: there is no attribute CDELT3"))?;
    Grid::new(freq_hz, width_hz, &u, &v, field)
        .map_err(|error| FormatError::invalid_at(file.path(), format!("group {group}"), error))
}

/// The weight is `|data × uv_scale|`.
fn read_weights(file: &Hdf5File, grid: &Grid, attributes: &Attributes) -> Result<Array2<f64>, FormatError> {
    const WEIGHTS: &str = "/weights/data";
    const SCALE: &str = "/weights/uv_scale";
    (grid.check_same(&read_grid(file, "/weights", attributes)?))
        .map_err(|error| FormatError::invalid_at(file.path(), "groups /ft_cube and /weights", error))?;
    let magnitude = |value: Complex64| value.norm_sqr().sqrt();
    let stored = match file.floats(WEIGHTS) {
        Ok(real) => real.mapv_into(f64::abs),
        Err(_) => file.complex(WEIGHTS)?.mapv(magnitude),
    };
    let mut weights = matrix(file, WEIGHTS, stored)?;
    if file.has_dataset(SCALE) {
        let scale: ArrayD<f64> = file.complex(SCALE)?.mapv(magnitude);
        let mismatch = || file.error(SCALE, format!("its shape {:?} does not fit the weights", scale.shape()));
        weights *= &scale.broadcast(weights.dim()).ok_or_else(mismatch)?;
    }
    Ok(weights)
}

fn matrix<T>(file: &Hdf5File, name: &str, values: ArrayD<T>) -> Result<Array2<T>, FormatError> {
    let axes = values.ndim();
    values
        .into_dimensionality::<Ix2>()
        .map_err(|_| file.error(name, format!("it has {axes} axes; expected channel and cell")))
}

fn read_beam(file: &Hdf5File, name: &str) -> Result<Beam, FormatError> {
    const GAIN: &str = "/beam/gain";
    if name != "map" {
        return name
            .parse()
            .map_err(|error| FormatError::invalid_at(file.path(), format!("attribute {BEAM_KEY}"), error));
    }
    let gain = file.floats(GAIN)?.into_dimensionality().map_err(|error| file.error(GAIN, error))?;
    let attributes = Attributes(file.attributes(GAIN)?);
    let number = |name| attributes.number(name).ok_or_else(|| file.error(GAIN, format!("attribute {name} is missing")));
    let freq_hz = file.floats("/beam/freqs")?.into_iter().collect();
    let map = BeamMap::new(gain, freq_hz, number("pixel_rad")?, [number("centre_column")?, number("centre_row")?]);
    Ok(Beam::Map(Arc::new(map.map_err(|error| file.error(GAIN, error))?)))
}
