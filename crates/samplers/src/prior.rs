//! Priors of single parameters, as maps from the unit interval.

use std::f64::consts::SQRT_2;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statrs::function::erf::{erfc, erfc_inv};

/// The prior of one parameter. As text it reads `uniform(0, 0.2)`, `log-uniform(1e-4, 0.5)`, `normal(0, 1)`,
/// `truncated-normal(0, 1, -4, 4)`, `periodic(0, 6.283)` or `fixed(3)`; a bare number is fixed too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prior {
    /// Flat between two bounds.
    Uniform {
        /// The lower bound.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// Flat in the logarithm between two positive bounds.
    LogUniform {
        /// The lower bound of the value itself, not of its logarithm.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// Gaussian. It reaches 8.2 standard deviations each way, where the unit interval runs out of digits.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
    /// Gaussian between two bounds, one on each side of the mean.
    TruncatedNormal {
        /// The mean before the tails are cut.
        mean: f64,
        /// The standard deviation before the tails are cut.
        sd: f64,
        /// The lower bound.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// Flat on a circle, such as a phase: `high` is the same point as `low`.
    Periodic {
        /// Where the circle is cut.
        low: f64,
        /// `low` plus the period.
        high: f64,
    },
    /// Not sampled. The likelihood and the samples still hold the value.
    Fixed(f64),
    /// Any distribution, given by its quantile function. It has no text form.
    Custom(Quantile),
}

/// The inverse of a cumulative distribution function, for [`Prior::custom`].
#[derive(Clone)]
pub struct Quantile(Arc<dyn Fn(f64) -> f64 + Send + Sync>);

impl fmt::Debug for Quantile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Quantile")
    }
}

