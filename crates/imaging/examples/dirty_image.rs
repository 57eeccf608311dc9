//! Predicts the visibilities of one source on a spiral of baselines, and prints a cut through its dirty image.

use spinflip_imaging::ndarray::{Array2, s};
use spinflip_imaging::radio::cube::Field;
use spinflip_imaging::{Coverage, Gridder, ImagingError};

fn main() -> Result<(), ImagingError> {
    let gridder = Gridder::new(Field { pixels: 64, pixel_rad: 1e-3 }, 1e-6)?;
    let uvw_m: Vec<[f64; 3]> = (1..400).map(f64::from).map(|r| [r * r.cos(), r * r.sin(), 0.1 * r]).collect();
    let coverage = Coverage { uvw_m: &uvw_m, freq_hz: &[150e6] };

    let mut sky = Array2::zeros((64, 64));
    sky[[40, 20]] = 2.0;
    let visibilities = gridder.degrid(coverage, sky.view());
    let dirty = &gridder.grid(coverage, &[&visibilities])[0] / uvw_m.len() as f64;
    println!("Jy/beam across the source: {:.3}", dirty.slice(s![40, 16..25]));
    Ok(())
}
