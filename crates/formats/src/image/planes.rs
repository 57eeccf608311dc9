//! Images with square pixels and north up, as cubes and beams need them.

use std::path::Path;

use ndarray::{Array2, Axis};

use super::axes::{Channels, axis_length, axis_type, frequencies, frequency_axis, world_step};
use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// The largest turn of the pixels' axes from east and north that counts as none.
const MAX_TURN_RAD: f64 = 1e-4;

/// An image's planes of its first Stokes parameter, with east towards lower columns and north towards higher rows.
pub(super) struct Planes {
    pub file: FitsFile,
    channels: Channels,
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
        let steps_deg = sky_steps_deg(unit, &header)?;
        if steps_deg[0] == 0.0 || (steps_deg[1].abs() / steps_deg[0].abs() - 1.0).abs() > 1e-5 {
            let cause = format!("pixels are {}° × {}°; they must be square", steps_deg[0].abs(), steps_deg[1].abs());
            return Err(unit.keyword_error("CDELT1", cause));
        }
        let axis = frequency_axis(&header, &shape);
        let axis = axis.ok_or_else(|| unit.keyword_error("CTYPE3", "the image has no FREQ axis"))?;

        let length = |axis: usize| axis_length(&shape, axis);
        let channels = Channels::new(unit, Some(axis))?;
        let is_reversed = [steps_deg[0] > 0.0, steps_deg[1] < 0.0];
        let reference_pixel = [1, 2].map(|axis| {
            let pixel = header.number(&format!("CRPIX{axis}")).map_or((length(axis) / 2) as f64, |pixel| pixel - 1.0);
            if is_reversed[axis - 1] { (length(axis) - 1) as f64 - pixel } else { pixel }
        });
        let (freq_hz, channel_width_hz) = frequencies(unit, &header, axis, length(axis))?;
        let (shape, pixel_rad) = ((length(2), length(1)), steps_deg[1].abs().to_radians());
        Ok(Self { file, channels, is_reversed, shape, pixel_rad, reference_pixel, freq_hz, channel_width_hz })
    }

    /// The column and row nearest to the reference pixel.
    pub fn central_pixel(&self) -> [usize; 2] {
        self.reference_pixel.map(|pixel| pixel.round() as usize)
    }

    /// One channel's pixels, `[row, column]`.
    pub fn read(&self, channel: usize) -> Result<Array2<f64>, FormatError> {
        let mut pixels = self.channels.read(self.file.first_image()?, channel)?;
        (0..2).filter(|&index| self.is_reversed[index]).for_each(|index| pixels.invert_axis(Axis(1 - index)));
        Ok(pixels)
    }
}

/// The steps east for one column and north for one row, of an image whose axes lie along those directions.
fn sky_steps_deg(unit: Hdu, header: &Header) -> Result<[f64; 2], FormatError> {
    if axis_type(header, 1).starts_with("DEC") {
        return Err(unit.keyword_error("CTYPE1", "declination is the first axis; transpose the image"));
    }
    for keyword in ["CUNIT1", "CUNIT2"] {
        let name = header.text(keyword).unwrap_or_default();
        if !name.is_empty() && !name.to_lowercase().starts_with("deg") {
            return Err(unit.keyword_error(keyword, format!("the unit is `{name}`; sky axes must be in degrees")));
        }
    }
    let step = |world, pixel| world_step(unit, header, world, pixel);
    let (steps, across) = ([step(1, 1)?, step(2, 2)?], step(1, 2)?.hypot(step(2, 1)?));
    let turn_rad = header.number("CROTA2").unwrap_or(0.0).to_radians();
    if across > MAX_TURN_RAD * steps[0].abs() || turn_rad.abs() > MAX_TURN_RAD {
        return Err(unit.keyword_error("CROTA2, PC1_2 or CD1_2", "the image is rotated; regrid it with north up"));
    }
    Ok(steps)
}
