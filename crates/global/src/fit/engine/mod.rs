//! The likelihood of time × frequency data, with the foreground's parameters marginalised.
//!
//! Every kernel is a time kernel times a frequency kernel. The time kernel has few modes, so the data are rotated
//! into them once ([`Modes`]). The frequency kernel is a state-space process, so a Kalman filter whitens each mode.
//! A call costs O(channels × modes), whatever the number of times.

// The kernels index several small arrays by one counter, and must stay free of closures to be vectorised.
#![allow(clippy::needless_range_loop)]

mod design;
mod factor;
mod filter;
mod lanes;
mod modes;
mod process;
#[cfg(test)]
mod tests;

pub(super) use design::{Design, Linear, LinearTerm, is_separable, separable_part};
pub(super) use factor::{back_substitute, low_rank, orthonormalise};
pub(super) use modes::Modes;
pub(super) use process::Spectral;

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Axis, aview1};
use pulp::Simd;
use spinflip_kernels::exp_in_place;

use crate::signal::Signal;
use factor::{eliminate, eliminated_values};
use filter::{Innovations, Inputs, paired, weighted_gram};
use lanes::{Four, LANES, Ops, Vectorised, dispatch};
use modes::COLUMNS;
use process::Process;

/// The parameters that are sampled, apart from those of the time kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub signal: Signal,
    /// The noise of a cell of weight 1.
    pub noise_k: f64,
    /// The systematic's rms over the channels.
    pub amplitude_k: f64,
    /// The systematic falls as ν to minus this power.
    pub envelope_index: f64,
    pub spectral: Spectral,
    /// Modes with less than this many noise variances over the whole band are left out of the kernel.
    pub weakest_mode: f64,
}

impl Point {
    /// A signal in noise alone.
    pub fn white(signal: Signal, noise_k: f64) -> Self {
        Self {
            signal,
            noise_k,
            amplitude_k: 0.0,
            envelope_index: 0.0,
            spectral: Spectral::Independent,
            weakest_mode: 0.0,
        }
    }
}

/// Buffers for one thread. After a call they hold what the conditional foreground and the residuals need.
#[derive(Default)]
pub(super) struct Scratch {
    signal_k: Vec<f64>,
    amplitude: Vec<f64>,
    ripple: Vec<[[f64; 2]; 2]>,
    smooth: Vec<[[f64; 3]; 3]>,
    innovations: Innovations,
    /// The Gram matrices of the innovations: one for each block if times have their own terms, else their sum.
    lane_grams: Vec<Four>,
    block_gram: Vec<[f64; LANES]>,
    /// The Gram matrix of the shared terms and the residual.
    gram: Vec<f64>,
}

impl Scratch {
    /// The whitened sum of squares at the last point, with the priors of the shared terms.
    pub fn chi_squared(&self) -> f64 {
        self.gram[self.gram.len() - 1]
    }

    /// Copies one block's Gram matrices and eliminates their modes' own terms; returns their log determinant.
    fn eliminate_block(&mut self, block: usize, width: usize) -> f64 {
        self.block_gram.clear();
        self.block_gram.extend(self.lane_grams[block * width * width..][..width * width].iter().map(|entry| entry.0));
        eliminate(&mut self.block_gram, width)
    }
}

