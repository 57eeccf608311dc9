//! One body of vector code for `f32` and `f64`, and for every instruction set.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::Complex;
use pulp::Simd;
use pulp::bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use rustfft::FftNum;
use rustfft::num_traits::NumAssign;

/// The bytes in the widest register.
pub(super) const REGISTER_BYTES: usize = 64;

/// Adding this rounds to an integer, which is then in the lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// The nearest integer to `x`, which must be from 0 to 2³², and `x` minus that.
#[inline(always)]
pub(super) fn split(x: f64) -> (u32, f64) {
    let rounded = x + ROUNDER;
    (rounded.to_bits() as u32, x - (rounded - ROUNDER))
}

/// The type that the grid is held in. A register holds reals, or half as many complex numbers.
pub(super) trait Real: FftNum + NumAssign + Pod + Default {
    type Register<S: Simd>: Pod;
    /// The terms in the series of a sine or cosine that reach this type's rounding.
    const SINE_TERMS: usize;
    /// The most planes in a layer: as many as fill the widest register.
    const LAYER: usize = REGISTER_BYTES / size_of::<Complex<Self>>();

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
    fn times<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    /// `a b + c`.
    fn times_plus<S: Simd>(
        simd: S,
        a: Self::Register<S>,
        b: Self::Register<S>,
        c: Self::Register<S>,
    ) -> Self::Register<S>;
    fn times_complex<S: Simd>(simd: S, a: Self::Register<S>, b: Complex<Self>) -> Self::Register<S>;
    /// `Σ a* b`.
    fn dot_complex<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Complex<Self>;
}

macro_rules! real {
    ($real:ty, $register:ident, $terms:expr, $splat:ident, $mul:ident, $mul_add:ident,
     $splat_complex:ident, $mul_complex:ident, $conj_mul:ident, $sum:ident) => {
        impl Real for $real {
            type Register<S: Simd> = S::$register;
            const SINE_TERMS: usize = $terms;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }
            #[inline(always)]
            fn times<S: Simd>(simd: S, a: S::$register, b: S::$register) -> S::$register {
                simd.$mul(a, b)
            }
            #[inline(always)]
            fn times_plus<S: Simd>(simd: S, a: S::$register, b: S::$register, c: S::$register) -> S::$register {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn times_complex<S: Simd>(simd: S, a: S::$register, b: Complex<Self>) -> S::$register {
                cast(simd.$mul_complex(cast(a), simd.$splat_complex(b)))
            }
            #[inline(always)]
            fn dot_complex<S: Simd>(simd: S, a: S::$register, b: S::$register) -> Complex<Self> {
                simd.$sum(simd.$conj_mul(cast(a), cast(b)))
            }
        }
    };
}

real!(f32, f32s, 7, splat_f32s, mul_f32s, mul_add_e_f32s, splat_c32s, mul_e_c32s, conj_mul_e_c32s, reduce_sum_c32s);
real!(f64, f64s, 11, splat_f64s, mul_f64s, mul_add_e_f64s, splat_c64s, mul_e_c64s, conj_mul_e_c64s, reduce_sum_c64s);

/// Work that is compiled once for each instruction set. `run` must be `#[inline(always)]` with all that it calls.
pub(super) trait Vectorised: Sized {
    fn run<S: Simd>(self, simd: S);

    /// Runs with this processor's widest registers.
    fn dispatch(self) {
        pulp::Arch::new().dispatch(Dispatched(self));
    }
}

struct Dispatched<V>(V);

impl<V: Vectorised> pulp::WithSimd for Dispatched<V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A register must hold at least one complex number.
        if const { size_of::<S::f64s>() < 16 } { self.0.run(pulp::Scalar128b) } else { self.0.run(simd) }
    }
}

/// The bytes in the registers that [`Vectorised`] work runs with.
pub(super) fn register_bytes() -> usize {
    struct Measure<'a>(&'a mut usize);

    impl Vectorised for Measure<'_> {
        fn run<S: Simd>(self, _: S) {
            *self.0 = size_of::<S::f64s>();
        }
    }
    let mut bytes = 0;
    Measure(&mut bytes).dispatch();
    bytes
}

/// Hints that an element will soon be read.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<E>(elements: &[E], index: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(elements.as_ptr().wrapping_add(index).cast());
    }
}

/// Zeros that start on a cache line.
pub(super) struct Aligned<T>(Vec<T>);

impl<T: Real> Aligned<T> {
    /// Room for `count` of the widest registers.
    pub fn new(count: usize) -> Self {
        Self(vec![T::zero(); (count + 1) * REGISTER_BYTES / size_of::<T>()])
    }

    #[inline(always)]
    fn range(&self) -> Range<usize> {
        let start = self.0.as_ptr().addr().wrapping_neg() % REGISTER_BYTES / size_of::<T>();
        start..start + self.0.len() - REGISTER_BYTES / size_of::<T>()
    }

    /// The contents as reals, complex numbers or registers.
    #[inline(always)]
    pub fn cast<E: Pod>(&self) -> &[E] {
        cast_slice(&self.0[self.range()])
    }

    #[inline(always)]
    pub fn cast_mut<E: Pod>(&mut self) -> &mut [E] {
        let range = self.range();
        cast_slice_mut(&mut self.0[range])
    }
}

/// `±πⁿ / n!` for `n = first, first + 2, …`
const fn sine_series(first: usize) -> [f64; 11] {
    let (mut series, mut index) = ([if first == 0 { 1.0 } else { PI }; 11], 1);
    while index < series.len() {
        let n = (first + 2 * index) as f64;
        series[index] = -series[index - 1] * PI * PI / (n * (n - 1.0));
        index += 1;
    }
    series
}

/// `exp(iπx)`, with no branches. Whole half turns are removed while `x` is still an `f64`.
#[inline(always)]
pub(super) fn cis_pi<T: Real>(x: f64) -> Complex<T> {
    const SERIES: [[f64; 11]; 2] = [sine_series(0), sine_series(1)];
    let (half_turns, rest) = split(x);
    let (rest, sign) = (T::of(rest), if half_turns & 1 == 0 { T::one() } else { -T::one() });
    let (mut cos, mut sin) = (T::of(SERIES[0][T::SINE_TERMS - 1]), T::of(SERIES[1][T::SINE_TERMS - 1]));
    for term in (0..T::SINE_TERMS - 1).rev() {
        cos = cos * (rest * rest) + T::of(SERIES[0][term]);
        sin = sin * (rest * rest) + T::of(SERIES[1][term]);
    }
    Complex::new(cos * sign, sin * rest * sign)
}
