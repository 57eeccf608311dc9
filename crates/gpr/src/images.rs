//! A fit's cubes as images.

use spinflip_pspec::images::to_images;
use spinflip_radio::cube::{Cube, Field, Grid};
use spinflip_radio::image::Image;

use crate::GprError;

const PIXELS_PER_FRINGE: usize = 4;
const ALWAYS_KEPT: usize = 128;

/// A cube's images in kelvin, with no more pixels than its longest baseline needs. Imagers use many times that.
pub fn compact_images(cube: &Cube) -> Result<Vec<Image>, GprError> {
    let (grid, own) = (cube.grid(), cube.grid().field());
    let fringes = grid.lattice().iter().flatten().map(|step| step.unsigned_abs() as usize).max().unwrap_or(0);
    let pixels = (PIXELS_PER_FRINGE * fringes).max(ALWAYS_KEPT);
    if own.pixels <= pixels {
        return Ok(to_images(cube)?);
    }
    let field = Field { pixels, pixel_rad: own.width_rad() / pixels as f64 };
    let grid = Grid::new(grid.freq_hz().into(), grid.channel_width_hz(), &grid.u(), &grid.v(), field)?;
    Ok(to_images(&Cube::new(grid, cube.data_k().to_owned(), None, cube.metadata.clone())?)?)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};
    use num_complex::Complex64;
    use spinflip_radio::cube::Metadata;

    use super::*;

    #[test]
    fn fewer_pixels_sample_the_same_sky() {
        let grid = Grid::ring(vec![150e6, 151e6], 1e6, Field { pixels: 256, pixel_rad: 2e-4 }, 50.0, 200.0).unwrap();
        let values = Array2::from_shape_fn(grid.shape(), |(_, cell)| Complex64::cis((cell * cell) as f64));
        let cube = Cube::new(grid, values, None, Metadata::default()).unwrap();
        let (compact, whole) = (&compact_images(&cube).unwrap()[0], &to_images(&cube).unwrap()[0]);
        assert_eq!((compact.pixels.dim(), compact.pixel_rad), ((128, 128), 4e-4));
        assert!((&compact.pixels - &whole.pixels.slice(s![..;2, ..;2])).iter().all(|gap| gap.abs() < 1e-9));
    }
}
