//! Prints the spherical spectrum of a cube of white noise, whose Δ² rises as k³.

use std::f64::consts::TAU;

use spinflip_pspec::ndarray::Array2;
use spinflip_pspec::num_complex::Complex64;
use spinflip_pspec::radio::beam::Beam;
use spinflip_pspec::radio::cube::{Cube, Field, Grid, Metadata};
use spinflip_pspec::tasks::rand::RngExt;
use spinflip_pspec::{Estimator, PspecError, Settings};

fn main() -> Result<(), PspecError> {
    let freq_hz = (0..64).map(|channel| 150e6 + 1e5 * f64::from(channel)).collect();
    let grid = Grid::ring(freq_hz, 1e5, Field { pixels: 64, pixel_rad: 0.0625_f64.to_radians() }, 50.0, 200.0)?;
    let mut rng = spinflip_pspec::tasks::stream(1, "noise", 0);
    let noise_k = Array2::from_shape_simple_fn(grid.shape(), || 1e-4 * Complex64::cis(TAU * rng.random::<f64>()));
    let cube = Cube::new(grid, noise_k, None, Metadata { beam: Some(Beam::SKA_LOW), ..Metadata::default() })?;

    let shells = Estimator::new(&cube, &Settings::default())?.spectra(&cube)?.spherical;
    for ((k, power), error) in shells.k.iter().zip(&shells.delta2_mk2).zip(&shells.delta2_err_mk2) {
        println!("k = {k:.3} h/Mpc: Δ² = {power:.2} ± {error:.2} mK²");
    }
    Ok(())
}
