//! Foreground templates: the sky through the beam, before any spectral scaling.

use ndarray::{Array2, Array3, ArrayView3, Axis, aview1};

use super::{Grid, SpectraError, TimeAxis, TimeKind};
use crate::arrays::row_major;

/// The frequency of the sky map in Kirkham, Anstey & de Lera Acedo (eq. 9), assumed where a file names none.
pub const DEFAULT_REFERENCE_MHZ: f64 = 230.0;
/// Two grids agree when their entries differ by less than this fraction of the finest step.
const STEP_TOLERANCE: f64 = 0.02;
/// Sidereal and solar minutes differ by this fraction, rounded up.
const SIDEREAL_TOLERANCE: f64 = 0.003;

/// The beam-weighted mean of a CMB-free sky map over each of N regions, K_r(t, ν).
///
/// The foreground is Σ_r K_r(t, ν) (ν / ν_ref)^(−β_r). With one region that is eq. 9 of Kirkham, Anstey &
/// de Lera Acedo.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    grid: Grid,
    reference_mhz: f64,
    regions_k: Array3<f64>,
    map_indices: Option<Vec<f64>>,
}

impl Template {
    /// A template of N regions, indexed `[region, time, channel]`, of a map at `reference_mhz`.
    pub fn new(grid: Grid, reference_mhz: f64, regions_k: Array3<f64>) -> Result<Self, SpectraError> {
        let (regions, times, channels) = regions_k.dim();
        if regions == 0 {
            return Err(SpectraError::Empty("regions"));
        }
        grid.check_shape("template's values", (times, channels))?;
        Grid::check_frequency(reference_mhz)?;
        let total = regions_k.sum_axis(Axis(0));
        if let Some((cell, &value)) = total.indexed_iter().find(|(_, value)| !(value.is_finite() && **value > 0.0)) {
            return Err(SpectraError::BadTemplate { cell: grid.describe_cell(cell), value });
        }
        Ok(Self { grid, reference_mhz, regions_k: row_major(regions_k), map_indices: None })
    }

    /// A template of one region, indexed `[time, channel]`.
    pub fn single(grid: Grid, reference_mhz: f64, values_k: Array2<f64>) -> Result<Self, SpectraError> {
        Self::new(grid, reference_mhz, values_k.insert_axis(Axis(0)))
    }

    /// Records the mean spectral index that the index map gives each region.
    pub fn with_map_indices(mut self, indices: Vec<f64>) -> Result<Self, SpectraError> {
        if indices.len() != self.regions() || indices.iter().any(|index| !index.is_finite()) {
            return Err(SpectraError::Indices { regions: self.regions(), found: indices });
        }
        self.map_indices = Some(indices);
        Ok(self)
    }

    /// The times and channels.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The frequency of the sky map, ν_ref.
    pub fn reference_mhz(&self) -> f64 {
        self.reference_mhz
    }

    /// The number of regions, at least 1.
    pub fn regions(&self) -> usize {
        self.regions_k.dim().0
    }

