//! One run of a command: its folder, its finished tasks and its report.

mod folder;
mod posterior;
mod report;
mod store;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spinflip_tasks::{Job, Monitor, Outcome, Shard, Silent};

use self::folder::{Access, Folder};
pub use self::posterior::corner_plot;
pub use self::report::Report;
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
    folder: &'a Folder,
}

impl Run<'_> {
    /// Where the stage called `name` keeps finished tasks or checkpoints until the run ends.
    pub fn store(&self, name: &str) -> TaskStore {
        TaskStore::new(self.folder.tasks().join(name))
    }

    /// Runs the tasks of `job` that no earlier attempt finished, and merges them all.
    pub fn tasks<J>(&self, name: &str, job: &J) -> Result<J::Output>
    where
        J: Job<Part: Serialize + DeserializeOwned, Error: Into<Error>>,
    {
        match self.share_of(name, job, Shard::WHOLE)? {
            Outcome::Complete(output) => Ok(output),
            Outcome::Missing(_) => unreachable!("the whole job has no other shards to wait for"),
        }
    }

    fn share_of<J>(&self, name: &str, job: &J, shard: Shard) -> Result<Outcome<J::Output>>
    where
        J: Job<Part: Serialize + DeserializeOwned, Error: Into<Error>>,
    {
        Ok(spinflip_tasks::run_stored(job, &self.store(name), shard, self.monitor)?)
    }
}

/// Runs `work` on the requested threads, and publishes its report in the run folder.
pub fn execute<S: JobSettings>(
    common: &Common,
    config: &Config<S>,
    work: impl FnOnce(Run<'_>, &mut Report) -> Result<()> + Send,
) -> Result<()> {
    drive(common, config, false, |run, report| work(run, report).map(|()| None))
}

/// [`execute`] for work that can be shared out. `plan` makes the job, `shard` of which is run; if no other shard is
/// left, `conclude` reports on the merged output.
pub fn execute_shard<S: JobSettings, J>(
    common: &Common,
    config: &Config<S>,
    shard: Option<Shard>,
    plan: impl FnOnce(Run<'_>) -> Result<J> + Send,
    conclude: impl FnOnce(&J, J::Output, &mut Report) -> Result<()> + Send,
) -> Result<()>
where
    J: Job<Part: Serialize + DeserializeOwned, Error: Into<Error>>,
{
    drive(common, config, shard.is_some(), |run, report| {
        let job = plan(run)?;
        match run.share_of("job", &job, shard.unwrap_or(Shard::WHOLE))? {
            Outcome::Complete(output) if run.folder.claim_merge() => conclude(&job, output, report).map(|()| None),
            Outcome::Complete(_) => Ok(Some("This shard is done, and another is merging the results.".into())),
            Outcome::Missing(tasks) => Ok(Some(format!(
                "This shard is done; {} of {} tasks are left to others. A run without --shard does what is left.",
                tasks.len(),
                job.task_count()
            ))),
        }
    })
}

/// `work` returns a message where it leaves the report to another shard.
fn drive<S: JobSettings>(
    common: &Common,
    config: &Config<S>,
    shared: bool,
    work: impl FnOnce(Run<'_>, &mut Report) -> Result<Option<String>> + Send,
) -> Result<()> {
    let started = Instant::now();
    let path = common.out.clone().unwrap_or_else(|| format!("spinflip-{}", S::JOB.replace(' ', "-")).into());
    let settings = config.to_toml()?;
    let inputs: Vec<PathBuf> = config.settings.clone().inputs().into_iter().map(|input| input.clone()).collect();
    let access = Access {
        force: common.force,
        shared,
        stateless: !S::RESUMABLE,
        disposable_job: S::DISPOSABLE.then_some(S::JOB),
    };
    let folder = Folder::open(&path, &settings, &inputs, access)?;
    if folder.resumed() && !common.quiet && !shared {
        terminal::note(&format!("Resuming the interrupted run in {}", path.display()));
    }

    let pool = rayon::ThreadPoolBuilder::new().num_threads(common.threads.unwrap_or(0).into()).build();
    let mut report = Report::new(S::JOB, folder.staging());
    let outcome = {
        let display = ProgressDisplay::default();
        let monitor: &dyn Monitor = if common.quiet { &Silent } else { &display };
        let run = Run { seed: config.seed, monitor, folder: &folder };
        pool.map_err(Error::failed).and_then(|pool| pool.install(|| work(run, &mut report)))
    };
    let text = match outcome {
        Ok(None) => {
            report.conclude(&settings, started.elapsed())?;
            folder.publish()?;
            if !common.quiet {
                report.warnings().iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
            }
            format!("{}Report: {}", report.summary(), path.join(report::PAGE).display())
        }
        Ok(Some(message)) => message,
        Err(error) => {
            folder.abandon(matches!(error, Error::BadInput(_)));
            return Err(error);
        }
    };
    if !common.quiet {
        terminal::print(&text)?;
    }
    if report.converged() { Ok(()) } else { Err(Error::NotConverged(path)) }
}

#[cfg(test)]
mod tests;
