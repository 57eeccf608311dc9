//! A light-cone in pixels and channels. Each voxel is the mean of the cells that it overlaps, so the mean brightness
//! is kept and ionised regions stay dark.

use ndarray::Array3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_cosmology::{Cosmology, redshift_of};
use spinflip_tasks::check_range;

use super::LightCone;
use crate::{ReionError, check_memory};

/// Rounding in distances and frequencies that does not count as leaving a band.
const SLACK_HZ: f64 = 1.0;
const MAX_FIELD_DEG: f64 = 60.0;

/// The band and the field in which a light-cone is seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkySettings {
    /// The band's edges. Channels start at the lower one, and a part of a channel at the upper one is left out. The
    /// default is all that a given light-cone covers, and otherwise 138 to 146 MHz.
    pub freq_range_mhz: Option<[f64; 2]>,
    /// The width of a channel.
    pub channel_khz: f64,
    /// The side of the field. The default is the box's own at its far face; over a wider field the box is tiled.
    pub fov_deg: Option<f64>,
    /// Pixels along that side. The default gives two to each cell; with one, the blur would beat across the field.
    pub pixels: Option<usize>,
    /// Right ascension of the central pixel.
    pub ra_deg: f64,
    /// Declination of the central pixel.
    pub dec_deg: f64,
}

impl Default for SkySettings {
    fn default() -> Self {
        Self { freq_range_mhz: None, channel_khz: 125.0, fov_deg: None, pixels: None, ra_deg: 0.0, dec_deg: -30.0 }
    }
}

/// Brightness in the SIN projection, with pixel `pixels / 2` of each sky axis at the centre of the field.
#[derive(Clone, Debug, PartialEq)]
pub struct SkyCube {
    /// Indexed `[channel, row, column]`. Columns follow the light-cone's first axis, and rows its second.
    pub brightness_mk: Array3<f32>,
    /// The side of a pixel, as a step in direction cosine.
    pub pixel_rad: f64,
    /// The channels' centres, ascending.
    pub freq_hz: Vec<f64>,
    /// The width of a channel.
    pub channel_width_hz: f64,
    /// The side of the field over that of the box. Above 1, structures repeat.
    pub tiles: f64,
}

/// Settings resolved for one light-cone.
pub(super) struct Layout {
    low_hz: f64,
    width_hz: f64,
    channels: usize,
    pixels: usize,
    pixel_rad: f64,
    tiles: f64,
}

impl SkyCube {
    /// The mean and the standard deviation of each channel.
    pub fn channel_moments_mk(&self) -> Vec<[f64; 2]> {
        let moments = |image: ndarray::ArrayView2<'_, f32>| {
            let image = image.mapv(f64::from);
            let (count, mean) = (image.len() as f64, image.sum() / image.len() as f64);
            [mean, (image.mapv_into(|value| (value - mean).powi(2)).sum() / count).sqrt()]
        };
        self.brightness_mk.outer_iter().collect::<Vec<_>>().into_par_iter().map(moments).collect()
    }
}

impl SkySettings {
    pub(super) fn layout(
        &self,
        covered_hz: [f64; 2],
        cells: [usize; 2],
        cell_mpc: f64,
        cosmology: &Cosmology,
    ) -> Result<Layout, ReionError> {
        check_range("ra_deg", self.ra_deg, -360.0..=360.0)?;
        check_range("dec_deg", self.dec_deg, -90.0..=90.0)?;
        let [low_hz, high_hz] = self.freq_range_mhz.map_or(covered_hz, |band| band.map(|mhz| 1e6 * mhz));
        if !(covered_hz[0] - SLACK_HZ <= low_hz && low_hz <= high_hz && high_hz <= covered_hz[1] + SLACK_HZ) {
            let [asked_mhz, covered_mhz] = [[low_hz, high_hz], covered_hz].map(|band| band.map(|hz| hz / 1e6));
            return Err(ReionError::BandNotCovered { asked_mhz, covered_mhz });
        }
        check_range("channel_khz", self.channel_khz, 1.0..=1e5)?;
        let width_hz = 1e3 * self.channel_khz;
        let channels = ((high_hz - low_hz + SLACK_HZ) / width_hz) as usize;
        if channels == 0 {
            return Err(ReionError::NoChannel { band_khz: (high_hz - low_hz) / 1e3, channel_khz: self.channel_khz });
        }

        let cell_rad = cell_mpc / cosmology.comoving_distance_mpc(redshift_of(low_hz));
        let box_rad = cell_rad * cells[0].min(cells[1]) as f64;
        let field_rad = self.fov_deg.map_or(box_rad, f64::to_radians);
        check_range("fov_deg", self.fov_deg.unwrap_or(field_rad.to_degrees()), 0.001..=MAX_FIELD_DEG)?;
        let pixels = self.pixels.unwrap_or(((2.0 * field_rad / cell_rad).round() as usize).max(2));
        check_range("pixels", pixels as f64, 2.0..=1e5)?;
        let pixel_rad = field_rad / pixels as f64;
        Ok(Layout { low_hz, width_hz, channels, pixels, pixel_rad, tiles: field_rad / box_rad })
    }
}

