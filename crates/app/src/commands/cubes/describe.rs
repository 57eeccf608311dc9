//! What `spinflip info` says of cubes, images and masks.

use std::path::Path;

use spinflip_formats::cube::read_cube;
use spinflip_formats::fits::is_fits;
use spinflip_formats::has_ending;
use spinflip_formats::hdf5::is_hdf5;
use spinflip_formats::image::{ImageFile, read_restored};

use super::files::band_mhz;
use super::flag::read_mask;
use crate::Result;
use crate::commands::info::Description;

/// What `spinflip info` says of a file, if it is of one of these commands' kinds.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    if is_hdf5(path) || has_ending(path, &[".h5", ".hdf5"]) {
        cube(path).map(Some)
    } else if is_fits(path) || has_ending(path, &[".fits", ".fits.gz", ".fz"]) {
        images(path).or_else(|error| any_image(path).ok_or(error)).map(Some)
    } else {
        let mask = has_ending(path, &[".json"]).then(|| read_mask(path).ok()).flatten();
        Ok(mask.map(|mask| {
            Description::new("mask").with("channels", mask.channels.len()).with("cells", 2 * mask.cells.len())
        }))
    }
}

fn cube(path: &Path) -> Result<Description> {
    let cube = read_cube(path)?;
    let (grid, metadata) = (cube.grid(), &cube.metadata);
    let window = metadata.window.as_ref().map(ToString::to_string);
    Ok(Description::new("cube")
        .with("channels", grid.channel_count())
        .with("missing_channels", grid.slot_count() - grid.channel_count())
        .with("cells", grid.cell_count())
        .with("freq_range_mhz", band_mhz(grid))
        .with("channel_width_khz", grid.channel_width_hz() / 1e3)
        .with("baseline_range", grid.baseline_range())
        .with("field_deg", grid.field().width_rad().to_degrees())
        .with("pixels", grid.field().pixels)
        .with("ra_deg", metadata.ra_deg)
        .with("dec_deg", metadata.dec_deg)
        .with("has_weights", cube.weights().is_some())
        .with("beam", metadata.beam.as_ref().map_or("not recorded".into(), ToString::to_string))
        .with("image_window", window)
        .with("integration_s", metadata.integration_s)
        .with("total_time_s", metadata.total_time_s))
}

/// An image that `sources` reads though `cube` does not, such as one that is rotated or has no frequency axis.
fn any_image(path: &Path) -> Option<Description> {
    const MOST_PIXELS: usize = 1 << 28;
    let (_, planes) = read_restored(path, MOST_PIXELS).ok()?;
    let (rows, columns) = planes.first()?.pixels.dim();
    Some(Description::new("image").with("channels", planes.len()).with("shape", [columns, rows]))
}

fn images(path: &Path) -> Result<Description> {
    let file = ImageFile::open(path)?;
    let (first, freq_hz) = (file.read(0)?, file.freq_hz());
    Ok(Description::new("image")
        .with("channels", freq_hz.len())
        .with("freq_range_mhz", [freq_hz[0] / 1e6, freq_hz[freq_hz.len() - 1] / 1e6])
        .with("channel_width_khz", first.channel_width_hz / 1e3)
        .with("field_deg", first.field().width_rad().to_degrees())
        .with("pixels", first.field().pixels)
        .with("ra_deg", first.ra_deg)
        .with("dec_deg", first.dec_deg)
        .with("unit", first.unit.to_string())
        .with("visibilities", first.visibility_count))
}
