//! Checkpoints as a journal of likelihood values.
//!
//! A run is a pure function of its seed and of the values that the likelihood returns. So a checkpoint holds only those
//! values, and a resumed run replays them: no method has any state to save, and none can forget a part of it.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use spinflip_tasks::Store;

use crate::points::Points;

const FORMAT: u32 = 1;

/// The likelihood values that a run computed between two saves. A run saves pieces 0, 1, 2, ... to its store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    format: u32,
    batches: Vec<Batch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Batch {
    /// A hash of the points, so that values are never replayed for other points.
    points: u64,
    /// Bit patterns, since JSON has no infinity.
    ln_l: Vec<u64>,
}

/// Replays a store's values, then adds to them.
pub(crate) struct Journal<'a> {
    store: &'a dyn Store<Checkpoint>,
    interval: Duration,
    last_save: Instant,
    /// The piece that is being replayed or filled.
    piece: usize,
    /// What is left of that piece to replay; `None` once the run has gone beyond the store.
    ahead: Option<VecDeque<Batch>>,
    /// The batches of that piece so far.
    behind: Vec<Batch>,
}

impl<'a> Journal<'a> {
    pub fn open(store: &'a dyn Store<Checkpoint>, interval: Duration) -> io::Result<Self> {
        Ok(Self { store, interval, last_save: Instant::now(), piece: 0, ahead: load(store, 0)?, behind: Vec::new() })
    }

    /// The saved values for `points`, if these are the points that come next. From the first batch that differs, as
    /// under other settings or another release, everything is computed afresh and the store is overwritten.
    pub fn replay(&mut self, points: &Points) -> io::Result<Option<Vec<f64>>> {
        if self.ahead.as_ref().is_some_and(VecDeque::is_empty) {
            self.piece += 1;
            self.behind.clear();
            self.ahead = load(self.store, self.piece)?;
        }
        let next = self.ahead.as_mut().and_then(VecDeque::pop_front);
        let Some(batch) = next.filter(|batch| batch.points == hash(points) && batch.ln_l.len() == points.len()) else {
            self.ahead = None;
            return Ok(None);
        };
        let ln_l = batch.ln_l.iter().copied().map(f64::from_bits).collect();
        self.behind.push(batch);
        Ok(Some(ln_l))
    }

    pub fn record(&mut self, points: &Points, ln_l: &[f64]) -> io::Result<()> {
        self.behind.push(Batch { points: hash(points), ln_l: ln_l.iter().map(|value| value.to_bits()).collect() });
        if self.last_save.elapsed() >= self.interval { self.save() } else { Ok(()) }
    }

    pub fn save(&mut self) -> io::Result<()> {
        if self.ahead.is_none() && !self.behind.is_empty() {
            self.store.save(self.piece, &Checkpoint { format: FORMAT, batches: std::mem::take(&mut self.behind) })?;
            self.piece += 1;
            self.last_save = Instant::now();
        }
        Ok(())
    }
}

fn load(store: &dyn Store<Checkpoint>, piece: usize) -> io::Result<Option<VecDeque<Batch>>> {
    match store.load(piece)? {
        Some(Checkpoint { format, .. }) if format != FORMAT => {
            Err(io::Error::other(format!("it has format {format}, and this release reads format {FORMAT}")))
        }
        found => Ok(found.map(|checkpoint| checkpoint.batches.into())),
    }
}

fn hash(points: &Points) -> u64 {
    let mix = |hash: u64, value: &f64| (hash.rotate_left(23) ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    points.values().iter().fold(1, mix)
}
