//! What a kernel declares about its parameters.

use std::fmt;

use crate::KernelError;

/// The closed interval of values that a number may take. It never holds NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
}

impl Domain {
    /// Any finite number.
    pub const REAL: Self = Self { min: f64::MIN, max: f64::MAX };
    /// Zero or more.
    pub const NON_NEGATIVE: Self = Self { min: 0.0, max: f64::MAX };
    /// More than zero.
    pub const POSITIVE: Self = Self { min: f64::MIN_POSITIVE, max: f64::MAX };

    /// Whether `value` lies in the domain.
    pub fn contains(self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    #[inline]
    pub(crate) fn check(self, value: f64, name: impl FnOnce() -> String) -> Result<(), KernelError> {
        if self.contains(value) { Ok(()) } else { Err(KernelError::OutOfDomain { name: name(), value, domain: self }) }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::REAL => formatter.write_str("finite"),
            Self::NON_NEGATIVE => formatter.write_str("finite and at least 0"),
            Self::POSITIVE => formatter.write_str("finite and above 0"),
            Self { min, max } => write!(formatter, "between {min} and {max}"),
        }
    }
}

/// One parameter of a covariance. Its value is kept outside the kernel, so sampling never rebuilds one.
#[derive(Clone, Debug, PartialEq)]
pub struct ParamSpec {
    /// The name within its kernel, such as `variance`.
    pub name: String,
    /// The named components that hold the kernel, outermost first and joined by dots; empty if there are none.
    pub component: String,
    /// The unit; empty for a pure number.
    pub unit: String,
    /// The values that it may take.
    pub domain: Domain,
}

impl ParamSpec {
    /// A parameter that belongs to no component yet.
    pub fn new(name: &str, unit: &str, domain: Domain) -> Self {
        Self { name: name.to_owned(), component: String::new(), unit: unit.to_owned(), domain }
    }

    /// The `variance` of a kernel, in the square of the data's unit.
    pub fn variance() -> Self {
        Self::new("variance", "data²", Domain::NON_NEGATIVE)
    }

    /// The name with its components, such as `mixing.theta_rad`.
    pub fn full_name(&self) -> String {
        if self.component.is_empty() { self.name.clone() } else { format!("{}.{}", self.component, self.name) }
    }
}
