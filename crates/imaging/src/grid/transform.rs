//! One plane's Fourier transform: along v for the strips that hold anything, then along u for the image's rows only.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use num_complex::Complex;
use rayon::prelude::*;
use rustfft::Fft;
use spinflip_tasks::vectorised;

use super::plan::{Plan, TILE};
use super::real::Real;
use super::screen::{Screen, paired_rows};
use super::tile::Strip;

/// The image rows that one task transforms. Even, since rows come in pairs.
const ROWS: usize = 16;
/// Lines lie this much further apart than their length, so that a column does not fall in one set of the cache.
const LINE_GAP: usize = 8;

/// A strip after its transform along v: for each of the paired image rows, a value for each of its lines.
type Half<T> = Vec<[Complex<T>; TILE]>;

/// One thread's working memory.
struct Lines<T> {
    cells: Vec<Complex<T>>,
    scratch: Vec<Complex<T>>,
    screen: Screen<T>,
}

/// The transforms of one call, in one direction.
pub(super) struct Transform<'a, T> {
    plan: &'a Plan<'a>,
    fft: Arc<dyn Fft<T>>,
    halves: Vec<Half<T>>,
    idle: Mutex<Vec<Lines<T>>>,
}

/// The places in a cyclic line of `size`, and in a piece of `length` that starts at `start`, that match.
#[inline(always)]
fn wrapped(start: usize, length: usize, size: usize) -> [(Range<usize>, Range<usize>); 2] {
    let first = length.min(size - start);
    [(start..start + first, 0..first), (0..length - first, first..length)]
}

#[inline(always)]
fn add_cyclic<T: Real>(line: &mut [Complex<T>], start: usize, piece: &[Complex<T>]) {
    if let Some(cells) = line.get_mut(start..start + piece.len()) {
        return cells.iter_mut().zip(piece).for_each(|(cell, value)| *cell += *value);
    }
    for (there, here) in wrapped(start, piece.len(), line.len()) {
        line[there].iter_mut().zip(&piece[here]).for_each(|(cell, value)| *cell += *value);
    }
}

#[inline(always)]
fn read_cyclic<T: Real>(line: &[Complex<T>], start: usize, piece: &mut [Complex<T>]) {
    if let Some(cells) = line.get(start..start + piece.len()) {
        return piece.copy_from_slice(cells);
    }
    for (there, here) in wrapped(start, piece.len(), line.len()) {
        piece[here].copy_from_slice(&line[there]);
    }
}

/// The element of a transform that gives one of the paired rows.
#[inline(always)]
fn element(row: usize, size: usize) -> usize {
    if row.is_multiple_of(2) || row == 1 { row / 2 } else { size - row / 2 }
}

impl<'a, T: Real> Transform<'a, T> {
    pub fn new(plan: &'a Plan<'a>, fft: Arc<dyn Fft<T>>) -> Self {
        Self { plan, fft, halves: Vec::new(), idle: Mutex::default() }
    }

    /// Runs `work`, compiled for this processor's vectors, with memory that is kept from plane to plane.
    #[inline(always)]
    fn with_lines(&self, work: impl FnOnce(&mut Lines<T>)) {
        let idle = || self.idle.lock().expect("no task panics while it holds the list");
        let kept = idle().pop();
        let mut lines = kept.unwrap_or_else(|| Lines {
            cells: vec![Complex::default(); TILE.max(ROWS) * (self.plan.size + LINE_GAP)],
            scratch: vec![Complex::default(); self.fft.get_inplace_scratch_len()],
            screen: Screen::new(self.plan),
        });
        vectorised(
            #[inline(always)]
            || work(&mut lines),
        );
        idle().push(lines);
    }

    fn take_halves(&mut self, strips: usize) -> Vec<Half<T>> {
        let mut halves = std::mem::take(&mut self.halves);
        halves.resize_with(halves.len().max(strips), || vec![Default::default(); paired_rows(self.plan)]);
        halves
    }

    /// Adds a plane to the paired rows of an image, and leaves its cells zero.
    pub fn add_to_image(&mut self, mut strips: Vec<Strip<'_, T>>, w: f64, image: &mut [T]) {
        let mut halves = self.take_halves(strips.len());
        strips.par_iter_mut().zip(&mut halves).for_each(|(strip, half)| {
            self.with_lines(
                #[inline(always)]
                |lines| self.strip_to_half(strip, half, lines),
            );
        });
        let starts: Vec<usize> = strips.iter().map(|strip| self.plan.tile_start(strip.index)).collect();
        image.par_chunks_mut(ROWS * self.plan.field.pixels).enumerate().for_each(|(task, rows)| {
            self.with_lines(
                #[inline(always)]
                |lines| self.halves_to_rows(&halves, &starts, w, task * ROWS, rows, lines),
            );
        });
        self.halves = halves;
    }

    /// Sets a plane's cells from the paired rows of an image.
    pub fn read_from_image(&mut self, mut strips: Vec<Strip<'_, T>>, w: f64, image: &[T]) {
        let mut halves = self.take_halves(strips.len());
        let mut tasks: Vec<Vec<_>> = (0..paired_rows(self.plan).div_ceil(ROWS)).map(|_| Vec::new()).collect();
        for (strip, half) in strips.iter().zip(&mut halves) {
            let start = self.plan.tile_start(strip.index);
            tasks.iter_mut().zip(half.chunks_mut(ROWS)).for_each(|(task, rows)| task.push((start, rows)));
        }
        let rows = image.par_chunks(ROWS * self.plan.field.pixels);
        rows.zip(tasks).enumerate().for_each(|(task, (rows, mut parts))| {
            self.with_lines(
                #[inline(always)]
                |lines| self.rows_to_halves(rows, w, task * ROWS, &mut parts, lines),
            );
        });
        strips.par_iter_mut().zip(&halves).for_each(|(strip, half)| {
            self.with_lines(
                #[inline(always)]
                |lines| self.half_to_strip(half, strip, lines),
            );
        });
        self.halves = halves;
    }

