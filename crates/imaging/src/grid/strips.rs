//! A layer's strips: the samples of their tiles, and their transforms along v.
//!
//! A tile's margin lies on the next strip's lines. So a thread takes adjacent strips, and carries those lines along.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use num_complex::Complex;
use rayon::prelude::*;

use super::Stream;
use super::lines::{Half, Lines, ROWS, Transform};
use super::plan::{Plan, TILE};
use super::real::Real;
use super::screen::paired_rows;
use super::sort::{Bin, Run};
use super::spread::Samples;

/// A crowded tile's cells on a strip's first lines.
pub(super) struct Piece<'a, T> {
    /// Counted from the layer's first.
    pub plane: usize,
    /// The element of a line at which they start.
    pub start: usize,
    pub cells: &'a mut [Complex<T>],
}

/// The samples of a tile that touch a layer.
pub(super) struct Visit<'a> {
    start: usize,
    runs: &'a [Run],
    /// The planes that they touch, counted from the layer's first.
    planes: Range<usize>,
}

/// For each strip, the visits to its tiles in one layer.
pub(super) fn visits<'a>(plan: &Plan<'_>, strips: &'a [Vec<Bin>], layer: &Range<usize>) -> Vec<Vec<Visit<'a>>> {
    let visit = |bin: &'a Bin| {
        let runs = bin.runs(plan.slabs_touching(layer));
        let (first, end) = (runs.first()?.slab as usize, runs.last()?.slab as usize + plan.w.width);
        let planes = first.saturating_sub(layer.start)..end.min(layer.end) - layer.start;
        Some(Visit { start: plan.tile_start(bin.column), runs, planes })
    };
    strips.par_iter().with_max_len(4).map(|bins| bins.iter().filter_map(visit).collect()).collect()
}

/// [`TILE`] adjacent lines of constant u, in each plane of a layer.
pub(super) struct Strip<'a, T> {
    /// The place along u, in tiles.
    pub index: usize,
    /// How many of the lines anything reaches.
    used: usize,
    pieces: Vec<Piece<'a, T>>,
    /// The visits to its own tiles, and to those whose margins lie on it.
    own: &'a [Visit<'a>],
    before: &'a [Visit<'a>],
}

/// The strips that hold anything.
pub(super) fn strips<'a, T>(
    plan: &Plan<'_>,
    visits: &'a [Vec<Visit<'a>>],
    pieces: Vec<Vec<Piece<'a, T>>>,
) -> Vec<Strip<'a, T>> {
    let visits_of = |strip: usize| visits.get(strip).map_or(&[][..], Vec::as_slice);
    let strip = |(index, pieces): (usize, Vec<Piece<'a, T>>)| {
        let (own, before) = (visits_of(index), visits_of(index.wrapping_sub(1)));
        let reached = [(own, TILE), (before, plan.side() - TILE)].map(|(visits, lines)| visits.len().min(1) * lines);
        let used = pieces.iter().map(|piece| piece.cells.len() / plan.side()).chain(reached).max()?;
        (used > 0).then_some(Strip { index, used, pieces, own, before })
    };
    pieces.into_iter().enumerate().filter_map(strip).collect()
}

/// Items that threads take in stretches, since to start one costs extra.
struct Stretches<I>(Mutex<Vec<Option<I>>>);

impl<I> Stretches<I> {
    fn new(items: impl Iterator<Item = I>) -> Self {
        Self(Mutex::new(items.map(Some).collect()))
    }

    /// The item after `last` if that is free, or else the start of a new stretch; and whether it follows.
    fn take(&self, last: &mut Option<usize>) -> Option<(I, bool)> {
        let mut items = self.0.lock().expect("no task panics while it holds the list");
        if let Some(last) = last
            && let Some(item) = items.get_mut(*last + 1).and_then(Option::take)
        {
            *last += 1;
            return Some((item, true));
        }
        // The middle holds most samples, so threads that must end together take it first.
        let starts = if rayon::current_num_threads() > 1 { [items.len() / 2, items.len() / 4, 0] } else { [0; 3] };
        let free: Vec<usize> = (0..items.len()).filter(|&place| items[place].is_some()).collect();
        let longest = free.chunk_by(|a, b| a + 1 == *b).max_by_key(|stretch| stretch.len())?;
        let start = starts.into_iter().find(|start| free.contains(start)).unwrap_or(longest[longest.len() / 2]);
        Some((items[*last.insert(start)].take()?, false))
    }
}

/// The element of a transform that gives one of the paired rows.
#[inline(always)]
fn element(row: usize, size: usize) -> usize {
    if row.is_multiple_of(2) || row == 1 { row / 2 } else { size - row / 2 }
}

/// For each plane, a strip's lines and then those of its margin.
type Window<'a, T> = Vec<Vec<&'a mut [Complex<T>]>>;

