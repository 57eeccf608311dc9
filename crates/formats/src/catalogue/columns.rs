//! Sources from named columns: their positions and shapes.

use spinflip_radio::source::{Catalogue, Source};

use super::sheet::Sheet;
use super::{NO_SHAPELETS, add, angles, spectra};
use crate::FormatError;
use crate::quantity::{ANGLE, Headings};

const RA: &[&str] = &["ra", "raj2000", "ra_icrs", "right_ascension"];
const DEC: &[&str] = &["dec", "dej2000", "decj2000", "de_icrs", "de", "declination"];
const ARCSEC: f64 = 1.0 / 3600.0;

/// The headings of the major axis, the minor axis and the position angle.
type Ellipse = [&'static [&'static str]; 3];

/// LoBES and PyBDSF give their deconvolved axes in degrees.
const DECONVOLVED: Ellipse = [&["major_dc", "dc_maj"], &["minor_dc", "dc_min"], &["pa_dc", "dc_pa"]];
const PLAIN: Ellipse = [
    &["major", "major_axis", "major_fwhm", "fwhm_major", "fwhm_maj", "maj_axis", "maj", "a"],
    &["minor", "minor_axis", "minor_fwhm", "fwhm_minor", "fwhm_min", "min_axis", "min", "b"],
    &["pa", "position_angle", "pos_ang", "orientation"],
];
/// GLEAM and GLEAM-X give the shapes in their images, which include the point spread function.
const OBSERVED: Ellipse = [&["a_wide", "a"], &["b_wide", "b"], &["pa_wide", "pa"]];
const PSF: Ellipse = [&["psf_a_wide", "psf_a"], &["psf_b_wide", "psf_b"], &["psf_pa_wide", "psf_pa"]];

/// Whether there are columns of positions and fluxes, be their units known or not.
pub(super) fn names_sources(headings: Headings<'_>) -> bool {
    [RA, DEC].iter().all(|names| !matches!(headings.find(names, ANGLE), Ok(None))) && spectra::names_flux(headings)
}

pub(super) fn read(sheet: &dyn Sheet) -> Result<Catalogue, FormatError> {
    let headings = sheet.headings();
    let (Some(ra), Some(dec)) = (headings.find(RA, ANGLE)?, headings.find(DEC, ANGLE)?) else {
        return Err(headings.missing("columns `ra_deg` and `dec_deg`, or `RAJ2000` and `DEJ2000`"));
    };
    let (ra_deg, dec_deg) = (angles::column_deg(sheet, ra, 15.0)?, angles::column_deg(sheet, dec, 1.0)?);
    if ra_deg.is_empty() {
        return Err(FormatError::invalid(headings.path, "the table has no rows"));
    }
    let shapes = shapes(sheet)?;
    let kinds = headings.find(&["comp_type"], &[])?.map(|found| sheet.texts(found.column)).transpose()?;

    let mut catalogue = Catalogue::default();
    for (row, spectrum) in spectra::read(sheet, ra_deg.len())?.into_iter().enumerate() {
        let kind = kinds.as_ref().and_then(|kinds| kinds[row].trim().chars().next());
        let [major_deg, minor_deg, angle_deg] = match (kind, &shapes) {
            (Some('S' | 's'), _) => return Err(sheet.fault(row, NO_SHAPELETS)),
            (Some('P' | 'p'), _) | (_, None) => [0.0; 3],
            (_, Some(shapes)) => shapes[row],
        };
        let source = Source::point(ra_deg[row], dec_deg[row], spectrum);
        add(&mut catalogue, source.with_shape(major_deg * 3600.0, minor_deg * 3600.0, angle_deg))
            .map_err(|cause| sheet.fault(row, cause))?;
    }
    Ok(catalogue)
}

/// Each source's own axes and position angle, in degrees.
fn shapes(sheet: &dyn Sheet) -> Result<Option<Vec<[f64; 3]>>, FormatError> {
    if let Some(shapes) = ellipses(sheet, DECONVOLVED, 1.0)? {
        return Ok(Some(shapes));
    }
    let Some(psfs) = ellipses(sheet, PSF, ARCSEC)? else { return ellipses(sheet, PLAIN, ARCSEC) };
    let observed = ellipses(sheet, OBSERVED, ARCSEC)?;
    Ok(observed.map(|shapes| shapes.into_iter().zip(psfs).map(|(shape, psf)| deconvolve(shape, psf)).collect()))
}

/// Blanks are 0, as catalogues leave them for point sources.
fn ellipses(sheet: &dyn Sheet, names: Ellipse, usual_scale: f64) -> Result<Option<Vec<[f64; 3]>>, FormatError> {
    let headings = sheet.headings();
    let Some(major) = headings.find(names[0], ANGLE)? else { return Ok(None) };
    let minor = headings.find(names[1], ANGLE)?;
    let minor = minor.ok_or_else(|| headings.missing(&format!("a column `{}` beside the major axis", names[1][0])))?;
    let (major, minor) = (sheet.scaled(major, usual_scale)?, sheet.scaled(minor, usual_scale)?);
    let angle = headings.find(names[2], ANGLE)?.map_or(Ok(vec![0.0; major.len()]), |found| sheet.scaled(found, 1.0))?;
    let ellipse = |row: usize| [major[row], minor[row], angle[row]].map(|x| if x.is_nan() { 0.0 } else { x });
    Ok(Some((0..major.len()).map(ellipse).collect()))
}

/// The covariances of convolved Gaussians add. An axis that is narrower than the PSF becomes 0.
fn deconvolve(observed: [f64; 3], psf: [f64; 3]) -> [f64; 3] {
    let moments = |[major, minor, angle_deg]: [f64; 3]| {
        let ((sin, cos), excess) = ((2.0 * angle_deg).to_radians().sin_cos(), major * major - minor * minor);
        [major * major + minor * minor, excess * cos, excess * sin]
    };
    let [sum, cos, sin] = std::array::from_fn(|i| moments(observed)[i] - moments(psf)[i]);
    let axis = |sign: f64| (0.5 * (sum + sign * cos.hypot(sin))).max(0.0).sqrt();
    [axis(1.0), axis(-1.0), 0.5 * sin.atan2(cos).to_degrees()]
}
