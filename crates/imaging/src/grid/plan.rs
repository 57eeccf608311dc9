//! The grid's size and the kernels' widths, chosen for each call by a model of the time that they cost.

use std::ops::Range;

use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::cube::Field;

use super::kernel::Kernel;
use super::real::REGISTER_BYTES;
use super::spread::UNROLLED_WIDTHS;
use super::{Coverage, uv_limit};

/// The cells along a tile's side. A sample belongs to the tile that holds its first tap.
pub(super) const TILE: usize = 16;
/// The share of the grid's half width within which there is room for every tile to be crowded.
const CROWDED_RADIUS: f64 = 0.2;
/// A `w` beyond this many wavelengths is no measurement.
const W_LIMIT: f64 = 1e9;

/// `n − 1` at `l² + m²`.
#[inline(always)]
pub(super) fn n_minus_one(radius_squared: f64) -> f64 {
    -radius_squared / (1.0 + (1.0 - radius_squared).sqrt())
}

/// Whether a sample at `uvw`, in wavelengths, is gridded.
#[inline(always)]
pub(crate) fn is_held([u, v, w]: [f64; 3], uv_limit: f64) -> bool {
    (u.abs() < uv_limit) & (v.abs() < uv_limit) & (w.abs() < W_LIMIT)
}

/// What the cost depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    samples: usize,
    /// Those far enough from the middle that their tiles will hardly be among the crowded.
    outer_samples: usize,
    /// The largest `|u|` and `|w|`, in wavelengths.
    u: f64,
    w: f64,
}

impl Extent {
    pub fn of(parts: &[Coverage<'_>], field: Field) -> Self {
        let limit = uv_limit(field);
        let of_part = |part: &Coverage<'_>| {
            let scales = part.freq_hz.iter().map(|freq_hz| freq_hz.abs() / SPEED_OF_LIGHT_M_S);
            let (low, high) = (scales.clone().fold(f64::INFINITY, f64::min), scales.fold(0.0, f64::max));
            let held = part.uvw_m.par_iter().with_min_len(1 << 15).filter(|uvw| is_held(uvw.map(|x| x * low), limit));
            let of_row = |&[u, v, w]: &[f64; 3]| {
                let (samples, is_outer) = (part.freq_hz.len(), u * u + v * v > (CROWDED_RADIUS * limit / high).powi(2));
                Self { samples, outer_samples: samples * usize::from(is_outer), u: u.abs() * high, w: w.abs() * high }
            };
            held.map(of_row).reduce(Self::default, Self::join)
        };
        parts.par_iter().map(of_part).reduce(Self::default, Self::join)
    }

    fn join(self, other: Self) -> Self {
        let (samples, outer_samples) = (self.samples + other.samples, self.outer_samples + other.outer_samples);
        Self { samples, outer_samples, u: self.u.max(other.u), w: self.w.max(other.w) }
    }
}

/// The geometry of one call.
///
/// A sample's taps start at the cell nearest to its [`position`](Self::position), and run upwards along each axis.
/// Cell `i` of the u or v axis is element `i − shift` of the Fourier transform, cyclically.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a> {
    pub field: Field,
    pub uv: &'a Kernel,
    pub w: &'a Kernel,
    /// The length of the Fourier transforms.
    pub size: usize,
    /// The wavelengths between planes.
    pub w_step: f64,
    scale: [f64; 3],
    origin: [f64; 3],
}

impl<'a> Plan<'a> {
    /// The cheapest plan for `streams` sets of values, in reals of `bytes` bytes.
    pub fn cheapest(field: Field, kernels: &'a [Kernel], extent: Extent, streams: usize, bytes: usize) -> Self {
        let plans = kernels.iter().flat_map(|uv| kernels.iter().map(move |w| Self::new(field, uv, w)));
        let costed = plans.map(|plan| (plan.nanoseconds(extent, streams as f64, bytes), plan));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("every allowed accuracy has a kernel").1
    }

