//! The encoder and the decoder together, and the gradient of their loss.

use ndarray::ArrayView2;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use spinflip_tasks::{Stream, vectorised};

use super::TrainSettings;
use super::dense::Batch;
use super::simd::{Simd256, with_simd};
use super::stack::{Stack, Step};
use crate::exp;
use crate::vae::decoder::LATENT;

const LINE: usize = Batch::SPECTRA_IN_LINE;

/// The encoder gives the means and then the log variances of the latent point.
///
/// A spectrum's loss is its mean squared error plus β times the Kullback-Leibler divergence of its latent
/// Gaussian from the unit one. A batch's loss is the sum.
#[derive(Clone)]
pub(super) struct Network {
    pub encoder: Stack,
    pub decoder: Stack,
    /// For each latent unit, its standard deviation times a unit deviate; then each unit's variance.
    spread: Batch,
    capacity: usize,
    bins: usize,
    beta: f32,
}

impl Network {
    pub fn new(bins: usize, capacity: usize, settings: &TrainSettings, rng: &mut impl Rng) -> Self {
        let mut stack =
            |input, hidden: &[usize], output| Stack::new([&[input], hidden, &[output]].concat(), capacity, rng);
        Self {
            encoder: stack(bins, &settings.encoder_hidden, 2 * LATENT),
            decoder: stack(LATENT, &settings.decoder_hidden, bins),
            spread: Batch::zeros(2 * LATENT, capacity),
            capacity,
            bins,
            beta: settings.beta as f32,
        }
    }

    /// The most spectra that pass through at once.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn param_count(&self) -> usize {
        self.encoder.param_count() + self.decoder.param_count()
    }

    pub fn is_finite(&self) -> bool {
        self.encoder.is_finite() && self.decoder.is_finite()
    }

    /// Fills `gradient` with that of the loss of these `rows` of `spectra`. The encoder's part comes first.
    pub fn find_gradient(
        &mut self,
        spectra: ArrayView2<'_, f32>,
        rows: &[usize],
        rng: &mut Stream,
        gradient: &mut [f32],
    ) {
        with_simd!(simd => self.pass(simd, spectra, rows, rng, gradient));
    }

    /// Takes one step along the sum of two gradients.
    pub fn update(&mut self, step: Step, halves: [&[f32]; 2]) {
        let [first, second] = halves.map(|gradient| gradient.split_at(self.encoder.param_count()));
        vectorised(
            #[inline(always)]
            || {
                self.encoder.update(step, [first.0, second.0]);
                self.decoder.update(step, [first.1, second.1]);
            },
        );
    }

    /// The mean latent point of each of `rows`.
    pub fn encode(&mut self, spectra: ArrayView2<'_, f32>, rows: &[usize]) -> Vec<[f64; LATENT]> {
        let mut means = Vec::with_capacity(rows.len());
        for rows in rows.chunks(self.capacity) {
            with_simd!(simd => self.run_encoder(simd, spectra, rows));
            let mean = |index: usize, unit| f64::from(self.encoder.output().get(index / LINE, unit)[index % LINE]);
            means.extend((0..rows.len()).map(|index| [mean(index, 0), mean(index, 1)]));
        }
        means
    }

    #[inline(always)]
    fn run_encoder(&mut self, simd: impl Simd256, spectra: ArrayView2<'_, f32>, rows: &[usize]) {
        let values = spectra.as_slice().expect("the spectra are in row-major order");
        for (index, row) in rows.iter().enumerate() {
            self.encoder.values[0].set_spectrum(index, &values[row * self.bins..][..self.bins]);
        }
        self.encoder.forward(simd);
    }

    #[inline(always)]
    fn pass(
        &mut self,
        simd: impl Simd256,
        spectra: ArrayView2<'_, f32>,
        rows: &[usize],
        rng: &mut Stream,
        gradient: &mut [f32],
    ) {
        let (of_encoder, of_decoder) = gradient.split_at_mut(self.encoder.param_count());
        let lines = self.capacity.div_ceil(LINE);
        // 1 for each lane of a line that holds a spectrum.
        let present = |line: usize| lanes(|lane| f32::from(line * LINE + lane < rows.len()));

        self.run_encoder(simd, spectra, rows);
        for (line, unit) in (0..lines).flat_map(|line| [(line, 0), (line, 1)]) {
            let (mean, ln_variance) =
                (self.encoder.output().get(line, unit), self.encoder.output().get(line, LATENT + unit));
            let deviation = lanes(|lane| exp(0.5 * f64::from(ln_variance[lane].min(10.0))) as f32);
            let offset = lanes(|lane| deviation[lane] * rng.sample::<f32, _>(StandardNormal));
            self.spread.set(line, unit, offset);
            self.spread.set(line, LATENT + unit, lanes(|lane| deviation[lane] * deviation[lane]));
            self.decoder.values[0].set(line, unit, lanes(|lane| mean[lane] + offset[lane]));
        }
        self.decoder.forward(simd);

        for line in 0..lines {
            let scale = present(line).map(|present| present * 2.0 / self.bins as f32);
            for bin in 0..self.bins {
                let (decoded, wanted) = (self.decoder.output().get(line, bin), self.encoder.values[0].get(line, bin));
                self.decoder.output_gradient().set(
                    line,
                    bin,
                    lanes(|lane| scale[lane] * (decoded[lane] - wanted[lane])),
                );
            }
        }
        self.decoder.backward(simd, true, of_decoder);

        for (line, unit) in (0..lines).flat_map(|line| [(line, 0), (line, 1)]) {
            let beta = present(line).map(|present| present * self.beta);
            let (mean, by_latent) = (self.encoder.output().get(line, unit), self.decoder.gradients[0].get(line, unit));
            let (offset, variance) = (self.spread.get(line, unit), self.spread.get(line, LATENT + unit));
            let by_ln_variance = lanes(|i| 0.5 * (by_latent[i] * offset[i] + beta[i] * (variance[i] - 1.0)));
            self.encoder.output_gradient().set(line, unit, lanes(|i| by_latent[i] + beta[i] * mean[i]));
            self.encoder.output_gradient().set(line, LATENT + unit, by_ln_variance);
        }
        self.encoder.backward(simd, false, of_encoder);
    }
}

