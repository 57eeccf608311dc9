//! `spinflip image`: dirty images, PSFs and CLEANed images of a file of visibilities.

mod input;
mod products;
mod settings;

use std::time::Instant;

use ndarray::Array2;
use rayon::prelude::*;
use serde_json::json;
use spinflip_imaging::clean::{self, Cleaned, DirtyBand, Stop};
use spinflip_imaging::restoring::fit_beam;
use spinflip_imaging::{Imager, ImagerSettings, ImagingError, band_edges_hz};

use self::input::Input;
use self::products::{Plane, Products, show};
pub use self::settings::ImageArgs;
use self::settings::ImageSettings;
use crate::run::{self, Report, Run};
use crate::settings::Template;
use crate::terminal::significant;
use crate::{Error, Result};

/// The settings files that `init` prints.
pub const JOBS: &[Template] = &[Template::of::<ImageSettings>()];

/// The most pixels in all sub-bands together. Their images and PSFs then take 16 GB.
const MAX_PIXELS: usize = 1 << 30;
/// CLEAN holds about this many times as much for each pixel.
const CLEAN_COPIES: usize = 4;

impl From<ImagingError> for Error {
    fn from(error: ImagingError) -> Self {
        Self::bad_input(error)
    }
}

impl ImageArgs {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        let config = self.config()?;
        run::execute(&self.common, &config, |run, report| image(&config.settings, run, report))
    }
}

fn image(settings: &ImageSettings, run: Run<'_>, report: &mut Report) -> Result<()> {
    let path = settings.visibilities.as_deref().ok_or_else(|| Error::bad_input("give a file of visibilities"))?;
    let (field, weighting, started) = (settings.field()?, settings.weighting(), Instant::now());
    let input = Input::open(path, settings.centre()?, settings.times, run.monitor)?;
    let (freq_hz, edges_hz) = sub_bands(settings, &input, field.pixels)?;
    let imager = ImagerSettings { field, accuracy: settings.accuracy, weighting, band_edges_hz: edges_hz.clone() };
    let (imager, bands) = Imager::with_dirty_bands(&input, imager).map_err(|error| input.blame(error))?;
    report.add_time("imaging", started.elapsed());

    let whole_dirty = imager.combine(bands.iter().map(|band| &band.dirty));
    let whole_psf = imager.combine(bands.iter().map(|band| &band.psf));
    let mut whole = Plane::new(None, imager.bands(), &freq_hz);
    match fit_beam(whole_psf.view(), field.pixel_rad) {
        Ok(beam) => whole.beam = Some(beam),
        Err(cause) if settings.clean => return Err(Error::bad_input(cause)),
        Err(cause) => report.warn(format!("{cause}; the files have no BMAJ, BMIN and BPA")),
    }
    let sub_band = |index: usize| {
        let inside: Vec<f64> =
            freq_hz.iter().copied().filter(|hz| (edges_hz[index]..edges_hz[index + 1]).contains(hz)).collect();
        let mut plane = Plane::new(Some(index), &imager.bands()[index..=index], &inside);
        plane.beam = fit_beam(bands[index].psf.view(), field.pixel_rad).ok();
        plane
    };
    let mut planes: Vec<Plane> =
        (0..if bands.len() > 1 { bands.len() } else { 0 }).into_par_iter().map(sub_band).collect();
    describe(&input, &whole, &planes, &whole_dirty, report);

    let beside = report.path("dirty.fits")?;
    let products = Products { input: &input, field, weighting: weighting.scheme.to_string(), beside };
    let mut pictures =
        vec![products.sky_picture("dirty", "Dirty image", &whole_dirty), products.psf_picture(&whole_psf)];
    let write_dirty = || {
        let whole = [(&whole, [whole_dirty, whole_psf])].into_par_iter();
        let parts = planes.par_iter().zip(&bands).map(|(plane, band)| (plane, [band.dirty.clone(), band.psf.clone()]));
        whole.chain(parts).try_for_each(|(plane, images)| products.write_each(["dirty", "psf"], plane, images))
    };
    if !settings.clean {
        drop(imager);
        return show(report, pictures, write_dirty);
    }
    write_dirty()?;

    let cleaned = deconvolve(settings, &input, imager, bands, report)?;
    let (restored, residual) = (cleaned.restored(), cleaned.residual());
    pictures.extend([
        products.sky_picture("image", "Restored image", &restored),
        products.sky_picture("residual", "Residual", &residual),
    ]);
    planes.iter_mut().chain([&mut whole]).for_each(|plane| plane.beam = Some(cleaned.beam));
    show(report, pictures, || {
        let whole = [(&whole, [restored, cleaned.model(), residual])].into_par_iter();
        let parts = planes.par_iter().zip(&cleaned.bands).enumerate().map(|(index, (plane, band))| {
            (plane, [cleaned.restored_band(index), band.model.clone(), band.residual.clone()])
        });
        let kinds = ["image", "model", "residual"];
        whole.chain(parts).try_for_each(|(plane, images)| products.write_each(kinds, plane, images))
    })
}

