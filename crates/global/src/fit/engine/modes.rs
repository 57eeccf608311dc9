//! The data rotated into the few modes of one time kernel.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayView1, Axis, CowArray, Ix2, s};
use spinflip_kernels::product;

use super::design::Design;
use super::factor::{orthonormalise, principal_axes};
use super::lanes::{Four, LANES};

/// Where a cell holds the kernel's standard deviation, the response to a signal of 1 K, and its first column.
pub(super) const GAIN: usize = 0;
pub(super) const LOADING: usize = 1;
pub(super) const COLUMNS: usize = 2;

/// Each channel's cells, compressed to one noisy observation of each mode and a remainder of pure noise.
pub(in crate::fit) struct Modes {
    /// The kernel's modes, `[mode, time]`, strongest first and not whitened.
    factor: Array2<f64>,
    /// Each mode's weighted variance, summed over the channels.
    strengths: Vec<f64>,
    /// `[block][channel][slot]`.
    pub(super) cells: Vec<Four>,
    /// `[channel][observation][block]`, where the weights make an observation see the weaker modes too.
    pub(super) mixing: Option<Vec<Four>>,
    /// What is left when the first 0, 1, 2, ... blocks are taken out.
    pub(super) remainders: Vec<Remainder>,
}

/// Sums of squares of the part of the data that only noise reaches.
#[derive(Clone)]
pub(super) struct Remainder {
    /// Of the shared terms and the residual, in the lower triangle.
    pub gram: Array2<f64>,
    /// `[column, channel]`: those columns, and last the signal's loading, times the signal's loading.
    pub with_signal: Array2<f64>,
}

/// Orthonormal time vectors for one channel, `[mode, time]`, and how much of the kernel's modes each sees.
#[derive(Clone)]
pub(super) struct Basis {
    pub vectors: Array2<f64>,
    gains: Array1<f64>,
    mixing: Array2<f64>,
}

impl Basis {
    fn diagonal(factor: &Array2<f64>, root_weights: ArrayView1<'_, f64>) -> Self {
        let axes = principal_axes(factor * &root_weights);
        let gains = axes.map_axis(Axis(1), |axis| axis.dot(&axis).sqrt());
        Self { vectors: &axes / &gains.view().insert_axis(Axis(1)), gains, mixing: Array2::zeros((0, 0)) }
    }

    fn triangular(factor: &Array2<f64>, root_weights: ArrayView1<'_, f64>) -> Self {
        let mut vectors = factor * &root_weights;
        let mixing = orthonormalise(&mut vectors);
        Self { vectors, gains: mixing.map_axis(Axis(0), |mode| mode.dot(&mode).sqrt()), mixing }
    }
}

