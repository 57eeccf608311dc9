//! The world coordinates of an image.

use ndarray::{Array3, Axis};

use crate::FormatError;
use crate::fits::{Hdu, Header};

/// An image's planes of its first Stokes parameter, with east towards lower columns and north towards higher rows.
pub(super) struct Planes {
    /// `[channel, row, column]`.
    pub pixels: Array3<f64>,
    pub pixel_rad: f64,
    /// The reference pixel's column and row, counted from 0.
    pub reference_pixel: [f64; 2],
    pub freq_hz: Vec<f64>,
    pub channel_width_hz: f64,
}

impl Planes {
    pub fn read(unit: Hdu) -> Result<Self, FormatError> {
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

        let mut pixels = unit.image()?;
        for other in (3..=shape.len()).filter(|&other| other != axis) {
            pixels.collapse_axis(Axis(shape.len() - other), 0);
        }
        let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
        let planes = (pixels.len() / (rows * columns), rows, columns);
        let pixels = if pixels.is_standard_layout() { pixels } else { pixels.as_standard_layout().into_owned() };
        let mut pixels = pixels.into_shape_with_order(planes).map_err(|error| unit.keyword_error("NAXIS", error))?;

        let mut reference_pixel = [(1, columns), (2, rows)].map(|(axis, count)| {
            header.number(&format!("CRPIX{axis}")).map_or((count / 2) as f64, |pixel| pixel - 1.0)
        });
        for (index, count, is_reversed) in [(0, columns, steps_deg[0] > 0.0), (1, rows, steps_deg[1] < 0.0)] {
            if is_reversed {
                pixels.invert_axis(Axis(2 - index));
                reference_pixel[index] = (count - 1) as f64 - reference_pixel[index];
            }
        }
        let (freq_hz, channel_width_hz) = frequencies(unit, &header, axis, planes.0)?;
        Ok(Self { pixels, pixel_rad: steps_deg[1].abs().to_radians(), reference_pixel, freq_hz, channel_width_hz })
    }
}

fn frequencies(unit: Hdu, header: &Header, axis: usize, count: usize) -> Result<(Vec<f64>, f64), FormatError> {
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
