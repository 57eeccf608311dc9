//! Finding bad channels and cells, and removing them from several cubes alike.

mod outliers;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use spinflip_radio::cube::{Cube, Grid};
use spinflip_tasks::{OutOfRange, check_range};
use statrs::statistics::{Data, Median};

use crate::select::measured_part;
use crate::{FreqRange, PspecError};

/// What to flag. Listed channels and cells always are; each test is switched off by a value of 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlagSettings {
    /// Channels by their row in the cube, counted from 0.
    pub channels: Vec<usize>,
    /// Channels by frequency.
    pub freqs: Vec<FreqRange>,
    /// Cells by `[u, v]` in wavelengths: the nearest one goes, with its twin.
    pub cells: Vec<[f64; 2]>,
    /// Lines through the origin of the uv plane, along which interference from a fixed direction lies.
    pub stripes: Vec<Stripe>,
    /// Channels and cells go whose mean weight is below this fraction of the median one's.
    pub min_weight: f64,
    /// Channels go that differ from what the others predict by this many standard deviations.
    pub channel_sigma: f64,
    /// Cells go whose noise exceeds that of similar baselines by this many standard deviations.
    pub cell_sigma: f64,
}

impl Default for FlagSettings {
    fn default() -> Self {
        Self {
            channels: Vec::new(),
            freqs: Vec::new(),
            cells: Vec::new(),
            stripes: Vec::new(),
            min_weight: 0.05,
            channel_sigma: 5.0,
            cell_sigma: 5.0,
        }
    }
}

/// A band through the origin of the uv plane.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stripe {
    /// From the u axis towards the v axis, so that 90 is the line u = 0.
    pub angle_deg: f64,
    /// The distance to each side, in wavelengths.
    pub half_width: f64,
}

/// Why a channel or a cell was flagged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The settings name it.
    Listed,
    /// It lies in a [`Stripe`].
    Stripe,
    /// It has too little weight.
    LowWeight,
    /// It stands out from the rest.
    Outlier,
}

impl Reason {
    /// Every reason, in the order of the tests.
    pub const ALL: [Self; 4] = [Self::Listed, Self::Stripe, Self::LowWeight, Self::Outlier];
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Listed => "listed",
            Self::Stripe => "stripe",
            Self::LowWeight => "low weight",
            Self::Outlier => "outlier",
        })
    }
}

/// Flagged channels and cells by their physical place, so that it fits any cube of the same field and band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mask {
    /// The version of this layout.
    pub format: u32,
    /// The width of the field, which fixes the cells.
    pub field_deg: f64,
    /// Each channel's frequency in Hz.
    pub channels: Vec<(f64, Reason)>,
    /// Each half-plane cell's `[u, v]` in wavelengths.
    pub cells: Vec<([f64; 2], Reason)>,
}

impl Mask {
    const FORMAT: u32 = 1;

    /// The half plane of `cube` without what is flagged.
    pub fn apply(&self, cube: &Cube) -> Result<Cube, PspecError> {
        if self.format != Self::FORMAT {
            let cause = format!("the mask has format {}; this version reads format {}", self.format, Self::FORMAT);
            return Err(PspecError::Unsuitable(cause));
        }
        let cube = cube.half_plane()?;
        let (grid, field_deg) = (cube.grid(), cube.grid().field().width_rad().to_degrees());
        if !self.cells.is_empty() && (self.field_deg / field_deg - 1.0).abs() > 1e-5 {
            let cause =
                format!("the mask's cells are of a {:.5}° field, but the cube's is {field_deg:.5}°", self.field_deg);
            return Err(PspecError::Unsuitable(cause));
        }
        let channels: Vec<usize> = (0..grid.channel_count()).filter(|&at| self.reason_at(grid, at).is_none()).collect();
        let flagged: HashSet<[i32; 2]> = self.cells.iter().flat_map(|(uv, _)| with_twin(grid, *uv)).collect();
        let cells: Vec<usize> =
            (0..grid.cell_count()).filter(|&cell| !flagged.contains(&grid.lattice()[cell])).collect();
        cube.select(&channels, &cells).map_err(|_| everything_flagged())
    }

    /// The channels of `grid` that are flagged, counted from 0.
    pub fn channels_of(&self, grid: &Grid) -> Vec<(usize, Reason)> {
        (0..grid.channel_count()).filter_map(|channel| Some((channel, self.reason_at(grid, channel)?))).collect()
    }

    fn reason_at(&self, grid: &Grid, channel: usize) -> Option<Reason> {
        let is_here = |freq_hz: f64| (freq_hz - grid.freq_hz()[channel]).abs() < 0.5 * grid.channel_spacing_hz();
        self.channels.iter().find(|&&(freq_hz, _)| is_here(freq_hz)).map(|&(_, reason)| reason)
    }
}

/// A reason, if there is one, for each channel and each cell.
struct Flags {
    channels: Vec<Option<Reason>>,
    cells: Vec<Option<Reason>>,
}

