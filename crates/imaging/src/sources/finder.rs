//! Finding sources in restored images.

use ndarray::{Array2, Zip};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_radio::source::Gaussian;

use super::deblend::{Rules, errors, surroundings};
use super::found::{Calibration, Detection, Found, PrimaryBeam};
use super::islands::{nearest, search};
use super::noise::{Grain, NoiseMap};
use super::spectra::heights;
use super::wcs::Wcs;
use crate::ImagingError;
use crate::error::{require, require_within};
use crate::pixels::{largest, shares, zeros};
use crate::restoring::ellipse::{Ellipse, FWHM_PER_SIGMA};
use crate::restoring::fit::{Blob, Free, fit};

/// The side of the noise map's boxes, in beams.
const BOX_BEAMS: f64 = 25.0;
/// The share of its peak to which a restored source is taken to be a Gaussian.
const FIDELITY: f64 = 1e-3;
/// The noise is taken to be at least this share of the peak: single precision holds no more.
const LEAST_NOISE: f64 = 1e-7;

/// One sub-band's restored image.
#[derive(Clone, Debug)]
pub struct Plane {
    /// Its frequency.
    pub freq_hz: f64,
    /// Its weight in the mean image, in which sources are sought.
    pub weight: f64,
    /// Its restoring beam.
    pub beam: Gaussian,
    /// Jy/beam, indexed `[row, column]`. NaN marks a blank pixel.
    pub pixels: Array2<f64>,
}

/// The images of a field, on one grid of any shape.
#[derive(Clone, Debug)]
pub struct Map {
    /// One or more sub-bands. Two or more give spectral indices.
    pub planes: Vec<Plane>,
    /// Where the pixels lie on the sky.
    pub wcs: Wcs,
}

/// The settings of the source finder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FinderSettings {
    /// A source peaks above this many times the local rms.
    pub peak_sigma: f64,
    /// Its island reaches down to this many.
    pub island_sigma: f64,
    /// Whether every component is a point.
    pub points_only: bool,
    /// The side of the noise map's boxes; 25 beams if not given.
    pub noise_box_pixels: Option<usize>,
    /// The mean of the prior on spectral indices.
    pub typical_index: f64,
    /// Its standard deviation.
    pub index_scatter: f64,
}

impl Default for FinderSettings {
    fn default() -> Self {
        Self {
            peak_sigma: 5.0,
            island_sigma: 3.0,
            points_only: false,
            noise_box_pixels: None,
            typical_index: -0.8,
            index_scatter: 0.5,
        }
    }
}

impl FinderSettings {
    /// Refuses a setting out of its range.
    pub fn check(&self) -> Result<(), ImagingError> {
        require_within(&[
            ("peak_sigma", self.peak_sigma, 2.0, 1e6),
            ("island_sigma", self.island_sigma, 1.0, self.peak_sigma),
            ("noise_box_pixels", self.noise_box_pixels.unwrap_or(10) as f64, 10.0, 1e6),
            ("typical_index", self.typical_index, -5.0, 5.0),
            ("index_scatter", self.index_scatter, 0.001, 100.0),
        ])
    }
}

/// The side of the noise map's boxes for a beam.
pub(super) fn noise_box(beam: Ellipse) -> usize {
    (BOX_BEAMS * beam.width()) as usize
}

/// A plane's beam in pixels.
fn checked_beam(plane: &Plane, wcs: &Wcs) -> Result<Ellipse, ImagingError> {
    require(plane.freq_hz > 0.0 && plane.freq_hz.is_finite(), "an image's frequency must be positive")?;
    let beam = Ellipse::in_pixels(plane.beam, wcs.matrix_rad);
    let ([major, minor], (rows, columns)) = (beam.axes().0.map(|x| FWHM_PER_SIGMA * x.sqrt()), plane.pixels.dim());
    let size = format!("the restoring beam spans {major:.2} × {minor:.2} pixels");
    require(minor >= 1.0, format!("{size}: the pixels are wider than the beam, so no source can be fitted"))?;
    let cause = format!("{size}, and the image {columns} × {rows}: too few beams to measure the noise");
    require(3.0 * major <= rows.max(columns) as f64 && 3.0 * minor <= rows.min(columns) as f64, cause)?;
    Ok(beam)
}

