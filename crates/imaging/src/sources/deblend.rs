//! Explains one island by as few points and Gaussians as its pixels call for.
//!
//! Components are added at the peaks of the residual. Each is then tried as a point, a Gaussian, two points and nothing,
//! with its neighbours free to adjust; a richer form must lower χ² by a set price.

use ndarray::Array2;

use super::islands::Island;
use super::noise::Grain;
use crate::regions::{Pixel, around};
use crate::restoring::ellipse::Ellipse;
use crate::restoring::fit::{Blob, Free, Misfit, Sample, fit};

/// The price in χ² of a shape's three numbers. Noise alone pays it once in a thousand times or less.
const SHAPE_PRICE: f64 = 12.0;
/// Pixels are fitted out to this squared distance from a component, in standard deviations.
const FITTED: f64 = 10.0;
/// Components closer than this, in the squared standard deviations of their convolution, are fitted together.
const NEIGHBOURLY: f64 = 9.0;
/// Closer than this, one may stand in for the other.
const BLENDED: f64 = 4.0;
/// About the most pixels that are fitted for one component.
const MANY_PIXELS: f64 = 1500.0;
const MAX_GROUP: usize = 6;
const MAX_PASSES: usize = 6;

/// What counts as a source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    /// The beam's covariance.
    pub beam: Ellipse,
    pub grain: Grain,
    /// A new component peaks above this many times the rms.
    pub peak_sigma: f64,
    /// One that falls below this many is dropped.
    pub island_sigma: f64,
    /// The least rms by which a richer model is judged.
    pub wary_rms: f64,
    /// The share of a source's peak to which the image is true to the beam.
    pub fidelity: f64,
    pub points_only: bool,
}

impl Rules {
    pub fn point(&self, height: f64, x: f64, y: f64) -> Blob {
        Blob { height, x, y, precision: self.beam.inverse(), free: Free::Point }
    }

    /// What a model must gain in χ² to be worth its components. A peak of n σ gains about 0.75 n².
    fn price(&self, blobs: &[Blob]) -> f64 {
        let shapes = blobs.iter().filter(|blob| blob.free == Free::All).count();
        0.65 * self.peak_sigma.powi(2) * blobs.len() as f64 + SHAPE_PRICE * shapes as f64
    }
}

/// The squared distance of two blobs, in the standard deviations of their convolution.
fn separation(a: &Blob, b: &Blob) -> f64 {
    a.precision.inverse().plus(1.0, b.precision.inverse()).inverse().at(a.x - b.x, a.y - b.y)
}

/// The indices of the blobs that overlap one, nearest first.
pub(super) fn neighbours(blobs: &[Blob], of: &Blob) -> Vec<usize> {
    let mut near: Vec<(f64, usize)> = blobs.iter().map(|blob| separation(blob, of)).zip(0..).collect();
    near.retain(|&(separation, _)| separation < NEIGHBOURLY);
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    near.into_iter().take(MAX_GROUP).map(|(_, index)| index).collect()
}

/// The pixels about some blobs that are not blank, weighted by a power of the nearest blob's profile.
pub(super) fn samples_about(image: &Array2<f64>, blobs: &[Blob], power: f64) -> Vec<Sample> {
    let (mut samples, reach) = (Vec::new(), FITTED.min(16.0 / (1.0 + power)));
    // A wide blob is smooth, so some of its pixels stand for the rest. Those that narrower blobs hold are all taken.
    let step = |blob: &Blob| {
        let covariance = blob.precision.inverse();
        let crowding = 0.5 * reach * covariance.area() / MANY_PIXELS;
        (crowding.sqrt().ceil().min(0.7 * covariance.axes().0[1].sqrt()) as usize).max(1)
    };
    let mut blobs = blobs.to_vec();
    blobs.sort_by_cached_key(step);
    for (index, blob) in blobs.iter().enumerate() {
        let ([rows, columns], step) = (blob.bounds(reach, image.dim()), step(blob));
        for (row, column) in
            rows.step_by(step).flat_map(|row| columns.clone().step_by(step).map(move |column| (row, column)))
        {
            let (x, y, value) = (column as f64, row as f64, image[[row, column]]);
            let is_held = |blob: &Blob| blob.distance2(x, y) <= reach;
            if value.is_finite() && is_held(blob) && !blobs[..index].iter().any(is_held) {
                let nearest = blobs.iter().map(|blob| blob.distance2(x, y)).fold(f64::INFINITY, f64::min);
                let weight = if power > 0.0 { (-0.5 * power * nearest).exp() } else { 1.0 };
                samples.push(Sample { x, y, value, weight: weight * (step * step) as f64 });
            }
        }
    }
    samples
}

