//! Random streams that depend on what is computed, never on which thread computes it.

use rand::{Rng, SeedableRng};

/// The generator behind every stream. ChaCha gives the same numbers on every platform.
pub type Stream = rand::rngs::ChaCha8Rng;

/// The stream of task `index` in `stage`. Streams with different keys are independent.
pub fn stream(seed: u64, stage: &str, index: u64) -> Stream {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..24].copy_from_slice(&fnv1a(stage).to_le_bytes());
    let mut generator = Stream::from_seed(key);
    generator.set_stream(index);
    generator
}

/// A seed for a computation inside another, such as one fit of a sweep.
pub fn sub_seed(seed: u64, stage: &str, index: u64) -> u64 {
    stream(seed, stage, index).next_u64()
}

/// 128-bit FNV-1a. The standard library's hashers may change between releases, which would change results.
fn fnv1a(text: &str) -> u128 {
    const OFFSET: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    text.bytes().fold(OFFSET, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn every_part_of_the_key_matters() {
        let first = sub_seed(1, "noise", 0);
        assert_eq!(first, sub_seed(1, "noise", 0));
        for other in [sub_seed(2, "noise", 0), sub_seed(1, "gains", 0), sub_seed(1, "noise", 1)] {
            assert_ne!(first, other);
        }
    }

    #[test]
    fn neighbouring_streams_are_uncorrelated() {
        let count = 20_000;
        let draw = |index| stream(7, "noise", index).random::<f64>() - 0.5;
        let correlation = 12.0 * (0..count).map(|i| draw(i) * draw(i + 1)).sum::<f64>() / count as f64;
        assert!(correlation.abs() < 4.0 / (count as f64).sqrt(), "{correlation}");
    }
}
