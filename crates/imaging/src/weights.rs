//! Imaging weights: how samples are weighted by their density in the uv plane, and tapered.

use std::f64::consts::{LN_2, PI};
use std::fmt;

use spinflip_radio::cube::Field;

use crate::ImagingError;
use crate::error::require;
use crate::grid::{is_held, uv_limit};

/// Density is counted in the uv cells of a field this much wider than the image, as WSClean does by default.
const DENSITY_PADDING: f64 = 1.2;

/// How a sample's weight depends on the total weight `W` in its uv cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scheme {
    /// Not at all, which gives the least noise.
    #[default]
    Natural,
    /// As `1 / W`, which gives the narrowest beam.
    Uniform,
    /// As `1 / (1 + W f²)`, with `f² = (5 · 10^−robust)² ΣW / ΣW²`.
    Briggs {
        /// From −2, nearly uniform, to 2, nearly natural.
        robust: f64,
    },
}

/// As WSClean names it in a FITS header.
impl fmt::Display for Scheme {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Natural => write!(out, "natural"),
            Self::Uniform => write!(out, "uniform"),
            Self::Briggs { robust } => write!(out, "Briggs'({robust})"),
        }
    }
}

/// The factors that multiply the data's own weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weighting {
    /// The dependence on density.
    pub scheme: Scheme,
    /// The full width at half maximum of a Gaussian that the image is convolved with.
    pub gaussian_taper_rad: Option<f64>,
    /// Samples this near to the edge of the uv grid are left out.
    pub edge_taper_wavelengths: Option<f64>,
}

impl Weighting {
    /// Both tapers at `(u, v)`, in wavelengths; 0 outside the field's uv grid.
    #[inline]
    pub fn taper(&self, field: Field, u: f64, v: f64) -> f64 {
        if !is_held([u, v, 0.0], uv_limit(field) - self.edge_taper_wavelengths.unwrap_or(0.0)) {
            return 0.0;
        }
        self.gaussian_taper_rad.map_or(1.0, |fwhm| ((PI * fwhm).powi(2) * (-0.25 / LN_2) * (u * u + v * v)).exp())
    }

    pub(crate) fn check(&self) -> Result<(), ImagingError> {
        if let Scheme::Briggs { robust } = self.scheme {
            require((-5.0..=5.0).contains(&robust), "the robustness of Briggs weights must be from -5 to 5")?;
        }
        let mut tapers = [self.gaussian_taper_rad, self.edge_taper_wavelengths].into_iter().flatten();
        require(tapers.all(|size| (0.0..f64::INFINITY).contains(&size)), "a taper's size must be 0 or more")
    }
}

/// A number for each cell of the half of the uv plane where `v ≥ 0`: first its total weight, then its factor.
pub(crate) struct Density {
    cells: Vec<f64>,
    half: usize,
    cells_per_wavelength: f64,
}

impl Density {
    pub fn new(field: Field) -> Self {
        let side = ((DENSITY_PADDING * field.pixels as f64).ceil() as usize).next_multiple_of(4);
        Self { cells: vec![0.0; side * side / 2], half: side / 2, cells_per_wavelength: side as f64 * field.pixel_rad }
    }

    /// The cell of a sample that the grid holds.
    #[inline]
    pub fn cell(&self, u: f64, v: f64) -> usize {
        let scale = if v < 0.0 { -self.cells_per_wavelength } else { self.cells_per_wavelength };
        let (column, row) = ((u * scale + self.half as f64) as u32 as usize, (v * scale) as u32 as usize);
        row.min(self.half - 1) * 2 * self.half + column.min(2 * self.half - 1)
    }

    /// Counts a weight in a cell.
    #[inline]
    pub fn add(&mut self, cell: usize, weight: f64) {
        self.cells[cell] += weight;
    }

    /// Turns each cell's total weight into the scheme's factor.
    pub fn into_factors(mut self, scheme: Scheme) -> Self {
        let (total, squares) = self.cells.iter().fold((0.0, 0.0), |sums, cell| (sums.0 + cell, sums.1 + cell * cell));
        let (constant, slope) = match scheme {
            Scheme::Natural => (1.0, 0.0),
            Scheme::Uniform => (0.0, 1.0),
            Scheme::Briggs { robust } => (1.0, (5.0 * 10f64.powf(-robust)).powi(2) * total / squares),
        };
        self.cells.iter_mut().filter(|cell| **cell > 0.0).for_each(|cell| *cell = 1.0 / (constant + slope * *cell));
        self
    }

    #[inline]
    pub fn factor(&self, u: f64, v: f64) -> f64 {
        self.cells[self.cell(u, v)]
    }
}
