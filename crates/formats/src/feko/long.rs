//! A beam as a table with one row for each frequency and direction.

use ndarray::Array3;
use spinflip_radio::antenna::TabulatedBeam;

use super::power_from_db;
use crate::FormatError;
use crate::table::Table;

const FREQUENCY: &[&str] = &["freq_mhz", "frequency_mhz", "freq", "frequency"];
const THETA: &[&str] = &["theta_deg", "theta", "zenith_angle_deg", "za_deg"];
const ELEVATION: &[&str] = &["elevation_deg", "el_deg", "elevation", "el", "alt_deg", "altitude"];
const GAIN_DB: &[&str] = &["gain_db", "gain_dbi", "directivity_db", "directivity_dbi", "power_db"];
const GAIN: &[&str] = &["gain", "directivity", "power", "gain_db"];

pub(super) fn has_its_columns(table: &Table) -> bool {
    let has = |names| !matches!(table.find(names), Ok(None));
    has(FREQUENCY) && (has(THETA) || has(ELEVATION)) && (has(GAIN_DB) || has(GAIN))
}

pub(super) fn read(table: &Table) -> Result<TabulatedBeam, FormatError> {
    let freq_mhz = table.numbers(table.require(FREQUENCY)?)?;
    let azimuth_deg = match (table.find(&["azimuth_deg", "az_deg", "azimuth", "az"])?, table.find(&["phi_deg", "phi"])?)
    {
        (Some(column), _) => table.numbers(column)?,
        (None, Some(column)) => {
            let phi_deg = table.numbers(column)?;
            let last = phi_deg.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            // A table may list both ends of the circle, which must stay distinct rows.
            let closes = phi_deg.contains(&(last - 360.0));
            phi_deg.iter().map(|phi| if closes { 360.0 - phi } else { (360.0 - phi).rem_euclid(360.0) }).collect()
        }
        (None, None) => vec![0.0; table.row_count()],
    };
    let elevation_deg = match table.find(THETA)? {
        Some(column) => table.numbers(column)?.iter().map(|theta| 90.0 - theta).collect(),
        None => table.numbers(table.require(ELEVATION)?)?,
    };
    let in_db = table.find(GAIN_DB)?;
    let column = in_db.map_or_else(|| table.require(GAIN), Ok)?;

    let coordinates = [azimuth_deg, elevation_deg, freq_mhz];
    let axes = coordinates.clone().map(|mut axis| {
        axis.sort_unstable_by(f64::total_cmp);
        axis.dedup();
        axis
    });
    let shape = axes.each_ref().map(Vec::len);
    if shape.iter().fold(1_usize, |size, &length| size.saturating_mul(length)) > table.row_count() {
        let ([azimuths, elevations, frequencies], rows) = (shape, table.row_count());
        let cause = format!(
            "{rows} rows do not fill {azimuths} azimuths × {elevations} elevations × {frequencies} frequencies"
        );
        return Err(FormatError::invalid(table.path(), cause));
    }
    let position = |axis: usize, row: usize| axes[axis].partition_point(|&value| value < coordinates[axis][row]);
    let mut gain = Array3::from_elem(shape, f32::NAN);
    for row in 0..table.row_count() {
        let cell: [usize; 3] = std::array::from_fn(|axis| position(axis, row));
        let value = table.number(row, column)?;
        if !gain[cell].is_nan() {
            return Err(table.error(row, column, "an earlier row has the same frequency and direction"));
        } else if in_db.is_none() && value < 0.0 {
            return Err(table.error(row, column, "a linear gain cannot be negative; head decibels `gain_db`"));
        }
        gain[cell] = if in_db.is_some() { power_from_db(value) } else { value as f32 };
    }
    let [azimuth_deg, elevation_deg, freq_mhz] = axes;
    TabulatedBeam::new(azimuth_deg, elevation_deg, freq_mhz, gain).map_err(|e| FormatError::invalid(table.path(), e))
}
