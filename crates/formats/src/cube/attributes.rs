//! The attributes of a cube's `data` datasets, in both directions.

use std::collections::BTreeMap;

use spinflip_radio::cube::{Cube, Field, ImageWindow, Metadata};

use crate::hdf5::Attribute;

/// The attributes of one dataset.
pub(super) struct Attributes(pub BTreeMap<String, Attribute>);

impl Attributes {
    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.number().filter(|value| value.is_finite())
    }

    pub fn field(&self) -> Result<Field, String> {
        let pixel_rad = (self.number("CDELT1").map(|degrees| degrees.abs().to_radians()).or(self.number("res")))
            .ok_or("the pixel size is missing: there is no attribute CDELT1 or res")?;
        let sides = match self.0.get("shape") {
            Some(Attribute::Text(pickle)) => pickled_integers(pickle),
            Some(numbers) => numbers.numbers(),
            None => ["nx", "ny"].iter().filter_map(|name| self.number(name)).collect(),
        };
        match sides[..] {
            [columns, rows] if columns == rows => Ok(Field { pixels: rows as usize, pixel_rad }),
            [columns, rows] => Err(format!("the image is {columns} × {rows} pixels; it must be square")),
            _ => Err("the image size is missing: there is no attribute shape, or nx and ny, with two integers".into()),
        }
    }

    pub fn channel_width_hz(&self) -> Option<f64> {
        self.number("PECHWIDT").filter(|width| *width > 0.0).or(self.number("CDELT3").map(f64::abs))
    }

    pub fn metadata(&self) -> Result<Metadata, String> {
        let [integration_s, total_time_s] = ["PEINTTIM", "PETOTTIM"].map(|name| self.number(name).filter(|s| *s > 0.0));
        // ps_eor writes 1 for a time that it was not told.
        let total_time_s = total_time_s.filter(|&seconds| seconds != 1.0);
        let window = self.0.get("PEWINFCT").and_then(Attribute::text).map(parse_window).transpose()?;
        Ok(Metadata {
            ra_deg: self.number("CRVAL1").unwrap_or(0.0),
            dec_deg: self.number("CRVAL2").unwrap_or(0.0),
            integration_s: integration_s.filter(|&seconds| seconds != 1.0 || total_time_s.is_some()),
            total_time_s,
            beam: None,
            window: window.filter(|window| window.name != "boxcar"),
        })
    }
}

/// The integers of a protocol-0 pickle of a list or tuple, such as `(lp0\nI64\naI64\na.`. Nothing is unpickled.
fn pickled_integers(pickle: &str) -> Vec<f64> {
    let integer = |line: &str| line.trim_end_matches('L').rsplit_once(['I', 'L'])?.1.parse::<u32>().ok();
    pickle.lines().filter_map(integer).map(f64::from).collect()
}

/// Reads `hann_False` or `('tukey', 0.2)_True`.
fn parse_window(text: &str) -> Result<ImageWindow, String> {
    let unreadable = || format!("attribute PEWINFCT is `{text}`; expected a window such as `('tukey', 0.2)_True`");
    let (shape, circular) = match text.rsplit_once('_') {
        Some((shape, "True")) => (shape, true),
        Some((shape, "False")) => (shape, false),
        _ => return Err(unreadable()),
    };
    let mut parts = shape.split(',').map(|part| part.trim_matches(['(', ')', '\'', '"', ' ']));
    let name = parts.next().unwrap_or_default().into();
    let parameter = parts.next().map(|number| number.parse().map_err(|_| unreadable())).transpose()?;
    Ok(ImageWindow { name, parameter, circular })
}

fn window_text(window: &ImageWindow) -> String {
    let circular = if window.circular { "True" } else { "False" };
    match window.parameter {
        Some(parameter) => format!("('{}', {parameter:?})_{circular}", window.name),
        None => format!("{}_{circular}", window.name),
    }
}

/// ps_eor needs the whole WCS on both `data` datasets: without it, it takes the channel spacing to be 1 Hz.
pub(super) fn describe(cube: &Cube) -> Vec<(&'static str, Attribute)> {
    let (grid, metadata) = (cube.grid(), &cube.metadata);
    let Field { pixels, pixel_rad } = grid.field();
    let centre = (pixels / 2 + 1) as f64;
    let numbers = [
        ("CDELT1", -pixel_rad.to_degrees()),
        ("CDELT2", pixel_rad.to_degrees()),
        ("CDELT3", grid.channel_spacing_hz()),
        ("CDELT4", 1.0),
        ("CRPIX1", centre),
        ("CRPIX2", centre),
        ("CRPIX3", 1.0),
        ("CRPIX4", 1.0),
        ("CRVAL1", metadata.ra_deg),
        ("CRVAL2", metadata.dec_deg),
        ("CRVAL3", grid.freq_hz()[0]),
        ("CRVAL4", 1.0),
        ("PECHWIDT", grid.channel_width_hz()),
        ("PEINTTIM", metadata.integration_s.unwrap_or(1.0)),
        ("PETOTTIM", metadata.total_time_s.unwrap_or(1.0)),
    ];
    let texts = [
        ("CTYPE1", "RA---SIN"),
        ("CTYPE2", "DEC--SIN"),
        ("CTYPE3", "FREQ"),
        ("CTYPE4", "STOKES"),
        ("CUNIT1", "deg"),
        ("CUNIT2", "deg"),
        ("CUNIT3", "Hz"),
        ("RADESYS", "ICRS"),
        ("ORIGIN", concat!("spinflip ", env!("CARGO_PKG_VERSION"))),
    ];
    let mut attributes = vec![("WCSAXES", 4.into()), ("shape", Attribute::Integers(vec![pixels as i64; 2]))];
    attributes.extend(numbers.map(|(name, value)| (name, value.into())));
    attributes.extend(texts.map(|(name, value)| (name, value.into())));
    attributes.extend(metadata.window.as_ref().map(|window| ("PEWINFCT", Attribute::Text(window_text(window)))));
    attributes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pickled_lists_and_tuples_give_their_integers() {
        for pickle in ["(lp0\nI64\naI64\na.", "(I64\nI64\ntp0\n.", "(L64L\nL64L\ntp0\n."] {
            assert_eq!(pickled_integers(pickle), [64.0, 64.0]);
        }
    }

    #[test]
    fn windows_round_trip() {
        for text in ["('tukey', 0.2)_True", "hann_False"] {
            assert_eq!(window_text(&parse_window(text).unwrap()), text);
        }
        assert!(parse_window("hann").is_err());
    }
}