/// `array::from_fn`, but certain to be compiled with its caller's instructions.
#[inline(always)]
fn lanes(mut value: impl FnMut(usize) -> f32) -> [f32; LINE] {
    let mut values = [0.0; LINE];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use spinflip_tasks::stream;

    use super::*;

    const ROWS: [usize; 19] = [3, 1, 4, 15, 9, 2, 6, 5, 8, 7, 0, 10, 11, 12, 13, 14, 16, 17, 18];

    /// With the same deviates on each call.
    fn gradient(network: &mut Network, spectra: &Array2<f32>) -> Vec<f32> {
        let mut gradient = vec![0.0; network.param_count()];
        network.find_gradient(spectra.view(), &ROWS, &mut stream(1, "deviates", 0), &mut gradient);
        gradient
    }

    /// The loss from the network's values.
    fn loss(network: &mut Network, spectra: &Array2<f32>) -> f64 {
        gradient(network, spectra);
        let of_spectrum = |(index, &row): (usize, &usize)| {
            let at = |batch: &Batch, unit| f64::from(batch.get(index / LINE, unit)[index % LINE]);
            let error = |bin| (at(network.decoder.output(), bin) - f64::from(spectra[[row, bin]])).powi(2);
            let divergence = |unit| {
                let (mean, ln_variance) = (at(network.encoder.output(), unit), at(network.encoder.output(), 2 + unit));
                0.5 * (mean * mean + ln_variance.exp() - ln_variance - 1.0)
            };
            (0..5).map(error).sum::<f64>() / 5.0 + 0.3 * (divergence(0) + divergence(1))
        };
        ROWS.iter().enumerate().map(of_spectrum).sum()
    }

    #[test]
    fn gradients_match_differences_on_a_ragged_batch() {
        let mut rng = stream(1, "network", 0);
        let spectra = Array2::from_shape_simple_fn((19, 5), || rng.random_range(-1.0..1.0));
        let settings =
            TrainSettings { encoder_hidden: vec![7, 6], decoder_hidden: vec![9, 3], beta: 0.3, ..Default::default() };
        let mut network = Network::new(5, 40, &settings, &mut rng);
        fn params(network: &mut Network) -> impl Iterator<Item = &mut f32> {
            network.encoder.params_mut().chain(network.decoder.params_mut())
        }
        let gradients = gradient(&mut network, &spectra).into_iter().map(f64::from);
        let mut errors = Vec::new();
        for (index, gradient) in gradients.enumerate() {
            let mut loss_after = |step: f32| {
                *params(&mut network).nth(index).unwrap() += step;
                loss(&mut network, &spectra)
            };
            let (above, below) = (loss_after(2e-4), loss_after(-4e-4));
            loss_after(2e-4);
            errors.push(((above - below) / 4e-4 - gradient).abs() / (1.0 + gradient.abs()));
        }
        // Differences in single precision are good to about 1e-2 at this step.
        assert!(errors.iter().all(|&error| error < 0.02), "{errors:?}");
    }
}
