//! One run of a command: its folder, its finished tasks and its report.

mod folder;
mod identity;
mod posterior;
mod report;
mod slurm;
mod stages;
mod store;

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spinflip_tasks::{Monitor, Shard, Silent};

pub(crate) use self::folder::interrupted_settings;
use self::folder::{Access, Folder};
pub use self::posterior::corner_plot;
pub(crate) use self::report::RESULT;
pub use self::report::Report;
pub use self::stages::{StoredJob, execute_shard, execute_stages};
pub use self::store::TaskStore;
use crate::flags::Common;
use crate::settings::{Config, JobSettings};
use crate::terminal::{self, ProgressDisplay};
use crate::{Error, Result};

/// How often a sampler saves its progress.
pub const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);

/// What a command is given to work with.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The seed of all random numbers.
    pub seed: u64,
    /// Shows progress.
    pub monitor: &'a dyn Monitor,
    display: &'a Arc<dyn Monitor + Send>,
    folder: &'a Folder,
}

impl Run<'_> {
    /// The monitor, for a job that keeps it.
    pub fn owned_monitor(&self) -> Arc<dyn Monitor + Send> {
        self.display.clone()
    }

    /// Where the stage called `name` keeps finished tasks or checkpoints until the run ends.
    pub fn store(&self, name: &str) -> TaskStore {
        TaskStore::new(self.folder.tasks().join(name))
    }

    /// Runs the tasks of `job` that no earlier attempt finished, and merges them all.
    pub fn tasks<J: StoredJob>(&self, name: &str, job: &J) -> Result<J::Output> {
        self.whole(&self.store(name), job)
    }

    fn whole<J: StoredJob>(&self, store: &TaskStore, job: &J) -> Result<J::Output> {
        Ok(store.run_whole(job, self.monitor)?)
    }
}

/// How a run shares its folder with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sharing {
    Alone,
    Shard(Shard),
    Merge,
}

/// Runs `work` on the requested threads, and publishes its report in the run folder.
pub fn execute<S: JobSettings>(
    common: &Common,
    config: &Config<S>,
    work: impl FnOnce(Run<'_>, &mut Report) -> Result<()> + Send,
) -> Result<()> {
    drive(common, config, Sharing::Alone, |run, report| work(run, report).map(Continue))
}

/// `work` breaks off with a message where it leaves the report to another run.
fn drive<S: JobSettings>(
    common: &Common,
    config: &Config<S>,
    sharing: Sharing,
    work: impl FnOnce(Run<'_>, &mut Report) -> Result<ControlFlow<String>> + Send,
) -> Result<()> {
    let started = Instant::now();
    let path = common.out.clone().unwrap_or_else(|| format!("spinflip-{}", S::JOB.replace(' ', "-")).into());
    let settings = config.to_toml()?;
    let inputs: Vec<PathBuf> = config.settings.clone().inputs().into_iter().map(|input| input.clone()).collect();
    let identity = identity::identity(&settings, if S::RESUMABLE { &inputs } else { &[] })?;
    let finish = |text: &str, converged| {
        if !common.quiet {
            terminal::print(text)?;
        }
        if converged { Ok(()) } else { Err(Error::NotConverged(path.clone())) }
    };
    let link = format!("Report: {}", path.join(report::PAGE).display());
    // Whoever comes to merge cannot know that the last shard has done so.
    if let Some(converged) = folder::merged(&path, &identity).filter(|_| !common.force || sharing == Sharing::Merge) {
        return finish(&format!("The shards are merged already.\n{link}"), converged);
    }
    let shared = sharing != Sharing::Alone;
    let access = Access { force: common.force, shared, disposable_job: S::DISPOSABLE.then_some(S::JOB) };
    let folder = Folder::open(&path, identity, &inputs, access)?;
    if folder.resumed() && !common.quiet && !shared {
        terminal::note(&format!("Resuming the interrupted run in {}", path.display()));
    }

    let pool = rayon::ThreadPoolBuilder::new().num_threads(common.threads.unwrap_or(0).into()).build();
    let mut report = Report::new(S::JOB, folder.staging());
    let outcome = {
        let display: Arc<dyn Monitor + Send> =
            if common.quiet { Arc::new(Silent) } else { Arc::new(ProgressDisplay::default()) };
        let run = Run { seed: config.seed, monitor: &*display, display: &display, folder: &folder };
        pool.map_err(Error::failed).and_then(|pool| pool.install(|| work(run, &mut report)))
    };
    let outcome = outcome.and_then(|flow| match flow {
        Continue(()) => report.conclude(&settings, started.elapsed()).map(Continue),
        Break(message) => Ok(Break(message)),
    });
    match outcome {
        Ok(Continue(())) => {
            folder.publish()?;
            if !common.quiet {
                report.warnings().iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
            }
            finish(&(report.summary() + &link), report.converged())
        }
        Ok(Break(message)) => finish(&message, true),
        Err(error) => {
            folder.abandon(matches!(error, Error::BadInput(_)));
            Err(error)
        }
    }
}

#[cfg(test)]
mod tests;