impl PartialEq for Quantile {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A prior that is misspelt or describes no distribution.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{prior}` is not a usable prior: {cause}")]
pub struct PriorError {
    prior: String,
    cause: &'static str,
}

/// The closest that a unit coordinate comes to 0 or 1, so that unbounded priors stay finite.
pub(crate) const UNIT_MARGIN: f64 = f64::EPSILON / 2.0;

/// The quantile function of the standard normal distribution.
pub(crate) fn probit(unit: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * unit.clamp(UNIT_MARGIN, 1.0 - UNIT_MARGIN))
}

/// The inverse of [`probit`].
pub(crate) fn normal_cdf(deviate: f64) -> f64 {
    0.5 * erfc(-deviate / SQRT_2)
}

impl Prior {
    /// Flat on `low..high`.
    pub const fn uniform(low: f64, high: f64) -> Self {
        Self::Uniform { low, high }
    }

    /// Flat in the logarithm on `low..high`.
    pub const fn log_uniform(low: f64, high: f64) -> Self {
        Self::LogUniform { low, high }
    }

    /// Gaussian.
    pub const fn normal(mean: f64, sd: f64) -> Self {
        Self::Normal { mean, sd }
    }

    /// Gaussian on `low..high`.
    pub const fn truncated_normal(mean: f64, sd: f64, low: f64, high: f64) -> Self {
        Self::TruncatedNormal { mean, sd, low, high }
    }

    /// Flat on the circle `low..high`.
    pub const fn periodic(low: f64, high: f64) -> Self {
        Self::Periodic { low, high }
    }

    /// Held at `value`.
    pub const fn fixed(value: f64) -> Self {
        Self::Fixed(value)
    }

    /// The distribution whose quantile function is `quantile`. It is never called at exactly 0 or 1.
    pub fn custom(quantile: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::Custom(Quantile(Arc::new(quantile)))
    }

    /// Checks that this is a distribution. Parsing and [`sample`](crate::sample) both do so.
    pub fn validate(&self) -> Result<(), PriorError> {
        let cause = match *self {
            Self::Uniform { low, high } | Self::LogUniform { low, high } | Self::Periodic { low, high }
                if !(high - low).is_finite() =>
            {
                "the bounds must be finite"
            }
            Self::Uniform { low, high } | Self::LogUniform { low, high } | Self::Periodic { low, high }
                if low >= high =>
            {
                "the lower bound must be below the upper"
            }
            Self::LogUniform { low, .. } if low <= 0.0 => "the bounds are values, not logarithms, and must be positive",
            Self::Normal { mean, sd } | Self::TruncatedNormal { mean, sd, .. }
                if !(sd > 0.0 && (mean.abs() + 9.0 * sd).is_finite()) =>
            {
                "the mean must be finite, and the standard deviation finite and positive"
            }
            Self::TruncatedNormal { mean, low, high, .. }
                if !(low < high && (high - low).is_finite() && (low..=high).contains(&mean)) =>
            {
                "the bounds must be finite, and lie on either side of the mean"
            }
            Self::Fixed(value) if !value.is_finite() => "the value must be finite",
            Self::Custom(_) if ![0.0, 0.5, 1.0].iter().all(|&unit| self.quantile(unit).is_finite()) => {
                "the quantile function must be finite between 0 and 1"
            }
            _ => return Ok(()),
        };
        Err(PriorError { prior: self.to_string(), cause })
    }

    /// The value below which the share `unit` of the prior lies.
    pub fn quantile(&self, unit: f64) -> f64 {
        match *self {
            Self::Uniform { low, high } | Self::Periodic { low, high } => (low + unit * (high - low)).min(high),
            Self::LogUniform { low, high } => (low.ln() + unit * (high.ln() - low.ln())).exp().max(low).min(high),
            Self::Normal { mean, sd } => mean + sd * probit(unit),
            Self::TruncatedNormal { mean, sd, low, high } => {
                let [from, to] = [low, high].map(|bound| normal_cdf((bound - mean) / sd));
                (mean + sd * probit(from + unit * (to - from))).max(low).min(high)
            }
            Self::Fixed(value) => value,
            Self::Custom(Quantile(ref quantile)) => quantile(unit.clamp(UNIT_MARGIN, 1.0 - UNIT_MARGIN)),
        }
    }

    /// The share of the prior that lies below `value`: the inverse of [`quantile`](Self::quantile), by bisection.
    pub fn cdf(&self, value: f64) -> f64 {
        let halve = |(low, high): (f64, f64), _| {
            let middle = 0.5 * (low + high);
            if self.quantile(middle) <= value { (middle, high) } else { (low, middle) }
        };
        (0..64).fold((0.0, 1.0), halve).0
    }

    /// The lowest and highest value, for a prior that has them.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        match *self {
            Self::Uniform { low, high }
            | Self::LogUniform { low, high }
            | Self::Periodic { low, high }
            | Self::TruncatedNormal { low, high, .. } => Some((low, high)),
            Self::Fixed(value) => Some((value, value)),
            Self::Normal { .. } | Self::Custom(_) => None,
        }
    }

    /// Whether the parameter is held at one value.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Fixed(_))
    }
}

impl fmt::Display for Prior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `Debug` is the shortest form that reads back exactly, and switches to an exponent where that is shorter.
        let short = |value: f64| format!("{value:?}").trim_end_matches(".0").to_owned();
        match *self {
            Self::Uniform { low, high } => write!(f, "uniform({}, {})", short(low), short(high)),
            Self::LogUniform { low, high } => write!(f, "log-uniform({}, {})", short(low), short(high)),
            Self::Normal { mean, sd } => write!(f, "normal({}, {})", short(mean), short(sd)),
            Self::TruncatedNormal { mean, sd, low, high } => {
                write!(f, "truncated-normal({})", [mean, sd, low, high].map(short).join(", "))
            }
            Self::Periodic { low, high } => write!(f, "periodic({}, {})", short(low), short(high)),
            Self::Fixed(value) => write!(f, "fixed({})", short(value)),
            Self::Custom(_) => f.write_str("custom"),
        }
    }
}

impl FromStr for Prior {
    type Err = PriorError;

    fn from_str(text: &str) -> Result<Self, PriorError> {
        const FORMS: &str = "write uniform(LOW, HIGH), log-uniform(LOW, HIGH), normal(MEAN, SD), \
                             truncated-normal(MEAN, SD, LOW, HIGH), periodic(LOW, HIGH) or fixed(VALUE), \
                             with a point for decimals";
        if let Ok(value) = text.trim().parse() {
            return Self::fixed(value).validate().map(|()| Self::fixed(value));
        }
        let misspelt = || PriorError { prior: text.into(), cause: FORMS };
        let (kind, arguments) = text.trim().strip_suffix(')').and_then(|t| t.split_once('(')).ok_or_else(misspelt)?;
        let numbers: Result<Vec<f64>, _> = arguments.split(',').map(|number| number.trim().parse()).collect();
        let kind = kind.to_lowercase().replace(['-', '_', ' '], "");
        let prior = match (kind.as_str(), numbers.map_err(|_| misspelt())?.as_slice()) {
            ("uniform", &[low, high]) => Self::uniform(low, high),
            ("loguniform", &[low, high]) => Self::log_uniform(low, high),
            ("normal" | "gaussian", &[mean, sd]) => Self::normal(mean, sd),
            ("truncatednormal", &[mean, sd, low, high]) => Self::truncated_normal(mean, sd, low, high),
            ("periodic", &[low, high]) => Self::periodic(low, high),
            ("fixed", &[value]) => Self::fixed(value),
            _ => return Err(misspelt()),
        };
        prior.validate().map(|()| prior)
    }
}

impl Serialize for Prior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Prior {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a prior is a number, or text such as \"uniform(0, 1)\"")]
        enum Written {
            Text(String),
            Number(f64),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Text(text) => text,
            Written::Number(value) => value.to_string(),
        };
        text.parse().map_err(serde::de::Error::custom)
    }
}
