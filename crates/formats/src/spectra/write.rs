//! Writers whose files read back exactly.

use std::path::Path;

use ndarray::Array2;
use spinflip_radio::spectra::{DEFAULT_REFERENCE_MHZ, Grid, Spectra, Template, TimeKind};

use crate::table::{Cell, TableWriter};
use crate::{FormatError, npy};

/// How spectra are laid out in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// CSV with one row for each cell, and a `weight` column unless every weight is 1.
    Long,
    /// CSV with one row for each time, and flagged cells empty. It cannot hold other weights than 0 and 1.
    Wide,
    /// The columns `time_min, freq_mhz, temperature_k, weight` as a `.npy` array. Times become minutes.
    Npy,
}

/// Writes spectra as a long CSV table.
pub fn write_spectra(path: &Path, spectra: &Spectra) -> Result<(), FormatError> {
    write_spectra_as(path, spectra, Layout::Long)
}

/// Writes spectra in a layout.
pub fn write_spectra_as(path: &Path, spectra: &Spectra, layout: Layout) -> Result<(), FormatError> {
    let (times, freq_mhz) = (spectra.times().values(), spectra.freq_mhz());
    let (values, weights) = (spectra.temperature_k(), spectra.weights());
    let cell = |t: usize, c: usize| if weights[[t, c]] > 0.0 { values[[t, c]] } else { f64::NAN };
    match layout {
        Layout::Long => {
            let width = if weights.iter().all(|&weight| weight == 1.0) { 3 } else { 4 };
            let header = [time_heading(spectra.grid()), "freq_mhz", "temperature_k", "weight"];
            let mut table = TableWriter::new(header.into_iter().take(width));
            for ((t, c), &weight) in weights.indexed_iter() {
                table.row([times[t], freq_mhz[c], values[[t, c]], weight].into_iter().take(width));
            }
            save(path, table)
        }
        Layout::Wide => {
            if weights.iter().any(|&weight| weight != 0.0 && weight != 1.0) {
                return Err(FormatError::invalid(path, "a wide table cannot hold these weights; write a long one"));
            }
            let channels = freq_mhz.iter().map(|&freq| Cell::from(freq));
            let mut table = TableWriter::new([Cell::from(time_heading(spectra.grid()))].into_iter().chain(channels));
            for (t, &time) in times.iter().enumerate() {
                table.row([time].into_iter().chain((0..freq_mhz.len()).map(|c| cell(t, c))));
            }
            save(path, table)
        }
        Layout::Npy => {
            let minutes = spectra.times().minutes();
            let rows =
                weights.indexed_iter().map(|((t, c), &weight)| [minutes[t], freq_mhz[c], values[[t, c]], weight]);
            npy::write(path, &Array2::from(rows.collect::<Vec<_>>()))
        }
    }
}

/// Writes a template as a long CSV table. The columns `region`, `map_index` and `reference_mhz` appear when needed.
pub fn write_template(path: &Path, template: &Template) -> Result<(), FormatError> {
    let (grid, indices) = (template.grid(), template.map_indices());
    let columns = [
        (time_heading(grid), true),
        ("freq_mhz", true),
        ("temperature_k", true),
        ("region", template.regions() > 1),
        ("map_index", indices.is_some()),
        ("reference_mhz", template.reference_mhz() != DEFAULT_REFERENCE_MHZ),
    ];
    let mut table = TableWriter::new(columns.iter().filter(|(_, needed)| *needed).map(|&(name, _)| name));
    for ((region, t, c), &value) in template.regions_k().indexed_iter() {
        let index = indices.map_or(f64::NAN, |indices| indices[region]);
        let row =
            [grid.times().values()[t], grid.freq_mhz()[c], value, (region + 1) as f64, index, template.reference_mhz()];
        table.row(row.into_iter().zip(&columns).filter(|(_, (_, needed))| *needed).map(|(value, _)| value));
    }
    save(path, table)
}

fn time_heading(grid: &Grid) -> &'static str {
    match grid.times().kind() {
        TimeKind::Minutes => "time_min",
        TimeKind::Lst => "lst_h",
        TimeKind::Mjd => "mjd",
    }
}

fn save(path: &Path, table: TableWriter) -> Result<(), FormatError> {
    std::fs::write(path, table.into_bytes()).map_err(|error| FormatError::write(path, error))
}
