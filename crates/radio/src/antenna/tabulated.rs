//! A power pattern tabulated over azimuth, elevation and frequency.

use ndarray::{Array2, Array3, Axis};

use super::AntennaError;
use crate::coords::Enu;
use crate::spectra::Grid;

/// Frequencies are interpolated by the cubic through this many neighbours.
const STENCIL: usize = 4;
/// The table must come this close to the horizon and to the zenith.
const ELEVATION_MARGIN_DEG: f64 = 5.0;
/// A wider gap in azimuth means that only a part of the pattern was saved.
const MAX_AZIMUTH_GAP_DEG: f64 = 90.0;

/// Linear power gains on a grid, interpolated linearly in the angles and by local cubics in frequency.
#[derive(Clone, Debug, PartialEq)]
pub struct TabulatedBeam {
    /// Ends with the first azimuth plus 360°, which closes the circle.
    azimuth_deg: Vec<f64>,
    elevation_deg: Vec<f64>,
    freq_mhz: Vec<f64>,
    /// Row-major `[azimuth, elevation, frequency]`.
    gain: Vec<f32>,
}

impl TabulatedBeam {
    /// A table indexed `[azimuth, elevation, frequency]`, on increasing axes that need not be evenly spaced.
    ///
    /// Azimuths run from the antenna's north through its east, once round; a single one makes the pattern symmetric.
    pub fn new(
        mut azimuth_deg: Vec<f64>,
        elevation_deg: Vec<f64>,
        freq_mhz: Vec<f64>,
        gain: Array3<f32>,
    ) -> Result<Self, AntennaError> {
        let invalid = |cause: String| Err(AntennaError::Table(cause));
        for (name, axis) in [("azimuths", &azimuth_deg), ("elevations", &elevation_deg), ("frequencies", &freq_mhz)] {
            if axis.is_empty() || !axis.iter().all(|value| value.is_finite()) || !axis.is_sorted_by(|a, b| a < b) {
                return invalid(format!("the beam needs finite, increasing {name}"));
            }
        }
        let shape = (azimuth_deg.len(), elevation_deg.len(), freq_mhz.len());
        if gain.dim() != shape {
            return invalid(format!("the gains have shape {:?}, but the axes have {shape:?}", gain.dim()));
        }
        freq_mhz
            .iter()
            .try_for_each(|&freq| Grid::check_frequency(freq))
            .map_err(|error| AntennaError::Table(error.to_string()))?;
        let (lowest, highest) = (elevation_deg[0], elevation_deg[shape.1 - 1]);
        if lowest > ELEVATION_MARGIN_DEG || !(90.0 - ELEVATION_MARGIN_DEG..=90.0).contains(&highest) {
            return invalid(format!("the elevations run from {lowest}° to {highest}°, not from horizon to zenith"));
        }
        let (first, last) = (azimuth_deg[0], azimuth_deg[shape.0 - 1]);
        if last < first + 360.0 {
            azimuth_deg.push(first + 360.0);
        }
        let has_gap = azimuth_deg.windows(2).any(|pair| pair[1] - pair[0] > MAX_AZIMUTH_GAP_DEG);
        if last > first + 360.0 || (shape.0 > 1 && has_gap) {
            return invalid(format!("the azimuths, {first}° to {last}°, do not go once round the circle"));
        }
        if let Some(((a, e, f), value)) = gain.indexed_iter().find(|(_, value)| !(value.is_finite() && **value >= 0.0))
        {
            let place = format!("azimuth {}°, elevation {}°, {} MHz", azimuth_deg[a], elevation_deg[e], freq_mhz[f]);
            return invalid(format!("the power gain at {place} is {value}; it must be finite and at least 0"));
        }
        let mut gain = gain.as_standard_layout().into_owned();
        if azimuth_deg.len() > shape.0 {
            let closing = gain.index_axis(Axis(0), 0).to_owned();
            gain.push(Axis(0), closing.view()).expect("a plane of the same table");
        }
        Ok(Self { azimuth_deg, elevation_deg, freq_mhz, gain: gain.into_raw_vec_and_offset().0 })
    }

    /// The tabulated frequencies.
    pub fn freq_mhz(&self) -> &[f64] {
        &self.freq_mhz
    }

    /// The modes are the tabulated patterns, and their spectra are Lagrange weights. Returns the first one used.
    pub(super) fn mode_spectra(&self, freq_mhz: &[f64]) -> Result<(usize, Array2<f64>), AntennaError> {
        let nodes = &self.freq_mhz;
        let beam = (nodes[0], nodes[nodes.len() - 1]);
        let extreme = |pick: fn(f64, f64) -> f64| freq_mhz.iter().copied().reduce(pick).unwrap_or(beam.0);
        let band = (extreme(f64::min), extreme(f64::max));
        if band.0 < beam.0 * (1.0 - 1e-9) || band.1 > beam.1 * (1.0 + 1e-9) {
            return Err(AntennaError::Band { beam, band });
        }
        let width = STENCIL.min(nodes.len());
        let start =
            |freq: f64| nodes.partition_point(|&node| node <= freq).saturating_sub(width / 2).min(nodes.len() - width);
        let first = start(band.0);
        let mut spectra = Array2::zeros((start(band.1) + width - first, freq_mhz.len()));
        for (channel, &freq) in freq_mhz.iter().enumerate() {
            let stencil = start(freq)..start(freq) + width;
            for node in stencil.clone() {
                let others = stencil.clone().filter(|&other| other != node);
                spectra[[node - first, channel]] =
                    others.map(|other| (freq - nodes[other]) / (nodes[node] - nodes[other])).product();
            }
        }
        Ok((first, spectra))
    }

    #[inline(always)]
    pub(super) fn evaluate_modes(&self, direction: Enu, first: usize, modes: &mut [f64]) {
        let turns = (direction.azimuth_rad().to_degrees() - self.azimuth_deg[0]) / 360.0;
        let (column, across) = bracket(&self.azimuth_deg, self.azimuth_deg[0] + 360.0 * (turns - turns.floor()));
        let (row, up) = bracket(&self.elevation_deg, direction.elevation_rad().to_degrees());
        let count = modes.len();
        let corner = |column: usize, row: usize| {
            &self.gain[(column * self.elevation_deg.len() + row) * self.freq_mhz.len() + first..][..count]
        };
        let corners =
            [corner(column, row), corner(column, row + 1), corner(column + 1, row), corner(column + 1, row + 1)];
        let weights = [(1.0 - across) * (1.0 - up), (1.0 - across) * up, across * (1.0 - up), across * up];
        for (index, mode) in modes.iter_mut().enumerate() {
            let term = |k: usize| weights[k] * f64::from(corners[k][index]);
            *mode = (term(0) + term(1)) + (term(2) + term(3));
        }
    }
}

/// The interval of `axis` that holds `value` and the fraction of the way along it, clamped at the ends.
#[inline(always)]
fn bracket(axis: &[f64], value: f64) -> (usize, f64) {
    let last = axis.len() - 2;
    // Right at once on an even axis, and a short walk on any other.
    let mut index = (((value - axis[0]) / (axis[last + 1] - axis[0]) * (last + 1) as f64) as usize).min(last);
    while index > 0 && value < axis[index] {
        index -= 1;
    }
    while index < last && value > axis[index + 1] {
        index += 1;
    }
    (index, ((value - axis[index]) / (axis[index + 1] - axis[index])).clamp(0.0, 1.0))
}
