//! The latent coordinates of a trained kernel, and the decoder that takes them.

use ndarray::{Array1, Array2, Axis};

use crate::Gaussian;
use crate::vae::decoder::{LATENT, Layer};

/// The coordinates in which the training spectra's latent points have zero mean and unit covariance, so that one
/// prior suits every kernel: raw = mean + axes x.
pub(super) struct LatentFrame {
    mean: Array1<f64>,
    axes: Array2<f64>,
}

impl LatentFrame {
    pub fn of(points: &[[f64; LATENT]]) -> Self {
        let points = ndarray::aview2(points);
        let mean = points.sum_axis(Axis(0)) / points.nrows() as f64;
        let offsets = &points - &mean;
        // The addition keeps the axes apart where the spectra need fewer than two numbers.
        let covariance = offsets.t().dot(&offsets) / points.nrows() as f64;
        let covariance = &covariance + 1e-9 * (1.0 + covariance.diag().sum()) * Array2::<f64>::eye(LATENT);
        Self { mean, axes: Gaussian::new(covariance.view()).root().to_owned() }
    }

    pub fn standardise(&self, raw: [f64; LATENT]) -> [f64; LATENT] {
        let (axes, x, y) = (&self.axes, raw[0] - self.mean[0], raw[1] - self.mean[1]);
        let determinant = axes[[0, 0]] * axes[[1, 1]] - axes[[0, 1]] * axes[[1, 0]];
        [(axes[[1, 1]] * x - axes[[0, 1]] * y) / determinant, (axes[[0, 0]] * y - axes[[1, 0]] * x) / determinant]
    }
}

/// Folds the latent frame into the first layer and the mean shape into the last, and rounds for a short file.
pub(super) fn finished_layers(mut layers: Vec<Layer>, frame: &LatentFrame, mean_shape: &Array1<f64>) -> Vec<Layer> {
    let Layer { weight, bias, .. } = &mut layers[0];
    for (weights, bias) in weight.iter_mut().zip(bias) {
        let raw = ndarray::aview1(weights);
        *bias += raw.dot(&frame.mean);
        *weights = raw.dot(&frame.axes).to_vec();
    }
    let last = layers.len() - 1;
    layers[last].bias.iter_mut().zip(mean_shape).for_each(|(bias, mean)| *bias += mean);
    for layer in &mut layers {
        let values = layer.weight.iter_mut().flatten().chain(&mut layer.bias);
        values.for_each(|value| *value = (*value * 1e6).round() / 1e6);
    }
    layers
}
