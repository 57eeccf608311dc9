//! Vectors of eight numbers, on whichever instructions the machine has.
//!
//! Every instruction set does the same operations in the same order, so all that have fused multiplication give
//! the same bits.

use pulp::Simd;

/// Numbers in a vector.
pub(crate) const LANES: usize = 8;

/// A vector in memory: one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Line(pub [f64; LANES]);

/// Arithmetic on vectors, for use inside [`with_lanes`].
pub(crate) trait Lanes: Copy {
    type Vector: Copy;
    /// How many registers one vector takes.
    const REGISTERS: usize;

    fn splat(self, value: f64) -> Self::Vector;
    fn load(self, values: &[f64; LANES]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> Line;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum + a * b`.
    fn add_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum - a * b`.
    fn sub_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
}

/// An instruction set in which `N` registers make a vector.
#[derive(Clone, Copy)]
pub(crate) struct Registers<S, const N: usize>(pub S);

/// Replaces each register of `$vector` by `$value`. A closure here would not be compiled with the caller's
/// instructions.
macro_rules! each_register {
    ($vector:expr, $index:ident => $value:expr) => {{
        let mut vector = $vector;
        for ($index, register) in vector.iter_mut().enumerate() {
            *register = $value;
        }
        vector
    }};
}

impl<S: Simd, const N: usize> Lanes for Registers<S, N> {
    type Vector = [S::f64s; N];
    const REGISTERS: usize = N;

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        [self.0.splat_f64s(value); N]
    }

    #[inline(always)]
    fn load(self, values: &[f64; LANES]) -> Self::Vector {
        each_register!(self.splat(0.0), i => S::as_simd_f64s(values).0[i])
    }

    #[inline(always)]
    fn store(self, vector: Self::Vector) -> Line {
        let mut line = Line::default();
        S::as_mut_simd_f64s(&mut line.0).0.copy_from_slice(&vector);
        line
    }

    #[inline(always)]
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        each_register!(a, i => self.0.mul_f64s(a[i], b[i]))
    }

    #[inline(always)]
    fn add_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        each_register!(sum, i => self.0.mul_add_e_f64s(a[i], b[i], sum[i]))
    }

    #[inline(always)]
    fn sub_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        each_register!(sum, i => self.0.negate_mul_add_e_f64s(a[i], b[i], sum[i]))
    }
}

/// Makes a closure `FnOnce` only. Any other kind is called through a shim, which keeps a large body out of the
/// function that enables the vector instructions, and makes it ten times slower.
#[inline(always)]
pub(crate) fn once<R, F: FnOnce() -> R>(work: F) -> F {
    work
}

/// Evaluates `$body` with `$lanes` bound to the best [`Lanes`] of this machine.
macro_rules! with_lanes {
    ($lanes:ident => $body:expr) => {
        'dispatch: {
            #[cfg(target_arch = "x86_64")]
            with_lanes!(@try 'dispatch, pulp::x86::V4, 1, $lanes => $body);
            #[cfg(target_arch = "x86_64")]
            with_lanes!(@try 'dispatch, pulp::x86::V3, 2, $lanes => $body);
            #[cfg(target_arch = "aarch64")]
            with_lanes!(@try 'dispatch, pulp::aarch64::Neon, 4, $lanes => $body);
            let $lanes = $crate::lanes::Registers::<_, 8>(pulp::Scalar);
            $body
        }
    };
    (@try $label:lifetime, $set:ty, $registers:literal, $lanes:ident => $body:expr) => {
        if let Some(simd) = <$set>::try_new() {
            let $lanes = $crate::lanes::Registers::<_, $registers>(simd);
            break $label simd.vectorize($crate::lanes::once(
                #[inline(always)]
                || $body,
            ));
        }
    };
}
pub(crate) use with_lanes;
