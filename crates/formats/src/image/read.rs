//! Reading images and beams.

use std::path::Path;
use std::sync::Arc;

use ndarray::{Axis, s};
use spinflip_radio::beam::{Beam, BeamMap};
use spinflip_radio::image::{Image, Unit};

use super::axes::Planes;
use crate::FormatError;
use crate::fits::FitsFile;

/// One image for each channel of the file, of its first Stokes parameter. Each is cut to the largest square that has
/// the reference pixel at its centre. A file with no `BUNIT` is taken to be in Jy/beam, as PSFs often are.
pub fn read_images(path: &Path) -> Result<Vec<Image>, FormatError> {
    let file = FitsFile::open(path)?;
    let hdu = file.first_image()?;
    let header = hdu.header();
    let (unit, scale) = match header.text("BUNIT").unwrap_or_default().to_lowercase().replace(' ', "").as_str() {
        "" | "jy/beam" | "jybeam-1" | "beam-1jy" => (Unit::JanskyPerBeam, 1.0),
        "mjy/beam" => (Unit::JanskyPerBeam, 1e-3),
        "jy/pixel" | "jy/pix" => (Unit::JanskyPerPixel, 1.0),
        "k" | "kelvin" => (Unit::Kelvin, 1.0),
        "mk" => (Unit::Kelvin, 1e-3),
        other => {
            return Err(
                hdu.keyword_error("BUNIT", format!("the unit is `{other}`; expected Jy/beam, Jy/pixel, K or mK"))
            );
        }
    };
    let planes = Planes::read(hdu)?;
    let (_, rows, columns) = planes.pixels.dim();
    let [column, row] = planes.reference_pixel.map(|pixel| pixel.round() as usize);
    let (before, from) = (column.min(row), columns.saturating_sub(column).min(rows.saturating_sub(row)));
    let side = (2 * before + 1).min(2 * from);
    if side < 2 {
        return Err(
            hdu.keyword_error("CRPIX1", "the reference pixel, which is the phase centre, is not inside the image")
        );
    }
    let (left, bottom) = (column - side / 2, row - side / 2);
    let positive = |keyword: &str| header.number(keyword).filter(|value| *value > 0.0);
    let image = |(plane, &freq_hz): (ndarray::ArrayView2<f64>, &f64)| Image {
        pixels: plane.slice(s![bottom..bottom + side, left..left + side]).mapv(|pixel| scale * pixel),
        unit,
        pixel_rad: planes.pixel_rad,
        ra_deg: header.number("CRVAL1").unwrap_or(0.0),
        dec_deg: header.number("CRVAL2").unwrap_or(0.0),
        freq_hz,
        channel_width_hz: planes.channel_width_hz,
        visibility_count: ["WSCENVIS", "WSCNVIS", "WEIGHT"].into_iter().find_map(positive),
    };
    Ok(planes.pixels.outer_iter().zip(&planes.freq_hz).map(image).collect())
}

/// A primary beam in power, pointed at the file's reference pixel, at one or more frequencies.
pub fn read_beam(path: &Path) -> Result<Beam, FormatError> {
    let mut planes = Planes::read(FitsFile::open(path)?.first_image()?)?;
    if !planes.freq_hz.is_sorted() {
        planes.freq_hz.reverse();
        planes.pixels.invert_axis(Axis(0));
    }
    let map = BeamMap::new(planes.pixels, planes.freq_hz, planes.pixel_rad, planes.reference_pixel);
    Ok(Beam::Map(Arc::new(map.map_err(|error| FormatError::invalid(path, error))?)))
}
