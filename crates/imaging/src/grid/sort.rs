//! Samples in order of tile and w. Only runs of channels are listed: the samples stay where they are.

use std::ops::Range;

use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use super::plan::{Plan, TILE, is_held};
use super::real::split;
use super::{Coverage, uv_limit};

/// The most channels in a [`Run`].
pub(super) const MAX_RUN: usize = 16;
/// Threads share the rows in blocks of at most these sizes.
const BLOCK_ROWS: usize = 1 << 15;
const BLOCK_SAMPLES: usize = 1 << 19;

/// Adjacent channels of one row that share their tile and slab.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The first plane that the samples touch.
    pub slab: u32,
    pub block: u32,
    /// The first sample's index within the block.
    pub sample: u32,
    pub count: u16,
    /// The tile's place along v.
    column: u16,
}

/// Some rows of one part.
pub(super) struct Block<'a> {
    pub part: usize,
    /// The index of the block's first sample within its part, and among all parts.
    pub start_in_part: usize,
    pub start: usize,
    pub uvw_m: &'a [[f64; 3]],
    pub freq_hz: &'a [f64],
}

/// The samples of one tile.
pub(super) struct Bin {
    /// The places along u and along v, in tiles.
    pub strip: usize,
    pub column: usize,
    pub samples: usize,
    /// The slabs that hold any, in rising order.
    pub slabs: Vec<u32>,
    /// Where the runs of each of those start, and where the last end.
    starts: Vec<usize>,
    runs: Vec<Run>,
}

impl Bin {
    /// The runs of some slabs, in rising order.
    pub fn runs(&self, slabs: Range<usize>) -> &[Run] {
        let before = |end: usize| self.starts[self.slabs.partition_point(|&slab| (slab as usize) < end)];
        &self.runs[before(slabs.start)..before(slabs.end)]
    }
}

/// A row in wavelengths per hertz, turned so that `w` is not negative, and −1 if that conjugates its values.
#[inline(always)]
pub(super) fn folded(uvw_m: [f64; 3]) -> ([f64; 3], f64) {
    let sign = 1.0_f64.copysign(uvw_m[2]);
    let scale = sign * (1.0 / SPEED_OF_LIGHT_M_S);
    ([uvw_m[0] * scale, uvw_m[1] * scale, uvw_m[2] * scale], sign)
}

pub(super) fn blocks<'a>(parts: &[Coverage<'a>]) -> Vec<Block<'a>> {
    let (mut blocks, mut start) = (Vec::new(), 0);
    for (part, &Coverage { uvw_m, freq_hz }) in parts.iter().enumerate().filter(|(_, part)| part.samples() > 0) {
        let part_start = start;
        for uvw_m in uvw_m.chunks((BLOCK_SAMPLES / freq_hz.len()).clamp(1, BLOCK_ROWS)) {
            blocks.push(Block { part, start_in_part: start - part_start, start, uvw_m, freq_hz });
            start += uvw_m.len() * freq_hz.len();
        }
    }
    blocks
}

/// For each strip, its tiles that hold any sample.
pub(super) fn sort(plan: &Plan<'_>, blocks: &[Block<'_>]) -> Vec<Vec<Bin>> {
    let by_block = blocks.par_iter().with_max_len(1).enumerate().map(|(index, block)| by_strip(plan, index, block));
    let mut strips: Vec<Vec<Vec<Run>>> = vec![Vec::new(); plan.tiles()];
    for block in by_block.collect::<Vec<_>>() {
        strips.iter_mut().zip(block).for_each(|(strip, runs)| strip.push(runs));
    }
    strips.into_par_iter().with_max_len(1).enumerate().map(|(strip, runs)| by_tile(plan, strip, runs)).collect()
}

fn by_strip(plan: &Plan<'_>, index: usize, block: &Block<'_>) -> Vec<Vec<Run>> {
    let (limit, freq_hz, mut strips) = (uv_limit(plan.field), block.freq_hz, vec![Vec::new(); plan.tiles()]);
    // Between two channels of one tile and slab, ordered channels lie there too.
    let longest = if freq_hz.is_sorted() || freq_hz.iter().rev().is_sorted() { MAX_RUN } else { 1 };
    for (row, &uvw_m) in block.uvw_m.iter().enumerate() {
        let (per_hz, _) = folded(uvw_m);
        let place_of = |channel: usize| {
            let uvw = per_hz.map(|x| x * freq_hz[channel]);
            let cell = |axis: usize| split(plan.position(axis, uvw[axis])).0;
            is_held(uvw, limit).then(|| (cell(0) / TILE as u32, cell(1) / TILE as u32, cell(2)))
        };
        let mut channel = 0;
        while channel < freq_hz.len() {
            let (place, mut count) = (place_of(channel), longest.min(freq_hz.len() - channel));
            while count > 1 && place_of(channel + count - 1) != place {
                count /= 2;
            }
            if let Some((strip, column, slab)) = place {
                let (block, sample) = (index as u32, (row * freq_hz.len() + channel) as u32);
                strips[strip as usize].push(Run { slab, block, sample, count: count as u16, column: column as u16 });
            }
            channel += count;
        }
    }
    strips
}

fn by_tile(plan: &Plan<'_>, strip: usize, blocks: Vec<Vec<Run>>) -> Vec<Bin> {
    let mut counts = vec![0; plan.tiles()];
    blocks.iter().flatten().for_each(|run| counts[usize::from(run.column)] += 1);
    let mut tiles: Vec<Vec<Run>> = counts.into_iter().map(Vec::with_capacity).collect();
    blocks.into_iter().flatten().for_each(|run| tiles[usize::from(run.column)].push(run));
    let bin = |(column, mut runs): (usize, Vec<Run>)| {
        runs.sort_by_key(|run| run.slab);
        let (mut slabs, mut starts) = (Vec::new(), vec![0]);
        for runs in runs.chunk_by(|a, b| a.slab == b.slab) {
            starts.push(starts[slabs.len()] + runs.len());
            slabs.push(runs[0].slab);
        }
        Bin { strip, column, samples: runs.iter().map(|run| usize::from(run.count)).sum(), slabs, starts, runs }
    };
    tiles.into_iter().enumerate().filter(|(_, runs)| !runs.is_empty()).map(bin).collect()
}

/// The planes that any sample touches, in rising order.
pub(super) fn planes(plan: &Plan<'_>, strips: &[Vec<Bin>]) -> Vec<Range<usize>> {
    let mut slabs: Vec<u32> = strips.iter().flatten().flat_map(|bin| &bin.slabs).copied().collect();
    slabs.par_sort_unstable();
    let adjacent = slabs.chunk_by(|a, b| (b - a) as usize <= plan.w.width);
    adjacent.map(|slabs| slabs[0] as usize..slabs[slabs.len() - 1] as usize + plan.w.width).collect()
}
