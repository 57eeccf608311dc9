//! Writing a cube so that ps_eor opens it.

use std::path::Path;

use ndarray::aview1;
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Cube;

use super::attributes::describe;
use super::{BEAM_KEY, FORMAT, FORMAT_KEY};
use crate::FormatError;
use crate::hdf5::{Attribute, Hdf5Writer};

/// Writes the cube's [full plane](Cube::full_plane), since ps_eor expects both Hermitian twins.
pub fn write_cube(path: &Path, cube: &Cube) -> Result<(), FormatError> {
    let cube = cube.full_plane().map_err(|error| FormatError::invalid(path, error))?;
    let (grid, attributes) = (cube.grid(), describe(&cube));
    let file = Hdf5Writer::create(path)?;
    let mut root = vec![(FORMAT_KEY, FORMAT.into())];
    root.extend(cube.metadata.beam.as_ref().map(|beam| (BEAM_KEY, Attribute::Text(beam.to_string()))));
    file.group("/", &root)?;

    let group_with_axes = |group: &str| {
        file.group(group, &[])?;
        [("freqs", grid.freq_hz()), ("uu", &grid.u()), ("vv", &grid.v())]
            .iter()
            .try_for_each(|(name, values)| file.floats(&format!("{group}/{name}"), aview1(values).into_dyn(), &[]))
    };
    group_with_axes("/ft_cube")?;
    file.complex("/ft_cube/data", cube.data_k().into_dyn(), &attributes)?;
    if let Some(weights) = cube.weights() {
        group_with_axes("/weights")?;
        file.floats("/weights/data", weights.into_dyn(), &attributes)?;
    }
    if let Some(Beam::Map(map)) = &cube.metadata.beam {
        let [column, row] = map.centre_pixel();
        let geometry = [("pixel_rad", map.pixel_rad()), ("centre_column", column), ("centre_row", row)];
        file.group("/beam", &[])?;
        file.floats("/beam/gain", map.planes().into_dyn(), &geometry.map(|(name, value)| (name, value.into())))?;
        file.floats("/beam/freqs", aview1(map.freq_hz()).into_dyn(), &[])?;
    }
    file.finish()
}
