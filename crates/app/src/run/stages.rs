//! Jobs that machines share: whose turn it is to run tasks, and whose to merge them.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spinflip_tasks::{Job, Store};

use super::{Report, Run, Sharing, TaskStore, drive, slurm};
use crate::flags::{Common, LongFlags};
use crate::settings::{Config, JobSettings};
use crate::{Error, Result, terminal};

/// A job whose tasks can be kept in a run folder.
pub trait StoredJob: Job<Part: Serialize + DeserializeOwned, Error: Into<Error>> {}

impl<J: Job<Part: Serialize + DeserializeOwned, Error: Into<Error>>> StoredJob for J {}

/// [`execute`](super::execute) for work that can be shared out. `plan` makes the job, and `conclude` reports on its
/// merged output, in the one run that merges it.
pub fn execute_shard<S: JobSettings, J: StoredJob>(
    common: &Common,
    config: &Config<S>,
    long: &LongFlags,
    plan: impl FnOnce(Run<'_>) -> Result<J> + Send,
    conclude: impl FnOnce(&J, J::Output, &mut Report) -> Result<()> + Send,
) -> Result<()> {
    take_turn(common, config, long, 1, |turn, run, report| {
        let job = plan(run)?;
        match turn.advance(run, 1, &job)? {
            Continue(output) => conclude(&job, output, report).map(Continue),
            Break(message) => Ok(Break(message)),
        }
    })
}

/// [`execute_shard`] for two jobs, the second planned from the output of the first. That output is stored, so the
/// first job is merged once.
pub fn execute_stages<S: JobSettings, A, B: StoredJob>(
    common: &Common,
    config: &Config<S>,
    long: &LongFlags,
    plan_first: impl FnOnce(Run<'_>) -> Result<A> + Send,
    plan_second: impl FnOnce(Run<'_>, &A::Output) -> Result<B> + Send,
    conclude: impl FnOnce(A::Output, &B, B::Output, &mut Report) -> Result<()> + Send,
) -> Result<()>
where
    A: StoredJob<Output: Serialize + DeserializeOwned>,
{
    take_turn(common, config, long, 2, |turn, run, report| {
        let merged = run.store("stage-1-merged");
        let first: A::Output = match merged.load(0).map_err(Error::failed)? {
            Some(output) => output,
            None => match turn.advance(run, 1, &plan_first(run)?)? {
                Continue(output) => {
                    merged.save(0, &output).map_err(Error::failed)?;
                    stage_store(run, 1).clear();
                    output
                }
                Break(message) => return Ok(Break(message)),
            },
        };
        if turn.stage == Some(1) {
            return Ok(Break("Stage 1 is merged.".into()));
        }
        let job = plan_second(run, &first)?;
        match turn.advance(run, 2, &job)? {
            Continue(output) => conclude(first, &job, output, report).map(Continue),
            Break(message) => Ok(Break(message)),
        }
    })
}

fn take_turn<S: JobSettings>(
    common: &Common,
    config: &Config<S>,
    long: &LongFlags,
    stages: u8,
    work: impl FnOnce(Turn, Run<'_>, &mut Report) -> Result<ControlFlow<String>> + Send,
) -> Result<()> {
    if let Some(shards) = long.slurm {
        return terminal::print(&slurm::script(S::JOB, shards, stages, common.threads)?);
    }
    if long.stage.is_some_and(|stage| stage > stages) {
        return Err(Error::bad_input(format!("--stage: the last stage of `{}` is {stages}", S::JOB)));
    }
    let sharing = match long.shard {
        _ if long.merge => Sharing::Merge,
        Some(shard) => Sharing::Shard(shard),
        None => slurm::array_shard()?.map_or(Sharing::Alone, Sharing::Shard),
    };
    let turn = Turn { sharing, stage: long.stage, stages, quiet: common.quiet };
    drive(common, config, sharing, |run, report| work(turn, run, report))
}

/// What this run is to do of a shared job.
#[derive(Clone, Copy)]
struct Turn {
    sharing: Sharing,
    /// The one stage to work on.
    stage: Option<u8>,
    stages: u8,
    quiet: bool,
}

impl Turn {
    /// Does this run's part of `stage`. It goes on with the merged output, or stops with a message.
    fn advance<J: StoredJob>(self, run: Run<'_>, stage: u8, job: &J) -> Result<ControlFlow<String, J::Output>> {
        let store = stage_store(run, stage);
        let of_stage = if self.stages > 1 { format!(" of stage {stage}") } else { String::new() };
        let missing = || {
            let tasks: Vec<usize> = (0..job.task_count()).filter(|&task| !store.holds(task)).collect();
            let shards = store.shard_count().map(|count| name_shards(&tasks, count)).unwrap_or_default();
            (!tasks.is_empty()).then(|| format!("{} of {} tasks{of_stage}{shards}", tasks.len(), job.task_count()))
        };
        let unfinished = |left| {
            Error::bad_input(format!(
                "{left} are missing; run those shards again, or run the command alone to do what is left"
            ))
        };
        match self.sharing {
            Sharing::Alone => {
                if let Some(left) = missing().filter(|_| store.shard_count().is_some() && !self.quiet) {
                    terminal::note(&format!("{left} are missing, and are done now."));
                }
                return run.whole(&store, job).map(Continue);
            }
            Sharing::Shard(_) if self.stage.is_some_and(|wanted| wanted > stage) => {
                let unmerged = || Error::bad_input(format!("stage {stage} is not merged; run --merge --stage {stage}"));
                return Err(missing().map_or_else(unmerged, unfinished));
            }
            Sharing::Merge => missing().map_or(Ok(()), |left| Err(unfinished(left)))?,
            Sharing::Shard(shard) => {
                store.record_shard(shard).map_err(Error::failed)?;
                let tasks = (0..job.task_count()).filter(|&task| shard.owns(task)).collect();
                spinflip_tasks::run(&Share { job, store: &store, tasks }, run.monitor)?;
                let done = format!("Shard {shard}{of_stage} is done");
                if let Some(left) = missing() {
                    return Ok(Break(format!(
                        "{done}, and {left} are left to others. To do all that is left, give --shard 0/1."
                    )));
                } else if self.stage.is_some() {
                    return Ok(Break(format!("{done}, as are all others. --merge merges them.")));
                }
            }
        }
        if !run.folder.claim_merge(stage) {
            return Ok(Break(format!("All tasks{of_stage} are done, and another run is merging them.")));
        }
        // This does again any task whose file turns out to be damaged.
        run.whole(&store, job).map(Continue)
    }
}

fn stage_store(run: Run<'_>, stage: u8) -> TaskStore {
    run.store(&format!("stage-{stage}"))
}

/// Such as ` (shards 1,3 of 8)`, in the notation of `sbatch --array`.
fn name_shards(tasks: &[usize], count: usize) -> String {
    let owners: BTreeSet<usize> = tasks.iter().map(|task| task % count).collect();
    let list = owners.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    format!(" (shard{} {list} of {count})", if owners.len() == 1 { "" } else { "s" })
}

/// Some of a job's tasks, whose parts go to the store and do not stay in memory.
struct Share<'a, J> {
    job: &'a J,
    store: &'a TaskStore,
    tasks: Vec<usize>,
}

impl<J: StoredJob> Job for Share<'_, J> {
    type Part = ();
    type Output = ();
    type Error = Error;

    fn stage(&self) -> &str {
        self.job.stage()
    }

    fn task_count(&self) -> usize {
        self.tasks.len()
    }

    fn run_task(&self, index: usize) -> Result<()> {
        let task = self.tasks[index];
        if self.store.holds(task) {
            return Ok(());
        }
        self.store.save(task, &self.job.run_task(task).map_err(Into::into)?).map_err(Error::failed)
    }

    fn merge(&self, _: Vec<()>) -> Result<()> {
        Ok(())
    }
}
