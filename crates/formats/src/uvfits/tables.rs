//! The antennas, the windows and the sources of a UVFITS file.

use std::path::Path;

use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, LayoutError, Origin, Station};

use crate::FormatError;
use crate::fits::{FitsFile, Hdu};
use crate::visibility::{StationNumbers, common_diameter_m, common_width_hz, is_j2000};

/// A position further than this from its origin is measured from the Earth's centre.
const EARTH_CENTRED_M: f64 = 6.3e6;

/// The layout in an `AIPS AN` table.
pub(super) fn layout(path: &Path, table: Hdu<'_>, name: &str) -> Result<(Layout, StationNumbers), FormatError> {
    let (names, numbers) = (table.named_texts("ANNAME")?, table.named_numbers("NOSTA")?);
    let coordinates = table.named_numbers("STABXYZ")?;
    if coordinates.len() != 3 * names.len() || numbers.len() != names.len() {
        return Err(table.column_error("STABXYZ", "each antenna needs three coordinates and one number"));
    }
    let (origin, offsets_m) = place(table, coordinates.as_chunks().0)
        .map_err(|error| FormatError::invalid_at(path, "table AIPS AN", error))?;
    let station = |(name, offset_m)| Station { name, enu_m: origin.ecef_offset_to_enu(offset_m), rotation_deg: 0.0 };
    let layout = Layout {
        name: name.into(),
        origin,
        stations: names.into_iter().zip(offsets_m).map(station).collect(),
        diameter_m: common_diameter_m(&table.named_numbers("DIAMETER").unwrap_or_default()),
        elements_m: Vec::new(),
    };
    Ok((layout, StationNumbers::new(&numbers).map_err(|cause| table.column_error("NOSTA", cause))?))
}

/// How far the rows' dates are ahead of UTC, by an `AIPS AN` table. The keyword has two spellings in use.
pub(super) fn ahead_of_utc_s(table: Hdu<'_>) -> Result<f64, FormatError> {
    let keywords = table.header();
    match keywords.text("TIMSYS").or(keywords.text("TIMESYS")).unwrap_or_default().to_uppercase().as_str() {
        "" | "UTC" => Ok(0.0),
        // The GMRT leaves `DATUTC` at 0.
        "IAT" | "TAI" => (keywords.number("DATUTC").filter(|&seconds| seconds != 0.0).or(keywords.number("IATUTC")))
            .ok_or_else(|| table.keyword_error("IATUTC", "it is missing, and the dates are in atomic time")),
        other => Err(table.keyword_error("TIMSYS", format!("the time system is `{other}`; expected UTC or IAT"))),
    }
}

/// The array's centre, and each station's offset from it along the Earth-centred axes.
fn place(table: Hdu<'_>, positions_m: &[[f64; 3]]) -> Result<(Origin, Vec<[f64; 3]>), LayoutError> {
    let keywords = table.header();
    let y_sign = if keywords.text("XYZHAND") == Some("LEFT") { -1.0 } else { 1.0 };
    let right_handed = |[x, y, z]: [f64; 3]| [x, y_sign * y, z];
    let positions_m: Vec<_> = positions_m.iter().copied().map(right_handed).collect();
    let on_surface = |[x, y, z]: &&[f64; 3]| x.hypot(*y).hypot(*z) > EARTH_CENTRED_M;
    let absolute: Vec<&[f64; 3]> = positions_m.iter().filter(on_surface).collect();
    let Some(&&first) = absolute.first() else {
        // The offsets are in axes turned so that x lies in the local meridian.
        let centre_m = ["ARRAYX", "ARRAYY", "ARRAYZ"].map(|key| keywords.number(key).unwrap_or(0.0));
        let origin = Origin::from_ecef(right_handed(centre_m))?;
        let (sin, cos) = origin.site.longitude_deg().to_radians().sin_cos();
        return Ok((origin, positions_m.iter().map(|&[x, y, z]| [cos * x - sin * y, sin * x + cos * y, z]).collect()));
    };
    let mean =
        std::array::from_fn(|i| absolute.iter().map(|position| position[i]).sum::<f64>() / absolute.len() as f64);
    // The mean of an array that spans a continent lies deep underground.
    let origin = Origin::from_ecef(mean).or_else(|_| Origin::from_ecef(first))?;
    let centre_m = origin.ecef_m();
    Ok((origin, positions_m.iter().map(|position| std::array::from_fn(|i| position[i] - centre_m[i])).collect()))
}

