//! Binned power spectra of periodic boxes.

use std::f64::consts::PI;

use num_complex::Complex;

use crate::{Bins, Float, PeriodicBox};

/// Averages P = |F|² V / N² over bins of modes, where F is the unnormalised transform of a real field of N cells.
///
/// The modes are sorted into bins once, so that each further field costs one product for each mode used.
/// Modes count on the full grid, k and −k both. The mean (k = 0) is in no bin, and an empty bin gives 0.
#[derive(Clone, Debug)]
pub struct PowerEstimator {
    /// For each bin, its modes' places in the half spectrum and their weights.
    members: Vec<Vec<(usize, f64)>>,
    mode_counts: Vec<u64>,
    mean_k: Vec<f64>,
    spectrum_len: usize,
}

impl PowerEstimator {
    /// The mean of P in shells of |k|.
    pub fn spherical(grid: &PeriodicBox, bins: &Bins) -> Self {
        Self::new(grid, bins.count(), |_, k| bins.index(k), |_| 1.0)
    }

    /// The mean of Δ² = k³ P / 2π² in shells of |k|, with each mode at its own k.
    pub fn dimensionless(grid: &PeriodicBox, bins: &Bins) -> Self {
        Self::new(grid, bins.count(), |_, k| bins.index(k), |k| k.powi(3) / (2.0 * PI * PI))
    }

    /// The mean of P in cells of (k⊥, |k∥|), with k∥ along the last axis. In the results k∥ varies fastest.
    pub fn cylindrical(grid: &PeriodicBox, across: &Bins, along: &Bins) -> Self {
        let bin = |k: [f64; 3], _| Some(across.index(k[0].hypot(k[1]))? * along.count() + along.index(k[2])?);
        Self::new(grid, across.count() * along.count(), bin, |_| 1.0)
    }

    fn new(
        grid: &PeriodicBox,
        count: usize,
        bin_of: impl Fn([f64; 3], f64) -> Option<usize>,
        factor: impl Fn(f64) -> f64,
    ) -> Self {
        let [kx, ky, kz] = grid.wavenumbers();
        let spectrum_len = kx.len() * ky.len() * kz.len();
        let (mut members, mut mode_counts, mut mean_k) = (vec![Vec::new(); count], vec![0; count], vec![0.0; count]);
        let rows = kx.iter().flat_map(|&x| ky.iter().map(move |&y| (x, y)));
        for (row, (x, y)) in rows.enumerate() {
            for (l, &z) in kz.iter().enumerate() {
                let k = (x * x + y * y + z * z).sqrt();
                let Some(bin) = bin_of([x, y, z], k).filter(|_| k > 0.0) else { continue };
                // The first and Nyquist planes hold their own twins.
                let twins = if l == 0 || 2 * l == grid.shape()[2] { 1 } else { 2 };
                members[bin].push((row * kz.len() + l, twins as f64 * factor(k)));
                mode_counts[bin] += twins;
                mean_k[bin] += twins as f64 * k;
            }
        }
        let norm = grid.volume() / (grid.cell_count() as f64).powi(2);
        for ((members, mean_k), &modes) in members.iter_mut().zip(&mut mean_k).zip(&mode_counts) {
            members.iter_mut().for_each(|(_, weight)| *weight *= norm / modes as f64);
            *mean_k /= modes.max(1) as f64;
        }
        Self { members, mode_counts, mean_k, spectrum_len }
    }

    /// The number of modes in each bin.
    pub fn mode_counts(&self) -> &[u64] {
        &self.mode_counts
    }

    /// The mean |k| of each bin's modes.
    pub fn mean_k(&self) -> &[f64] {
        &self.mean_k
    }

    /// The value in each bin, from the output of [`RealFft::forward`](crate::RealFft::forward).
    ///
    /// # Panics
    /// If `spectrum` is not the half spectrum of this estimator's box.
    pub fn estimate<T: Float>(&self, spectrum: &[Complex<T>]) -> Vec<f64> {
        assert_eq!(spectrum.len(), self.spectrum_len, "the spectrum is of another box");
        let add = |sum: f64, &(place, weight): &(usize, f64)| sum + weight * spectrum[place].norm_sqr().into();
        self.members.iter().map(|members| members.iter().fold(0.0, add)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::RealFft;

    #[test]
    fn a_cosine_along_a_long_box_lies_at_its_own_wavenumber() {
        let grid = PeriodicBox::new([16, 16, 64], [100.0, 100.0, 800.0]).unwrap();
        let field: Vec<f64> = (0..grid.cell_count()).map(|i| (TAU * 4.0 * (i % 64) as f64 / 64.0).cos()).collect();
        let step = TAU / 800.0;
        let across = Bins::new(vec![0.0, 0.01, 1.0]).unwrap();
        let along = Bins::linear(-0.5 * step, 32.5 * step, 33).unwrap();
        let estimator = PowerEstimator::cylindrical(&grid, &across, &along);
        let power = estimator.estimate(&RealFft::new(&grid.shape()).spectrum_of(&field));
        assert!((estimator.mean_k()[4] - TAU * 4.0 / 800.0).abs() < 1e-15);
        for (bin, power) in power.iter().enumerate() {
            let expected = if bin == 4 { 0.25 } else { 0.0 };
            assert!((power / grid.volume() - expected).abs() < 1e-12, "bin {bin}");
        }
    }

    #[test]
    fn the_power_of_all_modes_sums_to_the_variance() {
        for shape in [[5, 6, 7], [6, 5, 8], [1, 9, 4]] {
            let grid = PeriodicBox::new(shape, [3.0, 4.0, 9.0]).unwrap();
            let field: Vec<f64> = (0..grid.cell_count()).map(|i| ((i * i) as f64).sin()).collect();
            let mean = |power: i32| field.iter().map(|x| x.powi(power)).sum::<f64>() / field.len() as f64;
            let estimator = PowerEstimator::spherical(&grid, &Bins::linear(0.0, 100.0, 1).unwrap());
            let modes = estimator.mode_counts()[0];
            assert_eq!(modes as usize, field.len() - 1);
            let sum = estimator.estimate(&RealFft::new(&shape).spectrum_of(&field))[0] * modes as f64;
            assert!((sum / grid.volume() - (mean(2) - mean(1).powi(2))).abs() < 1e-12);
        }
    }
}
