//! A column's heading: its name, however spelt, and its unit.

use super::number::{self, DecimalMarks, Reading};

/// A heading such as `freq_mhz`, `Freq MHz` or `Frequency [MHz]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    label: String,
    name: String,
    unit: Option<String>,
}

impl Column {
    pub(crate) fn new(label: &str) -> Self {
        let bracketed = label.strip_suffix([']', ')']).and_then(|rest| rest.rsplit_once(['[', '(']));
        let (name, unit) = match bracketed {
            Some((name, unit)) => (name.trim(), Some(unit.trim().to_owned())),
            None => (label, None),
        };
        Self { label: label.into(), name: name.into(), unit }
    }

    /// The heading as written, with the entry of a units row after it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The heading without its bracketed unit.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit given in brackets or in a units row, as written. A suffix such as `_mhz` is part of the name.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// The name as a number, as in the header of a wide table.
    pub fn number(&self) -> Option<f64> {
        match number::read(&self.name, DecimalMarks::EITHER) {
            Reading::Number(value) if value.is_finite() => Some(value),
            _ => None,
        }
    }

    /// Whether the heading, with or without its unit, is `name` but for letter case, spaces and punctuation.
    pub fn is_called(&self, name: &str) -> bool {
        letters(name).eq(letters(&self.name)) || letters(name).eq(letters(&self.label))
    }
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}
