//! Unnormalised transforms of row-major arrays, with exp(−2πi jk/n) forward, on rayon's current pool.

use std::sync::Arc;

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

/// Lines gathered at once from a strided axis: whole cache lines of each row, and a tile that stays in cache.
const TILE_LINES: usize = 16;
/// Elements below which a piece of work is not worth handing to another thread.
const TASK_ELEMENTS: usize = 1 << 14;
/// Such pieces that a thread takes at once. More would leave the others waiting for its last ones.
const MOST_TASKS_AT_ONCE: usize = 16;

type ComplexPlans<T> = [Arc<dyn Fft<T>>; 2];
type RealPlans<T> = (Arc<dyn RealToComplex<T>>, Arc<dyn ComplexToReal<T>>);

/// `f32` or `f64`.
// Planning goes through this trait so that the FFT algorithms are compiled here, and not in each user's crate.
pub trait Float: FftNum + Default + Into<f64> {
    /// The nearest value to `value`.
    fn nearest(value: f64) -> Self;
    #[doc(hidden)]
    fn plan_complex(len: usize) -> ComplexPlans<Self>;
    #[doc(hidden)]
    fn plan_real(len: usize) -> RealPlans<Self>;
}

macro_rules! impl_float {
    ($float:ty) => {
        impl Float for $float {
            #[inline]
            fn nearest(value: f64) -> Self {
                value as $float
            }

            #[inline(never)]
            fn plan_complex(len: usize) -> ComplexPlans<Self> {
                let mut planner = FftPlanner::new();
                [planner.plan_fft_forward(len), planner.plan_fft_inverse(len)]
            }

            #[inline(never)]
            fn plan_real(len: usize) -> RealPlans<Self> {
                let mut planner = RealFftPlanner::new();
                (planner.plan_fft_forward(len), planner.plan_fft_inverse(len))
            }
        }
    };
}
impl_float!(f32);
impl_float!(f64);

/// A planned complex transform, done in place. Forward then inverse multiplies by the number of points transformed.
#[derive(Clone)]
pub struct ComplexFft<T> {
    len: usize,
    /// For each transformed axis, its stride and its forward and inverse plans.
    axes: Vec<(usize, ComplexPlans<T>)>,
}

impl<T: Float> ComplexFft<T> {
    /// The transform over every axis of `shape`.
    pub fn new(shape: &[usize]) -> Self {
        Self::over_axes(shape, 0..shape.len())
    }

    /// The transform over some axes of `shape`, such as the frequency axis of a cube, or each of its images.
    ///
    /// # Panics
    /// If an axis is not one of `shape`.
    pub fn over_axes(shape: &[usize], axes: impl IntoIterator<Item = usize>) -> Self {
        let plan = |axis: usize| (shape[axis + 1..].iter().product(), T::plan_complex(shape[axis]));
        Self { len: shape.iter().product(), axes: axes.into_iter().map(plan).collect() }
    }

    /// Transforms with exp(−2πi jk/n).
    ///
    /// # Panics
    /// If `data` does not fill the planned shape.
    pub fn forward(&self, data: &mut [Complex<T>]) {
        self.transform(data, FftDirection::Forward);
    }

    /// Transforms with exp(+2πi jk/n).
    ///
    /// # Panics
    /// If `data` does not fill the planned shape.
    pub fn inverse(&self, data: &mut [Complex<T>]) {
        self.transform(data, FftDirection::Inverse);
    }

    fn transform(&self, data: &mut [Complex<T>], direction: FftDirection) {
        assert_eq!(data.len(), self.len, "the data do not fill the planned shape");
        for (stride, plans) in self.axes.iter().rev() {
            let plan = &*plans[usize::from(direction == FftDirection::Inverse)];
            if data.is_empty() || plan.len() == 1 {
                continue;
            }
            if *stride == 1 { transform_rows(plan, data) } else { transform_columns(plan, data, *stride) }
        }
    }
}

/// A planned transform between a real array and the half of its spectrum with the last index in 0..=n/2.
#[derive(Clone)]
pub struct RealFft<T> {
    rows: RealPlans<T>,
    leading: ComplexFft<T>,
    real_len: usize,
}

impl<T: Float> RealFft<T> {
    /// The transform over every axis of the real array's `shape`.
    ///
    /// # Panics
    /// If `shape` holds no point.
    pub fn new(shape: &[usize]) -> Self {
        let real_len = shape.iter().product();
        assert!(!shape.is_empty() && real_len > 0, "a real transform needs at least one point");
        let last = shape.len() - 1;
        let half_shape = [&shape[..last], &[shape[last] / 2 + 1]].concat();
        Self { rows: T::plan_real(shape[last]), leading: ComplexFft::over_axes(&half_shape, 0..last), real_len }
    }

