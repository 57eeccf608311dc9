//! The one gate through which every method calls the likelihood: threads, the call limit, progress and checkpoints.

use std::io;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use spinflip_tasks::{Monitor, Progress};

use crate::checkpoint::Journal;
use crate::points::{Points, rising_order};
use crate::target::Target;
use crate::{Control, SampleError, Warning};

/// A batch that takes less than this is not worth waking another thread for.
const SHARED_BATCH: Duration = Duration::from_micros(150);

/// About this much work is stolen at a time.
const PIECE: Duration = Duration::from_micros(40);

/// Why a method must stop before it has finished.
#[derive(Debug)]
pub(crate) enum Stop {
    CallLimit,
    Cancelled,
    /// No point above `contour` was found next to `point`.
    Stalled {
        point: Vec<f64>,
        contour: f64,
    },
    Failed(SampleError),
}

impl From<SampleError> for Stop {
    fn from(error: SampleError) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) struct Evaluator<'a> {
    pub target: &'a Target<'a>,
    pub calls: u64,
    pub rejections: u64,
    /// What the monitor is told is going on.
    pub stage: &'static str,
    max_calls: u64,
    first_rejected: Option<Vec<f64>>,
    monitor: &'a dyn Monitor,
    journal: Option<Journal<'a>>,
    /// Decides only how work is shared out, never what is computed.
    seconds_per_call: f64,
}

impl<'a> Evaluator<'a> {
    pub fn new(target: &'a Target<'a>, max_calls: u64, control: Control<'a>) -> io::Result<Self> {
        let journal = control.store.map(|store| Journal::open(store, control.interval)).transpose()?;
        Ok(Self {
            target,
            calls: 0,
            rejections: 0,
            stage: "sampling",
            max_calls,
            first_rejected: None,
            monitor: control.monitor,
            journal,
            seconds_per_call: PIECE.as_secs_f64(),
        })
    }

    pub fn calls_left(&self) -> usize {
        usize::try_from(self.max_calls - self.calls).unwrap_or(usize::MAX)
    }

    /// ln L at each point, with minus infinity where the model rejects it.
    pub fn evaluate(&mut self, points: &Points) -> Result<Vec<f64>, Stop> {
        if self.monitor.cancelled() {
            return Err(Stop::Cancelled);
        }
        if points.len() > self.calls_left() {
            return Err(Stop::CallLimit);
        }
        let mut ln_l = match self.replay(points)? {
            Some(saved) => saved,
            None => {
                let fresh = self.compute(points)?;
                self.journal.as_mut().map_or(Ok(()), |journal| journal.record(points, &fresh))?;
                fresh
            }
        };
        for (point, value) in points.rows().zip(&mut ln_l).filter(|(_, value)| value.is_nan()) {
            *value = f64::NEG_INFINITY;
            self.rejections += 1;
            self.first_rejected.get_or_insert_with(|| point.to_vec());
        }
        self.calls += points.len() as u64;
        self.monitor.progress(Progress { stage: self.stage, done: self.calls, total: None });
        Ok(ln_l)
    }

    fn replay(&mut self, points: &Points) -> Result<Option<Vec<f64>>, Stop> {
        let Some(journal) = &mut self.journal else { return Ok(None) };
        let saved = journal.replay(points)?;
        // The points of the first batch depend on the seed alone, so only their values can tell another model.
        if let Some(saved) = saved.as_ref().filter(|_| self.calls == 0) {
            for &index in rising_order(saved).iter().rev().filter(|&&index| saved[index].is_finite()).take(3) {
                let mut now = [0.0];
                self.target.evaluate(points.row(index), &mut now)?;
                if differ(saved[index], now[0]) {
                    return Err(io::Error::other("it was saved for other data, priors or another likelihood").into());
                }
            }
        }
        Ok(saved)
    }

    fn compute(&mut self, points: &Points) -> Result<Vec<f64>, SampleError> {
        let (target, count, start) = (self.target, points.len(), Instant::now());
        let mut ln_l = vec![0.0; count];
        let mut threads = rayon::current_num_threads().min(count);
        if threads < 2 || self.seconds_per_call * (count as f64) < SHARED_BATCH.as_secs_f64() {
            threads = 1;
            target.evaluate(points.values(), &mut ln_l)?;
        } else {
            let piece = ((PIECE.as_secs_f64() / self.seconds_per_call) as usize).clamp(1, count.div_ceil(threads));
            let pieces = points.values().par_chunks(piece * points.dim()).zip(ln_l.par_chunks_mut(piece));
            let failure = pieces.with_max_len(1).find_map_first(|(units, ln_l)| target.evaluate(units, ln_l).err());
            failure.map_or(Ok(()), Err)?;
        }
        if count > 0 {
            let measured = start.elapsed().as_secs_f64() * threads as f64 / count as f64;
            // A thread that was put aside inflates one measurement, so the estimate rises slowly and falls at once.
            self.seconds_per_call = measured.min(1.5 * self.seconds_per_call).max(1e-9);
        }
        Ok(ln_l)
    }

    /// Calls the likelihood again at a point where it gave `first`, and warns if the value has changed.
    pub fn repeat(&mut self, point: &[f64], first: f64) -> Result<Option<Warning>, Stop> {
        let second = self.evaluate(&Points::single(point))?[0];
        Ok(differ(first, second).then(|| Warning::Unrepeatable { point: self.target.describe(point), first, second }))
    }

    /// The model's reason for the first point that it rejected.
    pub fn rejection_reason(&self) -> Option<&'static str> {
        self.first_rejected.as_ref().and_then(|point| self.target.rejection(point))
    }

    pub fn save(&mut self) -> io::Result<()> {
        self.journal.as_mut().map_or(Ok(()), Journal::save)
    }
}

/// Whether two values of ln L differ by more than a change in the order of a sum could explain.
fn differ(first: f64, second: f64) -> bool {
    let close = (first - second).abs() <= 1e-4 + 1e-11 * first.abs().min(second.abs());
    !close && first != second
}
