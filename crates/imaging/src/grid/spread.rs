//! Samples to a tile's cells, and back.
//!
//! While a tile is worked on, each of its cells is a register that holds that cell of several planes. So a sample costs
//! one aligned multiply-add for each of its uv taps, and its kernel is evaluated once for all planes and streams.

use std::sync::atomic::{AtomicU64, Ordering};

use num_complex::Complex;
use pulp::Simd;
use pulp::bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::Stream;
use super::batch::{BATCH, Batch, Cursor, Polynomials, Taps, registers_for};
use super::kernel::MAX_WIDTH;
use super::plan::{Plan, TILE};
use super::real::{Aligned, REGISTER_BYTES, Real, Vectorised};
use super::tile::Tile;

/// Sums are moved to the tile after this many batches, so that rounding errors do not pile up in crowded cells.
const BATCHES_PER_SUM: usize = 128;

/// Calls a function with its last argument, the width, as a constant for the common widths, which unrolls its loops.
macro_rules! unrolled {
    ($function:ident($($argument:expr),*; $width:expr)) => {
        match $width {
            5 => $function($($argument),*, 5),
            6 => $function($($argument),*, 6),
            7 => $function($($argument),*, 7),
            8 => $function($($argument),*, 8),
            9 => $function($($argument),*, 9),
            10 => $function($($argument),*, 10),
            11 => $function($($argument),*, 11),
            12 => $function($($argument),*, 12),
            width => $function($($argument),*, width),
        }
    };
}

/// One thread's working memory.
pub(super) struct Workspace<T> {
    batch: Batch<T>,
    taps: Taps<T>,
    /// Indexed `[stream, register, u, v]`. Gridding leaves it zero.
    cells: Aligned<T>,
}

impl<T: Real> Workspace<T> {
    pub fn new(plan: &Plan<'_>, streams: usize) -> Self {
        let registers = (plan.w.width * size_of::<Complex<T>>()).div_ceil(REGISTER_BYTES);
        let cells = Aligned::new(streams * registers * plan.side().pow(2));
        Self { batch: Batch::new(streams), taps: Taps::new(), cells }
    }
}

/// The samples of one tile and slab.
pub(super) struct Visit<'a, T> {
    pub plan: &'a Plan<'a>,
    pub polynomials: &'a Polynomials<T>,
    pub cursor: Cursor<'a>,
    pub slab: usize,
    pub tile: &'a mut Tile<T>,
    pub workspace: &'a mut Workspace<T>,
}

/// Adds the samples' values, from `streams[stream][part]`, to the tile.
pub(super) struct Spread<'a, T>(pub Visit<'a, T>, pub &'a [Vec<Stream<'a>>]);

/// Writes the bits of the samples' values, as the tile gives them.
pub(super) struct Interpolate<'a, T>(pub Visit<'a, T>, pub &'a [[AtomicU64; 2]]);

/// Taps that each fill a register.
type Splats<T, S> = [<T as Real>::Register<S>; MAX_WIDTH];

/// A batch's cells and taps, and which of the w taps' registers is meant.
struct Footprints<'a, T: Real, S: Simd> {
    simd: S,
    cell: &'a [u32],
    uv: [&'a [T]; 2],
    w: &'a [T::Register<S>],
    w_registers: usize,
    register: usize,
}

impl<'a, T: Real, S: Simd> Footprints<'a, T, S> {
    #[inline(always)]
    fn new(simd: S, batch: &'a Batch<T>, taps: &'a mut Taps<T>, w_registers: usize) -> Self {
        let [u, v, w] = &mut taps.0;
        let uv = [cast_slice(u.registers::<S>()), cast_slice(v.registers::<S>())];
        Self { simd, cell: &batch.cell[..batch.len], uv, w: w.registers::<S>(), w_registers, register: 0 }
    }

    /// A sample's u taps, its v taps with a register each, and its w taps.
    #[inline(always)]
    fn taps(&self, sample: usize, width: usize) -> (&'a [T], Splats<T, S>, T::Register<S>) {
        let start = sample * registers_for::<T, S>(width) * (size_of::<T::Register<S>>() / size_of::<T>());
        let mut v = [Zeroable::zeroed(); MAX_WIDTH];
        for (register, &tap) in v.iter_mut().zip(&self.uv[1][start..start + width]) {
            *register = T::splat(self.simd, tap);
        }
        (&self.uv[0][start..start + width], v, self.w[sample * self.w_registers + self.register])
    }
}

/// The cells from a sample's first tap to its last, and the cells in a line.
#[inline(always)]
fn reach(cell: u32, width: usize) -> (std::ops::Range<usize>, usize) {
    let side = TILE + width - 1;
    (cell as usize..cell as usize + (width - 1) * side + width, side)
}

