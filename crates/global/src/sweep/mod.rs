//! Many simulated systematics, each fitted under several likelihoods (Kirkham et al., section 3.2).

#[cfg(feature = "figures")]
mod figures;
mod results;
mod settings;
#[cfg(test)]
mod tests;

pub use results::{Recovery, SetSummary, SweepResults, SweepRow};
pub use settings::{CaseSet, RippleGrid, SweepSettings};

use spinflip_tasks::{Job, sub_seed};

use crate::fit::{FitError, FitSettings, Likelihood, PriorSet, Watch, fit};
use crate::signal::Signal;
use crate::sky::{Observation, SimulationSettings, SkyError, Systematic};

/// The most fits in one sweep.
pub const MAX_FITS: usize = 1_000_000;

/// Why a sweep gives no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SweepError {
    /// A list is empty or has a repeated entry.
    #[error("the sweep's `{0}` must have at least one entry, and no entry twice")]
    List(&'static str),
    /// There are no fits, or more than [`MAX_FITS`].
    #[error("a sweep has from 1 to {MAX_FITS} fits, but these settings ask for {0}")]
    Size(f64),
    /// A case cannot be simulated.
    #[error(transparent)]
    Sky(#[from] SkyError),
    /// A case cannot be fitted.
    #[error(transparent)]
    Fit(#[from] FitError),
}

impl SweepError {
    /// Whether the settings are at fault, so that the user can put it right.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Fit(error) if !error.is_bad_input())
    }
}

struct Case {
    set: CaseSet,
    number: usize,
    systematics: Vec<Systematic>,
}

/// A sweep as a [`Job`], with one task for each fit.
pub struct Sweep {
    settings: SweepSettings,
    observation: Observation,
    seed: u64,
    cases: Vec<Case>,
}

fn check_list<T: PartialEq>(name: &'static str, list: &[T]) -> Result<(), SweepError> {
    let is_repeated = |index: usize| list[..index].contains(&list[index]);
    if list.is_empty() || (0..list.len()).any(is_repeated) { Err(SweepError::List(name)) } else { Ok(()) }
}

impl SweepSettings {
    /// The number of fits, if it is one that a sweep takes.
    pub fn fit_count(&self) -> Result<usize, SweepError> {
        check_list("sets", &self.sets)?;
        check_list("likelihoods", &self.likelihoods)?;
        let size = |grid: RippleGrid| {
            grid.amplitudes_k.len() as f64 * grid.periods_mhz.len() as f64 * grid.phases_rad.len() as f64
        };
        let cases: f64 =
            self.sets.iter().map(|&set| self.grid(set).map_or_else(|| self.cases(set).len() as f64, size)).sum();
        let fits = cases * self.repeats as f64 * self.likelihoods.len() as f64;
        if (1.0..=MAX_FITS as f64).contains(&fits) { Ok(fits as usize) } else { Err(SweepError::Size(fits)) }
    }
}

impl Sweep {
    /// A sweep over `observation`, which `settings.simulation` usually makes.
    pub fn new(mut settings: SweepSettings, observation: Observation, seed: u64) -> Result<Self, SweepError> {
        settings.fit_count()?;
        let SweepSettings { amplitudes_k, periods_mhz, phases_rad, .. } = &mut settings;
        for (name, axis) in [
            ("amplitudes_k", amplitudes_k.as_mut()),
            ("periods_mhz", periods_mhz.as_mut()),
            ("phases_rad", Some(phases_rad)),
        ] {
            if let Some(axis) = axis {
                axis.sort_by(f64::total_cmp);
                check_list(name, axis)?;
            }
        }
        let of_set = |&set: &CaseSet| {
            settings.cases(set).into_iter().enumerate().map(move |(number, systematics)| Case {
                set,
                number,
                systematics,
            })
        };
        let cases = settings.sets.iter().flat_map(of_set).collect();
        Ok(Self { settings, observation, seed, cases })
    }

    fn fit_settings(&self, likelihood: Likelihood, set: CaseSet) -> FitSettings {
        let (SweepSettings { simulation, fit, .. }, paper) = (&self.settings, SimulationSettings::default());
        // The paper's results are those of its priors, even where a systematic drives the fit against their edges.
        let is_papers_fit = likelihood.is_papers()
            && (&simulation.signal, &simulation.noise, &simulation.schedule)
                == (&paper.signal, &paper.noise, &paper.schedule);
        FitSettings {
            likelihood,
            prior_set: if is_papers_fit && fit.prior_set == PriorSet::Auto { PriorSet::Paper } else { fit.prior_set },
            // Only a false detection is worth the fits without a signal.
            bayes_factors: fit.bayes_factors && !set.has_signal(),
            ..fit.clone()
        }
    }
}

impl Job for Sweep {
    type Part = SweepRow;
    type Output = SweepResults;
    type Error = SweepError;

    fn stage(&self) -> &str {
        "fitting cases"
    }

    fn task_count(&self) -> usize {
        self.cases.len() * self.settings.repeats * self.settings.likelihoods.len()
    }

    fn run_task(&self, index: usize) -> Result<SweepRow, SweepError> {
        let SweepSettings { likelihoods, repeats, simulation, .. } = &self.settings;
        let (draw, likelihood) = (index / likelihoods.len(), likelihoods[index % likelihoods.len()]);
        let (Case { set, number, systematics }, repeat) = (&self.cases[draw / repeats], draw % repeats);
        // Each likelihood sees the same data, which do not depend on what else the sweep holds.
        let seed = sub_seed(self.seed, &format!("sweep {set} {number}"), repeat as u64);
        let truth = if set.has_signal() { simulation.signal } else { Signal::None };
        let systematic_k = self.observation.systematics_k(&[&systematics[..], &simulation.systematics].concat())?;
        let data = self.observation.observe(&truth, systematic_k.view(), &simulation.noise, seed)?;
        let fit = fit(
            &data,
            Some(self.observation.template()),
            &self.fit_settings(likelihood, *set),
            seed,
            Watch::default(),
        )?;
        Ok(SweepRow {
            set: *set,
            case: *number,
            repeat,
            systematic: systematics.first().copied(),
            likelihood,
            best: fit.best().likelihood,
            rmse_k: fit.rmse_k(&truth),
            noise_k: fit.noise_k(),
            evidence: fit.evidence,
            recoveries: Recovery::of_signal(&fit, &truth),
            verdict: fit.verdict,
            calls: fit.calls,
            converged: fit.converged,
        })
    }

    fn merge(&self, rows: Vec<SweepRow>) -> Result<SweepResults, SweepError> {
        Ok(SweepResults::new(self.settings.clone(), rows))
    }
}
