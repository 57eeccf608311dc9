//! Deconvolution whose model is the catalogue itself.
//!
//! CLEAN needs many components for a point between pixels, and so gains little in each major cycle. Here a round refits
//! every point in the restored image, looks for more down to a lower level, and subtracts the change through the PSF.

use std::f64::consts::PI;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_radio::coords::RaDec;

use super::deblend::Rules;
use super::finder::{noise_box, refine};
use super::found::{Calibration, Found, PrimaryBeam};
use super::islands::search;
use super::noise::{Grain, NoiseMap, image_rms};
use super::spectra::heights;
use super::wcs::Wcs;
use crate::ImagingError;
use crate::clean::state::{Response, run_major_cycle};
use crate::clean::{Cleaned, CleanedBand, DirtyBand, Stop};
use crate::error::{require, require_within};
use crate::pixels::{largest, rms};
use crate::restoring::ellipse::{Ellipse, upright};
use crate::restoring::fit::Blob;

/// The share of the peak to which a minor cycle goes: about how well one PSF serves a wide field.
const MINOR_DEPTH: f64 = 0.005;
/// No major cycle is run to mend an error below this share of the residual.
const SETTLED: f64 = 0.3;
const MAX_ROUNDS: usize = 40;
/// Half the width of the kernel that draws a point between pixels.
const KERNEL_REACH: usize = 16;

/// The settings of [`fit_sky`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkyFitSettings {
    /// A source peaks above this many times the residual's local rms.
    pub peak_sigma: f64,
    /// The most major cycles.
    pub max_major_cycles: usize,
    /// No source is sought below the brightest over this.
    pub dynamic_range: f64,
    /// The share of its peak to which a source looks like a point. Flaws below it are not taken for companions.
    pub fidelity: f64,
    /// The mean of the prior on spectral indices.
    pub typical_index: f64,
    /// Its standard deviation.
    pub index_scatter: f64,
}

impl Default for SkyFitSettings {
    fn default() -> Self {
        Self {
            peak_sigma: 6.0,
            max_major_cycles: 5,
            dynamic_range: 1e6,
            fidelity: 1e-4,
            typical_index: -0.8,
            index_scatter: 0.3,
        }
    }
}

impl SkyFitSettings {
    /// Refuses a setting out of its range.
    pub fn check(&self) -> Result<(), ImagingError> {
        require_within(&[
            ("peak_sigma", self.peak_sigma, 3.0, 1e6),
            ("max_major_cycles", self.max_major_cycles as f64, 0.0, 1000.0),
            ("dynamic_range", self.dynamic_range, 1.0, 1e7),
            ("fidelity", self.fidelity, 0.0, 0.1),
            ("typical_index", self.typical_index, -5.0, 5.0),
            ("index_scatter", self.index_scatter, 0.001, 100.0),
        ])
    }
}

/// The outcome of [`fit_sky`].
#[derive(Clone, Debug)]
pub struct SkyFit {
    /// The points within the primary beam's cut, brightest first.
    pub found: Vec<Found>,
    /// The images. The models hold every point, and the last small change to them was subtracted through the PSF.
    /// `iterations` counts the rounds.
    pub cleaned: Cleaned,
}

/// Points, by island, and the images that go with them.
#[derive(Clone)]
struct Sky {
    islands: Vec<Vec<Blob>>,
    /// For each sub-band, each island's fluxes and their errors for pixels of variance 1.
    fluxes: Vec<Vec<Vec<[f64; 2]>>>,
    bands: Vec<CleanedBand>,
    /// The multi-frequency residual.
    residual: Array2<f64>,
}

/// What lasts from one round to the next.
struct Fitter<'a> {
    settings: &'a SkyFitSettings,
    response: Response,
    rules: Rules,
    /// The dirty image's peak.
    brightest: f64,
    /// The lowest level to which sources have been sought.
    deepest: f64,
    rounds: usize,
}

