//! Each likelihood's parameters, and their default priors.

use std::collections::BTreeMap;

use spinflip_radio::spectra::TimeKind;
use spinflip_samplers::{Parameter, Prior};

use super::foreground::{sum_of_squares, time_average};
use super::problem::Problem;
use super::sky::Sky;
use super::{FitError, Likelihood};
use crate::signal::SignalShape;

pub(super) const NOISE: &str = "sigma0_k";
pub(super) const DEPTH: &str = "a21_k";
const SIDEREAL_DAY_MIN: f64 = 1436.068;
/// A Gaussian's full width at half depth, over its standard deviation.
const FWHM_PER_SIGMA: f64 = 2.355;

impl Likelihood {
    /// The kernel's parameters. Its amplitude comes first, and then those of its time kernel.
    pub fn parameter_names(self) -> &'static [&'static str] {
        match self {
            Self::Auto | Self::Standard => &[],
            Self::Se => &["sigma_se_k", "ell_min"],
            Self::Periodic => &["sigma_periodic_k", "smoothness", "period_min"],
            Self::Modulated => &["sigma_sys_k", "envelope_index", "ell_mhz"],
            Self::Ripple => &["sigma_sys_k", "ell_min", "envelope_index", "period_mhz", "coherence_mhz"],
            Self::Smooth => &["sigma_sys_k", "ell_min", "envelope_index", "ell_mhz"],
        }
    }

    /// Whether it is one of the two of Kirkham et al.
    pub(crate) fn is_papers(self) -> bool {
        matches!(self, Self::Standard | Self::Se)
    }

    /// Whether the systematic is correlated between channels.
    pub(super) fn links_channels(self) -> bool {
        matches!(self, Self::Modulated | Self::Ripple | Self::Smooth)
    }
}

/// Which default priors to use, from the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// The paper's, wherever it has one.
    Paper,
    /// The paper's, for each parameter whose scale in the data is within them.
    PaperWhereSuited,
    /// Those that follow the data.
    Data {
        /// With room for a signal that the foreground model all but hides.
        deep: bool,
        /// With room for a systematic that changes from one time to the next, which has many modes and is slow to fit.
        brief: bool,
    },
}

impl Reach {
    pub const DATA: Self = Self::Data { deep: false, brief: false };

    /// Tells the runs under these priors from those under others.
    pub fn name(self) -> String {
        let word = |is_set: bool, word| if is_set { word } else { "" };
        match self {
            Self::Paper | Self::PaperWhereSuited => "paper".into(),
            Self::Data { deep, brief } => format!("data{}{}", word(deep, "-deep"), word(brief, "-brief")),
        }
    }
}

/// The band, span and scale of the data.
pub(super) struct Scales {
    band_mhz: (f64, f64),
    channel_mhz: f64,
    span_min: f64,
    /// The span less its pauses.
    observed_min: f64,
    cadence_min: f64,
    /// The shortest time scale whose modes are few enough to fit.
    briefest_min: f64,
    day_min: f64,
    cells: f64,
    times: f64,
    /// The noise, and the rms of what the foreground alone leaves, in a cell of weight 1.
    noise_k: f64,
    residual_k: f64,
    /// Turns those into the values for a cell of the mean weight.
    per_cell: f64,
    /// The rms of the time average of what the foreground alone leaves.
    mean_residual_k: f64,
}

fn steps(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// Two significant figures, so that reported priors can be read and typed.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().expect("a formatted number parses")
}

