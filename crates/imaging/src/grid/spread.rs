//! Samples to a tile's cells, and back.
//!
//! While a tile is worked on, each of its cells is a register that holds that cell of several planes. So a sample costs
//! one aligned multiply-add for each of its uv taps, and its kernel is evaluated once for all those planes.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use num_complex::Complex;
use pulp::Simd;
use pulp::bytemuck::Zeroable;

use super::Stream;
use super::batch::{BATCH, Batch, Cursor, Polynomials, Taps, registers_for};
use super::kernel::MAX_WIDTH;
use super::plan::{Plan, TILE};
use super::real::{Aligned, REGISTER_BYTES, Real, Vectorised, prefetch, register_bytes};
use super::sort::{Block, Run};

/// Sums are moved out of the registers after this many batches, so that rounding errors do not pile up in crowded cells.
const BATCHES_PER_SUM: usize = 128;

/// The common widths of the uv kernel.
pub(super) const UNROLLED_WIDTHS: Range<usize> = 5..13;

/// Calls a function with its last argument, the width, as a constant for [`UNROLLED_WIDTHS`], which unrolls its loops.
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
    /// Indexed `[register, stream, u, v]`. Gridding leaves it zero.
    cells: Aligned<T>,
    /// The planes in one of this processor's registers.
    lanes: usize,
    side: usize,
}

impl<T: Real> Workspace<T> {
    pub fn new(plan: &Plan<'_>, streams: usize) -> Self {
        let cells = Aligned::new(streams * plan.w.width.div_ceil(T::LAYER) * plan.side().pow(2));
        let lanes = register_bytes() / size_of::<Complex<T>>();
        Self { batch: Batch::new(streams), taps: Taps::new(), cells, lanes, side: plan.side() }
    }

    /// The tile's cells in one stream and plane, line by line. Planes count from the first of the visit.
    #[inline(always)]
    pub fn lines(
        &mut self,
        stream: usize,
        plane: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = &mut Complex<T>>> {
        let (lanes, line) = (self.lanes, self.lanes * self.side);
        let (first, lane) = ((plane / lanes * self.batch.values.len() + stream) * self.side * line, plane % lanes);
        let lines = self.cells.cast_mut::<Complex<T>>()[first..][..self.side * line].chunks_exact_mut(line);
        lines.map(move |line| line.chunks_exact_mut(lanes).map(move |cell| &mut cell[lane]))
    }
}

/// The samples of one call.
pub(super) struct Samples<'a, T> {
    pub plan: &'a Plan<'a>,
    pub polynomials: Polynomials<T>,
    pub blocks: Vec<Block<'a>>,
}

impl<T: Real> Samples<'_, T> {
    /// Spreads the values of a tile's runs, from `streams[stream][part]`, on some planes. `collect` must add up the
    /// workspace's lines each time that it is called.
    #[inline(always)]
    pub fn spread(
        &self,
        (runs, planes): (&[Run], Range<usize>),
        streams: &[Vec<Stream<'_>>],
        workspace: &mut Workspace<T>,
        mut collect: impl FnMut(&mut Workspace<T>),
    ) {
        let used = planes.len().next_multiple_of(workspace.lanes) * streams.len() * workspace.side.pow(2);
        let mut cursor = Cursor::new(runs);
        while !cursor.is_finished() {
            Spread(Visit { samples: self, cursor: &mut cursor, planes: &planes, workspace }, streams).dispatch();
            collect(workspace);
            workspace.cells.cast_mut::<Complex<T>>()[..used].fill(Complex::default());
        }
    }

    /// Adds to the bits of each of a tile's samples what it takes from some planes, which the workspace holds.
    pub fn interpolate(
        &self,
        (runs, planes): (&[Run], Range<usize>),
        output: &[[AtomicU64; 2]],
        workspace: &mut Workspace<T>,
    ) {
        Interpolate(Visit { samples: self, cursor: &mut Cursor::new(runs), planes: &planes, workspace }, output)
            .dispatch();
    }
}

/// The runs of one tile that are still to be read, and the planes that are meant.
struct Visit<'a, 'r, T> {
    samples: &'a Samples<'a, T>,
    cursor: &'a mut Cursor<'r>,
    planes: &'a Range<usize>,
    workspace: &'a mut Workspace<T>,
}

