//! Which quantity a column's heading names, and in what unit.

use crate::FormatError;
use crate::table::Table;

/// The names that a quantity goes by, and the factor from each of its units to ours. All are in [`key`] form.
pub(super) struct Quantity {
    pub names: &'static [&'static str],
    pub units: &'static [(&'static str, f64)],
}

const KELVIN: &[(&str, f64)] = &[("k", 1.0), ("kelvin", 1.0), ("mk", 1e-3)];

/// In MHz.
pub(super) const FREQUENCY: Quantity = Quantity {
    names: &["freq", "frequency", "frequencies", "freqs", "nu", "ν", "f"],
    units: &[("mhz", 1.0), ("hz", 1e-6), ("khz", 1e-3), ("ghz", 1e3)],
};
/// In kelvin.
pub(super) const TEMPERATURE: Quantity = Quantity {
    names: &[
        "temperature",
        "temp",
        "tsky",
        "tant",
        "tantenna",
        "ta",
        "tb",
        "tdata",
        "tobs",
        "skytemperature",
        "skytemp",
        "antennatemperature",
        "antennatemp",
        "brightnesstemperature",
        "spectrum",
        "template",
    ],
    units: KELVIN,
};
/// `T` is a temperature only beside a unit of temperature, since `t` is also a time.
pub(super) const T_WITH_UNIT: Quantity = Quantity { names: &["t"], units: KELVIN };
/// One standard deviation of the noise, in kelvin.
pub(super) const SIGMA: Quantity = Quantity {
    names: &["sigma", "σ", "error", "err", "uncertainty", "std", "stddev", "sd", "noise", "terr", "sigmat"],
    units: KELVIN,
};
/// In minutes.
pub(super) const ELAPSED: Quantity = Quantity {
    names: &["time", "times", "t", "elapsed", "elapsedtime", ""],
    units: &[
        ("min", 1.0),
        ("mins", 1.0),
        ("minute", 1.0),
        ("minutes", 1.0),
        ("s", 1.0 / 60.0),
        ("sec", 1.0 / 60.0),
        ("seconds", 1.0 / 60.0),
        ("h", 60.0),
        ("hr", 60.0),
        ("hrs", 60.0),
        ("hour", 60.0),
        ("hours", 60.0),
        ("d", 1440.0),
        ("day", 1440.0),
        ("days", 1440.0),
    ],
};
/// In hours.
pub(super) const LST: Quantity = Quantity {
    names: &["lst", "lsts", "timelst", "lsttime", "lmst", "siderealtime", "localsiderealtime"],
    units: &[
        ("h", 1.0),
        ("hr", 1.0),
        ("hrs", 1.0),
        ("hour", 1.0),
        ("hours", 1.0),
        ("hhmm", 1.0),
        ("hhmmss", 1.0),
        ("min", 1.0 / 60.0),
        ("deg", 1.0 / 15.0),
        ("degrees", 1.0 / 15.0),
        ("rad", 12.0 / std::f64::consts::PI),
    ],
};

/// A heading's letters and digits in lower case, without a prefix such as the `a:` of `a: Tsky [K]`.
pub(super) fn key(label: &str) -> String {
    let label = label.split_once(": ").map_or(label, |(_, rest)| rest);
    label.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A column, and the factor to our unit if its heading states one.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub column: usize,
    pub factor: Option<f64>,
}

impl Quantity {
    pub fn factor(&self, unit: &str) -> Option<f64> {
        let unit = key(unit);
        self.units.iter().find(|(name, _)| *name == unit).map(|&(_, factor)| factor)
    }

    /// If `label` names this quantity, the factor of the unit that it states, if any.
    pub fn read(&self, label: &str) -> Option<Option<f64>> {
        let key = key(label);
        self.names.iter().find_map(|name| match key.strip_prefix(name)? {
            "" => (!name.is_empty()).then_some(None),
            unit => self.factor(unit.strip_prefix("in").unwrap_or(unit)).map(Some),
        })
    }

    /// The one column of this quantity, among those not in `taken`.
    pub fn find(&self, table: &Table, taken: &[usize]) -> Result<Option<Found>, FormatError> {
        let columns = table.header().unwrap_or_default();
        let mut found: Option<Found> = None;
        for (column, heading) in columns.iter().enumerate().filter(|(column, _)| !taken.contains(column)) {
            let label = heading.label();
            let factor = match (self.read(label), self.read(heading.name())) {
                (Some(factor), _) => factor,
                // The name is ours, but what is in its brackets is not a unit of it, or is a second one.
                (None, Some(stated)) if heading.name().len() > 1 => {
                    let bracketed = heading.unit().and_then(|unit| self.factor(unit));
                    if stated.is_none() || stated != bracketed {
                        let units: Vec<_> = self.units.iter().map(|&(unit, _)| unit).collect();
                        let cause = format!("the heading `{label}` must give one unit of: {}", units.join(", "));
                        return Err(FormatError::invalid(table.path(), cause));
                    }
                    stated
                }
                _ => continue,
            };
            if let Some(first) = found.replace(Found { column, factor }) {
                let (first, name) = (columns[first.column].label(), self.names[0]);
                let cause = format!("the columns `{first}` and `{label}` could both be the {name}; rename one");
                return Err(FormatError::invalid(table.path(), cause));
            }
        }
        Ok(found)
    }
}

/// A number in our unit. Dividing, not multiplying by 1e-6, keeps 51,000,000 Hz at exactly 51 MHz.
pub(super) fn convert(value: f64, factor: f64) -> f64 {
    if factor < 1.0 { value / (1.0 / factor) } else { value * factor }
}