impl Scales {
    pub fn new(problem: &Problem) -> Self {
        let (freq_mhz, times, weights) = (problem.data.freq_mhz(), problem.data.times(), &problem.noise.weights);
        let cadence_min = median(steps(times.minutes())).unwrap_or(1.0);
        let cells = (weights.len() - problem.data.flagged_cells()) as f64;
        let residual_k = problem.reference_residual_k();
        let mean_k = time_average(residual_k.view(), weights.view());
        let per_cell = (cells / weights.sum()).sqrt();
        // Data without noise still have rounding error.
        let least_k = 1e-7 / per_cell;
        let observed_min = steps(times.minutes()).iter().map(|step| step.min(3.0 * cadence_min)).sum::<f64>();
        // A call costs the cube of the number of modes where flags or weights mix them. Each time scale adds about 3.
        let most_modes = if problem.design.mixes_modes() { 32 } else { (50_000 / freq_mhz.len()).min(200) };
        let has_few_times = times.minutes().len() <= most_modes;
        Self {
            band_mhz: (freq_mhz[0], freq_mhz[freq_mhz.len() - 1]),
            channel_mhz: median(steps(freq_mhz)).expect("there are several channels"),
            span_min: times.span_min().max(cadence_min),
            observed_min,
            briefest_min: if has_few_times { cadence_min / 3.0 } else { 3.0 * observed_min / most_modes as f64 },
            cadence_min,
            day_min: if times.kind() == TimeKind::Lst { 1440.0 } else { SIDEREAL_DAY_MIN },
            cells,
            times: times.minutes().len() as f64,
            noise_k: problem.noise.sigma_k.max(least_k),
            residual_k: (sum_of_squares(residual_k.view(), weights.view()) / cells).sqrt().max(least_k),
            per_cell,
            mean_residual_k: (mean_k.dot(&mean_k) / mean_k.len() as f64).sqrt(),
        }
    }

    /// The paper's prior, if it has one, and whether the data lie within it.
    fn paper(&self, name: &str, shape: SignalShape) -> Option<(Prior, bool)> {
        let noise_suits = self.noise_k > 3e-4 && self.noise_k.max(self.residual_k) < 0.4;
        let band_suits = (self.band_mhz.0 - 50.0).abs() <= 5.0 && (self.band_mhz.1 - 200.0).abs() <= 5.0;
        let amplitude_suits = self.noise_k * self.per_cell > 0.005 && self.residual_k * self.per_cell < 0.5;
        Some(match name {
            DEPTH if shape == SignalShape::Gaussian => (Prior::uniform(0.0, 0.25), true),
            "nu_c_mhz" => (Prior::uniform(50.0, 200.0), band_suits),
            "sigma21_mhz" => (Prior::uniform(10.0, 20.0), true),
            NOISE => (Prior::log_uniform(1e-4, 0.5), noise_suits),
            "sigma_se_k" => (Prior::log_uniform(0.01, 0.5), amplitude_suits),
            "ell_min" => (Prior::uniform(100.0, 1000.0), (100.0..=1440.0).contains(&self.span_min)),
            _ => return None,
        })
    }

    /// The lower end of the default prior of `ell_min`.
    pub fn shortest_min(&self, likelihood: Likelihood, reach: Reach) -> f64 {
        let usual_min = self.cadence_min.max(self.observed_min / if likelihood.links_channels() { 8.0 } else { 16.0 });
        if matches!(reach, Reach::Data { brief: true, .. }) { usual_min.min(self.briefest_min) } else { usual_min }
    }

