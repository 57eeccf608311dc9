//! Thermal noise, by the radiometer equation.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex32;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_radio::source::Spectrum;
use spinflip_radio::visibility::{Header, Row};
use spinflip_tasks::{check_range, stream};

use crate::{SimError, Snapshot};

/// An SKA-Low station's SEFD, in MHz and Jy: a few points that follow the curve of SKA-TEL-SKO-0000818.
const SKA_LOW_SEFD: [(f64, f64); 9] = [
    (50.0, 27_000.0),
    (60.0, 10_800.0),
    (70.0, 6_570.0),
    (90.0, 3_540.0),
    (100.0, 3_200.0),
    (135.0, 2_720.0),
    (155.0, 2_380.0),
    (250.0, 2_160.0),
    (350.0, 2_160.0),
];

/// Baselines that a thread takes at once.
const TASK_ROWS: usize = 1024;

/// The settings of the noise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoiseSettings {
    /// Whether there is noise.
    pub enabled: bool,
    /// The observing time that the whole track stands for, as if it were repeated and averaged.
    pub hours: f64,
    /// A station's system equivalent flux density in one polarisation, in place of SKA-Low's curve.
    pub sefd_jy: Option<f64>,
}

impl Default for NoiseSettings {
    fn default() -> Self {
        Self { enabled: true, hours: 1000.0, sefd_jy: None }
    }
}

/// The noise of an observation.
#[derive(Clone, Debug)]
pub struct Noise {
    sigma_jy: Vec<f32>,
    stations: usize,
    seed: u64,
}

impl Noise {
    pub(crate) fn new(settings: &NoiseSettings, header: &Header, steps: usize, seed: u64) -> Result<Self, SimError> {
        check_range("noise.hours", settings.hours, 1e-6..=1e9)?;
        settings.sefd_jy.map_or(Ok(()), |sefd_jy| check_range("noise.sefd_jy", sefd_jy, 1e-3..=1e9))?;
        let curve = Spectrum::Samples(SKA_LOW_SEFD.map(|(mhz, jy)| (mhz * 1e6, jy)).into());
        let sample_s = settings.hours * 3600.0 / steps as f64;
        // One factor of 2 is for the real and imaginary parts, and one for the polarisations in Stokes I.
        let samples = 4.0 * header.channel_width_hz * sample_s;
        let sigma_jy = |&freq_hz| (settings.sefd_jy.unwrap_or_else(|| curve.flux_jy(freq_hz)) / samples.sqrt()) as f32;
        Ok(Self {
            sigma_jy: header.freq_hz.iter().map(sigma_jy).collect(),
            stations: header.layout.stations.len(),
            seed,
        })
    }

    /// The standard deviation of the real part of a visibility, and of its imaginary part, in each channel.
    pub fn sigma_jy(&self) -> &[f32] {
        &self.sigma_jy
    }

    /// Adds noise to the snapshot's visibilities, `[row, channel]`. A baseline's noise does not depend on which
    /// others the snapshot holds.
    pub fn add(&self, snapshot: &Snapshot, mut values: ArrayViewMut2<'_, Complex32>) {
        let parts: Vec<_> = values.axis_chunks_iter_mut(Axis(0), TASK_ROWS).collect();
        let rows = snapshot.rows.par_chunks(TASK_ROWS);
        rows.zip(parts).for_each(|(rows, values)| self.add_to_rows(snapshot.step, rows, values));
    }

    fn add_to_rows(&self, step: usize, rows: &[Row], mut values: ArrayViewMut2<'_, Complex32>) {
        let mut random = stream(self.seed, "noise", step as u64);
        for (row, mut values) in rows.iter().zip(values.outer_iter_mut()) {
            let [p, q] = row.stations;
            random.set_word_pos(((p.min(q) * self.stations + p.max(q)) as u128) << 32);
            let conjugation = if p <= q { 1.0 } else { -1.0 };
            for (value, &sigma_jy) in values.iter_mut().zip(&self.sigma_jy) {
                value.re += sigma_jy * random.sample::<f32, _>(StandardNormal);
                value.im += sigma_jy * conjugation * random.sample::<f32, _>(StandardNormal);
            }
        }
    }
}
