//! The data and the linear part of the model, whitened once for every kernel.

use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, aview_mut1, s};
use spinflip_kernels::product;

use super::factor::{back_substitute, orthonormalise};

/// A term of the model that is linear in one parameter, with that parameter's normal prior.
pub(in crate::fit) struct LinearTerm {
    /// The model's derivative, `[time, channel]`.
    pub shape_k: Array2<f64>,
    pub prior_mean: f64,
    pub prior_sd: f64,
}

/// The parameters that are marginalised analytically.
pub(in crate::fit) enum Linear {
    /// Terms that all times share.
    Shared(Vec<LinearTerm>),
    /// Spectra, `[term, channel]`, with free coefficients at each time. The weights must be separable.
    PerTime { shapes: Array2<f64>, prior_sd_k: f64 },
}

/// Residuals and linear terms, multiplied by the square roots of the weights.
pub(in crate::fit) struct Design {
    pub(super) freq_mhz: Vec<f64>,
    pub(super) ln_freq: Vec<f64>,
    /// The distinct steps between channels, and which of them leads to each channel.
    pub(super) steps_mhz: Vec<f64>,
    pub(super) step_of_channel: Vec<usize>,
    /// `[channel, time]`.
    pub(super) root_weights: Array2<f64>,
    /// The time and channel factors of the root weights, if they are such a product.
    pub(super) separable: Option<(Array1<f64>, Array1<f64>)>,
    /// `[channel, column, time]`: the shared terms, made orthonormal, and then the residual.
    pub(super) columns: Array3<f64>,
    /// The Gram matrix of the columns over all cells.
    pub(super) gram: Array2<f64>,
    /// `[column, channel]`: the columns, and last the root weights, times the root weights.
    pub(super) with_signal: Array2<f64>,
    /// Orthonormal spectra, `[term, channel]`, that are free at each time. They are already out of the residual.
    pub(super) per_time: Array2<f64>,
    /// Those spectra times the root weights, and over them.
    per_time_weighted: [Array2<f64>; 2],
    /// Turns the shared terms' parameters into the coefficients of the columns.
    triangle: Array2<f64>,
    /// The Gram matrix that the shared terms' priors add.
    pub(super) prior_gram: Array2<f64>,
    /// The number of cells, less the coefficients that are free at each time.
    pub(super) degrees_of_freedom: f64,
    /// The part of the log-likelihood that no parameter changes.
    pub(super) ln_constant: f64,
}

/// The product of a time factor and a channel factor that has the row and column sums of `weights`.
pub(in crate::fit) fn separable_part(weights: ArrayView2<'_, f64>) -> Array2<f64> {
    let (by_time, by_channel) = (weights.sum_axis(Axis(1)), weights.sum_axis(Axis(0)) / weights.sum());
    Array2::from_shape_fn(weights.dim(), |(time, channel)| by_time[time] * by_channel[channel])
}

/// Whether `weights` is a time factor times a channel factor, as far as a file's digits can say.
pub(in crate::fit) fn is_separable(weights: ArrayView2<'_, f64>) -> bool {
    separable_part(weights).iter().zip(weights).all(|(product, weight)| (weight / product - 1.0).abs() < 1e-5)
}

