//! The sky coordinates of an image of any orientation and projection.

use spinflip_radio::coords::RaDec;

use super::axes::{axis_type, matrix_entry};
use crate::FormatError;
use crate::fits::{Hdu, Header};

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

pub(super) fn astrometry(hdu: Hdu, header: &Header) -> Result<Astrometry, FormatError> {
    let types = [1, 2].map(|axis| axis_type(header, axis));
    let axis_of = |prefix: &str| types.iter().position(|kind| kind.starts_with(prefix)).map(|index| index + 1);
    let (Some(ra), Some(dec)) = (axis_of("RA--"), axis_of("DEC-")) else {
        let cause = format!("the axes are `{}` and `{}`; expected such as RA---SIN and DEC--SIN", types[0], types[1]);
        return Err(hdu.keyword_error("CTYPE1", cause));
    };
    if !is_j2000(header) {
        return Err(hdu.keyword_error("RADESYS or EQUINOX", "the coordinates must be J2000 or ICRS; regrid the image"));
    }
    let unit_rad = |axis: usize| unit_rad(hdu, header, axis);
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

pub(super) fn unit_rad(hdu: Hdu, header: &Header, axis: usize) -> Result<f64, FormatError> {
    match header.text(&format!("CUNIT{axis}")).unwrap_or_default().to_lowercase().as_str() {
        "" | "deg" | "degree" | "degrees" => Ok(1f64.to_radians()),
        "arcmin" => Ok(1f64.to_radians() / 60.0),
        "arcsec" => Ok(1f64.to_radians() / 3600.0),
        "rad" => Ok(1.0),
        other => Err(hdu.keyword_error(&format!("CUNIT{axis}"), format!("`{other}` is not a unit of angle"))),
    }
}

/// Older writers spell the frame's keyword `RADECSYS`, and the equinox as a text such as `B1950`.
fn is_j2000(header: &Header) -> bool {
    let frame = header.text("RADESYS").or(header.text("RADECSYS")).unwrap_or_default().to_uppercase();
    let written = |keyword| header.text(keyword)?.trim_start_matches(['B', 'J']).parse().ok();
    let equinox = ["EQUINOX", "EPOCH"].into_iter().find_map(|keyword| header.number(keyword).or(written(keyword)));
    frame == "ICRS"
        || matches!(frame.as_str(), "" | "FK5" | "J2000") && equinox.is_none_or(|year| year == 2000.0 || year == 0.0)
}

/// The steps of the first two axes for one column and one row: from `CD`, or `CDELT` with `PC` or `CROTA2`.
pub(super) fn linear_part(hdu: Hdu, header: &Header) -> Result<[[f64; 2]; 2], FormatError> {
    let matrix = |stem: &str, diagonal: f64| {
        let entry = |i: usize, j: usize| matrix_entry(header, stem, i, j);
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
