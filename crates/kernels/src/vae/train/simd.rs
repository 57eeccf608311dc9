//! Run-time choice of instructions. Training uses vectors of 256 bits everywhere, so that all machines add in the
//! same order, and a seed gives them the same weights.

use pulp::{Simd, f32x8};

/// Instruction sets with vectors of 256 bits.
pub(super) trait Simd256: Simd<f32s = f32x8> {}
impl<S: Simd<f32s = f32x8>> Simd256 for S {}

/// Evaluates `$body` with `$simd` bound to AVX2 where the machine has it, and otherwise to portable code.
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {
        'dispatch: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = pulp::x86::V3::try_new() {
                break 'dispatch $simd.vectorize($crate::lanes::once(
                    #[inline(always)]
                    || $body,
                ));
            }
            let $simd = pulp::Scalar256b;
            $body
        }
    };
}
pub(super) use with_simd;