    /// The number of complex values in the half spectrum.
    pub fn spectrum_len(&self) -> usize {
        self.leading.len
    }

    /// Fills `spectrum` with the transform of `real`.
    ///
    /// # Panics
    /// If either slice does not fill its planned shape.
    pub fn forward(&self, real: &[T], spectrum: &mut [Complex<T>]) {
        assert_eq!((real.len(), spectrum.len()), (self.real_len, self.spectrum_len()), "wrong lengths for the plan");
        let plan = &*self.rows.0;
        real.par_chunks(plan.len())
            .zip(spectrum.par_chunks_mut(plan.complex_len()))
            .with_min_len(TASK_ELEMENTS.div_ceil(plan.len()))
            .for_each_init(
                || (plan.make_input_vec(), plan.make_scratch_vec()),
                |(copy, scratch), (row, out)| {
                    copy.copy_from_slice(row);
                    plan.process_with_scratch(copy, out, scratch).expect("the lengths were checked");
                },
            );
        self.leading.forward(spectrum);
    }

    /// Fills `real` with the inverse transform, and leaves rubbish in `spectrum`. As in numpy, the part of
    /// `spectrum` that no real array could have is ignored.
    ///
    /// # Panics
    /// If either slice does not fill its planned shape.
    pub fn inverse(&self, spectrum: &mut [Complex<T>], real: &mut [T]) {
        assert_eq!((real.len(), spectrum.len()), (self.real_len, self.spectrum_len()), "wrong lengths for the plan");
        self.leading.inverse(spectrum);
        let plan = &*self.rows.1;
        spectrum
            .par_chunks_mut(plan.complex_len())
            .zip(real.par_chunks_mut(plan.len()))
            .with_min_len(TASK_ELEMENTS.div_ceil(plan.len()))
            .for_each_init(
                || plan.make_scratch_vec(),
                |scratch, (row, out)| {
                    row[0].im = T::zero();
                    if plan.len().is_multiple_of(2) {
                        row[plan.len() / 2].im = T::zero();
                    }
                    plan.process_with_scratch(row, out, scratch).expect("the lengths were checked");
                },
            );
    }

    /// [`forward`](Self::forward) into a new vector.
    pub fn spectrum_of(&self, real: &[T]) -> Vec<Complex<T>> {
        // Fresh pages are slow to touch, so the threads share that too.
        let zeros = rayon::iter::repeat_n(Complex::default(), self.spectrum_len());
        let mut spectrum: Vec<_> = zeros.with_min_len(TASK_ELEMENTS).collect();
        self.forward(real, &mut spectrum);
        spectrum
    }

    /// [`inverse`](Self::inverse) into a new vector.
    pub fn field_of(&self, spectrum: &mut [Complex<T>]) -> Vec<T> {
        let mut real = vec![T::zero(); self.real_len];
        self.inverse(spectrum, &mut real);
        real
    }
}

fn transform_rows<T: Float>(plan: &dyn Fft<T>, data: &mut [Complex<T>]) {
    data.par_chunks_mut(TASK_ELEMENTS.next_multiple_of(plan.len())).for_each_init(
        || vec![Complex::default(); plan.get_inplace_scratch_len()],
        |scratch, rows| plan.process_with_scratch(rows, scratch),
    );
}

/// Transforms the columns of each `plan.len()` × `stride` matrix in `data`, a tile of columns at a time.
fn transform_columns<T: Float>(plan: &dyn Fft<T>, data: &mut [Complex<T>], stride: usize) {
    let len = plan.len();
    let strip_width = TASK_ELEMENTS.div_ceil(len).next_multiple_of(TILE_LINES);
    let mut strips = Vec::new();
    for matrix in data.chunks_mut(len * stride) {
        let mut rest = ArrayViewMut2::from_shape((len, stride), matrix).expect("the length was checked");
        while rest.ncols() > 0 {
            let width = strip_width.min(rest.ncols());
            let (strip, others) = rest.split_at(Axis(1), width);
            strips.push(strip);
            rest = others;
        }
    }
    let zeros = |count| vec![Complex::default(); count];
    let least_strips = TASK_ELEMENTS.div_ceil(len * stride);
    strips.into_par_iter().with_min_len(least_strips).with_max_len(MOST_TASKS_AT_ONCE * least_strips).for_each_init(
        || (zeros(TILE_LINES * len), zeros(plan.get_inplace_scratch_len())),
        |(tile, scratch), strip| {
            let width = strip.ncols();
            let mut rows: Vec<&mut [Complex<T>]> =
                strip.into_outer_iter_mut().map(|row| row.into_slice().expect("rows are contiguous")).collect();
            for first in (0..width).step_by(TILE_LINES) {
                let lines = &mut tile[..TILE_LINES.min(width - first) * len];
                exchange(&mut rows, first, lines, |in_row, in_line| *in_line = *in_row);
                plan.process_with_scratch(lines, scratch);
                exchange(&mut rows, first, lines, |in_row, in_line| *in_row = *in_line);
            }
        },
    );
}

