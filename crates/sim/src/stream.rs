//! A whole track, block by block, in bounded memory.

use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_radio::visibility::{Block, Row};
use spinflip_tasks::{Cancelled, Monitor, Progress};

use crate::predict::{BATCH_BYTES, CHANNELS_AT_ONCE};
use crate::{Simulator, Sky};

/// The memory of the blocks that are computed together, while as many again are handed over.
const WAVE_BYTES: usize = 256 << 20;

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
    blocks_per_wave: usize,
}

impl Simulator {
    /// The blocks that [`Self::stream`] makes.
    pub fn plan(&self) -> Plan {
        let (stations, channels) = (self.header().layout.stations.len(), self.header().freq_hz.len());
        let baselines = stations * (stations - 1) / 2;
        let sample_bytes = size_of::<Complex32>() + size_of::<f32>();
        let row_bytes = 2 * size_of::<Row>() + sample_bytes * (channels + channels.min(CHANNELS_AT_ONCE));
        let block_rows = baselines.div_ceil((baselines * row_bytes).div_ceil(WAVE_BYTES / 2));
        let blocks_per_step = baselines.div_ceil(block_rows);
        let blocks = blocks_per_step * self.track().steps();

        let (threads, block_bytes) = (rayon::current_num_threads(), block_rows * row_bytes);
        let blocks_per_wave = (WAVE_BYTES / block_bytes).min(4 * threads).clamp(1, blocks).min(16);
        let memory_bytes = blocks.min(2 * blocks_per_wave) * block_bytes + threads.min(blocks_per_wave) * BATCH_BYTES;
        let rows = baselines * self.track().steps();
        Plan { rows, blocks, block_rows, memory_bytes, blocks_per_step, blocks_per_wave }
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
        let mut ready = Vec::new();
        for first in (0..plan.blocks).step_by(plan.blocks_per_wave) {
            monitor.progress(Progress { stage: "simulating", done: first as u64, total: Some(plan.blocks as u64) });
            monitor.check()?;
            let wave = (first..plan.blocks.min(first + plan.blocks_per_wave)).into_par_iter();
            let previous = std::mem::take(&mut ready);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| ready = wave.with_max_len(1).map(compute).collect());
                previous.into_iter().try_for_each(&mut sink)
            })?;
        }
        ready.into_iter().try_for_each(sink)
    }
}
