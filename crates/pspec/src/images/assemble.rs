//! Pairing transformed images with their PSFs, and stacking them in kelvin.

use ndarray::Array2;
use num_complex::Complex64;
use spinflip_radio::cube::{Cube, Metadata};
use spinflip_radio::image::Unit;
use statrs::statistics::{Data, Median};

use super::{CubeSettings, Transformed, Trim};
use crate::PspecError;
use crate::select::extent;
use crate::trim::{central_field, trim_onto};

/// A cube, and what was left out in making it.
#[derive(Clone, Debug)]
pub struct Assembled {
    /// The half plane. It records no beam, since images do not say which they hold.
    pub cube: Cube,
    /// Each input that was left out and why, and any doubt about the result.
    pub notes: Vec<String>,
}

/// One channel that holds data.
struct Channel<'a> {
    image: &'a Transformed,
    values: &'a [Complex64],
    psf: Option<(&'a Transformed, &'a [Complex64])>,
}

impl CubeSettings {
    /// Stacks images that [`transform`](Self::transform) gave under these settings, in any order.
    ///
    /// Images in Jy/beam are divided by their PSF, whose transform also gives the weights. Those in kelvin or
    /// Jy/pixel take no PSF. Empty channels are left out, and so are multi-frequency images that span the others.
    pub fn assemble(&self, images: &[Transformed], psfs: &[Transformed]) -> Result<Assembled, PspecError> {
        let mut notes = Vec::new();
        let (images, psfs) = (single_channels(images, &mut notes)?, single_channels(psfs, &mut notes)?);
        let channels = pair(&images, &psfs, &mut notes)?;
        let first =
            channels.first().ok_or_else(|| PspecError::NothingLeft("there is no image that holds data".into()))?.image;
        for channel in &channels {
            check_alike(channel.image, first)?;
            if channel.image.header.unit != first.header.unit {
                return Err(channel.image.error(format!("its unit differs from that of {}", first.name)));
            }
        }
        let freq_hz: Vec<f64> = channels.iter().map(|channel| channel.image.freq_hz()).collect();
        let grid = self.ring(freq_hz.clone(), first.header.channel_width_hz, self.first_field(first.field))?;
        let field = grid.field();
        let data = Array2::from_shape_fn(grid.shape(), |(row, cell)| {
            let (Channel { values, psf, .. }, kelvin) = (&channels[row], field.kelvin_per_jansky(freq_hz[row]));
            match (first.header.unit, psf) {
                (Unit::Kelvin, _) => values[cell],
                (_, None) => values[cell] * kelvin * (field.pixels as f64).powi(2),
                (_, Some((_, psf))) if psf[cell] == Complex64::ZERO => Complex64::ZERO,
                (_, Some((_, psf))) => values[cell] / psf[cell] * kelvin,
            }
        });
        let (weights, are_counts) = weights_of(&channels, grid.shape(), &mut notes);
        let metadata = Metadata {
            ra_deg: first.header.ra_deg,
            dec_deg: first.header.dec_deg,
            integration_s: self.integration_s.filter(|_| are_counts),
            total_time_s: self.total_time_s,
            beam: None,
            window: self.window(),
        };
        let mut cube = self.well_sampled(Cube::new(grid, data, weights, metadata)?, are_counts)?;
        let central =
            self.selection.fov_deg.filter(|_| self.trim == Trim::After).map(|fov_deg| central_field(field, fov_deg));
        if let Some(central) = central.filter(|central| *central != field) {
            cube = trim_onto(&cube, self.ring(freq_hz, first.header.channel_width_hz, central)?)?;
        }
        Ok(Assembled { cube, notes })
    }

    /// Drops the cells where dividing by the PSF's transform amplifies errors.
    fn well_sampled(&self, cube: Cube, are_counts: bool) -> Result<Cube, PspecError> {
        let Some(weights) = cube.weights() else { return Ok(cube) };
        let by_cell: Vec<Vec<f64>> = weights.columns().into_iter().map(|column| column.to_vec()).collect();
        let best = by_cell.iter().map(|weights| extent(weights).0).fold(0.0, f64::max);
        let least = (self.min_weight_ratio * best).max(if are_counts { 0.5 } else { f64::MIN_POSITIVE });
        let cells: Vec<usize> =
            (0..).zip(by_cell).filter_map(|(cell, w)| (Data::new(w).median() >= least).then_some(cell)).collect();
        if cells.is_empty() {
            let cause = "the PSFs show no visibility in the baseline range".into();
            return Err(PspecError::NothingLeft(cause));
        }
        Ok(cube.select(&(0..weights.nrows()).collect::<Vec<_>>(), &cells)?)
    }
}

/// `2 N FT[psf]`, and whether every N is known.
fn weights_of(channels: &[Channel], shape: (usize, usize), notes: &mut Vec<String>) -> (Option<Array2<f64>>, bool) {
    let Some(psfs) = channels.iter().map(|channel| channel.psf).collect::<Option<Vec<_>>>() else {
        return (None, false);
    };
    let counts: Option<Vec<f64>> = psfs.iter().map(|(psf, _)| psf.header.visibility_count).collect();
    if counts.is_none() {
        notes.push(
            "a PSF does not say how many visibilities it holds (WSCENVIS), so the weights are only relative".into(),
        );
    }
    let weight = |(row, cell): (usize, usize)| {
        2.0 * counts.as_ref().map_or(1.0, |n| n[row]) * psfs[row].1[cell].norm_sqr().sqrt()
    };
    (Some(Array2::from_shape_fn(shape, weight)), counts.is_some())
}

