//! `spinflip sources`: the catalogue of a restored image.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_formats::image::{Astrometry, read_beam, read_restored};
use spinflip_formats::table::TableWriter;
use spinflip_imaging::sources::{FinderSettings, Found, Map, Plane, PrimaryBeam, Projection, Wcs, find, image_rms};
use spinflip_radio::beam::Beam;
use spinflip_radio::coords::RaDec;
use spinflip_radio::source::Gaussian;

use crate::flags::{Common, set, set_list};
use crate::run::{Report, execute};
use crate::settings::{JobSettings, Template};
use crate::{Error, Result};

/// The jobs of this module.
pub const JOBS: &[Template] = &[Template::of::<SourcesJob>()];

/// The most pixels in all the images together: one of 23,170 a side.
const MAX_PIXELS: usize = 1 << 29;
/// How many sources the page lists.
const LISTED: usize = 10;

/// The flags of `spinflip sources`.
#[derive(Args, Debug)]
pub struct SourcesArgs {
    /// A restored image or cube in Jy/beam, or the images of several sub-bands, which give spectral indices
    #[arg(value_name = "IMAGE.fits")]
    images: Vec<PathBuf>,
    /// A source peaks above this many times the local rms [default: 5]
    #[arg(long, value_name = "N")]
    peak_sigma: Option<f64>,
    /// Its island reaches down to this many [default: 3]
    #[arg(long, value_name = "N")]
    island_sigma: Option<f64>,
    /// Fit every component as a point
    #[arg(long)]
    points_only: bool,
    /// The side of the noise map's boxes [default: 25 beams]
    #[arg(long, value_name = "N")]
    noise_box_pixels: Option<usize>,
    /// Divide fluxes by this primary beam: a name as for `pspec`, such as ska-low, or a FITS file [default: none]
    #[arg(long, value_name = "NAME|FILE")]
    beam: Option<PathBuf>,
    /// Leave out sources where the primary beam is lower [default: 0.1]
    #[arg(long, value_name = "GAIN")]
    beam_cut: Option<f64>,
    /// The restoring beam in arcsec, arcsec and degrees, in place of BMAJ, BMIN and BPA
    #[arg(long, value_name = "MAJOR,MINOR,ANGLE", value_parser = three_numbers)]
    restoring_beam: Option<[f64; 3]>,
    #[command(flatten)]
    common: Common,
}

fn three_numbers(text: &str) -> Result<[f64; 3], &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or("write three numbers with commas between them")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SourcesJob {
    images: Vec<PathBuf>,
    beam: Option<PathBuf>,
    beam_cut: f64,
    restoring_beam: Option<[f64; 3]>,
    finder: FinderSettings,
}

impl Default for SourcesJob {
    fn default() -> Self {
        Self { images: Vec::new(), beam: None, beam_cut: 0.1, restoring_beam: None, finder: FinderSettings::default() }
    }
}

impl JobSettings for SourcesJob {
    const JOB: &str = "sources";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../assets/settings/sources.toml").into()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.images.iter_mut().chain(self.beam.as_mut().filter(|beam| Beam::is_path(beam))).collect()
    }
}

impl SourcesArgs {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        let mut config = self.common.load::<SourcesJob>()?;
        let job = &mut config.settings;
        set_list(&mut job.images, self.images);
        set(&mut job.beam, self.beam);
        set(&mut job.beam_cut, self.beam_cut);
        set(&mut job.restoring_beam, self.restoring_beam);
        set(&mut job.finder.peak_sigma, self.peak_sigma);
        set(&mut job.finder.island_sigma, self.island_sigma);
        set(&mut job.finder.noise_box_pixels, self.noise_box_pixels);
        job.finder.points_only |= self.points_only;
        job.check()?;
        execute(&self.common, &config, |_, report| config.settings.catalogue(report))
    }
}

impl SourcesJob {
    fn check(&self) -> Result<()> {
        let is_beam = |[major, minor, angle]: [f64; 3]| minor > 0.0 && major >= minor && (major + angle).is_finite();
        if self.images.is_empty() {
            Err(Error::bad_input("give a restored image: spinflip sources IMAGE.fits"))
        } else if !(self.beam_cut > 0.0 && self.beam_cut <= 1.0) {
            Err(Error::bad_input(format!("`beam_cut` is {}; it must be above 0 and at most 1", self.beam_cut)))
        } else if !self.restoring_beam.is_none_or(is_beam) {
            Err(Error::bad_input("`restoring_beam` needs positive axes, the major one first, and an angle"))
        } else {
            self.finder.check().map_err(Error::bad_input)
        }
    }

