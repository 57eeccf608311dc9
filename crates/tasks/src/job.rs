//! Long jobs as independent tasks: plan, run one, merge in order.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::{Cancelled, Monitor, Progress, Shard};

/// Work that splits into tasks whose number and results depend on its settings alone.
///
/// Threads, resuming and sharding then need no code in the job.
pub trait Job: Sync {
    /// What one task yields.
    type Part: Send;
    /// What the whole job yields.
    type Output;
    /// Why a task or the merge can fail.
    type Error: Send;

    /// A few words for progress reports.
    fn stage(&self) -> &str;

    /// The number of tasks.
    fn task_count(&self) -> usize;

    /// Runs task `index`. Random numbers come from a [`stream`](crate::stream) keyed by `index`.
    fn run_task(&self, index: usize) -> Result<Self::Part, Self::Error>;

    /// Combines the parts, which arrive in task order.
    fn merge(&self, parts: Vec<Self::Part>) -> Result<Self::Output, Self::Error>;
}

/// Keeps finished tasks, so that another run or machine need not repeat them.
pub trait Store<Part>: Sync {
    /// The part that task `index` yielded, if it has been saved.
    fn load(&self, index: usize) -> io::Result<Option<Part>>;

    /// Saves a part whole or not at all.
    fn save(&self, index: usize, part: &Part) -> io::Result<()>;
}

/// Why a job stopped.
#[derive(Debug, thiserror::Error)]
pub enum JobError<E> {
    /// A task or the merge failed.
    #[error(transparent)]
    Failed(E),
    /// The monitor stopped the job.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A finished task could not be saved or loaded.
    #[error(transparent)]
    Store(#[from] io::Error),
}

/// What a stored run came to.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome<T> {
    /// Every task is done, and this is their merge.
    Complete(T),
    /// This shard is done; the listed tasks of other shards are not.
    Missing(Vec<usize>),
}

/// Runs every task on the current rayon pool and merges them.
pub fn run<J: Job>(job: &J, monitor: &dyn Monitor) -> Result<J::Output, JobError<J::Error>> {
    let tasks: Vec<usize> = (0..job.task_count()).collect();
    let parts = for_each_task(job, &tasks, monitor, |index| job.run_task(index).map_err(JobError::Failed))?;
    job.merge(parts).map_err(JobError::Failed)
}

/// Runs the tasks of `shard` that `store` lacks, then merges if the store holds all the others.
pub fn run_stored<J: Job>(
    job: &J,
    store: &dyn Store<J::Part>,
    shard: Shard,
    monitor: &dyn Monitor,
) -> Result<Outcome<J::Output>, JobError<J::Error>> {
    let owned: Vec<usize> = (0..job.task_count()).filter(|&index| shard.owns(index)).collect();
    let mut own_parts = for_each_task(job, &owned, monitor, |index| {
        if let Some(part) = store.load(index)? {
            return Ok(part);
        }
        let part = job.run_task(index).map_err(JobError::Failed)?;
        store.save(index, &part)?;
        Ok(part)
    })?
    .into_iter();

    let (mut parts, mut missing) = (Vec::new(), Vec::new());
    for index in 0..job.task_count() {
        match if shard.owns(index) { own_parts.next() } else { store.load(index)? } {
            Some(part) => parts.push(part),
            None => missing.push(index),
        }
    }
    if missing.is_empty() {
        job.merge(parts).map(Outcome::Complete).map_err(JobError::Failed)
    } else {
        Ok(Outcome::Missing(missing))
    }
}

fn for_each_task<J: Job>(
    job: &J,
    tasks: &[usize],
    monitor: &dyn Monitor,
    work: impl Fn(usize) -> Result<J::Part, JobError<J::Error>> + Sync,
) -> Result<Vec<J::Part>, JobError<J::Error>> {
    let report = |done| monitor.progress(Progress { stage: job.stage(), done, total: Some(tasks.len() as u64) });
    let done = AtomicU64::new(0);
    report(0);
    // Tasks differ in cost, so each is stolen singly.
    tasks
        .par_iter()
        .with_max_len(1)
        .map(|&index| {
            monitor.check()?;
            let part = work(index)?;
            report(done.fetch_add(1, Ordering::Relaxed) + 1);
            Ok(part)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Mutex;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Silent, sub_seed};

    /// Lists one random number for each task, and counts the tasks that it runs.
    struct Draws {
        count: usize,
        runs: AtomicU64,
    }

    impl Draws {
        fn new(count: usize) -> Self {
            Self { count, runs: AtomicU64::new(0) }
        }

        fn serial(&self) -> Vec<u64> {
            (0..self.count as u64).map(|index| sub_seed(3, "draws", index)).collect()
        }
    }

    impl Job for Draws {
        type Part = u64;
        type Output = Vec<u64>;
        type Error = String;

        fn stage(&self) -> &str {
            "draws"
        }

        fn task_count(&self) -> usize {
            self.count
        }

        fn run_task(&self, index: usize) -> Result<u64, String> {
            self.runs.fetch_add(1, Ordering::Relaxed);
            Ok(sub_seed(3, "draws", index as u64))
        }

        fn merge(&self, parts: Vec<u64>) -> Result<Vec<u64>, String> {
            Ok(parts)
        }
    }

    #[derive(Default)]
    struct Memory(Mutex<HashMap<usize, u64>>);

    impl Store<u64> for Memory {
        fn load(&self, index: usize) -> io::Result<Option<u64>> {
            Ok(self.0.lock().unwrap().get(&index).copied())
        }

        fn save(&self, index: usize, part: &u64) -> io::Result<()> {
            self.0.lock().unwrap().insert(index, *part);
            Ok(())
        }
    }

    struct StopAfterFive<'a>(&'a Draws);

    impl Monitor for StopAfterFive<'_> {
        fn cancelled(&self) -> bool {
            self.0.runs.load(Ordering::Relaxed) >= 5
        }
    }

    #[test]
    fn a_cancelled_job_resumes_without_repeating_a_task() {
        let (job, store) = (Draws::new(400), Memory::default());
        let stopped = run_stored(&job, &store, Shard::WHOLE, &StopAfterFive(&job));
        assert!(matches!(stopped, Err(JobError::Cancelled(_))));
        let resumed = run_stored(&job, &store, Shard::WHOLE, &Silent).unwrap();
        assert_eq!(resumed, Outcome::Complete(job.serial()));
        assert_eq!(job.runs.into_inner(), 400);
    }

    #[test]
    fn a_shard_names_the_tasks_that_it_waits_for() {
        let outcome = run_stored(&Draws::new(5), &Memory::default(), Shard::new(1, 2).unwrap(), &Silent);
        assert_eq!(outcome.unwrap(), Outcome::Missing(vec![0, 2, 4]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn threads_and_shards_do_not_change_the_result(count in 0..40usize, threads in 1..4usize, shards in 1..6usize) {
            let (job, store) = (Draws::new(count), Memory::default());
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            prop_assert_eq!(pool.install(|| run(&job, &Silent)).unwrap(), job.serial());
            let last = (0..shards).map(|i| run_stored(&job, &store, Shard::new(i, shards).unwrap(), &Silent).unwrap());
            prop_assert_eq!(last.fold(None, |_, outcome| Some(outcome)), Some(Outcome::Complete(job.serial())));
        }
    }
}
