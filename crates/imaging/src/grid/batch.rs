//! A few of a tile's samples at a time, with their kernels' taps.

use num_complex::Complex;
use pulp::Simd;
use pulp::bytemuck::cast_slice;

use super::Stream;
use super::kernel::{Coefficients, MAX_WIDTH};
use super::plan::{Plan, TILE};
use super::real::{Aligned, REGISTER_BYTES, Real, prefetch, split};
use super::sort::{Block, MAX_RUN, Run, folded};

/// The most samples in a [`Batch`].
pub(super) const BATCH: usize = 64;
/// The polynomials that are evaluated side by side, to hide the latency of each step.
const ABREAST: usize = 8;
/// Samples are asked for this many runs before they are read, since they lie all over the memory.
const RUNS_AHEAD: usize = 48;

/// The taps of a plan's kernels, as polynomials.
pub(super) struct Polynomials<T> {
    uv: Vec<Coefficients<T>>,
    /// Indexed `[shift, power]`: the widest register of taps that ends at tap `shift`. The last shift is past them all.
    w: Aligned<T>,
    w_powers: usize,
}

impl<T: Real> Polynomials<T> {
    pub fn new(plan: &Plan<'_>) -> Self {
        let powers = plan.w.complex_taps::<T>();
        let mut w = Aligned::new((plan.w.width + T::LAYER) * powers.len());
        for (index, register) in w.cast_mut::<Complex<T>>().chunks_exact_mut(T::LAYER).enumerate() {
            let taps = &cast_slice::<T, Complex<T>>(&powers[index % powers.len()].0)[..plan.w.width];
            for (back, lane) in register.iter_mut().rev().enumerate() {
                *lane = taps.get((index / powers.len()).wrapping_sub(back)).copied().unwrap_or_default();
            }
        }
        Self { uv: plan.uv.real_taps(), w, w_powers: powers.len() }
    }
}

/// The runs of a tile that are still to be read.
pub(super) struct Cursor<'a> {
    runs: &'a [Run],
    /// The last of them, whose samples have not been asked for.
    unfetched: &'a [Run],
}

