//! Gaussian-process regression of one channel's residuals over time.

use ndarray::{Axis, aview1};
use serde::{Deserialize, Serialize};
use spinflip_kernels::{Conditional, Context, Cov};
use spinflip_radio::spectra::Spectra;

use super::round::{Round, Sampled};
use super::{FitError, Likelihood};

/// The number of evenly spaced times at which the line is given.
const LINE_POINTS: usize = 241;
/// Longer series are averaged in runs, since conditioning costs the cube of their length.
const MOST_POINTS: usize = 1000;

/// One channel's residuals, and the line through them (eqs. 16 and 17). Times are minutes on the data's time axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    /// The likelihood whose kernel was used, at the posterior mean of its parameters.
    pub likelihood: Likelihood,
    /// The channel.
    pub freq_mhz: f64,
    /// The times of its unflagged cells.
    pub data_time_min: Vec<f64>,
    /// Their residuals.
    pub residual_k: Vec<f64>,
    /// Their noise.
    pub noise_k: Vec<f64>,
    /// The times of the line.
    pub time_min: Vec<f64>,
    /// The systematic's mean there.
    pub mean_k: Vec<f64>,
    /// Its standard deviation, without the noise.
    pub sd_k: Vec<f64>,
}

impl Regression {
    /// The channel of `data` that a regression at `freq_mhz` takes, unless that is outside their band.
    pub fn nearest_channel(data: &Spectra, freq_mhz: f64) -> Result<usize, FitError> {
        let channels = data.freq_mhz();
        let (low_mhz, high_mhz) = (channels[0], channels[channels.len() - 1]);
        let margin_mhz = (high_mhz - low_mhz) / channels.len() as f64;
        if !(low_mhz - margin_mhz..=high_mhz + margin_mhz).contains(&freq_mhz) {
            return Err(FitError::OutsideBand { freq_mhz, low_mhz, high_mhz });
        }
        let distance = |&channel: &usize| (channels[channel] - freq_mhz).abs();
        Ok((0..channels.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are channels"))
    }
}

/// A fitted kernel, as it is within one channel.
#[derive(Clone, Debug)]
pub(super) struct TimeKernel {
    likelihood: Likelihood,
    /// The kernel's parameters.
    values: Vec<f64>,
    noise_k: f64,
    /// The systematic's standard deviation in each channel.
    amplitude_k: Vec<f64>,
    modulation: Vec<f64>,
}

impl TimeKernel {
    /// The kernel of highest evidence.
    pub fn of_best(round: &Round<'_>) -> Option<Self> {
        let log_z = |sampled: &Sampled<'_>| sampled.posterior.evidence.map_or(0.0, |evidence| evidence.log_z);
        let kernels = round.members.iter().filter(|sampled| sampled.member.likelihood != Likelihood::Standard);
        let Sampled { member, posterior, .. } = kernels.max_by(|a, b| log_z(a).total_cmp(&log_z(b)))?;
        let mean = &posterior.samples.mean()[..posterior.parameters.len()];
        let (point, (times, channels)) = (member.point(mean), member.problem.data.grid().shape());
        let mut amplitude_k = vec![0.0; channels];
        member.problem.design.fill_envelope(point.amplitude_k, point.envelope_index, &mut amplitude_k);
        (times > 1).then(|| Self {
            likelihood: member.likelihood,
            values: member.kernel_values(mean).to_vec(),
            noise_k: point.noise_k,
            amplitude_k,
            modulation: member.problem.modulation().to_vec(),
        })
    }

    /// The covariance over time in `channel`, and its parameters.
    fn covariance(&self, channel: usize, minutes: &[f64]) -> (Cov, Vec<f64>) {
        let variance = self.amplitude_k[channel].powi(2);
        match self.likelihood.time_shape() {
            Some(shape) if self.likelihood == Likelihood::Periodic => {
                (shape.into(), vec![variance, self.values[2], self.values[1]])
            }
            Some(shape) => (shape.into(), vec![variance, self.values[1]]),
            None => {
                let (minutes, modulation) = (minutes.to_vec(), self.modulation.clone());
                let at = move |time: f64| {
                    let after = minutes.partition_point(|&known| known < time).clamp(1, minutes.len() - 1);
                    let share = (time - minutes[after - 1]) / (minutes[after] - minutes[after - 1]);
                    modulation[after - 1] + share * (modulation[after] - modulation[after - 1])
                };
                (Cov::from_pair_fn(Vec::new(), move |_, _, a, b| variance * at(a) * at(b)), Vec::new())
            }
        }
    }

    pub fn regress(&self, residuals: &Spectra, freq_mhz: f64) -> Result<Regression, FitError> {
        let (channels, minutes) = (residuals.freq_mhz(), residuals.times().minutes());
        let channel = Regression::nearest_channel(residuals, freq_mhz)?;
        let (values_k, weights) = (residuals.temperature_k(), residuals.weights());
        let used: Vec<usize> = (0..minutes.len()).filter(|&time| weights[[time, channel]] > 0.0).collect();
        let (mut data_time_min, mut residual_k, mut variances) = (Vec::new(), Vec::new(), Vec::new());
        for run in used.chunks(used.len().div_ceil(MOST_POINTS)) {
            let sum = |value: &dyn Fn(usize) -> f64| {
                run.iter().map(|&time| weights[[time, channel]] * value(time)).sum::<f64>()
            };
            let weight = sum(&|_| 1.0);
            data_time_min.push(sum(&|time| minutes[time]) / weight);
            residual_k.push(sum(&|time| values_k[[time, channel]]) / weight);
            variances.push(self.noise_k.powi(2) / weight);
        }

        let step_min = residuals.times().span_min() / (LINE_POINTS - 1) as f64;
        let time_min: Vec<f64> = (0..LINE_POINTS).map(|point| minutes[0] + step_min * point as f64).collect();
        let (cov, theta) = self.covariance(channel, minutes);
        let posterior = Conditional::new(&cov, &cov, &data_time_min, &time_min, &[Context::default()])?
            .posterior(&theta, 0, &variances, 1.0)?;
        Ok(Regression {
            likelihood: self.likelihood,
            freq_mhz: channels[channel],
            mean_k: posterior.mean(aview1(&residual_k).insert_axis(Axis(1))).column(0).to_vec(),
            sd_k: posterior.variance().sqrt().to_vec(),
            noise_k: variances.iter().map(|variance| variance.sqrt()).collect(),
            data_time_min,
            residual_k,
            time_min,
        })
    }
}
