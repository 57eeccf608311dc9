//! The channels and uv cells of a cube.

use std::collections::{BTreeMap, HashSet};

use super::{CubeError, Field, Pick};

/// How far a channel or a cell may lie from its place on a regular grid, in steps.
const LATTICE_TOLERANCE: f64 = 0.05;

/// Evenly spaced channels, some of which may be missing, and distinct cells of a [`Field`]'s Fourier lattice.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    freq_hz: Vec<f64>,
    slots: Vec<usize>,
    spacing_hz: f64,
    width_hz: f64,
    lattice: Vec<[i32; 2]>,
    field: Field,
}

impl Grid {
    /// The most channels in a band, the missing ones included.
    pub const MAX_CHANNELS: usize = 8192;

    /// Checks and joins ascending frequencies and the cells' coordinates in wavelengths.
    pub fn new(
        freq_hz: Vec<f64>,
        channel_width_hz: f64,
        u: &[f64],
        v: &[f64],
        field: Field,
    ) -> Result<Self, CubeError> {
        field.check()?;
        if u.len() != v.len() {
            return Err(CubeError::Cells(format!("there are {} values of u but {} of v", u.len(), v.len())));
        }
        let place = |(cell, (u, v)): (usize, (&f64, &f64))| {
            let steps = [u, v].map(|coordinate| coordinate * field.width_rad());
            let fits =
                |x: &f64| (x - x.round()).abs() <= LATTICE_TOLERANCE && x.round().abs() <= (field.pixels / 2) as f64;
            steps.iter().all(fits).then(|| steps.map(|x| x.round() as i32)).ok_or_else(|| {
                CubeError::Cells(format!(
                    "cell {cell} at (u, v) = ({u}, {v}) is not on the Fourier grid of a {}-pixel field, whose step is \
                     {:.4} wavelengths",
                    field.pixels,
                    field.width_rad().recip()
                ))
            })
        };
        let lattice = u.iter().zip(v).enumerate().map(place).collect::<Result<_, _>>()?;
        Self::on_lattice(freq_hz, channel_width_hz, lattice, field)
    }

    /// Every half-plane cell with a baseline from `u_min` to `u_max` wavelengths, inside the field's Nyquist limit.
    pub fn ring(
        freq_hz: Vec<f64>,
        channel_width_hz: f64,
        field: Field,
        u_min: f64,
        u_max: f64,
    ) -> Result<Self, CubeError> {
        field.check()?;
        let reach = ((field.pixels as i32 - 1) / 2).min((u_max * field.width_rad()).ceil() as i32).max(0);
        let lattice = (0..=reach)
            .flat_map(|j| (-reach..=reach).map(move |i| [i, j]))
            .filter(|&index| is_upper(index) && (u_min..=u_max).contains(&baseline(index, field)))
            .collect();
        Self::on_lattice(freq_hz, channel_width_hz, lattice, field)
    }

    fn on_lattice(freq_hz: Vec<f64>, width_hz: f64, lattice: Vec<[i32; 2]>, field: Field) -> Result<Self, CubeError> {
        let (slots, spacing_hz) = regular_band(&freq_hz, width_hz)?;
        check_cells(&lattice)?;
        Ok(Self { freq_hz, slots, spacing_hz, width_hz, lattice, field })
    }

    /// The number of channels present.
    pub fn channel_count(&self) -> usize {
        self.freq_hz.len()
    }

    /// The number of cells.
    pub fn cell_count(&self) -> usize {
        self.lattice.len()
    }

    /// The shape of a cube's arrays: channels and cells.
    pub fn shape(&self) -> (usize, usize) {
        (self.channel_count(), self.cell_count())
    }

    /// The frequencies of the channels present, ascending.
    pub fn freq_hz(&self) -> &[f64] {
        &self.freq_hz
    }

    /// Halfway between the first and the last channel.
    pub fn mid_freq_hz(&self) -> f64 {
        self.freq_hz[0].midpoint(self.freq_hz[self.freq_hz.len() - 1])
    }

    /// The step between neighbouring channels.
    pub fn channel_spacing_hz(&self) -> f64 {
        self.spacing_hz
    }

    /// The bandwidth of one channel, which sets its noise.
    pub fn channel_width_hz(&self) -> f64 {
        self.width_hz
    }

