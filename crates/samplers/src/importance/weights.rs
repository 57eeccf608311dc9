//! What a set of importance weights says about itself.

use crate::points::normalise;

/// The shape k of a generalised Pareto distribution fitted to the largest weights, as in Vehtari et al. (2024), by the
/// estimator of Zhang and Stephens (2009). Weights have a variance if k < 1/2, and a usable mean if k < 0.7.
pub(super) fn pareto_k(weights: &[f64]) -> f64 {
    let mut sorted = weights.to_vec();
    let length = (weights.len() / 5).min(3 * weights.len().isqrt());
    let (_, &mut threshold, tail) = sorted.select_nth_unstable_by(weights.len() - length - 1, f64::total_cmp);
    let mut excess: Vec<f64> = tail.iter().map(|weight| weight - threshold).filter(|&excess| excess > 0.0).collect();
    excess.sort_unstable_by(f64::total_cmp);
    if excess.len() < 5 {
        // Either the weights are level at the top, or nearly all are zero.
        return if threshold > 0.0 { 0.0 } else { 1.0 };
    }
    let (count, grid) = (excess.len() as f64, 30 + excess.len().isqrt());
    let (quartile, largest) = (excess[excess.len() / 4], excess[excess.len() - 1]);
    let shape = |theta: f64| excess.iter().map(|x| (-theta * x).ln_1p()).sum::<f64>() / count;
    let thetas: Vec<f64> =
        (0..grid).map(|j| 1.0 / largest + (1.0 - (grid as f64 / (j as f64 + 0.5)).sqrt()) / (3.0 * quartile)).collect();
    let profile = |&theta: &f64| {
        let k = shape(theta);
        count * ((-theta / k).ln() - k - 1.0)
    };
    let (posterior, _) = normalise(&thetas.iter().map(profile).collect::<Vec<_>>());
    let k = shape(crate::geometry::dot(&thetas, &posterior));
    // Their weak prior, worth ten weights at k = 1/2.
    (count * k + 5.0) / (count + 10.0)
}

/// Caps weights that sum to 1 at √N times their mean (Ionides 2008), and scales them to sum to their effective number.
/// Sets of draws can then be pooled, each counting for what it is worth.
pub(crate) fn as_counts(weights: &[f64]) -> Vec<f64> {
    let cap = 1.0 / (weights.len() as f64).sqrt();
    let capped: Vec<f64> = weights.iter().map(|weight| weight.min(cap)).collect();
    let scale = capped.iter().sum::<f64>() / capped.iter().map(|w| w * w).sum::<f64>().max(f64::MIN_POSITIVE);
    capped.iter().map(|weight| weight * scale).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_index_of_a_pareto_distribution_is_recovered() {
        for k in [0.2, 0.5, 0.9] {
            let weights: Vec<f64> = (0..10_000).map(|i| ((f64::from(i) + 0.5) / 1e4).powf(-k)).collect();
            assert!((pareto_k(&weights) - k).abs() < 0.03, "{k}: {}", pareto_k(&weights));
        }
        assert_eq!(pareto_k(&[1.0; 100]), 0.0);
    }
}
