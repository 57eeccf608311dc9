//! Full-sky HEALPix maps in FITS binary tables, as healpy and the HEALPix tools write them.

use std::path::Path;

use spinflip_radio::sky_map::{PixelOrder, SkyFrame, SkyMap};

use crate::FormatError;
use crate::fits::{self, FitsFile, Hdu, Header};

/// A map, and what its header says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct HealpixFile {
    /// The first column, in kelvin if it is a temperature.
    pub map: SkyMap,
    /// The keyword `FREQ`, where there is one with a unit.
    pub freq_mhz: Option<f64>,
}

/// Whether a FITS file's first table says that it is a HEALPix map.
pub fn is_healpix(file: &FitsFile) -> bool {
    file.first_table().is_ok_and(|table| table.header().text("ORDERING").is_some())
}

/// Reads the first column of a map. `frame` is used where the header has no `COORDSYS`, which healpy leaves out
/// unless asked.
pub fn read(path: &Path, frame: Option<SkyFrame>) -> Result<HealpixFile, FormatError> {
    let file = FitsFile::open(path)?;
    let table = file.first_table()?;
    let header = table.header();
    let order = match header.text("ORDERING").map(str::to_ascii_uppercase).as_deref() {
        Some("RING") => PixelOrder::Ring,
        Some("NESTED" | "NEST") => PixelOrder::Nested,
        found => {
            let cause = format!("expected RING or NESTED, as in a HEALPix map; found {}", found.unwrap_or("nothing"));
            return Err(table.keyword_error("ORDERING", cause));
        }
    };
    if header.text("INDXSCHM").is_some_and(|scheme| scheme.eq_ignore_ascii_case("EXPLICIT")) {
        return Err(table.keyword_error("INDXSCHM", "the map lists its pixels explicitly; save it as a full sky"));
    }
    let frame = match header.text("COORDSYS").filter(|text| !text.is_empty()) {
        Some(text) => text.parse().map_err(|error| table.keyword_error("COORDSYS", error))?,
        None => frame.ok_or_else(|| {
            table.keyword_error(
                "COORDSYS",
                "it is missing; give the map's frame (`sky_frame`, or --sky-frame), galactic or equatorial",
            )
        })?,
    };
    let factor = kelvin_per_unit(&table)?;
    let invalid = |error| FormatError::invalid(path, error);
    // Blanks are found before the unit rescales them.
    let mut map = SkyMap::new(order, frame, table.column(0)?).map_err(invalid)?;
    if factor != 1.0 {
        map = SkyMap::new(order, frame, map.values().iter().map(|value| value * factor).collect()).map_err(invalid)?;
    }
    if let Some(nside) = header.number("NSIDE").filter(|&nside| nside != f64::from(map.nside())) {
        return Err(table.keyword_error("NSIDE", format!("it is {nside}, but there are {} pixels", map.values().len())));
    }
    Ok(HealpixFile { map, freq_mhz: header.text("FREQ").and_then(frequency_mhz) })
}

/// Writes a map as one column.
pub fn write(path: &Path, map: &SkyMap, column: &str) -> Result<(), FormatError> {
    let header = Header::new()
        .with_text("PIXTYPE", "HEALPIX")
        .with_text("ORDERING", if map.order() == PixelOrder::Ring { "RING" } else { "NESTED" })
        .with_text("COORDSYS", if map.frame() == SkyFrame::Galactic { "G" } else { "C" })
        .with_integer("NSIDE", map.nside().into())
        .with_text("INDXSCHM", "IMPLICIT");
    fits::write_table(path, &header, &[(column, map.values())])
}

fn kelvin_per_unit(table: &Hdu<'_>) -> Result<f64, FormatError> {
    let header = table.header();
    let unit = header.text("TUNIT1").unwrap_or("");
    // A suffix says which temperature, as in `mK_RJ` or `K, thermodynamic`; they agree at these frequencies.
    match unit.split(['_', ',', ' ']).next().unwrap_or("").to_ascii_lowercase().as_str() {
        "" | "k" | "kelvin" | "kcmb" | "krj" | "unknown" | "none" | "dimensionless" | "1" => Ok(1.0),
        "mk" => Ok(1e-3),
        "uk" | "muk" | "microk" => Ok(1e-6),
        _ => Err(table.keyword_error("TUNIT1", format!("expected K, mK, uK or no unit, found `{unit}`"))),
    }
}

/// A frequency such as `408 MHz`. A bare number has no agreed unit.
fn frequency_mhz(text: &str) -> Option<f64> {
    let text = text.to_ascii_lowercase();
    let in_unit = |(unit, factor): (&str, f64)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * factor);
    [("mhz", 1.0), ("ghz", 1e3), ("hz", 1e-6)].into_iter().find_map(in_unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_round_trip() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sky.fits");
        let map = SkyMap::new(PixelOrder::Nested, SkyFrame::Equatorial, (0..48).map(f64::from).collect()).unwrap();
        write(&path, &map, "TEMPERATURE").unwrap();
        assert_eq!(read(&path, Some(SkyFrame::Galactic)).unwrap(), HealpixFile { map, freq_mhz: None });
    }

    #[test]
    fn the_header_is_obeyed_or_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sky.fits");
        let ring = || Header::new().with_text("ORDERING", "RING");
        let with = |header: Header, frame| {
            fits::write_table(&path, &header, &[("T", &[2000.0; 12])]).unwrap();
            read(&path, frame).map_err(|error| error.to_string())
        };
        let galactic = Some(SkyFrame::Galactic);
        let file = with(ring().with_text("TUNIT1", "mK_RJ").with_text("FREQ", "0.5 GHz"), galactic).unwrap();
        assert_eq!((file.map.values()[0], file.freq_mhz), (2.0, Some(500.0)));
        for (header, frame, expected) in [
            (ring(), None, "COORDSYS: it is missing"),
            (ring().with_text("COORDSYS", "E"), galactic, "neither galactic nor equatorial"),
            (ring().with_text("TUNIT1", "MJy/sr"), galactic, "TUNIT1"),
            (ring().with_integer("NSIDE", 2), galactic, "there are 12 pixels"),
            (Header::new(), galactic, "ORDERING"),
        ] {
            let message = with(header, frame).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }
}
