//! The minor cycle.
//!
//! It runs in rounds. A round takes the pixels above a level that no sidelobe of the peak reaches, cleans each
//! connected patch of them on its own by Högbom's method, and subtracts all that it found with one convolution. An
//! iteration so costs a patch, and not an image. Patches ignore each other within a round and could overshoot together,
//! so the round's components are scaled down to where the misfit of the visibilities is least.

use ndarray::Array2;
use rayon::prelude::*;

use super::state::Response;
use super::{CleanSettings, CleanedBand, Stop};
use crate::pixels::{add_scaled, for_each_row, largest, zeros};
use crate::regions::{Pixel, around, regions};
use crate::sources::noise::image_rms;

/// Up to this many pixels are cleaned as one patch, which tells sources from high sidelobes.
const FEW_PIXELS: usize = 400;
/// Larger regions are cut into tiles of this side, to bound the cost of an iteration.
const TILE: usize = 64;
const MAX_ROUNDS: usize = 60;
/// Patches nudge each other, so a level counts as reached within this factor.
const SLACK: f64 = 1.1;

/// What lasts from one minor cycle to the next.
pub(super) struct Minor<'a> {
    settings: &'a CleanSettings,
    /// The pixels that have stood above the mask's level, and their neighbours.
    mask: Array2<bool>,
    pub iterations: usize,
}

impl<'a> Minor<'a> {
    pub fn new(settings: &'a CleanSettings, shape: (usize, usize)) -> Self {
        Self { settings, mask: Array2::default(shape), iterations: 0 }
    }

    /// Lowers the peak by `mgain`, or says why CLEAN is to end.
    pub fn run(&mut self, response: &mut Response, bands: &mut [CleanedBand]) -> Option<Stop> {
        let (settings, mut goal) = (self.settings, None);
        for round in 0..MAX_ROUNDS {
            let mut strength = response.joined(bands);
            let noise = image_rms(strength.view());
            let unmasked = settings.auto_mask * noise;
            for_each_row(&mut strength, |row, mut values| {
                values.zip_mut_with(&self.mask.row(row), |value, &is_masked| {
                    *value = if is_masked || value.abs() > unmasked { value.abs() } else { 0.0 };
                });
            });
            let peak = largest(&strength);
            let threshold = settings.threshold_jy.max(settings.auto_threshold * noise);
            let goal = *goal.get_or_insert((1.0 - settings.mgain).max(response.far_depth) * peak / SLACK);
            if peak <= SLACK * threshold {
                return Some(Stop::Threshold);
            } else if self.iterations >= settings.niter {
                return Some(Stop::Iterations);
            } else if round > 0 && peak <= SLACK * goal {
                return None;
            }
            let level = (response.depth * peak).max(goal).max(threshold);
            if !self.round(response, bands, patches(&strength, level), level) {
                return Some(Stop::NoGain);
            }
        }
        None
    }

    /// Cleans the patches down to a level. Whether that fits the data better.
    fn round(&mut self, response: &mut Response, bands: &mut [CleanedBand], patches: Vec<Patch>, level: f64) -> bool {
        let CleanSettings { gain, niter, .. } = *self.settings;
        let clean = |patch: &Patch, done: usize| patch.clean(response, bands, gain, level, niter - done);
        let cleaned: Vec<_> = patches.par_iter().map(|patch| clean(patch, self.iterations)).collect();
        let mut components = Vec::new();
        for (patch, whole) in patches.iter().zip(cleaned) {
            let (iterations, found) =
                if self.iterations + whole.0 <= niter { whole } else { clean(patch, self.iterations) };
            self.iterations += iterations;
            components.extend(found);
        }
        // With components d, residual r and PSF P, the misfit changes by s² d·Pd − 2 s d·r at a scale s.
        let (mut along, mut curvature, mut changes) = (0.0, 0.0, Vec::new());
        for (index, band) in bands.iter().enumerate() {
            let mut change = zeros(self.mask.dim());
            components.iter().for_each(|(pixel, fluxes)| change[*pixel] = fluxes[index]);
            response.observe(index, &mut change);
            for (pixel, fluxes) in &components {
                along += response.shares[index] * fluxes[index] * band.residual[*pixel];
                curvature += response.shares[index] * fluxes[index] * change[*pixel];
            }
            changes.push(change);
        }
        if !(along > 0.0 && curvature > 0.0) {
            return false;
        }
        let scale = (along / curvature).min(1.0);
        for (index, (band, change)) in bands.iter_mut().zip(&changes).enumerate() {
            add_scaled(&mut band.residual, -scale, change);
            components.iter().for_each(|(pixel, fluxes)| band.model[*pixel] += scale * fluxes[index]);
        }
        // A source between pixels needs components on both sides of it.
        let shape = self.mask.dim();
        let strong =
            components.iter().filter(|(pixel, _)| !self.mask[*pixel]).map(|(pixel, _)| *pixel).collect::<Vec<_>>();
        strong.into_iter().flat_map(|pixel| around(pixel, 1, shape)).for_each(|pixel| self.mask[pixel] = true);
        true
    }
}

