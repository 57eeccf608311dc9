//! Least-squares fits of sums of Gaussians to pixels.

use std::ops::Range;

use ndarray::Array2;
use spinflip_tasks::vectorised;

use super::ellipse::Ellipse;

/// The squared distance, in standard deviations, past which a Gaussian is below 2e-9 of its peak.
const NEGLIGIBLE: f64 = 40.0;
const MAX_STEPS: usize = 60;
/// A fit ends when a step would gain less than this share of the misfit.
const LEAST_GAIN: f64 = 1e-4;
/// How many pixels are worked on at once.
const BATCH: usize = 32;

type Batch = [f64; BATCH];

/// `exp(−d² / 2)` to 1e-12, as the 64th power of a series, which vectorises.
#[inline(always)]
fn profile(distance2: f64) -> f64 {
    let x = distance2 * (-0.5 / 64.0);
    let tail = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0)));
    let mut power = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * tail)));
    for _ in 0..6 {
        power *= power;
    }
    if distance2 < NEGLIGIBLE { power } else { 0.0 }
}

/// Which of a blob's height, column, row and three numbers of shape a fit may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Free {
    Height,
    Point,
    Shape,
    All,
}

impl Free {
    fn parameters(self) -> Range<usize> {
        match self {
            Self::Height => 0..1,
            Self::Point => 0..3,
            Self::Shape => 3..6,
            Self::All => 0..6,
        }
    }
}

/// A Gaussian in an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Blob {
    pub height: f64,
    pub x: f64,
    pub y: f64,
    /// The inverse of its covariance.
    pub precision: Ellipse,
    pub free: Free,
}

impl Blob {
    /// The squared distance from the centre, in standard deviations.
    #[inline]
    pub fn distance2(&self, x: f64, y: f64) -> f64 {
        self.precision.at(x - self.x, y - self.y)
    }

    #[inline]
    pub fn at(&self, x: f64, y: f64) -> f64 {
        self.height * profile(self.distance2(x, y))
    }

    /// The rows and columns of an image that hold every pixel within a squared distance.
    pub fn bounds(&self, distance2: f64, (rows, columns): (usize, usize)) -> [Range<usize>; 2] {
        let covariance = self.precision.inverse();
        [(self.y, covariance.yy, rows), (self.x, covariance.xx, columns)].map(|(centre, variance, count)| {
            let reach = (distance2 * variance).sqrt();
            ((centre - reach).ceil() as usize).min(count)..((centre + reach + 1.0) as usize).min(count)
        })
    }

    /// Adds a multiple of the blob to an image.
    pub fn add_to(&self, image: &mut Array2<f64>, factor: f64) {
        let [rows, columns] = self.bounds(NEGLIGIBLE, image.dim());
        for row in rows {
            for column in columns.clone() {
                image[[row, column]] += factor * self.at(column as f64, row as f64);
            }
        }
    }

    fn moved(mut self, step: &[f64]) -> Self {
        let Ellipse { xx, xy, yy } = &mut self.precision;
        let values = [&mut self.height, &mut self.x, &mut self.y, xx, xy, yy];
        values.into_iter().skip(self.free.parameters().start).zip(step).for_each(|(value, step)| *value += step);
        self
    }
}

/// A pixel to be fitted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub x: f64,
    pub y: f64,
    pub value: f64,
    pub weight: f64,
}

/// The weighted sum of squared residuals, with its Gauss-Newton curvature and downhill direction.
pub(crate) struct Misfit {
    pub sum: f64,
    /// The lower triangle of `JᵀWJ`, in a square by rows.
    curvature: Vec<f64>,
    slope: Vec<f64>,
}

impl Misfit {
    pub fn of(samples: &[Sample], blobs: &[Blob]) -> Self {
        vectorised(
            #[inline(always)]
            || Self::summed(samples, blobs),
        )
    }