    /// Each channel's index in [`filled`](Self::filled).
    pub fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// The number of channels from the first to the last, the missing ones included.
    pub fn slot_count(&self) -> usize {
        self.slots[self.slots.len() - 1] + 1
    }

    /// The same cells, with the missing channels put back.
    pub fn filled(&self) -> Self {
        let slots: Vec<usize> = (0..self.slot_count()).collect();
        let mut freq_hz: Vec<f64> = slots.iter().map(|&slot| self.freq_hz[0] + slot as f64 * self.spacing_hz).collect();
        for (&slot, &present_hz) in self.slots.iter().zip(&self.freq_hz) {
            freq_hz[slot] = present_hz;
        }
        Self { freq_hz, slots, lattice: self.lattice.clone(), ..*self }
    }

    /// The image geometry.
    pub fn field(&self) -> Field {
        self.field
    }

    /// Each cell's `[u, v]` in steps of the Fourier grid.
    pub fn lattice(&self) -> &[[i32; 2]] {
        &self.lattice
    }

    /// Each cell's u, in wavelengths. It runs along the image's rows, towards higher columns.
    pub fn u(&self) -> Vec<f64> {
        self.lattice.iter().map(|index| f64::from(index[0]) / self.field.width_rad()).collect()
    }

    /// Each cell's v, in wavelengths.
    pub fn v(&self) -> Vec<f64> {
        self.lattice.iter().map(|index| f64::from(index[1]) / self.field.width_rad()).collect()
    }

    /// Each cell's baseline length `|u|`, in wavelengths.
    pub fn baselines(&self) -> Vec<f64> {
        self.lattice.iter().map(|&index| baseline(index, self.field)).collect()
    }

    /// The shortest and the longest baseline.
    pub fn baseline_range(&self) -> [f64; 2] {
        self.baselines()
            .into_iter()
            .fold([f64::INFINITY, 0.0], |[low, high], length| [low.min(length), high.max(length)])
    }

    /// Whether every cell lies in the half plane of [`Cube::half_plane`](super::Cube::half_plane).
    pub fn is_half_plane(&self) -> bool {
        self.lattice.iter().all(|&index| is_upper(index))
    }

    /// The listed channels (ascending) and cells.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn select(&self, channels: &[usize], cells: &[usize]) -> Result<Self, CubeError> {
        let first = *channels.first().ok_or(CubeError::Empty("channels"))?;
        if !channels.is_sorted_by(|a, b| a < b) {
            return Err(CubeError::Channels("the selected channels must ascend".into()));
        }
        let lattice: Vec<[i32; 2]> = cells.iter().map(|&cell| self.lattice[cell]).collect();
        check_cells(&lattice)?;
        let freq_hz = channels.iter().map(|&channel| self.freq_hz[channel]).collect();
        let slots = channels.iter().map(|&channel| self.slots[channel] - self.slots[first]).collect();
        Ok(Self { freq_hz, slots, lattice, ..*self })
    }

    /// Says how `other` differs, if it has other channels, another field or other cells.
    pub fn check_same(&self, other: &Self) -> Result<(), CubeError> {
        let band = |grid: &Self| {
            let (first, last) = (grid.freq_hz[0] / 1e6, grid.freq_hz[grid.channel_count() - 1] / 1e6);
            format!("{} channels over {first}-{last} MHz", grid.channel_count())
        };
        let apart = |(a, b): &(&f64, &f64)| (*a - *b).abs() > LATTICE_TOLERANCE * self.spacing_hz;
        let widths = [self, other].map(|grid| grid.field.width_rad().to_degrees());
        let difference = if self.channel_count() != other.channel_count() {
            format!("{} against {}", band(self), band(other))
        } else if let Some((a, b)) = self.freq_hz.iter().zip(&other.freq_hz).find(apart) {
            format!("a channel is at {} MHz in one and {} MHz in the other", a / 1e6, b / 1e6)
        } else if (widths[0] / widths[1] - 1.0).abs() > 1e-5 {
            format!("a field of {:.5}° against {:.5}°", widths[0], widths[1])
        } else if self.cell_count() != other.cell_count() {
            format!("{} uv cells against {}", self.cell_count(), other.cell_count())
        } else if let Some(cell) = self.lattice.iter().zip(&other.lattice).position(|(a, b)| a != b) {
            let uv = |grid: &Self| format!("({:.1}, {:.1})", grid.u()[cell], grid.v()[cell]);
            format!("cell {cell} is at (u, v) = {} in one and {} in the other", uv(self), uv(other))
        } else {
            return Ok(());
        };
        Err(CubeError::DifferentGrids(difference))
    }

    pub(super) fn half_plane_picks(&self) -> Vec<Pick> {
        let inside = |x: i32| 2 * (x.unsigned_abs() as usize) < self.field.pixels;
        let mut picks = BTreeMap::new();
        for (cell, &[i, j]) in self.lattice.iter().enumerate() {
            if !inside(i) || !inside(j) {
                continue;
            }
            if is_upper([i, j]) {
                picks.insert((j, i), Pick { cell, mirrored: false });
            } else if is_upper([-i, -j]) {
                picks.entry((-j, -i)).or_insert(Pick { cell, mirrored: true });
            }
        }
        picks.into_values().collect()
    }

    pub(super) fn picked(&self, picks: &[Pick]) -> Result<Self, CubeError> {
        let place = |pick: &Pick| self.lattice[pick.cell].map(|x| if pick.mirrored { -x } else { x });
        if picks.is_empty() {
            return Err(CubeError::Empty("uv cells"));
        }
        Ok(Self { lattice: picks.iter().map(place).collect(), ..self.clone() })
    }
}

