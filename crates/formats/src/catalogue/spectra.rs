//! Sources' spectra from named columns.

use spinflip_radio::source::Spectrum;

use super::sampled;
use super::sheet::Sheet;
use crate::FormatError;
use crate::quantity::{Found, Headings, Units};
use crate::table::shorten;

const FLUX_UNITS: Units = &[("jy", 1.0), ("mjy", 1e-3), ("ujy", 1e-6)];
const FREQUENCY_UNITS: Units = &[("hz", 1.0), ("khz", 1e3), ("mhz", 1e6), ("ghz", 1e9)];
/// The reference frequency of GLEAM, GLEAM-X and LoBES.
const SURVEY_HZ: f64 = 200e6;

const FLUX: &[&str] = &["flux", "flux_density", "total_flux", "int_flux", "stokes_i", "flux_i", "i", "s"];
const REFERENCE: &[&str] = &[
    "ref_freq",
    "reference_frequency",
    "ref_frequency",
    "reference_freq",
    "freq_ref",
    "freq0",
    "nu0",
    "freq",
    "frequency",
];
const INDEX: &[&str] =
    &["alpha", "spectral_index", "spec_index", "spec_idx", "spec_indx", "sp_index", "spix", "spi", "si"];
const CURVATURE: &[&str] = &["beta", "curvature", "spectral_curvature"];
/// What comes before the frequency in headings such as `S_200`, `INT_FLX076` and `flux_142MHz_Jy`.
const BAND_PREFIXES: [&str; 7] = ["s", "i", "flux", "fint", "intflux", "intflx", "fluxdensity"];

/// The headings of a survey's fit: the flux at 200 MHz, the index and the curvature.
type Fit = [&'static [&'static str]; 3];

const CURVED_FIT: Fit =
    [&["norm_comp_cpl", "csp_int_flux_fit_200", "csp_norm"], &["alpha_cpl", "csp_alpha"], &["curve_cpl", "csp_beta"]];
const STRAIGHT_FIT: Fit = [
    &["norm_comp_pl", "sp_int_flux_fit_200", "sp_norm", "int_flux_fit_200", "fintfit200", "int_flux_wide", "fintwide"],
    &["alpha_pl", "sp_alpha", "alpha"],
    &["beta"],
];

pub(super) fn names_flux(headings: Headings<'_>) -> bool {
    [FLUX, CURVED_FIT[0], STRAIGHT_FIT[0]].iter().any(|names| !matches!(headings.find(names, FLUX_UNITS), Ok(None)))
        || headings.columns.iter().any(|column| band(column.name()).is_some())
}

pub(super) fn read(sheet: &dyn Sheet, rows: usize) -> Result<Vec<Spectrum>, FormatError> {
    let (curved, straight) = (survey_fit(sheet, CURVED_FIT, rows)?, survey_fit(sheet, STRAIGHT_FIT, rows)?);
    if let Some(models) = sheet.headings().find(&["mod_type"], &[])? {
        let measured = measurements(sheet, rows)?;
        let choose = |(row, model): (usize, &String)| {
            let spectra = match model.trim().to_lowercase().as_str() {
                "pl" => &straight,
                "cpl" => &curved,
                "nan" | "" => &measured,
                _ => &None,
            };
            let unknown = || sheet.fault(row, &format!("no columns give a spectrum of MOD_TYPE `{}`", shorten(model)));
            spectra.as_ref().map(|spectra| spectra[row].clone()).ok_or_else(unknown)
        };
        return sheet.texts(models.column)?.iter().enumerate().map(choose).collect();
    }
    match (curved, straight) {
        (Some(curved), Some(straight)) => {
            let better = |(curved, straight): (Spectrum, _)| if curved.is_valid() { curved } else { straight };
            Ok(curved.into_iter().zip(straight).map(better).collect())
        }
        (Some(spectra), None) | (None, Some(spectra)) => Ok(spectra),
        (None, None) => plain(sheet, rows),
    }
}

fn survey_fit(
    sheet: &dyn Sheet,
    [flux, index, curvature]: Fit,
    rows: usize,
) -> Result<Option<Vec<Spectrum>>, FormatError> {
    let headings = sheet.headings();
    let (Some(flux), Some(index)) = (headings.find(flux, FLUX_UNITS)?, headings.find(index, &[])?) else {
        return Ok(None);
    };
    power_laws(sheet, flux, &vec![SURVEY_HZ; rows], index, curvature).map(Some)
}