    fn new(field: Field, uv: &'a Kernel, w: &'a Kernel) -> Self {
        let size = fast_size((uv.oversampling * field.pixels as f64).ceil() as usize);
        let w_step = -1.0 / (w.oversampling * n_minus_one(2.0 * field.offset_rad(0).powi(2)));
        let cells = size as f64 * field.pixel_rad;
        let middle = (size / 2) as f64 + if uv.width.is_multiple_of(2) { 0.5 } else { 0.0 };
        // l falls as the column rises.
        Self { field, uv, w, size, w_step, scale: [-cells, cells, 1.0 / w_step], origin: [middle, middle, -0.5] }
    }

    /// What it costs to visit a sample, and to move its uv taps for one register of planes.
    pub fn visit_nanoseconds(&self, bytes: usize) -> [f64; 2] {
        let tap = if UNROLLED_WIDTHS.contains(&self.uv.width) { 0.33 } else { 0.6 };
        [8.0 + 4.0 * (self.uv.width * bytes).div_ceil(REGISTER_BYTES) as f64, 3.0 + tap * self.uv.width.pow(2) as f64]
    }

    /// The constants were measured on a processor with 64-byte registers. Only their ratios matter.
    fn nanoseconds(&self, extent: Extent, streams: f64, bytes: usize) -> f64 {
        let (size, pixels, double) = (self.size as f64, self.field.pixels as f64, bytes as f64 / 4.0);
        // A crowded tile's sample is visited once, and any other in each layer that it touches.
        let (lanes, [visit, taps]) = (REGISTER_BYTES / (2 * bytes), self.visit_nanoseconds(bytes));
        let crowded = visit + streams * self.w.width.div_ceil(lanes) as f64 * taps;
        let sparse = streams * (1.0 + (self.w.width - 1) as f64 / (0.75 * lanes as f64)) * (visit + taps);
        let samples = extent.samples as f64 * crowded + extent.outer_samples as f64 * (sparse - crowded);
        let slabs = (extent.w / self.w_step).floor() + 1.0;
        let lines = (2.0 * extent.u * self.scale[1] + 2.0 * TILE as f64).min(size);
        let plane = double * (pixels + lines) * (0.11 * size * size.log2() + 0.6 * pixels);
        let tiles = 0.5 * double * (lines * lines).min(30.0 * extent.samples as f64);
        samples + streams * (slabs + self.w.width as f64 - 1.0) * (plane + tiles)
    }

    /// Where a coordinate in wavelengths lies along an axis, in cells. `w` must not be negative.
    #[inline(always)]
    pub fn position(&self, axis: usize, wavelengths: f64) -> f64 {
        wavelengths * self.scale[axis] + self.origin[axis]
    }

    /// The cells along the side of a tile with the margin that its samples reach.
    #[inline(always)]
    pub fn side(&self) -> usize {
        TILE + self.uv.width - 1
    }

    /// The tiles along the u or v axis.
    pub fn tiles(&self) -> usize {
        self.size / TILE + 1
    }

    /// The element of a Fourier transform at which a tile starts.
    #[inline(always)]
    pub fn tile_start(&self, tile: usize) -> usize {
        (tile * TILE + self.size / 2 - self.uv.width / 2) % self.size
    }

    /// The slabs whose samples touch any of these planes.
    pub fn slabs_touching(&self, planes: &Range<usize>) -> Range<usize> {
        (planes.start + 1).saturating_sub(self.w.width)..planes.end
    }

    /// A plane's `w`, in wavelengths.
    pub fn plane_w(&self, plane: usize) -> f64 {
        (plane as f64 + 1.0 - self.w.width as f64 / 2.0) * self.w_step
    }
}

/// The first multiple of 32 from `least` that is `2ᵃ 3ᵇ` times 1, 5 or 7.
fn fast_size(least: usize) -> usize {
    let is_fast = |&size: &usize| {
        let mut rest = size >> size.trailing_zeros();
        while rest.is_multiple_of(3) {
            rest /= 3;
        }
        rest <= 7
    };
    (least.div_ceil(32)..).find(is_fast).expect("powers of two never end") * 32
}