impl Design {
    /// The log-likelihood at `point`, marginalised over the linear terms.
    pub fn ln_likelihood(&self, modes: &Modes, point: &Point, scratch: &mut Scratch) -> f64 {
        scratch.signal_k.resize(self.freq_mhz.len(), 0.0);
        point.signal.fill(&self.freq_mhz, &mut scratch.signal_k);
        self.remove_per_time(&mut scratch.signal_k);
        let active = modes.active(point.amplitude_k / point.noise_k, point.weakest_mode);
        let (blocks, width, size) = (active.div_ceil(LANES), self.width(), self.shared_terms() + 1);

        let remainder = &modes.remainders[blocks];
        scratch.gram.clear();
        scratch.gram.extend_from_slice(remainder.gram.as_slice().expect("built in row-major order"));
        let signal = aview1(&scratch.signal_k);
        let last_row = &mut scratch.gram[(size - 1) * size..];
        for (column, entry) in last_row.iter_mut().enumerate() {
            *entry -= if column + 1 < size { 1.0 } else { 2.0 } * remainder.with_signal.row(column).dot(&signal);
        }
        scratch.amplitude.clear();
        scratch.amplitude.extend(scratch.signal_k.iter().map(|value| value * value));
        last_row[size - 1] += remainder.with_signal.row(size).dot(&aview1(&scratch.amplitude));

        let mut ln_det = 0.0;
        if active > 0 {
            self.fill_envelope(point.amplitude_k / point.noise_k, point.envelope_index, &mut scratch.amplitude);
            ln_det = dispatch(Filter { design: self, modes, spectral: point.spectral, active, scratch });
            if width == size {
                scratch.gram.iter_mut().zip(&scratch.lane_grams).for_each(|(entry, lanes)| *entry += lanes.sum());
            } else {
                for block in 0..blocks {
                    ln_det += scratch.eliminate_block(block, width);
                    scratch.gram[0] += scratch.block_gram[width * width - 1].iter().sum::<f64>();
                }
            }
        } else {
            scratch.innovations.precisions.clear();
        }

        let precision = point.noise_k.powi(-2);
        let prior_gram = self.prior_gram.as_slice_memory_order().expect("contiguous and symmetric");
        scratch.gram.iter_mut().zip(prior_gram).for_each(|(entry, prior)| *entry = *entry * precision + prior);
        ln_det += eliminate(scratch.gram.as_chunks_mut::<1>().0, size);
        self.ln_constant - 0.5 * (self.degrees_of_freedom * (TAU / precision).ln() + ln_det + scratch.chi_squared())
    }

    /// Writes a power law in frequency whose rms over the channels is `rms`.
    pub fn fill_envelope(&self, rms: f64, index: f64, envelope: &mut [f64]) {
        if index == 0.0 {
            return envelope.fill(rms);
        }
        envelope.iter_mut().zip(&self.ln_freq).for_each(|(value, ln_freq)| *value = -index * ln_freq);
        exp_in_place(envelope);
        let scale = rms * (envelope.len() as f64 / aview1(envelope).dot(&aview1(envelope))).sqrt();
        envelope.iter_mut().for_each(|value| *value *= scale);
    }

    /// Turns unit normal `values` into a draw of the shared terms' parameters at the last point of `scratch`.
    /// Zeros give their mean.
    pub fn conditional_parameters(&self, scratch: &Scratch, values: &mut [f64]) {
        eliminated_values(&scratch.gram, self.shared_terms() + 1, values);
        self.to_parameters(values);
    }

    /// The residuals at `point`, `[time, channel]`, transformed to be independent and unit normal under the model.
    pub fn whitened_residuals(&self, modes: &Modes, point: &Point) -> Array2<f64> {
        let mut scratch = Scratch::default();
        self.ln_likelihood(modes, point, &mut scratch);
        let (channels, size, times) = self.columns.dim();
        let (width, active) = (self.width(), scratch.innovations.precisions.len() / channels * LANES);
        // The combination of columns that leaves the residual of the best-fitting linear terms.
        let combination = |gram: &[f64], size: usize| {
            let mut values = vec![0.0; size];
            eliminated_values(gram, size, &mut values);
            values[size - 1] = -1.0;
            -Array1::from(values)
        };
        let shared = combination(&scratch.gram, size);
        let mut of_mode = |mode: usize| {
            if width == size {
                return shared.clone();
            }
            scratch.eliminate_block(mode / LANES, width);
            combination(&scratch.block_gram.iter().map(|entry| entry[mode % LANES]).collect::<Vec<_>>(), width)
        };
        let combinations: Vec<Array1<f64>> = (0..active).map(&mut of_mode).collect();

        let shared_basis = modes.shared_basis(self);
        let mut whitened = Array2::zeros((times, channels));
        for (channel, mut cells) in whitened.columns_mut().into_iter().enumerate() {
            cells.assign(&shared.dot(&self.columns.index_axis(Axis(0), channel)));
            cells.scaled_add(-scratch.signal_k[channel], &self.root_weights.row(channel));
            let (basis, _) = modes.basis(self, shared_basis.as_ref(), channel);
            for (mode, (vector, combination)) in basis.vectors.rows().into_iter().zip(&combinations).enumerate() {
                let (row, lane) = (mode / LANES * channels + channel, mode % LANES);
                let columns = &scratch.innovations.values[row * paired(width)..][..width];
                let innovation: f64 =
                    columns.iter().zip(combination).map(|(column, weight)| column.0[lane] * weight).sum();
                let change = innovation * scratch.innovations.precisions[row].0[lane].sqrt() - vector.dot(&cells);
                cells.scaled_add(change, &vector);
            }
        }
        whitened / point.noise_k
    }
}

