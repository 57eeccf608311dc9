//! A sweep's rows, and their summaries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spinflip_samplers::Evidence;

use super::{CaseSet, SweepSettings};
use crate::fit::{BayesFactor, Fit, Likelihood, Verdict};
use crate::signal::Signal;
use crate::sky::Systematic;

/// One signal parameter's posterior, beside its true value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    /// The parameter.
    pub name: String,
    /// Its true value, if the true signal has it. With no signal, the depth is 0.
    pub truth: Option<f64>,
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub sd: f64,
    /// The central 95% interval.
    pub interval: [f64; 2],
}

impl Recovery {
    /// Each signal parameter of `fit`.
    pub fn of_signal(fit: &Fit, truth: &Signal) -> Vec<Self> {
        let recovery = |(column, &name): (usize, &&str)| {
            let position = truth.shape().parameter_names().iter().position(|&known| known == name);
            let summary = fit.samples.summary(column);
            Self {
                name: name.into(),
                truth: position.map(|position| truth.values()[position]).or((column == 0).then_some(0.0)),
                mean: summary.mean,
                sd: summary.sd,
                interval: fit.samples.quantiles(column, [0.025, 0.975]),
            }
        };
        fit.model.signal.parameter_names().iter().enumerate().map(recovery).collect()
    }

    /// The mean's distance from the truth, in standard deviations.
    pub fn error_sd(&self) -> Option<f64> {
        self.truth.filter(|_| self.sd > 0.0).map(|truth| (self.mean - truth) / self.sd)
    }

    /// Whether the 95% interval holds the truth.
    pub fn is_covered(&self) -> Option<bool> {
        self.truth.map(|truth| (self.interval[0]..=self.interval[1]).contains(&truth))
    }
}

/// One fit of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepRow {
    /// The set of cases.
    pub set: CaseSet,
    /// The case's place in [`SweepSettings::cases`].
    pub case: usize,
    /// Which draw of the noise.
    pub repeat: usize,
    /// The case's first systematic.
    pub systematic: Option<Systematic>,
    /// The likelihood that was asked for.
    pub likelihood: Likelihood,
    /// Its most probable member.
    pub best: Likelihood,
    /// The signal's error (eq. 18).
    pub rmse_k: f64,
    /// The posterior mean of the noise in a cell of weight 1.
    pub noise_k: f64,
    /// The evidence.
    pub evidence: Option<Evidence>,
    /// The signal's parameters.
    pub recoveries: Vec<Recovery>,
    /// The fit's verdict. It weighs the signal against none only where the data hold none.
    pub verdict: Verdict,
    /// The likelihood calls.
    pub calls: u64,
    /// Whether the sampler converged.
    pub converged: bool,
}

impl SweepRow {
    /// The largest distance of a signal parameter's mean from the truth, in standard deviations.
    pub fn worst_error_sd(&self) -> f64 {
        self.recoveries.iter().filter_map(Recovery::error_sd).map(f64::abs).fold(0.0, f64::max)
    }
}

/// How one likelihood did on one set.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SetSummary {
    /// The set of cases.
    pub set: CaseSet,
    /// The likelihood.
    pub likelihood: Likelihood,
    /// The number of fits.
    pub fits: usize,
    /// The mean of their RMSEs.
    pub mean_rmse_k: f64,
    /// For each signal parameter, the share of fits whose 95% interval holds the truth. Empty with no signal.
    pub coverage: BTreeMap<String, f64>,
    /// The fits that significantly prefer a kernel to noise alone, if that was tested.
    pub systematics_found: Option<usize>,
    /// The fits that significantly prefer a signal to none, if that was tested.
    pub signals_claimed: Option<usize>,
    /// The fits whose residuals fail the test of goodness.
    pub poor_fits: usize,
}

/// Every fit of a sweep.
#[derive(Clone, Debug, PartialEq)]
pub struct SweepResults {
    /// The settings, with each axis sorted.
    pub settings: SweepSettings,
    /// The fits, by set, case, repeat and likelihood.
    pub rows: Vec<SweepRow>,
}

impl SweepResults {
    /// Gives each kernel's row its Bayes factor against the `standard` row of the same data.
    pub(super) fn new(settings: SweepSettings, mut rows: Vec<SweepRow>) -> Self {
        for same_data in rows.chunks_mut(settings.likelihoods.len()) {
            let standard =
                same_data.iter().find(|row| row.likelihood == Likelihood::Standard).and_then(|row| row.evidence);
            for row in
                same_data.iter_mut().filter(|row| !matches!(row.likelihood, Likelihood::Standard | Likelihood::Auto))
            {
                row.verdict.systematic = row
                    .verdict
                    .systematic
                    .or(row.evidence.zip(standard).map(|(own, standard)| BayesFactor::between(own, standard)));
            }
        }
        Self { settings, rows }
    }

    /// The rows of one likelihood on one set.
    pub fn rows_of(&self, set: CaseSet, likelihood: Likelihood) -> impl Iterator<Item = &SweepRow> {
        self.rows.iter().filter(move |row| (row.set, row.likelihood) == (set, likelihood))
    }

    /// A summary for each set and likelihood.
    pub fn summaries(&self) -> Vec<SetSummary> {
        let SweepSettings { sets, likelihoods, .. } = &self.settings;
        sets.iter().flat_map(|&set| likelihoods.iter().map(move |&likelihood| self.summary(set, likelihood))).collect()
    }

    fn summary(&self, set: CaseSet, likelihood: Likelihood) -> SetSummary {
        let rows: Vec<&SweepRow> = self.rows_of(set, likelihood).collect();
        let fits = rows.len();
        let mut covered: BTreeMap<String, usize> = BTreeMap::new();
        for recovery in rows.iter().filter(|_| set.has_signal()).flat_map(|row| &row.recoveries) {
            if let Some(is_covered) = recovery.is_covered() {
                *covered.entry(recovery.name.clone()).or_default() += usize::from(is_covered);
            }
        }
        let significant = |factor: fn(&Verdict) -> Option<BayesFactor>| {
            rows.iter().map(|row| factor(&row.verdict).map(|factor| usize::from(factor.is_significant()))).sum()
        };
        SetSummary {
            set,
            likelihood,
            fits,
            mean_rmse_k: rows.iter().map(|row| row.rmse_k).sum::<f64>() / fits as f64,
            coverage: covered.into_iter().map(|(name, count)| (name, count as f64 / fits as f64)).collect(),
            systematics_found: significant(|verdict| verdict.systematic),
            signals_claimed: significant(|verdict| verdict.signal),
            poor_fits: rows.iter().filter(|row| row.verdict.goodness.is_poor).count(),
        }
    }
}
