//! Everything that a user can choose about a fit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spinflip_samplers::Prior;

use crate::signal::SignalShape;

/// The covariance that the residuals are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Likelihood {
    /// All the others, averaged by their evidence. With fewer than three times it is `standard`.
    #[default]
    Auto,
    /// Noise alone (Kirkham et al., eq. 11).
    Standard,
    /// Independent channels that share a squared-exponential kernel in time (eqs. 14 and 15).
    Se,
    /// Independent channels that share a kernel which repeats every sidereal day.
    Periodic,
    /// One smooth spectrum, scaled at each time by the foreground's power.
    Modulated,
    /// A sinusoid in frequency whose amplitude and phase drift.
    Ripple,
    /// Anything that is smooth in both time and frequency.
    Smooth,
}

/// The model of the foreground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Foreground {
    /// `template` if there is one, and otherwise `linear-physical`.
    #[default]
    Auto,
    /// A template with one spectral index for each of its regions (eq. 9).
    Template,
    /// The five terms of EDGES: `x^-2.5 (1, ln x, ln² x)`, `x^-4.5` and `x^-2`, with `x = ν / 75 MHz`.
    LinearPhysical,
    /// `exp(Σ a_i lnⁱ x)`.
    LogPolynomial,
    /// `x^-2.5 Σ a_i lnⁱ x`.
    #[serde(rename = "linlog", alias = "lin-log")]
    LinLog,
}

/// How the noise varies between cells, beyond what their weights say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoiseModel {
    /// `radiometer` if the scatter between neighbouring cells clearly follows it, and otherwise `constant`.
    #[default]
    Auto,
    /// Not at all.
    Constant,
    /// In proportion to the system temperature.
    Radiometer,
}

/// Where the priors that are not given by name come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PriorSet {
    /// The paper's for `standard` and `se`, where they suit the data, and otherwise `data`.
    #[default]
    Auto,
    /// Those of Kirkham et al., whatever the data.
    Paper,
    /// Ranges that follow the data's band, span and scale.
    Data,
}

named_by_serde!(Likelihood, Foreground, NoiseModel, PriorSet, SignalShape);

/// The settings of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitSettings {
    /// The covariance of the residuals.
    pub likelihood: Likelihood,
    /// The signal's profile.
    pub signal: SignalShape,
    /// The foreground's model.
    pub foreground: Foreground,
    /// The number of terms of a polynomial foreground.
    pub terms: usize,
    /// Whether each time has its own polynomial. By default it has if one polynomial does not fit them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_time: Option<bool>,
    /// The constant beside the foreground. By default it is the CMB with a template, and zero with a polynomial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmb_k: Option<f64>,
    /// How the noise varies.
    pub noise: NoiseModel,
    /// What the receiver adds to the sky's temperature in radiometer noise. By default it is fitted to the scatter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receiver_k: Option<f64>,
    /// Whether to run the fits without a kernel and without a signal that the Bayes factors need.
    pub bayes_factors: bool,
    /// Where the priors that `priors` does not name come from.
    pub prior_set: PriorSet,
    /// Priors by parameter name. `beta` serves every region that has none of its own, such as `beta_3`.
    pub priors: BTreeMap<String, Prior>,
    /// The sampler.
    pub sampler: spinflip_samplers::Settings,
}

impl Default for FitSettings {
    fn default() -> Self {
        Self {
            likelihood: Likelihood::default(),
            signal: SignalShape::default(),
            foreground: Foreground::default(),
            terms: 5,
            per_time: None,
            cmb_k: None,
            noise: NoiseModel::default(),
            receiver_k: None,
            bayes_factors: true,
            prior_set: PriorSet::default(),
            priors: BTreeMap::new(),
            sampler: spinflip_samplers::Settings::default(),
        }
    }
}

impl From<Likelihood> for FitSettings {
    fn from(likelihood: Likelihood) -> Self {
        Self { likelihood, ..Self::default() }
    }
}
