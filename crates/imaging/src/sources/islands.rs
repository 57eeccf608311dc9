//! Islands: the connected regions that stand above the noise.

use ndarray::{Array2, Zip, s};
use rayon::prelude::*;

use super::deblend::{Deblender, Rules};
use crate::regions::{Pixel, regions};
use crate::restoring::fit::Blob;

/// A region cut out with a margin.
pub(super) struct Island {
    /// The row and column of the cut-out's first pixel in the whole image.
    origin: Pixel,
    /// The region's own pixels.
    pub pixels: Vec<Pixel>,
    /// The image minus the blobs. Other islands that have no model yet are blank.
    pub residual: Array2<f64>,
    pub rms: Array2<f64>,
    pub blobs: Vec<Blob>,
}

/// The pixel of an image that is nearest to a place.
pub(super) fn nearest(x: f64, y: f64, (rows, columns): (usize, usize)) -> Pixel {
    [((y + 0.5) as usize).min(rows - 1), ((x + 0.5) as usize).min(columns - 1)]
}

impl Island {
    pub fn rms_at(&self, x: f64, y: f64) -> f64 {
        self.rms[nearest(x, y, self.rms.dim())]
    }

    /// Whether the four pixels round a blob's centre are all blank.
    pub fn is_blank(&self, blob: &Blob) -> bool {
        let corner = |(dx, dy): (f64, f64)| self.residual[nearest(blob.x + dx, blob.y + dy, self.rms.dim())];
        [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)].into_iter().map(corner).all(f64::is_nan)
    }

    pub fn into_blobs(self) -> Vec<Blob> {
        let [row, column] = self.origin.map(|index| index as f64);
        self.blobs.iter().map(|blob| Blob { x: blob.x + column, y: blob.y + row, ..*blob }).collect()
    }
}

/// The components of each island of an image, which is given as a residual and the blobs that were taken from it.
/// Those are refitted, and may be split, merged or dropped.
pub(super) fn search(residual: &Array2<f64>, known: &[Blob], rms: &Array2<f64>, rules: &Rules) -> Vec<Vec<Blob>> {
    let shape = residual.dim();
    let mut image = std::borrow::Cow::Borrowed(residual);
    known.iter().for_each(|blob| blob.add_to(image.to_mut(), 1.0));
    let mut regions = regions(Zip::from(&*image).and(rms).map_collect(|&value, rms| value > rules.island_sigma * rms));
    regions.retain(|pixels| pixels.iter().any(|&pixel| image[pixel] > rules.peak_sigma * rms[pixel]));
    // Labels count from 1.
    let mut labels = Array2::<u32>::zeros(shape);
    regions.iter().zip(1..).for_each(|(pixels, label)| pixels.iter().for_each(|&pixel| labels[pixel] = label));
    let mut members = vec![Vec::new(); regions.len() + 1];
    known.iter().for_each(|blob| members[labels[nearest(blob.x, blob.y, shape)] as usize].push(*blob));

    let cut_out = |index: usize| {
        let pixels = &regions[index];
        let [rows, columns] =
            [(0, shape.0, rules.beam.yy), (1, shape.1, rules.beam.xx)].map(|(axis, count, variance)| {
                let (low, high) =
                    pixels.iter().fold((count, 0), |(low, high), at| (at[axis].min(low), at[axis].max(high)));
                let margin = (3.0 * variance.sqrt()).max(0.4 * (high - low) as f64).ceil() as usize;
                low.saturating_sub(margin)..(high + margin + 1).min(count)
            });
        let (origin, window) = ([rows.start, columns.start], s![rows, columns]);
        let is_usable = |label: usize| label == 0 || label == index + 1 || !members[label].is_empty();
        let residual = Zip::from(residual.slice(window))
            .and(labels.slice(window))
            .map_collect(|&value, &label| if is_usable(label as usize) { value } else { f64::NAN });
        let moved = |blob: &Blob| Blob { x: blob.x - origin[1] as f64, y: blob.y - origin[0] as f64, ..*blob };
        Island {
            origin,
            pixels: pixels.iter().map(|&[row, column]| [row - origin[0], column - origin[1]]).collect(),
            residual,
            rms: rms.slice(window).to_owned(),
            blobs: members[index + 1].iter().map(moved).collect(),
        }
    };
    let mut islands: Vec<_> = (0..regions.len()).into_par_iter().map(|at| Deblender::run(cut_out(at), rules)).collect();
    islands.retain(|blobs| !blobs.is_empty());
    islands
}
