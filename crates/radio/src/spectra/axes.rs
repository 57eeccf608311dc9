//! The time and frequency axes.

use std::ops::{Range, RangeInclusive};

use super::SpectraError;

/// The frequencies that spectra may have.
pub const FREQ_RANGE_MHZ: RangeInclusive<f64> = 1.0..=10_000.0;
/// The most cells that a grid may have.
pub const MAX_CELLS: usize = 50_000_000;
/// A pause longer than this ends a night.
const NIGHT_GAP_MIN: f64 = 240.0;

/// What the numbers of a time axis mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeKind {
    /// Minutes from any origin.
    Minutes,
    /// Local sidereal time in hours, unwrapped: 1 h on the next sidereal day is 25.
    Lst,
    /// UTC, as a modified Julian date.
    Mjd,
}

impl TimeKind {
    /// Minutes in one unit of the axis. For LST they are sidereal minutes.
    pub fn minutes_per_unit(self) -> f64 {
        match self {
            Self::Minutes => 1.0,
            Self::Lst => 60.0,
            Self::Mjd => 1440.0,
        }
    }

    /// A value of this kind with its unit, for messages.
    pub fn describe(self, value: f64) -> String {
        let rounded = (value * 1e6).round() / 1e6;
        match self {
            Self::Minutes => format!("{rounded} min"),
            Self::Lst => format!("LST {rounded} h"),
            Self::Mjd => format!("MJD {rounded}"),
        }
    }
}

/// Increasing times, evenly spaced or not, over one night or many.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeAxis {
    kind: TimeKind,
    values: Vec<f64>,
    minutes: Vec<f64>,
}

impl TimeAxis {
    /// An axis of finite, strictly increasing values in the unit of `kind`.
    pub fn new(kind: TimeKind, values: Vec<f64>) -> Result<Self, SpectraError> {
        check_increasing("times", &values)?;
        let origin = if kind == TimeKind::Minutes { 0.0 } else { values[0] };
        let minutes: Vec<f64> = values.iter().map(|value| (value - origin) * kind.minutes_per_unit()).collect();
        check_increasing("times", &minutes)?;
        Ok(Self { kind, values, minutes })
    }

    /// The axis of a single spectrum.
    pub fn single() -> Self {
        Self { kind: TimeKind::Minutes, values: vec![0.0], minutes: vec![0.0] }
    }

    /// What the values mean.
    pub fn kind(&self) -> TimeKind {
        self.kind
    }

    /// The times in the unit of [`kind`](Self::kind).
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The times in minutes, as kernels take them: as given for [`TimeKind::Minutes`], else since the first.
    pub fn minutes(&self) -> &[f64] {
        &self.minutes
    }

    /// Minutes from the first time to the last.
    pub fn span_min(&self) -> f64 {
        self.minutes[self.minutes.len() - 1] - self.minutes[0]
    }

    /// The runs of times that no pause of more than four hours interrupts.
    pub fn nights(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let runs = self.minutes.chunk_by(|earlier, later| later - earlier <= NIGHT_GAP_MIN);
        runs.map(|run| {
            end += run.len();
            end - run.len()..end
        })
        .collect()
    }
}

/// The times and channels that spectra and their template share.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    times: TimeAxis,
    freq_mhz: Vec<f64>,
}

impl Grid {
    /// A grid whose channels increase strictly and lie in [`FREQ_RANGE_MHZ`].
    pub fn new(times: TimeAxis, freq_mhz: Vec<f64>) -> Result<Self, SpectraError> {
        check_increasing("channels", &freq_mhz)?;
        freq_mhz.iter().try_for_each(|&freq| Self::check_frequency(freq))?;
        Self::check_size(times.values.len(), freq_mhz.len())?;
        Ok(Self { times, freq_mhz })
    }

    /// Refuses a frequency outside [`FREQ_RANGE_MHZ`].
    pub fn check_frequency(freq_mhz: f64) -> Result<(), SpectraError> {
        if FREQ_RANGE_MHZ.contains(&freq_mhz) { Ok(()) } else { Err(SpectraError::Frequency { freq_mhz }) }
    }

    /// Refuses more than [`MAX_CELLS`] cells, before anything is allocated.
    pub fn check_size(times: usize, channels: usize) -> Result<(), SpectraError> {
        let fits = times.max(1).saturating_mul(channels.max(1)) <= MAX_CELLS;
        if fits { Ok(()) } else { Err(SpectraError::TooLarge { times, channels }) }
    }

    /// The time axis.
    pub fn times(&self) -> &TimeAxis {
        &self.times
    }

    /// Channel centres, increasing.
    pub fn freq_mhz(&self) -> &[f64] {
        &self.freq_mhz
    }

    /// The numbers of times and of channels.
    pub fn shape(&self) -> (usize, usize) {
        (self.times.values.len(), self.freq_mhz.len())
    }

    /// The time and frequency of the cell `(time, channel)`, for messages.
    pub fn describe_cell(&self, (time, channel): (usize, usize)) -> String {
        format!("{}, {} MHz", self.times.kind.describe(self.times.values[time]), self.freq_mhz[channel])
    }

    pub(super) fn select(&self, times: &[usize], channels: &[usize]) -> Result<Self, SpectraError> {
        let pick = |values: &[f64], indices: &[usize]| indices.iter().map(|&index| values[index]).collect();
        Self::new(TimeAxis::new(self.times.kind, pick(&self.times.values, times))?, pick(&self.freq_mhz, channels))
    }

    pub(super) fn check_shape(&self, what: &'static str, found: (usize, usize)) -> Result<(), SpectraError> {
        if found == self.shape() { Ok(()) } else { Err(SpectraError::Shape { what, found, grid: self.shape() }) }
    }
}

fn check_increasing(axis: &'static str, values: &[f64]) -> Result<(), SpectraError> {
    if values.is_empty() {
        return Err(SpectraError::Empty(axis));
    }
    match (0..values.len()).find(|&i| !values[i].is_finite() || (i > 0 && values[i] <= values[i - 1])) {
        Some(index) => Err(SpectraError::Unordered { axis, index, value: values[index] }),
        None => Ok(()),
    }
}