impl Modes {
    /// Rotates `design` into the modes of the kernel `factorᵀ factor`. `links_channels` says whether the kernel is
    /// correlated in frequency, so that a mode must be the same function of time in every channel.
    pub fn new(design: &Design, factor: Array2<f64>, links_channels: bool) -> Self {
        let (channels, columns, times) = design.columns.dim();
        let typical = design.root_weights.pow2().sum_axis(Axis(0)).sqrt();
        let factor = principal_axes(factor * &typical) / &typical;
        let (blocks, slots) = (factor.nrows().div_ceil(LANES), COLUMNS + design.width());
        let mixed = links_channels && design.mixes_modes() && factor.nrows() > 1;
        let mut modes = Self {
            strengths: vec![0.0; factor.nrows()],
            cells: vec![Four::ZERO; blocks * channels * slots],
            mixing: mixed.then(|| vec![Four::ZERO; channels * blocks * LANES * blocks]),
            remainders: Vec::new(),
            factor,
        };
        let shared = modes.shared_basis(design);
        let stacked =
            design.columns.view().into_shape_with_order((channels * columns, times)).expect("it is contiguous");
        let in_shared = shared.as_ref().map(|basis| product(stacked, basis.vectors.t()));
        for channel in 0..channels {
            let (basis, scale) = modes.basis(design, shared.as_ref(), channel);
            let root_weights = design.root_weights.row(channel);
            let rotated: CowArray<'_, f64, Ix2> = match &in_shared {
                Some(all) => all.slice(s![channel * columns..(channel + 1) * columns, ..]).into(),
                None => product(design.columns.index_axis(Axis(0), channel), basis.vectors.t()).into(),
            };
            for (mode, vector) in basis.vectors.rows().into_iter().enumerate() {
                let cell = &mut modes.cells[(mode / LANES * channels + channel) * slots..][..slots];
                let lane = mode % LANES;
                cell[GAIN].0[lane] = scale * basis.gains[mode];
                cell[LOADING].0[lane] = vector.dot(&root_weights);
                for (column, slot) in cell[slots - columns..].iter_mut().enumerate() {
                    slot.0[lane] = rotated[[column, mode]];
                }
                modes.strengths[mode] += cell[GAIN].0[lane].powi(2);
            }
            for block in 0..blocks {
                let cell = &mut modes.cells[(block * channels + channel) * slots + COLUMNS..];
                cell.iter_mut()
                    .zip(design.per_time.column(channel))
                    .for_each(|(slot, &term)| *slot = Four::splat(term));
            }
            if let Some(mixing) = &mut modes.mixing {
                for ((observation, mode), &value) in basis.mixing.indexed_iter() {
                    mixing[(channel * blocks * LANES + observation) * blocks + mode / LANES].0[mode % LANES] = value;
                }
            }
        }
        modes.remainders = remainders(design, &modes.cells);
        modes
    }

    /// The basis that serves every channel, if the weights allow one.
    pub(super) fn shared_basis(&self, design: &Design) -> Option<Basis> {
        design.separable.as_ref().map(|(by_time, _)| Basis::diagonal(&self.factor, by_time.view()))
    }

    /// One channel's basis, and the factor by which its gains must be multiplied.
    pub(super) fn basis<'a>(
        &self,
        design: &Design,
        shared: Option<&'a Basis>,
        channel: usize,
    ) -> (Cow<'a, Basis>, f64) {
        let root_weights = design.root_weights.row(channel);
        match shared.zip(design.separable.as_ref()) {
            Some((basis, (_, by_channel))) => (Cow::Borrowed(basis), by_channel[channel]),
            None if self.mixing.is_some() => (Cow::Owned(Basis::triangular(&self.factor, root_weights)), 1.0),
            None => (Cow::Owned(Basis::diagonal(&self.factor, root_weights)), 1.0),
        }
    }

    /// How many modes hold more than `threshold` times the noise variance, over the whole band.
    pub(super) fn active(&self, amplitude_over_noise: f64, threshold: f64) -> usize {
        self.strengths.iter().take_while(|&&strength| amplitude_over_noise.powi(2) * strength > threshold).count()
    }
}

fn remainders(design: &Design, cells: &[Four]) -> Vec<Remainder> {
    let (channels, columns, _) = design.columns.dim();
    let slots = COLUMNS + design.width();
    let overlap = |a: &Four, b: &Four| a.0.iter().zip(&b.0).map(|(a, b)| a * b).sum::<f64>();
    let mut left = Remainder { gram: design.gram.clone(), with_signal: design.with_signal.clone() };
    let mut remainders = vec![left.clone()];
    for block in cells.chunks_exact(channels * slots) {
        let mut taken = vec![[0.0; LANES]; columns * columns];
        for (channel, cell) in block.chunks_exact(slots).enumerate() {
            let data = &cell[slots - columns..];
            for ((i, column), sums) in data.iter().enumerate().zip(taken.chunks_exact_mut(columns)) {
                for (sum, other) in sums.iter_mut().zip(&data[..=i]) {
                    *sum = std::array::from_fn(|lane| sum[lane] + column.0[lane] * other.0[lane]);
                }
                left.with_signal[[i, channel]] -= overlap(column, &cell[LOADING]);
            }
            left.with_signal[[columns, channel]] -= overlap(&cell[LOADING], &cell[LOADING]);
        }
        left.gram.iter_mut().zip(taken).for_each(|(entry, lanes)| *entry -= lanes.iter().sum::<f64>());
        remainders.push(left.clone());
    }
    remainders
}
