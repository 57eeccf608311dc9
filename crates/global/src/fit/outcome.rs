//! The result of a fit.

use ndarray::{Array2, aview1};
use serde::Serialize;
use spinflip_radio::spectra::Spectra;
use spinflip_samplers::{Evidence, Posterior, Samples};

use super::regression::TimeKernel;
use super::round::{Round, Sampled};
use super::runner::Runner;
use super::sky::Sky;
use super::{FitError, Foreground, Likelihood, Regression, Verdict};
use crate::signal::{Signal, SignalShape};

/// Members less probable than this add nothing to the averaged posterior.
const NEGLIGIBLE_WEIGHT: f64 = 1e-6;
/// The number of draws that the signal's band is measured from.
const BAND_DRAWS: usize = 1000;

/// One likelihood's part in a fit.
#[derive(Clone, Debug)]
pub struct MemberFit {
    /// The likelihood.
    pub likelihood: Likelihood,
    /// Its probability given the data. It is 0 for a `standard` fit that was run only for a Bayes factor.
    pub weight: f64,
    /// Its evidence.
    pub evidence: Option<Evidence>,
    /// Its posterior, with a draw of the foreground's shared parameters beside each sample.
    pub posterior: Posterior,
}

/// The choices that a fit made where the settings left them open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FittedModel {
    /// The signal's profile.
    pub signal: SignalShape,
    /// The foreground's model.
    pub foreground: Foreground,
    /// The number of its free indices, or of the terms in each polynomial.
    pub foreground_parameters: usize,
    /// Whether each time had its own polynomial.
    pub per_time: bool,
    /// The receiver's temperature, if the noise followed the radiometer equation.
    pub receiver_k: Option<f64>,
    /// How far the foreground's linear form moves the signal, in standard deviations.
    pub linearisation_shift_sd: f64,
}

/// The posterior of the signal at each channel.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SignalBand {
    /// The channels, flagged ones included.
    pub freq_mhz: Vec<f64>,
    /// The mean.
    pub mean_k: Vec<f64>,
    /// The standard deviation.
    pub sd_k: Vec<f64>,
    /// The 2.5% quantile.
    pub q025_k: Vec<f64>,
    /// The 16% quantile.
    pub q16_k: Vec<f64>,
    /// The 84% quantile.
    pub q84_k: Vec<f64>,
    /// The 97.5% quantile.
    pub q975_k: Vec<f64>,
}

/// The result of a fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Each likelihood that was fitted.
    pub members: Vec<MemberFit>,
    /// The posterior of the parameters that the members share, averaged by their weights. The signal's come first.
    pub samples: Samples,
    /// The evidence, averaged over the members. MCMC gives none.
    pub evidence: Option<Evidence>,
    /// The signal's posterior at each channel.
    pub signal: SignalBand,
    /// What the fit concludes.
    pub verdict: Verdict,
    /// What the fit chose.
    pub model: FittedModel,
    /// The mean foreground with the CMB, `[time, channel]`, on the grid of `residuals`.
    pub foreground_k: Array2<f64>,
    /// The data less the mean foreground and signal, without wholly flagged times and channels. The weights include
    /// the noise model.
    pub residuals: Spectra,
    /// The likelihood calls of every run, those for Bayes factors included.
    pub calls: u64,
    /// Whether the sampler converged for every member that matters.
    pub converged: bool,
    /// What the user should know.
    pub warnings: Vec<String>,
    best: usize,
    time_kernel: Option<TimeKernel>,
}

impl SignalBand {
    fn new(shape: SignalShape, samples: &Samples, freq_mhz: &[f64], seed: u64) -> Self {
        let draws = samples.resample(BAND_DRAWS, seed);
        let mut spectra_k = Array2::zeros((freq_mhz.len(), BAND_DRAWS));
        for (draw, mut column) in spectra_k.columns_mut().into_iter().enumerate() {
            column.assign(&aview1(&shape.with_values(draws.row(draw)).spectrum_k(freq_mhz)));
        }
        let (mut mean_k, mut sd_k, mut quantiles_k) = (Vec::new(), Vec::new(), [const { Vec::new() }; 4]);
        for mut values in spectra_k.rows_mut() {
            let mean = values.sum() / BAND_DRAWS as f64;
            let offsets = &values - mean;
            mean_k.push(mean);
            sd_k.push((offsets.dot(&offsets) / (BAND_DRAWS - 1) as f64).sqrt());
            let values = values.as_slice_mut().expect("rows are contiguous");
            // Each selection leaves the lower quantiles below it.
            let mut end = BAND_DRAWS;
            for (quantile, share) in quantiles_k.iter_mut().zip([0.025, 0.16, 0.84, 0.975]).rev() {
                let rank = (share * BAND_DRAWS as f64) as usize;
                quantile.push(*values[..end].select_nth_unstable_by(rank, f64::total_cmp).1);
                end = rank;
            }
        }
        let [q025_k, q16_k, q84_k, q975_k] = quantiles_k;
        Self { freq_mhz: freq_mhz.to_vec(), mean_k, sd_k, q025_k, q16_k, q84_k, q975_k }
    }
}