impl<'a> Cursor<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        Self { runs, unfetched: runs }
    }

    pub fn is_finished(&self) -> bool {
        self.runs.is_empty()
    }

    /// Asks for the next runs' baselines, and has `fetch` ask for the values of some samples of their blocks.
    #[inline(always)]
    fn look_ahead(&mut self, blocks: &[Block<'_>], fetch: impl Fn(&Block<'_>, usize)) {
        let (near, far) = self.unfetched.split_at(self.unfetched.len() - self.runs.len().saturating_sub(RUNS_AHEAD));
        for run in near {
            let block = &blocks[run.block as usize];
            let row = (run.sample / block.freq_hz.len() as u32) as usize;
            prefetch(block.uvw_m.as_flattened(), 3 * row);
            prefetch(block.uvw_m.as_flattened(), 3 * row + 2);
            fetch(block, run.sample as usize);
            fetch(block, run.sample as usize + usize::from(run.count) - 1);
        }
        self.unfetched = far;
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
    /// Each sample's block, row and channel.
    places: [[u32; BATCH + MAX_RUN]; 3],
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

/// Horner's rule at each offset. `coefficient` is given a power's place, from the highest, and the offset's.
#[inline(always)]
fn evaluate<T: Real, S: Simd>(
    simd: S,
    offsets: &[T; ABREAST],
    powers: usize,
    coefficient: impl Fn(usize, usize) -> T::Register<S>,
) -> [T::Register<S>; ABREAST] {
    let mut sums = [coefficient(0, 0); ABREAST];
    for (sample, sum) in sums.iter_mut().enumerate() {
        *sum = coefficient(0, sample);
    }
    for power in 1..powers {
        for (sample, (sum, &offset)) in sums.iter_mut().zip(offsets).enumerate() {
            *sum = T::times_plus(simd, *sum, T::splat(simd, offset), coefficient(power, sample));
        }
    }
    sums
}

impl<T: Real> Batch<T> {
    pub fn new(streams: usize) -> Self {
        Self {
            len: 0,
            index: [0; BATCH],
            sign: [T::one(); BATCH],
            values: vec![[Complex::default(); BATCH]; streams],
            cell: [0; BATCH],
            places: [[0; BATCH + MAX_RUN]; 3],
            wavelengths: [[0.0; BATCH]; 3],
            source: [(0, 0); BATCH],
        }
    }

    /// Takes the first runs, and reads their samples' coordinates. False if there are none. `fetch` is told of samples
    /// whose values will soon be needed.
    #[inline(always)]
    pub fn advance(
        &mut self,
        blocks: &[Block<'_>],
        cursor: &mut Cursor<'_>,
        fetch: impl Fn(&Block<'_>, usize),
    ) -> bool {
        let (mut len, [in_block, in_row, in_channel]) = (0, &mut self.places);
        while let [run, later @ ..] = cursor.runs
            && len + usize::from(run.count) <= BATCH
        {
            let channels = blocks[run.block as usize].freq_hz.len() as u32;
            // Writing past the run's end saves a branch that cannot be predicted.
            in_block[len..][..MAX_RUN].fill(run.block);
            in_row[len..][..MAX_RUN].fill(run.sample / channels);
            for (step, channel) in in_channel[len..][..MAX_RUN].iter_mut().enumerate() {
                *channel = run.sample % channels + step as u32;
            }
            (cursor.runs, len) = (later, len + usize::from(run.count));
        }
        cursor.look_ahead(blocks, fetch);
        for slot in 0..len.min(BATCH) {
            let (block, row, channel) =
                (&blocks[in_block[slot] as usize], in_row[slot] as usize, in_channel[slot] as usize);
            let ((per_hz, sign), freq_hz) = (folded(block.uvw_m[row]), block.freq_hz[channel]);
            for (wavelengths, per_hz) in self.wavelengths.iter_mut().zip(per_hz) {
                wavelengths[slot] = per_hz * freq_hz;
            }
            let sample = row * block.freq_hz.len() + channel;
            self.sign[slot] = T::of(sign);
            self.index[slot] = block.start + sample;
            self.source[slot] = (block.part, block.start_in_part + sample);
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

    /// The nearest cells of some samples along an axis, and their offsets from those.
    #[inline(always)]
    fn nearest(&self, plan: &Plan<'_>, axis: usize, first: usize) -> ([u32; ABREAST], [T; ABREAST]) {
        let (mut cells, mut offsets) = ([0; ABREAST], [T::zero(); ABREAST]);
        for (sample, &wavelengths) in self.wavelengths[axis][first..][..ABREAST].iter().enumerate() {
            let (nearest, rest) = split(plan.position(axis, wavelengths));
            (cells[sample], offsets[sample]) = (nearest, T::of(rest));
        }
        (cells, offsets)
    }

    /// Finds each sample's cell and taps. Those along w fill `w_registers`, from the plane `first_plane` on.
    #[inline(always)]
    pub fn locate<S: Simd>(
        &mut self,
        simd: S,
        (plan, polynomials): (&Plan<'_>, &Polynomials<T>),
        (first_plane, w_registers): (usize, usize),
        taps: &mut Taps<T>,
    ) {
        let Polynomials { uv, w, w_powers } = polynomials;
        let registers = registers_for::<T, S>(plan.uv.width);
        self.cell = [0; BATCH];
        for (axis, stride) in [plan.side() as u32, 1].into_iter().enumerate() {
            let taps = taps.0[axis].cast_mut::<T::Register<S>>().chunks_exact_mut(ABREAST * registers);
            for (first, taps) in (0..self.len).step_by(ABREAST).zip(taps) {
                let (nearest, offsets) = self.nearest(plan, axis, first);
                for (cell, nearest) in self.cell[first..][..ABREAST].iter_mut().zip(nearest) {
                    *cell += nearest % TILE as u32 * stride;
                }
                for register in 0..registers {
                    let coefficient = |power: usize, _| cast_slice::<T, T::Register<S>>(&uv[power].0)[register];
                    for (sample, sum) in evaluate(simd, &offsets, uv.len(), coefficient).into_iter().enumerate() {
                        taps[sample * registers + register] = sum;
                    }
                }
            }
        }
        let (w, step) = (w.cast::<T::Register<S>>(), REGISTER_BYTES / size_of::<T::Register<S>>());
        let taps = taps.0[2].cast_mut::<T::Register<S>>().chunks_exact_mut(ABREAST * w_registers);
        for (first, taps) in (0..self.len).step_by(ABREAST).zip(taps) {
            let (slabs, offsets) = self.nearest(plan, 2, first);
            for register in 0..w_registers {
                let last_plane = first_plane + register * T::LAYER / step + T::LAYER - 1;
                let mut shifted = [&w[..w_powers * step]; ABREAST];
                for (powers, slab) in shifted.iter_mut().zip(slabs) {
                    let shift = last_plane.wrapping_sub(slab as usize).min(plan.w.width + T::LAYER - 1);
                    *powers = &w[shift * w_powers * step..][..w_powers * step];
                }
                let coefficient = |power: usize, sample: usize| shifted[sample][power * step];
                for (sample, sum) in evaluate(simd, &offsets, *w_powers, coefficient).into_iter().enumerate() {
                    taps[sample * w_registers + register] = sum;
                }
            }
        }
    }
}
