//! Images to visibility cubes in kelvin, and back.
//!
//! Each image is reduced to its uv cells as it is read ([`CubeSettings::transform`]), so memory does not grow with
//! the images' size. [`CubeSettings::assemble`] then pairs images with PSFs by frequency.

mod assemble;
#[cfg(test)]
mod tests;

pub use assemble::Assembled;

use std::str::FromStr;

use ndarray::{Array2, s};
use num_complex::Complex64;
use rayon::prelude::*;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use spinflip_fourier::Window;
use spinflip_radio::cube::{Cube, Field, Grid, ImageWindow};
use spinflip_radio::image::{Image, Unit};
use spinflip_tasks::{OutOfRange, check_range};

use crate::footprint::WindowImage;
use crate::trim::central_field;
use crate::{Plane, PspecError, Settings};

/// How images become a cube.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CubeSettings {
    /// When the field is cut.
    pub trim: Trim,
    /// A window that multiplies each image and PSF.
    pub image_window: Window,
    /// Whether that window runs along the radius; otherwise it is a product over the two axes.
    pub circular: bool,
    /// Cells are dropped whose median weight is below this fraction of the best cell's least weight.
    pub min_weight_ratio: f64,
    /// The duration of one visibility. With it the weights give the noise in physical units.
    pub integration_s: Option<f64>,
    /// The whole observing time, which is only recorded.
    pub total_time_s: Option<f64>,
    /// The baselines and the field that are kept. Baselines run from 50 to 250 wavelengths unless it says otherwise.
    pub selection: Settings,
}

impl Default for CubeSettings {
    fn default() -> Self {
        Self {
            trim: Trim::Before,
            image_window: Window::Boxcar,
            circular: true,
            min_weight_ratio: 0.01,
            integration_s: None,
            total_time_s: None,
            selection: Settings::default(),
        }
    }
}

/// When the field is cut to `fov_deg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trim {
    /// Image and PSF are cut before they are transformed.
    Before,
    /// The cube of the whole field is imaged, cut and transformed again. Cells near `umin` and `umax` lose power.
    After,
}

impl FromStr for Trim {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_lowercase().into_deserializer())
    }
}

/// One image or PSF, reduced to the uv cells that the cube will hold.
#[derive(Clone, Debug)]
pub struct Transformed {
    name: String,
    /// The image without its pixels.
    header: Image,
    /// The field before any cut.
    field: Field,
    central_pixel: f64,
    /// `None` for an empty image.
    values: Option<Vec<Complex64>>,
}

impl Transformed {
    /// An image or a PSF of `field` whose [cells](CubeSettings::cells) are known. The pixels of `header` are ignored,
    /// and a PSF is taken to peak at 1.
    pub fn new(name: &str, header: Image, field: Field, cells: Vec<Complex64>) -> Self {
        Self { name: name.into(), header, field, central_pixel: 1.0, values: Some(cells) }
    }

    /// The frequency in its header.
    pub fn freq_hz(&self) -> f64 {
        self.header.freq_hz
    }

    fn error(&self, cause: String) -> PspecError {
        PspecError::Input { name: self.name.clone(), cause }
    }
}

impl CubeSettings {
    /// Refuses values that no images could satisfy.
    pub fn check(&self) -> Result<(), PspecError> {
        self.selection.check()?;
        check_range("min_weight_ratio", self.min_weight_ratio, 0.0..=1.0)?;
        check_range("integration_s", self.integration_s, 1e-6..=f64::MAX)?;
        check_range("total_time_s", self.total_time_s, 1e-6..=f64::MAX)?;
        if self.trim == Trim::After && self.window().is_some() {
            let found = self.image_window.to_string();
            return Err(PspecError::Setting(OutOfRange {
                name: "image_window",
                found,
                expected: "boxcar when `trim` is after".into(),
            }));
        }
        Ok(())
    }