fn plain(sheet: &dyn Sheet, rows: usize) -> Result<Vec<Spectrum>, FormatError> {
    let headings = sheet.headings();
    let flux = headings.find(FLUX, FLUX_UNITS)?;
    let no_flux = || headings.missing("a column of flux densities such as `flux_jy` or `S_200`");
    let Some(index) = headings.find(INDEX, &[])? else {
        let flat = |flux_jy| Spectrum::power_law(flux_jy, SURVEY_HZ, 0.0);
        return match (measurements(sheet, rows)?, flux) {
            (Some(spectra), _) => Ok(spectra),
            (None, Some(_)) if hints_at_an_index(headings) => {
                Err(headings.missing("the spectral index in a column `alpha`, which is 0 for a flat spectrum"))
            }
            (None, Some(flux)) => Ok(sheet.scaled(flux, 1.0)?.into_iter().map(flat).collect()),
            (None, None) => Err(no_flux()),
        };
    };
    let reference_hz = match headings.find(REFERENCE, FREQUENCY_UNITS)? {
        Some(found) => Some(sheet.scaled(found, 1.0)?),
        None => sheet.reference_hz().map(|freq_hz| vec![freq_hz; rows]),
    };
    let distance = |band: &(f64, Found)| (band.0 - SURVEY_HZ).abs();
    let nearest = bands(headings)?.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    match (flux, reference_hz, nearest) {
        (Some(flux), Some(reference_hz), _) => power_laws(sheet, flux, &reference_hz, index, CURVATURE),
        (_, _, Some((freq_hz, flux))) => power_laws(sheet, flux, &vec![freq_hz; rows], index, CURVATURE),
        (Some(_), None, None) => {
            Err(headings.missing("the frequency of the fluxes, in a column `ref_freq_hz` or as in `flux_150mhz_jy`"))
        }
        (None, _, None) => Err(no_flux()),
    }
}

/// Whether the table seems to hold an index under a heading that we do not know, so that flat spectra would be wrong.
fn hints_at_an_index(headings: Headings<'_>) -> bool {
    let hints = ["freq", "alpha", "slope", "index", "idx", "spind"];
    headings.columns.iter().any(|column| hints.iter().any(|hint| column.name().to_lowercase().contains(hint)))
}

fn power_laws(
    sheet: &dyn Sheet,
    flux: Found,
    reference_hz: &[f64],
    index: Found,
    curvature: &[&str],
) -> Result<Vec<Spectrum>, FormatError> {
    let (flux_jy, index) = (sheet.scaled(flux, 1.0)?, sheet.values(index.column)?);
    let curvature = sheet.headings().find(curvature, &[])?.map(|found| sheet.values(found.column)).transpose()?;
    let spectrum = |row: usize| {
        let curvature = curvature.as_ref().map(|values| values[row]).filter(|value| value.abs() > 0.0);
        let terms = [index[row]].into_iter().chain(curvature).collect();
        Spectrum::PowerLaw { flux_jy: flux_jy[row], reference_hz: reference_hz[row], terms }
    };
    Ok((0..flux_jy.len()).map(spectrum).collect())
}

/// The spectra through the fluxes in each band.
fn measurements(sheet: &dyn Sheet, rows: usize) -> Result<Option<Vec<Spectrum>>, FormatError> {
    let read = |(freq_hz, found)| Ok((freq_hz, sheet.scaled(found, 1.0)?));
    let bands: Vec<(f64, Vec<f64>)> =
        bands(sheet.headings())?.into_iter().map(read).collect::<Result<_, FormatError>>()?;
    let spectrum = |row: usize| sampled(bands.iter().map(|(freq_hz, flux_jy)| (*freq_hz, flux_jy[row])).collect());
    Ok((!bands.is_empty()).then(|| (0..rows).map(spectrum).collect()))
}

/// The columns of fluxes whose headings give their frequencies.
fn bands(headings: Headings<'_>) -> Result<Vec<(f64, Found)>, FormatError> {
    let named =
        headings.columns.iter().enumerate().filter_map(|(column, heading)| Some((column, band(heading.name())?)));
    named
        .map(|(column, (freq_hz, scale))| {
            Ok((freq_hz, Found { column, scale: scale.or(headings.scale(column, FLUX_UNITS)?) }))
        })
        .collect()
}

/// The frequency in a heading, and the size of the unit of flux that ends it.
fn band(name: &str) -> Option<(f64, Option<f64>)> {
    let name = name.to_lowercase().replace(['_', ' ', '-'], "");
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (number, rest) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let stated = FREQUENCY_UNITS.iter().find_map(|&(unit, hz)| Some((rest.strip_prefix(unit)?, hz)));
    let (rest, unit_hz) = stated.unwrap_or((rest, 1e6));
    let scale = FLUX_UNITS.iter().find(|(unit, _)| rest == *unit).map(|&(_, scale)| scale);
    // A small bare number counts something, or is in GHz.
    let freq_hz = Some(number.parse::<f64>().ok()? * unit_hz).filter(|&freq_hz| freq_hz >= 10e6)?;
    (BAND_PREFIXES.contains(&prefix) && (rest.is_empty() || scale.is_some())).then_some((freq_hz, scale))
}
