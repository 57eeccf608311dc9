//! What a caller says about an axis or a colour bar.

/// An axis or a colour bar. Its range follows the data unless one is given.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) label: String,
    pub(crate) log: bool,
    pub(crate) low: Option<f64>,
    pub(crate) high: Option<f64>,
    pub(crate) ticks: Option<Vec<(f64, String)>>,
    pub(crate) numbered: bool,
}

impl Axis {
    /// A linear axis. The label should give the unit.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), log: false, low: None, high: None, ticks: None, numbered: true }
    }

    /// A logarithmic axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }

    /// Named categories at 0, 1, 2 and so on.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let ticks: Vec<_> = names.into_iter().enumerate().map(|(i, name)| (i as f64, name.into())).collect();
        Self::linear(label).range(-0.5, ticks.len() as f64 - 0.5).ticks(ticks)
    }

    /// Fixes both ends.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { low: Some(low), high: Some(high), ..self }
    }

    /// Fixes the lower end.
    pub fn from(self, low: f64) -> Self {
        Self { low: Some(low), ..self }
    }

    /// Puts these labelled ticks in place of the automatic ones.
    pub fn ticks(self, ticks: Vec<(f64, String)>) -> Self {
        Self { ticks: Some(ticks), ..self }
    }

    /// Keeps the ticks but drops the numbers and the label, for an axis that a neighbouring panel shares.
    pub fn shared(self) -> Self {
        Self { numbered: false, ..self }
    }
}
