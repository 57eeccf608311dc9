//! The range of a field.

use spinflip_tasks::vectorised;

/// The least and the greatest of finite `values`.
pub(crate) fn extremes(values: &[f32]) -> [f32; 2] {
    // Flipping the magnitudes of negative numbers orders their bits as integers, whose comparisons are vectorised.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let range = vectorised(
        #[inline(always)]
        || {
            let mut range = [i32::MAX, i32::MIN];
            for value in values {
                let key = ordered(value.to_bits().cast_signed());
                range = [range[0].min(key), range[1].max(key)];
            }
            range
        },
    );
    range.map(|key| f32::from_bits(ordered(key).cast_unsigned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_signs_are_ordered() {
        assert_eq!(extremes(&[0.5, -3.0, 2.0, -0.25, 0.0]), [-3.0, 2.0]);
        assert_eq!(extremes(&[-0.5, -3.0, -2.0]), [-3.0, -0.5]);
    }
}
