//! The background and the noise of an image, and how they change across it.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use crate::pixels::{for_each_row, zeros};
use crate::restoring::ellipse::Ellipse;

/// Pixels further than this many standard deviations from the mean are left out.
const CLIP: f64 = 3.0;
/// The standard deviation of a unit normal after such clipping has settled.
const CLIPPED_RMS: f64 = 0.9848;
/// The median of a unit normal's absolute value.
const MEDIAN_DEVIATION: f64 = 0.6745;
/// About how many pixels along each side stand for a whole image.
const SAMPLES_PER_SIDE: usize = 256;
/// A box with fewer pixels takes the whole image's figures.
const LEAST_SAMPLES: usize = 50;
const LANES: usize = 4;

fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// The mean and the standard deviation of the values that are not outliers.
fn clipped(mut values: Vec<f64>) -> [f64; 2] {
    if values.is_empty() {
        return [0.0; 2];
    }
    let mut mean = median(&mut values);
    let mut rms = median(&mut values.iter().map(|value| (value - mean).abs()).collect::<Vec<_>>()) / MEDIAN_DEVIATION;
    // Sums run side by side, with no branch, so that they vectorise.
    values.resize(values.len().next_multiple_of(LANES), f64::NAN);
    for _ in 0..4 {
        let [mut count, mut sum, mut squares] = [[0.0; LANES]; 3];
        for values in values.as_chunks::<LANES>().0 {
            for (lane, value) in values.iter().enumerate() {
                let is_kept = (value - mean).abs() <= CLIP * rms;
                let offset = if is_kept { value - mean } else { 0.0 };
                count[lane] += if is_kept { 1.0 } else { 0.0 };
                sum[lane] += offset;
                squares[lane] += offset * offset;
            }
        }
        let [count, sum, squares] = [count, sum, squares].map(|lanes| lanes.iter().sum::<f64>());
        mean += sum / count;
        rms = (squares / count - (sum / count).powi(2)).max(0.0).sqrt() / CLIPPED_RMS;
    }
    [mean, rms]
}

/// Every `step`th pixel each way that is not blank.
fn samples(image: ArrayView2<f64>, step: usize) -> Vec<f64> {
    image.slice(s![..;step, ..;step]).iter().copied().filter(|value| value.is_finite()).collect()
}

fn sampling_step(image: ArrayView2<f64>) -> usize {
    (image.len().isqrt() / SAMPLES_PER_SIDE).max(1)
}

/// The standard deviation of an image's pixels, leaving out sources and blanks.
pub fn image_rms(image: ArrayView2<f64>) -> f64 {
    clipped(samples(image, sampling_step(image)))[1]
}

/// The background and the rms at each pixel: those of overlapping boxes, interpolated.
pub(super) struct NoiseMap {
    boxes: Array2<[f64; 2]>,
    shape: (usize, usize),
}

impl NoiseMap {
    /// Boxes are about `side` pixels wide and overlap by half.
    pub fn new(image: ArrayView2<f64>, side: usize, beam: Ellipse) -> Self {
        // Pixels closer than half a beam tell little more than one of them does.
        let step = ((0.5 * beam.width()) as usize).min(side / 20).max(1);
        let spans = |count: usize| -> Vec<Range<usize>> {
            let halves = (2 * count).div_ceil(side).max(2);
            (0..halves - 1).map(|index| index * count / halves..(index + 2) * count / halves).collect()
        };
        let (rows, columns) = (spans(image.nrows()), spans(image.ncols()));
        let whole = std::sync::LazyLock::new(|| clipped(samples(image, sampling_step(image))));
        let measure = |index: usize| {
            let (rows, columns) = (rows[index / columns.len()].clone(), columns[index % columns.len()].clone());
            let values = samples(image.slice(s![rows, columns]), step);
            if values.len() < LEAST_SAMPLES { *whole } else { clipped(values) }
        };
        let boxes = (0..rows.len() * columns.len()).into_par_iter().map(measure).collect();
        let boxes = Array2::from_shape_vec((rows.len(), columns.len()), boxes).expect("there is one for each box");
        Self { boxes, shape: image.dim() }
    }

