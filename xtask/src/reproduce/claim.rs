//! A paper's claim, our measurement of it, and the rule that turns the two into a verdict.

use spinflip::terminal::{significant, with_error};
use statrs::statistics::Statistics;

/// Two values agree within this many of their combined standard deviations.
const SIGMAS: f64 = 3.0;
/// A value that a paper gives without an error is allowed at least this share of itself.
const SHARE: f64 = 0.1;

/// What a paper's "in most cases" is taken to mean, in per cent.
pub const MOST: Stated = Stated::Above(50.0);
/// Its "in many cases".
pub const MANY: Stated = Stated::AtLeast(25.0);
/// Its "almost all": 7 bins of 8.
pub const ALMOST_ALL: Stated = Stated::AtLeast(85.0);

/// Our value and its standard deviation, which is 0 for an exact one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub sd: f64,
}

impl Estimate {
    pub fn new(value: f64, sd: f64) -> Self {
        Self { value, sd }
    }

    pub fn exact(value: f64) -> Self {
        Self::new(value, 0.0)
    }

    /// The mean and the scatter of draws, to set beside a paper's single draw.
    pub fn of_draws(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        Self::new((&values).mean(), (&values).std_dev())
    }

    /// The mean and its standard error.
    pub fn mean(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        Self::new((&values).mean(), (&values).std_dev() / (values.len() as f64).sqrt())
    }

    /// The share of outcomes that are true, and its standard error, in per cent.
    pub fn percent(outcomes: impl Iterator<Item = bool>) -> Self {
        Self::mean(outcomes.map(|outcome| 100.0 * f64::from(outcome)))
    }

    pub fn times(self, factor: f64) -> Self {
        Self::new(self.value * factor, self.sd * factor.abs())
    }

    /// The difference from an independent estimate.
    pub fn minus(self, other: Self) -> Self {
        Self::new(self.value - other.value, self.sd.hypot(other.sd))
    }

    /// The ratio to an independent estimate.
    pub fn over(self, other: Self) -> Self {
        let ratio = self.value / other.value;
        Self::new(ratio, self.sd.hypot(ratio * other.sd) / other.value.abs())
    }

    pub fn text(self) -> String {
        let text = match self {
            Self { value, sd } if sd > 0.0 => with_error(value, sd),
            Self { value, .. } if value.fract() == 0.0 => value.to_string(),
            Self { value, .. } => significant(value, 3),
        };
        with_minus_signs(&text)
    }
}

/// What a paper states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stated {
    /// A value and its error.
    Measured(f64, f64),
    /// A value with no error.
    About(f64),
    /// A value and its error, in coordinates that are the paper's own.
    Incomparable(f64, f64),
    Above(f64),
    AtLeast(f64),
    Below(f64),
}

impl Stated {
    pub fn text(self) -> String {
        with_minus_signs(&match self {
            Self::About(value) | Self::Measured(value, 0.0) => value.to_string(),
            Self::Measured(value, sd) | Self::Incomparable(value, sd) => format!("{value} ± {sd}"),
            Self::Above(bound) => format!("> {bound}"),
            Self::AtLeast(bound) => format!("≥ {bound}"),
            Self::Below(bound) => format!("< {bound}"),
        })
    }
}

fn with_minus_signs(text: &str) -> String {
    text.replace('-', "−")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Differs,
    /// The two agree, but our error is too wide for that to mean anything.
    Uncertain,
    Incomparable,
    /// The two agree because we chose the input so.
    Input,
}

impl Verdict {
    pub fn text(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Differs => "not reproduced",
            Self::Uncertain => "too uncertain to test",
            Self::Incomparable => "not comparable",
            Self::Input => "an input",
        }
    }
}

/// One row of the scoreboard.
#[derive(Clone, Debug)]
pub struct Claim {
    pub text: String,
    pub stated: Stated,
    pub ours: Estimate,
    known_cause: Option<&'static str>,
    is_input: bool,
}

impl Claim {
    pub fn new(text: impl Into<String>, stated: Stated, ours: Estimate) -> Self {
        Self { text: text.into(), stated, ours, known_cause: None, is_input: false }
    }