struct Spread<'a, 'r, T>(Visit<'a, 'r, T>, &'a [Vec<Stream<'a>>]);

struct Interpolate<'a, 'r, T>(Visit<'a, 'r, T>, &'a [[AtomicU64; 2]]);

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
    fn new(simd: S, batch: &'a Batch<T>, taps: &'a Taps<T>, w_registers: usize) -> Self {
        let [u, v, w] = &taps.0;
        Self { simd, cell: &batch.cell[..batch.len], uv: [u.cast(), v.cast()], w: w.cast(), w_registers, register: 0 }
    }

    /// A sample's u taps, its v taps with a register each, and its w taps.
    #[inline(always)]
    fn taps(&self, sample: usize, width: usize) -> (&'a [T], Splats<T, S>, T::Register<S>) {
        let start = sample * tap_stride::<T, S>(width);
        let mut v = [Zeroable::zeroed(); MAX_WIDTH];
        for (register, &tap) in v.iter_mut().zip(&self.uv[1][start..start + width]) {
            *register = T::splat(self.simd, tap);
        }
        (&self.uv[0][start..start + width], v, self.w[sample * self.w_registers + self.register])
    }
}

/// The reals from one sample's u or v taps to the next's.
#[inline(always)]
fn tap_stride<T: Real, S: Simd>(width: usize) -> usize {
    width.next_multiple_of(size_of::<T::Register<S>>() / size_of::<T>())
}

/// The cells from a sample's first tap to its last, and the cells in a line.
#[inline(always)]
fn reach(cell: u32, width: usize) -> (Range<usize>, usize) {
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

/// The same where samples that follow one another often start at one cell, as adjacent channels do. They then share
/// their stores, which are what limits [`add`].
#[inline(always)]
fn add_in_groups<T: Real, S: Simd>(
    at: &Footprints<'_, T, S>,
    values: &[Complex<T>],
    cells: &mut [T::Register<S>],
    width: usize,
) {
    let (simd, stride, mut first) = (at.simd, tap_stride::<T, S>(width), 0);
    let mut planes = [T::Register::<S>::zeroed(); BATCH];
    for ((planes, &value), w) in planes.iter_mut().zip(&values[..at.cell.len()]).zip(at.w.chunks(at.w_registers)) {
        *planes = T::times_complex(simd, w[at.register], value);
    }
    // A bit for the last sample of each group.
    let mut lasts = 1_u64 << (at.cell.len() - 1);
    for (sample, (cell, next)) in at.cell.iter().zip(&at.cell[1..]).enumerate() {
        lasts |= u64::from(cell != next) << sample;
    }
    while lasts != 0 {
        let alike = &at.cell[first..=lasts.trailing_zeros() as usize];
        let ((reach, side), planes) = (reach(alike[0], width), &planes[first..][..alike.len()]);
        let (u, v) =
            (&at.uv[0][first * stride..][..alike.len() * stride], &at.uv[1][first * stride..][..alike.len() * stride]);
        let cells = &mut cells[reach];
        // Only the widest instruction set has registers for two lines.
        let pairs = if size_of::<T::Register<S>>() == REGISTER_BYTES { width / 2 } else { 0 };
        for pair in 0..pairs {
            add_to_lines::<T, S, 2>(simd, planes, [u, v], 2 * pair, &mut cells[2 * pair * side..], width);
        }
        for line in 2 * pairs..width {
            add_to_lines::<T, S, 1>(simd, planes, [u, v], line, &mut cells[line * side..], width);
        }
        (first, lasts) = (first + alike.len(), lasts & (lasts - 1));
    }
}

/// Adds samples that start at one cell to `LINES` of their lines, from the `first` on, at which `cells` starts.
#[inline(always)]
fn add_to_lines<T: Real, S: Simd, const LINES: usize>(
    simd: S,
    planes: &[T::Register<S>],
    [u, v]: [&[T]; 2],
    first: usize,
    cells: &mut [T::Register<S>],
    width: usize,
) {
    let (stride, side) = (tap_stride::<T, S>(width), reach(0, width).1);
    let (cells, mut sums) = (&mut cells[..(LINES - 1) * side + width], [[Zeroable::zeroed(); MAX_WIDTH]; LINES]);
    for (line, sums) in sums.iter_mut().enumerate() {
        sums.iter_mut().zip(&cells[line * side..][..width]).for_each(|(sum, cell)| *sum = *cell);
    }
    for ((&planes, u), v) in planes.iter().zip(u.chunks_exact(stride)).zip(v.chunks_exact(stride)) {
        let mut scaled = [planes; LINES];
        for (scaled, &u) in scaled.iter_mut().zip(&u[first..][..LINES]) {
            *scaled = T::times(simd, planes, T::splat(simd, u));
        }
        for (tap, &v) in v[..width].iter().enumerate() {
            for (sums, &scaled) in sums.iter_mut().zip(&scaled) {
                sums[tap] = T::times_plus(simd, scaled, T::splat(simd, v), sums[tap]);
            }
        }
    }
    for (line, sums) in sums.iter().enumerate() {
        cells[line * side..][..width].iter_mut().zip(sums).for_each(|(cell, sum)| *cell = *sum);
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

impl<T: Real> Vectorised for Spread<'_, '_, T> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(Visit { samples: Samples { plan, polynomials, blocks }, cursor, planes, workspace }, streams) = self;
        let Workspace { batch, taps, cells, .. } = workspace;
        let (area, registers) = (plan.side().pow(2), registers_for::<T, S>(2 * planes.len()));
        let cells = &mut cells.cast_mut::<T::Register<S>>()[..streams.len() * registers * area];
        let mut batches = 0;
        let fetch = |block: &Block<'_>, sample: usize| {
            for parts in streams {
                parts[block.part].prefetch(block.start_in_part + sample);
            }
        };
        while batches < BATCHES_PER_SUM && batch.advance(blocks, cursor, fetch) {
            batch.read_values(streams);
            batch.locate(simd, (plan, polynomials), (planes.start, registers), taps);
            let mut footprints = Footprints::new(simd, batch, taps, registers);
            let moves = footprints.cell.iter().zip(&footprints.cell[1..]).filter(|(a, b)| a != b).count();
            for (index, cells) in cells.chunks_exact_mut(area).enumerate() {
                footprints.register = index / streams.len();
                let values = &batch.values[index % streams.len()];
                if 3 * moves < 2 * batch.len {
                    unrolled!(add_in_groups(&footprints, values, cells; plan.uv.width));
                } else {
                    unrolled!(add(&footprints, values, cells; plan.uv.width));
                }
            }
            batches += 1;
        }
    }
}

