//! Run-time choice of instructions. Training uses vectors of 256 bits everywhere, so that all machines add in the
//! same order, and a seed gives them the same weights.

use pulp::{Simd, f32x8};

/// Instruction sets with vectors of 256 bits.
pub(super) trait Simd256: Simd<f32s = f32x8> {
    /// The sum of each vector's lanes.
    fn lane_sums(self, vectors: [[f32x8; 4]; 2]) -> [[f32; 4]; 2];
}

impl Simd256 for pulp::Scalar256b {
    #[inline(always)]
    fn lane_sums(self, vectors: [[f32x8; 4]; 2]) -> [[f32; 4]; 2] {
        let sum = |f32x8(a, b, c, d, e, f, g, h)| ((a + e) + (b + f)) + ((c + g) + (d + h));
        vectors.map(|vectors| vectors.map(sum))
    }
}

#[cfg(target_arch = "x86_64")]
impl Simd256 for pulp::x86::V3 {
    #[inline(always)]
    fn lane_sums(self, [low, high]: [[f32x8; 4]; 2]) -> [[f32; 4]; 2] {
        let mut halves = [self.avx._mm256_setzero_ps(); 4];
        for (halves, (low, high)) in halves.iter_mut().zip(low.into_iter().zip(high)) {
            let (low, high) = (pulp::cast(low), pulp::cast(high));
            let crossed = self.avx._mm256_permute2f128_ps::<0x21>(low, high);
            *halves = self.avx._mm256_add_ps(self.avx._mm256_blend_ps::<0xf0>(low, high), crossed);
        }
        let [a, b, c, d] = halves;
        pulp::cast(self.avx._mm256_hadd_ps(self.avx._mm256_hadd_ps(a, b), self.avx._mm256_hadd_ps(c, d)))
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_adds_lanes_in_one_order() {
        let values: [f32; 64] = std::array::from_fn(|index| ((index * index) as f32).sin());
        let sums = with_simd!(simd => simd.lane_sums(pulp::cast(values)));
        assert_eq!(sums, pulp::Scalar256b.lane_sums(pulp::cast(values)));
        let mut pairs = sums.as_flattened().iter().zip(values.chunks(8));
        assert!(pairs.all(|(sum, lanes)| (sum - lanes.iter().sum::<f32>()).abs() < 1e-5));
    }
}