/// Pairs element `first + c` of row r with element r of line c. Four rows go together, so that each visit to a line
/// touches neighbouring elements.
#[inline(always)]
fn exchange<C>(rows: &mut [&mut [C]], first: usize, lines: &mut [C], copy: impl Fn(&mut C, &mut C)) {
    let len = rows.len();
    let columns = first..first + lines.len() / len;
    let (fours, rest) = rows.as_chunks_mut::<4>();
    for (index, four) in fours.iter_mut().enumerate() {
        let [a, b, c, d] = four.each_mut().map(|row| &mut row[columns.clone()]);
        for (column, (((a, b), c), d)) in a.iter_mut().zip(b).zip(c).zip(d).enumerate() {
            let line = &mut lines[column * len + 4 * index..][..4];
            [a, b, c, d].into_iter().zip(line).for_each(|(in_row, in_line)| copy(in_row, in_line));
        }
    }
    for (row, index) in rest.iter_mut().zip(len - len % 4..) {
        for (column, in_row) in row[columns.clone()].iter_mut().enumerate() {
            copy(in_row, &mut lines[column * len + index]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use num_complex::Complex64;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn uneven(len: usize) -> Vec<f64> {
        (0..len).map(|i| ((i * i) as f64 * 0.37 + 1.0).sin()).collect()
    }

    /// The defining sum along one axis.
    fn direct(data: &[Complex64], shape: &[usize], axis: usize) -> Vec<Complex64> {
        let (n, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let value = |index: usize| {
            let k = index / stride % n;
            let term = |j| data[index - k * stride + j * stride] * Complex64::cis(-TAU * (j * k) as f64 / n as f64);
            (0..n).map(term).sum()
        };
        (0..data.len()).map(value).collect()
    }

    #[test]
    fn threads_do_not_change_a_large_single_precision_transform() {
        let shape = [40, 36, 50];
        let real: Vec<f32> = uneven(72_000).into_iter().map(f32::nearest).collect();
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let [one, three] = [1, 3].map(|threads| pool(threads).install(|| RealFft::new(&shape).spectrum_of(&real)));
        assert_eq!(one, three);
        let mut exact: Vec<Complex64> = real.iter().map(|&x| f64::from(x).into()).collect();
        exact = (0..3).fold(exact, |data, axis| direct(&data, &shape, axis));
        for (ours, exact) in one.iter().zip(exact.chunks(50).flat_map(|row| &row[..26])) {
            assert!((Complex64::new(ours.re.into(), ours.im.into()) - exact).norm() < 2e-3);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn one_axis_equals_the_direct_sum(shape in prop::collection::vec(1..20usize, 1..4), axis in 0..3usize) {
            let axis = axis % shape.len();
            let values = uneven(2 * shape.iter().product::<usize>());
            let mut data: Vec<_> = values.chunks(2).map(|pair| Complex64::new(pair[0], pair[1])).collect();
            let expected = direct(&data, &shape, axis);
            ComplexFft::over_axes(&shape, [axis]).forward(&mut data);
            prop_assert!(data.iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-10));
        }

        #[test]
        fn the_real_transform_is_half_the_complex_one_and_inverts(shape in prop::collection::vec(1..12usize, 1..5)) {
            let real = uneven(shape.iter().product());
            let mut full: Vec<Complex64> = real.iter().map(Into::into).collect();
            ComplexFft::new(&shape).forward(&mut full);
            let (fft, n) = (RealFft::new(&shape), shape[shape.len() - 1]);
            let mut half = fft.spectrum_of(&real);
            let kept = full.chunks(n).flat_map(|row| &row[..n / 2 + 1]);
            prop_assert!(half.iter().zip(kept).all(|(a, b)| (a - b).norm() < 1e-10));
            let back = fft.field_of(&mut half);
            prop_assert!(back.iter().zip(&real).all(|(a, b)| (a / real.len() as f64 - b).abs() < 1e-12));
        }
    }
}
