//! Split R-hat and autocorrelation time, as in Vehtari et al. (2021).

use crate::geometry::column_sum;
use crate::points::moments;

/// How well one coordinate has mixed.
pub(super) struct Mixing {
    pub r_hat: f64,
    /// The integrated autocorrelation time, in samples.
    pub time: f64,
}

/// `chains` have one length, at least 4. There is no answer if no half of any chain ever changes.
pub(super) fn mixing(chains: &[Vec<f64>]) -> Option<Mixing> {
    let (length, origin) = (chains[0].len() / 2, chains[0][0]);
    let halves = chains.iter().flat_map(|chain| [&chain[..length], &chain[chain.len() - length..]]);
    let centre = |half: &[f64]| {
        let shift = half.iter().map(|value| value - half[0]).sum::<f64>() / length as f64;
        (half[0] - origin + shift, half.iter().map(|value| value - half[0] - shift).collect())
    };
    let (means, centred): (Vec<f64>, Vec<Vec<f64>>) = halves.map(centre).unzip();
    let (n, m) = (length as f64, means.len() as f64);
    let autocovariance = |lag: usize| {
        centred.iter().map(|half| column_sum(&half[..length - lag], &half[lag..], |a, b| a * b)).sum::<f64>() / (m * n)
    };

    let within = Some(autocovariance(0) * n / (n - 1.0)).filter(|&variance| variance > 0.0)?;
    let between = moments(&means, &vec![1.0; means.len()]).1 * m / (m - 1.0);
    let pooled = within * (n - 1.0) / n + between;
    let correlation = |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - autocovariance(lag)) / pooled };
    // Geyer's (1992) initial monotone sequence: sums of pairs are positive and falling until noise takes over.
    let pairs = (0..length / 2).map(|pair| correlation(2 * pair) + correlation(2 * pair + 1));
    let (sum, _) = pairs
        .take_while(|&pair| pair > 0.0)
        .fold((0.0, f64::INFINITY), |(sum, last), pair| (sum + pair.min(last), pair.min(last)));
    Some(Mixing { r_hat: (pooled / within).sqrt(), time: (2.0 * sum - 1.0).max(1.0) })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// A first-order autoregression, whose autocorrelation time is (1 + 0.8)/(1 − 0.8) = 9.
    fn chain(index: u64, offset: f64) -> Vec<f64> {
        let mut rng = spinflip_tasks::stream(1, "chain", index);
        let values = std::iter::successors(Some(0.0), |last| Some(0.8 * last + rng.random::<f64>() - 0.5));
        values.take(10_000).map(|value| value + offset).collect()
    }

    #[test]
    fn an_autoregression_has_its_known_time() {
        let found = mixing(&(0..8).map(|index| chain(index, 1e9)).collect::<Vec<_>>()).unwrap();
        assert!((found.time - 9.0).abs() < 1.0 && found.r_hat < 1.005, "{} {}", found.time, found.r_hat);
    }

    #[test]
    fn chains_in_different_places_fail_r_hat() {
        assert!(mixing(&[chain(0, 0.0), chain(1, 1.0)]).unwrap().r_hat > 1.3);
    }
}