/// The vectorised part of a call. It leaves the Gram matrices in the scratch and returns the log determinant.
struct Filter<'a> {
    design: &'a Design,
    modes: &'a Modes,
    spectral: Spectral,
    active: usize,
    scratch: &'a mut Scratch,
}

impl Vectorised for Filter<'_> {
    #[inline(always)]
    fn run<S: Simd, W: Simd>(self, ops: Ops<S>, wide: Ops<W>) -> f64 {
        let Self { design, modes, spectral, active, scratch } = self;
        let (width, channels, blocks) = (design.width(), design.freq_mhz.len(), active.div_ceil(LANES));
        let inputs = Inputs {
            cells: &modes.cells[..blocks * channels * (COLUMNS + width)],
            width,
            amplitude: &scratch.amplitude,
            signal_k: &scratch.signal_k,
            step_of_channel: &design.step_of_channel,
        };
        let innovations = &mut scratch.innovations;
        innovations.load(ops, &inputs);
        match spectral {
            Spectral::Independent => innovations.independent(ops, &inputs),
            Spectral::Ripple { period_mhz, coherence_mhz } => {
                let process = process::ripple(period_mhz, coherence_mhz, &design.steps_mhz, &mut scratch.ripple);
                correlate((ops, wide), innovations, &inputs, &process, modes, active);
            }
            Spectral::Smooth { length_mhz } => {
                let process = process::smooth(length_mhz, &design.steps_mhz, &mut scratch.smooth);
                correlate((ops, wide), innovations, &inputs, &process, modes, active);
            }
        }
        let grams = if design.per_time.is_empty() { 1 } else { blocks };
        let rows = blocks * channels / grams;
        scratch.lane_grams.resize(grams * width * width, Four::ZERO);
        for (part, gram) in scratch.lane_grams.chunks_exact_mut(width * width).enumerate() {
            let values = &innovations.values[part * rows * paired(width)..][..rows * paired(width)];
            weighted_gram((ops, wide), (values, &innovations.precisions[part * rows..][..rows]), width, gram);
        }
        innovations.ln_determinant(ops)
    }
}

#[inline(always)]
fn correlate<S: Simd, W: Simd, const N: usize>(
    (ops, wide): (Ops<S>, Ops<W>),
    innovations: &mut Innovations,
    inputs: &Inputs<'_>,
    process: &Process<'_, N>,
    modes: &Modes,
    active: usize,
) {
    let all_blocks = modes.remainders.len() - 1;
    let Some(mixing) = &modes.mixing else { return innovations.separate((ops, wide), inputs, process) };
    // A few modes are the usual case. A constant number lets their loops unroll and their covariance stay in registers.
    let mixing = (&mixing[..], all_blocks, active);
    match active {
        ..=3 => innovations.mixed(ops, inputs, process, mixing, (3, &mut [[[Four::ZERO; N]; N]; 3])),
        LANES => innovations.mixed(ops, inputs, process, mixing, (LANES, &mut [[[Four::ZERO; N]; N]; LANES])),
        _ => {
            let mut explained = vec![[[Four::ZERO; N]; N]; active * active.div_ceil(LANES)];
            innovations.mixed(ops, inputs, process, mixing, (active, &mut explained));
        }
    }
}
