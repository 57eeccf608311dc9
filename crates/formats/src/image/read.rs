//! Reading images and beams.

use std::path::Path;
use std::sync::Arc;

use ndarray::{Array2, Array3, s};
use spinflip_radio::beam::{Beam, BeamMap};
use spinflip_radio::image::{Image, Unit};

use super::astrometry::unit_rad;
use super::planes::Planes;
use crate::FormatError;

/// The images of a FITS file, one for each channel, of its first Stokes parameter. They are read one at a time, so the
/// file may be larger than the memory.
///
/// Each is cut to the largest square that has the reference pixel at its centre. A file with no `BUNIT` is taken to be
/// in Jy/beam, as PSFs often are.
pub struct ImageFile {
    planes: Planes,
    /// What the images share.
    common: Image,
    /// From the file's unit to that of `common`.
    scale: f64,
    side: usize,
    weighting: Option<String>,
}

impl ImageFile {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let planes = Planes::open(path)?;
        let hdu = planes.file.first_image()?;
        let header = hdu.header();
        let (unit, scale) = match header.text("BUNIT").unwrap_or_default().to_lowercase().replace(' ', "").as_str() {
            "" | "jy/beam" | "jybeam-1" | "beam-1jy" => (Unit::JanskyPerBeam, 1.0),
            "mjy/beam" => (Unit::JanskyPerBeam, 1e-3),
            "jy/pixel" | "jy/pix" => (Unit::JanskyPerPixel, 1.0),
            "k" | "kelvin" => (Unit::Kelvin, 1.0),
            "mk" => (Unit::Kelvin, 1e-3),
            other => {
                let cause = format!("the unit is `{other}`; expected Jy/beam, Jy/pixel, K or mK");
                return Err(hdu.keyword_error("BUNIT", cause));
            }
        };
        let ((rows, columns), [column, row]) = (planes.shape, planes.central_pixel());
        let (before, from) = (column.min(row), columns.saturating_sub(column).min(rows.saturating_sub(row)));
        let side = (2 * before.min(from) + 1).min(2 * from);
        if side < 2 {
            let cause = "the reference pixel, which is the phase centre, is not inside the image";
            return Err(hdu.keyword_error("CRPIX1", cause));
        }
        let positive = |keyword: &str| header.number(keyword).filter(|value| *value > 0.0);
        let centre_deg = |axis: usize| {
            let value = header.number(&format!("CRVAL{axis}")).unwrap_or(0.0);
            unit_rad(hdu, &header, axis).map(|unit_rad| value * (unit_rad / 1f64.to_radians()))
        };
        let common = Image {
            pixels: Array2::default((0, 0)),
            unit,
            pixel_rad: planes.pixel_rad,
            ra_deg: centre_deg(1)?,
            dec_deg: centre_deg(2)?,
            freq_hz: planes.freq_hz[0],
            channel_width_hz: planes.channel_width_hz,
            visibility_count: ["WSCENVIS", "WSCNVIS", "WEIGHT"].into_iter().find_map(positive),
        };
        let weighting = header.text("WSCWEIGH").map(String::from);
        Ok(Self { planes, common, scale, side, weighting })
    }

    /// The centre of each channel; there is at least one.
    pub fn freq_hz(&self) -> &[f64] {
        &self.planes.freq_hz
    }

    /// The name of the imaging weights, such as `natural`, if the header gives it as WSClean does.
    pub fn weighting(&self) -> Option<&str> {
        self.weighting.as_deref()
    }

    /// One channel's image.
    ///
    /// # Panics
    /// If there is no such channel.
    pub fn read(&self, channel: usize) -> Result<Image, FormatError> {
        let (freq_hz, side) = (self.freq_hz()[channel], self.side);
        let [left, bottom] = self.planes.central_pixel().map(|pixel| pixel - side / 2);
        let mut pixels = self.planes.read(channel)?.slice_move(s![bottom..bottom + side, left..left + side]);
        if self.scale != 1.0 {
            pixels *= self.scale;
        }
        Ok(Image { pixels, freq_hz, ..self.common.clone() })
    }
}

/// Every image of an [`ImageFile`].
pub fn read_images(path: &Path) -> Result<Vec<Image>, FormatError> {
    let file = ImageFile::open(path)?;
    (0..file.freq_hz().len()).map(|channel| file.read(channel)).collect()
}

/// A primary beam in power, pointed at the file's reference pixel, at one or more frequencies.
pub fn read_beam(path: &Path) -> Result<Beam, FormatError> {
    let planes = Planes::open(path)?;
    let mut channels: Vec<usize> = (0..planes.freq_hz.len()).collect();
    channels.sort_by(|&a, &b| planes.freq_hz[a].total_cmp(&planes.freq_hz[b]));
    let mut gain = Array3::zeros((channels.len(), planes.shape.0, planes.shape.1));
    for (mut plane, &channel) in gain.outer_iter_mut().zip(&channels) {
        plane.assign(&planes.read(channel)?);
    }
    let freq_hz = channels.iter().map(|&channel| planes.freq_hz[channel]).collect();
    let map = BeamMap::new(gain, freq_hz, planes.pixel_rad, planes.reference_pixel);
    Ok(Beam::Map(Arc::new(map.map_err(|error| FormatError::invalid(path, error))?)))
}
