//! Drawn test cubes whose true spectrum is known: a Gaussian 21-cm signal seen through the beam, foregrounds of the
//! wedge model, thermal noise, and optionally systematics that no built-in model describes.

mod foregrounds;
mod settings;
mod signal;
#[cfg(test)]
mod tests;

pub use settings::{MockSettings, SignalShape, Systematics};
pub use signal::draw_signal;

use std::f64::consts::FRAC_1_SQRT_2;

use ndarray::Array2;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_pspec::PspecError;
use spinflip_radio::cube::{Cube, Field, Grid, Metadata};
use spinflip_tasks::{Stream, stream};

use signal::Sky;

/// The duration of one visibility.
const INTEGRATION_S: f64 = 10.0;
/// The visibilities that SKA-Low's AA* layout puts in one hour in a cell of a 4° field, at 100 wavelengths.
const VISIBILITIES_PER_HOUR: f64 = 1.55e4;

/// One drawn observation, as half-plane cubes on one grid that record their beam.
#[derive(Clone, Debug)]
pub struct Mock {
    /// Foregrounds, signal and noise.
    pub data: Cube,
    /// Another draw of the noise, as a time difference gives.
    pub noise: Cube,
    /// The 21-cm signal in `data`.
    pub signal: Cube,
    /// The foregrounds in `data`, with the systematics.
    pub foregrounds: Cube,
    /// The spectrum of the ensemble from which the signal was drawn.
    pub truth: SignalShape,
}

impl MockSettings {
    /// One observation. Each part has a random stream of its own, so a change to one leaves the others as they were,
    /// and flagging removes channels from the same cube.
    pub fn draw(&self, seed: u64) -> Result<Mock, PspecError> {
        Ok(self.draw_nights(1, seed)?.remove(0))
    }

    /// Nights that share the signal, the foregrounds and the weights, each with its own noise and systematics and each
    /// of [`hours`](Self::hours).
    pub fn draw_nights(&self, nights: usize, seed: u64) -> Result<Vec<Mock>, PspecError> {
        self.check()?;
        let field = Field { pixels: self.pixels, pixel_rad: self.fov_deg.to_radians() / self.pixels as f64 };
        let freq_hz =
            (0..self.channels).map(|index| 1e6 * self.start_mhz + 1e3 * self.channel_khz * index as f64).collect();
        let grid = Grid::ring(freq_hz, 1e3 * self.channel_khz, field, self.umin, self.umax)?;
        let metadata = Metadata {
            dec_deg: -30.0,
            integration_s: Some(INTEGRATION_S),
            total_time_s: Some(3600.0 * self.hours),
            beam: Some(self.beam.parse()?),
            ..Metadata::default()
        };
        let sky = Sky::new(&grid, &metadata)?;
        let signal = sky.signal(&self.cosmology, &|k| self.signal.delta2_at(k), &mut stream(seed, "mock signal", 0))?;
        let rng = &mut stream(seed, "mock foregrounds", 0);
        let (signal, smooth) = if self.beam_on_foregrounds {
            let [signal, smooth] = sky.observe([signal, self.smooth_foregrounds(sky.grid(), rng)]);
            (signal, smooth / sky.mean_square().sqrt())
        } else {
            let [signal] = sky.observe([signal]);
            (signal, self.smooth_foregrounds(&grid, rng))
        };
        let weights = self.weights(&grid, &mut stream(seed, "mock weights", 0));
        let noise_rms = self.noise_rms_k(&grid, &weights);

        let channels: Vec<usize> = (0..self.channels).filter(|channel| !self.flagged.contains(channel)).collect();
        let cells: Vec<usize> = (0..grid.cell_count()).collect();
        let cube = |values| {
            Cube::new(grid.clone(), values, Some(weights.clone()), metadata.clone())?.select(&channels, &cells)
        };
        let night = |night: u64| {
            let noise = |stage: &str| {
                let rng = &mut stream(seed, stage, night);
                noise_rms.mapv(|rms| rms * complex_normal(rng))
            };
            let foregrounds = self.with_systematics(&grid, &smooth, &noise_rms, seed, night);
            Ok(Mock {
                data: cube(&foregrounds + &signal + noise("mock noise"))?,
                noise: cube(noise("mock noise cube"))?,
                signal: cube(signal.clone())?,
                foregrounds: cube(foregrounds)?,
                truth: self.signal,
            })
        };
        (0..nights as u64).map(night).collect()
    }

    /// A power law in baseline, times a log-normal factor for each cell and one for each channel.
    fn weights(&self, grid: &Grid, rng: &mut Stream) -> Array2<f64> {
        let mut scatter = |dex: f64| 10_f64.powf(dex * rng.sample::<f64, _>(StandardNormal));
        let at_100 = VISIBILITIES_PER_HOUR * self.hours * (4.0 / self.fov_deg).powi(2);
        let of_cell =
            |baseline: &f64| at_100 * (baseline / 100.0).powf(self.weight_slope) * scatter(self.cell_scatter_dex);
        let by_cell: Vec<f64> = grid.baselines().iter().map(of_cell).collect();
        let by_channel: Vec<f64> = (0..self.channels).map(|_| scatter(self.channel_scatter_dex)).collect();
        Array2::from_shape_fn(grid.shape(), |(channel, cell)| by_channel[channel] * by_cell[cell])
    }

    /// The radiometer equation.
    fn noise_rms_k(&self, grid: &Grid, weights: &Array2<f64>) -> Array2<f64> {
        let of_one_visibility = |&freq_hz: &f64| {
            let sefd_jy = self.sefd_jy * (freq_hz / grid.mid_freq_hz()).powf(self.sefd_slope);
            grid.field().kelvin_per_jansky(freq_hz) * sefd_jy / (2.0 * grid.channel_width_hz() * INTEGRATION_S).sqrt()
        };
        let by_channel: Vec<f64> = grid.freq_hz().iter().map(of_one_visibility).collect();
        Array2::from_shape_fn(grid.shape(), |place| by_channel[place.0] / weights[place].sqrt())
    }
}

/// A circular Gaussian with ⟨|z|²⟩ = 1.
fn complex_normal(rng: &mut Stream) -> Complex64 {
    FRAC_1_SQRT_2 * Complex64::new(rng.sample(StandardNormal), rng.sample(StandardNormal))
}
