//! The insertion-index test: new live points that are drawn correctly rank uniformly among the old.

/// The Kolmogorov-Smirnov test against a uniform distribution on 0..1, with Stephens' (1970) correction.
pub(super) fn uniformity_p_value(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let count = values.len() as f64;
    let gaps = values.iter().enumerate().map(|(i, value)| ((i as f64 + 0.5) / count - value).abs() + 0.5 / count);
    let scaled = gaps.fold(0.0, f64::max) * (count.sqrt() + 0.12 + 0.11 / count.sqrt().max(1.0));
    if scaled < 0.2 {
        return 1.0;
    }
    (1..=30)
        .map(|k: i32| -2.0 * (-1.0_f64).powi(k) * (-2.0 * (f64::from(k) * scaled).powi(2)).exp())
        .sum::<f64>()
        .min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_insertion_test_gives_the_tabulated_p_value() {
        // A largest gap of 1.358/√n is the 5% point.
        let squeezed = |by: f64| (0..10_000).map(|i| (1.0 - by) * f64::from(i + 1) / 1e4).collect();
        assert!((uniformity_p_value(squeezed(0.01358)) - 0.05).abs() < 0.002);
        assert!(uniformity_p_value(squeezed(0.0)) > 0.99 && uniformity_p_value(squeezed(0.1)) < 1e-20);
    }
}
