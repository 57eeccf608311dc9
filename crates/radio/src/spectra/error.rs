//! Why spectra or a template are not valid.

use super::{FREQ_RANGE_MHZ, MAX_CELLS};

/// Spectra or a template that break a rule of their type.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SpectraError {
    /// An axis has no entries.
    #[error("there are no {0}")]
    Empty(&'static str),
    /// An axis repeats a value, runs backwards or is not finite.
    #[error("{axis} must be finite and increase, but entry {} is {value}", index + 1)]
    Unordered {
        /// `times` or `channels`.
        axis: &'static str,
        /// The position of the entry, from 0.
        index: usize,
        /// The entry.
        value: f64,
    },
    /// A frequency lies outside [`FREQ_RANGE_MHZ`], which nearly always means a wrong unit.
    #[error(
        "a frequency of {freq_mhz} MHz is outside {} to {} MHz{}",
        FREQ_RANGE_MHZ.start(), FREQ_RANGE_MHZ.end(), likely_unit(*freq_mhz)
    )]
    Frequency {
        /// The frequency.
        freq_mhz: f64,
    },
    /// The grid has more than [`MAX_CELLS`] cells.
    #[error("{times} times × {channels} channels is more than the limit of {MAX_CELLS} cells")]
    TooLarge {
        /// The number of times.
        times: usize,
        /// The number of channels.
        channels: usize,
    },
    /// An array does not have the grid's shape.
    #[error("the {what} are {} × {}, but the grid has {} times × {} channels", found.0, found.1, grid.0, grid.1)]
    Shape {
        /// The array.
        what: &'static str,
        /// Its shape.
        found: (usize, usize),
        /// The grid's shape.
        grid: (usize, usize),
    },
    /// An unflagged cell holds NaN or an infinity.
    #[error("the cell at {cell} holds {value} and is not flagged")]
    NotFinite {
        /// The cell's time and frequency.
        cell: String,
        /// What it holds.
        value: f64,
    },
    /// A weight is negative or not finite.
    #[error("the cell at {cell} has weight {weight}; weights must be finite and at least 0")]
    BadWeight {
        /// The cell's time and frequency.
        cell: String,
        /// Its weight.
        weight: f64,
    },
    /// No cell has a weight above 0.
    #[error("every cell is flagged or empty")]
    AllFlagged,
    /// A template's regions do not add up to a positive temperature in some cell.
    #[error("the template is {value} K at {cell}; it must be finite and above 0 in every cell")]
    BadTemplate {
        /// The cell's time and frequency.
        cell: String,
        /// The sum over regions.
        value: f64,
    },
    /// The spectral indices are not one finite number for each region.
    #[error("expected a finite spectral index for each of {regions} regions, found {found:?}")]
    Indices {
        /// The number of regions.
        regions: usize,
        /// The indices.
        found: Vec<f64>,
    },
    /// A template lacks a time or channel of the data.
    #[error("the template is on another grid: it has {template}, and nothing at the data's {missing}")]
    OtherGrid {
        /// The template's axis, in words.
        template: String,
        /// The first time or frequency that it lacks.
        missing: String,
    },
}

fn likely_unit(freq_mhz: f64) -> String {
    [("Hz", 1e-6), ("kHz", 1e-3), ("GHz", 1e3)]
        .into_iter()
        .find(|(_, to_mhz)| FREQ_RANGE_MHZ.contains(&(freq_mhz * to_mhz)))
        .map(|(unit, _)| format!("; the values look like {unit}"))
        .unwrap_or_default()
}