impl Design {
    /// `residual_k` and `weights` are `[time, channel]`. No time and no channel may be wholly flagged.
    pub fn new(
        freq_mhz: &[f64],
        residual_k: ArrayView2<'_, f64>,
        weights: ArrayView2<'_, f64>,
        linear: &Linear,
    ) -> Self {
        let (times, channels) = weights.dim();
        let is_separable = is_separable(weights);
        let weights = if is_separable { separable_part(weights) } else { weights.to_owned() };
        let root_weights = Array2::from_shape_fn((channels, times), |(channel, time)| weights[[time, channel]].sqrt());
        let separable =
            is_separable.then(|| (&root_weights.row(0) / root_weights[[0, 0]], root_weights.column(0).to_owned()));
        let mut residual = &root_weights * &residual_k.t();
        let used = || weights.iter().filter(|&&weight| weight > 0.0);
        let mut degrees_of_freedom = used().count() as f64;
        let mut ln_constant = 0.5 * used().map(|weight| weight.ln()).sum::<f64>();

        let mut per_time = Array2::zeros((0, channels));
        let terms: &[LinearTerm] = match linear {
            Linear::Shared(terms) => terms,
            Linear::PerTime { shapes, prior_sd_k } => {
                per_time = shapes * &root_weights.column(0);
                orthonormalise(&mut per_time);
                residual -= &per_time.t().dot(&per_time.dot(&residual));
                degrees_of_freedom -= (times * shapes.nrows()) as f64;
                // Each coefficient's prior is flat where it matters, at the peak density of a normal.
                let ln_prior =
                    |total_weight: &f64| -0.5 * (std::f64::consts::TAU * prior_sd_k.powi(2) * total_weight).ln();
                ln_constant += shapes.nrows() as f64 * weights.sum_axis(Axis(1)).iter().map(ln_prior).sum::<f64>();
                &[]
            }
        };

        // Each prior is one more cell, which keeps terms that the data barely see from being singular.
        let (count, cells) = (terms.len(), times * channels);
        let typical_noise = (residual.iter().map(|value| value * value).sum::<f64>() / cells as f64).sqrt().max(1e-9);
        let mut stacked = Array2::zeros((count, cells + count));
        for (j, term) in terms.iter().enumerate() {
            let whitened = &root_weights * &term.shape_k.t();
            stacked.row_mut(j).iter_mut().zip(&whitened).for_each(|(out, value)| *out = *value);
            stacked[[j, cells + j]] =
                typical_noise.max(1e-9 * term.prior_sd * whitened.pow2().sum().sqrt()) / term.prior_sd;
        }
        let prior_cells = stacked.slice(s![.., cells..]).diag().to_owned();
        let triangle = orthonormalise(&mut stacked);
        let prior_rows = Array2::from_shape_fn((count, count + 1), |(j, column)| {
            let offset =
                if column < count { stacked[[column, cells + j]] / prior_cells[j] } else { terms[j].prior_mean };
            offset / terms[j].prior_sd
        });
        ln_constant -= terms.iter().zip(triangle.diag()).map(|(term, scale)| (term.prior_sd * scale).ln()).sum::<f64>();

        let mut columns = Array3::zeros((channels, count + 1, times));
        let mut with_signal = Array2::zeros((count + 2, channels));
        let mut gram = Array2::zeros((count + 1, count + 1));
        for (channel, mut own) in columns.outer_iter_mut().enumerate() {
            own.slice_mut(s![..count, ..]).assign(&stacked.slice(s![.., channel * times..(channel + 1) * times]));
            own.row_mut(count).assign(&residual.row(channel));
            gram += &product(own.view(), own.t());
            let loading = root_weights.row(channel);
            with_signal.slice_mut(s![..=count, channel]).assign(&own.dot(&loading));
            with_signal[[count + 1, channel]] = loading.dot(&loading);
        }
        let (steps_mhz, step_of_channel) = distinct_steps(freq_mhz);
        Self {
            freq_mhz: freq_mhz.to_vec(),
            ln_freq: freq_mhz.iter().map(|freq| (freq / freq_mhz[0]).ln()).collect(),
            steps_mhz,
            step_of_channel,
            per_time_weighted: [&per_time * &root_weights.column(0), &per_time / &root_weights.column(0)],
            root_weights,
            separable,
            columns,
            gram,
            with_signal,
            per_time,
            triangle,
            prior_gram: prior_rows.t().dot(&prior_rows),
            degrees_of_freedom,
            ln_constant,
        }
    }

    /// Whether the weights make each channel see the time modes differently.
    pub fn mixes_modes(&self) -> bool {
        self.separable.is_none()
    }

    /// The number of terms that all times share.
    pub fn shared_terms(&self) -> usize {
        self.triangle.nrows()
    }

    /// The columns that pass through the filter: the terms of either kind, and then the residual.
    pub(super) fn width(&self) -> usize {
        self.shared_terms() + self.per_time.nrows() + 1
    }

    /// Turns coefficients of the columns into the shared terms' parameters.
    pub(super) fn to_parameters(&self, coefficients: &mut [f64]) {
        back_substitute(&self.triangle, coefficients);
    }

    /// Removes from a spectrum what the coefficients of each time would absorb.
    pub fn remove_per_time(&self, spectrum_k: &mut [f64]) {
        let ([weighted, plain], mut spectrum_k) = (&self.per_time_weighted, aview_mut1(spectrum_k));
        for (weighted, plain) in weighted.rows().into_iter().zip(plain.rows()) {
            let overlap = weighted.dot(&spectrum_k);
            spectrum_k.scaled_add(-overlap, &plain);
        }
    }
}

fn distinct_steps(freq_mhz: &[f64]) -> (Vec<f64>, Vec<usize>) {
    let step = |channel: usize| freq_mhz[channel] - freq_mhz[channel.saturating_sub(1)];
    let mut steps: Vec<f64> = (0..freq_mhz.len()).map(step).collect();
    steps.sort_by(f64::total_cmp);
    steps.dedup_by(|later, kept| *later - *kept < 1e-10 * *later);
    let step_of_channel =
        (0..freq_mhz.len()).map(|channel| steps.partition_point(|&s| s <= step(channel)) - 1).collect();
    (steps, step_of_channel)
}
