//! One pass of the sampler over every member of a fit, and the sums of their evidences.

use rayon::prelude::*;
use spinflip_samplers::{Evidence, Method, Passes, Posterior, Settings, Side, Warning};

use super::member::Member;
use super::priors::{DEPTH, NOISE, Reach, Scales};
use super::problem::Problem;
use super::runner::Runner;
use super::{BayesFactor, FitError, FitSettings, Goodness, Likelihood};
use crate::signal::SignalShape;

/// A member and its posterior.
pub(super) struct Sampled<'a> {
    pub member: Member<'a>,
    /// Its probability before the data. Zero for one that is only there to be compared with.
    pub prior_weight: f64,
    pub posterior: Posterior,
}

impl Sampled<'_> {
    fn ln_weight(&self) -> f64 {
        self.prior_weight.ln() + self.posterior.evidence.map_or(0.0, |evidence| evidence.log_z)
    }

    pub fn goodness(&self) -> Goodness {
        let (problem, best) = (self.member.problem, &self.posterior.best);
        let whitened =
            self.member.with_modes(best, |modes| problem.design.whitened_residuals(modes, &self.member.point(best)));
        let whitened = problem.with_true_weights(whitened);
        Goodness::test(whitened.view(), problem.noise.weights.view())
    }
}

/// Every member, sampled under one choice of priors and of the reference foreground.
pub(super) struct Round<'a> {
    pub members: Vec<Sampled<'a>>,
    pub reach: Reach,
}

impl<'a> Round<'a> {
    /// Samples each likelihood of `plan`, which also gives its probability before the data.
    pub fn run(
        runner: &Runner<'_>,
        problem: &'a Problem,
        plan: &[(Likelihood, f64)],
        reach: Reach,
        pass: usize,
    ) -> Result<Self, FitError> {
        let (scales, settings, purpose) = (Scales::new(problem), runner.settings, format!("{pass}-{}", reach.name()));
        let run_member = |&(likelihood, prior_weight): &(Likelihood, f64)| {
            let parameters = scales.parameters(likelihood, settings.signal, reach, &settings.priors);
            let member = Member::new(problem, likelihood, settings.signal, parameters);
            let sampler = match prior_weight {
                0.0 => runner.evidence_only(&member),
                1.0 => settings.sampler.clone(),
                _ => one_of_several(&settings.sampler, Passes::First),
            };
            Ok(Sampled { posterior: runner.sample(&member, &sampler, &purpose)?, member, prior_weight })
        };
        // The last members take longest, so they start first and the others fill in beside them.
        let queue = plan.iter().enumerate().rev().par_bridge();
        let mut members: Vec<(usize, Result<_, FitError>)> =
            queue.map(|(place, one)| (place, run_member(one))).collect();
        members.sort_by_key(|(place, _)| *place);
        let members = members.into_iter().map(|(_, member)| member).collect::<Result<_, _>>()?;
        Self { members, reach }.with_later_passes(runner, &purpose)
    }