impl Layout {
    pub(super) fn memory_bytes(&self) -> f64 {
        4.0 * self.channels as f64 * (self.pixels as f64).powi(2)
    }
}

impl LightCone {
    /// Averages the cells into pixels and channels, unless those need more than `max_memory_gb`.
    pub fn resample(&self, sky: &SkySettings, max_memory_gb: f64) -> Result<SkyCube, ReionError> {
        let (nx, ny, _) = self.brightness_mk.dim();
        let layout = sky.layout(self.band_hz(), [nx, ny], self.cell_mpc, &self.cosmology)?;
        check_memory(layout.memory_bytes(), max_memory_gb)?;
        let Layout { low_hz, width_hz, channels, pixels, pixel_rad, tiles } = layout;
        let freq_hz: Vec<f64> = (0..channels).map(|channel| low_hz + width_hz * (channel as f64 + 0.5)).collect();
        let distance_mpc = |freq_hz: f64| self.cosmology.comoving_distance_mpc(redshift_of(freq_hz));

        let mut voxels = vec![0.0; channels * pixels * pixels];
        voxels.par_chunks_mut(pixels * pixels).zip(&freq_hz).for_each(|(image, &freq_hz)| {
            let slices = self.slice_shares([0.5, -0.5].map(|side| distance_mpc(freq_hz + side * width_hz)));
            let sights = self.brightness_mk.rows().into_iter();
            let slab: Vec<f32> = sights.map(|sight| weighted(&slices, |slice| sight[slice])).collect();
            let pixel_cells = pixel_rad * distance_mpc(freq_hz) / self.cell_mpc;
            let [columns, rows] = [nx, ny].map(|cells| pixel_shares(pixels, pixel_cells, cells));
            let mut strip = vec![0.0; nx];
            for (line, row) in image.chunks_mut(pixels).zip(&rows) {
                strip.iter_mut().zip(slab.chunks(ny)).for_each(|(mean, cells)| *mean = weighted(row, |y| cells[y]));
                line.iter_mut().zip(&columns).for_each(|(pixel, column)| *pixel = weighted(column, |x| strip[x]));
            }
        });
        let brightness_mk = Array3::from_shape_vec((channels, pixels, pixels), voxels).expect("sized above");
        Ok(SkyCube { brightness_mk, pixel_rad, freq_hz, channel_width_hz: width_hz, tiles })
    }

    /// Each slice's share of the distances from `near` to `far`.
    fn slice_shares(&self, [near, far]: [f64; 2]) -> Vec<(usize, f32)> {
        let edges = &self.edges_mpc;
        let (near, far) = (near.max(edges[0]), far.min(edges[edges.len() - 1]));
        let slices = edges.partition_point(|&edge| edge <= near) - 1..edges.partition_point(|&edge| edge < far);
        slices.map(|slice| (slice, share([edges[slice], edges[slice + 1]], [near, far]))).collect()
    }
}

/// For each pixel along an axis, the shares of the periodic cells under it. The central pixel is on the central cell.
fn pixel_shares(pixels: usize, pixel_cells: f64, cells: usize) -> Vec<Vec<(usize, f32)>> {
    let shares = |pixel: usize| {
        let centre = (cells / 2) as f64 + 0.5 + (pixel as f64 - (pixels / 2) as f64) * pixel_cells;
        let span = [centre - 0.5 * pixel_cells, centre + 0.5 * pixel_cells];
        let entry =
            |cell: i64| (cell.rem_euclid(cells as i64) as usize, share([cell, cell + 1].map(|x| x as f64), span));
        (span[0].floor() as i64..span[1].ceil() as i64).map(entry).collect()
    };
    (0..pixels).map(shares).collect()
}

/// The part of `span` that lies in `cell`.
fn share(cell: [f64; 2], span: [f64; 2]) -> f32 {
    ((cell[1].min(span[1]) - cell[0].max(span[0])) / (span[1] - span[0])) as f32
}

fn weighted(shares: &[(usize, f32)], value: impl Fn(usize) -> f32) -> f32 {
    shares.iter().map(|&(index, share)| share * value(index)).sum()
}
