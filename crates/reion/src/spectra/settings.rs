//! The settings of a set of spectra, and the bins that suit a box.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};
use spinflip_fourier::{Bins, PeriodicBox};
use spinflip_tasks::check_range;

use super::Design;
use crate::settings::REDSHIFTS;
use crate::{BoxSettings, Prior, ReionError};

/// The most models in one set.
pub(super) const MAX_MODELS: f64 = 2e5;
const DEFAULT_BINS: f64 = 12.0;
/// In h/Mpc. The first and last bins' modes then lie at 0.05 and 1.5 on average.
const TRAINING_RANGE: [f64; 2] = [0.045, 1.7];
/// In 1/Mpc: all that a 21cmFAST box of 64³ cells in 256 Mpc holds.
const GIVEN_DENSITY_RANGE: [f64; 2] = [0.03, 0.78];
/// The part of the Nyquist wavenumber up to which a drawn density keeps its power.
const RESOLVED: f64 = 0.75;

/// What to simulate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpectraSettings {
    /// The redshift of the box.
    pub redshift: f64,
    /// The number of models drawn from the prior, where none are listed.
    pub count: usize,
    /// How they are drawn.
    pub design: Design,
    /// Bin edges in h/Mpc. The default is 12 logarithmic bins, from 0.045 to 1.7 h/Mpc for a drawn density and from
    /// 0.03 to 0.78 /Mpc for a given one; fewer if the box does not span that range.
    pub k_edges: Option<Bins>,
    /// The range of each parameter.
    pub prior: Prior,
    /// The box. Of a given density it sets only the cosmology, the largest bubble and the memory limit.
    #[serde(rename = "box")]
    pub volume: BoxSettings,
}

impl Default for SpectraSettings {
    fn default() -> Self {
        Self {
            redshift: 9.0,
            count: 5000,
            design: Design::Balanced,
            k_edges: None,
            prior: Prior::default(),
            volume: BoxSettings::default(),
        }
    }
}

impl SpectraSettings {
    /// Refuses a redshift, count or prior that cannot be simulated.
    pub fn check(&self) -> Result<(), ReionError> {
        check_range("redshift", self.redshift, REDSHIFTS)?;
        check_range("count", self.count as f64, 1.0..=MAX_MODELS)?;
        self.prior.check()
    }

    /// The bins in h/Mpc.
    pub(super) fn bins(&self, grid: &PeriodicBox, density_is_given: bool) -> Result<Bins, ReionError> {
        if let Some(bins) = &self.k_edges {
            return Ok(bins.clone());
        }
        let h = self.volume.cosmology.h();
        let (wanted, resolved) =
            if density_is_given { (GIVEN_DENSITY_RANGE.map(|k| k / h), 1.0) } else { (TRAINING_RANGE, RESOLVED) };
        // Above the fundamental's own shell, the gaps between shells are narrower than a bin.
        let held = [1.2 * TAU / grid.lengths()[0] / h, resolved * PI / grid.cell_lengths()[0] / h];
        let shared = [wanted[0].max(held[0]), wanted[1].min(held[1])];
        let steps = |[low, high]: [f64; 2]| DEFAULT_BINS * (high / low).ln() / (wanted[1] / wanted[0]).ln();
        let range = if steps(shared) >= 2.0 { shared } else { held };
        Ok(Bins::logarithmic(range[0], range[1], ((steps(range) + 1e-6) as usize).max(1))?)
    }
}

/// The wavenumber in h/Mpc above which the grid, and not the universe, shapes a spectrum.
pub(super) fn resolved_k(grid: &PeriodicBox, h: f64) -> f64 {
    RESOLVED * PI / grid.cell_lengths()[0] / h
}
