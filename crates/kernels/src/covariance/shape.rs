//! The correlation functions of the stationary kernels.

use std::f64::consts::{PI, TAU};

use spinflip_tasks::vectorised;

use super::matern::Mixture;
use crate::{Domain, ParamSpec, exp};

/// A correlation as a function of r, the lag over the length scale or period.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// exp(-r²/2), also called the radial basis function.
    SquaredExponential,
    /// The Matérn function of this order η, from 0.05 to 1000: 2^(1-η) x^η K_η(x) / Γ(η) with x = r √(2η).
    /// Order 1/2 is exp(-r); orders 1/2, 3/2 and 5/2 take their closed forms.
    Matern(f64),
    /// (1 + r²/(2 `power`))^(-`power`).
    RationalQuadratic,
    /// exp(-2 sin²(πr) / `smoothness`²).
    Periodic,
    /// cos(2πr).
    Cosine,
    /// 1 at zero lag and 0 elsewhere, with no length scale. Repeated points share their value, unlike noise.
    White,
    /// 1 at every lag, with no length scale: an offset, or a factor of a product.
    Constant,
}

impl Shape {
    pub(super) const MATERN_ORDERS: Domain = Domain { min: 0.05, max: 1000.0 };

    /// What the length scale is called, if there is one.
    pub(super) fn length_name(self) -> Option<&'static str> {
        match self {
            Self::Periodic | Self::Cosine => Some("period"),
            Self::White | Self::Constant => None,
            _ => Some("length"),
        }
    }

    /// The shape's own parameter, if it has one.
    pub(super) fn param(self) -> Option<ParamSpec> {
        match self {
            Self::RationalQuadratic => Some(ParamSpec::new("power", "", Domain::POSITIVE)),
            Self::Periodic => Some(ParamSpec::new("smoothness", "", Domain::POSITIVE)),
            _ => None,
        }
    }

    /// Writes `variance` times the correlation at r = `rate` times each lag. Lags and `rate` are not negative.
    /// `own` is the `power` or the `smoothness`; other shapes ignore it.
    pub fn fill(self, variance: f64, rate: f64, own: f64, lags: &[f64], out: &mut [f64]) {
        #[inline(always)]
        fn each(variance: f64, rate: f64, lags: &[f64], out: &mut [f64], correlation: impl Fn(f64) -> f64) {
            for (out, lag) in out.iter_mut().zip(lags) {
                // The cap keeps r² finite, so a vanishing length scale gives 0 and not NaN.
                *out = variance * correlation((rate * lag).min(1e150));
            }
        }
        vectorised(
            #[inline(always)]
            || match self {
                Self::SquaredExponential => each(variance, rate, lags, out, |r| exp(-0.5 * r * r)),
                Self::Matern(0.5) => each(variance, rate, lags, out, |r| exp(-r)),
                Self::Matern(1.5) => each(variance, rate * 3f64.sqrt(), lags, out, |x| (1.0 + x) * exp(-x)),
                Self::Matern(2.5) => {
                    each(variance, rate * 5f64.sqrt(), lags, out, |x| (1.0 + x + x * x / 3.0) * exp(-x));
                }
                Self::Matern(order) => fill_matern(order, variance, rate, lags, out),
                _ => each(variance, rate, lags, out, |r| self.correlation(r, own)),
            },
        );
    }

    fn correlation(self, r: f64, own: f64) -> f64 {
        match self {
            Self::SquaredExponential => exp(-0.5 * r * r),
            Self::Matern(_) => unreachable!("a Matérn kernel is summed over all its lags at once"),
            Self::RationalQuadratic => exp(-own * (0.5 * r * r / own).ln_1p()),
            Self::Periodic => exp(-2.0 * ((PI * r).sin() / own).powi(2)),
            Self::Cosine => (TAU * r).cos(),
            Self::White => f64::from(r == 0.0),
            Self::Constant => 1.0,
        }
    }

    /// The derivative of the correlation with respect to ln r.
    pub(super) fn by_ln_r(self, r: f64, own: f64) -> f64 {
        match self {
            Self::SquaredExponential => -r * r * self.correlation(r, own),
            Self::Matern(_) if r == 0.0 => 0.0,
            Self::Matern(order) => {
                let term = |(weight, rate): (f64, f64)| weight * rate * r * r * exp(-rate * r * r);
                -2.0 * Mixture::new(order, r).terms().map(term).sum::<f64>()
            }
            Self::RationalQuadratic => -r * r / (1.0 + 0.5 * r * r / own) * self.correlation(r, own),
            Self::Periodic => -TAU * r * (TAU * r).sin() / (own * own) * self.correlation(r, own),
            Self::Cosine => -TAU * r * (TAU * r).sin(),
            Self::White | Self::Constant => 0.0,
        }
    }

    /// The derivative of the correlation with respect to the shape's own parameter.
    pub(super) fn by_own(self, r: f64, own: f64) -> f64 {
        let of_logarithm = match self {
            Self::RationalQuadratic => {
                let excess = 0.5 * r * r / own;
                excess / (1.0 + excess) - excess.ln_1p()
            }
            Self::Periodic => 4.0 * (PI * r).sin().powi(2) / own.powi(3),
            _ => 0.0,
        };
        of_logarithm * self.correlation(r, own)
    }
}

#[inline(always)]
fn fill_matern(order: f64, variance: f64, rate: f64, lags: &[f64], out: &mut [f64]) {
    let least_lag = lags.iter().copied().filter(|&lag| lag > 0.0).fold(f64::INFINITY, f64::min);
    out.fill(0.0);
    for (weight, decay) in Mixture::new(order, rate * least_lag).terms() {
        for (out, lag) in out.iter_mut().zip(lags) {
            *out += weight * exp(-decay * (rate * lag) * (rate * lag));
        }
    }
    for (out, lag) in out.iter_mut().zip(lags) {
        *out = if rate * lag == 0.0 { variance } else { variance * *out };
    }
}