/// Adds blobs to the samples of a residual.
pub(super) fn restore(samples: &mut [Sample], blobs: &[Blob]) {
    for sample in samples {
        sample.value += blobs.iter().map(|blob| blob.at(sample.x, sample.y)).sum::<f64>();
    }
}

/// Blobs that are fitted together, and the pixels that the other blobs leave to them.
struct Group {
    members: Vec<usize>,
    blobs: Vec<Blob>,
    samples: Vec<Sample>,
    /// The misfit that counts as 1 in χ², by the noise alone.
    unit: f64,
}

/// An island and its components so far, in the island's own pixels.
pub(super) struct Deblender<'a> {
    island: Island,
    rules: &'a Rules,
}

impl<'a> Deblender<'a> {
    /// The island's components, in the pixels of the whole image.
    pub fn run(island: Island, rules: &'a Rules) -> Vec<Blob> {
        let mut this = Self { island, rules };
        for _ in 0..MAX_PASSES {
            this.island.blobs.sort_by(|a, b| b.height.total_cmp(&a.height));
            let (mut is_changed, mut index) = (false, 0);
            while index < this.island.blobs.len() {
                is_changed |= this.reconsider(index);
                index += 1;
            }
            for peak in this.peaks() {
                is_changed |= this.try_adding(peak);
            }
            if !is_changed {
                break;
            }
        }
        this.island.into_blobs()
    }

    /// The rms at a place, with the image's errors about bright sources. They are taken to be twice as wide as those.
    fn uncertainty(&self, x: f64, y: f64) -> f64 {
        let halo = |blob: &Blob| blob.height * (-blob.distance2(x, y) / 8.0).exp();
        self.island.rms_at(x, y).hypot(self.rules.fidelity * self.island.blobs.iter().map(halo).fold(0.0, f64::max))
    }

    /// The residual's local maxima that may be sources, highest first.
    fn peaks(&self) -> Vec<Pixel> {
        let Island { residual, rms, pixels, .. } = &self.island;
        let is_peak = |&pixel: &Pixel| {
            residual[pixel] > self.rules.peak_sigma * rms[pixel].max(self.rules.wary_rms)
                && !around(pixel, 1, residual.dim()).any(|next| residual[next] > residual[pixel])
        };
        let mut peaks: Vec<Pixel> = pixels.iter().copied().filter(is_peak).collect();
        peaks.sort_by(|&a, &b| residual[b].total_cmp(&residual[a]));
        peaks
    }

    /// The blobs near one, which need not be in the model yet.
    fn group(&self, about: Blob) -> Group {
        let members = neighbours(&self.island.blobs, &about);
        let blobs: Vec<Blob> = members.iter().map(|&index| self.island.blobs[index]).collect();
        let covered = if blobs.first() == Some(&about) { blobs.clone() } else { [&blobs[..], &[about]].concat() };
        let mut samples = samples_about(&self.island.residual, &covered, 0.0);
        restore(&mut samples, &blobs);
        let unit = self.island.rms_at(about.x, about.y).powi(2) * self.rules.grain.inflation(0.0);
        Group { members, blobs, samples, unit }
    }

    fn fitted(&self, group: &Group, mut blobs: Vec<Blob>) -> (Vec<Blob>, f64) {
        let (rows, columns) = self.island.residual.dim();
        let (least, widest) = (0.5 * self.rules.beam.axes().0[1], (0.5 * rows.max(columns) as f64).powi(2));
        let allows = |blob: &Blob| {
            let [major, minor] = blob.precision.inverse().axes().0;
            let is_inside = (-1.0..columns as f64).contains(&blob.x) && (-1.0..rows as f64).contains(&blob.y);
            is_inside && (blob.free == Free::Point || (minor > least && major < widest))
        };
        let misfit = fit(&group.samples, &mut blobs, 1e-2 * group.unit, &allows).sum;
        (blobs, misfit)
    }