/// Each window's offset from the reference frequency and its step between channels, in the set-up of this number.
/// `step_hz` is that of the frequency axis.
pub(super) fn windows(file: &FitsFile, count: usize, setup: f64, step_hz: f64) -> Result<Vec<[f64; 2]>, FormatError> {
    let Some(table) = file.extension("AIPS FQ") else {
        let missing = || file.primary().keyword_error("NAXIS", format!("{count} windows need an AIPS FQ table"));
        return if count == 1 { Ok(vec![[0.0, step_hz]]) } else { Err(missing()) };
    };
    let row = table.named_numbers("FRQSEL")?.iter().position(|&number| number == setup).unwrap_or(0);
    let column = |name| {
        let values = table.named_numbers(name)?.get(row * count..(row + 1) * count).map(<[f64]>::to_vec);
        values.ok_or_else(|| table.column_error(name, format!("it lacks a value for each of {count} windows")))
    };
    let offsets_hz = column("IF FREQ")?;
    if count == 1 {
        return Ok(vec![[offsets_hz[0], step_hz]]);
    }
    let (widths_hz, sidebands) = (column("CH WIDTH")?, column("SIDEBAND")?);
    let width_hz = common_width_hz(&widths_hz).map_err(|cause| table.column_error("CH WIDTH", cause))?;
    let step_hz = |i: usize| if widths_hz[i] < 0.0 || sidebands[i] < 0.0 { -width_hz } else { width_hz };
    Ok((0..count).map(|i| [offsets_hz[i], step_hz(i)]).collect())
}

/// The name and the position of the source of this number. `axes_deg` is the position on the RA and DEC axes, which
/// holds in a file without a table of sources.
pub(super) fn field(file: &FitsFile, source: f64, axes_deg: [f64; 2]) -> Result<(String, RaDec), FormatError> {
    let keywords = file.primary().header();
    let mut name = keywords.text("OBJECT").unwrap_or_default().to_owned();
    let ([mut ra_deg, mut dec_deg], mut epoch) = (axes_deg, keywords.number("EQUINOX").or(keywords.number("EPOCH")));
    if let Some((table, row)) = source_row(file, source)? {
        let number = |name| table.named_numbers(name).map(|values| values.get(row).copied().unwrap_or(f64::NAN));
        (ra_deg, dec_deg, epoch) = (number("RAEPO")?, number("DECEPO")?, Some(number("EPOCH")?));
        name = table.named_texts("SOURCE")?.into_iter().nth(row).unwrap_or(name);
    }
    if !is_j2000(keywords.text("RADESYS").or(keywords.text("PHSFRAME")), epoch) {
        return Err(file.primary().keyword_error("RADESYS or EPOCH", "the phase centre must be in the ICRS or J2000"));
    }
    Ok((name, RaDec { ra_rad: ra_deg.to_radians(), dec_rad: dec_deg.to_radians() }))
}

/// What the source of this number adds to the frequencies of each of `count` windows, as with Doppler tracking.
pub(super) fn source_offsets_hz(file: &FitsFile, source: f64, count: usize) -> Result<Vec<f64>, FormatError> {
    let offsets_hz = source_row(file, source)?.and_then(|(table, row)| {
        table.named_numbers("FREQOFF").ok()?.get(row * count..(row + 1) * count).map(<[f64]>::to_vec)
    });
    Ok(offsets_hz.unwrap_or_else(|| vec![0.0; count]))
}

/// The table of sources, and the row of this number in it.
fn source_row(file: &FitsFile, source: f64) -> Result<Option<(Hdu<'_>, usize)>, FormatError> {
    let Some(table) = file.extension("AIPS SU") else { return Ok(None) };
    Ok(table.named_numbers("ID. NO.")?.iter().position(|&number| number == source).map(|row| (table, row)))
}