/// The weighted mean of the planes that are not blank at each pixel. Imagers also mark blanks by exact zeros, but an
/// image that is mostly zero is a model with no noise.
fn mean_image(planes: &[&Plane]) -> Array2<f64> {
    let (mut sum, mut weight) = (zeros(planes[0].pixels.dim()), zeros(planes[0].pixels.dim()));
    for plane in planes {
        Zip::from(&mut sum).and(&mut weight).and(&plane.pixels).for_each(|sum: &mut f64, weight: &mut f64, &value| {
            if value.is_finite() {
                (*sum, *weight) = (*sum + plane.weight * value, *weight + plane.weight);
            }
        });
    }
    let count = |test: fn(f64) -> bool| sum.iter().filter(|&&value| test(value)).count();
    let has_noise = 10 * count(|value| value < 0.0) > count(|value| value > 0.0);
    sum.zip_mut_with(&weight, |sum, weight| *sum = if has_noise && *sum == 0.0 { f64::NAN } else { *sum / weight });
    sum
}

/// Finds the sources of a restored image, brightest first.
///
/// A map of the noise gives the islands; each is deblended into points and Gaussians; and these are measured in each
/// sub-band and divided by the primary beam there.
pub fn find(map: &Map, settings: &FinderSettings, primary: Option<&PrimaryBeam>) -> Result<Vec<Found>, ImagingError> {
    settings.check()?;
    let has_data = |plane: &&Plane| plane.pixels.iter().any(|&value| value.is_finite() && value != 0.0);
    let planes: Vec<&Plane> = map.planes.iter().filter(|plane| plane.weight > 0.0).filter(has_data).collect();
    require(!planes.is_empty(), "every pixel is blank or 0")?;
    let shape = planes[0].pixels.dim();
    require(planes.iter().all(|plane| plane.pixels.dim() == shape), "the sub-bands' images must have one size")?;
    let beams = planes.iter().map(|plane| checked_beam(plane, &map.wcs)).collect::<Result<Vec<_>, _>>()?;
    let shares = shares(planes.iter().map(|plane| plane.weight));
    let beam = beams.iter().zip(&shares).fold(Ellipse::default(), |sum, (&beam, &share)| sum.plus(share, beam));
    // A mean of unequal Gaussians departs from a Gaussian by about the variance of their logarithmic widths.
    let unlikeness: f64 = beams.iter().zip(&shares).map(|(b, s)| s * (b.width() / beam.width()).ln().powi(2)).sum();

    let side = settings.noise_box_pixels.unwrap_or_else(|| noise_box(beam));
    let mut image = mean_image(&planes);
    let (noise, least_noise) = (NoiseMap::new(image.view(), side, beam), LEAST_NOISE * largest(&image));
    image -= &noise.background();
    let rms = noise.rms().mapv_into(|rms| rms.max(least_noise));
    let FinderSettings { peak_sigma, island_sigma, points_only, .. } = *settings;
    let (grain, fidelity) = (Grain::measure(image.view(), beam), FIDELITY + 0.2 * unlikeness);
    let rules = Rules { beam, grain, peak_sigma, island_sigma, wary_rms: 0.0, fidelity, points_only };
    let islands = search(&image, &[], &rms, &rules);
    islands.iter().flatten().for_each(|blob| blob.add_to(&mut image, -1.0));

    let mut islands: Vec<Vec<Detection>> =
        islands.par_iter().enumerate().map(|(island, blobs)| refine(&image, &rms, blobs, island, &rules)).collect();
    // An island in the wing of a wide source is gone once that is subtracted.
    let stands = |detection: &Detection| detection.blob.height >= island_sigma * detection.rms_jy;
    islands.iter_mut().for_each(|detections| detections.retain(stands));
    if planes.len() > 1 {
        islands.iter_mut().flatten().for_each(|detection| detection.fluxes.clear());
        for (plane, &own_beam) in planes.iter().zip(&beams) {
            let noise = NoiseMap::new(plane.pixels.view(), side, own_beam);
            measure(&plane.pixels - noise.background(), &noise, least_noise, own_beam, &rules, &mut islands);
        }
    }
    let bands = planes.iter().zip(shares).map(|(plane, share)| [plane.freq_hz, share]).collect();
    let index_prior = [settings.typical_index, settings.index_scatter];
    let detections: Vec<Detection> = islands.into_iter().flatten().collect();
    Ok(Calibration { wcs: map.wcs, beam, bands, primary, index_prior }.catalogue(&detections))
}

