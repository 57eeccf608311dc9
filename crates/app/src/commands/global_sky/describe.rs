//! What `spinflip info` says of spectra, templates, sky maps, beams and arrays.

use std::path::Path;

use serde_json::json;
use spinflip_formats::fits::{self, FitsFile};
use spinflip_formats::spectra::{self, Content};
use spinflip_formats::table::Table;
use spinflip_formats::{feko, has_ending, hdf5, healpix, npy};
use spinflip_radio::sky_map::{PixelOrder, SkyFrame};
use spinflip_radio::spectra::{Grid, Spectra, Template};

use crate::Result;
use crate::commands::info::Description;

/// What `spinflip info` says of a file, if it is of one of these kinds.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    if fits::is_fits(path) || has_ending(path, &[".fits.gz"]) {
        sky_map(path)
    } else if has_ending(path, &[".npy"]) {
        array(path).map(Some)
    } else if hdf5::is_hdf5(path) {
        Ok(None)
    } else {
        Table::read(path).map_or(Ok(None), |table| text(&table))
    }
}

fn sky_map(path: &Path) -> Result<Option<Description>> {
    let file = FitsFile::open(path)?;
    if !healpix::is_healpix(&file) {
        return Ok(None);
    }
    let states_frame = file.first_table()?.header().text("COORDSYS").is_some_and(|frame| !frame.is_empty());
    let healpix::HealpixFile { map, freq_mhz } = healpix::read(path, Some(SkyFrame::Galactic))?;
    let values = map.values();
    let description = Description::new("sky-map")
        .with("nside", map.nside())
        .with("pixels", values.len())
        .with("ordering", if map.order() == PixelOrder::Ring { "ring" } else { "nested" })
        .with("frame", if states_frame { json!(map.frame()) } else { json!("not stated") })
        .with("freq_mhz", freq_mhz)
        .with("mean", values.iter().sum::<f64>() / values.len() as f64)
        .with("range", range(values.iter().copied()));
    Ok(Some(description))
}

/// Nothing in an array says what it is meant to be, so one that is not spectra is no fault.
fn array(path: &Path) -> Result<Description> {
    let shape = npy::shape(path)?;
    let plain = Description::new("array").with("shape", &shape);
    Ok(match (shape.len() <= 2).then(|| spectra::read_spectra(path)) {
        Some(Ok(spectra)) => of_spectra(&spectra).with("rows", shape.first()),
        Some(Err(error)) => plain.with("not_spectra_because", error.to_string()),
        None => plain,
    })
}

fn text(table: &Table) -> Result<Option<Description>> {
    let description = if feko::holds_beam(table) {
        let beam = feko::from_table(table)?;
        let freq_mhz = beam.freq_mhz();
        Description::new("beam").with("channels", freq_mhz.len()).with("freq_mhz", range(freq_mhz.iter().copied()))
    } else {
        match spectra::from_table(table)? {
            Some(Content::Spectra(spectra)) => of_spectra(&spectra),
            Some(Content::Template(template)) => of_template(&template),
            None => return Ok(None),
        }
    };
    Ok(Some(description.with("rows", table.row_count())))
}

fn of_spectra(spectra: &Spectra) -> Description {
    let cells = || spectra.temperature_k().into_iter().zip(spectra.weights()).filter(|(_, weight)| **weight > 0.0);
    of_grid("spectra", spectra.grid())
        .with("flagged_cells", spectra.flagged_cells())
        .with("temperature_k", range(cells().map(|(&value, _)| value)))
        .with("weight", range(cells().map(|(_, &weight)| weight)))
}

fn of_template(template: &Template) -> Description {
    of_grid("template", template.grid())
        .with("regions", template.regions())
        .with("reference_mhz", template.reference_mhz())
        .with("temperature_k", range(template.total_k().into_iter()))
}

fn of_grid(kind: &str, grid: &Grid) -> Description {
    let ((times, channels), axis) = (grid.shape(), grid.times());
    let description = Description::new(kind)
        .with("times", times)
        .with("channels", channels)
        .with("cells", times * channels)
        .with("freq_mhz", range(grid.freq_mhz().iter().copied()));
    if times == 1 {
        return description;
    }
    description
        .with("first_time", axis.kind().describe(axis.values()[0]))
        .with("span_min", axis.span_min())
        .with("nights", axis.nights().len())
}

/// The lowest and the highest value.
fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}
