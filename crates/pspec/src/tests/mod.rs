//! Tests of the estimator on drawn cubes, and the drawing that other modules' tests share.

mod errors;
mod noise;
mod power;

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use ndarray::{Array2, aview1};
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::{Cube, Field, Grid, Metadata};
use spinflip_tasks::{Stream, stream};

use crate::{Plane, Response};

/// Zeros on 32 pixels over 4° and 125 kHz channels from 138 MHz, with uneven weights and the SKA-Low beam.
pub fn blank(channels: usize) -> Cube {
    let field = Field { pixels: 32, pixel_rad: 0.125_f64.to_radians() };
    let freq_hz = (0..channels).map(|channel| 138e6 + 125e3 * channel as f64).collect();
    let grid = Grid::ring(freq_hz, 125e3, field, 40.0, 150.0).unwrap();
    let weights = Array2::from_shape_fn(grid.shape(), |(_, cell)| 1.0 + 0.5 * (cell as f64).sin());
    let metadata = Metadata { beam: Some(Beam::SKA_LOW), integration_s: Some(10.0), ..Metadata::default() };
    Cube::new(grid.clone(), Array2::zeros(grid.shape()), Some(weights), metadata).unwrap()
}

pub fn complex_normal(rng: &mut Stream) -> Complex64 {
    FRAC_1_SQRT_2 * Complex64::new(rng.sample(StandardNormal), rng.sample(StandardNormal))
}

/// Images of white pixels of unit variance, times `beam` and the cube's window.
pub fn white_sky(like: &Cube, beam: &Beam, seed: u64) -> Array2<Complex64> {
    let (grid, side, rng) = (like.grid(), like.grid().field().pixels, &mut stream(seed, "sky", 0));
    let response =
        Response::new(grid.field(), side, beam, like.metadata.window.as_ref()).unwrap().at(grid.mid_freq_hz());
    let (plane, mut values) = (Plane::new(side), Array2::zeros(grid.shape()));
    for mut row in values.rows_mut() {
        let image = response.mapv(|gain| gain * rng.sample::<f64, _>(StandardNormal));
        row.assign(&aview1(&plane.cells_of(image.view(), grid.lattice())));
    }
    values
}

/// Independent values of variance `rms²` over the weight.
pub fn thermal(like: &Cube, rms: f64, seed: u64) -> Array2<Complex64> {
    let rng = &mut stream(seed, "noise", 0);
    like.weights().unwrap().mapv(|weight| rms / weight.sqrt() * complex_normal(rng))
}

/// In each cell, ten fringes whose delays reach 0.3 of the horizon's.
pub fn foregrounds(like: &Cube, rms: f64, seed: u64) -> Array2<Complex64> {
    let (grid, rng) = (like.grid(), &mut stream(seed, "foregrounds", 0));
    let mut values = Array2::zeros(grid.shape());
    for (mut column, baseline) in values.columns_mut().into_iter().zip(grid.baselines()) {
        for _ in 0..10 {
            let (height, sine) = (rms / 10_f64.sqrt() * complex_normal(rng), rng.random_range(-0.3..0.3));
            let fringe = |freq_hz: &f64| height * Complex64::cis(TAU * sine * baseline * freq_hz / grid.mid_freq_hz());
            column.iter_mut().zip(grid.freq_hz()).for_each(|(value, freq_hz)| *value += fringe(freq_hz));
        }
    }
    values
}

pub fn without_channels(cube: &Cube, flagged: &[usize]) -> Cube {
    let (channels, cells) = cube.grid().shape();
    let kept: Vec<usize> = (0..channels).filter(|channel| !flagged.contains(channel)).collect();
    cube.select(&kept, &(0..cells).collect::<Vec<_>>()).unwrap()
}
