//! A Gaussian field of a given spectrum, seen through the beam.

use std::collections::HashMap;
use std::f64::consts::PI;

use ndarray::Array2;
use num_complex::Complex64;
use rayon::prelude::*;
use spinflip_cosmology::Cosmology;
use spinflip_fourier::{ComplexFft, signed_index};
use spinflip_pspec::{Geometry, Plane, PspecError, Response};
use spinflip_radio::cube::{Cube, Field, Grid, Metadata};
use spinflip_tasks::Stream;

use super::complex_normal;

/// The sky is drawn this many cells beyond the longest baseline, since the beam brings those cells in.
const MARGIN_CELLS: f64 = 6.0;
/// The box is at least this many times deeper than the band, so that the signal is not periodic over it.
const DEPTH_FACTOR: usize = 4;

/// A signal with the spectrum `delta2_mk2(k)`, k being in h/Mpc, on the grid of `like` and with its weights. The beam
/// and the image window that `like` records multiply it in the image plane. It has no power beyond the channels'
/// Nyquist wavenumber.
pub fn draw_signal(
    like: &Cube,
    cosmology: &Cosmology,
    delta2_mk2: impl Fn(f64) -> f64,
    rng: &mut Stream,
) -> Result<Cube, PspecError> {
    let sky = Sky::new(like.grid(), &like.metadata)?;
    let [signal] = sky.observe([sky.signal(cosmology, &delta2_mk2, rng)?]);
    Ok(like.with_data(signal)?)
}

/// The cells of the sky that reach a cube through its beam.
pub(super) struct Sky<'a> {
    cube_grid: &'a Grid,
    grid: Grid,
    response: Response<'a>,
}

impl<'a> Sky<'a> {
    pub fn new(cube_grid: &'a Grid, metadata: &'a Metadata) -> Result<Self, PspecError> {
        let beam = metadata.beam.as_ref().ok_or(PspecError::NoBeam)?;
        let width_rad = cube_grid.field().width_rad();
        let reach = cube_grid.baseline_range()[1] * width_rad + MARGIN_CELLS;
        // The fewest pixels that hold those cells: finer images would only cost time.
        let side = (2 * reach.ceil() as usize + 2).next_multiple_of(16);
        let field = Field { pixels: side, pixel_rad: width_rad / side as f64 };
        let grid = Grid::ring(cube_grid.freq_hz().into(), cube_grid.channel_width_hz(), field, 0.0, reach / width_rad)?;
        Ok(Self { cube_grid, grid, response: Response::new(cube_grid.field(), side, beam, metadata.window.as_ref())? })
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The fraction of the sky's power that reaches the cube.
    pub fn mean_square(&self) -> f64 {
        self.response.at(self.grid.mid_freq_hz()).pow2().mean().unwrap_or(1.0)
    }

    /// Values in kelvin, `[channel, sky cell]`. A mode's variance is P(k) over the box's volume.
    pub fn signal(
        &self,
        cosmology: &Cosmology,
        delta2_mk2: &dyn Fn(f64) -> f64,
        rng: &mut Stream,
    ) -> Result<Array2<Complex64>, PspecError> {
        let band = self.cube_grid;
        let geometry = Geometry::new(cosmology, band.mid_freq_hz())?;
        let length = (DEPTH_FACTOR * band.slot_count()).next_multiple_of(64);
        let span_hz = length as f64 * band.channel_spacing_hz();
        let volume = (geometry.mpc_h_per_rad * band.field().width_rad()).powi(2) * geometry.mpc_h_per_hz * span_hz;
        let rms_k = |baseline: f64, mode: usize| {
            let k = geometry.k_perp(baseline).hypot(geometry.k_par(mode as f64 / span_hz));
            1e-3 * (2.0 * PI * PI * delta2_mk2(k) / (k.powi(3) * volume)).sqrt()
        };
        let (fft, mut line) = (ComplexFft::new(&[length]), vec![Complex64::ZERO; length]);
        let (mut values, mut by_baseline) = (Array2::zeros(self.grid.shape()), HashMap::new());
        for (mut column, baseline) in values.columns_mut().into_iter().zip(self.grid.baselines()) {
            let rms: &Vec<f64> = by_baseline
                .entry(baseline.to_bits())
                .or_insert_with(|| (0..=length / 2).map(|mode| rms_k(baseline, mode)).collect());
            for (mode, value) in line.iter_mut().enumerate() {
                *value = rms[signed_index(mode, length).unsigned_abs()] * complex_normal(rng);
            }
            fft.inverse(&mut line);
            column.iter_mut().zip(band.slots()).for_each(|(value, &slot)| *value = line[slot]);
        }
        Ok(values)
    }

    /// What the cube holds of each of `skies`, which are `[channel, sky cell]`.
    pub fn observe<const N: usize>(&self, skies: [Array2<Complex64>; N]) -> [Array2<Complex64>; N] {
        let plane = Plane::new(self.grid.field().pixels);
        let channel = |(channel, &freq_hz): (usize, &f64)| {
            let response = self.response.at(freq_hz);
            skies.each_ref().map(|sky| {
                let image = plane.image_of(sky.row(channel), self.grid.lattice()) * &response;
                plane.cells_of(image.view(), self.cube_grid.lattice())
            })
        };
        let rows: Vec<[Vec<Complex64>; N]> = self.grid.freq_hz().par_iter().enumerate().map(channel).collect();
        std::array::from_fn(|sky| {
            Array2::from_shape_fn(self.cube_grid.shape(), |(channel, cell)| rows[channel][sky][cell])
        })
    }
}
