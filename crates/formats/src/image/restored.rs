//! Restored images of any shape and projection, as a source finder needs them.

use std::path::Path;

use ndarray::Array2;
use spinflip_radio::source::Gaussian;

use super::astrometry::{Astrometry, astrometry};
use super::axes::{Channels, axis_length, frequencies, frequency_axis};
use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// One channel of a restored image.
#[derive(Clone, Debug)]
pub struct RestoredPlane {
    /// Its frequency, if the header gives one.
    pub freq_hz: Option<f64>,
    /// Its restoring beam, if the file gives one.
    pub beam: Option<Gaussian>,
    /// Jy/beam, indexed `[row, column]` as stored. NaN marks a blank pixel.
    pub pixels: Array2<f64>,
}

/// Every channel of a file's first Stokes parameter, if they hold at most `max_pixels` in all. With no `BUNIT` they are
/// taken to be in Jy/beam.
pub fn read_restored(path: &Path, max_pixels: usize) -> Result<(Astrometry, Vec<RestoredPlane>), FormatError> {
    let file = FitsFile::open(path)?;
    let hdu = file.first_image()?;
    let (header, shape) = (hdu.header(), hdu.shape());
    let [.., rows, columns] = shape[..] else { return Err(hdu.keyword_error("NAXIS", "an image needs two sky axes")) };
    let (astrometry, scale) = (astrometry(hdu, &header)?, jansky_per_beam(hdu, &header)?);
    let length = |axis: usize| axis_length(&shape, axis);
    let axis = frequency_axis(&header, &shape);
    let channels = axis.map_or(1, length);
    if rows.saturating_mul(columns).saturating_mul(channels) > max_pixels {
        let cause = format!("{columns} × {rows} pixels in {channels} channel(s) are over the limit of {max_pixels}");
        return Err(FormatError::invalid(path, cause));
    }
    let stated = ["RESTFRQ", "RESTFREQ", "FREQ"].into_iter().find_map(|key| header.number(key).filter(|hz| *hz > 0.0));
    let freq_hz = axis.map(|axis| frequencies(hdu, &header, axis, channels)).transpose()?;
    let beams = beams(&file, &header, channels)?;
    let stored = Channels::new(hdu, axis)?;
    let plane = |channel: usize| {
        let pixels = stored.read(hdu, channel)?;
        let freq_hz = freq_hz.as_ref().map(|(freq_hz, _)| freq_hz[channel]).or(stated);
        Ok(RestoredPlane { freq_hz, beam: beams[channel], pixels: pixels * scale })
    };
    Ok((astrometry, (0..channels).map(plane).collect::<Result<_, FormatError>>()?))
}

/// The factor from the file's unit.
fn jansky_per_beam(hdu: Hdu, header: &Header) -> Result<f64, FormatError> {
    let unit = header.text("BUNIT").unwrap_or_default();
    let plain = unit.to_lowercase().replace([' ', '.', '*', '^'], "");
    match plain.strip_suffix("/beam").or(plain.strip_suffix("beam-1")).or(plain.strip_prefix("beam-1")) {
        None if plain.is_empty() => Ok(1.0),
        Some("jy") => Ok(1.0),
        Some("mjy") => Ok(1e-3),
        Some("ujy") => Ok(1e-6),
        _ => Err(hdu
            .keyword_error("BUNIT", format!("the unit is `{unit}`; sources are found in restored images, in Jy/beam"))),
    }
}

/// Each channel's beam: from CASA's table of beams, or else from the header.
fn beams(file: &FitsFile, header: &Header, channels: usize) -> Result<Vec<Option<Gaussian>>, FormatError> {
    let beam = |major_deg: f64, minor_deg: f64, angle_deg: f64| {
        let [major_rad, minor_rad, position_angle_rad] = [major_deg, minor_deg, angle_deg].map(f64::to_radians);
        (major_rad > 0.0 && minor_rad > 0.0).then_some(Gaussian { major_rad, minor_rad, position_angle_rad })
    };
    let number = |keyword: &str| header.number(keyword).unwrap_or(0.0);
    let mut beams =
        vec![beam(number("BMAJ"), header.number("BMIN").unwrap_or(number("BMAJ")), number("BPA")); channels];
    if let Some(table) = file.hdus().find(|hdu| hdu.header().text("EXTNAME") == Some("BEAMS")) {
        let names = table.column_names()?;
        let column = |name: &str| {
            let index = names.iter().position(|known| known == name);
            table.column(index.ok_or_else(|| table.keyword_error("TTYPE", format!("BEAMS has no column {name}")))?)
        };
        let (major, minor, angle) = (column("BMAJ")?, column("BMIN")?, column("BPA")?);
        let rows = major.iter().zip(minor).zip(angle).zip(column("CHAN")?.into_iter().zip(column("POL")?));
        for (((major_arcsec, minor_arcsec), angle_deg), (channel, polarisation)) in rows {
            if let Some(entry) = beams.get_mut(channel as usize).filter(|_| polarisation == 0.0) {
                *entry = beam(major_arcsec / 3600.0, minor_arcsec / 3600.0, angle_deg);
            }
        }
    }
    Ok(beams)
}
