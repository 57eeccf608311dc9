//! The FITS files and figures of `spinflip image`.

use std::path::PathBuf;

use ndarray::Array2;
use rayon::prelude::*;
use spinflip_formats::image::{Imaged, write_imaged};
use spinflip_imaging::SubBand;
use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel};
use spinflip_radio::cube::Field;
use spinflip_radio::image::{Image, Unit};
use spinflip_radio::source::Gaussian;

use super::input::Input;
use crate::Result;
use crate::run::Report;

/// The colours of a figure span this many times the image's rms, either side of 0.
const COLOUR_RMS: f64 = 3.0;
/// The pixels along a side of the PSF's figure.
const PSF_PIXELS: usize = 64;

/// A figure with its name and its caption.
type Picture = (&'static str, Figure, String);

/// The whole band, or one sub-band.
pub(super) struct Plane {
    /// What follows the kind of image in a file's name.
    suffix: String,
    /// The centres of its first and last channels.
    ends_hz: [f64; 2],
    weight: f64,
    pub samples: u64,
    visibility_count: f64,
    pub beam: Option<Gaussian>,
}

impl Plane {
    /// `bands` together, which hold these of the file's channels.
    pub fn new(sub_band: Option<usize>, bands: &[SubBand], freq_hz: &[f64]) -> Self {
        Self {
            suffix: sub_band.map_or_else(String::new, |index| format!("-{index:04}")),
            ends_hz: [f64::min, f64::max].map(|end| freq_hz.iter().copied().fold(f64::NAN, end)),
            weight: bands.iter().map(|band| band.weight).sum(),
            samples: bands.iter().map(|band| band.samples).sum(),
            visibility_count: bands.iter().map(|band| band.visibility_count).sum(),
            beam: None,
        }
    }
}

/// What the files of one run share.
pub(super) struct Products<'a> {
    pub input: &'a Input<'a>,
    pub field: Field,
    pub weighting: String,
    /// Any file in the report's folder.
    pub beside: PathBuf,
}

impl Products<'_> {
    /// Writes a plane's image of each kind.
    pub fn write_each<const N: usize>(&self, kinds: [&str; N], plane: &Plane, images: [Array2<f64>; N]) -> Result<()> {
        kinds.into_par_iter().zip(images).try_for_each(|(kind, pixels)| self.write(kind, plane, pixels))
    }

    /// Writes `KIND.fits`, or `KIND-0000.fits` and so on.
    fn write(&self, kind: &str, plane: &Plane, pixels: Array2<f64>) -> Result<()> {
        let (Input { header, centre, start, .. }, [low_hz, high_hz]) = (self.input, plane.ends_hz);
        let image = Image {
            pixels,
            unit: if kind == "model" { Unit::JanskyPerPixel } else { Unit::JanskyPerBeam },
            pixel_rad: self.field.pixel_rad,
            ra_deg: centre.ra_rad.to_degrees().rem_euclid(360.0),
            dec_deg: centre.dec_rad.to_degrees(),
            freq_hz: low_hz.midpoint(high_hz),
            channel_width_hz: high_hz - low_hz + header.channel_width_hz,
            visibility_count: Some(plane.visibility_count),
        };
        let imaged = Imaged {
            beam: plane.beam.filter(|_| image.unit == Unit::JanskyPerBeam),
            telescope: Some(&header.layout.name),
            object: Some(&header.object),
            start: Some(*start),
            weighting: Some(&self.weighting),
            weight: Some(plane.weight),
            samples: Some(plane.samples),
        };
        Ok(write_imaged(&self.beside.with_file_name(format!("{kind}{}.fits", plane.suffix)), &image, &imaged)?)
    }

    /// The central `pixels` of an image, with colours from `-limit` to `limit`.
    fn figure(&self, title: &str, image: &Array2<f64>, pixels: usize, limit: f64) -> Figure {
        let first = self.field.pixels / 2 - pixels / 2;
        let offsets: Vec<f64> =
            (first..first + pixels).map(|pixel| self.field.offset_rad(pixel).to_degrees()).collect();
        let value = |column: usize, row: usize| image[[first + row, first + column]].clamp(-limit, limit);
        let map = HeatMap::from_centres(&offsets, &offsets, value, Axis::linear("Jy/beam"));
        let panel = Panel::new(Axis::linear("offset to the west (°)"), Axis::linear("offset to the north (°)"));
        Figure::grid(1, vec![panel.heat_map(map.palette(Palette::Diverging)).title(title)]).frame_size(320, 320)
    }

    /// A whole image, saturated so that faint sources show.
    pub fn sky_picture(&self, kind: &'static str, title: &str, image: &Array2<f64>) -> Picture {
        let rms = (image.iter().map(|pixel| pixel * pixel).sum::<f64>() / image.len() as f64).sqrt();
        let figure = self.figure(title, image, self.field.pixels, (COLOUR_RMS * rms).max(f64::MIN_POSITIVE));
        (kind, figure, format!("The whole band. The colours saturate at {COLOUR_RMS} times the image's rms."))
    }

    pub fn psf_picture(&self, psf: &Array2<f64>) -> Picture {
        let figure = self.figure("The PSF's centre", psf, self.field.pixels.min(PSF_PIXELS), 1.0);
        ("psf", figure, "The whole band.".into())
    }
}

/// Adds the pictures to the report, and draws them while `write` writes the images.
pub(super) fn show(
    report: &mut Report,
    pictures: Vec<Picture>,
    write: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    let (drawn, written) = rayon::join(|| report.figures(pictures), write);
    written.and(drawn)
}
