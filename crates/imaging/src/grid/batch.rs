//! A few of a tile's samples at a time, with their kernels' taps.

use num_complex::Complex;
use pulp::Simd;
use pulp::bytemuck::cast_slice;

use super::Stream;
use super::kernel::{Coefficients, MAX_WIDTH};
use super::plan::{Plan, TILE};
use super::real::{Aligned, REGISTER_BYTES, Real, split};
use super::sort::{Group, Sorted, folded};

/// The most samples in a [`Batch`].
pub(super) const BATCH: usize = 64;
/// The polynomials that are evaluated side by side, to hide the latency of each step.
const ABREAST: usize = 8;

/// The taps of a plan's kernels, as polynomials.
pub(super) struct Polynomials<T> {
    uv: Vec<Coefficients<T>>,
    w: Vec<Coefficients<T>>,
}

impl<T: Real> Polynomials<T> {
    pub fn new(plan: &Plan<'_>) -> Self {
        Self { uv: plan.uv.real_taps(), w: plan.w.complex_taps() }
    }
}

/// The samples of one tile and slab that are still to be read.
pub(super) struct Cursor<'a> {
    sorted: &'a Sorted<'a>,
    groups: &'a [Group],
    /// The runs of the first group that have been read.
    done: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(sorted: &'a Sorted<'a>, groups: &'a [Group]) -> Self {
        Self { sorted, groups, done: 0 }
    }

    pub fn is_finished(&self) -> bool {
        self.groups.is_empty()
    }
}

/// Up to [`BATCH`] samples.
pub(super) struct Batch<T> {
    pub len: usize,
    /// Each sample's index among all parts.
    pub index: [usize; BATCH],
    /// −1 where the sample was mirrored, and so is conjugated.
    pub sign: [T; BATCH],
    /// For each stream, the values after mirroring.
    pub values: Vec<[Complex<T>; BATCH]>,
    /// The cell of the first tap, within the tile and its margin.
    pub cell: [u32; BATCH],
    wavelengths: [[f64; BATCH]; 3],
    source: [(usize, usize); BATCH],
}

/// For each axis, the taps of a batch's samples, one sample after another.
pub(super) struct Taps<T>(pub [Aligned<T>; 3]);

impl<T: Real> Taps<T> {
    pub fn new() -> Self {
        Self([(); 3].map(|()| Aligned::new(BATCH * MAX_WIDTH * size_of::<Complex<T>>() / REGISTER_BYTES)))
    }
}

/// The registers that hold `reals` reals.
#[inline(always)]
pub(super) fn registers_for<T: Real, S: Simd>(reals: usize) -> usize {
    (reals * size_of::<T>()).div_ceil(size_of::<T::Register<S>>())
}

impl<T: Real> Batch<T> {
    pub fn new(streams: usize) -> Self {
        Self {
            len: 0,
            index: [0; BATCH],
            sign: [T::one(); BATCH],
            values: vec![[Complex::default(); BATCH]; streams],
            cell: [0; BATCH],
            wavelengths: [[0.0; BATCH]; 3],
            source: [(0, 0); BATCH],
        }
    }

    /// Reads the next samples' coordinates. False if there are none.
    pub fn advance(&mut self, cursor: &mut Cursor<'_>) -> bool {
        let mut len = 0;
        'groups: while let [group, later @ ..] = cursor.groups {
            let block = &cursor.sorted.blocks[group.block];
            for run in &block.runs[group.runs.start as usize + cursor.done..group.runs.end as usize] {
                if len + usize::from(run.count) > BATCH {
                    break 'groups;
                }
                let (row, channel) = (usize::from(run.row), run.channel as usize);
                let (per_hz, sign) = folded(block.uvw_m[row]);
                let first = row * block.freq_hz.len() + channel;
                for (sample, freq_hz) in (first..).zip(&block.freq_hz[channel..][..usize::from(run.count)]) {
                    let slot = len % BATCH;
                    (0..3).for_each(|axis| self.wavelengths[axis][slot] = per_hz[axis] * freq_hz);
                    self.sign[slot] = T::of(sign);
                    self.index[slot] = block.start + sample;
                    self.source[slot] = (block.part, block.start_in_part + sample);
                    len += 1;
                }
                cursor.done += 1;
            }
            (cursor.groups, cursor.done) = (later, 0);
        }
        self.len = len;
        len > 0
    }

    /// Reads the samples' values from `streams[stream][part]`.
    pub fn read_values(&mut self, streams: &[Vec<Stream<'_>>]) {
        for (values, parts) in self.values.iter_mut().zip(streams) {
            for ((value, &(part, sample)), &sign) in values.iter_mut().zip(&self.source[..self.len]).zip(&self.sign) {
                let (re, im) = match parts[part] {
                    Stream::Real(values) => (values[sample].into(), 0.0),
                    Stream::Single(values) => (values[sample].re.into(), values[sample].im.into()),
                    Stream::Double(values) => (values[sample].re, values[sample].im),
                };
                *value = Complex::new(T::of(re), T::of(im) * sign);
            }
        }
    }

    /// Finds each sample's cell and taps.
    #[inline(always)]
    pub fn locate<S: Simd>(&mut self, simd: S, plan: &Plan<'_>, polynomials: &Polynomials<T>, taps: &mut Taps<T>) {
        self.cell = [0; BATCH];
        let uv = (&polynomials.uv, registers_for::<T, S>(plan.uv.width));
        let w = (&polynomials.w, registers_for::<T, S>(2 * plan.w.width));
        for (axis, ((powers, registers), stride)) in [(uv, plan.side() as u32), (uv, 1), (w, 0)].into_iter().enumerate()
        {
            let mut offsets = [T::zero(); BATCH];
            for ((offset, cell), &wavelengths) in offsets.iter_mut().zip(&mut self.cell).zip(&self.wavelengths[axis]) {
                let (nearest, rest) = split(plan.position(axis, wavelengths));
                *offset = T::of(rest);
                *cell += nearest % TILE as u32 * stride;
            }
            let offsets = &offsets.as_chunks::<ABREAST>().0[..self.len.div_ceil(ABREAST)];
            for (offsets, taps) in
                offsets.iter().zip(taps.0[axis].registers::<S>().chunks_exact_mut(ABREAST * registers))
            {
                for register in 0..registers {
                    let mut sums = [cast_slice::<T, T::Register<S>>(&powers[0].0)[register]; ABREAST];
                    for power in &powers[1..] {
                        let coefficient = cast_slice::<T, T::Register<S>>(&power.0)[register];
                        for (sum, &offset) in sums.iter_mut().zip(offsets) {
                            *sum = T::times_plus(simd, *sum, T::splat(simd, offset), coefficient);
                        }
                    }
                    for (sample, &sum) in sums.iter().enumerate() {
                        taps[sample * registers + register] = sum;
                    }
                }
            }
        }
    }
}
