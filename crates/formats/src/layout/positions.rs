//! A table with a row for each station.

use std::collections::HashSet;
use std::path::Path;

use spinflip_radio::coords::Site;
use spinflip_radio::layout::{Layout, Origin};

use crate::FormatError;
use crate::quantity::{ANGLE, Found, Headings, Units, check_header};
use crate::table::{Table, shorten};

const LENGTH: Units = &[("m", 1.0), ("metres", 1.0), ("meters", 1.0), ("km", 1e3)];
const NAMES: &[&str] = &["name", "label", "station_name", "antenna_name", "ant_name", "station", "antenna", "tile"];
const ROTATIONS: &[&str] = &["rotation", "rotation_angle", "station_rotation", "rot"];
const HEIGHTS: &[&str] = &["hae", "height", "altitude", "alt", "elevation", "h"];
/// An array smaller than this was given in degrees or kilometres.
const SMALLEST_ARRAY_M: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Local,
    EarthCentred,
    Geodetic,
    /// Local or Earth-centred, as the size of the numbers shows.
    Cartesian,
}

/// The headings of each frame's axes. A table with several frames is read in the first.
const FRAMES: [(Frame, [&[&str]; 3]); 4] = [
    (
        Frame::EarthCentred,
        [&["ecef_x", "x_ecef", "itrf_x"], &["ecef_y", "y_ecef", "itrf_y"], &["ecef_z", "z_ecef", "itrf_z"]],
    ),
    (Frame::Geodetic, [&["longitude", "lon", "long"], &["latitude", "lat"], HEIGHTS]),
    (Frame::Local, [&["east", "e"], &["north", "n"], &["up", "u", "height", "altitude", "elevation", "h", "z"]]),
    (Frame::Cartesian, [&["x"], &["y"], &["z"]]),
];

/// The columns of a position. Without a third, it is 0.
pub(super) struct Axes([Option<Found>; 3]);

impl Axes {
    pub fn from_column(table: &Table, first: usize) -> Self {
        let axis = |column| (column < table.column_count().max(first + 2)).then_some(Found { column, scale: None });
        Self([first, first + 1, first + 2].map(axis))
    }

    pub fn read(&self, table: &Table, row: usize) -> Result<[f64; 3], FormatError> {
        let [x, y, z] = self.0.map(|axis| value(table, row, axis));
        Ok([x?, y?, z?])
    }
}

fn value(table: &Table, row: usize, found: Option<Found>) -> Result<f64, FormatError> {
    found.map_or(Ok(0.0), |found| Ok(table.number(row, found.column)? * found.scale.unwrap_or(1.0)))
}

fn named_axes(headings: Headings<'_>) -> Result<Option<(Frame, Axes)>, FormatError> {
    for (frame, [x, y, z]) in FRAMES {
        let units = if frame == Frame::Geodetic { ANGLE } else { LENGTH };
        if let (x @ Some(_), y @ Some(_)) = (headings.find(x, units)?, headings.find(y, units)?) {
            return Ok(Some((frame, Axes([x, y, headings.find(z, LENGTH)?]))));
        }
    }
    Ok(None)
}

/// Many other tables have x and y, or longitude and latitude, so those count only beside the stations' names.
pub(super) fn names_stations(table: &Table) -> bool {
    let headings = Headings::of(table);
    match named_axes(headings) {
        Ok(Some((Frame::Local | Frame::EarthCentred, _))) => true,
        Ok(Some(_)) => matches!(headings.find(NAMES, &[]), Ok(Some(_))),
        _ => false,
    }
}

/// Whether a table without headings starts each row with a label or a running number.
fn starts_with_labels(table: &Table) -> bool {
    let numbers: Vec<_> = (0..table.row_count()).filter_map(|row| table.number(row, 0).ok()).collect();
    let counts = numbers.len() == table.row_count() && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    numbers.is_empty() || (counts && table.column_count() == 4)
}

