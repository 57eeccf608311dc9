//! Sines, cosines and exponentials with no branches, good to the rounding of an `f32`.

use std::f64::consts::{LN_2, PI};

use super::{LANES, Lanes, each};

const SIN_PI: [f32; 7] = taylor(PI, 1, 2);
const COS_PI: [f32; 7] = taylor(PI, 0, 2);
const EXP2_NEGATIVE: [f32; 8] = taylor(LN_2, 0, 1);

/// `scaleⁿ / n!` for `n = first, first + step, …`, with alternating signs.
const fn taylor<const N: usize>(scale: f64, first: usize, step: usize) -> [f32; N] {
    let (mut coefficients, mut term, mut n) = ([0.0; N], 1.0, 0);
    while n < first + step * N {
        if n % step == first {
            coefficients[n / step] = if (n / step).is_multiple_of(2) { term as f32 } else { -term as f32 };
        }
        n += 1;
        term *= scale / n as f64;
    }
    coefficients
}

#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    coefficients[..N - 1].iter().rev().fold(coefficients[N - 1], |sum, &coefficient| sum.mul_add(x, coefficient))
}

/// The real and imaginary parts of `amplitude · exp(iπx)`. Whole half turns are removed while `x` is still an `f64`.
#[inline(always)]
pub(crate) fn cis_pi(x: [f64; LANES], amplitude: f32) -> [Lanes; 2] {
    // Adding this rounds to an integer, whose parity is then the lowest bit.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let rest = each(|lane| (x[lane] - ((x[lane] + ROUNDER) - ROUNDER)) as f32);
    let signed = each(|lane| f32::from_bits(amplitude.to_bits() ^ (((x[lane] + ROUNDER).to_bits() as u32) << 31)));
    [
        Lanes(each(|lane| signed[lane] * polynomial(COS_PI, rest[lane] * rest[lane]))),
        Lanes(each(|lane| signed[lane] * rest[lane] * polynomial(SIN_PI, rest[lane] * rest[lane]))),
    ]
}

/// `2⁻ˣ` for `x ≥ 0`. It stops at 2⁻⁴⁰, so that no product becomes subnormal and slow.
#[inline(always)]
pub(crate) fn exp2_negative(x: f32) -> f32 {
    const ROUNDER: f32 = 1.5 * (1u32 << 23) as f32;
    let x = if x < 40.0 { x } else { 40.0 };
    let rounded = x + ROUNDER;
    let fraction = polynomial(EXP2_NEGATIVE, x - (rounded - ROUNDER));
    f32::from_bits(fraction.to_bits().wrapping_sub(rounded.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn phasors_are_exact_to_rounding_after_a_million_turns(start in -2e6..2e6) {
            let x = each(|lane| start + 0.13 * lane as f64);
            let [re, im] = cis_pi(x, 2.0);
            for (lane, x) in x.iter().enumerate() {
                let (sin, cos) = (PI * (x % 2.0)).sin_cos();
                prop_assert!((f64::from(re.0[lane]) / 2.0 - cos).hypot(f64::from(im.0[lane]) / 2.0 - sin) < 3e-7);
            }
        }

        #[test]
        fn exponentials_are_exact_to_rounding(x in 0f32..40.0) {
            prop_assert!((f64::from(exp2_negative(x)) * f64::from(x).exp2() - 1.0).abs() < 2e-7);
        }
    }
}
