//! Residual station gains, `g(t, ν) = g(t) g(ν)`, whose amplitudes and phases are red noise.

use ndarray::{Array2, ArrayViewMut2};
use num_complex::{Complex32, Complex64};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use spinflip_fourier::RealFft;
use spinflip_tasks::{Stream, check_range, stream};

use crate::{BandSettings, SimError, Snapshot};

/// A longer series is interpolated between this many values, so that memory does not grow with the track.
const MOST_KNOTS: usize = 8192;

/// The settings of the gain errors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GainSettings {
    /// Whether there are gain errors.
    pub enabled: bool,
    /// The standard deviation of the amplitude, in time and again in frequency.
    pub amplitude_percent: f64,
    /// The standard deviation of the phase, in time and again in frequency.
    pub phase_deg: f64,
    /// The width over which the bandpass has those deviations. The band lies in its middle, or replaces it if wider.
    pub bandwidth_mhz: f64,
    /// The power of the errors goes as their Fourier frequency to this index.
    pub index: f64,
}

impl Default for GainSettings {
    fn default() -> Self {
        Self { enabled: true, amplitude_percent: 0.02, phase_deg: 0.02, bandwidth_mhz: 90.0, index: -2.0 }
    }
}

/// The gains of every station over a track.
#[derive(Clone, Debug)]
pub struct Gains {
    steps: usize,
    /// For each station, the knots along the track.
    in_time: Vec<Vec<Complex32>>,
    /// `[station, channel]`.
    bandpass: Array2<Complex32>,
}

impl Gains {
    pub(crate) fn draw(
        settings: &GainSettings,
        stations: usize,
        steps: usize,
        band: &BandSettings,
        seed: u64,
    ) -> Result<Self, SimError> {
        check_range("gains.amplitude_percent", settings.amplitude_percent, 0.0..=30.0)?;
        check_range("gains.phase_deg", settings.phase_deg, 0.0..=180.0)?;
        check_range("gains.bandwidth_mhz", settings.bandwidth_mhz, 0.0..=1e5)?;
        check_range("gains.index", settings.index, -6.0..=0.0)?;
        let series = |stage: &'static str, len: usize| {
            let noise = RedNoise::new(len.clamp(2, MOST_KNOTS), settings.index);
            (0..stations).map(move |station| noise.gains(settings, &mut stream(seed, stage, station as u64)))
        };
        let wide = ((settings.bandwidth_mhz * 1e3 / band.channel_khz).round() as usize).max(band.channels);
        let first = (wide - band.channels) / 2;
        let mut bandpass = Array2::zeros((stations, band.channels));
        for (mut row, knots) in bandpass.outer_iter_mut().zip(series("gains in frequency", wide)) {
            row.iter_mut().zip(first..).for_each(|(gain, channel)| *gain = interpolate(&knots, channel, wide));
        }
        Ok(Self { steps, in_time: series("gains in time", steps).collect(), bandpass })
    }

    /// The factor of a station's gain that changes with time.
    pub fn in_time(&self, station: usize, step: usize) -> Complex32 {
        interpolate(&self.in_time[station], step, self.steps)
    }

    /// The factor of a station's gain that changes with frequency.
    pub fn bandpass(&self, station: usize, channel: usize) -> Complex32 {
        self.bandpass[[station, channel]]
    }

    /// Multiplies the snapshot's visibilities, `[row, channel]`, by `g₁ g₂*`.
    pub fn apply(&self, snapshot: &Snapshot, mut values: ArrayViewMut2<'_, Complex32>) {
        let mut gains = self.bandpass.clone();
        for (station, mut row) in gains.outer_iter_mut().enumerate() {
            let in_time = self.in_time(station, snapshot.step);
            row.mapv_inplace(|bandpass| bandpass * in_time);
        }
        for (row, values) in snapshot.rows.iter().zip(values.outer_iter_mut()) {
            let [first, second] = row.stations.map(|station| gains.row(station));
            ndarray::azip!((value in values, g1 in first, g2 in second) *value *= g1 * g2.conj());
        }
    }
}

/// Sample `index` of `len` along the knots, which is a knot itself when there are `len` of them.
fn interpolate(knots: &[Complex32], index: usize, len: usize) -> Complex32 {
    let place = index as f64 * (knots.len() - 1) as f64 / (len - 1).max(1) as f64;
    let (below, fraction) = (place as usize, place.fract() as f32);
    knots[below] + (knots[(below + 1).min(knots.len() - 1)] - knots[below]) * fraction
}

/// Gaussian series with a power-law spectrum.
struct RedNoise {
    fft: RealFft<f64>,
    len: usize,
    amplitudes: Vec<f64>,
}

impl RedNoise {
    fn new(len: usize, index: f64) -> Self {
        let amplitudes = (0..=len / 2).map(|k| if k == 0 { 0.0 } else { (k as f64).powf(index / 2.0) }).collect();
        Self { fft: RealFft::new(&[len]), len, amplitudes }
    }

    /// A series with a mean of exactly 0 and a standard deviation of exactly 1.
    fn draw(&self, random: &mut Stream) -> Vec<f64> {
        let white: Vec<f64> = (0..self.len).map(|_| random.sample(StandardNormal)).collect();
        let mut spectrum = self.fft.spectrum_of(&white);
        spectrum.iter_mut().zip(&self.amplitudes).for_each(|(mode, amplitude)| *mode *= amplitude);
        let series = self.fft.field_of(&mut spectrum);
        let deviation = (series.iter().map(|x| x * x).sum::<f64>() / self.len as f64).sqrt();
        series.into_iter().map(|x| x / deviation).collect()
    }

    /// `(1 + δa) exp(−iφ)`.
    fn gains(&self, settings: &GainSettings, random: &mut Stream) -> Vec<Complex32> {
        let (amplitudes, phases) = (self.draw(random), self.draw(random));
        let gain = |(amplitude, phase): (f64, f64)| {
            let amplitude = 1.0 + amplitude * settings.amplitude_percent / 100.0;
            let gain = Complex64::from_polar(amplitude, -phase * settings.phase_deg.to_radians());
            Complex32::new(gain.re as f32, gain.im as f32)
        };
        amplitudes.into_iter().zip(phases).map(gain).collect()
    }
}