    pub fn background(&self) -> Array2<f64> {
        self.interpolated(0)
    }

    pub fn rms(&self) -> Array2<f64> {
        self.interpolated(1)
    }

    /// The background and the rms of the box nearest to a place.
    pub fn near(&self, x: f64, y: f64) -> [f64; 2] {
        let nearest = |(low, high, share): (usize, usize, f64)| if share < 0.5 { low } else { high };
        let (rows, columns) = self.boxes.dim();
        self.boxes[[nearest(between(y, self.shape.0, rows)), nearest(between(x, self.shape.1, columns))]]
    }

    fn interpolated(&self, figure: usize) -> Array2<f64> {
        let ((rows, columns), boxes) = (self.shape, &self.boxes);
        let across = Array2::from_shape_fn((boxes.nrows(), columns), |(row, column)| {
            let (low, high, share) = between(column as f64, columns, boxes.ncols());
            (1.0 - share) * boxes[[row, low]][figure] + share * boxes[[row, high]][figure]
        });
        let mut map = zeros(self.shape);
        for_each_row(&mut map, |row, mut line| {
            let (low, high, share) = between(row as f64, rows, boxes.nrows());
            line.scaled_add(1.0 - share, &across.row(low));
            line.scaled_add(share, &across.row(high));
        });
        map
    }
}

/// The boxes on either side of a place along an axis, and the share of the second.
fn between(place: f64, pixels: usize, boxes: usize) -> (usize, usize, f64) {
    let index = ((place + 0.5) * (boxes + 1) as f64 / pixels as f64 - 1.0).clamp(0.0, (boxes - 1) as f64);
    (index as usize, (index as usize + 1).min(boxes - 1), index.fract())
}

/// How the noise of neighbouring pixels is related: as a Gaussian whose covariance is `spread` times the beam's.
/// That is 1 for an interferometer's thermal noise, 2 for noise smoothed by the beam and near 0 for white noise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grain {
    spread: f64,
    beam_area: f64,
}

impl Grain {
    pub fn thermal(beam: Ellipse) -> Self {
        Self { spread: 1.0, beam_area: beam.area() }
    }

    /// Compares the differences of pixels that lie about one standard deviation of the beam apart with their rms.
    pub fn measure(image: ArrayView2<f64>, beam: Ellipse) -> Self {
        let (precision, step) = (beam.inverse(), sampling_step(image));
        let lag = precision.xx.powf(-0.5).round().max(1.0) as usize;
        let pairs = image
            .outer_iter()
            .step_by(step)
            .flat_map(|row| (lag..row.len()).step_by(step).map(move |column| row[column] - row[column - lag]));
        let differences = clipped(pairs.filter(|value| value.is_finite()).collect())[1];
        let correlation = 1.0 - 0.5 * (differences / image_rms(image)).powi(2);
        let spread = -0.5 * precision.at(lag as f64, 0.0) / correlation.ln();
        let white = 1.0 / beam.area();
        Self { spread: if correlation > 0.1 { spread.max(white).min(2.0) } else { white }, beam_area: beam.area() }
    }

    /// The power of the beam that best weights the pixels of a point. Where the noise is as smooth as the source, the
    /// wings add noise and no knowledge.
    pub fn best_power(self) -> f64 {
        1.0 / (1.0 - self.spread).max(1.0 / 3.0) - 1.0
    }

    /// The variance of a point's height, fitted with such weights, over what independent pixels would give.
    pub fn inflation(self, power: f64) -> f64 {
        let (a, c) = (1.0 / (1.0 + power), self.spread);
        self.beam_area / (2.0 + power) * c * (a + 1.0).powi(2) / (2.0 * a + c)
    }

    /// The same for its place.
    pub fn place_inflation(self, power: f64) -> f64 {
        self.inflation(power).powi(2) / (self.beam_area * self.spread)
    }
}
