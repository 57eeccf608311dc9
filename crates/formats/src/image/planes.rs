//! Images with square pixels and north up, as cubes and beams need them.

use std::path::Path;

use ndarray::{Array2, Axis};

use super::astrometry::{Astrometry, astrometry, linear_part, unit_rad};
use super::axes::{Channels, axis_length, axis_type, frequencies, frequency_axis};
use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// The largest turn of the pixels' axes from east and north that counts as none.
const MAX_TURN_RAD: f64 = 1e-4;
/// How far another projection may put a corner from where SIN has it, in pixels.
const MAX_SHIFT_PIXELS: f64 = 0.1;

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
        let steps_rad = sky_steps_rad(unit, &header)?;
        let axis = frequency_axis(&header, &shape);
        let axis = axis.ok_or_else(|| unit.keyword_error("CTYPE3", "the image has no FREQ axis"))?;

        let length = |axis: usize| axis_length(&shape, axis);
        let channels = Channels::new(unit, Some(axis))?;
        let is_reversed = [steps_rad[0] > 0.0, steps_rad[1] < 0.0];
        let reference_pixel = [1, 2].map(|axis| {
            let pixel = header.number(&format!("CRPIX{axis}")).map_or((length(axis) / 2) as f64, |pixel| pixel - 1.0);
            if is_reversed[axis - 1] { (length(axis) - 1) as f64 - pixel } else { pixel }
        });
        let (freq_hz, channel_width_hz) = frequencies(unit, &header, axis, length(axis))?;
        let (shape, pixel_rad) = ((length(2), length(1)), steps_rad[1].abs());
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

/// The steps east for one column and north for one row, of an image whose square pixels lie along those directions.
fn sky_steps_rad(unit: Hdu, header: &Header) -> Result<[f64; 2], FormatError> {
    let kind = axis_type(header, 1);
    if kind.starts_with("DEC") {
        return Err(unit.keyword_error("CTYPE1", "declination is the first axis; transpose the image"));
    }
    // Axes that name no projection, as those of simulations and of beams may, are direction cosines already.
    let projected = (kind.len() > 5 && kind.as_bytes()[4] == b'-').then(|| astrometry(unit, header)).transpose()?;
    let [[east, east_per_row], [north_per_column, north]] = match &projected {
        Some(astrometry) => astrometry.matrix_rad,
        None => {
            let (steps, units) = (linear_part(unit, header)?, [unit_rad(unit, header, 1)?, unit_rad(unit, header, 2)?]);
            [0, 1].map(|axis| steps[axis].map(|step| step * units[axis]))
        }
    };
    if east_per_row.hypot(north_per_column) > MAX_TURN_RAD * east.abs() {
        let keywords = "CROTA2, PC1_2, CD1_2 or LONPOLE";
        return Err(unit.keyword_error(keywords, "the image is rotated; regrid it with north up"));
    }
    if east == 0.0 || (north.abs() / east.abs() - 1.0).abs() > 1e-5 {
        let [width, height] = [east, north].map(|step| step.abs().to_degrees() as f32);
        return Err(unit.keyword_error("CDELT1", format!("pixels are {width}° × {height}°; they must be square")));
    }
    projected.map_or(Ok(()), |astrometry| check_projection(unit, &astrometry, east.abs()))?;
    Ok([east, north])
}

/// Visibilities are the Fourier transform of an image in SIN, and of no other.
fn check_projection(unit: Hdu, astrometry: &Astrometry, pixel_rad: f64) -> Result<(), FormatError> {
    let (shape, Astrometry { projection, parameters: [xi, eta], reference, .. }) = (unit.shape(), astrometry);
    let [x, y] = [0, 1].map(|axis| {
        let pixel = astrometry.reference_pixel[axis];
        pixel.max(axis_length(&shape, axis + 1) as f64 - pixel)
    });
    // The leading term of the difference from SIN, at the distance of the furthest corner.
    let radius = x.hypot(y) * pixel_rad;
    let shift_rad = match projection.as_str() {
        "SIN" => xi.hypot(*eta) * radius.powi(2) / 2.0,
        "NCP" => radius.powi(2) / 2.0 / reference.dec_rad.tan().abs(),
        "TAN" => radius.powi(3) / 2.0,
        "STG" => radius.powi(3) / 4.0,
        "ARC" => radius.powi(3) / 6.0,
        "ZEA" => radius.powi(3) / 8.0,
        _ => f64::INFINITY,
    };
    if shift_rad > MAX_SHIFT_PIXELS * pixel_rad {
        let name = if projection == "SIN" { "SIN slanted by PV2_1 and PV2_2" } else { projection };
        return Err(unit.keyword_error("CTYPE1", format!("the projection is {name}; regrid the image to plain SIN")));
    }
    Ok(())
}
