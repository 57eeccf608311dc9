//! One fully connected layer on a batch, forwards and backwards, in single precision.
//!
//! A batch has one row for each unit, with the spectra along the vector lanes. Rows come in fours and vectors in
//! pairs, so that every product is made of 4 x 2 tiles; the padding is zero and stays zero.

use pulp::{cast, f32x8};

use super::simd::Simd256;
use crate::vae::decoder::LEAK;

pub(super) const ROWS: usize = 4;
const LANES: usize = 8;

/// Two vectors of spectra: one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([[f32; LANES]; 2]);

impl Line {
    #[inline(always)]
    fn load(&self) -> [f32x8; 2] {
        cast(self.0)
    }
}

/// The values of a layer's units, or their gradients, for each spectrum of a batch.
#[derive(Clone)]
pub(super) struct Batch {
    /// For each 16 spectra, each unit.
    lines: Vec<Line>,
    units: usize,
}

impl Batch {
    pub const SPECTRA_IN_LINE: usize = 2 * LANES;

    pub fn zeros(units: usize, spectra: usize) -> Self {
        let units = units.next_multiple_of(ROWS);
        Self { lines: vec![Line::default(); units * spectra.div_ceil(Self::SPECTRA_IN_LINE)], units }
    }

    /// The values of `unit` for the spectra of one line.
    #[inline(always)]
    pub fn get(&self, line: usize, unit: usize) -> [f32; Self::SPECTRA_IN_LINE] {
        cast(self.lines[line * self.units + unit].0)
    }

    #[inline(always)]
    pub fn set(&mut self, line: usize, unit: usize, values: [f32; Self::SPECTRA_IN_LINE]) {
        self.lines[line * self.units + unit].0 = cast(values);
    }

    #[inline(always)]
    pub fn set_spectrum(&mut self, spectrum: usize, values: &[f32]) {
        let lines = &mut self.lines[spectrum / Self::SPECTRA_IN_LINE * self.units..];
        for (line, &value) in lines.iter_mut().zip(values) {
            line.0[spectrum / LANES % 2][spectrum % LANES] = value;
        }
    }
}

/// A layer's parameters are a row of `outputs` weights for each input, and then a row of biases.
pub(super) fn param_count(input: &Batch, output: &Batch) -> usize {
    (input.units + 1) * output.units
}

type Tile = [[f32x8; 2]; ROWS];

#[inline(always)]
fn accumulate(simd: impl Simd256, tile: &mut Tile, weights: [f32; ROWS], line: &Line) {
    for (sums, weight) in tile.iter_mut().zip(weights) {
        for (sum, values) in sums.iter_mut().zip(line.load()) {
            *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), values, *sum);
        }
    }
}

/// output = W input + b, through the leaky rectifier if `rectify`.
#[inline(always)]
pub(super) fn forward(simd: impl Simd256, params: &[f32], input: &Batch, output: &mut Batch, rectify: bool) {
    let (quads, tiles) = (params.as_chunks::<ROWS>().0, output.units / ROWS);
    let (weights, biases) = quads.split_at(input.units * tiles);
    let leak = simd.splat_f32s(if rectify { LEAK as f32 } else { 1.0 });
    for (inputs, outputs) in input.lines.chunks_exact(input.units).zip(output.lines.chunks_exact_mut(output.units)) {
        for (index, outputs) in outputs.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let mut tile = [[leak; 2]; ROWS];
            for (sums, &bias) in tile.iter_mut().zip(&biases[index]) {
                *sums = [simd.splat_f32s(bias); 2];
            }
            for (unit, line) in inputs.iter().enumerate() {
                accumulate(simd, &mut tile, weights[unit * tiles + index], line);
            }
            for (output, [low, high]) in outputs.iter_mut().zip(tile) {
                let low = simd.max_f32s(low, simd.mul_f32s(leak, low));
                output.0 = cast([low, simd.max_f32s(high, simd.mul_f32s(leak, high))]);
            }
        }
    }
}

/// The gradient before the input's rectifier (if `rectified`), from the gradient `after` this layer's sums.
#[inline(always)]
pub(super) fn backward(
    simd: impl Simd256,
    params: &[f32],
    (input, rectified): (&Batch, bool),
    after: &Batch,
    before: &mut Batch,
) {
    let (zero, leak) = (simd.splat_f32s(0.0), simd.splat_f32s(if rectified { LEAK as f32 } else { 1.0 }));
    let (inputs, targets) = (input.lines.as_chunks::<ROWS>().0, before.lines.as_chunks_mut::<ROWS>().0);
    let tiles = input.units / ROWS;
    for (line, afters) in after.lines.chunks_exact(after.units).enumerate() {
        for index in 0..tiles {
            let row = |row: usize| &params[(index * ROWS + row) * afters.len()..][..afters.len()];
            let weights = [row(0), row(1), row(2), row(3)];
            let mut tile = [[zero; 2]; ROWS];
            for (unit, line) in afters.iter().enumerate() {
                accumulate(
                    simd,
                    &mut tile,
                    [weights[0][unit], weights[1][unit], weights[2][unit], weights[3][unit]],
                    line,
                );
            }
            let place = line * tiles + index;
            for ((target, input), mut sums) in targets[place].iter_mut().zip(&inputs[place]).zip(tile) {
                for (sum, input) in sums.iter_mut().zip(input.load()) {
                    *sum = simd.select_f32s(simd.greater_than_f32s(input, zero), *sum, simd.mul_f32s(leak, *sum));
                }
                target.0 = cast(sums);
            }
        }
    }
}

/// The gradient of the parameters, summed over the batch.
#[inline(always)]
pub(super) fn param_gradient(simd: impl Simd256, input: &Batch, after: &Batch, gradient: &mut [f32]) {
    let (zero, tiles) = (simd.splat_f32s(0.0), after.units / ROWS);
    let (inputs, afters) = (input.lines.as_chunks::<2>().0, after.lines.as_chunks::<ROWS>().0);
    let (gradient, pairs, lines) = (gradient.as_chunks_mut::<ROWS>().0, input.units / 2, afters.len() / tiles);
    for index in 0..tiles {
        for pair in 0..pairs {
            let mut sums = [[zero; ROWS]; 2];
            for line in 0..lines {
                let (inputs, afters) = (&inputs[line * pairs + pair], &afters[line * tiles + index]);
                for half in 0..2 {
                    for (sums, input) in sums.iter_mut().zip(inputs) {
                        for (sum, after) in sums.iter_mut().zip(afters) {
                            *sum = simd.mul_add_e_f32s(cast(input.0[half]), cast(after.0[half]), *sum);
                        }
                    }
                }
            }
            [gradient[2 * pair * tiles + index], gradient[(2 * pair + 1) * tiles + index]] = simd.lane_sums(sums);
        }
        let mut sums = [zero; ROWS];
        for line in 0..lines {
            for (sum, after) in sums.iter_mut().zip(&afters[line * tiles + index]) {
                *sum = simd.add_f32s(*sum, simd.add_f32s(after.load()[0], after.load()[1]));
            }
        }
        gradient[input.units * tiles + index] = simd.lane_sums([sums; 2])[0];
    }
}
