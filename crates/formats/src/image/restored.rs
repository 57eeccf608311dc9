//! Restored images of any shape and projection, as a source finder needs them.

use std::path::Path;

use ndarray::{Array2, Axis};
use spinflip_radio::coords::RaDec;
use spinflip_radio::source::Gaussian;

use super::axes::frequencies;
use crate::FormatError;
use crate::fits::{FitsFile, Hdu, Header};

/// Where an image's pixels lie on the sky, by the FITS standard.
#[derive(Clone, Debug, PartialEq)]
pub struct Astrometry {
    /// The projection's code, such as `SIN`.
    pub projection: String,
    /// `PV2_1` and `PV2_2`.
    pub parameters: [f64; 2],
    /// The direction of the reference pixel.
    pub reference: RaDec,
    /// Its column and row, counted from 0.
    pub reference_pixel: [f64; 2],
    /// The steps east (first row) and north (second) in the plane of projection for one column and for one row.
    pub matrix_rad: [[f64; 2]; 2],
}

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
    let length = |axis: usize| shape.len().checked_sub(axis).map_or(1, |index| shape[index]);
    let axis = (3..=shape.len().max(4)).find(|&axis| axis_type(&header, axis).starts_with("FREQ"));
    let (channels, stride) = axis.map_or((1, 1), |axis| (length(axis), (3..axis).map(length).product()));
    if rows.saturating_mul(columns).saturating_mul(channels) > max_pixels {
        let cause = format!("{columns} × {rows} pixels in {channels} channel(s) are over the limit of {max_pixels}");
        return Err(FormatError::invalid(path, cause));
    }
    let is_unread = |other: usize| Some(other) != axis && length(other) > 1 && axis_type(&header, other) != "STOKES";
    if let Some(other) = (3..=shape.len()).find(|&other| is_unread(other)) {
        let cause = format!("its {} planes are neither FREQ nor STOKES", length(other));
        return Err(hdu.keyword_error(&format!("CTYPE{other}"), cause));
    }
    let stated = ["RESTFRQ", "RESTFREQ", "FREQ"].into_iter().find_map(|key| header.number(key).filter(|hz| *hz > 0.0));
    let freq_hz = axis.map(|axis| frequencies(hdu, &header, axis, channels)).transpose()?;
    let beams = beams(&file, &header, channels)?;
    let unpacked = hdu.is_compressed().then(|| hdu.image()).transpose()?.map(|pixels| {
        let planes = (pixels.len() / (rows * columns), rows, columns);
        pixels.into_shape_with_order(planes).expect("the last two axes are the rows and the columns")
    });
    let plane = |channel: usize| {
        let pixels = match &unpacked {
            Some(planes) => planes.index_axis(Axis(0), channel * stride).to_owned(),
            None => hdu.plane(channel * stride)?,
        };
        let freq_hz = freq_hz.as_ref().map(|(freq_hz, _)| freq_hz[channel]).or(stated);
        Ok(RestoredPlane { freq_hz, beam: beams[channel], pixels: pixels * scale })
    };
    Ok((astrometry, (0..channels).map(plane).collect::<Result<_, FormatError>>()?))
}

