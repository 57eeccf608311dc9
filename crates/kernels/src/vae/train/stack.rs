//! A stack of layers, with the state of its optimiser.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::Optimiser;
use super::dense::{self, Batch, ROWS};
use super::simd::Simd256;
use crate::vae::decoder::{Activation, Layer};

/// Rectified layers, and a last one that is linear.
#[derive(Clone)]
pub(super) struct Stack {
    widths: Vec<usize>,
    layers: Vec<Weights>,
    /// The input, then each layer's output.
    pub values: Vec<Batch>,
    /// The loss's gradient with respect to each of `values`, before its rectifier.
    pub gradients: Vec<Batch>,
}

#[derive(Clone)]
struct Weights {
    /// Its place in the gradient of the whole stack.
    place: Range<usize>,
    params: Vec<f32>,
    momentum: Vec<f32>,
    squares: Vec<f32>,
}

/// The coefficients of one update. Adagrad is the case with no momentum and no forgetting.
#[derive(Clone, Copy)]
pub(super) struct Step {
    rate: f32,
    momentum: f32,
    kept_squares: f32,
    new_squares: f32,
}

impl Step {
    /// Update number `index`, counted from 0, of `count`.
    pub fn new(optimiser: Optimiser, learning_rate: f64, index: usize, count: usize) -> Self {
        match optimiser {
            Optimiser::Adagrad => {
                Self { rate: learning_rate as f32, momentum: 0.0, kept_squares: 1.0, new_squares: 1.0 }
            }
            Optimiser::Adam => {
                let filled = |decay: f64| 1.0 - libm::pow(decay, index as f64 + 1.0);
                let rate = learning_rate * (1.0 - index as f64 / count as f64) * filled(0.999).sqrt() / filled(0.9);
                Self { rate: rate as f32, momentum: 0.9, kept_squares: 0.999, new_squares: 0.001 }
            }
        }
    }
}

impl Stack {
    /// Layers between `widths`, for batches of `spectra`, with uniform weights of variance 1/inputs.
    pub fn new(widths: Vec<usize>, spectra: usize, rng: &mut impl Rng) -> Self {
        let values: Vec<Batch> = widths.iter().map(|&width| Batch::zeros(width, spectra)).collect();
        let mut place = 0..0;
        let layer = |index: usize| {
            let zeros = vec![0.0; dense::param_count(&values[index], &values[index + 1])];
            let (mut params, inputs, outputs) = (zeros.clone(), widths[index], widths[index + 1]);
            let bound = (3.0 / inputs as f32).sqrt();
            for row in params.chunks_mut(outputs.next_multiple_of(ROWS)).take(inputs) {
                row[..outputs].fill_with(|| rng.random_range(-bound..bound));
            }
            place = place.end..place.end + params.len();
            Weights { place: place.clone(), params, momentum: zeros.clone(), squares: zeros }
        };
        let layers = (0..widths.len() - 1).map(layer).collect();
        Self { widths, layers, gradients: values.clone(), values }
    }

    pub fn param_count(&self) -> usize {
        self.layers[self.layers.len() - 1].place.end
    }

    pub fn output(&self) -> &Batch {
        &self.values[self.layers.len()]
    }

    pub fn output_gradient(&mut self) -> &mut Batch {
        &mut self.gradients[self.layers.len()]
    }

    #[inline(always)]
    pub fn forward(&mut self, simd: impl Simd256) {
        for (index, layer) in self.layers.iter().enumerate() {
            let (inputs, outputs) = self.values.split_at_mut(index + 1);
            dense::forward(simd, &layer.params, &inputs[index], &mut outputs[0], index + 1 < self.layers.len());
        }
    }

    /// Carries the output's gradient back to the `gradient` of the weights, and to the input if `to_input`.
    #[inline(always)]
    pub fn backward(&mut self, simd: impl Simd256, to_input: bool, gradient: &mut [f32]) {
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let (before, after) = self.gradients.split_at_mut(index + 1);
            dense::param_gradient(simd, &self.values[index], &after[0], &mut gradient[layer.place.clone()]);
            if index > 0 || to_input {
                dense::backward(simd, &layer.params, (&self.values[index], index > 0), &after[0], &mut before[index]);
            }
        }
    }

    /// Follows the sum of two gradients.
    #[inline(always)]
    pub fn update(&mut self, step: Step, [first, second]: [&[f32]; 2]) {
        for Weights { place, params, momentum, squares } in &mut self.layers {
            let halves = first[place.clone()].iter().zip(&second[place.clone()]);
            for (((param, (first, second)), momentum), squares) in
                params.iter_mut().zip(halves).zip(momentum).zip(squares)
            {
                let gradient = first + second;
                *momentum = step.momentum * *momentum + (1.0 - step.momentum) * gradient;
                *squares = step.kept_squares * *squares + step.new_squares * gradient * gradient;
                *param -= step.rate * *momentum / (squares.sqrt() + 1e-8);
            }
        }
    }

    pub fn is_finite(&self) -> bool {
        self.layers.iter().all(|layer| layer.params.iter().chain(&layer.squares).all(|value| value.is_finite()))
    }

    /// The layers without their padding.
    pub fn export(&self) -> Vec<Layer> {
        let export = |(index, layer): (usize, &Weights)| {
            let (inputs, outputs) = (self.widths[index], self.widths[index + 1]);
            let at = |row: usize, output: usize| f64::from(layer.params[row * outputs.next_multiple_of(ROWS) + output]);
            Layer {
                weight: (0..outputs).map(|output| (0..inputs).map(|input| at(input, output)).collect()).collect(),
                bias: (0..outputs).map(|output| at(inputs.next_multiple_of(ROWS), output)).collect(),
                activation: if index + 1 < self.layers.len() { Activation::LeakyRelu } else { Activation::Identity },
            }
        };
        self.layers.iter().enumerate().map(export).collect()
    }

    #[cfg(test)]
    pub fn params_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.layers.iter_mut().flat_map(|layer| &mut layer.params)
    }
}