/// The place at a longitude, a latitude and a height.
pub(super) fn geodetic([longitude_deg, latitude_deg, height_m]: [f64; 3]) -> Result<Origin, String> {
    let site = Site::new(latitude_deg, longitude_deg).map_err(|error| format!("{error}; the longitude comes first"))?;
    Ok(Origin { site, height_m })
}

/// Reads the stations. Without an `origin`, positions on the Earth are measured from their mean.
pub(super) fn read(path: &Path, origin: Option<Origin>) -> Result<Layout, FormatError> {
    let table = Table::read(path)?;
    check_header(&table)?;
    let headings = Headings::of(&table);
    let (frame, axes, labels) = match named_axes(headings)? {
        Some((frame, axes)) => (frame, axes, headings.find(NAMES, &[])?.map(|found| found.column)),
        None if table.header_line().is_some() => {
            return Err(headings.missing("columns `east` and `north`, `x`, `y` and `z`, or `longitude` and `latitude`"));
        }
        None => {
            let is_geodetic = path.file_name().is_some_and(|name| name.to_string_lossy().contains("wgs84"));
            let labelled = starts_with_labels(&table);
            let frame = if is_geodetic { Frame::Geodetic } else { Frame::Cartesian };
            (frame, Axes::from_column(&table, labelled.into()), labelled.then_some(0))
        }
    };
    let (origin, enu_m) = local_positions(&table, frame, &axes, origin)?;
    let mut layout = Layout::from_enu("", origin, enu_m);

    let (rotations, mut seen) = (headings.find(ROTATIONS, ANGLE)?, HashSet::new());
    for (row, station) in layout.stations.iter_mut().enumerate() {
        station.rotation_deg = value(&table, row, rotations)?;
        if let Some(column) = labels.filter(|&column| !table.text(row, column).is_empty()) {
            station.name = shorten(table.text(row, column));
            if !seen.insert(station.name.clone()) {
                return Err(table.error(row, column, format!("a station above is also called `{}`", station.name)));
            }
        }
    }
    let count = layout.stations.len();
    if count > 1 && (1..count).all(|other| layout.length_m([0, other]) < SMALLEST_ARRAY_M) {
        let cause =
            "the stations are all within 1 m; give metres, or headings such as `longitude,latitude` or `east_km`";
        return Err(FormatError::invalid(path, cause));
    }
    Ok(layout)
}

fn local_positions(
    table: &Table,
    frame: Frame,
    axes: &Axes,
    origin: Option<Origin>,
) -> Result<(Origin, Vec<[f64; 3]>), FormatError> {
    let mut places: Vec<_> = (0..table.row_count()).map(|row| axes.read(table, row)).collect::<Result<_, _>>()?;
    let is_on_surface = |&place: &[f64; 3]| Origin::from_ecef(place).is_ok();
    if frame == Frame::Local || (frame == Frame::Cartesian && !places.iter().any(is_on_surface)) {
        return Ok((origin.unwrap_or_else(Origin::ska_low), places));
    }
    let mut first = None;
    for (row, place) in places.iter_mut().enumerate() {
        let fault = |cause| FormatError::invalid_at(table.path(), format!("line {}", table.line(row)), cause);
        if frame == Frame::Geodetic {
            *place = geodetic(*place).map_err(fault)?.ecef_m();
        }
        first.get_or_insert(Origin::from_ecef(*place).map_err(|error| fault(error.to_string()))?);
    }
    let mean = std::array::from_fn(|axis| places.iter().map(|place| place[axis]).sum::<f64>() / places.len() as f64);
    // The mean of an array that spans a continent is far underground.
    let origin = origin.or(Origin::from_ecef(mean).ok()).or(first).expect("a table has a row");
    let centre = origin.ecef_m();
    let to_local = |place: &[f64; 3]| origin.ecef_offset_to_enu(std::array::from_fn(|axis| place[axis] - centre[axis]));
    Ok((origin, places.iter().map(to_local).collect()))
}