    fn replace(&mut self, group: &Group, blobs: &[Blob]) {
        let island = &mut self.island;
        group.blobs.iter().for_each(|blob| blob.add_to(&mut island.residual, 1.0));
        blobs.iter().for_each(|blob| blob.add_to(&mut island.residual, -1.0));
        if blobs.len() < group.members.len() {
            group.members[1..].iter().zip(blobs).for_each(|(&index, blob)| island.blobs[index] = *blob);
            island.blobs.remove(group.members[0]);
        } else {
            group.members.iter().zip(blobs).for_each(|(&index, blob)| island.blobs[index] = *blob);
            island.blobs.extend(&blobs[group.members.len()..]);
        }
    }

    /// Whether a blob is too faint to keep, or sits on blank pixels.
    fn is_spurious(&self, blob: &Blob) -> bool {
        blob.height < self.rules.island_sigma * self.island.rms_at(blob.x, blob.y) || self.island.is_blank(blob)
    }

    fn try_adding(&mut self, [row, column]: Pixel) -> bool {
        let new = self.rules.point(self.island.residual[[row, column]], column as f64, row as f64);
        let uncertainty = self.uncertainty(new.x, new.y).max(self.rules.wary_rms);
        if new.height <= self.rules.peak_sigma * uncertainty {
            return false;
        }
        let group = self.group(new);
        let (blobs, misfit) = self.fitted(&group, [&group.blobs[..], &[new]].concat());
        let is_gain = group.blobs.is_empty() || {
            let gain = self.fitted(&group, group.blobs.clone()).1 - misfit;
            gain > self.rules.price(&[new]) * uncertainty.powi(2) * self.rules.grain.inflation(0.0)
        };
        if !is_gain || blobs.iter().any(|blob| self.is_spurious(blob)) {
            return false;
        }
        self.replace(&group, &blobs);
        // A wide source takes its shape now, over a widening patch, before its flanks are taken for more sources.
        let index = self.island.blobs.len() - 1;
        for _ in 0..MAX_PASSES {
            if index >= self.island.blobs.len() || !self.reconsider(index) {
                break;
            }
        }
        true
    }

    /// Refits a blob and gives it its best form. Whether the model changed much.
    fn reconsider(&mut self, index: usize) -> bool {
        let before = self.island.blobs[index];
        let group = self.group(before);
        let (current, misfit) = self.fitted(&group, group.blobs.clone());
        let (blob, others) = (current[0], &current[1..]);
        if self.is_spurious(&blob) {
            let rest = self.fitted(&group, group.blobs[1..].to_vec()).0;
            self.replace(&group, &rest);
            return true;
        }
        let with = |first: Blob, last: &[Blob]| self.fitted(&group, [&[first], others, last].concat());
        let (uncertainty, inflation) = (self.uncertainty(blob.x, blob.y), self.rules.grain.inflation(0.0));
        let wary = uncertainty.max(self.rules.wary_rms);
        let mut forms = Vec::new();
        if let Some(other) = others.first().filter(|other| separation(&blob, other) < BLENDED) {
            let merged = merged(&blob, other, self.rules);
            forms.extend(merged.map(|merged| self.fitted(&group, [&[merged], &others[1..]].concat())));
        }
        let mut shaped = (blob.free == Free::All).then_some(blob);
        if shaped.is_some() {
            forms.push(with(self.rules.point(blob.height, blob.x, blob.y), &[]));
        } else if misfit > SHAPE_PRICE * wary * wary * inflation {
            let form = with(Blob { free: Free::All, ..blob }, &[]);
            shaped = (misfit - form.1 > 0.5 * SHAPE_PRICE * wary * wary * inflation).then_some(form.0[0]);
            if !self.rules.points_only && halves(&form.0[0], self.rules).is_some() {
                forms.push(form);
            }
        }
        // Two points cannot stand for what is resolved both ways, unless they must.
        let is_thin = |blob: &Blob| {
            let [long, short] = blob.precision.inverse().plus(-1.0, self.rules.beam).axes().0;
            self.rules.points_only || short < 0.3 * long.max(self.rules.beam.axes().0[1])
        };
        if let Some([first, second]) = shaped.filter(is_thin).and_then(|shaped| halves(&shaped, self.rules)) {
            let form = with(first, &[second]);
            let is_clear = |blob: &Blob| blob.height > self.rules.peak_sigma * self.island.rms_at(blob.x, blob.y);
            if is_clear(&form.0[0]) && form.0.last().is_some_and(is_clear) {
                forms.push(form);
            }
        }
        let gain = |(blobs, form_misfit): &(Vec<Blob>, f64)| {
            let price = self.rules.price(blobs) - self.rules.price(&current);
            misfit - form_misfit - price * inflation * if price > 0.0 { wary } else { uncertainty }.powi(2)
        };
        forms.retain(|form| gain(form) > 0.0 && !form.0.iter().any(|blob| self.is_spurious(blob)));
        let best = forms.into_iter().max_by(|a, b| gain(a).total_cmp(&gain(b)));
        self.replace(&group, best.as_ref().map_or(&current, |form| &form.0));
        best.is_some() || (blob.precision.determinant() / before.precision.determinant()).ln().abs() > 0.05
    }
}

