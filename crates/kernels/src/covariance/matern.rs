//! The Matérn correlation of any order, as a mixture of squared exponentials.
//!
//! 2^(1-η) x^η K_η(x) / Γ(η), with x = r √(2η), is the mean of exp(-r²/2t) over a gamma distribution of t with
//! shape η and mean 1. The trapezoid rule in ln t is exact to rounding with some 60 terms. Unlike the Bessel
//! function, they vectorise and cannot overflow.

/// A term under exp(-this) is lost in rounding.
const NEGLIGIBLE: f64 = 40.0;

/// The terms (w, a) of Σ w exp(-a r²), for any r from `least_r` upwards.
pub(super) struct Mixture {
    order: f64,
    step: f64,
    /// The weight at t = 1, where it peaks.
    peak: f64,
    least_r: f64,
}

impl Mixture {
    pub fn new(order: f64, least_r: f64) -> Self {
        let mut mixture = Self { order, step: (16.0 + 2.5 * order).sqrt().recip(), peak: 1.0, least_r: 0.0 };
        mixture.peak = if order < 5.0 {
            mixture.step * (order * (order.ln() - 1.0)).exp() / libm::tgamma(order)
        } else {
            // The closed form loses digits here, and the tails are short.
            mixture.terms().map(|(weight, _)| weight).sum::<f64>().recip()
        };
        Self { least_r, ..mixture }
    }

    pub fn terms(&self) -> impl Iterator<Item = (f64, f64)> {
        let term = |node: i32| {
            let ln_t = self.step * f64::from(node);
            let t = ln_t.exp();
            let (fall, rate) = (self.order * (t - 1.0 - ln_t), 0.5 / t);
            let matters = fall < NEGLIGIBLE && (node >= 0 || rate * self.least_r.max(1e-150).powi(2) < NEGLIGIBLE);
            matters.then(|| (self.peak * (-fall).exp(), rate))
        };
        (0..).map_while(term).chain((1..).map(|node| -node).map_while(term))
    }
}