/// The last fit of an island's blobs, with every other island subtracted, and its errors.
pub(super) fn refine(
    residual: &Array2<f64>,
    rms: &Array2<f64>,
    blobs: &[Blob],
    island: usize,
    rules: &Rules,
) -> Vec<Detection> {
    let detection = |(index, first): (usize, &Blob)| {
        let rms_jy = rms[nearest(first.x, first.y, rms.dim())];
        let refit = |power: f64| {
            let (mut group, samples) = surroundings(residual, blobs, index, power);
            // Each member of a blend has its own fit, and they must agree, so only a lone blob moves.
            let is_alone = group.len() == 1;
            let allows = |blob: &Blob| is_alone && blob.height > 0.0 && first.distance2(blob.x, blob.y) < 1.0;
            let tolerance = if is_alone { 1e-4 * rms_jy * rms_jy } else { f64::INFINITY };
            let misfit = fit(&samples, &mut group, tolerance, &allows);
            let [flux, place] = errors(&misfit, &group[0]).map(|error| error * rms_jy);
            let errors =
                [flux * rules.grain.inflation(power).sqrt(), place * rules.grain.place_inflation(power).sqrt()];
            (group[0], errors, is_alone)
        };
        let (mut blob, mut errors, is_alone) = refit(0.0);
        // A lone point's place is best told by its core. Its flux is not: CLEAN leaves the core a little too sharp.
        if is_alone && blob.free == Free::Point {
            let (core, [_, place], _) = refit(rules.grain.best_power());
            (blob.x, blob.y, errors[1]) = (core.x, core.y, place);
        }
        let flux = blob.height * blob.precision.inverse().area() / rules.beam.area();
        Detection { blob, island, rms_jy, errors, fluxes: vec![[flux, flux * errors[0].min(1.0)]] }
    };
    blobs.iter().enumerate().map(detection).collect()
}

/// Adds each detection's flux in one more sub-band.
fn measure(
    mut image: Array2<f64>,
    noise: &NoiseMap,
    least_noise: f64,
    beam: Ellipse,
    rules: &Rules,
    islands: &mut [Vec<Detection>],
) {
    let seen = |Detection { blob, .. }: &Detection| {
        let covariance = blob.precision.inverse().plus(-1.0, rules.beam).plus(1.0, beam);
        let covariance = if covariance.axes().0[1] > 0.25 * beam.axes().0[1] { covariance } else { beam };
        Blob { precision: covariance.inverse(), ..*blob }
    };
    islands.iter().flatten().for_each(|detection| seen(detection).add_to(&mut image, -1.0));
    islands.par_iter_mut().for_each(|island| {
        let blobs: Vec<Blob> = island.iter().map(seen).collect();

        for ((detection, blob), [height, error]) in island.iter_mut().zip(&blobs).zip(heights(&image, &blobs)) {
            let beams = blob.precision.inverse().area() / beam.area();
            let rms = noise.near(blob.x, blob.y)[1].max(least_noise) * rules.grain.inflation(0.0).sqrt();
            detection.fluxes.push([height * beams, error * rms * beams]);
        }
    });
}