    /// K, indexed `[region, time, channel]`, in row-major order.
    pub fn regions_k(&self) -> ArrayView3<'_, f64> {
        self.regions_k.view()
    }

    /// K summed over the regions: the template of the whole sky, `[time, channel]`.
    pub fn total_k(&self) -> Array2<f64> {
        self.regions_k.sum_axis(Axis(0))
    }

    /// Each region's mean index in the map that defined it, where known: a starting point for a fit.
    pub fn map_indices(&self) -> Option<&[f64]> {
        self.map_indices.as_deref()
    }

    /// The foreground without the CMB, `[time, channel]`, for one spectral index β in each region.
    ///
    /// # Panics
    /// If there is not one index for each region.
    pub fn foreground_k(&self, indices: &[f64]) -> Array2<f64> {
        assert_eq!(indices.len(), self.regions(), "one spectral index for each region");
        let mut foreground = Array2::zeros(self.grid.shape());
        for (region, index) in self.regions_k.outer_iter().zip(indices) {
            let scaling = aview1(self.grid.freq_mhz()).mapv(|freq| (freq / self.reference_mhz).powf(-index));
            foreground += &(&region * &scaling);
        }
        foreground
    }

    /// This template at exactly the times and channels of `data`. It may cover more, but is never interpolated.
    ///
    /// Axes of different kinds, such as minutes and LST, agree if they are as long and spaced alike.
    pub fn on_grid(&self, data: &Grid) -> Result<Self, SpectraError> {
        let (own, wanted) = (self.grid.freq_mhz(), data.freq_mhz());
        let channels = locate(own, wanted, 0.0).map_err(|missing| SpectraError::OtherGrid {
            template: format!("{} channels from {} to {} MHz", own.len(), own[0], own[own.len() - 1]),
            missing: format!("{} MHz", wanted[missing]),
        })?;
        let (own, wanted) = (self.grid.times(), data.times());
        let times = locate_times(own, wanted).map_err(|missing| {
            let count = own.values().len();
            let [first, last] = [0, count - 1].map(|index| own.kind().describe(own.values()[index]));
            SpectraError::OtherGrid {
                template: format!("{count} times from {first} to {last}"),
                missing: wanted.kind().describe(wanted.values()[missing]),
            }
        })?;
        let shape = (self.regions(), times.len(), channels.len());
        let regions_k = Array3::from_shape_fn(shape, |(r, t, c)| self.regions_k[[r, times[t], channels[c]]]);
        Ok(Self {
            grid: data.clone(),
            regions_k,
            reference_mhz: self.reference_mhz,
            map_indices: self.map_indices.clone(),
        })
    }
}

/// Where each wanted time lies in `own`, or the position of the first that is absent.
fn locate_times(own: &TimeAxis, wanted: &TimeAxis) -> Result<Vec<usize>, usize> {
    let (count, wanted_count) = (own.values().len(), wanted.values().len());
    if own.kind() == wanted.kind() {
        let exact = locate(own.values(), wanted.values(), 0.0);
        if exact.is_ok() || own.kind() != TimeKind::Lst {
            return exact;
        }
        // The sky repeats every sidereal day, so one night's template serves all nights.
        let mut wrapped: Vec<(f64, usize)> = own.values().iter().map(|lst| lst.rem_euclid(24.0)).zip(0..).collect();
        wrapped.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (hours, positions): (Vec<f64>, Vec<usize>) = wrapped.into_iter().unzip();
        let wanted_hours: Vec<f64> = wanted.values().iter().map(|lst| lst.rem_euclid(24.0)).collect();
        return Ok(locate(&hours, &wanted_hours, 0.0)?.into_iter().map(|index| positions[index]).collect());
    }
    let elapsed = |axis: &TimeAxis| -> Vec<f64> { axis.minutes().iter().map(|t| t - axis.minutes()[0]).collect() };
    let found = locate(&elapsed(own), &elapsed(wanted), SIDEREAL_TOLERANCE)?;
    // With no common origin, only a one-to-one match is unambiguous.
    if count == wanted_count && found.iter().copied().eq(0..count) { Ok(found) } else { Err(0) }
}

/// The index in increasing `own` of each wanted value, or the position of the first that is absent.
fn locate(own: &[f64], wanted: &[f64], relative_tolerance: f64) -> Result<Vec<usize>, usize> {
    let finest = own.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min).unwrap_or(0.0);
    let nearest = |(position, &value): (usize, &f64)| {
        let above = own.partition_point(|&entry| entry < value).min(own.len() - 1);
        let below = above.saturating_sub(1);
        let index = if (own[below] - value).abs() < (own[above] - value).abs() { below } else { above };
        let tolerance = STEP_TOLERANCE * finest + relative_tolerance * value.abs() + 1e-6;
        if (own[index] - value).abs() <= tolerance { Ok(index) } else { Err(position) }
    };
    wanted.iter().enumerate().map(nearest).collect()
}
