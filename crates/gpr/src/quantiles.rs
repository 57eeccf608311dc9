//! What the two spectra have in common.

/// A spectrum with a distribution in each bin. Each list has an entry for each bin, which is NaN if it holds no mode.
pub trait Quantiles {
    /// The mean of Δ².
    fn mean_mk2(&self) -> Vec<f64>;

    /// Its standard deviation.
    fn sd_mk2(&self) -> Vec<f64>;

    /// Its quantile at the probability with which a normal variate falls below this many sigma.
    fn at_sigma(&self, sigmas: f64) -> Vec<f64>;
}
