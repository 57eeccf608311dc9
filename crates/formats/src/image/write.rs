//! Writing images with their world coordinates.

use std::path::Path;

use ndarray::Axis;
use spinflip_radio::image::Image;
use spinflip_radio::source::Gaussian;
use spinflip_radio::time::Utc;

use crate::FormatError;
use crate::fits::{Header, Precision, write_image};

/// Writes images of one field at evenly spaced frequencies as one file, with axes RA, Dec, frequency and Stokes I.
/// Pixels are 64-bit, since foregrounds can be 1e5 times the signal in the same image.
pub fn write_images(path: &Path, images: &[Image]) -> Result<(), FormatError> {
    let planes: Vec<_> = images.iter().map(|image| image.pixels.view()).collect();
    let pixels = ndarray::stack(Axis(0), &planes)
        .map_err(|_| FormatError::invalid(path, "the images differ in size or are none"))?;
    let (first, last) = (&images[0], &images[images.len() - 1]);
    let step_hz = match images.len() {
        1 => first.channel_width_hz,
        count => (last.freq_hz - first.freq_hz) / (count - 1) as f64,
    };
    let is_regular =
        |(index, image): (usize, &Image)| ((image.freq_hz - first.freq_hz) / step_hz - index as f64).abs() < 0.1;
    if !images.iter().enumerate().all(is_regular) {
        return Err(FormatError::invalid(path, "the images' frequencies are not evenly spaced"));
    }
    write_image(path, &header(first, step_hz), pixels.insert_axis(Axis(0)).into_dyn().view(), Precision::Double)
}

/// How an image was made from visibilities. What is `None` is not written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Imaged<'a> {
    /// The Gaussian that fits the PSF: `BMAJ`, `BMIN` and `BPA`.
    pub beam: Option<Gaussian>,
    /// `TELESCOP`.
    pub telescope: Option<&'a str>,
    /// `OBJECT`.
    pub object: Option<&'a str>,
    /// `DATE-OBS` and `MJD-OBS`.
    pub start: Option<Utc>,
    /// The name of the imaging weights: `WSCWEIGH`.
    pub weighting: Option<&'a str>,
    /// Their sum: `WSCIMGWG` and `WSCNORMF`.
    pub weight: Option<f64>,
    /// The samples that were gridded: `WSCNVIS`.
    pub samples: Option<u64>,
}

/// Writes one image as [`write_images`] does, with the keywords that WSClean gives its own.
pub fn write_imaged(path: &Path, image: &Image, imaged: &Imaged<'_>) -> Result<(), FormatError> {
    let date = imaged.start.map(|start| start.to_string());
    let texts = [
        ("BTYPE", Some("Intensity")),
        ("SPECSYS", Some("TOPOCENT")),
        ("TELESCOP", imaged.telescope),
        ("OBJECT", imaged.object),
        ("DATE-OBS", date.as_deref().map(|date| date.trim_end_matches('Z'))),
        ("WSCWEIGH", imaged.weighting),
    ];
    let numbers = [
        ("MJD-OBS", imaged.start.map(Utc::mjd)),
        ("BMAJ", imaged.beam.map(|beam| beam.major_rad.to_degrees())),
        ("BMIN", imaged.beam.map(|beam| beam.minor_rad.to_degrees())),
        ("BPA", imaged.beam.map(|beam| beam.position_angle_rad.to_degrees())),
        ("WSCIMGWG", imaged.weight),
        ("WSCNORMF", imaged.weight),
        ("WSCNVIS", imaged.samples.map(|samples| samples as f64)),
    ];
    let mut header = header(image, image.channel_width_hz);
    for (keyword, text) in texts.into_iter().filter_map(|(keyword, text)| Some((keyword, text?))) {
        header = header.with_text(keyword, text);
    }
    for (keyword, number) in numbers.into_iter().filter_map(|(keyword, number)| Some((keyword, number?))) {
        header = header.with_number(keyword, number);
    }
    let pixels = image.pixels.view().insert_axis(Axis(0)).insert_axis(Axis(0));
    write_image(path, &header, pixels.into_dyn(), Precision::Double)
}

/// The unit and the world coordinates of images that start with `first`.
fn header(first: &Image, step_hz: f64) -> Header {
    let (centre, pixel_deg) = ((first.field().pixels / 2 + 1) as f64, first.pixel_rad.to_degrees());
    let mut header = Header::new().with_text("BUNIT", &first.unit.to_string()).with_world_axes(&[
        ("RA---SIN", "deg", [centre, first.ra_deg, -pixel_deg]),
        ("DEC--SIN", "deg", [centre, first.dec_deg, pixel_deg]),
        ("FREQ", "Hz", [1.0, first.freq_hz, step_hz]),
        ("STOKES", "", [1.0; 3]),
    ]);
    // Exactly at the north pole, the default would turn the image half way round.
    header = header.with_number("LONPOLE", 180.0);
    if let Some(count) = first.visibility_count {
        header = header.with_number("WSCENVIS", count);
    }
    header
}