impl<T: Real> Vectorised for Interpolate<'_, '_, T> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(Visit { samples: Samples { plan, polynomials, blocks }, cursor, planes, workspace }, output) = self;
        let Workspace { batch, taps, cells, .. } = workspace;
        let (area, registers) = (plan.side().pow(2), registers_for::<T, S>(2 * planes.len()));
        let cells = &cells.cast::<T::Register<S>>()[..registers * area];
        let number = |bits: &AtomicU64| f64::from_bits(bits.load(Ordering::Relaxed));
        let mut earlier = [[0.0; 2]; BATCH];
        while batch.advance(blocks, cursor, |block, sample| prefetch(output, block.start + sample)) {
            for (earlier, &index) in earlier.iter_mut().zip(&batch.index[..batch.len]) {
                *earlier = [number(&output[index][0]), number(&output[index][1])];
            }
            batch.locate(simd, (plan, polynomials), (planes.start, registers), taps);
            let mut values = [Complex::default(); BATCH];
            let mut footprints = Footprints::new(simd, batch, taps, registers);
            for (register, cells) in cells.chunks_exact(area).enumerate() {
                footprints.register = register;
                unrolled!(sum(&footprints, &mut values, cells; plan.uv.width));
            }
            for (slot, &index) in batch.index[..batch.len].iter().enumerate() {
                let (value, [re, im]) = (values[slot], earlier[slot]);
                output[index][0].store((re + value.re.wide()).to_bits(), Ordering::Relaxed);
                output[index][1].store((im + (value.im * batch.sign[slot]).wide()).to_bits(), Ordering::Relaxed);
            }
        }
    }
}
