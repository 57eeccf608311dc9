//! The noise model: a smooth function of channel and cell over the weight, fitted to one draw of the noise.
//!
//! The draw's own variance in each channel scatters too much to serve: a likelihood that used it would fit that
//! scatter. A term is kept only where the draw shows it to be real.

use ndarray::{Array2, ArrayView2, Axis, Zip, s};
use num_complex::Complex64;
use spinflip_radio::cube::Cube;

use super::coherence::Neighbours;
use crate::linear::{add_scaled, dot, extend_orthonormal, mean, powers};

/// A term of the smooth part must stand out by this many standard deviations.
const TERM_SIGMA: f64 = 3.0;
/// A channel or cell this far from the smooth part keeps its own level.
const OUTLIER_SIGMA: f64 = 4.5;
/// Noise is correlated over no more channels than this.
const CORRELATED_LAGS: usize = 4;

/// The noise in one night's cube.
pub(super) struct NoiseModel {
    /// The variance of each real or imaginary part, in K², by channel and cell.
    pub variance_k2: Array2<f64>,
    /// The fractional error of the overall level.
    pub level_error: f64,
    /// The correlation of the noise between cells, for each offset of the [`Neighbours`].
    pub correlation: Vec<Complex64>,
}

impl NoiseModel {
    /// Fits the model to `noise`, whose variance falls as the inverse of `weights`. `None` if it holds only zeros.
    pub fn fit(noise: &Cube, weights: Option<ArrayView2<'_, f64>>, neighbours: &Neighbours) -> Option<Self> {
        let grid = noise.grid();
        let mut variance_k2 = weights.map_or_else(|| Array2::ones(grid.shape()), |weights| weights.mapv(f64::recip));
        let ratio = |variance: &Array2<f64>| {
            Zip::from(noise.data_k()).and(variance).map_collect(|value, variance| 0.5 * value.norm_sqr() / variance)
        };
        let cell_level = ratio(&variance_k2).mean_axis(Axis(0))?;
        if cell_level.iter().any(|&level| level <= 0.0) {
            return None;
        }

        let whitened =
            Array2::from_shape_fn(grid.shape(), |at| noise.data_k()[at] / (variance_k2[at] * cell_level[at.1]).sqrt());
        let correlation = neighbours.correlation(whitened.slice(s![..;grid.channel_count().div_ceil(32), ..]));
        let cell_redundancy: f64 = correlation.iter().map(Complex64::norm_sqr).sum();
        let channel_redundancy = channel_redundancy(whitened.view());
        let (channels, cells) = (grid.channel_count() as f64, grid.cell_count() as f64);

        let ln_baselines: Vec<f64> = grid.baselines().iter().map(|u| u.ln()).collect();
        let mut cell_terms = powers(&ln_baselines, 3);
        cell_terms.insert(1, variance_k2.mean_axis(Axis(0))?.iter().map(|variance| variance.ln()).collect());
        variance_k2 *= &levels(&cell_level.to_vec(), channels / channel_redundancy, cell_redundancy, &cell_terms);

        let ln_freqs: Vec<f64> = grid.freq_hz().iter().map(|freq| freq.ln()).collect();
        let channel_level = ratio(&variance_k2).mean_axis(Axis(1))?.to_vec();
        if channel_level.iter().any(|&level| level <= 0.0) {
            return None;
        }
        let by_channel = levels(&channel_level, cells / cell_redundancy, channel_redundancy, &powers(&ln_freqs, 4));
        variance_k2 *= &by_channel.insert_axis(Axis(1));

        variance_k2 *= ratio(&variance_k2).mean()?;
        let level_error = (cell_redundancy * channel_redundancy / (channels * cells)).sqrt();
        Some(Self { variance_k2, level_error, correlation })
    }
}

/// The correlation of each channel with the one `lag` rows later.
pub(super) fn lag_correlations(values: ArrayView2<'_, Complex64>, lag: usize) -> impl Iterator<Item = f64> {
    let product = move |a: usize, b: usize| {
        Zip::from(values.row(a)).and(values.row(b)).fold(0.0, |sum, a, b| sum + (a * b.conj()).re)
    };
    let norms: Vec<f64> = (0..values.nrows()).map(|row| product(row, row).sqrt().max(1e-150)).collect();
    (lag..values.nrows()).map(move |row| product(row - lag, row) / (norms[row - lag] * norms[row]))
}

/// The number of channels that share each independent sample of the noise's power.
fn channel_redundancy(values: ArrayView2<'_, Complex64>) -> f64 {
    let squares =
        (1..=CORRELATED_LAGS).flat_map(|lag| lag_correlations(values, lag)).map(|correlation| correlation.powi(2));
    1.0 + 2.0 * squares.sum::<f64>() / values.nrows() as f64
}

/// The best estimate of the levels behind `measured`, each the mean of `samples` independent exponential variates.
///
/// `redundancy` neighbours share each error. The first of `terms` is the constant.
fn levels(measured: &[f64], samples: f64, redundancy: f64, terms: &[Vec<f64>]) -> ndarray::Array1<f64> {
    let logs: Vec<f64> = measured.iter().map(|level| level.ln()).collect();
    let error = (1.0 / samples + 0.5 / samples.powi(2)).sqrt();
    let count = logs.len() as f64;
    let mut basis = Vec::new();
    terms.iter().for_each(|term| extend_orthonormal(&mut basis, term.clone()));

    // Outliers are replaced by the fit and the fit is repeated, so that they stop pulling on it.
    let (mut inliers, mut smooth) = (logs.clone(), vec![0.0; logs.len()]);
    let is_outlier = |log: f64, smooth: f64, spread: f64| (log - smooth).abs() > OUTLIER_SIGMA * spread;
    let mut spread = error;
    for _ in 0..6 {
        smooth.fill(0.0);
        for (index, unit) in basis.iter().enumerate() {
            let along = dot(unit, &inliers);
            if index == 0 || along.abs() > TERM_SIGMA * error * redundancy.sqrt() {
                add_scaled(&mut smooth, along, unit);
            }
        }
        spread = mean(inliers.iter().zip(&smooth).map(|(log, smooth)| (log - smooth).powi(2))).sqrt().max(error);
        for ((inlier, &log), &smooth) in inliers.iter_mut().zip(&logs).zip(&smooth) {
            *inlier = if is_outlier(log, smooth, spread) { smooth } else { log };
        }
    }

    // Scatter beyond the errors is real, and each level keeps the share of its deviation that is expected to be.
    let excess = (spread / error).powi(2);
    let kept =
        if excess > 1.0 + OUTLIER_SIGMA * (2.0 * redundancy / count).sqrt() { 1.0 - excess.recip() } else { 0.0 };
    let level = |(&log, &smooth): (&f64, &f64)| {
        if is_outlier(log, smooth, spread) { log.exp() } else { (smooth + kept * (log - smooth)).exp() }
    };
    logs.iter().zip(&smooth).map(level).collect()
}