/// The chosen channels' frequencies, and the edges of their sub-bands.
fn sub_bands(settings: &ImageSettings, input: &Input<'_>, pixels: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let (all_hz, count) = (&input.header.freq_hz, settings.channels_out);
    let most = if settings.clean { MAX_PIXELS / CLEAN_COPIES } else { MAX_PIXELS };
    let is_chosen = |hz: &f64| settings.freq_range.is_none_or(|range| range.contains(*hz));
    let freq_hz: Vec<f64> = all_hz.iter().copied().filter(is_chosen).collect();
    // Channels may overlap, so the outer edges hug the chosen ones' centres.
    let edges_hz = band_edges_hz(&freq_hz, 0.0, count);
    let cause = if let Some(range) = settings.freq_range.filter(|_| freq_hz.is_empty()) {
        let [low, high] = [f64::min, f64::max].map(|end| all_hz.iter().copied().fold(f64::NAN, end) / 1e6);
        format!("no channel lies in {range} MHz; the file's run from {low} to {high} MHz")
    } else if edges_hz.len() - 1 != count {
        format!("--channels-out is {count}; it must be from 1 to the number of channels, {}", freq_hz.len())
    } else if count > 1 && count.saturating_mul(pixels.saturating_pow(2)) > most {
        format!("{count} images of {pixels}² exceed the limit of {most} pixels; take a --freq-range at a time")
    } else {
        return Ok((freq_hz, edges_hz));
    };
    Err(Error::bad_input(cause))
}

fn describe(input: &Input<'_>, whole: &Plane, planes: &[Plane], dirty: &Array2<f64>, report: &mut Report) {
    let (ra_deg, dec_deg) = (input.centre.ra_rad.to_degrees().rem_euclid(360.0), input.centre.dec_rad.to_degrees());
    let peak_jy = dirty.iter().copied().fold(f64::MIN, f64::max);
    report.say(format!(
        "Imaged {} samples about right ascension {ra_deg:.4}°, declination {dec_deg:.4}°. The dirty image peaks at {} Jy/beam.",
        whole.samples,
        significant(peak_jy, 4)
    ));
    if input.header.phase_centre.is_none() {
        report.say("The file is a drift scan, and was phased to that centre.");
    }
    if !input.header.calibrated {
        report.warn("the file is not marked as calibrated, so the images may not be in Jy/beam");
    }
    let beam = whole.beam.map(|beam| {
        let [major, minor] = [beam.major_rad, beam.minor_rad].map(|width| width.to_degrees() * 3600.0);
        let angle_deg = beam.position_angle_rad.to_degrees();
        report.say(format!("The beam is {major:.1} × {minor:.1} arcsec, at {angle_deg:.1}°."));
        json!({ "major_arcsec": major, "minor_arcsec": minor, "position_angle_deg": angle_deg })
    });
    let empty: Vec<usize> = (0..planes.len()).filter(|&index| planes[index].samples == 0).collect();
    if !empty.is_empty() {
        report.warn(format!(
            "sub-bands {empty:?} are empty, and their images 0: every sample is flagged or off the uv grid"
        ));
    }
    report.set("ra_deg", ra_deg);
    report.set("dec_deg", dec_deg);
    report.set("samples", whole.samples);
    report.set("peak_jy", peak_jy);
    report.set("beam", beam);
    report.set("empty_sub_bands", empty);
}

fn deconvolve(
    settings: &ImageSettings,
    input: &Input<'_>,
    imager: Imager<'_>,
    bands: Vec<DirtyBand>,
    report: &mut Report,
) -> Result<Cleaned> {
    let started = Instant::now();
    let major_cycle = |models: &[Array2<f64>]| imager.residual(models).map_err(|error| input.blame(error));
    let cleaned = clean::clean(bands, imager.field().pixel_rad, &settings.deconvolution, major_cycle)?;
    let Cleaned { iterations, major_cycles, residual_rms_jy, stop, .. } = &cleaned;
    report.add_time("clean", started.elapsed());
    if !matches!(stop, Stop::Threshold) {
        report.warn(format!("CLEAN did not reach its threshold: {stop}"));
    }
    report.say(format!(
        "CLEAN ended after {iterations} iterations in {major_cycles} major cycles: {stop}. The residual's rms is {} Jy/beam.",
        significant(*residual_rms_jy, 3)
    ));
    report.set(
        "clean",
        json!({ "iterations": iterations, "major_cycles": major_cycles, "residual_rms_jy": residual_rms_jy, "stop": stop }),
    );
    Ok(cleaned)
}
