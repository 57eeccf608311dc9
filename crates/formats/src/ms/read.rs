//! Reading a Measurement Set of one field and one spectral window.

use std::ops::Range;
use std::path::Path;

use num_complex::Complex32;
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, Origin, Station};
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header, Row};

use super::table::Table;
use super::{DAY_S, UT1_KEYWORD};
use crate::FormatError;
use crate::visibility::{Correlation, Hand, Opened, Source, StokesI, common_diameter_m, common_width_hz};

/// In the order of casacore's codes, which start at 1.
const CORRELATIONS: [Correlation; 12] = {
    use Correlation::*;
    [I, Q, U, V, RR, RL, LR, LL, XX, XY, YX, YY]
};
const ROWS_AT_ONCE: usize = 1 << 16;
/// The ANTENNA table may be padded to the highest station number, so it may be longer than a layout.
const MAX_ANTENNA_ROWS: usize = 1 << 16;

pub(crate) fn open(path: &Path) -> Result<Opened, FormatError> {
    path.metadata().map_err(|error| FormatError::read(path, error))?;
    if !path.is_dir() {
        return Err(FormatError::invalid(path, "a Measurement Set is a folder; unpack this file if it is an archive"));
    }
    let main = Table::open(path)?;
    if main.rows() == 0 {
        return Err(FormatError::invalid(path, "has no rows"));
    }
    // Birli labels its times UT1, which is within a second of UTC.
    if let Some(scale) = main.frame("TIME", 0)?.filter(|scale| !matches!(scale.as_str(), "UTC" | "UT1")) {
        return Err(main.error("TIME", format!("is in {scale}, not UTC")));
    }
    let (fields, setups) = (main.subtable("FIELD")?, main.subtable("DATA_DESCRIPTION")?);
    let field = sole_index(&main, "FIELD_ID", &fields, "field")?;
    let setup = sole_index(&main, "DATA_DESC_ID", &setups, "spectral window")?;
    let correlations = correlations(&main.subtable("POLARIZATION")?, setups.index("POLARIZATION_ID", setup)?)?;
    let (windows, window) = (main.subtable("SPECTRAL_WINDOW")?, setups.index("SPECTRAL_WINDOW_ID", setup)?);
    let freq_hz: Vec<f64> = windows.cell("CHAN_FREQ", window)?;
    let widths_hz: Vec<f64> = windows.cell("CHAN_WIDTH", window)?;
    let (layout, stations) = layout(&main)?;

    let corrected = main.has("CORRECTED_DATA");
    let data_column = if corrected { "CORRECTED_DATA" } else { "DATA" };
    let header = Header {
        layout,
        object: fields.cell("NAME", field)?,
        phase_centre: Some(phase_centre(&fields, field)?),
        freq_hz,
        channel_width_hz: common_width_hz(&widths_hz).map_err(|cause| windows.error("CHAN_WIDTH", cause))?,
        calibrated: main.unit(data_column).map_or(corrected, |unit| unit.eq_ignore_ascii_case("Jy")),
        ut1_minus_utc_s: main.keyword(UT1_KEYWORD).unwrap_or(0.0),
    };
    // The column is often declared and never filled. The library gives such a cell as empty, or as one zero.
    let channel_weights =
        main.has("WEIGHT_SPECTRUM") && !matches!(main.cell::<Vec<f32>>("WEIGHT_SPECTRUM", 0)?[..], [] | [0.0]);
    let convention: Option<String> = main.keyword("pyuvdata_polconv");
    let (rows, stokes) = (main.rows(), StokesI::new(path, &correlations)?.with_convention(convention.as_deref()));
    let shape = [header.freq_hz.len(), correlations.len()];
    let source = Box::new(Reader { main, data_column, channel_weights, shape, stations, stokes });
    Ok(Opened { header, rows, correlations, source })
}

/// The one row of `target` that every row of the main table refers to.
fn sole_index(main: &Table, column: &str, target: &Table, what: &str) -> Result<usize, FormatError> {
    let first = main.index(column, 0)?;
    if target.rows() > 1 {
        for start in (0..main.rows()).step_by(ROWS_AT_ONCE) {
            let indices: Vec<i32> = main.column(column, start..main.rows().min(start + ROWS_AT_ONCE))?;
            if let Some(other) = indices.iter().find(|&&index| index != first as i32) {
                return Err(main.error(column, format!("holds both {first} and {other}; split out one {what}")));
            }
        }
    }
    Ok(first)
}

fn correlations(table: &Table, row: usize) -> Result<Vec<Correlation>, FormatError> {
    let named = |code: i32| {
        let known = (1..).zip(CORRELATIONS).find_map(|(listed, name)| (listed == code).then_some(name));
        known.ok_or_else(|| table.error("CORR_TYPE", format!("{code} is not a Stokes, linear or circular product")))
    };
    table.cell::<Vec<i32>>("CORR_TYPE", row)?.into_iter().map(named).collect()
}

fn phase_centre(fields: &Table, field: usize) -> Result<RaDec, FormatError> {
    if let Some(frame) = fields.frame("PHASE_DIR", field)?.filter(|frame| !matches!(frame.as_str(), "J2000" | "ICRS")) {
        return Err(fields.error("PHASE_DIR", format!("is in the frame {frame}; phase the data to J2000 or ICRS")));
    }
    match fields.cell::<Vec<f64>>("PHASE_DIR", field)?[..] {
        [ra_rad, dec_rad, ref motion @ ..] if ra_rad.is_finite() && dec_rad.is_finite() && is_zero(motion) => {
            Ok(RaDec { ra_rad, dec_rad })
        }
        _ => Err(fields.error("PHASE_DIR", "is not one fixed direction")),
    }
}