impl Fit {
    /// `resampled` replaces the best member's posterior, and then stands alone.
    pub(super) fn new(
        round: Round<'_>,
        resampled: Option<Posterior>,
        (verdict, linearisation_shift_sd): (Verdict, f64),
        freq_mhz: &[f64],
        warnings: Vec<String>,
        runner: &Runner<'_>,
    ) -> Self {
        let (best, weights, shape) = (round.best_index(), round.weights(), runner.settings.signal);
        let (problem, time_kernel, mut evidence) =
            (round.best().member.problem, TimeKernel::of_best(&round), round.evidence());
        let member = |(sampled, weight): (Sampled<'_>, f64)| MemberFit {
            likelihood: sampled.member.likelihood,
            weight,
            evidence: sampled.posterior.evidence,
            posterior: sampled.posterior,
        };
        let mut members: Vec<MemberFit> = round.members.into_iter().zip(weights).map(member).collect();
        let samples = if let Some(posterior) = resampled {
            (evidence, members[best].posterior) = (posterior.evidence, posterior);
            members[best].posterior.samples.clone()
        } else {
            let parts = members.iter().filter(|member| member.weight > NEGLIGIBLE_WEIGHT);
            Samples::mixture(&parts.map(|member| (member.weight, &member.posterior.samples)).collect::<Vec<_>>())
        };

        let signal = SignalBand::new(shape, &samples, freq_mhz, runner.seed);
        let channel = |freq: &f64| freq_mhz.partition_point(|other| other < freq);
        let signal_k: Vec<f64> = problem.data.freq_mhz().iter().map(|freq| signal.mean_k[channel(freq)]).collect();
        let mean = samples.mean();
        let foreground_k = problem.foreground_k(&mean[mean.len() - problem.reference.len()..], &signal_k);
        let residual_k = &problem.data.temperature_k() - &foreground_k - aview1(&signal_k);
        let residuals = Spectra::weighted(problem.data.grid().clone(), residual_k, problem.noise.weights.clone());
        Self {
            converged: members.iter().all(|member| member.posterior.converged || member.weight < 0.01),
            model: FittedModel {
                signal: shape,
                foreground: problem.foreground,
                foreground_parameters: match &problem.sky {
                    Sky::Regions(regions) => regions.free().count(),
                    _ => runner.settings.terms,
                },
                per_time: matches!(problem.sky, Sky::PerTime(_)),
                receiver_k: problem.noise.receiver_k,
                linearisation_shift_sd,
            },
            residuals: residuals.expect("the data, the model and the weights are finite"),
            calls: runner.calls(),
            members,
            samples,
            evidence,
            signal,
            verdict,
            foreground_k,
            warnings,
            best,
            time_kernel,
        }
    }

    /// The most probable member.
    pub fn best(&self) -> &MemberFit {
        &self.members[self.best]
    }

    /// The posterior mean of the noise in a cell of weight 1.
    pub fn noise_k(&self) -> f64 {
        self.samples.mean()[self.model.signal.parameter_names().len()]
    }

    /// The root mean square, over the posterior and the channels, of the signal's distance from `truth` (eq. 18).
    pub fn rmse_k(&self, truth: &Signal) -> f64 {
        self.rmse_of(&self.samples, truth)
    }

    /// [`rmse_k`](Self::rmse_k) under one likelihood alone.
    pub fn member_rmse_k(&self, member: &MemberFit, truth: &Signal) -> f64 {
        self.rmse_of(&member.posterior.samples, truth)
    }

    fn rmse_of(&self, samples: &Samples, truth: &Signal) -> f64 {
        let freq_mhz = &self.signal.freq_mhz;
        let (true_k, mut sample_k) = (truth.spectrum_k(freq_mhz), vec![0.0; freq_mhz.len()]);
        let squares = samples.weights().iter().enumerate().map(|(sample, weight)| {
            self.model.signal.with_values(samples.row(sample)).fill(freq_mhz, &mut sample_k);
            weight * sample_k.iter().zip(&true_k).map(|(found, truth)| (found - truth).powi(2)).sum::<f64>()
        });
        (squares.sum::<f64>() / freq_mhz.len() as f64).sqrt()
    }

    /// The unflagged channel whose residuals are largest against their noise.
    pub fn worst_channel_mhz(&self) -> f64 {
        let squares = (self.residuals.temperature_k().pow2() * self.residuals.weights()).sum_axis(ndarray::Axis(0));
        let worst = (0..squares.len()).max_by(|&a, &b| squares[a].total_cmp(&squares[b]));
        self.residuals.freq_mhz()[worst.expect("there are channels")]
    }

    /// The regression over time of the residuals in the unflagged channel nearest `freq_mhz` (eqs. 16 and 17), under
    /// the kernel of highest evidence. There is none if no kernel was fitted, or if there is only one time.
    pub fn regression(&self, freq_mhz: f64) -> Result<Option<Regression>, FitError> {
        self.time_kernel.as_ref().map(|kernel| kernel.regress(&self.residuals, freq_mhz)).transpose()
    }
}
