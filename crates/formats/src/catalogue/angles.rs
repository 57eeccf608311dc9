//! Positions in hours or degrees, minutes and seconds.

use super::sheet::Sheet;
use crate::FormatError;
use crate::quantity::Found;
use crate::table::shorten;

/// A column of decimal or sexagesimal angles. The latter count in `colon_unit_deg`, unless the heading states a unit.
pub(super) fn column_deg(sheet: &dyn Sheet, found: Found, colon_unit_deg: f64) -> Result<Vec<f64>, FormatError> {
    sheet.scaled(found, 1.0).or_else(|not_decimal| {
        let read = |text: &str| {
            let plain = text.replace(',', ".").replace('−', "-").replace('°', "d").replace(['\'', '′'], "m");
            let parts: Vec<_> = plain.trim_end_matches(['"', '″']).split_whitespace().collect();
            let text = parts.join(if plain.contains([':', 'm']) { "" } else { ":" });
            angle_deg(&text, found.scale.unwrap_or(colon_unit_deg))
        };
        let texts = sheet.texts(found.column).unwrap_or_default();
        texts.first().and_then(|first| read(first)).ok_or(not_decimal)?;
        let unlike = |row, text| {
            sheet.fault(row, &format!("expected an angle such as `{}`, found `{}`", shorten(&texts[0]), shorten(text)))
        };
        texts.iter().enumerate().map(|(row, text)| read(text).ok_or_else(|| unlike(row, text))).collect()
    })
}

/// Reads `12:30:45.6`, `12h30m45.6s`, `-30.15.20.5`, `-30d15m20.5s`, `1.5deg` or `0.1rad`.
pub(super) fn angle_deg(text: &str, colon_unit_deg: f64) -> Option<f64> {
    for (unit, size_deg) in [("deg", 1.0), ("rad", 1f64.to_degrees())] {
        if let Some(number) = text.strip_suffix(unit) {
            return Some(number.trim().parse::<f64>().ok()? * size_deg);
        }
    }
    let (marks, unit_deg): (&[char], _) = match text.chars().find(|c| ":hd.".contains(*c))? {
        ':' => (&[':'], colon_unit_deg),
        'h' => (&['h', 'm'], 15.0),
        'd' => (&['d', 'm'], 1.0),
        _ => (&['.'], 1.0),
    };
    let parts = text.trim_end_matches('s').splitn(3, marks).map(|part| part.parse().ok());
    let [whole, minutes, seconds] = parts.collect::<Option<Vec<f64>>>()?[..] else { return None };
    let in_range = [minutes, seconds].iter().all(|part| (0.0..=60.0).contains(part));
    // The sign is that of the first part, even if it is -00.
    in_range.then(|| (whole.abs() + minutes / 60.0 + seconds / 3600.0).copysign(whole) * unit_deg)
}