impl<T: Real> Transform<'_, T> {
    #[inline(always)]
    fn window<'c>(&self, cells: &'c mut [Complex<T>], planes: usize) -> Window<'c, T> {
        let planes = cells.chunks_exact_mut(self.plan.side() * self.stride()).take(planes);
        planes.map(|plane| plane.chunks_exact_mut(self.stride()).collect()).collect()
    }

    /// Spreads one stream on a layer's strips, and transforms them. Leaves the pieces zero.
    pub fn strips_to_halves(
        &self,
        samples: &Samples<'_, T>,
        stream: &[Vec<Stream<'_>>],
        layer: &Range<usize>,
        (strips, halves): (Vec<Strip<'_, T>>, &mut [Half<T>]),
    ) {
        let (size, side, rows) = (self.plan.size, self.plan.side(), paired_rows(self.plan));
        let stretches = Stretches::new(strips.into_iter().zip(halves));
        self.on_each_thread(
            #[inline(always)]
            |Lines { cells, scratch, workspace, .. }| {
                let (mut window, mut last) = (self.window(cells.cast_mut(), layer.len()), None);
                let mut spread = |visits: &[Visit<'_>], window: &mut Window<'_, T>| {
                    for Visit { start, runs, planes } in visits {
                        samples.spread((runs, layer.start..layer.start + planes.end), stream, workspace, |workspace| {
                            for plane in planes.clone() {
                                for (line, sums) in window[plane].iter_mut().zip(workspace.lines(0, plane)) {
                                    line[*start..].iter_mut().zip(sums).for_each(|(cell, sum)| *cell += *sum);
                                }
                            }
                        });
                    }
                };
                let move_on = |lines: &mut [&mut [Complex<T>]]| {
                    lines[..TILE].iter_mut().for_each(|line| line.fill(Complex::default()));
                    lines.rotate_left(TILE);
                };
                while let Some(((strip, half), follows)) = stretches.take(&mut last) {
                    if !follows {
                        window.iter_mut().flatten().for_each(|line| line.fill(Complex::default()));
                        spread(strip.before, &mut window);
                        window.iter_mut().for_each(|lines| move_on(lines));
                    }
                    spread(strip.own, &mut window);
                    for Piece { plane, start, cells } in strip.pieces {
                        for (line, piece) in window[plane].iter_mut().zip(cells.chunks_exact(side)) {
                            line[start..].iter_mut().zip(piece).for_each(|(cell, value)| *cell += *value);
                        }
                        cells.fill(Complex::default());
                    }
                    for (plane, lines) in window.iter_mut().enumerate() {
                        for line in &mut lines[..strip.used] {
                            let (line, past_the_end) = line.split_at_mut(size);
                            line.iter_mut().zip(&past_the_end[..side]).for_each(|(cell, value)| *cell += *value);
                            self.apply(line, scratch);
                        }
                        let columns: [&[Complex<T>]; TILE] = std::array::from_fn(|line| &lines[line][..size]);
                        for row in 0..rows {
                            let values = &mut half.values[row / ROWS * layer.len() + plane][row % ROWS];
                            values.iter_mut().zip(columns).for_each(|(value, line)| *value = line[element(row, size)]);
                        }
                        move_on(lines);
                    }
                }
            },
        );
    }

    /// The adjoint: sets the pieces, and adds to the bits of the other samples what they take from the layer.
    pub fn halves_to_strips(
        &self,
        samples: &Samples<'_, T>,
        output: &[[AtomicU64; 2]],
        layer: &Range<usize>,
        (strips, halves): (Vec<Strip<'_, T>>, &[Half<T>]),
    ) {
        let (size, side, rows) = (self.plan.size, self.plan.side(), paired_rows(self.plan));
        let stretches = Stretches::new(strips.into_iter().enumerate().rev());
        self.on_each_thread(
            #[inline(always)]
            |Lines { cells, scratch, workspace, .. }| {
                let (mut window, mut last) = (self.window(cells.cast_mut(), layer.len()), None);
                let mut move_to = |half: &Half<T>, used: usize, window: &mut Window<'_, T>| {
                    for (plane, lines) in window.iter_mut().enumerate() {
                        lines.rotate_right(TILE);
                        let mut each = lines.iter_mut();
                        let mut columns: [&mut [Complex<T>]; TILE] =
                            std::array::from_fn(|_| &mut each.next().expect("a strip has that many lines")[..size]);
                        for row in (0..rows).filter(|&row| row != 1) {
                            let values = &half.values[row / ROWS * layer.len() + plane][row % ROWS];
                            values.iter().zip(&mut columns).for_each(|(value, line)| line[element(row, size)] = *value);
                        }
                        for line in &mut lines[..used] {
                            line[rows / 2..=size - rows / 2].fill(Complex::default());
                            self.apply(line, scratch);
                            line.copy_within(..side, size);
                        }
                    }
                };
                while let Some(((place, strip), follows)) = stretches.take(&mut last) {
                    if !follows && !strip.own.is_empty() {
                        move_to(&halves[place + 1], side - TILE, &mut window);
                    }
                    move_to(&halves[place], strip.used, &mut window);
                    for Piece { plane, start, cells } in strip.pieces {
                        for (line, piece) in window[plane].iter().zip(cells.chunks_exact_mut(side)) {
                            piece.copy_from_slice(&line[start..start + side]);
                        }
                    }
                    for Visit { start, runs, planes } in strip.own {
                        for plane in planes.clone() {
                            for (line, cells) in window[plane].iter().zip(workspace.lines(0, plane)) {
                                line[*start..].iter().zip(cells).for_each(|(value, cell)| *cell = *value);
                            }
                        }
                        samples.interpolate((runs, layer.start..layer.start + planes.end), output, workspace);
                    }
                }
            },
        );
    }
}
