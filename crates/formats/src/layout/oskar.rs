//! OSKAR's telescope model: the site, the stations, and a folder of antennas for each kind of station.

use std::path::{Path, PathBuf};

use spinflip_radio::layout::Layout;

use super::positions;
use crate::FormatError;
use crate::quantity::check_header;
use crate::table::Table;

const LAYOUT_FILES: [&str; 3] = ["layout.txt", "layout_ecef.txt", "layout_wgs84.txt"];
const MAX_ANTENNAS: usize = 1 << 16;

pub(super) fn layout_file(folder: &Path) -> Option<PathBuf> {
    LAYOUT_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

pub(super) fn read(folder: &Path) -> Result<Layout, FormatError> {
    let not_a_model = || FormatError::invalid(folder, format!("the folder has none of {}", LAYOUT_FILES.join(", ")));
    let file = layout_file(folder).ok_or_else(not_a_model)?;
    let site = folder.join("position.txt");
    let &[position] = &triples(&site)?[..] else {
        return Err(FormatError::invalid(&site, "expected one row: longitude, latitude and, optionally, height"));
    };
    let origin = positions::geodetic(position).map_err(|cause| FormatError::invalid(&site, cause))?;
    let mut layout = positions::read(&file, Some(origin))?;

    let kinds: Vec<_> = subfolders(folder)?.iter().map(|station| antennas(station)).collect::<Result<_, _>>()?;
    let (map, count) = (folder.join("station_type_map.txt"), layout.stations.len());
    layout.elements_m = if kinds.len() > 1 && map.is_file() { by_type(&map, &kinds)? } else { kinds };
    if ![0, 1, count].contains(&layout.elements_m.len()) {
        let cause = format!(
            "it has {count} stations but describes the antennas of {}; expected one station folder, one for each \
             station, or a station_type_map.txt with a row for each",
            layout.elements_m.len()
        );
        return Err(FormatError::invalid(folder, cause));
    }
    layout.diameter_m = layout.elements_m.first().map(|list| diameter_m(list)).filter(|&diameter| diameter >= 1.0);
    Ok(layout)
}

/// The diameter of the uniform disc with the antennas' rms radius, which has the same main lobe.
fn diameter_m(antennas: &[[f64; 3]]) -> f64 {
    let mean = |value: &dyn Fn(&[f64; 3]) -> f64| antennas.iter().map(value).sum::<f64>() / antennas.len() as f64;
    let variance = |axis: usize| mean(&|place| place[axis].powi(2)) - mean(&|place| place[axis]).powi(2);
    (8.0 * (variance(0) + variance(1))).sqrt()
}

fn by_type(map: &Path, kinds: &[Vec<[f64; 3]>]) -> Result<Vec<Vec<[f64; 3]>>, FormatError> {
    let table = Table::read(map)?;
    let of_row = |row| {
        let number = table.number(row, 0)?;
        let kind = kinds.get(number as usize).filter(|_| number >= 0.0 && number.fract() == 0.0);
        kind.cloned().ok_or_else(|| table.error(row, 0, format!("expected a type from 0 to {}", kinds.len() - 1)))
    };
    (0..table.row_count().min(spinflip_radio::layout::MAX_STATIONS + 1)).map(of_row).collect()
}

/// A station's antennas. If it has folders of its own, its layout places tiles and theirs place the antennas.
fn antennas(station: &Path) -> Result<Vec<[f64; 3]>, FormatError> {
    let centres = triples(&station.join("layout.txt"))?;
    let read_tile = |tile: &PathBuf| triples(&tile.join("layout.txt"));
    let mut tiles: Vec<_> = subfolders(station)?.iter().map(read_tile).collect::<Result<_, _>>()?;
    if tiles.is_empty() {
        tiles.push(vec![[0.0; 3]]);
    } else if ![1, centres.len()].contains(&tiles.len()) {
        let cause = format!("it has {} tiles but {} tile folders", centres.len(), tiles.len());
        return Err(FormatError::invalid(station, cause));
    }
    let places = centres.iter().zip(tiles.iter().cycle()).flat_map(|(centre, tile)| {
        tile.iter().map(move |offset| std::array::from_fn(|axis| centre[axis] + offset[axis]))
    });
    let places: Vec<_> = places.take(MAX_ANTENNAS + 1).collect();
    if places.len() > MAX_ANTENNAS {
        return Err(FormatError::invalid(station, format!("it is over the limit of {MAX_ANTENNAS} antennas")));
    }
    Ok(places)
}

/// The first two or three numbers of each row.
fn triples(path: &Path) -> Result<Vec<[f64; 3]>, FormatError> {
    let table = Table::read(path)?;
    check_header(&table)?;
    (0..table.row_count()).map(|row| positions::Axes::from_column(&table, 0).read(&table, row)).collect()
}

/// In alphabetical order, which is that of the rows they belong to.
fn subfolders(folder: &Path) -> Result<Vec<PathBuf>, FormatError> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut paths: Vec<_> = (entries.map_err(|error| FormatError::read(folder, error))?.iter())
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect();
    paths.sort();
    Ok(paths)
}