/// Pixels that are cleaned together, by rows.
struct Patch(Vec<Pixel>);

/// The patches above a level, brightest first.
fn patches(strength: &Array2<f64>, level: f64) -> Vec<Patch> {
    let mut groups = regions(strength.mapv(|value| value > level));
    if groups.iter().map(Vec::len).sum::<usize>() <= FEW_PIXELS {
        groups = vec![groups.concat()];
    }
    let mut patches = Vec::new();
    for mut group in groups {
        let is_large = group.len() > TILE * TILE;
        let tile = |pixel: &Pixel| is_large.then(|| pixel.map(|index| index / TILE));
        group.sort_unstable_by_key(|pixel| (tile(pixel), *pixel));
        patches.extend(group.chunk_by(|a, b| tile(a) == tile(b)).map(|pixels| Patch(pixels.to_vec())));
    }
    // Positive numbers sort as their bits do.
    patches.sort_by_cached_key(|patch| std::cmp::Reverse(patch.0.iter().map(|&at| strength[at].to_bits()).max()));
    patches
}

impl Patch {
    /// Högbom's method, with peaks sought in the mean of the sub-bands. Gives the number of iterations, and each
    /// component's pixel and fluxes.
    fn clean(
        &self,
        response: &Response,
        bands: &[CleanedBand],
        gain: f64,
        level: f64,
        allowed: usize,
    ) -> (usize, Vec<(Pixel, Vec<f64>)>) {
        let (pixels, count) = (&self.0, self.0.len());
        let runs: Vec<&[Pixel]> = pixels.chunk_by(|a, b| [a[0], a[1] + 1] == *b).collect();
        let mut values: Vec<f64> = bands.iter().flat_map(|band| pixels.iter().map(|&at| band.residual[at])).collect();
        let (mut fluxes, mut joined) = (vec![0.0; values.len()], vec![0.0; count]);
        let (mut iterations, mut first_peak) = (0, None);
        // The second bound ends a patch that creeps, as one does on what the array hardly measures.
        while iterations < allowed.min(count * (10.0 / gain) as usize) {
            joined.fill(0.0);
            for (values, share) in values.chunks(count).zip(&response.shares) {
                joined.iter_mut().zip(values).for_each(|(sum, value)| *sum += share * value);
            }
            let stronger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
            let (at, peak) = joined.iter().map(|value| value.abs()).enumerate().fold((0, 0.0), stronger);
            if peak <= level || peak > 2.0 * *first_peak.get_or_insert(peak) {
                break;
            }
            for ((values, fluxes), psf) in values.chunks_mut(count).zip(fluxes.chunks_mut(count)).zip(&response.psfs) {
                let flux = gain * values[at];
                fluxes[at] += flux;
                subtract(values, &runs, psf, pixels[at], flux);
            }
            iterations += 1;
        }
        let mut components = Vec::new();
        for (at, &pixel) in pixels.iter().enumerate() {
            let fluxes = fluxes[at..].iter().step_by(count);
            if fluxes.clone().any(|&flux| flux != 0.0) {
                components.push((pixel, fluxes.copied().collect()));
            }
        }
        (iterations, components)
    }
}

/// Subtracts a multiple of the PSF, centred on a pixel, from the values of runs of pixels.
fn subtract(mut values: &mut [f64], runs: &[&[Pixel]], psf: &Array2<f64>, centre: Pixel, flux: f64) {
    let ((rows, columns), psf) = (psf.dim(), psf.as_slice().expect("it is in standard order"));
    for run in runs {
        let values = values.split_off_mut(..run.len()).expect("each pixel has a value");
        let (row, column) = ((run[0][0] + rows / 2).wrapping_sub(centre[0]), run[0][1] + columns / 2);
        let (skipped, first) = (centre[1].saturating_sub(column), column.saturating_sub(centre[1]));
        if row < rows && first < columns && skipped < run.len() {
            let psf = &psf[row * columns + first..(row + 1) * columns];
            values[skipped..].iter_mut().zip(psf).for_each(|(value, psf)| *value -= flux * psf);
        }
    }
}
