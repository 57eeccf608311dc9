//! Additive systematics: a spectral shape whose amplitude, and perhaps phase, changes with time.

use std::f64::consts::{PI, TAU};

use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};
use spinflip_radio::spectra::Grid;
use spinflip_tasks::check_range;

use super::error::SkyError;

/// The ν₀ of eqs. 12 and 13.
pub(super) const FIDUCIAL_MHZ: f64 = 50.0;

/// A systematic's spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// The damped sinusoid of eq. 12: (ν / 50 MHz)^−damping sin(2πν / period + phase).
    Ripple,
    /// A Gaussian, exp(−(ν − centre)² / 2 width²).
    Bump,
}

/// How a systematic's amplitude changes. Below, u runs from 0 at the first time to 1 at the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// In proportion to the foreground in the channel nearest 50 MHz (eq. 13).
    Foreground,
    /// Not at all.
    Constant,
    /// 1 + change × u.
    Linear,
    /// (1 + change)^u.
    Exponential,
    /// 1 + change × sin(2π × cycles × u).
    Sine,
    /// 1, and 1 + change from u = ½.
    Step,
}

/// One systematic. The default is that of the paper's section 3.1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Systematic {
    /// Its spectrum.
    pub shape: Shape,
    /// Its amplitude at the first time: at 50 MHz for a ripple, and at the centre for a bump.
    pub amplitude_k: f64,
    /// A ripple's period.
    pub period_mhz: f64,
    /// A ripple's phase at the first time.
    pub phase_rad: f64,
    /// How far a ripple's phase moves, steadily, from the first time to the last.
    pub phase_drift_rad: f64,
    /// The power by which a ripple fades with frequency.
    pub damping: f64,
    /// A bump's centre.
    pub centre_mhz: f64,
    /// A bump's standard deviation.
    pub width_mhz: f64,
    /// How the amplitude changes with time.
    pub profile: Profile,
    /// The fractional change of the profiles that have one.
    pub change: f64,
    /// The number of cycles of [`Profile::Sine`].
    pub cycles: f64,
}

impl Default for Systematic {
    fn default() -> Self {
        Self {
            shape: Shape::Ripple,
            amplitude_k: 0.155,
            period_mhz: 7.5,
            phase_rad: PI,
            phase_drift_rad: 0.0,
            damping: 1.4,
            centre_mhz: 110.0,
            width_mhz: 8.0,
            profile: Profile::Foreground,
            change: 0.7,
            cycles: 1.0,
        }
    }
}

impl Systematic {
    /// The paper's ripple, modulated by the foreground (eqs. 12 and 13).
    pub fn ripple(amplitude_k: f64, period_mhz: f64, phase_rad: f64) -> Self {
        Self { amplitude_k, period_mhz, phase_rad, ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<(), SkyError> {
        check_range("amplitude_k", self.amplitude_k, -1e6..=1e6)?;
        check_range("period_mhz", self.period_mhz, 1e-4..=1e5)?;
        check_range("phase_rad", self.phase_rad, -100.0..=100.0)?;
        check_range("phase_drift_rad", self.phase_drift_rad, -1e4..=1e4)?;
        check_range("damping", self.damping, -10.0..=10.0)?;
        check_range("centre_mhz", self.centre_mhz, 0.0..=1e4)?;
        check_range("width_mhz", self.width_mhz, 1e-4..=1e4)?;
        check_range("change", self.change, if self.profile == Profile::Exponential { -1.0 } else { -1e3 }..=1e3)?;
        Ok(check_range("cycles", self.cycles, 0.0..=1e6)?)
    }

    /// Adds this systematic to `sum_k`, given the foreground at the fiducial frequency over time.
    pub(super) fn add_to(&self, sum_k: &mut Array2<f64>, grid: &Grid, foreground_k: ArrayView1<f64>) {
        // A drifting phase only mixes the sine and the cosine, so the spectrum is computed once.
        let quadratures: Vec<(f64, f64)> = grid.freq_mhz().iter().map(|&freq| self.quadratures(freq)).collect();
        for ((mut row, elapsed), foreground) in
            sum_k.rows_mut().into_iter().zip(elapsed_fractions(grid)).zip(foreground_k)
        {
            let amplitude_k = self.amplitude_k * self.modulation(elapsed, foreground / foreground_k[0]);
            let drift_rad = if self.shape == Shape::Ripple { self.phase_drift_rad * elapsed } else { 0.0 };
            let (drift_sin, drift_cos) = drift_rad.sin_cos();
            for (cell, (sine, cosine)) in row.iter_mut().zip(&quadratures) {
                *cell += amplitude_k * (sine * drift_cos + cosine * drift_sin);
            }
        }
    }

    /// The spectrum, and the same a quarter of a period on.
    fn quadratures(&self, freq_mhz: f64) -> (f64, f64) {
        match self.shape {
            Shape::Ripple => {
                let envelope = (freq_mhz / FIDUCIAL_MHZ).powf(-self.damping);
                let (sine, cosine) = (TAU * freq_mhz / self.period_mhz + self.phase_rad).sin_cos();
                (envelope * sine, envelope * cosine)
            }
            Shape::Bump => ((-0.5 * ((freq_mhz - self.centre_mhz) / self.width_mhz).powi(2)).exp(), 0.0),
        }
    }

    fn modulation(&self, elapsed: f64, foreground_ratio: f64) -> f64 {
        match self.profile {
            Profile::Foreground => foreground_ratio,
            Profile::Constant => 1.0,
            Profile::Linear => 1.0 + self.change * elapsed,
            Profile::Exponential => (1.0 + self.change).powf(elapsed),
            Profile::Sine => 1.0 + self.change * (TAU * self.cycles * elapsed).sin(),
            Profile::Step => 1.0 + if elapsed >= 0.5 { self.change } else { 0.0 },
        }
    }
}

/// Each time's place between the first, 0, and the last, 1.
pub(super) fn elapsed_fractions(grid: &Grid) -> impl Iterator<Item = f64> {
    let (minutes, span_min) = (grid.times().minutes(), grid.times().span_min());
    minutes.iter().map(move |time| if span_min > 0.0 { (time - minutes[0]) / span_min } else { 0.0 })
}
