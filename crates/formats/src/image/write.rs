//! Writing images with their world coordinates.

use std::path::Path;

use ndarray::Axis;
use spinflip_radio::image::Image;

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
    let (centre, pixel_deg) = ((first.field().pixels / 2 + 1) as f64, first.pixel_rad.to_degrees());
    let mut header = Header::new().with_text("BUNIT", &first.unit.to_string()).with_world_axes(&[
        ("RA---SIN", "deg", [centre, first.ra_deg, -pixel_deg]),
        ("DEC--SIN", "deg", [centre, first.dec_deg, pixel_deg]),
        ("FREQ", "Hz", [1.0, first.freq_hz, step_hz]),
        ("STOKES", "", [1.0; 3]),
    ]);
    if let Some(count) = first.visibility_count {
        header = header.with_number("WSCENVIS", count);
    }
    write_image(path, &header, pixels.insert_axis(Axis(0)).into_dyn().view(), Precision::Double)
}