    /// The lines of a strip that any piece reaches.
    fn lines_used(&self, strip: &Strip<'_, T>) -> usize {
        strip.pieces.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0) / self.plan.side()
    }

    #[inline(always)]
    fn strip_to_half(&self, strip: &mut Strip<'_, T>, half: &mut Half<T>, lines: &mut Lines<T>) {
        let (size, stride, used) = (self.plan.size, self.plan.size + LINE_GAP, self.lines_used(strip));
        lines.cells.fill(Complex::default());
        for (tile, cells) in &mut strip.pieces {
            let start = self.plan.tile_start(*tile);
            for (line, piece) in lines.cells.chunks_exact_mut(stride).zip(cells.chunks_exact(self.plan.side())) {
                add_cyclic(&mut line[..size], start, piece);
            }
            cells.fill(Complex::default());
        }
        for line in lines.cells.chunks_exact_mut(stride).take(used) {
            self.fft.process_with_scratch(&mut line[..size], &mut lines.scratch);
        }
        for (row, values) in half.iter_mut().enumerate() {
            let column = &lines.cells[element(row, size)..][..(TILE - 1) * stride + 1];
            for (line, value) in values.iter_mut().enumerate() {
                *value = column[line * stride];
            }
        }
    }

    #[inline(always)]
    fn half_to_strip(&self, half: &Half<T>, strip: &mut Strip<'_, T>, lines: &mut Lines<T>) {
        let (size, stride, used) = (self.plan.size, self.plan.size + LINE_GAP, self.lines_used(strip));
        for line in lines.cells.chunks_exact_mut(stride) {
            line[half.len() / 2..=size - half.len() / 2].fill(Complex::default());
        }
        for (row, values) in half.iter().enumerate().filter(|(row, _)| *row != 1) {
            let column = &mut lines.cells[element(row, size)..][..(TILE - 1) * stride + 1];
            for (line, value) in values.iter().enumerate() {
                column[line * stride] = *value;
            }
        }
        for line in lines.cells.chunks_exact_mut(stride).take(used) {
            self.fft.process_with_scratch(&mut line[..size], &mut lines.scratch);
        }
        for (tile, cells) in &mut strip.pieces {
            let start = self.plan.tile_start(*tile);
            for (line, piece) in lines.cells.chunks_exact(stride).zip(cells.chunks_exact_mut(self.plan.side())) {
                read_cyclic(&line[..size], start, piece);
            }
        }
    }

    #[inline(always)]
    fn halves_to_rows(
        &self,
        halves: &[Half<T>],
        starts: &[usize],
        w: f64,
        first: usize,
        rows: &mut [T],
        lines: &mut Lines<T>,
    ) {
        let (size, stride, pixels) = (self.plan.size, self.plan.size + LINE_GAP, self.plan.field.pixels);
        lines.cells.fill(Complex::default());
        for (half, &start) in halves.iter().zip(starts) {
            for (line, values) in lines.cells.chunks_exact_mut(stride).zip(&half[first..]) {
                add_cyclic(&mut line[..size], start, values);
            }
        }
        let pairs = rows.chunks_exact_mut(2 * pixels).zip(lines.cells.chunks_exact_mut(2 * stride));
        for (pair, (rows, cells)) in (first / 2..).zip(pairs) {
            let screen = lines.screen.along(pair, w);
            for (row, line) in rows.chunks_exact_mut(pixels).zip(cells.chunks_exact_mut(stride)) {
                self.fft.process_with_scratch(&mut line[..size], &mut lines.scratch);
                for (there, here) in wrapped(size - pixels / 2, pixels, size) {
                    for ((pixel, phasor), value) in row[here.clone()].iter_mut().zip(&screen[here]).zip(&line[there]) {
                        *pixel += value.re * phasor.re - value.im * phasor.im;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn rows_to_halves(
        &self,
        rows: &[T],
        w: f64,
        first: usize,
        parts: &mut [(usize, &mut [[Complex<T>; TILE]])],
        lines: &mut Lines<T>,
    ) {
        let (size, stride, pixels) = (self.plan.size, self.plan.size + LINE_GAP, self.plan.field.pixels);
        let pairs = rows.chunks_exact(2 * pixels).zip(lines.cells.chunks_exact_mut(2 * stride));
        for (pair, (rows, cells)) in (first / 2..).zip(pairs) {
            let screen = lines.screen.along(pair, w);
            for (row, line) in rows.chunks_exact(pixels).zip(cells.chunks_exact_mut(stride)) {
                line[pixels / 2..size - pixels / 2].fill(Complex::default());
                for (there, here) in wrapped(size - pixels / 2, pixels, size) {
                    for ((pixel, phasor), value) in row[here.clone()].iter().zip(&screen[here]).zip(&mut line[there]) {
                        *value = phasor.conj() * *pixel;
                    }
                }
                self.fft.process_with_scratch(&mut line[..size], &mut lines.scratch);
            }
        }
        for (start, half) in parts {
            for (line, values) in lines.cells.chunks_exact(stride).zip(half.iter_mut()) {
                read_cyclic(&line[..size], *start, values);
            }
        }
    }
}
