//! Samples in order of w and tile. Only runs of channels are listed: the samples stay where they are.

use std::ops::Range;

use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use super::plan::{Plan, TILE, is_held};
use super::real::split;
use super::{Coverage, uv_limit};

/// The most channels in a [`Run`].
const MAX_RUN: usize = 16;
/// Rows are sorted in blocks that stay in the cache.
const BLOCK_ROWS: usize = 1 << 15;
const BLOCK_SAMPLES: usize = 1 << 19;
const NONE: u32 = u32::MAX;

/// The first plane and the tile that a sample touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub slab: u32,
    pub tile: [u16; 2],
}

/// Adjacent channels of one row that share a [`Key`].
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub row: u16,
    pub count: u16,
    pub channel: u32,
}

/// Some rows of one part.
pub(super) struct Block<'a> {
    pub part: usize,
    /// The index of the block's first sample within its part, and among all parts.
    pub start_in_part: usize,
    pub start: usize,
    pub uvw_m: &'a [[f64; 3]],
    pub freq_hz: &'a [f64],
    pub runs: Vec<Run>,
}

/// The runs of one block that share a [`Key`].
pub(super) struct Group {
    pub key: Key,
    pub block: usize,
    pub runs: Range<u32>,
}

/// Every sample that the grid holds.
pub(super) struct Sorted<'a> {
    pub blocks: Vec<Block<'a>>,
    /// In order of key, then block.
    pub groups: Vec<Group>,
}

/// A row in wavelengths per hertz, turned so that `w` is not negative, and −1 if that conjugates its values.
#[inline(always)]
pub(super) fn folded(uvw_m: [f64; 3]) -> ([f64; 3], f64) {
    let sign = 1.0_f64.copysign(uvw_m[2]);
    let scale = sign * (1.0 / SPEED_OF_LIGHT_M_S);
    ([uvw_m[0] * scale, uvw_m[1] * scale, uvw_m[2] * scale], sign)
}

impl<'a> Sorted<'a> {
    pub fn new(plan: &Plan<'_>, parts: &[Coverage<'a>]) -> Self {
        let (mut blocks, mut start) = (Vec::new(), 0);
        for (part, &Coverage { uvw_m, freq_hz }) in parts.iter().enumerate().filter(|(_, part)| part.samples() > 0) {
            let part_start = start;
            for uvw_m in uvw_m.chunks((BLOCK_SAMPLES / freq_hz.len()).clamp(1, BLOCK_ROWS)) {
                blocks.push(Block { part, start_in_part: start - part_start, start, uvw_m, freq_hz, runs: Vec::new() });
                start += uvw_m.len() * freq_hz.len();
            }
        }
        let sorter = || Sorter { latest: vec![NONE; plan.tiles().pow(2)], found: Vec::new() };
        let sorted =
            blocks.par_iter_mut().enumerate().map_init(sorter, |sorter, (i, block)| sorter.sort(plan, i, block));
        let mut groups: Vec<Group> = sorted.flatten_iter().collect();
        groups.par_sort_unstable_by_key(|group| (group.key, group.block));
        Self { blocks, groups }
    }

    /// The groups of one slab, tile by tile.
    pub fn tiles_of(&self, slab: usize) -> impl Iterator<Item = &[Group]> {
        let before = |slab: usize| self.groups.partition_point(|group| (group.key.slab as usize) < slab);
        self.groups[before(slab)..before(slab + 1)].chunk_by(|a, b| a.key == b.key)
    }

    /// The planes that any sample touches, in rising order.
    pub fn planes(&self, width: usize) -> Vec<usize> {
        let mut planes: Vec<usize> = Vec::new();
        for groups in self.groups.chunk_by(|a, b| a.key.slab == b.key.slab) {
            let slab = groups[0].key.slab as usize;
            planes.extend(planes.last().map_or(slab, |last| slab.max(last + 1))..slab + width);
        }
        planes
    }
}

/// A counting sort over the keys that a block really has.
struct Sorter {
    /// For each tile, its newest group, from which a chain leads through its other slabs.
    latest: Vec<u32>,
    /// Each run, with its group.
    found: Vec<(u32, Run)>,
}

impl Sorter {
    fn sort(&mut self, plan: &Plan<'_>, index: usize, block: &mut Block<'_>) -> Vec<Group> {
        let (limit, tiles, freq_hz) = (uv_limit(plan.field), plan.tiles(), block.freq_hz);
        let place = |key: Key| usize::from(key.tile[0]) * tiles + usize::from(key.tile[1]);
        // Between two channels of one key, ordered channels have that key too.
        let longest = if freq_hz.is_sorted() || freq_hz.iter().rev().is_sorted() { MAX_RUN } else { 1 };
        let (mut groups, mut older) = (Vec::<Group>::new(), Vec::new());
        self.found.clear();
        for (row, &uvw_m) in block.uvw_m.iter().enumerate() {
            let (per_hz, _) = folded(uvw_m);
            let key_of = |channel: usize| {
                let uvw = per_hz.map(|x| x * freq_hz[channel]);
                let cell = |axis: usize| split(plan.position(axis, uvw[axis])).0;
                let tile = |axis: usize| (cell(axis) / TILE as u32) as u16;
                is_held(uvw, limit).then(|| Key { slab: cell(2), tile: [tile(0), tile(1)] })
            };
            let mut channel = 0;
            while channel < freq_hz.len() {
                let (key, mut count) = (key_of(channel), longest.min(freq_hz.len() - channel));
                while count > 1 && key_of(channel + count - 1) != key {
                    count /= 2;
                }
                if let Some(key) = key {
                    let latest = &mut self.latest[place(key)];
                    let mut group = *latest;
                    while group != NONE && groups[group as usize].key.slab != key.slab {
                        group = older[group as usize];
                    }
                    if group == NONE {
                        group = groups.len() as u32;
                        older.push(std::mem::replace(latest, group));
                        groups.push(Group { key, block: index, runs: 0..0 });
                    }
                    groups[group as usize].runs.end += 1;
                    self.found.push((group, Run { row: row as u16, count: count as u16, channel: channel as u32 }));
                }
                channel += count;
            }
        }
        let mut start = 0;
        for group in &mut groups {
            self.latest[place(group.key)] = NONE;
            start += std::mem::replace(&mut group.runs, start..start).end;
        }
        block.runs = vec![Run::default(); self.found.len()];
        for &(group, run) in &self.found {
            let end = &mut groups[group as usize].runs.end;
            block.runs[*end as usize] = run;
            *end += 1;
        }
        groups
    }
}
