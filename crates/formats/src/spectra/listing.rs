//! The cells of a file in the order that it lists them, and their assembly on a grid.

use std::path::Path;

use ndarray::{Array2, Array3};
use spinflip_radio::spectra::{DEFAULT_REFERENCE_MHZ, Grid, MAX_CELLS, Spectra, Template, TimeAxis, TimeKind};

use super::times::{TIME_HEADINGS, Times};
use crate::FormatError;

/// A grid with more than this many cells for each listed one is taken for a misread file.
const MAX_SPARSENESS: usize = 20;
/// Frequencies this close are one channel, rounded differently.
const SAME_CHANNEL_MHZ: f64 = 1e-6;

/// No sky is colder than the CMB.
const COLDEST_SKY_K: f64 = 2.7;

/// One listed cell. A flagged one has weight 0.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub line: usize,
    pub time: f64,
    pub freq_mhz: f64,
    pub region: usize,
    pub value_k: f64,
    pub weight: f64,
}

pub(super) struct Listing<'a> {
    pub path: &'a Path,
    /// What an entry's `line` counts: `line` or `row`.
    pub place: &'static str,
    /// `None` where the file has no times.
    pub kind: Option<TimeKind>,
    pub by_clock: bool,
    pub entries: Vec<Entry>,
    pub regions: usize,
    pub reference_mhz: f64,
    pub map_indices: Option<Vec<f64>>,
}

/// The entries' grid, and for each cell `[region, time, channel]` the entry that fills it.
struct Placed {
    grid: Grid,
    cells: Array3<Option<u32>>,
}

impl<'a> Listing<'a> {
    /// A listing of one region from a text file.
    pub fn new(path: &'a Path, times: Option<&Times>, entries: Vec<Entry>) -> Self {
        let (kind, by_clock) = (times.map(|times| times.kind), times.is_some_and(|times| times.by_clock));
        let reference_mhz = DEFAULT_REFERENCE_MHZ;
        Self { path, place: "line", kind, by_clock, entries, regions: 1, reference_mhz, map_indices: None }
    }

    /// Counts undated times of day from the first. Midnight in an unknown zone says nothing of where the sky stood.
    pub fn with_clock_from_zero(mut self) -> Self {
        if self.by_clock {
            let first = self.entries.iter().map(|entry| entry.time).fold(f64::INFINITY, f64::min);
            self.entries.iter_mut().for_each(|entry| entry.time -= first);
        }
        self
    }

    pub fn into_spectra(self) -> Result<Spectra, FormatError> {
        if self.regions > 1 {
            let cause = format!("holds a template of {} regions, not spectra", self.regions);
            return Err(FormatError::invalid(self.path, cause));
        }
        let Placed { grid, cells } = self.place_entries()?;
        let field = |of: fn(&Entry) -> f64| {
            Array2::from_shape_fn(grid.shape(), |(t, c)| {
                cells[[0, t, c]].map_or(0.0, |i| of(&self.entries[i as usize]))
            })
        };
        let (values, weights) = (field(|entry| entry.value_k), field(|entry| entry.weight));
        spectra(self.path, grid, values, weights)
    }

    pub fn into_template(self) -> Result<Template, FormatError> {
        let Placed { grid, cells } = self.place_entries()?;
        let mut values = Array3::zeros(cells.dim());
        for (((_, time, channel), cell), value) in cells.indexed_iter().zip(&mut values) {
            let entry = cell.map(|index| self.entries[index as usize]).filter(|entry| entry.weight > 0.0);
            *value = entry.map(|entry| entry.value_k).ok_or_else(|| {
                let cell = grid.describe_cell((time, channel));
                FormatError::invalid(self.path, format!("the template has no value at {cell}; it must fill its grid"))
            })?;
        }
        let template = Template::new(grid, self.reference_mhz, values);
        match self.map_indices {
            Some(indices) => template.and_then(|template| template.with_map_indices(indices)),
            None => template,
        }
        .map_err(|error| FormatError::invalid(self.path, error))
    }

    fn error(&self, entry: &Entry, cause: impl std::fmt::Display) -> FormatError {
        FormatError::invalid_at(self.path, format!("{} {}", self.place, entry.line), cause)
    }