    /// Says why the claim fails, where it does. The verdict does not depend on this.
    pub fn because(self, cause: &'static str) -> Self {
        Self { known_cause: Some(cause), ..self }
    }

    /// Marks a value that our inputs were chosen to give, so that it cannot count as reproduced.
    pub fn input(self) -> Self {
        Self { is_input: true, ..self }
    }

    /// Whether the tolerance would admit zero, because of our error and not the paper's.
    fn is_uncertain(&self) -> bool {
        let is_wide =
            |value: f64, sd: f64| value != 0.0 && SIGMAS * self.ours.sd > value.abs() && self.ours.sd > 2.0 * sd;
        match self.stated {
            Stated::Measured(value, sd) => is_wide(value, sd),
            Stated::About(value) => is_wide(value, 0.0),
            _ => false,
        }
    }

    /// How far our value may lie from the paper's. A bound has no allowance.
    pub fn tolerance(&self) -> Option<f64> {
        match self.stated {
            Stated::Measured(_, sd) => Some(SIGMAS * sd.hypot(self.ours.sd)),
            Stated::About(value) => Some((SIGMAS * self.ours.sd).max(SHARE * value.abs())),
            _ => None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let ours = self.ours.value;
        let holds = match self.stated {
            Stated::Incomparable(..) => return Verdict::Incomparable,
            Stated::Measured(value, _) | Stated::About(value) => {
                self.tolerance().is_some_and(|tolerance| (ours - value).abs() <= tolerance)
            }
            Stated::Above(bound) => ours > bound,
            Stated::AtLeast(bound) => ours >= bound,
            Stated::Below(bound) => ours < bound,
        };
        match holds {
            false => Verdict::Differs,
            true if self.is_input => Verdict::Input,
            true if self.is_uncertain() => Verdict::Uncertain,
            true => Verdict::Holds,
        }
    }

    /// Why the claim does not hold, if it does not and that is known.
    pub fn cause(&self) -> Option<&'static str> {
        let is_measured = self.ours.value.is_finite();
        self.known_cause.filter(|_| is_measured && matches!(self.verdict(), Verdict::Differs | Verdict::Incomparable))
    }

    pub fn is_unexplained(&self) -> bool {
        self.verdict() == Verdict::Differs && self.cause().is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_turns_at_its_stated_tolerance() {
        let holds = |stated, value, sd| Claim::new("", stated, Estimate::new(value, sd)).verdict() == Verdict::Holds;
        assert!(holds(Stated::Measured(10.0, 3.0), 24.9, 4.0) && !holds(Stated::Measured(10.0, 3.0), 25.1, 4.0));
        assert!(holds(Stated::About(-10.0), -10.9, 0.1) && !holds(Stated::About(-10.0), -11.1, 0.1));
        assert!(holds(Stated::About(10.0), 15.9, 2.0) && !holds(Stated::About(10.0), 16.1, 2.0));
        assert!(holds(Stated::AtLeast(1.0), 1.0, 0.0) && !holds(Stated::Above(1.0), 1.0, 9.0));
        assert!(holds(Stated::Below(1.0), 0.9, 0.0) && !holds(Stated::Below(1.0), f64::NAN, 0.0));
    }

    #[test]
    fn agreement_through_a_wide_error_or_by_construction_does_not_count() {
        let claim = |sd| Claim::new("", Stated::About(10.0), Estimate::new(10.5, sd));
        let verdicts = [claim(3.3), claim(3.4), claim(0.0).input()].map(|claim| claim.verdict());
        assert_eq!(verdicts, [Verdict::Holds, Verdict::Uncertain, Verdict::Input]);
    }

    #[test]
    fn a_cause_changes_no_verdict() {
        let claim = |value| Claim::new("", Stated::Above(0.0), Estimate::exact(value));
        assert!(claim(-1.0).is_unexplained() && !claim(-1.0).because("why").is_unexplained());
        assert!(claim(f64::NAN).because("why").is_unexplained());
        assert_eq!((claim(-1.0).because("why").verdict(), claim(1.0).because("why").cause()), (Verdict::Differs, None));
    }
}
