//! Tabulated beams, plain or gzipped: FEKO patterns in the layout that EDGES distributes, and long tables.
//!
//! A FEKO file has, for each frequency, a line `#FREQUENCY 50 MHz ...` and then a line for each azimuth: `az`, the
//! azimuth in degrees, and the power gains in dB at even elevations from 0° to 90°.
//!
//! A long table has the columns `freq_mhz`; `azimuth_deg` or `phi_deg`; `elevation_deg` or `theta_deg`; and `gain`
//! (linear power) or `gain_db`. Azimuth runs clockwise seen from above and φ anticlockwise, both from the antenna's
//! own north; θ is measured from the zenith. With no azimuth the pattern is symmetric.

mod long;

use std::path::Path;

use ndarray::Array3;
use spinflip_radio::antenna::TabulatedBeam;

use crate::FormatError;
use crate::table::Table;

/// The cells before the gains in a row of a FEKO file.
const LEADING_CELLS: usize = 2;

/// Reads a beam in either layout.
pub fn read(path: &Path) -> Result<TabulatedBeam, FormatError> {
    from_table(&Table::read(path)?)
}

/// Whether a table is meant to be a beam, whole or damaged.
pub fn holds_beam(table: &Table) -> bool {
    is_feko(table) || long::has_its_columns(table)
}

/// The beam in a table of either layout.
pub fn from_table(table: &Table) -> Result<TabulatedBeam, FormatError> {
    if is_feko(table) { from_blocks(table) } else { long::read(table) }
}

fn is_feko(table: &Table) -> bool {
    table.text(0, 0).eq_ignore_ascii_case("az")
}

fn power_from_db(gain_db: f64) -> f32 {
    ((gain_db * std::f64::consts::LN_10 / 10.0) as f32).exp()
}

fn from_blocks(table: &Table) -> Result<TabulatedBeam, FormatError> {
    let (first_lines, freq_mhz): (Vec<usize>, Vec<f64>) = frequency_lines(table)?.into_iter().unzip();
    let mut blocks = vec![Vec::new(); freq_mhz.len()];
    for row in 0..table.row_count() {
        let block = first_lines.partition_point(|&line| line < table.line(row)).checked_sub(1);
        blocks[block.ok_or_else(|| table.error(row, 0, "expected a line `#FREQUENCY 50 MHz` above this"))?].push(row);
    }
    let azimuth_deg = blocks[0].iter().map(|&row| table.number(row, 1)).collect::<Result<Vec<_>, _>>()?;
    if let Some(odd) = blocks.iter().position(|block| block.len() != azimuth_deg.len()) {
        let (found, expected) = (blocks[odd].len(), azimuth_deg.len());
        let cause =
            format!("{} MHz has {found} azimuths but the first has {expected}; is the file truncated?", freq_mhz[odd]);
        return Err(FormatError::invalid_at(table.path(), format!("line {}", first_lines[odd]), cause));
    }
    let elevations = table.column_count().saturating_sub(LEADING_CELLS);
    let mut gain = Array3::zeros((azimuth_deg.len(), elevations, freq_mhz.len()));
    for (column, &azimuth) in azimuth_deg.iter().enumerate() {
        for (channel, row) in blocks.iter().map(|block| block[column]).enumerate() {
            if table.number(row, 1)? != azimuth {
                return Err(table.error(row, 1, format!("expected the azimuth {azimuth}, as at the first frequency")));
            }
            for elevation in 0..elevations {
                gain[[column, elevation, channel]] = power_from_db(table.number(row, LEADING_CELLS + elevation)?);
            }
        }
    }
    let elevation_deg = (0..elevations).map(|index| 90.0 * index as f64 / (elevations - 1) as f64).collect();
    TabulatedBeam::new(azimuth_deg, elevation_deg, freq_mhz, gain).map_err(|e| FormatError::invalid(table.path(), e))
}