#[inline(always)]
fn add<T: Real, S: Simd>(at: &Footprints<'_, T, S>, values: &[Complex<T>], cells: &mut [T::Register<S>], width: usize) {
    let simd = at.simd;
    for (sample, (&cell, &value)) in at.cell.iter().zip(values).enumerate() {
        let ((u, v, w), (reach, side)) = (at.taps(sample, width), reach(cell, width));
        let (planes, cells) = (T::times_complex(simd, w, value), &mut cells[reach]);
        for (line, &u) in u.iter().enumerate() {
            let scaled = T::times(simd, planes, T::splat(simd, u));
            for (cell, &v) in cells[line * side..][..width].iter_mut().zip(&v) {
                *cell = T::times_plus(simd, scaled, v, *cell);
            }
        }
    }
}

#[inline(always)]
fn sum<T: Real, S: Simd>(at: &Footprints<'_, T, S>, values: &mut [Complex<T>], cells: &[T::Register<S>], width: usize) {
    let simd = at.simd;
    for (sample, (&cell, value)) in at.cell.iter().zip(values).enumerate() {
        let ((u, v, w), (reach, side)) = (at.taps(sample, width), reach(cell, width));
        let (mut planes, cells) = (Zeroable::zeroed(), &cells[reach]);
        for (line, &u) in u.iter().enumerate() {
            let line = &cells[line * side..][..width];
            let mut along = T::times(simd, line[0], v[0]);
            for (&cell, &v) in line[1..].iter().zip(&v[1..]) {
                along = T::times_plus(simd, cell, v, along);
            }
            planes = T::times_plus(simd, along, T::splat(simd, u), planes);
        }
        *value += T::dot_complex(simd, w, planes);
    }
}

/// One plane's share of each of a stream's cells.
#[inline(always)]
fn plane_of<T: Real, S: Simd>(
    cells: &mut [T::Register<S>],
    area: usize,
    tap: usize,
) -> impl Iterator<Item = &mut Complex<T>> {
    let planes = size_of::<T::Register<S>>() / size_of::<Complex<T>>();
    let cells: &mut [Complex<T>] = cast_slice_mut(&mut cells[tap / planes * area..][..area]);
    cells.chunks_exact_mut(planes).map(move |cell| &mut cell[tap % planes])
}

impl<T: Real> Vectorised for Spread<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(Visit { plan, polynomials, mut cursor, slab, tile, workspace }, streams) = self;
        let Workspace { batch, taps, cells } = workspace;
        let (area, registers) = (plan.side().pow(2), registers_for::<T, S>(2 * plan.w.width));
        let cells = &mut cells.registers::<S>()[..streams.len() * registers * area];
        let mut batches = 0;
        while batch.advance(&mut cursor) {
            batch.read_values(streams);
            batch.locate(simd, plan, polynomials, taps);
            let mut footprints = Footprints::new(simd, batch, taps, registers);
            for (index, cells) in cells.chunks_exact_mut(area).enumerate() {
                footprints.register = index % registers;
                unrolled!(add(&footprints, &batch.values[index / registers], cells; plan.uv.width));
            }
            batches += 1;
            if batches % BATCHES_PER_SUM == 0 || cursor.is_finished() {
                for (stream, cells) in cells.chunks_exact_mut(registers * area).enumerate() {
                    for tap in 0..plan.w.width {
                        let patch = tile.patch(plan, stream, slab + tap);
                        for (total, cell) in patch.iter_mut().zip(plane_of::<T, S>(cells, area, tap)) {
                            *total += *cell;
                        }
                    }
                }
                cells.fill(Zeroable::zeroed());
            }
        }
    }
}

impl<T: Real> Vectorised for Interpolate<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(Visit { plan, polynomials, mut cursor, slab, tile, workspace }, output) = self;
        let Workspace { batch, taps, cells } = workspace;
        let (area, registers) = (plan.side().pow(2), registers_for::<T, S>(2 * plan.w.width));
        let cells = &mut cells.registers::<S>()[..registers * area];
        for tap in 0..plan.w.width {
            for (value, cell) in tile.patch(plan, 0, slab + tap).iter().zip(plane_of::<T, S>(cells, area, tap)) {
                *cell = *value;
            }
        }
        while batch.advance(&mut cursor) {
            batch.locate(simd, plan, polynomials, taps);
            let mut values = [Complex::default(); BATCH];
            let mut footprints = Footprints::new(simd, batch, taps, registers);
            for (register, cells) in cells.chunks_exact(area).enumerate() {
                footprints.register = register;
                unrolled!(sum(&footprints, &mut values, cells; plan.uv.width));
            }
            for ((value, &sign), &index) in values.iter().zip(&batch.sign).zip(&batch.index[..batch.len]) {
                output[index][0].store(value.re.wide().to_bits(), Ordering::Relaxed);
                output[index][1].store((value.im * sign).wide().to_bits(), Ordering::Relaxed);
            }
        }
    }
}