/// Fits a sky of points to the dirty images of sub-bands, which are square, centred on `centre` and best uniformly
/// weighted. `major_cycle` is that of [`clean`](crate::clean::clean).
pub fn fit_sky<E: From<ImagingError>>(
    bands: Vec<DirtyBand>,
    centre: RaDec,
    pixel_rad: f64,
    settings: &SkyFitSettings,
    primary: Option<&PrimaryBeam>,
    mut major_cycle: impl FnMut(&[Array2<f64>]) -> Result<Vec<Array2<f64>>, E>,
) -> Result<SkyFit, E> {
    let (mut fitter, mut sky) = Fitter::new(bands, pixel_rad, settings)?;
    // The share of a minor cycle's change to the residual that the last major cycle found to be wrong.
    let (mut major_cycles, mut psf_error, mut has_gained) = (0, f64::INFINITY, true);
    let stop = loop {
        let mut next = fitter.minor_cycle(sky.clone());
        let (before, change) = (rms(&sky.residual), rms(&(&next.residual - &sky.residual)));
        let is_settled = change == 0.0 || psf_error * change < SETTLED * rms(&next.residual) || !has_gained;
        if is_settled || major_cycles == settings.max_major_cycles {
            sky = next;
            break if is_settled { Stop::NoGain } else { Stop::MajorCycles };
        }
        run_major_cycle(&mut next.bands, &mut major_cycle)?;
        major_cycles += 1;
        let expected = std::mem::replace(&mut next.residual, fitter.response.joined(&next.bands));
        if rms(&next.residual) > before {
            break Stop::Diverged;
        }
        (psf_error, has_gained) = (rms(&(expected - &next.residual)) / change, rms(&next.residual) < 0.8 * before);
        sky = next;
    };
    let found = fitter.catalogue(&sky, Wcs::centred(centre, sky.residual.nrows(), pixel_rad), primary);
    let (beam, iterations, residual_rms_jy) = (fitter.response.beam, fitter.rounds, image_rms(sky.residual.view()));
    let cleaned = Cleaned { beam, pixel_rad, bands: sky.bands, major_cycles, iterations, residual_rms_jy, stop };
    Ok(SkyFit { found, cleaned })
}

impl<'a> Fitter<'a> {
    fn new(bands: Vec<DirtyBand>, pixel_rad: f64, settings: &'a SkyFitSettings) -> Result<(Self, Sky), ImagingError> {
        settings.check()?;
        let (response, bands) = Response::new(bands, pixel_rad)?;
        let residual = response.joined(&bands);
        require(residual.is_square(), "the images must be square")?;
        let beam = Ellipse::in_pixels(response.beam, upright(pixel_rad));
        let SkyFitSettings { peak_sigma, fidelity, .. } = *settings;
        let (grain, island_sigma) = (Grain::thermal(beam), 0.6 * peak_sigma);
        let rules = Rules { beam, grain, peak_sigma, island_sigma, wary_rms: 0.0, fidelity, points_only: true };
        let brightest = largest(&residual);
        let sky = Sky { islands: Vec::new(), fluxes: vec![Vec::new(); bands.len()], bands, residual };
        Ok((Self { settings, response, rules, brightest, deepest: brightest, rounds: 0 }, sky))
    }

    /// Rounds at falling levels, and then at the last level while they gain.
    fn minor_cycle(&mut self, mut sky: Sky) -> Sky {
        let peak = largest(&sky.residual);
        let floor = (MINOR_DEPTH.max(self.response.far_depth) * peak).max(self.brightest / self.settings.dynamic_range);
        self.rules.fidelity = self.settings.fidelity.max(MINOR_DEPTH * peak / self.brightest);
        let (mut level, mut gain) = (peak, 1.0);
        for _ in 0..MAX_ROUNDS {
            let lowest = floor.max(self.settings.peak_sigma * image_rms(sky.residual.view()));
            let next_level = (self.response.depth * level).max(lowest);
            let next = self.round(&sky, next_level, gain);
            let ratio = rms(&next.residual) / rms(&sky.residual);
            if ratio > 1.05 && gain > 0.2 {
                // The points disturb each other through their sidelobes, and have overshot together.
                gain *= 0.5;
                continue;
            } else if ratio <= 1.05 {
                (sky, level) = (next, next_level);
            }
            if ratio.is_nan() || ratio > 1.05 || (level <= lowest && ratio > 1.0 - 0.15 * gain) {
                break;
            }
        }
        sky
    }

