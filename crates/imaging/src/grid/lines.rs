//! What the two steps of a layer's Fourier transform share: each thread's lines, and the values between the steps.

use std::sync::{Arc, Mutex};

use num_complex::Complex;
use rayon::prelude::*;
use rustfft::Fft;
use spinflip_tasks::vectorised;

use super::plan::{Plan, TILE};
use super::real::{Aligned, Real};
use super::screen::{Screen, paired_rows};
use super::spread::Workspace;
use super::strips::Strip;

/// The image rows that one task transforms. Even, since rows come in pairs.
pub(super) const ROWS: usize = 8;
/// A thread is worth its memory for this many strips.
const LEAST_STRIPS: usize = 4;
/// Lines lie this much further apart than their length: room for a tile that passes the end, and such that a column
/// does not fall in one set of the cache.
const LINE_GAP: usize = 2 * TILE + 8;

/// A strip after its transform along v.
pub(super) struct Half<T> {
    /// The element of a transform along u at which its lines start.
    pub start: usize,
    /// Indexed `[task, plane of the layer, paired row of the task, line]`.
    pub values: Vec<[[Complex<T>; TILE]; ROWS]>,
}

/// One thread's working memory.
pub(super) struct Lines<T> {
    /// A strip's lines with their margin, for each plane of a layer.
    pub cells: Aligned<T>,
    pub scratch: Aligned<T>,
    pub screen: Screen<T>,
    pub workspace: Workspace<T>,
}

/// The transforms of one call, in one direction.
pub(super) struct Transform<'a, T> {
    pub plan: &'a Plan<'a>,
    fft: Arc<dyn Fft<T>>,
    idle: Mutex<Vec<Lines<T>>>,
}

impl<'a, T: Real> Transform<'a, T> {
    pub fn new(plan: &'a Plan<'a>, fft: Arc<dyn Fft<T>>) -> Self {
        Self { plan, fft, idle: Mutex::default() }
    }

    /// The distance between lines.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.plan.size + LINE_GAP
    }

    /// Transforms a line in place.
    #[inline(always)]
    pub fn apply(&self, line: &mut [Complex<T>], scratch: &mut Aligned<T>) {
        self.fft.process_with_scratch(&mut line[..self.plan.size], scratch.cast_mut());
    }

    fn lines(&self) -> Lines<T> {
        Lines {
            cells: Aligned::new(self.plan.side() * self.stride()),
            scratch: Aligned::new(self.fft.get_inplace_scratch_len().div_ceil(T::LAYER)),
            screen: Screen::new(self.plan),
            workspace: Workspace::new(self.plan, 1),
        }
    }

    /// Runs `work` once for each thread, compiled for this processor's vectors, with memory that is kept between calls.
    pub fn on_each_thread(&self, work: impl Fn(&mut Lines<T>) + Sync) {
        let idle = || self.idle.lock().expect("no task panics while it holds the list");
        (0..rayon::current_num_threads().min(self.plan.tiles() / LEAST_STRIPS + 1)).into_par_iter().for_each(|_| {
            let kept = idle().pop();
            let mut lines = kept.unwrap_or_else(|| self.lines());
            vectorised(
                #[inline(always)]
                || work(&mut lines),
            );
            idle().push(lines);
        });
    }

    /// A half for each of some strips, out of those that are `kept` from layer to layer.
    pub fn halves<'h>(&self, kept: &'h mut Vec<Half<T>>, strips: &[Strip<'_, T>], planes: usize) -> &'h mut [Half<T>] {
        kept.resize_with(kept.len().max(strips.len()), || Half { start: 0, values: Vec::new() });
        kept.par_iter_mut().zip(strips).for_each(|(half, strip)| {
            half.start = self.plan.tile_start(strip.index);
            let length = planes * paired_rows(self.plan).div_ceil(ROWS);
            half.values.reserve_exact(length.saturating_sub(half.values.len()));
            half.values.resize(length.max(half.values.len()), Default::default());
        });
        &mut kept[..strips.len()]
    }
}
