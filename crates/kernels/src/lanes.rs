//! Run-time choice of instructions, for code that is written for vectors of 256 bits.

use pulp::{Simd, f32x8, f64x4};

/// Instruction sets with vectors of 256 bits.
pub(crate) trait Lanes: Simd<f64s = f64x4, f32s = f32x8> {}
impl<S: Simd<f64s = f64x4, f32s = f32x8>> Lanes for S {}

/// Evaluates `$body` with `$simd` bound to AVX2 where the machine has it, and otherwise to portable code.
macro_rules! with_lanes {
    ($simd:ident => $body:expr) => {
        'dispatch: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = pulp::x86::V3::try_new() {
                break 'dispatch $simd.vectorize(
                    #[inline(always)]
                    || $body,
                );
            }
            let $simd = pulp::Scalar256b;
            $body
        }
    };
}
pub(crate) use with_lanes;
