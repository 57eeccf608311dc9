//! A whole track, block by block, in bounded memory.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use num_complex::Complex32;
use spinflip_radio::visibility::{Block, Row};
use spinflip_tasks::{Cancelled, Monitor, Progress};

use crate::predict::{BATCH_BYTES, CHANNELS_AT_ONCE};
use crate::{Simulator, Sky};

/// The most memory of one block.
const BLOCK_BYTES: usize = 128 << 20;
/// The memory of the blocks that are being computed or wait for their turn.
const WINDOW_BYTES: usize = 4 * BLOCK_BYTES;
/// With more threads than this, several share a block.
const MOST_IN_WINDOW: usize = 16;
/// How long the calling thread waits for a block before it looks again for work to share.
const PAUSE: Duration = Duration::from_millis(1);

/// How a track is cut into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The rows of the whole track.
    pub rows: usize,
    /// The number of blocks.
    pub blocks: usize,
    /// The most rows in a block: a whole snapshot, unless that is too large.
    pub block_rows: usize,
    /// About the most memory that the blocks and their working space take at once.
    pub memory_bytes: usize,
    blocks_per_step: usize,
    blocks_in_window: usize,
}

impl Simulator {
    /// The blocks that [`Self::stream`] makes.
    pub fn plan(&self) -> Plan {
        let (stations, channels) = (self.header().layout.stations.len(), self.header().freq_hz.len());
        let baselines = stations * (stations - 1) / 2;
        let sample_bytes = size_of::<Complex32>() + size_of::<f32>();
        let row_bytes = 2 * size_of::<Row>() + sample_bytes * (channels + channels.min(CHANNELS_AT_ONCE));
        let block_rows = baselines.div_ceil((baselines * row_bytes).div_ceil(BLOCK_BYTES));
        let blocks_per_step = baselines.div_ceil(block_rows);
        let blocks = blocks_per_step * self.track().steps();

        let (threads, block_bytes) = (rayon::current_num_threads(), block_rows * row_bytes);
        let blocks_in_window = (WINDOW_BYTES / block_bytes).min(3 * threads - 2).clamp(1, blocks).min(MOST_IN_WINDOW);
        let memory_bytes = blocks_in_window * block_bytes + threads.min(blocks_in_window) * BATCH_BYTES;
        let rows = baselines * self.track().steps();
        Plan { rows, blocks, block_rows, memory_bytes, blocks_per_step, blocks_in_window }
    }

    /// [Observes](Self::observe) the whole track on the current rayon pool, and hands it to `sink` in order of time.
    /// `sink` runs on the calling thread.
    pub fn stream<E: From<Cancelled>>(
        &self,
        sky: &Sky,
        monitor: &dyn Monitor,
        mut sink: impl FnMut(Block) -> Result<(), E>,
    ) -> Result<(), E> {
        let plan = self.plan();
        let compute = |block: usize| {
            let first = block % plan.blocks_per_step * plan.block_rows;
            let baselines = self.header().layout.baselines().skip(first).take(plan.block_rows);
            self.observe(&self.snapshot_of(block / plan.blocks_per_step, baselines), sky)
        };
        rayon::in_place_scope_fifo(|scope| {
            let mut window = VecDeque::new();
            for done in 0..plan.blocks {
                monitor.progress(Progress { stage: "simulating", done: done as u64, total: Some(plan.blocks as u64) });
                monitor.check()?;
                for block in done + window.len()..plan.blocks.min(done + plan.blocks_in_window) {
                    let (sender, receiver) = mpsc::channel();
                    // Nobody receives once the sink has failed.
                    scope.spawn_fifo(move |_| drop(sender.send(compute(block))));
                    window.push_back(receiver);
                }
                sink(work_until_received(&window.pop_front().expect("the window was filled")))?;
            }
            Ok(())
        })
    }
}

/// Helps the pool, if this thread is one of it, until the block has come.
fn work_until_received(receiver: &Receiver<Block>) -> Block {
    let mut pause = Duration::ZERO;
    loop {
        match receiver.recv_timeout(pause) {
            Err(RecvTimeoutError::Timeout) => {
                pause = if rayon::yield_now() == Some(rayon::Yield::Executed) { Duration::ZERO } else { PAUSE };
            }
            received => return received.expect("only a task that panics sends no block"),
        }
    }
}
