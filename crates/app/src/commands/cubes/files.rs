//! Reading cubes with their beam, and writing them into a run folder.

use std::path::Path;

use spinflip_formats::cube::read_cube;
use spinflip_formats::image::{read_beam, write_images};
use spinflip_pspec::combine::check_same_field;
use spinflip_pspec::images::to_images;
use spinflip_pspec::{PspecError, Settings};
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::{Cube, CubeError, Grid};

use super::in_file;
use crate::run::Report;
use crate::terminal::significant;
use crate::{Error, Result};

/// The half plane of a cube, whose metadata hold the beam to correct for.
pub fn load_cube(path: &Path, settings: &Settings, report: &mut Report) -> Result<Cube> {
    Ok(load_cubes(&[path], settings, report)?.remove(0))
}

/// The same for cubes that must share a grid, such as data and noise. One that records no beam takes the others'.
pub fn load_cubes(paths: &[impl AsRef<Path>], settings: &Settings, report: &mut Report) -> Result<Vec<Cube>> {
    let mut cubes = read_one_grid(paths)?;
    let Some(first) = paths.first().map(AsRef::as_ref) else { return Ok(cubes) };
    if settle_beam(&mut cubes, settings, report).map_err(|error| Error::bad_file(first, error))?.is_none() {
        return Err(Error::bad_file(first, PspecError::NoBeam));
    }
    warn_of_holes(first, &cubes, report)?;
    Ok(cubes)
}

/// Warns of what a selection of these half planes leaves out for lack of data.
pub(super) fn warn_of_holes(path: &Path, cubes: &[Cube], report: &mut Report) -> Result<()> {
    let (channels, cells) = spinflip_pspec::unmeasured(cubes).map_err(in_file(path))?;
    if channels + cells > 0 {
        report.warn(format!(
            "{}: {channels} channels and {cells} pairs of cells are left out, since they lack weight or data",
            path.display()
        ));
    }
    Ok(())
}

pub(super) fn read_half_plane(path: &Path) -> Result<Cube> {
    read_cube(path)?.half_plane().map_err(in_file(path))
}

/// The half planes of cubes of one field, whose flags may differ.
pub(super) fn read_one_field(paths: &[impl AsRef<Path>]) -> Result<Vec<Cube>> {
    read_matching(paths, check_same_field)
}

/// The half planes of cubes that have the same channels and cells.
pub(super) fn read_one_grid(paths: &[impl AsRef<Path>]) -> Result<Vec<Cube>> {
    read_matching(paths, |first, other| first.grid().check_same(other.grid()).and(check_same_field(first, other)))
}

fn read_matching(
    paths: &[impl AsRef<Path>],
    check: impl Fn(&Cube, &Cube) -> Result<(), CubeError>,
) -> Result<Vec<Cube>> {
    let mut cubes: Vec<Cube> = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let cube = read_half_plane(path)?;
        for (earlier_path, earlier) in paths.iter().zip(&cubes) {
            let names = || format!("{} and {}", earlier_path.as_ref().display(), path.display());
            check(earlier, &cube).map_err(|error| Error::bad_input(format!("{}: {error}", names())))?;
        }
        cubes.push(cube);
    }
    Ok(cubes)
}

/// Records in all the cubes the beam that the settings name, or else one that any of them records, and returns it.
pub(super) fn settle_beam(cubes: &mut [Cube], settings: &Settings, report: &mut Report) -> Result<Option<Beam>> {
    let recorded = cubes.iter().find_map(|cube| cube.metadata.beam.clone());
    let named = match settings.beam_file() {
        Some(path) => Some(read_beam(path)?),
        None => settings.named_beam()?,
    };
    if let Some((named, recorded)) = named.as_ref().zip(recorded.as_ref()).filter(|(a, b)| a != b) {
        if *recorded == Beam::None {
            return Err(PspecError::BeamTwice(named.to_string()).into());
        }
        report.warn(format!("the beam `{named}` is used in place of `{recorded}`, which the cube records"));
    }
    let beam = named.or(recorded);
    cubes.iter_mut().for_each(|cube| cube.metadata.beam.clone_from(&beam));
    Ok(beam)
}

/// Writes `NAME.h5`, and if asked `NAME.fits`, which holds its images in kelvin.
pub fn write_cube(report: &Report, name: &str, cube: &Cube, with_fits: bool) -> Result<()> {
    spinflip_formats::cube::write_cube(&report.path(&format!("{name}.h5"))?, cube)?;
    if with_fits {
        write_images(&report.path(&format!("{name}.fits"))?, &to_images(cube)?)?;
    }
    Ok(())
}

/// Says what a half plane covers, and sets the keys that `info` gives for its file.
pub fn report_grid(grid: &Grid, report: &mut Report) {
    let ([low_mhz, high_mhz], [shortest, longest]) = (band_mhz(grid), grid.baseline_range());
    let (channels, cells) = grid.shape();
    let (missing, field_deg) = (grid.slot_count() - channels, grid.field().width_rad().to_degrees());
    report.say(format!(
        "{channels} channels over {low_mhz:.3}-{high_mhz:.3} MHz, with {missing} missing; {cells} pairs of uv cells \
         at {shortest:.0}-{longest:.0} wavelengths; a field of {field_deg:.2}°."
    ));
    report.set("channels", channels);
    report.set("missing_channels", missing);
    report.set("cells", 2 * cells);
    report.set("freq_range_mhz", [low_mhz, high_mhz]);
    report.set("baseline_range", [shortest, longest]);
    report.set("field_deg", field_deg);
}

/// The centres of the first and the last channel.
pub fn band_mhz(grid: &Grid) -> [f64; 2] {
    [0, grid.channel_count() - 1].map(|channel| grid.freq_hz()[channel] / 1e6)
}

/// Reports the SEFD that the noise implies, where the cube records enough to tell.
pub fn report_sefd(sefd_jy: Option<f64>, source: &str, report: &mut Report) {
    report.set("sefd_jy", sefd_jy);
    if let Some(sefd_jy) = sefd_jy {
        report.say(format!("The SEFD from {source} is {} Jy.", significant(sefd_jy, 3)));
    }
}