    /// Cuts, windows and transforms an image or a PSF. `name` stands for it in messages.
    pub fn transform(&self, name: &str, mut image: Image) -> Result<Transformed, PspecError> {
        self.check()?;
        let refuse = |cause: String| PspecError::Input { name: name.into(), cause };
        let (field, is_empty) = (image.field(), image.is_empty());
        let pixels = std::mem::take(&mut image.pixels);
        if !pixels.is_square() || pixels.is_empty() {
            return Err(refuse(format!(
                "the image is {} × {} pixels; it must be square",
                pixels.ncols(),
                pixels.nrows()
            )));
        }
        let central_pixel = pixels[[field.pixels / 2; 2]];
        let values = (!is_empty).then(|| self.cells(pixels, field.pixel_rad)).transpose();
        let values = values.map_err(|error| refuse(error.to_string()))?;
        Ok(Transformed { name: name.into(), header: image, field, central_pixel, values })
    }

    /// Cuts, windows and transforms the pixels of a square image. This is linear, so the cells of partial images add.
    pub fn cells(&self, pixels: Array2<f64>, pixel_rad: f64) -> Result<Vec<Complex64>, PspecError> {
        let field = Field { pixels: pixels.nrows(), pixel_rad };
        // The cells are in wavelengths, and so the same in any channel.
        let grid = self.ring(vec![1e8], 1e5, self.first_field(field))?;
        let (side, margin) = (grid.field().pixels, (field.pixels - grid.field().pixels) / 2);
        let mut kept = pixels.slice_move(s![margin..margin + side, margin..margin + side]);
        if let Some(window) = self.window() {
            let window = WindowImage::new(&window, grid.field())?;
            kept.indexed_iter_mut().for_each(|((row, column), pixel)| *pixel *= window.at(row, column));
        }
        let values = Plane::new(side).cells_of(kept.view(), grid.lattice());
        if !values.iter().all(|value| value.is_finite())
            && let Some(((row, column), pixel)) = kept.indexed_iter().find(|(_, pixel)| !pixel.is_finite())
        {
            let (x, y) = (column + margin + 1, row + margin + 1);
            return Err(PspecError::Unsuitable(format!(
                "pixel ({x}, {y}) is {pixel}; every pixel of the field that is kept must be finite"
            )));
        }
        Ok(values)
    }

    /// The field that is transformed first.
    fn first_field(&self, field: Field) -> Field {
        self.selection
            .fov_deg
            .filter(|_| self.trim == Trim::Before)
            .map_or(field, |fov_deg| central_field(field, fov_deg))
    }

    fn ring(&self, freq_hz: Vec<f64>, channel_width_hz: f64, field: Field) -> Result<Grid, PspecError> {
        let (umin, umax) = (self.selection.umin.unwrap_or(50.0), self.selection.umax.unwrap_or(250.0));
        Grid::ring(freq_hz, channel_width_hz, field, umin, umax).map_err(|error| match error {
            spinflip_radio::cube::CubeError::Empty(_) => PspecError::NothingLeft(format!(
                "the baseline range from {umin} to {umax} wavelengths is empty: the images have cells every {:.1} up to {:.1}",
                field.width_rad().recip(),
                0.5 / field.pixel_rad
            )),
            other => other.into(),
        })
    }

    fn window(&self) -> Option<ImageWindow> {
        let (name, parameter) = match self.image_window {
            Window::Boxcar => return None,
            Window::Tukey(fraction) => ("tukey".into(), Some(fraction)),
            other => (other.to_string().replace('-', ""), None),
        };
        Some(ImageWindow { name, parameter, circular: self.circular })
    }
}

/// A cube as images in kelvin, one for each channel of the band. Flagged channels are blank.
pub fn to_images(cube: &Cube) -> Result<Vec<Image>, PspecError> {
    let cube = cube.half_plane()?;
    let (grid, field) = (cube.grid(), cube.grid().field());
    let plane = Plane::new(field.pixels);
    let image = |(slot, &freq_hz): (usize, &f64)| Image {
        pixels: match grid.slots().binary_search(&slot) {
            Ok(channel) => plane.image_of(cube.data_k().row(channel), grid.lattice()),
            Err(_) => Array2::from_elem((field.pixels, field.pixels), f64::NAN),
        },
        unit: Unit::Kelvin,
        pixel_rad: field.pixel_rad,
        ra_deg: cube.metadata.ra_deg,
        dec_deg: cube.metadata.dec_deg,
        freq_hz,
        channel_width_hz: grid.channel_width_hz(),
        visibility_count: None,
    };
    Ok(grid.filled().freq_hz().par_iter().enumerate().map(image).collect())
}