/// The layout, and the station of each row of ANTENNA. Rows at the Earth's centre are padding, and have none.
fn layout(main: &Table) -> Result<(Layout, Vec<Option<usize>>), FormatError> {
    let (antennas, observations) = (main.subtable("ANTENNA")?, main.subtable("OBSERVATION")?);
    let all = 0..antennas.rows();
    if all.len() > MAX_ANTENNA_ROWS {
        return Err(antennas.error("POSITION", format!("has {} rows; the limit is {MAX_ANTENNA_ROWS}", all.len())));
    }
    let positions_m: Vec<Vec<f64>> = antennas.arrays("POSITION", all.clone(), 3)?;
    let names: Vec<String> = antennas.column("NAME", all.clone())?;
    let diameters_m: Vec<f64> = antennas.column("DISH_DIAMETER", all.clone())?;
    let real: Vec<usize> = all.clone().filter(|&row| !is_zero(&positions_m[row])).collect();

    // pyuvdata and OSKAR each add a column for the array's centre.
    let stated = ["TELESCOPE_LOCATION", "ARRAY_CENTER"]
        .into_iter()
        .find_map(|column| Origin::from_ecef(observations.cell::<Vec<f64>>(column, 0).ok()?.try_into().ok()?).ok());
    let mean_m = [0, 1, 2].map(|axis| real.iter().map(|&row| positions_m[row][axis]).sum::<f64>() / real.len() as f64);
    let origin = stated.map_or_else(|| Origin::from_ecef(mean_m), Ok);
    let origin = origin.map_err(|error| antennas.error("POSITION", error))?;

    let centre_m = origin.ecef_m();
    let stations = real.iter().map(|&row| {
        let enu_m = origin.ecef_offset_to_enu([0, 1, 2].map(|axis| positions_m[row][axis] - centre_m[axis]));
        let numbered = Station::numbered(row, enu_m);
        if names[row].is_empty() { numbered } else { Station { name: names[row].clone(), ..numbered } }
    });
    let layout = Layout {
        name: if observations.rows() > 0 { observations.cell("TELESCOPE_NAME", 0)? } else { String::new() },
        origin,
        stations: stations.collect(),
        diameter_m: common_diameter_m(&real.iter().map(|&row| diameters_m[row]).collect::<Vec<_>>()),
        elements_m: Vec::new(),
    };
    Ok((layout, all.map(|row| real.binary_search(&row).ok()).collect()))
}

fn is_zero(values: &[f64]) -> bool {
    values.iter().all(|&value| value == 0.0)
}

struct Reader {
    main: Table,
    data_column: &'static str,
    channel_weights: bool,
    /// The channels and correlations of a row.
    shape: [usize; 2],
    stations: Vec<Option<usize>>,
    stokes: StokesI,
}

impl Reader {
    fn stations(&self, column: &str, rows: Range<usize>) -> Result<Vec<usize>, FormatError> {
        let station = |(row, antenna): (usize, i32)| {
            let known = usize::try_from(antenna).ok().and_then(|antenna| *self.stations.get(antenna)?);
            known.ok_or_else(|| self.main.error(column, format!("row {row} has antenna {antenna}, with no position")))
        };
        rows.clone().zip(self.main.column(column, rows)?).map(station).collect()
    }

    fn rows(&self, rows: Range<usize>) -> Result<Vec<Row>, FormatError> {
        let (first, second) = (self.stations("ANTENNA1", rows.clone())?, self.stations("ANTENNA2", rows.clone())?);
        let times_s: Vec<f64> = self.main.column("TIME", rows.clone())?;
        let intervals_s: Vec<f64> = self.main.column("INTERVAL", rows.clone())?;
        let uvw_m: Vec<Vec<f64>> = self.main.arrays("UVW", rows.clone(), 3)?;
        let row = |(i, row): (usize, usize)| {
            Ok(Row {
                time: Utc::from_mjd(times_s[i] / DAY_S)
                    .map_err(|error| self.main.error("TIME", format!("row {row}: {error}")))?,
                integration_s: intervals_s[i],
                stations: [first[i], second[i]],
                uvw_m: [0, 1, 2].map(|axis| uvw_m[i][axis]),
            })
        };
        rows.enumerate().map(row).collect()
    }
}

impl Source for Reader {
    fn read(&mut self, rows: Range<usize>) -> Result<Block, FormatError> {
        let (main, [channels, correlations]) = (&self.main, self.shape);
        let samples = channels * correlations;
        let values: Vec<Vec<(f32, f32)>> = main.arrays(self.data_column, rows.clone(), samples)?;
        let flags: Vec<Vec<bool>> = main.arrays("FLAG", rows.clone(), samples)?;
        let row_flags: Vec<bool> = main.column("FLAG_ROW", rows.clone())?;
        let (weights, weight_stride): (Vec<Vec<f32>>, _) = if self.channel_weights {
            (main.arrays("WEIGHT_SPECTRUM", rows.clone(), samples)?, correlations)
        } else {
            (main.arrays("WEIGHT", rows.clone(), correlations)?, 0)
        };
        let hand = |&correlation: &usize| {
            let mut hand = Hand::with_capacity(rows.len() * channels);
            for (((values, flags), weights), &row_flag) in values.iter().zip(&flags).zip(&weights).zip(&row_flags) {
                let cells = values.chunks_exact(correlations).map(|cell| cell[correlation]);
                hand.values.extend(cells.map(|(re, im)| Complex32::new(re, im)));
                hand.weights.extend((0..channels).map(|channel| {
                    let flagged = row_flag | flags[channel * correlations + correlation];
                    if flagged { 0.0 } else { weights[channel * weight_stride + correlation] }
                }));
            }
            hand
        };
        Ok(self.stokes.block(self.rows(rows.clone())?, self.stokes.hands().iter().map(hand).collect()))
    }
}
