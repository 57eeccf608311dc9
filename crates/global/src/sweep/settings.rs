//! Which systematics a sweep runs over.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

use crate::fit::{FitSettings, Likelihood};
use crate::sky::{Family, SimulationSettings, Systematic};

/// The depth and width of the paper's signal, which its grids are multiples of.
const DEPTH_K: f64 = 0.155;
const WIDTH_MHZ: f64 = 15.0;

/// A set of cases. The first three are those of section 3.2 of Kirkham et al., each at four phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseSet {
    /// 256 ripples, of 0.25 to 2 times the signal's depth, with periods of 0.5 to 4 times its width.
    Main,
    /// 64 ripples, of 4 to 16 times the signal's depth.
    Large,
    /// 36 ripples, in data that hold no signal.
    NoSignal,
    /// 16 pairs of ripples.
    TwoRipples,
    /// 16 ripples whose phase drifts.
    DriftingPhase,
    /// 16 Gaussian bumps and dips.
    Bump,
    /// 16 ripples that do not follow the foreground.
    OtherProfiles,
    /// One case, with the signal and no systematic.
    Clean,
    /// One case, with neither.
    Empty,
}

named_by_serde!(CaseSet);

impl CaseSet {
    /// Whether the data hold the signal.
    pub(crate) fn has_signal(self) -> bool {
        !matches!(self, Self::NoSignal | Self::Empty)
    }
}

/// The settings of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SweepSettings {
    /// The sets of cases.
    pub sets: Vec<CaseSet>,
    /// The likelihoods that each case is fitted with.
    pub likelihoods: Vec<Likelihood>,
    /// Ripple amplitudes to use in place of each grid's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amplitudes_k: Option<Vec<f64>>,
    /// Ripple periods to use in place of each grid's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub periods_mhz: Option<Vec<f64>>,
    /// The ripples' phases.
    pub phases_rad: Vec<f64>,
    /// The number of draws of the noise for each case.
    pub repeats: usize,
    /// The night, the signal and the noise. Its own systematics are added to every case.
    pub simulation: SimulationSettings,
    /// The fit, apart from its likelihood.
    pub fit: FitSettings,
}

impl Default for SweepSettings {
    fn default() -> Self {
        Self {
            sets: vec![CaseSet::Main, CaseSet::Large, CaseSet::NoSignal],
            likelihoods: vec![Likelihood::Standard, Likelihood::Se],
            amplitudes_k: None,
            periods_mhz: None,
            phases_rad: (0..4).map(|quarter| FRAC_PI_2 * f64::from(quarter)).collect(),
            repeats: 1,
            simulation: SimulationSettings::default(),
            fit: FitSettings::default(),
        }
    }
}

/// Ripples at every combination of amplitude, period and phase, with the phase changing fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct RippleGrid {
    /// The amplitudes at the first time.
    pub amplitudes_k: Vec<f64>,
    /// The periods.
    pub periods_mhz: Vec<f64>,
    /// The phases.
    pub phases_rad: Vec<f64>,
}

impl SweepSettings {
    /// The axes of `set`, if it is a grid.
    pub fn grid(&self, set: CaseSet) -> Option<RippleGrid> {
        let (count, depths, widths) = match set {
            CaseSet::Main => (8, 0.25, 0.5),
            CaseSet::Large => (4, 4.0, 1.0),
            CaseSet::NoSignal => (3, 1.0, 1.0),
            _ => return None,
        };
        let multiples = |step: f64| (1..=count).map(|multiple| step * f64::from(multiple)).collect();
        Some(RippleGrid {
            amplitudes_k: self.amplitudes_k.clone().unwrap_or_else(|| multiples(depths * DEPTH_K)),
            periods_mhz: self.periods_mhz.clone().unwrap_or_else(|| multiples(widths * WIDTH_MHZ)),
            phases_rad: self.phases_rad.clone(),
        })
    }

    /// The systematics of each case of `set`.
    pub fn cases(&self, set: CaseSet) -> Vec<Vec<Systematic>> {
        let family = match set {
            CaseSet::TwoRipples => Family::TwoRipples,
            CaseSet::DriftingPhase => Family::DriftingPhase,
            CaseSet::Bump => Family::Bump,
            CaseSet::OtherProfiles => Family::OtherProfiles,
            _ => return self.grid(set).map_or_else(|| vec![Vec::new()], |grid| grid.cases()),
        };
        family.cases()
    }
}

impl RippleGrid {
    fn cases(&self) -> Vec<Vec<Systematic>> {
        let mut cases = Vec::new();
        for &amplitude_k in &self.amplitudes_k {
            for &period_mhz in &self.periods_mhz {
                cases.extend(
                    self.phases_rad
                        .iter()
                        .map(|&phase_rad| vec![Systematic::ripple(amplitude_k, period_mhz, phase_rad)]),
                );
            }
        }
        cases
    }
}
