//! Single runs of the sampler, with their seeds, checkpoints and progress.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use spinflip_samplers::{Checkpoint, Control, Method, Model, Posterior, Settings, sample};
use spinflip_tasks::{Monitor, Progress, Silent, Store, sub_seed};

use super::member::Member;
use super::priors::{Reach, Scales};
use super::problem::Problem;
use super::round::Sampled;
use super::{FitError, FitSettings, Likelihood};

/// Gives each run of the sampler, by its name, a place for its checkpoints.
pub type Stores<'a> = dyn Fn(&str) -> Box<dyn Store<Checkpoint>> + Sync + 'a;

/// Progress, cancellation and checkpoints. None of them changes the result.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    monitor: &'a dyn Monitor,
    checkpoints: Option<(&'a Stores<'a>, Duration)>,
}

impl Default for Watch<'_> {
    fn default() -> Self {
        Self::new(&Silent)
    }
}

impl<'a> Watch<'a> {
    /// Reports the count of likelihood calls to `monitor`, and stops when it cancels.
    pub fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, checkpoints: None }
    }

    /// Resumes from what `stores` hold, and saves to them after each `interval`.
    pub fn with_checkpoints(self, stores: &'a Stores<'a>, interval: Duration) -> Self {
        Self { checkpoints: Some((stores, interval)), ..self }
    }
}

/// Runs the sampler for the members of one fit, and counts their calls together.
pub(super) struct Runner<'a> {
    pub settings: &'a FitSettings,
    pub seed: u64,
    watch: Watch<'a>,
    calls: AtomicU64,
}

/// Turns one run's count of calls into the count of all runs.
struct Share<'a> {
    runner: &'a Runner<'a>,
    reported: AtomicU64,
}

impl Share<'_> {
    fn advance_to(&self, calls: u64) -> u64 {
        let new = calls.saturating_sub(self.reported.fetch_max(calls, Ordering::Relaxed));
        self.runner.calls.fetch_add(new, Ordering::Relaxed) + new
    }
}

impl Monitor for Share<'_> {
    fn progress(&self, progress: Progress<'_>) {
        self.runner.watch.monitor.progress(Progress {
            stage: "sampling",
            done: self.advance_to(progress.done),
            total: None,
        });
    }

    fn cancelled(&self) -> bool {
        self.runner.watch.monitor.cancelled()
    }
}

impl<'a> Runner<'a> {
    pub fn new(settings: &'a FitSettings, seed: u64, watch: Watch<'a>) -> Self {
        Self { settings, seed, watch, calls: AtomicU64::new(0) }
    }

    /// The likelihood calls of every run so far.
    pub fn calls(&self) -> u64 {
        self.calls.load(Ordering::Relaxed)
    }

    /// Samples `member`. `purpose` tells this run from others of the same member.
    pub fn sample(&self, member: &Member<'_>, settings: &Settings, purpose: &str) -> Result<Posterior, FitError> {
        let name = format!("{}-{purpose}", member.likelihood);
        let share = Share { runner: self, reported: AtomicU64::new(0) };
        let store = self.watch.checkpoints.map(|(stores, interval)| (stores(&name), interval));
        let control = Control::new(&share);
        let control = store.as_ref().map_or(control, |(store, interval)| control.with_checkpoints(&**store, *interval));
        // An optimiser needs a smooth likelihood, and makes few enough calls to afford one.
        let member = if settings.method == Method::Map { member.clone().exact() } else { member.clone() };
        let posterior = sample(&member, settings, sub_seed(self.seed, &name, 0), control)
            .map_err(|cause| FitError::Sampler { likelihood: member.likelihood, cause })?;
        share.advance_to(posterior.calls);
        Ok(posterior)
    }

    /// A rough posterior under `smooth`, the kernel that comes nearest to any systematic or none.
    pub fn scout<'b>(&self, problem: &'b Problem, reach: Reach) -> Result<Sampled<'b>, FitError> {
        let FitSettings { signal, priors, .. } = self.settings;
        let parameters = Scales::new(problem).parameters(Likelihood::Smooth, *signal, reach, priors);
        let member = Member::new(problem, Likelihood::Smooth, *signal, parameters).without_draws();
        let mut settings = self.evidence_only(&member);
        (settings.nested.live_points, settings.nested.importance, settings.nested.log_z_error) = (Some(80), false, 1e3);
        Ok(Sampled { posterior: self.sample(&member, &settings, "scout")?, member, prior_weight: 1.0 })
    }

    /// Settings for a run of `member` whose evidence alone is wanted, for a Bayes factor.
    pub fn evidence_only(&self, member: &Member<'_>) -> Settings {
        let mut settings = Settings { method: Method::Nested, ..self.settings.sampler.clone() };
        settings.nested.live_points.get_or_insert((28 * member.parameters().len()).max(100));
        settings.nested.log_z_error *= 2.5;
        settings.nested.effective_samples = settings.nested.effective_samples.div_ceil(6);
        settings
    }
}