/// The two equal points that have a Gaussian's flux and length, if it is longer than the beam.
fn halves(blob: &Blob, rules: &Rules) -> Option<[Blob; 2]> {
    let covariance = blob.precision.inverse();
    let ([excess, _], [x, y]) = covariance.plus(-1.0, rules.beam).axes();
    let height = 0.5 * blob.height * covariance.area() / rules.beam.area();
    let half = |side: f64| rules.point(height, blob.x + side * x, blob.y + side * y);
    (excess > 0.0).then(|| [excess.sqrt(), -excess.sqrt()].map(half))
}

/// Two blobs as one of their flux and centre: a point and, where shapes are allowed, a Gaussian of their extent.
fn merged(a: &Blob, b: &Blob, rules: &Rules) -> impl Iterator<Item = Blob> + use<> {
    let [flux_a, flux_b] = [a, b].map(|blob| blob.height * blob.precision.inverse().area());
    let (flux, dx, dy) = (flux_a + flux_b, b.x - a.x, b.y - a.y);
    let share = (flux_b / flux).clamp(0.0, 1.0);
    let point = rules.point(flux / rules.beam.area(), a.x + share * dx, a.y + share * dy);
    let covariance = Ellipse::default()
        .plus(1.0 - share, a.precision.inverse())
        .plus(share, b.precision.inverse())
        .plus(share * (1.0 - share), Ellipse { xx: dx * dx, xy: dx * dy, yy: dy * dy });
    let shaped = Blob { height: flux / covariance.area(), precision: covariance.inverse(), free: Free::All, ..point };
    std::iter::once(point).chain((!rules.points_only).then_some(shaped))
}

/// A blob's neighbours with it first, and the pixels of a residual about them with them put back.
pub(super) fn surroundings(
    residual: &Array2<f64>,
    blobs: &[Blob],
    index: usize,
    power: f64,
) -> (Vec<Blob>, Vec<Sample>) {
    let group: Vec<Blob> = neighbours(blobs, &blobs[index]).into_iter().map(|index| blobs[index]).collect();
    let mut samples = samples_about(residual, &group, power);
    restore(&mut samples, &group);
    (group, samples)
}

/// The standard errors of the first blob's flux, as a share of it, and of its place in pixels, for pixels of variance 1.
pub(super) fn errors(misfit: &Misfit, blob: &Blob) -> [f64; 2] {
    // The flux is the height over the root of the precision's determinant.
    let Ellipse { xx, xy, yy } = blob.precision.inverse();
    let log_flux = [1.0 / blob.height, 0.0, 0.0, -0.5 * xx, -xy, -0.5 * yy];
    let flux = misfit.variance(&log_flux[..if blob.free == Free::All { 6 } else { 3 }]);
    [flux.sqrt(), (misfit.variance(&[0.0, 1.0]) + misfit.variance(&[0.0, 0.0, 1.0])).sqrt()]
}
