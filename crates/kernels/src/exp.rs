//! An exponential without branches or calls, which the compiler can vectorise.

use std::f64::consts::LOG2_E;

use spinflip_tasks::vectorised;

/// e^x to within 2 units in the last place. Results under 1e-307 are 0.
///
/// A loop over this function vectorises when it runs inside `vectorised`.
/// It uses no fused operations, so every machine gives the same bits.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding 1.5 * 2^52 rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // ln 2 in two parts, of which the first times any exponent is exact.
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const LOWEST: f64 = -707.0;

    let clamped = x.clamp(LOWEST, 710.0);
    let shifted = clamped * LOG2_E + ROUNDER;
    let exponent = shifted - ROUNDER;
    let r = (clamped - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    // Taylor terms 2 to 13 for |r| < 0.35, in Estrin's order for a short chain of dependencies.
    let r2 = r * r;
    let r4 = r2 * r2;
    let low = (1.0 / 2.0 + r * (1.0 / 6.0)) + r2 * (1.0 / 24.0 + r * (1.0 / 120.0));
    let middle = (1.0 / 720.0 + r * (1.0 / 5040.0)) + r2 * (1.0 / 40_320.0 + r * (1.0 / 362_880.0));
    let high =
        (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0)) + r2 * (1.0 / 479_001_600.0 + r * (1.0 / 6_227_020_800.0));
    let mantissa = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
    // Half of the power of two, because 2^1024 has no representation.
    let half_power = f64::from_bits(shifted.to_bits().wrapping_add(1022) << 52);
    if x < LOWEST { 0.0 } else { 2.0 * mantissa * half_power }
}

/// Replaces each value by its [`exp`], with the widest vector instructions that this machine has.
pub fn exp_in_place(values: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || values.iter_mut().for_each(|value| *value = exp(*value)),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_standard_library() {
        let inputs: Vec<f64> = (0..100_001).map(|i| -706.9 + 1416.6 * f64::from(i) / 1e5).collect();
        let mut values = inputs.clone();
        exp_in_place(&mut values);
        for (x, value) in inputs.iter().zip(values) {
            assert!(value.to_bits().abs_diff(x.exp().to_bits()) <= 2, "exp({x}) = {value}");
        }
    }

    #[test]
    fn keeps_the_special_values() {
        let mut values = [0.0, -800.0, f64::NEG_INFINITY, 709.9, f64::INFINITY, f64::NAN];
        exp_in_place(&mut values);
        assert_eq!(values[..5], [1.0, 0.0, 0.0, f64::INFINITY, f64::INFINITY]);
        assert!(values[5].is_nan());
    }
}
