//! Estimates of a cube's thermal noise, and the sensitivity that they imply.
//!
//! A Stokes V cube is a noise cube as it is. Two interleaved halves of the observation give one through
//! [`sum_and_difference`], and a cube on its own through [`channel_differences`].

use std::f64::consts::LN_2;

use ndarray::{Array1, Array2, Axis, Zip};
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Cube;
use statrs::statistics::{Data, Median};

use crate::variance::{Modes, RowState};
use crate::{Estimator, Footprint, PspecError, Spectra};

/// The channels in one difference. Its order is one less, so it removes any cubic in frequency.
const STENCIL: usize = 5;
/// The sum over lags of the squared correlation between fourth differences: 1 + 2 (56² + 28² + 8² + 1) / 70².
const DIFFERENCES_PER_SAMPLE: f64 = 12_870.0 / 4900.0;

/// Data `(even + odd) / 2` and noise `(even − odd) / 2` from two halves on one grid. Both have the same noise.
pub fn sum_and_difference(even: &Cube, odd: &Cube) -> Result<(Cube, Cube), PspecError> {
    even.grid().check_same(odd.grid())?;
    // The variance is (1/a + 1/b) / 4, which is 1 / (a + b) for equal halves.
    let joint = |&a: &f64, &b: &f64| if a * b > 0.0 { 4.0 * a * b / (a + b) } else { 0.0 };
    let weights = even.weights().zip(odd.weights()).map(|(a, b)| Zip::from(a).and(b).map_collect(joint));
    let mut metadata = even.metadata.clone();
    metadata.total_time_s = even.metadata.total_time_s.zip(odd.metadata.total_time_s).map(|(a, b)| a + b);
    let half = |sign: f64| Zip::from(even.data_k()).and(odd.data_k()).map_collect(|a, b| 0.5 * (a + sign * b));
    let data = Cube::new(even.grid().clone(), half(1.0), weights, metadata)?;
    let noise = data.with_data(half(-1.0))?;
    Ok((data, noise))
}

/// Fourth differences along frequency, scaled so that each value has the variance of the noise at its place.
///
/// Smooth foregrounds cancel, also beside gaps. Neighbouring channels of the result are correlated, so use its
/// variance and not its delay spectrum.
pub fn channel_differences(cube: &Cube) -> Result<Cube, PspecError> {
    let (slots, shape) = (cube.grid().slots(), cube.grid().shape());
    if slots.len() < STENCIL {
        return Err(PspecError::TooFewChannels { found: slots.len(), needed: STENCIL });
    }
    let variance = cube.weights().map_or_else(|| Array2::ones(shape), |weights| weights.recip());
    let mut differences = Array2::zeros(shape);
    for (channel, mut row) in differences.rows_mut().into_iter().enumerate() {
        // The tightest run of channels that holds this one, and of those the most central.
        let starts = (channel + 1).saturating_sub(STENCIL)..=channel.min(slots.len() - STENCIL);
        let looseness =
            |&start: &usize| (slots[start + STENCIL - 1] - slots[start], channel.abs_diff(start + STENCIL / 2));
        let start = starts.min_by_key(looseness).expect("a run holds each channel");
        let mut total = Array1::zeros(shape.1);
        for member in start..start + STENCIL {
            let others = (start..start + STENCIL).filter(|&other| other != member);
            let factor = others.map(|other| slots[member] as f64 - slots[other] as f64).product::<f64>().recip();
            row.zip_mut_with(&cube.data_k().row(member), |sum, value| *sum += factor * value);
            total.scaled_add(factor * factor, &variance.row(member));
        }
        Zip::from(row).and(variance.row(channel)).and(&total).for_each(|value, own, total| {
            *value *= if total.is_finite() { (own / total).sqrt() } else { 0.0 };
        });
    }
    Ok(cube.with_data(differences)?)
}

/// The system equivalent flux density in Jy that a noise cube implies, if its weights and their duration are known.
///
/// By the radiometer equation ⟨|V|²⟩ = (J SEFD)² ⟨W²⟩ / (2 Δν t w), where J turns janskys into kelvin. The estimate
/// is a median, so a few bad cells or channels do not move it.
pub fn sefd_jy(noise: &Cube) -> Result<Option<f64>, PspecError> {
    let (Some(weights), Some(integration_s)) = (noise.weights(), noise.metadata.integration_s) else { return Ok(None) };
    let grid = noise.grid();
    let window = Footprint::new(grid, &Beam::None, noise.metadata.window.as_ref())?.noise_mean_square();
    let mut squares = Vec::with_capacity(weights.len());
    for ((values, weights), &freq_hz) in noise.data_k().rows().into_iter().zip(weights.rows()).zip(grid.freq_hz()) {
        let scale =
            2.0 * grid.channel_width_hz() * integration_s / (window * grid.field().kelvin_per_jansky(freq_hz).powi(2));
        squares.extend(
            values.iter().zip(weights).filter(|(_, w)| **w > 0.0).map(|(value, w)| scale * w * value.norm_sqr()),
        );
    }
    // The median of an exponential distribution is ln 2 times its mean.
    Ok((!squares.is_empty()).then(|| (Data::new(squares).median() / LN_2).sqrt()))
}

impl Estimator {
    /// The spectra of white noise with the variance of a cube's [`channel_differences`]. The errors are those of
    /// that estimate, which are far below the scatter of one cube's noise.
    pub fn white_noise_spectra(&self, differences: &Cube) -> Result<Spectra, PspecError> {
        self.grid.check_same(differences.grid())?;
        let variance = differences.data_k().mapv(|value| value.norm_sqr());
        let slots = self.grid.slots();
        let next_channel: Vec<usize> =
            (0..self.grid.slot_count()).map(|slot| slots.partition_point(|&present| present < slot)).collect();
        let variance = variance.select(Axis(0), &next_channel);
        let power = self.white_noise_power(variance.view()).reversed_axes();

        // A cell has one level at all delays, from this many independent samples.
        let squares = ndarray::aview1(&self.transform.taper).pow2();
        let samples = squares.sum().powi(2) / squares.pow2().sum() / DIFFERENCES_PER_SAMPLE;
        let (samples, delays) = (samples.max(1.0), power.ncols());
        let (rows, coupling) =
            (vec![RowState::NOISE; next_channel.len()], Array2::from_elem((delays, 1), samples.recip()));
        let modes = Modes {
            powers: [power.view(); 2],
            is_measured: true,
            rows: &rows[..delays],
            row_coupling: coupling.view(),
        };
        let (spherical, cylindrical) =
            self.bin(power.view(), self.neighbours.level_errors(&self.shells, &power, samples), &modes);
        let variance = variance.t().as_standard_layout().into_owned();
        Ok(Spectra { spherical, cylindrical, angular: self.angular(variance.view(), [variance.view(); 2], &rows) })
    }
}