    fn following_data(&self, name: &str, likelihood: Likelihood, reach: Reach) -> Prior {
        let log_uniform = |low: f64, high: f64| Prior::log_uniform(rounded(low), rounded(high.max(10.0 * low)));
        let band_mhz = self.band_mhz.1 - self.band_mhz.0;
        let width = |per_sigma: f64| {
            let (narrowest, widest) = (self.channel_mhz.max(band_mhz / 50.0), (band_mhz / 4.0).max(25.0));
            Prior::uniform(rounded(per_sigma * narrowest), rounded(per_sigma * widest.max(3.0 * narrowest)))
        };
        match name {
            DEPTH => {
                let deepest_k = rounded((20.0 * self.mean_residual_k).clamp(1.0, 10.0));
                Prior::uniform(
                    0.0,
                    if matches!(reach, Reach::Data { deep: true, .. }) { 30.0 * deepest_k } else { deepest_k },
                )
            }
            "nu_c_mhz" | "nu0_mhz" => Prior::uniform(self.band_mhz.0, self.band_mhz.1),
            "sigma21_mhz" => width(1.0),
            "fwhm_mhz" => width(FWHM_PER_SIGMA),
            "tau" => Prior::uniform(0.1, 20.0),
            NOISE => log_uniform(self.noise_k.min(self.residual_k) / 10.0, 3.0 * self.noise_k.max(self.residual_k)),
            "ell_min" => {
                let spans = if likelihood.links_channels() { 100.0 } else { 10.0 };
                log_uniform(self.shortest_min(likelihood, reach), spans * self.span_min)
            }
            "smoothness" => log_uniform(0.2, 10.0),
            "period_min" => Prior::fixed(self.day_min),
            "envelope_index" => Prior::uniform(-1.0, 5.0),
            "ell_mhz" => log_uniform(self.channel_mhz, 10.0 * band_mhz),
            "period_mhz" => log_uniform(2.0 * self.channel_mhz, 2.0 * band_mhz),
            "coherence_mhz" => log_uniform(band_mhz / 10.0, 1e4 * band_mhz),
            _ => {
                // An amplitude starts where it could first be seen, so that a kernel differs from noise alone.
                let noise_k = self.noise_k * self.per_cell;
                let averaged = if likelihood.links_channels() { self.cells } else { (self.cells * self.times).sqrt() };
                let headroom = if likelihood.links_channels() { 100.0 } else { 10.0 };
                // Beyond this the filter's variances would be lost in rounding.
                let resolvable_k = 1e6 * noise_k / self.times.sqrt();
                log_uniform(
                    2.0 * noise_k / averaged.sqrt(),
                    (headroom * self.residual_k * self.per_cell).min(resolvable_k),
                )
            }
        }
    }

    /// The sampled parameters: the signal's, the noise, and the kernel's. `given` priors replace the defaults.
    pub fn parameters(
        &self,
        likelihood: Likelihood,
        shape: SignalShape,
        reach: Reach,
        given: &BTreeMap<String, Prior>,
    ) -> Vec<Parameter> {
        let default = |name: &str| match self.paper(name, shape) {
            Some((prior, suits)) if reach == Reach::Paper || (reach == Reach::PaperWhereSuited && suits) => prior,
            _ => self.following_data(name, likelihood, reach),
        };
        names(likelihood, shape)
            .map(|name| Parameter::new(name, given.get(name).cloned().unwrap_or_else(|| default(name))))
            .collect()
    }
}

fn names(likelihood: Likelihood, shape: SignalShape) -> impl Iterator<Item = &'static str> {
    shape.parameter_names().iter().chain(&[NOISE]).chain(likelihood.parameter_names()).copied()
}

/// Whether only positive values of the parameter make sense.
pub(super) fn must_be_positive(name: &str) -> bool {
    !(name == DEPTH || name == "envelope_index" || name.starts_with("beta"))
}

/// Refuses priors for parameters that none of `members` has, and priors outside their parameter's domain.
pub(super) fn check_given(
    given: &BTreeMap<String, Prior>,
    members: &[Likelihood],
    shape: SignalShape,
    problem: &Problem,
) -> Result<(), FitError> {
    let mut known = if let Sky::Regions(regions) = &problem.sky { regions.prior_names() } else { Vec::new() };
    for name in members.iter().flat_map(|&member| names(member, shape)) {
        if !known.iter().any(|known| known == name) {
            known.push(name.into());
        }
    }
    let freq_mhz = problem.data.freq_mhz();
    let (first_mhz, last_mhz) = (freq_mhz[0], freq_mhz[freq_mhz.len() - 1]);
    for (name, prior) in given {
        if !known.contains(name) {
            return Err(FitError::UnknownParameter { name: name.clone(), known });
        }
        let (low, high) = (prior.quantile(1e-4), prior.quantile(1.0 - 1e-4));
        let cause = if let Err(error) = prior.validate() {
            error.to_string()
        } else if must_be_positive(name) && low <= 0.0 {
            "the parameter must be positive".into()
        } else if name.starts_with("nu") && (high < first_mhz / 2.0 || low > 2.0 * last_mhz) {
            format!("it is far outside the band, {first_mhz} to {last_mhz} MHz")
        } else {
            continue;
        };
        return Err(FitError::Prior { name: name.clone(), prior: prior.to_string(), cause });
    }
    Ok(())
}