    /// The images, and whether they state their frequencies.
    fn read(&self) -> Result<(Map, bool)> {
        let given = self.restoring_beam.map(|[major_arcsec, minor_arcsec, angle_deg]| Gaussian {
            major_rad: (major_arcsec / 3600.0).to_radians(),
            minor_rad: (minor_arcsec / 3600.0).to_radians(),
            position_angle_rad: angle_deg.to_radians(),
        });
        let (mut planes, mut grid, mut has_frequency) = (Vec::new(), None, true);
        for path in &self.images {
            let (astrometry, read) = read_restored(path, MAX_PIXELS / self.images.len())?;
            let own = (wcs(&astrometry).map_err(|error| Error::bad_file(path, error))?, read[0].pixels.dim());
            if *grid.get_or_insert(own) != own {
                let cause = format!("its size or coordinates are not those of {}", self.images[0].display());
                return Err(Error::bad_file(path, cause));
            }
            for plane in read {
                // A channel with no data has no beam either.
                if !plane.pixels.iter().any(|&value| value.is_finite() && value != 0.0) {
                    continue;
                }
                let cause = "it has no restoring beam (BMAJ, BMIN and BPA); give --restoring-beam";
                let beam = given.or(plane.beam).ok_or_else(|| Error::bad_file(path, cause))?;
                has_frequency &= plane.freq_hz.is_some();
                if !has_frequency && (self.images.len() > 1 || self.beam.is_some()) {
                    return Err(Error::bad_file(path, "it states no frequency, which sub-bands and --beam need"));
                }
                let weight = image_rms(plane.pixels.view()).powi(-2);
                planes.push(Plane { freq_hz: plane.freq_hz.unwrap_or(1.0), weight, beam, pixels: plane.pixels });
            }
        }
        if planes.iter().any(|plane| !plane.weight.is_finite()) {
            planes.iter_mut().for_each(|plane| plane.weight = 1.0);
        }
        Ok((Map { planes, wcs: grid.expect("there is an image").0 }, has_frequency))
    }

    fn primary_beam(&self) -> Result<Option<Beam>> {
        let read = |beam: &PathBuf| match Beam::is_path(beam) {
            true => Ok(read_beam(beam)?),
            false => beam.to_string_lossy().parse().map_err(Error::bad_input),
        };
        self.beam.as_ref().map(read).transpose()
    }

    fn catalogue(&self, report: &mut Report) -> Result<()> {
        let (beam, (map, has_frequency)) = (self.primary_beam()?, self.read()?);
        let gain = |direction: RaDec, freq_hz: f64| {
            let [east, north, outward] = map.wcs.cosines(direction);
            beam.as_ref().filter(|_| outward > 0.0).map_or(0.0, |beam| beam.gain(-east, north, freq_hz))
        };
        let primary = beam.is_some().then_some(PrimaryBeam { gain: &gain, cut: self.beam_cut });
        let found = find(&map, &self.finder, primary.as_ref());
        let mut found = found.map_err(|error| Error::bad_file(&self.images[0], error))?;
        if !has_frequency {
            report.warn("the image states no frequency, so the spectra are flat");
            found.iter_mut().for_each(|source| (source.freq_hz, source.index) = (f64::NAN, 0.0));
        } else if map.planes.len() == 1 {
            report.say(format!("One image measures no spectrum: every index is {}.", self.finder.typical_index));
        }
        report.set("sub_bands", map.planes.len());
        report
            .set("rms_jy_per_beam", map.planes.iter().map(|plane| image_rms(plane.pixels.view())).collect::<Vec<_>>());
        report.set("beam_cut", primary.map(|primary| primary.cut));
        write_catalogue(&found, report)
    }
}

fn wcs(astrometry: &Astrometry) -> Result<Wcs, impl std::fmt::Display> {
    let &Astrometry { ref projection, parameters, reference, reference_pixel, matrix_rad } = astrometry;
    let projection = Projection::from_code(projection, parameters, reference.dec_rad);
    projection.map(|projection| Wcs { projection, reference, reference_pixel, matrix_rad })
}

/// Writes `sources.csv`, and reports the brightest of its sources.
pub fn write_catalogue(found: &[Found], report: &mut Report) -> Result<()> {
    let mut table = TableWriter::new(Found::COLUMNS);
    found.iter().for_each(|source| table.row(source.row()));
    report.csv("sources", table)?;
    let resolved = found.iter().filter(|source| source.shape.is_some()).count();
    let total_jy = found.iter().fold(0.0, |sum, source| sum + source.flux_jy);
    report.set("sources", found.len());
    report.set("resolved_sources", resolved);
    report.set("total_flux_jy", total_jy);
    report.say(format!("Wrote sources.csv: {} sources, {resolved} of them resolved, {total_jy:.4} Jy.", found.len()));
    let row = |source: &Found| {
        let [ra, dec, flux, _, index, major, minor, ..] = source.row();
        let flux = format!("{flux:.5} ± {:.1e}", source.flux_error_jy);
        vec![format!("{ra:.5}"), format!("{dec:.5}"), flux, format!("{index:.2}"), format!("{major:.1} × {minor:.1}")]
    };
    if !found.is_empty() {
        let rows: Vec<_> = found.iter().take(LISTED).map(row).collect();
        report.show_table("The brightest", &["RA (deg)", "Dec (deg)", "flux (Jy)", "index", "size (arcsec)"], &rows);
    }
    Ok(())
}