fn is_upper([i, j]: [i32; 2]) -> bool {
    j > 0 || (j == 0 && i > 0)
}

fn baseline([i, j]: [i32; 2], field: Field) -> f64 {
    f64::from(i * i + j * j).sqrt() / field.width_rad()
}

fn check_cells(lattice: &[[i32; 2]]) -> Result<(), CubeError> {
    let mut seen = HashSet::with_capacity(lattice.len());
    match lattice.iter().position(|index| !seen.insert(index)) {
        Some(cell) => Err(CubeError::Cells(format!("cell {cell} has the same u and v as an earlier one"))),
        None if lattice.is_empty() => Err(CubeError::Empty("uv cells")),
        None => Ok(()),
    }
}

/// Each channel's index on a regular band, and that band's step.
fn regular_band(freq_hz: &[f64], width_hz: f64) -> Result<(Vec<usize>, f64), CubeError> {
    let refuse = |cause: String| Err(CubeError::Channels(cause));
    if let Some(bad) = freq_hz.iter().find(|freq| !(1e6..1e12).contains(*freq)) {
        return refuse(format!("a channel is at {bad} Hz; frequencies must be in Hz, from 1 MHz to 1 THz"));
    }
    if !(width_hz > 0.0 && width_hz.is_finite()) {
        return refuse(format!("the channel width is {width_hz} Hz; it must be positive"));
    }
    if let Some(pair) = freq_hz.windows(2).find(|pair| pair[1] <= pair[0]) {
        return refuse(format!("frequencies must ascend, but {} MHz follows {} MHz", pair[1] / 1e6, pair[0] / 1e6));
    }
    let (first, last) = match *freq_hz {
        [] => return Err(CubeError::Empty("channels")),
        [_] => return Ok((vec![0], width_hz)),
        [first, .., last] => (first, last),
    };
    let steps = || freq_hz.windows(2).map(|pair| pair[1] - pair[0]);
    let smallest_hz = steps().fold(f64::INFINITY, f64::min);
    if (last - first) / smallest_hz > Grid::MAX_CHANNELS as f64 - 0.5 {
        let count = ((last - first) / smallest_hz).round() + 1.0;
        return refuse(format!("the band spans {count} channels; the limit is {}", Grid::MAX_CHANNELS));
    }
    // Where no two neighbours are present, the smallest step is a multiple of the spacing, and the width tells it.
    for guess_hz in [smallest_hz, width_hz.clamp(smallest_hz / 8.0, smallest_hz)] {
        let mut slots = vec![0];
        for step in steps() {
            slots.push(slots[slots.len() - 1] + (step / guess_hz).round() as usize);
        }
        let spacing_hz = (last - first) / slots[slots.len() - 1] as f64;
        let fits =
            |(freq, &slot): (&f64, &usize)| ((freq - first) / spacing_hz - slot as f64).abs() <= LATTICE_TOLERANCE;
        if freq_hz.iter().zip(&slots).all(fits) {
            return Ok((slots, spacing_hz));
        }
    }
    refuse(format!(
        "the channels are not evenly spaced: their steps are not multiples of the smallest, {smallest_hz} Hz"
    ))
}