fn axis_type(header: &Header, axis: usize) -> String {
    header.text(&format!("CTYPE{axis}")).unwrap_or_default().to_uppercase()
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

fn astrometry(hdu: Hdu, header: &Header) -> Result<Astrometry, FormatError> {
    let types = [1, 2].map(|axis| axis_type(header, axis));
    let axis_of = |prefix: &str| types.iter().position(|kind| kind.starts_with(prefix)).map(|index| index + 1);
    let (Some(ra), Some(dec)) = (axis_of("RA--"), axis_of("DEC-")) else {
        let cause = format!("the axes are `{}` and `{}`; expected such as RA---SIN and DEC--SIN", types[0], types[1]);
        return Err(hdu.keyword_error("CTYPE1", cause));
    };
    let (frame, equinox) =
        (header.text("RADESYS").unwrap_or_default(), header.number("EQUINOX").or(header.number("EPOCH")));
    if frame != "ICRS" && (frame.starts_with("FK4") || equinox.is_some_and(|year| year != 2000.0 && year != 0.0)) {
        return Err(hdu.keyword_error("EQUINOX", "the coordinates must be J2000 or ICRS; regrid the image"));
    }
    let unit_rad = |axis: usize| match header.text(&format!("CUNIT{axis}")).unwrap_or_default().to_lowercase().as_str()
    {
        "" | "deg" | "degree" | "degrees" => Ok(1f64.to_radians()),
        "arcmin" => Ok(1f64.to_radians() / 60.0),
        "arcsec" => Ok(1f64.to_radians() / 3600.0),
        "rad" => Ok(1.0),
        other => Err(hdu.keyword_error(&format!("CUNIT{axis}"), format!("`{other}` is not a unit of angle"))),
    };
    let value = |stem: &str, axis: usize| hdu.require_number(&format!("{stem}{axis}"));
    let reference =
        RaDec { ra_rad: value("CRVAL", ra)? * unit_rad(ra)?, dec_rad: value("CRVAL", dec)? * unit_rad(dec)? };
    if reference.dec_rad.to_degrees().abs() > 90.0 + 1e-9 {
        return Err(hdu.keyword_error(&format!("CRVAL{dec}"), "a declination is from -90° to 90°"));
    }
    let (linear, units) = (linear_part(hdu, header)?, [unit_rad(ra)?, unit_rad(dec)?]);
    let [x, y] = [0, 1].map(|index| linear[[ra, dec][index] - 1].map(|step| step * units[index]));
    if x[0] * y[1] == x[1] * y[0] {
        return Err(hdu.keyword_error("CDELT1", "the pixels have no area"));
    }
    // LONPOLE turns the plane about the reference; it is 180° by default, but 0 at the north pole.
    // WSClean writes none, and means 180° there too.
    let is_from_wsclean = header.text("ORIGIN") == Some("WSClean");
    let usual_deg = if reference.dec_rad.to_degrees() >= 90.0 && !is_from_wsclean { 0.0 } else { 180.0 };
    let (sin, cos) = (header.number("LONPOLE").unwrap_or(usual_deg) - 180.0).to_radians().sin_cos();
    let turned = |x: f64, y: f64| [x * cos + y * sin, y * cos - x * sin];
    let [first, second] = [0, 1].map(|axis| turned(x[axis], y[axis]));
    let parameter = |index: usize| header.number(&format!("PV{dec}_{index}")).unwrap_or(0.0);
    let projection = types[ra - 1][4..].trim_start_matches('-').to_owned();
    if projection == "TAN" && (parameter(1) != 0.0 || parameter(2) != 0.0) {
        return Err(hdu.keyword_error(&format!("PV{dec}_1"), "distortions of TAN are not read; regrid the image"));
    }
    Ok(Astrometry {
        projection,
        parameters: turned(parameter(1), parameter(2)),
        reference,
        reference_pixel: [value("CRPIX", 1)? - 1.0, value("CRPIX", 2)? - 1.0],
        matrix_rad: [[first[0], second[0]], [first[1], second[1]]],
    })
}

/// The steps of the first two axes for one column and one row: from `CD`, or `CDELT` with `PC` or `CROTA2`.
fn linear_part(hdu: Hdu, header: &Header) -> Result<[[f64; 2]; 2], FormatError> {
    let matrix = |stem: &str, diagonal: f64| {
        // Older writers pad the indices with zeros.
        let entry = |i: usize, j: usize| {
            let spellings = [format!("{stem}{i}_{j}"), format!("{stem}0{i}_0{j}"), format!("{stem}00{i}00{j}")];
            spellings.iter().find_map(|keyword| header.number(keyword))
        };
        let is_given = [1, 2].iter().any(|&i| entry(i, 1).or(entry(i, 2)).is_some());
        is_given.then(|| [1, 2].map(|i| [1, 2].map(|j| entry(i, j).unwrap_or(if i == j { diagonal } else { 0.0 }))))
    };
    let rotation = matrix("PC", 1.0);
    if let Some(steps) = matrix("CD", 0.0).filter(|_| rotation.is_none()) {
        return Ok(steps);
    }
    let (across, up) = (hdu.require_number("CDELT1")?, hdu.require_number("CDELT2")?);
    let (sin, cos) = header.number("CROTA2").unwrap_or(0.0).to_radians().sin_cos();
    let scaled = |[first, second]: [[f64; 2]; 2]| [first.map(|x| x * across), second.map(|x| x * up)];
    Ok(rotation.map_or([[across * cos, -up * sin], [across * sin, up * cos]], scaled))
}
