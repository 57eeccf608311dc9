//! A layer's transforms along u, for the image's rows only, with the w term.

use std::ops::Range;
use std::sync::Mutex;

use num_complex::Complex;

use super::lines::{Half, Lines, ROWS, Transform};
use super::plan::TILE;
use super::real::{Real, prefetch};

/// Each strip's values lie on pages of their own, so they are asked for this many strips before they are read.
const STRIPS_AHEAD: usize = 2;

/// The places in a cyclic line of `size`, and in a piece of `length` that starts at `start`, that match.
#[inline(always)]
fn wrapped(start: usize, length: usize, size: usize) -> [(Range<usize>, Range<usize>); 2] {
    let first = length.min(size - start);
    [(start..start + first, 0..first), (0..length - first, first..length)]
}

fn next<I: Iterator>(tasks: &Mutex<I>) -> Option<I::Item> {
    tasks.lock().expect("no task panics while it holds the list").next()
}

impl<T: Real> Transform<'_, T> {
    /// Adds a layer to the paired rows of an image.
    pub fn halves_to_image(&self, halves: &[Half<T>], layer: &Range<usize>, image: &mut [T]) {
        let (size, stride, pixels) = (self.plan.size, self.stride(), self.plan.field.pixels);
        let tasks = Mutex::new(image.chunks_mut(ROWS * pixels).enumerate());
        self.on_each_thread(
            #[inline(always)]
            |Lines { cells, scratch, screen, .. }| {
                let cells = &mut cells.cast_mut::<Complex<T>>()[..ROWS * stride];
                while let Some((task, rows)) = next(&tasks) {
                    for (place, plane) in (task * layer.len()..).zip(layer.clone()) {
                        cells.fill(Complex::default());
                        for (index, Half { start, values }) in halves.iter().enumerate() {
                            if let Some(later) = halves.get(index + STRIPS_AHEAD) {
                                let later = later.values[place].as_flattened();
                                (0..later.len()).step_by(T::LAYER).for_each(|cache_line| prefetch(later, cache_line));
                            }
                            for (line, values) in cells.chunks_exact_mut(stride).zip(&values[place]) {
                                let mut sums = *values;
                                sums.iter_mut().zip(&line[*start..][..TILE]).for_each(|(sum, cell)| *sum += *cell);
                                line[*start..][..TILE].copy_from_slice(&sums);
                            }
                        }
                        let pairs = rows.chunks_exact_mut(2 * pixels).zip(cells.chunks_exact_mut(2 * stride));
                        for (pair, (rows, lines)) in (task * ROWS / 2..).zip(pairs) {
                            let screen = screen.along(pair, self.plan.plane_w(plane));
                            for (row, line) in rows.chunks_exact_mut(pixels).zip(lines.chunks_exact_mut(stride)) {
                                let (line, past_the_end) = line.split_at_mut(size);
                                line.iter_mut().zip(&past_the_end[..TILE]).for_each(|(cell, value)| *cell += *value);
                                self.apply(line, scratch);
                                for (there, here) in wrapped(size - pixels / 2, pixels, size) {
                                    let terms = screen[here.clone()].iter().zip(&line[there]);
                                    for (pixel, (phasor, value)) in row[here].iter_mut().zip(terms) {
                                        *pixel += value.re * phasor.re - value.im * phasor.im;
                                    }
                                }
                            }
                        }
                    }
                }
            },
        );
    }

    /// The adjoint: sets a layer's halves from the paired rows of an image.
    pub fn image_to_halves(&self, image: &[T], layer: &Range<usize>, halves: &mut [Half<T>]) {
        let (size, stride, pixels) = (self.plan.size, self.stride(), self.plan.field.pixels);
        let starts: Vec<usize> = halves.iter().map(|half| half.start).collect();
        let mut shares: Vec<_> = halves.iter_mut().map(|half| half.values.chunks_exact_mut(layer.len())).collect();
        let with_shares = |rows| (rows, shares.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>());
        let tasks = Mutex::new(image.chunks(ROWS * pixels).map(with_shares).enumerate());
        self.on_each_thread(
            #[inline(always)]
            |Lines { cells, scratch, screen, .. }| {
                let cells = &mut cells.cast_mut::<Complex<T>>()[..ROWS * stride];
                while let Some((task, (rows, mut shares))) = next(&tasks) {
                    for (place, plane) in layer.clone().enumerate() {
                        let pairs = <[T]>::chunks_exact(rows, 2 * pixels).zip(cells.chunks_exact_mut(2 * stride));
                        for (pair, (rows, lines)) in (task * ROWS / 2..).zip(pairs) {
                            let screen = screen.along(pair, self.plan.plane_w(plane));
                            for (row, line) in rows.chunks_exact(pixels).zip(lines.chunks_exact_mut(stride)) {
                                line[pixels / 2..size - pixels / 2].fill(Complex::default());
                                for (there, here) in wrapped(size - pixels / 2, pixels, size) {
                                    let terms = screen[here.clone()].iter().zip(&row[here]);
                                    for (value, (phasor, pixel)) in line[there].iter_mut().zip(terms) {
                                        *value = phasor.conj() * *pixel;
                                    }
                                }
                                self.apply(line, scratch);
                                line.copy_within(..TILE, size);
                            }
                        }
                        for (&start, share) in starts.iter().zip(&mut shares) {
                            for (line, values) in cells.chunks_exact(stride).zip(&mut share[place]) {
                                values.copy_from_slice(&line[start..][..TILE]);
                            }
                        }
                    }
                }
            },
        );
    }
}
