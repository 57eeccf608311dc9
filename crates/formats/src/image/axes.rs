//! The world coordinates of an image.

use std::path::Path;

use ndarray::{Array2, Array3, Axis};

use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// An image's planes of its first Stokes parameter, with east towards lower columns and north towards higher rows.
pub(super) struct Planes {
    pub file: FitsFile,
    /// All planes of an image that can only be read whole.
    unpacked: Option<Array3<f64>>,
    /// The planes from one channel to the next.
    stride: usize,
    /// Whether the file's columns, and its rows, run the other way.
    is_reversed: [bool; 2],
    /// Rows and columns.
    pub shape: (usize, usize),
    pub pixel_rad: f64,
    /// The reference pixel's column and row, counted from 0.
    pub reference_pixel: [f64; 2],
    pub freq_hz: Vec<f64>,
    pub channel_width_hz: f64,
}

impl Planes {
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let file = FitsFile::open(path)?;
        let unit = file.first_image()?;
        let (header, shape) = (unit.header(), unit.shape());
        if shape.len() < 2 {
            return Err(unit.keyword_error("NAXIS", "an image needs two sky axes"));
        }
        let step_deg = |axis: usize| {
            let step = header.number(&format!("CD{axis}_{axis}"));
            step.map_or_else(|| unit.require_number(&format!("CDELT{axis}")), Ok)
        };
        let steps_deg = [step_deg(1)?, step_deg(2)?];
        if steps_deg[0] == 0.0 || (steps_deg[1].abs() / steps_deg[0].abs() - 1.0).abs() > 1e-5 {
            let cause = format!("pixels are {}° × {}°; they must be square", steps_deg[0].abs(), steps_deg[1].abs());
            return Err(unit.keyword_error("CDELT1", cause));
        }
        let axis = (3..=shape.len().max(4))
            .find(|axis| {
                header.text(&format!("CTYPE{axis}")).is_some_and(|kind| kind.to_uppercase().starts_with("FREQ"))
            })
            .ok_or_else(|| unit.keyword_error("CTYPE3", "the image has no FREQ axis"))?;

        let length = |axis: usize| shape.len().checked_sub(axis).map_or(1, |index| shape[index]);
        let (columns, rows, stride) = (length(1), length(2), (3..axis).map(length).product());
        let unpacked = unit.is_compressed().then(|| unit.image()).transpose()?.map(|pixels| {
            let planes = (pixels.len() / (rows * columns), rows, columns);
            pixels.into_shape_with_order(planes).expect("the last two axes are the rows and the columns")
        });
        let is_reversed = [steps_deg[0] > 0.0, steps_deg[1] < 0.0];
        let reference_pixel = [1, 2].map(|axis| {
            let pixel = header.number(&format!("CRPIX{axis}")).map_or((length(axis) / 2) as f64, |pixel| pixel - 1.0);
            if is_reversed[axis - 1] { (length(axis) - 1) as f64 - pixel } else { pixel }
        });
        let (freq_hz, channel_width_hz) = frequencies(unit, &header, axis, length(axis))?;
        let (shape, pixel_rad) = ((rows, columns), steps_deg[1].abs().to_radians());
        Ok(Self { file, unpacked, stride, is_reversed, shape, pixel_rad, reference_pixel, freq_hz, channel_width_hz })
    }

    /// The column and row nearest to the reference pixel.
    pub fn central_pixel(&self) -> [usize; 2] {
        self.reference_pixel.map(|pixel| pixel.round() as usize)
    }

    /// One channel's pixels, `[row, column]`.
    pub fn read(&self, channel: usize) -> Result<Array2<f64>, FormatError> {
        let mut pixels = match &self.unpacked {
            Some(planes) => planes.index_axis(Axis(0), channel * self.stride).to_owned(),
            None => self.file.first_image()?.plane(channel * self.stride)?,
        };
        (0..2).filter(|&index| self.is_reversed[index]).for_each(|index| pixels.invert_axis(Axis(1 - index)));
        Ok(pixels)
    }
}

pub(super) fn frequencies(
    unit: Hdu,
    header: &Header,
    axis: usize,
    count: usize,
) -> Result<(Vec<f64>, f64), FormatError> {
    let key = |stem: &str| format!("{stem}{axis}");
    let hz = match header.text(&key("CUNIT")).unwrap_or_default().to_lowercase().as_str() {
        "" | "hz" => 1.0,
        "khz" => 1e3,
        "mhz" => 1e6,
        "ghz" => 1e9,
        other => return Err(unit.keyword_error(&key("CUNIT"), format!("`{other}` is not a unit of frequency"))),
    };
    let (value, step) = (unit.require_number(&key("CRVAL"))?, unit.require_number(&key("CDELT"))?);
    let reference = header.number(&key("CRPIX")).unwrap_or(1.0);
    Ok(((1..=count).map(|plane| hz * (value + step * (plane as f64 - reference))).collect(), hz * step.abs()))
}