    fn place_entries(&self) -> Result<Placed, FormatError> {
        for entry in &self.entries {
            Grid::check_frequency(entry.freq_mhz).map_err(|error| {
                self.error(
                    entry,
                    format!("{error}. The heading gives the unit: freq_hz, freq_khz, freq_mhz or freq_ghz"),
                )
            })?;
        }
        let times = distinct(self.entries.iter().map(|entry| entry.time), 0.0);
        let freq_mhz = distinct(self.entries.iter().map(|entry| entry.freq_mhz), SAME_CHANNEL_MHZ);
        let (listed, shape) = (self.entries.len(), (self.regions, times.len(), freq_mhz.len()));
        let size = shape.0.saturating_mul(shape.1).saturating_mul(shape.2);
        if size > MAX_SPARSENESS * listed || (listed > 2 && shape.1 == listed && shape.2 == listed) {
            let cause = format!(
                "{listed} values at {} times and {} frequencies do not form a grid; \
                 the spectra must share their channels, and the cells of a spectrum their time",
                shape.1, shape.2
            );
            return Err(FormatError::invalid(self.path, cause));
        }
        if size > MAX_CELLS {
            return Err(FormatError::invalid(self.path, format!("{size} cells are over the limit of {MAX_CELLS}")));
        }
        let grid = TimeAxis::new(self.kind.unwrap_or(TimeKind::Minutes), times)
            .and_then(|times| Grid::new(times, freq_mhz))
            .map_err(|error| FormatError::invalid(self.path, error))?;
        let mut cells = Array3::from_elem(shape, None);
        let mut last = (0, 0);
        for (index, entry) in self.entries.iter().enumerate() {
            let position = |axis: &[f64], value: f64| axis.partition_point(|&start| start <= value) - 1;
            last = (position(grid.times().values(), entry.time), position(grid.freq_mhz(), entry.freq_mhz));
            if let Some(earlier) = cells[[entry.region, last.0, last.1]].replace(index as u32) {
                return Err(self.duplicate(entry, &self.entries[earlier as usize], grid.describe_cell(last)));
            }
        }
        if self.regions == 1 && stops_short(&cells, last) {
            let cause = format!(
                "the file looks truncated: it stops at {}, and only the {} cells after that are absent. \
                 If they were not measured, list them with weight 0",
                grid.describe_cell(last),
                size - listed
            );
            return Err(self.error(&self.entries[listed - 1], cause));
        }
        Ok(Placed { grid, cells })
    }

    fn duplicate(&self, entry: &Entry, earlier: &Entry, cell: String) -> FormatError {
        let (cell, hint) = match self.kind {
            None => (format!("{} MHz", entry.freq_mhz), format!("; several spectra need a column {TIME_HEADINGS}")),
            Some(TimeKind::Lst) => (cell, "; several nights need a `night` column".into()),
            Some(_) => (cell, String::new()),
        };
        self.error(entry, format!("duplicate cell: {cell} is also on {} {}{hint}", self.place, earlier.line))
    }
}

/// Flags the cells that hold a stand-in for no data, such as 0 or -999: the lowest value, if it is a whole number that
/// is not positive, among temperatures that are otherwise those of a sky.
pub(super) fn spectra(
    path: &Path,
    grid: Grid,
    values_k: Array2<f64>,
    mut weights: Array2<f64>,
) -> Result<Spectra, FormatError> {
    let used = || values_k.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0).map(|(&value, _)| value);
    let lowest = used().fold(f64::INFINITY, f64::min);
    let next = used().filter(|&value| value != lowest).fold(f64::INFINITY, f64::min);
    if lowest <= 0.0 && lowest.fract() == 0.0 && next.is_finite() && next > COLDEST_SKY_K {
        weights.iter_mut().zip(&values_k).filter(|(_, value)| **value == lowest).for_each(|(weight, _)| *weight = 0.0);
    }
    Spectra::weighted(grid, values_k, weights).map_err(|error| FormatError::invalid(path, error))
}

/// The sorted values, without those that lie within `tolerance` above one that is kept.
pub(super) fn distinct(values: impl Iterator<Item = f64>, tolerance: f64) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.dedup();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup_by(|next, kept| *next - *kept <= tolerance);
    values
}

/// Whether the absent cells are exactly those that would have followed the `last` listed, in its row or column.
fn stops_short(cells: &Array3<Option<u32>>, last: (usize, usize)) -> bool {
    let (_, times, channels) = cells.dim();
    let absent: Vec<_> = cells.indexed_iter().filter(|(_, cell)| cell.is_none()).map(|((_, t, c), _)| (t, c)).collect();
    let are = |rest: &mut dyn Iterator<Item = (usize, usize)>| rest.eq(absent.iter().copied());
    !absent.is_empty()
        && (are(&mut (last.1 + 1..channels).map(|channel| (last.0, channel)))
            || are(&mut (last.0 + 1..times).map(|time| (time, last.1)))
            || are(&mut (0..last.1).map(|channel| (last.0, channel))) && last.1 + 1 < channels)
}