    /// Makes the later passes of each member that needs them and could matter. They cost ten times the first.
    fn with_later_passes(mut self, runner: &Runner<'_>, purpose: &str) -> Result<Self, FitError> {
        /// A first pass is good to about 1 in ln Z, and a kernel this far below another has no part in any result.
        const OUT_OF_THE_RUNNING: f64 = 25.0;
        let is_kernel = |sampled: &Sampled<'_>| sampled.member.likelihood != Likelihood::Standard;
        let kernels = self.members.iter().filter(|sampled| is_kernel(sampled));
        let least = kernels.map(Sampled::ln_weight).fold(f64::NEG_INFINITY, f64::max) - OUT_OF_THE_RUNNING;
        let needs_more = |sampled: &&mut Sampled<'_>| {
            let was_cut_short = sampled.prior_weight > 0.0
                && sampled.prior_weight < 1.0
                && sampled.posterior.warnings.iter().any(|warning| matches!(warning, Warning::ImportanceRefused(_)));
            was_cut_short && (!is_kernel(sampled) || sampled.ln_weight() > least)
        };
        let (sampler, purpose) = (one_of_several(&runner.settings.sampler, Passes::Later), format!("{purpose}-later"));
        self.members.par_iter_mut().with_max_len(1).filter(needs_more).try_for_each(|sampled| {
            let later = runner.sample(&sampled.member, &sampler, &purpose)?;
            let first = std::mem::replace(&mut sampled.posterior, later);
            sampled.posterior.calls += first.calls;
            Ok::<_, FitError>(())
        })?;
        Ok(self)
    }

    /// Each member's probability after the data.
    pub fn weights(&self) -> Vec<f64> {
        let peak = self.best().ln_weight();
        let relative: Vec<f64> = self.members.iter().map(|sampled| (sampled.ln_weight() - peak).exp()).collect();
        relative.iter().map(|weight| weight / relative.iter().sum::<f64>()).collect()
    }

    pub fn best_index(&self) -> usize {
        let ln_weight = |&index: &usize| self.members[index].ln_weight();
        (0..self.members.len()).max_by(|a, b| ln_weight(a).total_cmp(&ln_weight(b))).expect("there is a member")
    }

    pub fn best(&self) -> &Sampled<'a> {
        &self.members[self.best_index()]
    }

    /// The evidence, averaged over the members.
    pub fn evidence(&self) -> Option<Evidence> {
        average(self.members.iter().map(|sampled| Some((sampled.prior_weight, sampled.posterior.evidence?))))
    }

    /// The best member's highest ln L, or the evidence where every run has one: a measure to compare rounds by.
    pub fn merit(&self) -> f64 {
        let highest =
            || self.best().posterior.samples.ln_likelihoods().iter().copied().fold(f64::NEG_INFINITY, f64::max);
        self.evidence().map_or_else(highest, |evidence| evidence.log_z)
    }

    /// The wider default priors that would move an edge which the data push against, each with the reason to give.
    pub fn wider_reaches(&self, settings: &FitSettings) -> Vec<(Reach, &'static str)> {
        let Sampled { member, posterior, .. } = self.best();
        let presses = |name: &str, side: Side| {
            !settings.priors.contains_key(name)
                && posterior.edges.iter().any(|edge| edge.parameter == name && edge.side == side)
        };
        let mut wider = Vec::new();
        match self.reach {
            Reach::Paper => {}
            Reach::PaperWhereSuited => {
                let above = [DEPTH, "sigma_se_k"].iter().any(|name| presses(name, Side::Upper));
                let beside = |name: &&str| presses(name, Side::Lower) || presses(name, Side::Upper);
                if above || ["nu_c_mhz", "sigma21_mhz", NOISE].iter().any(beside) {
                    let reason = "the data lie outside the paper's priors, so priors that follow the data were used";
                    wider.push((Reach::DATA, reason));
                }
            }
            Reach::Data { deep, brief } => {
                let briefer = Reach::Data { deep, brief: true };
                let shortest_min = |reach| Scales::new(member.problem).shortest_min(member.likelihood, reach);
                if presses("ell_min", Side::Lower) && shortest_min(briefer) < shortest_min(self.reach) / 2.0 {
                    wider.push((
                        briefer,
                        "the systematic changes faster than its first prior allowed, so that was widened",
                    ));
                }
                if presses(DEPTH, Side::Upper) && !deep {
                    let reason = "the signal is deeper than its first prior allowed, so that was widened";
                    wider.push((Reach::Data { deep: true, brief }, reason));
                }
            }
        }
        wider
    }

    /// The kernels against noise alone (eq. 19).
    pub fn systematic(&self) -> Option<BayesFactor> {
        let is_standard = |sampled: &&Sampled<'_>| sampled.member.likelihood == Likelihood::Standard;
        let standard = self.members.iter().find(is_standard)?.posterior.evidence?;
        let kernels = self.members.iter().filter(|sampled| !is_standard(sampled));
        let kernels = average(kernels.map(|sampled| Some((sampled.prior_weight, sampled.posterior.evidence?))))?;
        Some(BayesFactor::between(kernels, standard))
    }

    /// The signal against none, from a fit without it for each member that could matter.
    pub fn signal(&self, runner: &Runner<'_>) -> Result<Option<BayesFactor>, FitError> {
        /// No signal is a corner of the signal's prior, so it cannot gain more than this over the whole of it.
        const LARGEST_OCCAM_FACTOR: f64 = 15.0;
        let best = self.best();
        if best.member.shape == SignalShape::None || best.posterior.method != Method::Nested {
            return Ok(None);
        }
        let without = |sampled: &Sampled<'_>| {
            let member = sampled.member.without_signal();
            let posterior = runner.sample(&member, &runner.evidence_only(&member), "no-signal")?;
            Ok(posterior.evidence.map(|evidence| (sampled.prior_weight, evidence)))
        };
        let first = without(best)?;
        let to_beat = first.map_or(f64::NEG_INFINITY, |(weight, evidence)| weight.ln() + evidence.log_z);
        let could_matter = |sampled: &&Sampled<'_>| {
            !std::ptr::eq(*sampled, best) && sampled.ln_weight() + LARGEST_OCCAM_FACTOR > to_beat
        };
        let others: Vec<Result<_, FitError>> =
            self.members.par_iter().with_max_len(1).filter(could_matter).map(without).collect();
        let mut parts = others.into_iter().collect::<Result<Vec<_>, _>>()?;
        parts.push(first);
        let share: f64 = parts.iter().flatten().map(|(weight, _)| weight).sum();
        let none =
            average(parts.into_iter()).map(|evidence| Evidence { log_z: evidence.log_z + share.ln(), ..evidence });
        Ok(self.evidence().zip(none).map(|(with, none)| BayesFactor::between(with, none)))
    }
}

/// Settings for a member that is weighed against others by its evidence.
fn one_of_several(sampler: &Settings, passes: Passes) -> Settings {
    let mut settings = Settings { method: Method::Nested, ..sampler.clone() };
    // Without importance sampling, the later passes are what brings the error down.
    settings.nested.passes = if settings.nested.importance { passes } else { Passes::All };
    settings
}

/// The weighted mean of evidences, if there is any weight and none is missing.
fn average(parts: impl Iterator<Item = Option<(f64, Evidence)>>) -> Option<Evidence> {
    let parts: Vec<(f64, Evidence)> = parts.collect::<Option<_>>()?;
    let ln_part = |(weight, evidence): &(f64, Evidence)| weight.ln() + evidence.log_z;
    let largest = parts.iter().max_by(|a, b| ln_part(a).total_cmp(&ln_part(b))).filter(|(weight, _)| *weight > 0.0)?;
    let relative = |part: &(f64, Evidence)| (ln_part(part) - ln_part(largest)).exp();
    let (total, weight): (f64, f64) = (parts.iter().map(relative).sum(), parts.iter().map(|(weight, _)| weight).sum());
    let variance: f64 = parts.iter().map(|part| (relative(part) / total * part.1.error).powi(2)).sum();
    Some(Evidence { log_z: ln_part(largest) + (total / weight).ln(), error: variance.sqrt(), ..largest.1 })
}
