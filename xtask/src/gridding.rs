//! The gridder's side of its comparison with ducc0.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ndarray::{Array2, Ix2};
use num_complex::Complex64;
use spinflip_formats::npy;
use spinflip_imaging::{Coverage, Gridder};
use spinflip_radio::cube::Field;

/// What to time.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Holds uvw.npy, freq.npy, vis.npy and model.npy, and receives dirty.npy and predicted.npy
    folder: PathBuf,
    /// The side of a pixel
    cell_arcsec: f64,
    /// The gridder's accuracy
    accuracy: f64,
}

/// The CPU time of this thread, as Linux counts it.
fn cpu_seconds() -> Result<f64> {
    // The count is brought up to date when the thread gives way.
    std::thread::yield_now();
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(counts.split(' ').next().unwrap_or_default().parse::<f64>()? * 1e-9)
}

impl Options {
    /// Grids and degrids on one thread, and prints the CPU seconds of each. Both include making the gridder.
    pub fn run(self) -> Result<()> {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
        let path = |name: &str| self.folder.join(name).with_extension("npy");
        let flat = |name: &str| anyhow::Ok(npy::read(&path(name))?.into_raw_vec_and_offset().0);
        let (uvw_m, freq_hz) = (flat("uvw")?, flat("freq")?);
        let values: Vec<_> = flat("vis")?.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im)).collect();
        let model = npy::read(&path("model"))?.into_dimensionality::<Ix2>()?;
        let coverage = Coverage { uvw_m: uvw_m.as_chunks().0, freq_hz: &freq_hz };
        let field = Field { pixels: model.nrows(), pixel_rad: (self.cell_arcsec / 3600.0).to_radians() };

        let start = cpu_seconds()?;
        let dirty = Gridder::new(field, self.accuracy)?.grid(coverage, &[&values]).pop().context("no image")?;
        let middle = cpu_seconds()?;
        let predicted = Gridder::new(field, self.accuracy)?.degrid(coverage, model.view());
        let end = cpu_seconds()?;

        npy::write(&path("dirty"), &dirty)?;
        let parts = predicted.iter().map(|value| [value.re, value.im]).collect::<Vec<_>>();
        npy::write(&path("predicted"), &Array2::from(parts))?;
        println!("{}", serde_json::json!({ "grid_s": middle - start, "degrid_s": end - middle }));
        Ok(())
    }
}