fn unflagged(reasons: &[Option<Reason>]) -> Vec<usize> {
    (0..reasons.len()).filter(|&index| reasons[index].is_none()).collect()
}

fn mark(reasons: &mut [Option<Reason>], reason: Reason, is_bad: impl Fn(usize) -> bool) {
    unflagged(reasons).into_iter().filter(|&index| is_bad(index)).for_each(|index| reasons[index] = Some(reason));
}

fn with_twin(grid: &Grid, uv: [f64; 2]) -> [[i32; 2]; 2] {
    [1.0, -1.0].map(|sign| uv.map(|x| (sign * x * grid.field().width_rad()).round() as i32))
}

fn everything_flagged() -> PspecError {
    PspecError::NothingLeft("every channel or every cell is flagged".into())
}

impl FlagSettings {
    /// One mask for cubes on one grid, such as Stokes I and V: what is bad in any of them.
    pub fn find(&self, cubes: &[Cube]) -> Result<Mask, PspecError> {
        check_range("min_weight", self.min_weight, 0.0..=1.0)?;
        check_range("channel_sigma", self.channel_sigma, 0.0..=f64::MAX)?;
        check_range("cell_sigma", self.cell_sigma, 0.0..=f64::MAX)?;
        let cubes = cubes.iter().map(Cube::half_plane).collect::<Result<Vec<_>, _>>()?;
        let grid = cubes.first().ok_or_else(|| PspecError::NothingLeft("no cube was given".into()))?.grid();
        cubes.iter().try_for_each(|cube| grid.check_same(cube.grid()))?;
        let mut flags = self.listed(grid)?;
        for cube in &cubes {
            for (reasons, weights) in
                [(&mut flags.channels, cube.channel_weights()), (&mut flags.cells, cube.cell_weights())]
            {
                let least = self.min_weight * Data::new(weights.clone()).median();
                mark(reasons, Reason::LowWeight, |index| weights[index] < least);
            }
        }
        if unflagged(&flags.channels).is_empty() || unflagged(&flags.cells).is_empty() {
            return Err(everything_flagged());
        }
        let (channels, cells) = measured_part(&cubes, unflagged(&flags.channels), unflagged(&flags.cells))?;
        mark(&mut flags.channels, Reason::LowWeight, |channel| channels.binary_search(&channel).is_err());
        mark(&mut flags.cells, Reason::LowWeight, |cell| cells.binary_search(&cell).is_err());
        cubes.iter().try_for_each(|cube| outliers::mark_outliers(self, cube, &mut flags))?;
        let places = grid.u().into_iter().zip(grid.v()).map(|(u, v)| [u, v]);
        Ok(Mask {
            format: Mask::FORMAT,
            field_deg: grid.field().width_rad().to_degrees(),
            channels: grid
                .freq_hz()
                .iter()
                .zip(flags.channels)
                .filter_map(|(&hz, reason)| Some((hz, reason?)))
                .collect(),
            cells: places.zip(flags.cells).filter_map(|(uv, reason)| Some((uv, reason?))).collect(),
        })
    }

    /// Whether `grid` is large enough for the outlier tests, or they are switched off.
    pub fn can_test(&self, grid: &Grid) -> bool {
        self.channel_sigma + self.cell_sigma == 0.0
            || grid.channel_count().min(grid.cell_count()) >= outliers::MIN_SAMPLE
    }

    fn listed(&self, grid: &Grid) -> Result<Flags, PspecError> {
        let refuse =
            |name, found: String, expected: String| Err(PspecError::Setting(OutOfRange { name, found, expected }));
        let mut flags = Flags { channels: vec![None; grid.channel_count()], cells: vec![None; grid.cell_count()] };
        if let Some(channel) = self.channels.iter().find(|&&channel| channel >= grid.channel_count()) {
            return refuse(
                "channels",
                channel.to_string(),
                format!("below {}, the cube's number of channels", grid.channel_count()),
            );
        }
        let in_range = |channel: usize| self.freqs.iter().any(|range| range.contains(grid.freq_hz()[channel]));
        mark(&mut flags.channels, Reason::Listed, |channel| self.channels.contains(&channel) || in_range(channel));
        for &uv in &self.cells {
            let Some(cell) = grid.lattice().iter().position(|index| with_twin(grid, uv).contains(index)) else {
                return refuse("cells", format!("{uv:?}"), "the u and v of one of the cube's cells".into());
            };
            flags.cells[cell] = Some(Reason::Listed);
        }
        let (u, v) = (grid.u(), grid.v());
        for stripe in &self.stripes {
            check_range("stripes.angle_deg", stripe.angle_deg, -360.0..=360.0)?;
            check_range("stripes.half_width", stripe.half_width, 0.0..=f64::MAX)?;
            let (sin, cos) = stripe.angle_deg.to_radians().sin_cos();
            mark(&mut flags.cells, Reason::Stripe, |cell| {
                (v[cell] * cos - u[cell] * sin).abs() <= stripe.half_width + 1e-9
            });
        }
        Ok(flags)
    }
}
