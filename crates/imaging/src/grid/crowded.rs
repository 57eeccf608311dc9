//! The tiles that hold most samples. They keep their cells from layer to layer, so that each sample is visited once.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use num_complex::Complex;
use rayon::prelude::*;

use super::Stream;
use super::plan::{Plan, TILE};
use super::real::Real;
use super::sort::{Bin, Run};
use super::spread::{Samples, Workspace};
use super::strips::Piece;

/// With fewer samples in a slab, moving a tile's cells costs more than visiting its samples again.
const LEAST_SAMPLES: usize = 48;
/// What the tiles may take: for each pixel, for each sample, and at least.
const BYTES_PER_PIXEL: usize = 24;
const BYTES_PER_SAMPLE: usize = 4;
const LEAST_BYTES: usize = 8 << 20;

/// One tile with its margin. Margins overlap other tiles, so that no two threads write to one cell.
struct Tile<T> {
    bin: Bin,
    /// Indexed `[stream, plane modulo the depth, u, v]`. Empty while no sample touches the layer.
    cells: Vec<Complex<T>>,
}

/// The planes that a tile keeps: all that the slabs of one layer touch.
fn depth<T: Real>(plan: &Plan<'_>) -> usize {
    plan.w.width + T::LAYER - 1
}

/// One plane's cells, line by line.
fn patch<'a, T: Real>(
    plan: &Plan<'_>,
    cells: &'a mut [Complex<T>],
    stream: usize,
    plane: usize,
) -> impl Iterator<Item = &'a mut [Complex<T>]> + use<'a, T> {
    let (area, depth) = (plan.side().pow(2), depth::<T>(plan));
    cells[(stream * depth + plane % depth) * area..][..area].chunks_exact_mut(plan.side())
}

/// The crowded tiles of one call.
pub(super) struct Crowded<T> {
    tiles: Vec<Tile<T>>,
    streams: usize,
}

impl<T: Real> Crowded<T> {
    /// Takes as many of the fullest tiles out of the strips as there is room for.
    pub fn take(plan: &Plan<'_>, strips: &mut [Vec<Bin>], streams: usize) -> Self {
        let rank = |bin: &Bin| (Reverse(bin.samples), bin.strip, bin.column);
        let is_full = |bin: &Bin| bin.samples >= LEAST_SAMPLES * bin.slabs.len();
        let samples: usize = strips.iter().flatten().map(|bin| bin.samples).sum();
        let room = LEAST_BYTES + BYTES_PER_PIXEL * plan.field.pixels.pow(2) + BYTES_PER_SAMPLE * samples;
        let mut ranks: Vec<_> = strips.iter().flatten().filter(|bin| is_full(bin)).map(rank).collect();
        ranks.sort_unstable();
        ranks.truncate(room / (streams * depth::<T>(plan) * plan.side().pow(2) * size_of::<Complex<T>>()));
        let is_crowded = |bin: &mut Bin| is_full(bin) && Some(&rank(bin)) <= ranks.last();
        let bins = strips.iter_mut().flat_map(|bins| bins.extract_if(.., is_crowded));
        Self { tiles: bins.map(|bin| Tile { bin, cells: Vec::new() }).collect(), streams }
    }

    /// Gives cells to the tiles whose samples touch a layer, and to no others.
    pub fn enter(&mut self, plan: &Plan<'_>, layer: &Range<usize>) {
        let size = self.streams * depth::<T>(plan) * plan.side().pow(2);
        self.tiles.par_iter_mut().for_each(|Tile { bin, cells }| match bin.runs(plan.slabs_touching(layer)) {
            [] => *cells = Vec::new(),
            _ => cells.resize(size, Complex::default()),
        });
    }

    /// Gives `work` the runs of each tile in each of some slabs, with the planes that they touch and the tile's cells.
    fn visit(
        &mut self,
        plan: &Plan<'_>,
        slabs: Range<usize>,
        work: impl Fn((&[Run], Range<usize>), &mut [Complex<T>], &mut Workspace<T>) + Sync,
    ) {
        let tiles = self.tiles.iter_mut().map(|Tile { bin, cells }| (bin.runs(slabs.clone()), cells));
        let mut tiles: Vec<_> = tiles.filter(|(runs, _)| !runs.is_empty()).collect();
        // A few tiles hold most samples, so each thread takes the fullest that is left as it becomes free.
        tiles.sort_unstable_by_key(|(runs, _)| Reverse(runs.len()));
        tiles.into_iter().par_bridge().for_each_init(
            || None,
            |workspace, (runs, cells)| {
                let workspace = workspace.get_or_insert_with(|| Workspace::new(plan, self.streams));
                for runs in runs.chunk_by(|a, b| a.slab == b.slab) {
                    let slab = runs[0].slab as usize;
                    work((runs, slab..slab + plan.w.width), cells, workspace);
                }
            },
        );
    }

    /// Enters a layer, and spreads the samples whose first plane is in it.
    pub fn spread(&mut self, samples: &Samples<'_, T>, layer: &Range<usize>, streams: &[Vec<Stream<'_>>]) {
        self.enter(samples.plan, layer);
        self.visit(samples.plan, layer.clone(), |(runs, planes), cells, workspace| {
            samples.spread((runs, planes.clone()), streams, workspace, |workspace| {
                for stream in 0..streams.len() {
                    for (tap, plane) in planes.clone().enumerate() {
                        for (totals, sums) in
                            patch(samples.plan, cells, stream, plane).zip(workspace.lines(stream, tap))
                        {
                            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += *sum);
                        }
                    }
                }
            });
        });
    }

    /// Interpolates the samples whose last plane is in the layer.
    pub fn interpolate(&mut self, samples: &Samples<'_, T>, layer: &Range<usize>, output: &[[AtomicU64; 2]]) {
        let [first, end] = [layer.start, layer.end].map(|plane| (plane + 1).saturating_sub(samples.plan.w.width));
        self.visit(samples.plan, first..end, |(runs, planes), cells, workspace| {
            for (tap, plane) in planes.clone().enumerate() {
                for (values, cells) in patch(samples.plan, cells, 0, plane).zip(workspace.lines(0, tap)) {
                    values.iter().zip(cells).for_each(|(value, cell)| *cell = *value);
                }
            }
            samples.interpolate((runs, planes), output, workspace);
        });
    }

    /// For each strip, the parts of the tiles that lie on its lines, in one layer and stream.
    pub fn pieces(&mut self, plan: &Plan<'_>, layer: &Range<usize>, stream: usize) -> Vec<Vec<Piece<'_, T>>> {
        let (area, depth) = (plan.side().pow(2), depth::<T>(plan));
        let mut strips: Vec<_> = (0..=plan.tiles()).map(|_| Vec::new()).collect();
        for Tile { bin, cells } in &mut self.tiles {
            for (slot, patch) in cells.chunks_exact_mut(area).skip(stream * depth).take(depth).enumerate() {
                let plane = (slot + depth - layer.start % depth) % depth;
                if plane < layer.len() {
                    let (start, (own, margin)) = (plan.tile_start(bin.column), patch.split_at_mut(TILE * plan.side()));
                    strips[bin.strip].push(Piece { plane, start, cells: own });
                    strips[bin.strip + 1].push(Piece { plane, start, cells: margin });
                }
            }
        }
        strips
    }
}