/// The planes by frequency, without any whose band holds two narrower ones or that WSClean named as their sum.
fn single_channels<'a>(planes: &'a [Transformed], notes: &mut Vec<String>) -> Result<Vec<&'a Transformed>, PspecError> {
    let is_named_mfs =
        |plane: &Transformed| plane.name.rsplit(['/', '\\']).next().is_some_and(|name| name.contains("-MFS-"));
    let has_channels = !planes.iter().all(is_named_mfs);
    let spans_others = |wide: &&Transformed| {
        let width_hz = wide.header.channel_width_hz;
        let is_inside = |other: &&Transformed| {
            other.header.channel_width_hz < 0.75 * width_hz && (other.freq_hz() - wide.freq_hz()).abs() < width_hz / 2.0
        };
        (has_channels && is_named_mfs(wide)) || planes.iter().filter(is_inside).nth(1).is_some()
    };
    let (wide, mut single): (Vec<_>, Vec<_>) = planes.iter().partition(spans_others);
    notes.extend(wide.iter().map(|plane| format!("{}: left out, since it spans several channels (MFS)", plane.name)));
    single.sort_by(|a, b| a.freq_hz().total_cmp(&b.freq_hz()));
    match single.windows(2).find(|pair| same_channel(pair[0], pair[1])) {
        Some(pair) => Err(pair[1].error(format!(
            "it is at {} MHz, as {} is; give one image and one PSF for each channel",
            pair[1].freq_hz() / 1e6,
            pair[0].name
        ))),
        None => Ok(single),
    }
}

fn same_channel(a: &Transformed, b: &Transformed) -> bool {
    (a.freq_hz() - b.freq_hz()).abs() <= 0.01 * a.header.channel_width_hz.min(b.header.channel_width_hz)
}

fn pair<'a>(
    images: &[&'a Transformed],
    psfs: &[&'a Transformed],
    notes: &mut Vec<String>,
) -> Result<Vec<Channel<'a>>, PspecError> {
    let mut channels = Vec::new();
    for &image in images {
        let (psf, freq_mhz) = (psfs.iter().copied().find(|psf| same_channel(psf, image)), image.freq_hz() / 1e6);
        let Some(values) = image.values.as_deref().filter(|_| psf.is_none_or(|psf| psf.values.is_some())) else {
            notes.push(format!("{}: the channel at {freq_mhz} MHz is empty, and is flagged", image.name));
            continue;
        };
        match (image.header.unit, psf) {
            (Unit::JanskyPerBeam, Some(psf)) => check_psf(psf, image)?,
            (Unit::JanskyPerBeam, None) => {
                return Err(image.error(format!("it is in Jy/beam, and no PSF is at its frequency, {freq_mhz} MHz")));
            }
            (_, Some(_)) => {
                return Err(image
                    .error("it is already in kelvin or Jy/pixel, so a PSF would convert it twice; give none".into()));
            }
            (_, None) => {}
        }
        channels.push(Channel { image, values, psf: psf.and_then(|psf| Some((psf, psf.values.as_deref()?))) });
    }
    let unused = psfs.iter().filter(|psf| !images.iter().any(|image| same_channel(psf, image)));
    notes.extend(unused.map(|psf| format!("{}: left out, since no image is at {} MHz", psf.name, psf.freq_hz() / 1e6)));
    Ok(channels)
}

fn check_psf(psf: &Transformed, image: &Transformed) -> Result<(), PspecError> {
    check_alike(psf, image)?;
    if (psf.central_pixel - 1.0).abs() > 0.02 {
        return Err(psf.error(format!("it is no PSF: its central pixel is {:.4}, not 1", psf.central_pixel)));
    }
    if psf.name == image.name {
        return Err(psf.error("it is given both as an image and as a PSF".into()));
    }
    Ok(())
}

fn check_alike(plane: &Transformed, other: &Transformed) -> Result<(), PspecError> {
    let ([a, b], pixel_deg) = ([&plane.header, &other.header], other.field.pixel_rad.to_degrees());
    let apart_deg = crate::combine::separation_deg([a.ra_deg, a.dec_deg], [b.ra_deg, b.dec_deg]);
    let difference = if plane.field.pixels != other.field.pixels {
        format!("{} pixels a side against {}", plane.field.pixels, other.field.pixels)
    } else if (a.pixel_rad / b.pixel_rad - 1.0).abs() > 1e-9 {
        format!("pixels of {:.4}″ against {:.4}″", 3600.0 * a.pixel_rad.to_degrees(), 3600.0 * pixel_deg)
    } else if apart_deg > 0.1 * pixel_deg {
        format!("their centres are {apart_deg:.4}° apart")
    } else if (a.channel_width_hz / b.channel_width_hz - 1.0).abs() > 0.5 {
        format!("a channel of {} kHz against {} kHz", a.channel_width_hz / 1e3, b.channel_width_hz / 1e3)
    } else {
        return Ok(());
    };
    Err(plane.error(format!("it does not match {}: {difference}", other.name)))
}
