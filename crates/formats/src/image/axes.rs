//! The axes of an image, as both kinds of reader take them.

use ndarray::{Array2, Array3, Axis};

use crate::FormatError;
use crate::fits::{Hdu, Header};

/// The endings of a `CTYPE` whose frequencies are not evenly spaced.
const NONLINEAR: [&str; 5] = ["-LOG", "-TAB", "-W2F", "-V2F", "-A2F"];

/// The plane of each channel in an image's first Stokes parameter, as it is stored.
pub(super) struct Channels {
    /// All planes of an image that can only be read whole.
    unpacked: Option<Array3<f64>>,
    /// The planes from one channel to the next.
    stride: usize,
}

impl Channels {
    /// Without a frequency axis there is one channel. Of a Stokes axis the first plane is read, and any other axis is refused.
    pub fn new(unit: Hdu, frequency_axis: Option<usize>) -> Result<Self, FormatError> {
        let shape = unit.shape();
        let length = |axis: usize| axis_length(&shape, axis);
        let header = unit.header();
        let is_unread =
            |other: usize| Some(other) != frequency_axis && length(other) > 1 && axis_type(&header, other) != "STOKES";
        if let Some(other) = (3..=shape.len()).find(|&other| is_unread(other)) {
            let cause = format!("its {} planes are neither FREQ nor STOKES", length(other));
            return Err(unit.keyword_error(&format!("CTYPE{other}"), cause));
        }
        let (columns, rows) = (length(1), length(2));
        let unpacked = unit.is_compressed().then(|| unit.image()).transpose()?.map(|pixels| {
            let planes = (pixels.len() / (rows * columns), rows, columns);
            pixels.into_shape_with_order(planes).expect("the last two axes are the rows and the columns")
        });
        Ok(Self { unpacked, stride: frequency_axis.map_or(1, |axis| (3..axis).map(length).product()) })
    }

    /// One channel's pixels, `[row, column]`, of the `unit` that was given to [`new`](Self::new).
    pub fn read(&self, unit: Hdu, channel: usize) -> Result<Array2<f64>, FormatError> {
        match &self.unpacked {
            Some(planes) => Ok(planes.index_axis(Axis(0), channel * self.stride).to_owned()),
            None => unit.plane(channel * self.stride),
        }
    }
}

/// `NAXISn`, or 1 for an axis that only the world coordinates have.
pub(super) fn axis_length(shape: &[usize], axis: usize) -> usize {
    shape.len().checked_sub(axis).map_or(1, |index| shape[index])
}

/// `CTYPEn` in capitals, and empty if there is none.
pub(super) fn axis_type(header: &Header, axis: usize) -> String {
    header.text(&format!("CTYPE{axis}")).unwrap_or_default().to_uppercase()
}

/// The number of the `FREQ` axis, counted from 1.
pub(super) fn frequency_axis(header: &Header, shape: &[usize]) -> Option<usize> {
    (3..=shape.len().max(4)).find(|&axis| axis_type(header, axis).starts_with("FREQ"))
}

/// The centres of `count` channels along `axis`, and their width, in Hz.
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
    let kind = axis_type(header, axis);
    if count > 1 && NONLINEAR.iter().any(|code| kind.ends_with(code)) {
        return Err(unit.keyword_error(&key("CTYPE"), format!("the channels of `{kind}` are not evenly spaced")));
    }
    let (value, step) = (unit.require_number(&key("CRVAL"))?, world_step(unit, header, axis)?);
    // The standard's default puts `CRVAL` one step before the first plane.
    let reference = header.number(&key("CRPIX")).unwrap_or(0.0);
    Ok(((1..=count).map(|plane| hz * (value + step * (plane as f64 - reference))).collect(), hz * step.abs()))
}

/// The change along an axis for one pixel: `CDELT` times `PC`, or else `CD`.
fn world_step(unit: Hdu, header: &Header, axis: usize) -> Result<f64, FormatError> {
    match ["PC", "CD"].map(|stem| matrix_entry(header, stem, axis, axis)) {
        [None, Some(step)] => Ok(step),
        [factor, _] => Ok(factor.unwrap_or(1.0) * unit.require_number(&format!("CDELT{axis}"))?),
    }
}

/// An entry of the matrix `PC` or `CD`. Older writers pad the indices with zeros.
pub(super) fn matrix_entry(header: &Header, stem: &str, world: usize, pixel: usize) -> Option<f64> {
    let indices = [format!("{world}_{pixel}"), format!("0{world}_0{pixel}"), format!("00{world}00{pixel}")];
    indices.iter().find_map(|indices| header.number(&format!("{stem}{indices}")))
}
