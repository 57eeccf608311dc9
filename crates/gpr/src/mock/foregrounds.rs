//! Foregrounds of the wedge model, and systematics outside it.

use std::f64::consts::{PI, TAU};

use ndarray::{Array2, Zip};
use num_complex::Complex64;
use rand::RngExt;
use spinflip_radio::cube::Grid;
use spinflip_tasks::{Stream, stream};

use super::{MockSettings, complex_normal};

/// A bump is cut this many length scales from its centre, where it is below the rounding error.
const BUMP_REACH: f64 = 6.0;

impl MockSettings {
    /// Intrinsic and mode-mixing parts on a grid with no gaps, each cell at its own baseline.
    pub(super) fn smooth_foregrounds(&self, grid: &Grid, rng: &mut Stream) -> Array2<Complex64> {
        let (step_mhz, mid_mhz) = (grid.channel_spacing_hz() / 1e6, grid.mid_freq_hz() / 1e6);
        let rms_k = |fraction: f64| self.foreground_rms_k * fraction.sqrt();
        let (mut values, mut line) = (Array2::zeros(grid.shape()), vec![Complex64::ZERO; grid.channel_count()]);
        for (mut column, baseline) in values.columns_mut().into_iter().zip(grid.baselines()) {
            let mixing_us = (self.buffer_us + self.theta_rad.sin() * baseline / mid_mhz).max(1e-6);
            line.fill(Complex64::ZERO);
            add_squared_exponential(
                &mut line,
                rms_k(1.0 - self.mix_fraction),
                step_mhz / self.intrinsic_length_mhz,
                rng,
            );
            add_squared_exponential(&mut line, rms_k(self.mix_fraction), step_mhz * mixing_us, rng);
            column.assign(&ndarray::aview1(&line));
        }
        values
    }

    /// One night's foregrounds.
    pub(super) fn with_systematics(
        &self,
        grid: &Grid,
        smooth: &Array2<Complex64>,
        noise_rms_k: &Array2<f64>,
        seed: u64,
        night: u64,
    ) -> Array2<Complex64> {
        let (extra, freq_hz, mut values) = (&self.systematics, grid.freq_hz(), smooth.clone());
        if extra.source != 0.0 {
            let (north, west) = stream(seed, "mock source", night).random_range(0.0..TAU).sin_cos();
            let (u, v) = (grid.u(), grid.v());
            // A cell holds the baselines of its length in the middle of the band, so its fringe is a pure delay.
            let turns_per_hz = extra.source_angle_deg.to_radians().sin() / grid.mid_freq_hz();
            for ((channel, cell), value) in values.indexed_iter_mut() {
                let phase = -TAU * turns_per_hz * freq_hz[channel] * (u[cell] * west + v[cell] * north);
                *value += Complex64::from_polar(extra.source * self.foreground_rms_k, phase);
            }
        }
        if extra.ripple != 0.0 {
            let phase = stream(seed, "mock ripple", night).random_range(0.0..TAU);
            for (mut row, freq_hz) in values.rows_mut().into_iter().zip(freq_hz) {
                row *=
                    Complex64::from(1.0 + extra.ripple * (TAU * extra.ripple_delay_us * freq_hz / 1e6 + phase).cos());
            }
        }
        if extra.gain_error != 0.0 {
            let errors = exponential(grid, extra.gain_length_mhz, &mut stream(seed, "mock gains", night));
            values.zip_mut_with(&errors, |value, error| *value *= 1.0 + extra.gain_error * error);
        }
        if extra.excess != 0.0 {
            let excess = exponential(grid, extra.excess_length_mhz, &mut stream(seed, "mock excess", night));
            Zip::from(&mut values)
                .and(&excess)
                .and(noise_rms_k)
                .for_each(|value, z, rms| *value += extra.excess.sqrt() * rms * z);
        }
        values
    }
}

/// Adds a draw with the covariance `rms² exp(−r²/2)`, where r grows by `step` from one value to the next.
///
/// It is a sum of bumps `exp(−r²)` with random heights, half a length scale apart, whose covariance is within 1e-8 of
/// that. A Cholesky factor would need jitter, which is white noise at the signal's level.
fn add_squared_exponential(line: &mut [Complex64], rms: f64, step: f64, rng: &mut Stream) {
    let bumps = (2.0 * (step * line.len() as f64 + 2.0 * BUMP_REACH)) as usize;
    let decay = (-2.0 * step * step).exp();
    for bump in 0..=bumps {
        let centre = 0.5 * bump as f64 - BUMP_REACH;
        let first = ((centre - BUMP_REACH) / step).ceil() as usize;
        let count = ((centre + BUMP_REACH) / step + 1.0) as usize - first;
        let (height, r) = (rms * (2.0 * PI).powf(-0.25) * complex_normal(rng), first as f64 * step - centre);
        let (mut shape, mut ratio) = ((-r * r).exp(), (-step * (2.0 * r + step)).exp());
        for value in line.iter_mut().skip(first).take(count) {
            *value += shape * height;
            (shape, ratio) = (shape * ratio, ratio * decay);
        }
    }
}

/// Unit variance with the covariance `exp(−|Δν| / length)` along frequency, and independent cells.
fn exponential(grid: &Grid, length_mhz: f64, rng: &mut Stream) -> Array2<Complex64> {
    let memory = (-grid.channel_spacing_hz() / (1e6 * length_mhz)).exp();
    let mut values = Array2::from_shape_simple_fn(grid.shape(), || complex_normal(rng));
    values.accumulate_axis_inplace(ndarray::Axis(0), |last, next| {
        *next = memory * last + (1.0 - memory * memory).sqrt() * *next
    });
    values
}
