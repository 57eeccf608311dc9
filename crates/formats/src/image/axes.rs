//! The world coordinates of an image.

use std::path::Path;

use ndarray::{Array2, Array3, Axis};

use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// The largest turn of the pixels' axes from east and north that counts as none.
const MAX_TURN_RAD: f64 = 1e-4;
/// The endings of a `CTYPE` whose frequencies are not evenly spaced.
const NONLINEAR: [&str; 5] = ["-LOG", "-TAB", "-W2F", "-V2F", "-A2F"];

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
        let steps_deg = sky_steps_deg(unit, &header)?;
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
    let kind = header.text(&key("CTYPE")).unwrap_or_default().to_uppercase();
    if count > 1 && NONLINEAR.iter().any(|code| kind.ends_with(code)) {
        return Err(unit.keyword_error(&key("CTYPE"), format!("the channels of `{kind}` are not evenly spaced")));
    }
    let (value, step) = (unit.require_number(&key("CRVAL"))?, world_step(unit, header, axis, axis)?);
    let reference = header.number(&key("CRPIX")).unwrap_or(1.0);
    Ok(((1..=count).map(|plane| hz * (value + step * (plane as f64 - reference))).collect(), hz * step.abs()))
}

/// The steps east for one column and north for one row, of an image whose axes lie along those directions.
fn sky_steps_deg(unit: Hdu, header: &Header) -> Result<[f64; 2], FormatError> {
    if header.text("CTYPE1").is_some_and(|kind| kind.to_uppercase().starts_with("DEC")) {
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

/// The change along a world axis for one step along a pixel axis: `CDELT` times `PC`, or else `CD`.
fn world_step(unit: Hdu, header: &Header, world: usize, pixel: usize) -> Result<f64, FormatError> {
    // Older writers pad the indices with zeros.
    let entry = |stem: &str| {
        let indices = [format!("{world}_{pixel}"), format!("0{world}_0{pixel}"), format!("00{world}00{pixel}")];
        indices.iter().find_map(|indices| header.number(&format!("{stem}{indices}")))
    };
    match (entry("PC"), entry("CD")) {
        (None, Some(step)) => Ok(step),
        (None, None) if world != pixel => Ok(0.0),
        (factor, _) => Ok(factor.unwrap_or(1.0) * unit.require_number(&format!("CDELT{world}"))?),
    }
}