    /// Refits the points to a share `gain` of the residual, and adds those above a level.
    fn round(&mut self, sky: &Sky, level: f64, gain: f64) -> Sky {
        self.rounds += 1;
        self.deepest = self.deepest.min(level);
        let rules = Rules { wary_rms: gain * level / self.rules.peak_sigma, ..self.rules };
        let least_rms = self.deepest / rules.peak_sigma;
        let noise = self.noise(&sky.residual).rms().mapv_into(|rms| gain * rms.max(least_rms));
        let mut islands = search(&(&sky.residual * gain), &sky.islands.concat(), &noise, &rules);
        // A point at the very edge cannot be drawn.
        let inside = 1.0..(noise.nrows() - 2) as f64;
        islands.iter_mut().for_each(|blobs| blobs.retain(|blob| inside.contains(&blob.x) && inside.contains(&blob.y)));

        let (mut fluxes, mut bands) = (Vec::new(), Vec::new());
        for (index, (band, known)) in sky.bands.iter().zip(&sky.fluxes).enumerate() {
            let mut image = &band.residual * gain;
            with_fluxes(&sky.islands, known).for_each(|blob| blob.add_to(&mut image, 1.0));
            islands.iter().flatten().for_each(|blob| blob.add_to(&mut image, -1.0));
            let measured: Vec<_> = islands.par_iter().map(|blobs| heights(&image, blobs)).collect();
            let mut model = Array2::zeros(image.dim());
            with_fluxes(&islands, &measured).for_each(|blob| draw(&blob, &mut model));
            image.assign(&model);
            image -= &band.model;
            self.response.observe(index, &mut image);
            image.zip_mut_with(&band.residual, |change, residual| *change = residual - *change);
            bands.push(CleanedBand { model, residual: image, ..*band });
            fluxes.push(measured);
        }
        Sky { islands, fluxes, residual: self.response.joined(&bands), bands }
    }

    fn noise(&self, residual: &Array2<f64>) -> NoiseMap {
        NoiseMap::new(residual.view(), noise_box(self.rules.beam), self.rules.beam)
    }

    fn catalogue(&self, sky: &Sky, wcs: Wcs, primary: Option<&PrimaryBeam>) -> Vec<Found> {
        let least_rms = 0.01 * self.brightest / self.settings.dynamic_range;
        let rms = self.noise(&sky.residual).rms().mapv_into(|rms| rms.max(least_rms));
        let noises: Vec<NoiseMap> = sky.bands.iter().map(|band| self.noise(&band.residual)).collect();
        let (mut detections, inflation) = (Vec::new(), self.rules.grain.inflation(0.0).sqrt());
        for (island, blobs) in sky.islands.iter().enumerate() {
            let refined = refine(&sky.residual, &rms, blobs, island, &self.rules);
            for (index, (mut detection, &blob)) in refined.into_iter().zip(blobs).enumerate() {
                let flux = |(fluxes, noise): (&Vec<Vec<[f64; 2]>>, &NoiseMap)| {
                    let [flux, error] = fluxes[island][index];
                    [flux, error * inflation * noise.near(blob.x, blob.y)[1].max(least_rms)]
                };
                (detection.blob, detection.fluxes) = (blob, sky.fluxes.iter().zip(&noises).map(flux).collect());
                detections.push(detection);
            }
        }
        let bands = sky.bands.iter().zip(&self.response.shares).map(|(band, &share)| [band.freq_hz, share]).collect();
        let index_prior = [self.settings.typical_index, self.settings.index_scatter];
        Calibration { wcs, beam: self.rules.beam, bands, primary, index_prior }.catalogue(&detections)
    }
}

/// The blobs at their heights in one sub-band.
fn with_fluxes<'a>(islands: &'a [Vec<Blob>], fluxes: &'a [Vec<[f64; 2]>]) -> impl Iterator<Item = Blob> + 'a {
    islands.iter().flatten().zip(fluxes.iter().flatten()).map(|(blob, &[height, _])| Blob { height, ..*blob })
}

/// Adds a point to a model image as a windowed sinc, whose visibilities are the point's to 1e-6 over the inner 70% of
/// the uv grid. The window narrows towards the image's edge.
fn draw(point: &Blob, model: &mut Array2<f64>) {
    let [(top, down), (left, across)] = [(point.y, model.nrows()), (point.x, model.ncols())].map(|(centre, count)| {
        let below = centre as usize;
        let reach = KERNEL_REACH.min(below + 1).min(count - 1 - below);
        let tap = |pixel: usize| {
            let offset = pixel as f64 - centre;
            let window = (0.85 * reach as f64 * ((1.0 - (offset / reach as f64).powi(2)).sqrt() - 1.0)).exp();
            if offset == 0.0 { 1.0 } else { window * (PI * offset).sin() / (PI * offset) }
        };
        let taps: Vec<f64> = (below + 1 - reach..=below + reach).map(tap).collect();
        let sum: f64 = taps.iter().sum();
        (below + 1 - reach, taps.iter().map(|tap| tap / sum).collect::<ndarray::Array1<f64>>())
    });
    for (row, tap) in (top..).zip(down) {
        model.slice_mut(ndarray::s![row, left..left + across.len()]).scaled_add(point.height * tap, &across);
    }
}