/// The line and the frequency of each `#FREQUENCY` comment.
fn frequency_lines(table: &Table) -> Result<Vec<(usize, f64)>, FormatError> {
    let mut found = Vec::new();
    for comment in table.comments() {
        let mut words = comment.text.split_whitespace();
        if !words.next().is_some_and(|word| word.eq_ignore_ascii_case("frequency")) {
            continue;
        }
        match (words.next().map(str::parse), words.next()) {
            (Some(Ok(freq_mhz)), Some(unit)) if unit.eq_ignore_ascii_case("mhz") => {
                found.push((comment.line, freq_mhz))
            }
            _ => {
                let place = format!("line {}", comment.line);
                return Err(FormatError::invalid_at(table.path(), place, "expected `#FREQUENCY`, a number and `MHz`"));
            }
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const AZIMUTHS: [i32; 4] = [0, 90, 180, 270];

    fn gain_db(azimuth: i32, elevation: i32, freq: i32) -> i32 {
        10 * (azimuth / 90 + elevation / 45 + freq / 50 - 4)
    }

    fn blocks() -> String {
        let row = |azimuth, freq| {
            format!(
                "az {azimuth:3} {}\n",
                [0, 45, 90].map(|el| format!("{}.000", gain_db(azimuth, el, freq))).join("  ")
            )
        };
        let block = |freq| {
            format!("#FREQUENCY {freq} MHz amp in dB\n#  0  45  90\n{}", AZIMUTHS.map(|az| row(az, freq)).concat())
        };
        [50, 100].map(block).concat()
    }

    fn long(header: &str, row: fn(i32, i32, i32) -> String) -> String {
        let rows =
            AZIMUTHS.map(|az| [90, 0, 45].map(|el| [50, 100].map(|freq| row(az, el, freq) + "\n").concat()).concat());
        format!("{header}\n{}", rows.concat())
    }

    fn read_bytes(name: &str, bytes: &[u8]) -> Result<TabulatedBeam, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        read(&folder.path().join(name)).map_err(|error| error.to_string())
    }

    #[test]
    fn every_layout_gives_the_same_beam() {
        let gain = Array3::from_shape_fn((4, 3, 2), |(a, e, f)| power_from_db(10.0 * (a + e + f) as f64 - 30.0));
        assert!((gain[[3, 2, 0]] - 100.0).abs() < 1e-4);
        let expected =
            TabulatedBeam::new(AZIMUTHS.map(f64::from).into(), vec![0.0, 45.0, 90.0], vec![50.0, 100.0], gain);
        let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        zipped.write_all(blocks().as_bytes()).unwrap();
        let compass = long("freq_mhz,azimuth_deg,elevation_deg,gain_db", |az, el, f| {
            format!("{f},{az},{el},{}", gain_db(az, el, f))
        });
        let polar = long("Phi [deg];Theta [deg];Frequency [MHz];Gain [dBi]", |az, el, f| {
            format!("{};{};{f};{}", (360 - az) % 360, 90 - el, gain_db(az, el, f))
        });
        for (name, bytes) in [
            ("a.txt", blocks().into_bytes()),
            ("a.txt.gz", zipped.finish().unwrap()),
            ("a.csv", compass.into_bytes()),
            ("b.csv", polar.into_bytes()),
        ] {
            assert_eq!(read_bytes(name, &bytes), Ok(expected.clone().unwrap()), "{name}");
        }
    }

    #[test]
    fn incomplete_tables_and_decibels_called_linear_are_refused() {
        let without_last_line = |text: &str| text[..text.trim_end().rfind('\n').unwrap()].to_owned();
        let linear = long("freq_mhz,az,el,gain", |az, el, f| format!("{f},{az},{el},{}", gain_db(az, el, f)));
        for (text, expected) in [
            (without_last_line(&blocks()), "line 7: 100 MHz has 3 azimuths"),
            (without_last_line(&linear), "do not fill"),
            (linear, "gain_db"),
        ] {
            let message = read_bytes("a.txt", text.as_bytes()).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }
}
