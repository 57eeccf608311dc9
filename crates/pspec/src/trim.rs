//! Cutting a cube's field down to its centre, through the image plane.

use std::f64::consts::PI;

use ndarray::{Array2, ArrayView1, s};
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_radio::cube::{Cube, Field, Grid};

use crate::plane::reach_of;
use crate::{Plane, PspecError};

/// A trimmed cell is kept if the stored cells give it at least this fraction of its power.
const MIN_RESPONSE: f64 = 0.6;

/// The centre of `field` that is at least `fov_deg` wide, with equally many pixels cut from each side.
pub(crate) fn central_field(field: Field, fov_deg: f64) -> Field {
    let wanted = 2.0 * (fov_deg.to_radians() / 2.0).sin() / field.pixel_rad;
    let margin = ((field.pixels as f64 - wanted.max(2.0)) / 2.0) as usize;
    Field { pixels: field.pixels - 2 * margin, ..field }
}

/// A half-plane cube's values and weights on `grid`, whose field is the centre of the cube's.
pub(crate) fn trim_onto(cube: &Cube, grid: Grid) -> Result<Cube, PspecError> {
    let (old, new) = (cube.grid().field().pixels, grid.field().pixels);
    let (whole, centre, margin) = (Plane::new(old), Plane::new(new), (old - new) / 2);
    let trim_row = |values: ArrayView1<Complex64>| {
        let image = whole.image_of(values, cube.grid().lattice());
        centre.cells_of(image.slice(s![margin..margin + new, margin..margin + new]), grid.lattice())
    };
    let trim_rows = |row_of: &(dyn Fn(usize) -> Vec<Complex64> + Sync)| {
        let rows: Vec<_> = (0..grid.channel_count()).into_par_iter().map(row_of).collect();
        Array2::from_shape_fn(grid.shape(), |(channel, cell)| rows[channel][cell])
    };
    let data = trim_rows(&|channel| trim_row(cube.data_k().row(channel)));
    let weights = (cube.weights()).map(|weights| {
        trim_rows(&|channel| trim_row(weights.row(channel).mapv(Into::into).view())).mapv(Complex64::norm)
    });
    Ok(Cube::new(grid, data, weights, cube.metadata.clone())?)
}

/// The central `fov_deg` of a half-plane cube. A new cell is a sum over its old neighbours, of which some are
/// missing near the ends of the baseline range, so it is scaled up to the power that it would have had with them all.
pub(crate) fn trim_with_even_response(cube: Cube, fov_deg: f64) -> Result<Cube, PspecError> {
    let old = cube.grid();
    let field = central_field(old.field(), fov_deg);
    if field == old.field() {
        return Ok(cube);
    }
    if cube.metadata.window.is_some() {
        let cause = "the cube's images were multiplied by a window, so its field cannot be trimmed; make it with --fov";
        return Err(PspecError::Unsuitable(cause.into()));
    }
    let nothing_left =
        || PspecError::NothingLeft(format!("a field of {fov_deg}° has no uv cell within the cube's baselines"));
    let [shortest, longest] = old.baseline_range();
    let ring = Grid::ring(old.freq_hz().into(), old.channel_width_hz(), field, shortest, longest)
        .map_err(|_| nothing_left())?;
    let response = response(old, &ring);
    let cells: Vec<usize> = (0..response.len()).filter(|&cell| response[cell] >= MIN_RESPONSE).collect();
    let channels: Vec<usize> = (0..ring.channel_count()).collect();
    let trimmed = trim_onto(&cube, ring.select(&channels, &cells).map_err(|_| nothing_left())?)?;
    let gain: ndarray::Array1<Complex64> = cells.iter().map(|&cell| response[cell].sqrt().recip().into()).collect();
    Ok(trimmed.with_data(&trimmed.data_k() * &gain)?)
}

/// For each cell of `new`, the fraction of its squared Dirichlet kernel that falls on cells of `old` or their twins.
fn response(old: &Grid, new: &Grid) -> Vec<f64> {
    let (old_reach, new_reach) = (reach_of(old.lattice()), reach_of(new.lattice()));
    let (n, m) = (old.field().pixels as f64, new.field().pixels as f64);
    let kernel = Array2::from_shape_fn((2 * new_reach as usize + 1, 2 * old_reach as usize + 1), |(to, from)| {
        let phase = PI * ((from as f64 - f64::from(old_reach)) / n - (to as f64 - f64::from(new_reach)) / m);
        if phase.abs() < 1e-12 { m / n } else { ((m * phase).sin() / phase.sin()).powi(2) / (m * n) }
    });
    let mut stored = Array2::zeros((kernel.ncols(), kernel.ncols()));
    for &[i, j] in old.lattice() {
        for sign in [1, -1] {
            stored[[(old_reach + sign * i) as usize, (old_reach + sign * j) as usize]] = 1.0;
        }
    }
    let response = kernel.dot(&stored).dot(&kernel.t());
    new.lattice().iter().map(|&[i, j]| response[[(new_reach + i) as usize, (new_reach + j) as usize]]).collect()
}
