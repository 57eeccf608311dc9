//! Gaussian random fields of a given power spectrum.

use num_complex::Complex;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::{Float, PeriodicBox, RealFft};

/// Cells that share one random stream. It is fixed, so that the field does not depend on the threads.
const STREAM_CELLS: usize = 1 << 14;

/// How the modulus of each mode is drawn. Phases are always random.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amplitudes {
    /// Rayleigh-distributed, as in a true Gaussian field.
    Random,
    /// Equal to its rms, so that the field's own spectrum has no sample variance (Angulo & Pontzen 2016).
    Fixed,
}

impl PeriodicBox {
    /// A Gaussian field of zero mean whose spectrum is `power`, a function of the wavevector that is even and not
    /// negative, in the field's unit squared times volume.
    pub fn gaussian_field<T: Float>(&self, power: impl Fn([f64; 3]) -> f64 + Sync, rng: &mut impl Rng) -> Vec<T> {
        RealFft::new(&self.shape()).field_of(&mut self.random_modes(power, Amplitudes::Random, rng))
    }

    /// The Fourier-series coefficients of such a field, of variance P(k) / V: [`RealFft::inverse`] sums them.
    pub fn random_modes<T: Float>(
        &self,
        power: impl Fn([f64; 3]) -> f64 + Sync,
        amplitudes: Amplitudes,
        rng: &mut impl Rng,
    ) -> Vec<Complex<T>> {
        // Transforming real noise gives every mode its Hermitian twin, on any shape.
        let mut modes = RealFft::new(&self.shape()).spectrum_of(&white_noise::<T>(self.cell_count(), rng.random()));
        let (cells, volume) = (self.cell_count() as f64, self.volume());
        self.for_each_mode(&mut modes, |index, k, mode| {
            let drawn = match amplitudes {
                Amplitudes::Random => cells,
                Amplitudes::Fixed => mode.norm_sqr().into(),
            };
            let scale = if index == [0; 3] || drawn == 0.0 { 0.0 } else { (power(k) / (volume * drawn)).sqrt() };
            *mode = mode.scale(T::nearest(scale));
        });
        modes
    }
}

fn white_noise<T: Float>(len: usize, key: [u8; 32]) -> Vec<T> {
    let mut noise = vec![T::zero(); len];
    noise.par_chunks_mut(STREAM_CELLS).enumerate().for_each(|(index, cells)| {
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(index as u64);
        cells.fill_with(|| T::nearest(rng.sample(StandardNormal)));
    });
    noise
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bins, PowerEstimator};

    fn grid() -> PeriodicBox {
        PeriodicBox::new([24, 15, 48], [100.0, 80.0, 400.0]).unwrap()
    }

    #[test]
    fn the_variance_is_the_sum_of_the_power_over_the_modes() {
        let field: Vec<f64> = grid().gaussian_field(|_| 7.0, &mut ChaCha8Rng::seed_from_u64(1));
        let cells = field.len() as f64;
        let variance = field.iter().map(|x| x * x).sum::<f64>() / cells;
        assert!((variance / (7.0 * cells / grid().volume()) - 1.0).abs() < 4.0 * (2.0 / cells).sqrt());
        assert!(field.iter().sum::<f64>().abs() < 1e-9);
    }

    #[test]
    fn a_power_law_comes_back_within_its_sample_variance_or_exactly_when_fixed() {
        let estimator = PowerEstimator::dimensionless(&grid(), &Bins::logarithmic(0.05, 0.9, 5).unwrap());
        let flat = |k: [f64; 3]| 2.0 * std::f64::consts::PI.powi(2) / k[0].hypot(k[1]).hypot(k[2]).powi(3);
        let fft = RealFft::<f64>::new(&grid().shape());
        for (amplitudes, sigmas) in [(Amplitudes::Random, 4.0), (Amplitudes::Fixed, 1e-9)] {
            let field = fft.field_of(&mut grid().random_modes(flat, amplitudes, &mut ChaCha8Rng::seed_from_u64(2)));
            for (delta2, &modes) in estimator.estimate(&fft.spectrum_of(&field)).iter().zip(estimator.mode_counts()) {
                assert!((delta2 - 1.0).abs() < sigmas * (2.0 / modes as f64).sqrt(), "{amplitudes:?}: {delta2}");
            }
        }
    }
}
