//! What `spinflip info` says of boxes and light-cones.

use std::path::Path;

use spinflip_cosmology::freq_hz_of;
use spinflip_formats::hdf5::{Hdf5File, is_hdf5};
use spinflip_formats::lightcone::{LightConeFile, is_lightcone};
use spinflip_formats::npy;
use spinflip_reion::ReionError;

use super::inputs;
use crate::commands::info::Description;
use crate::{Error, Result};

/// What `spinflip info` says of a file, if it is of one of these commands' kinds.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    let of_shape = |kind, shape: &[usize]| {
        Description::new(kind)
            .with("shape", shape)
            .with("cells", shape.iter().map(|&n| n as u64).fold(1, u64::saturating_mul))
    };
    if inputs::is_npy(path) {
        let shape = npy::shape(path)?;
        if shape.len() != 3 || shape.contains(&0) {
            return Ok(None);
        }
        let field = npy::read_f32(path)?;
        let finite = || field.iter().map(|&value| f64::from(value)).filter(|value| value.is_finite());
        let count = finite().count();
        let description = of_shape("box", &shape)
            .with("mean", finite().sum::<f64>() / count as f64)
            .with("range", finite().reduce(f64::min).zip(finite().reduce(f64::max)))
            .with("not_finite", field.len() - count);
        return Ok(Some(description));
    }
    if !is_hdf5(path) || !is_lightcone(&Hdf5File::open(path)?) {
        return Ok(None);
    }
    let file = LightConeFile::open(path)?;
    let (cosmology, distances_mpc) = inputs::geometry(&file, path)?;
    let ends = [distances_mpc.first(), distances_mpc.last()].map(|end| cosmology.redshift_at_mpc(*end?));
    let [Some(near), Some(far)] = ends else { return Err(Error::bad_file(path, ReionError::Distances)) };
    let description = of_shape("lightcone", &file.shape)
        .with("channels", file.shape[2])
        .with("cell_mpc", file.cell_mpc)
        .with("redshift_range", [near, far])
        .with("freq_range_mhz", [far, near].map(|z| freq_hz_of(z) / 1e6))
        .with("h", file.h);
    Ok(Some(description))
}
