//! Sums over whole images. Threads share their rows, and no result depends on how.

use ndarray::{Array2, ArrayView1, ArrayViewMut1};
use rayon::prelude::*;

/// The least pixels that are worth a task.
const TASK_PIXELS: usize = 1 << 15;

fn task_rows<T>(image: &Array2<T>) -> usize {
    TASK_PIXELS.div_ceil(image.ncols().max(1))
}

/// Gives `work` each row with its index.
pub(crate) fn for_each_row<T: Send>(image: &mut Array2<T>, work: impl Fn(usize, ArrayViewMut1<'_, T>) + Sync) {
    let (least, rows): (_, Vec<_>) = (task_rows(image), image.outer_iter_mut().collect());
    rows.into_par_iter().enumerate().with_min_len(least).for_each(|(index, row)| work(index, row));
}

/// A blank image. A fresh page that is read before it is written costs two faults, so these are written at once.
pub(crate) fn zeros(shape: (usize, usize)) -> Array2<f64> {
    let pixels = rayon::iter::repeat_n(0.0, shape.0 * shape.1).with_min_len(TASK_PIXELS).collect();
    Array2::from_shape_vec(shape, pixels).expect("there is a value for each pixel")
}

/// A figure for each row.
fn of_rows(image: &Array2<f64>, figure: fn(ArrayView1<'_, f64>) -> f64) -> Vec<f64> {
    (0..image.nrows()).into_par_iter().with_min_len(task_rows(image)).map(|row| figure(image.row(row))).collect()
}

pub(crate) fn add_scaled(sum: &mut Array2<f64>, factor: f64, image: &Array2<f64>) {
    for_each_row(sum, |row, mut sum| sum.scaled_add(factor, &image.row(row)));
}

/// Weights scaled to a sum of 1, or all 0.
pub(crate) fn shares(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total.max(f64::MIN_POSITIVE)).collect()
}

pub(crate) fn weighted_sum<'a>(shares: &[f64], images: impl IntoIterator<Item = &'a Array2<f64>>) -> Array2<f64> {
    let images: Vec<_> = images.into_iter().collect();
    let mut sum = zeros(images.first().map_or((0, 0), |image| image.dim()));
    for_each_row(&mut sum, |row, mut sum| {
        for (image, &share) in images.iter().zip(shares).filter(|(_, share)| **share > 0.0) {
            sum.scaled_add(share, &image.row(row));
        }
    });
    sum
}

/// The largest absolute value.
pub(crate) fn largest(image: &Array2<f64>) -> f64 {
    of_rows(image, |row| row.fold(0.0, |peak, value| value.abs().max(peak))).into_iter().fold(0.0, f64::max)
}

pub(crate) fn rms(image: &Array2<f64>) -> f64 {
    let squares = of_rows(image, |row| row.dot(&row));
    (squares.iter().sum::<f64>() / image.len() as f64).sqrt()
}