    #[inline(always)]
    fn summed(samples: &[Sample], blobs: &[Blob]) -> Self {
        let count = blobs.iter().map(|blob| blob.free.parameters().len()).sum();
        let (mut sum, mut curvature, mut slope) = (0.0, vec![0.0; count * count], vec![0.0; count]);
        // The derivatives by those parameters that matter to a batch, with their indices.
        let mut gradients: Vec<(usize, Batch)> = Vec::with_capacity(count);
        for batch in samples.chunks(BATCH) {
            let [mut x, mut y, mut residual, mut weight] = [[0.0; BATCH]; 4];
            for (i, sample) in batch.iter().enumerate() {
                (x[i], y[i], residual[i], weight[i]) = (sample.x, sample.y, sample.value, sample.weight);
            }
            gradients.clear();
            let mut first = 0;
            for blob in blobs {
                let (p, mut all) = (blob.precision, [[0.0; BATCH]; 6]);
                for i in 0..BATCH {
                    let (dx, dy) = (x[i] - blob.x, y[i] - blob.y);
                    let unit = profile(p.at(dx, dy));
                    let value = blob.height * unit;
                    residual[i] -= value;
                    (all[0][i], all[1][i], all[2][i]) =
                        (unit, value * (p.xx * dx + p.xy * dy), value * (p.xy * dx + p.yy * dy));
                    (all[3][i], all[4][i], all[5][i]) =
                        (-0.5 * value * dx * dx, -value * dx * dy, -0.5 * value * dy * dy);
                }
                if batch_dot(&all[0], &weight) > 0.0 {
                    gradients.extend((first..).zip(all[blob.free.parameters()].iter().copied()));
                }
                first += blob.free.parameters().len();
            }
            sum += batch_dot(&product(&weight, &residual), &residual);
            for (place, (row, gradient)) in gradients.iter().enumerate() {
                let weighted = product(&weight, gradient);
                slope[*row] += batch_dot(&weighted, &residual);
                for (column, other) in &gradients[..=place] {
                    curvature[row * count + column] += batch_dot(&weighted, other);
                }
            }
        }
        Self { sum, curvature, slope }
    }

    /// Solves with the curvature, its diagonal raised by a share, by Cholesky's method.
    fn solve(&self, damping: f64, mut vector: Vec<f64>) -> Option<Vec<f64>> {
        let (count, mut factor) = (self.slope.len(), self.curvature.clone());
        for i in 0..count {
            factor[i * count + i] *= 1.0 + damping;
            for j in 0..=i {
                let known: f64 = (0..j).map(|k| factor[i * count + k] * factor[j * count + k]).sum();
                let rest = factor[i * count + j] - known;
                factor[i * count + j] = if j < i { rest / factor[j * count + j] } else { rest.sqrt() };
            }
            let known: f64 = (0..i).map(|k| factor[i * count + k] * vector[k]).sum();
            vector[i] = (vector[i] - known) / factor[i * count + i];
        }
        for i in (0..count).rev() {
            let known: f64 = (i + 1..count).map(|k| factor[k * count + i] * vector[k]).sum();
            vector[i] = (vector[i] - known) / factor[i * count + i];
        }
        vector.iter().all(|value| value.is_finite()).then_some(vector)
    }

    /// The Gauss-Newton step, which is exact when only heights are free.
    pub fn step(&self) -> Option<Vec<f64>> {
        self.solve(1e-12, self.slope.clone())
    }

    /// The variance of a combination of the first parameters, for independent pixels of variance 1 / weight.
    pub fn variance(&self, combination: &[f64]) -> f64 {
        let mut vector = combination.to_vec();
        vector.resize(self.slope.len(), 0.0);
        self.solve(1e-12, vector).map_or(f64::INFINITY, |solved| dot(&solved, combination))
    }
}

#[inline(always)]
fn product(a: &Batch, b: &Batch) -> Batch {
    let mut product = *a;
    product.iter_mut().zip(b).for_each(|(a, b)| *a *= b);
    product
}

/// Sums in a fixed order that vectorises.
#[inline(always)]
fn batch_dot(a: &Batch, b: &Batch) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Moves the blobs downhill by Levenberg and Marquardt's method, through allowed states only, until a step would gain
/// less than `tolerance`.
pub(crate) fn fit(samples: &[Sample], blobs: &mut [Blob], tolerance: f64, allows: &dyn Fn(&Blob) -> bool) -> Misfit {
    let (mut misfit, mut damping) = (Misfit::of(samples, blobs), 1e-6);
    for _ in 0..MAX_STEPS {
        let Some(step) = misfit.solve(damping, misfit.slope.clone()) else { break };
        let is_last = dot(&step, &misfit.slope) <= tolerance.max(LEAST_GAIN * misfit.sum);
        let mut rest = &step[..];
        let mut take =
            |blob: &Blob| rest.split_off(..blob.free.parameters().len()).expect("a step has every parameter");
        let moved: Vec<Blob> = blobs.iter().map(|blob| blob.moved(take(blob))).collect();
        let is_valid = |blob: &Blob| blob.precision.xx > 0.0 && blob.precision.determinant() > 0.0 && allows(blob);
        let trial = moved.iter().all(is_valid).then(|| Misfit::of(samples, &moved));
        match trial.filter(|trial| trial.sum < misfit.sum) {
            Some(trial) => {
                blobs.copy_from_slice(&moved);
                (misfit, damping) = (trial, 0.2 * damping);
            }
            None => damping = (10.0 * damping).max(1e-5),
        }
        if is_last {
            break;
        }
    }
    misfit
}
