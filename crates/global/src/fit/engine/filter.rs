//! Kalman filters along frequency. They turn columns into innovations, which are independent and of known variance.
//!
//! Everything is in units of the noise. The filters carry the covariance that earlier channels explain, so they
//! need no process noise.

use pulp::Simd;

use super::lanes::{Eight, Four, LANES, Ops};
use super::modes::{COLUMNS, GAIN, LOADING};
use super::process::Process;

/// What the filters read.
pub(super) struct Inputs<'a> {
    /// `[block][channel][slot]`, for the active blocks.
    pub cells: &'a [Four],
    /// The number of columns; the last is the residual.
    pub width: usize,
    /// The systematic's standard deviation in each channel.
    pub amplitude: &'a [f64],
    pub signal_k: &'a [f64],
    pub step_of_channel: &'a [usize],
}

/// What the filters write.
#[derive(Default)]
pub(super) struct Innovations {
    /// `[block][channel][column]`, with a [`paired`] number of columns.
    pub values: Vec<Four>,
    /// Their inverse variances, `[block][channel]`.
    pub precisions: Vec<Four>,
    state: Vec<Four>,
    paired_state: Vec<Eight>,
}

/// The length of a row of innovations, in which an odd column has one of no use beside it.
#[inline(always)]
pub(super) fn paired(width: usize) -> usize {
    width.next_multiple_of(2)
}

impl Innovations {
    /// Starts from the columns, with the signal taken from the residual, as if there were only noise.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, ops: Ops<S>, inputs: &Inputs<'_>) {
        let (width, channels) = (inputs.width, inputs.signal_k.len());
        let rows = inputs.cells.len() / (COLUMNS + width);
        self.values.resize(rows * paired(width), Four::ZERO);
        self.precisions.resize(rows, Four::ONE);
        let blocks = inputs.cells.chunks_exact(channels * (COLUMNS + width));
        for (cells, values) in blocks.zip(self.values.chunks_exact_mut(channels * paired(width))) {
            let rows = cells.chunks_exact(COLUMNS + width).zip(values.chunks_exact_mut(paired(width)));
            for ((cell, row), &signal) in rows.zip(inputs.signal_k) {
                // A call to copy one or two vectors would cost more than the rest of the row.
                for (value, &column) in row.iter_mut().zip(&cell[COLUMNS..]) {
                    *value = ops.mul(column, Four::ONE);
                }
                row[paired(width) - 1] = Four::ZERO;
                row[width - 1] = ops.mul_sub_from(cell[LOADING], Four::splat(signal), cell[COLUMNS + width - 1]);
            }
        }
    }

    /// Channels are independent, so only the variances change.
    #[inline(always)]
    pub fn independent<S: Simd>(&mut self, ops: Ops<S>, inputs: &Inputs<'_>) {
        let variance = Four::splat(inputs.amplitude[0].powi(2));
        for (cell, precision) in inputs.cells.chunks_exact(COLUMNS + inputs.width).zip(&mut self.precisions) {
            *precision = ops.div(Four::ONE, ops.mul_add(ops.mul(cell[GAIN], cell[GAIN]), variance, Four::ONE));
        }
    }

    /// Each observation sees one mode, so each lane is a filter of its own.
    #[inline(always)]
    pub fn separate<S: Simd, W: Simd, const N: usize>(
        &mut self,
        (ops, wide): (Ops<S>, Ops<W>),
        inputs: &Inputs<'_>,
        process: &Process<'_, N>,
    ) {
        let (width, channels) = (inputs.width, inputs.signal_k.len());
        for block in 0..self.precisions.len() / channels {
            self.paired_state.clear();
            self.paired_state.resize(paired(width) / 2 * N, Eight::ZERO);
            let (means, _) = self.paired_state.as_chunks_mut::<N>();
            let mut explained = [[Four::ZERO; N]; N];
            for channel in 0..channels {
                let row = block * channels + channel;
                let transition = &process.transitions[inputs.step_of_channel[channel]];
                let scale =
                    ops.mul(inputs.cells[row * (COLUMNS + width) + GAIN], Four::splat(inputs.amplitude[channel]));
                explained = ops.sandwich(transition, &explained);
                let mut covariance = [Four::ZERO; N];
                for i in 0..N {
                    covariance[i] = ops.mul(scale, ops.sub(Four::splat(process.with_first[i]), explained[i][0]));
                }
                let precision = ops.div(Four::ONE, ops.max(ops.mul_add(scale, covariance[0], Four::ONE), Four::ONE));
                self.precisions[row] = precision;
                let mut gain = [Eight::ZERO; N];
                for i in 0..N {
                    gain[i] = Eight::twice(ops.mul(covariance[i], precision));
                    for j in 0..=i {
                        explained[i][j] =
                            ops.mul_add(ops.mul(covariance[i], covariance[j]), precision, explained[i][j]);
                        explained[j][i] = explained[i][j];
                    }
                }
                let (pairs, _) = self.values[row * paired(width)..][..paired(width)].as_chunks_mut();
                for (mean, pair) in means.iter_mut().zip(pairs) {
                    let predicted = wide.apply(transition, mean);
                    let value = wide.mul_sub_from(Eight::twice(scale), predicted[0], Eight::join(pair));
                    *pair = value.split();
                    for i in 0..N {
                        mean[i] = wide.mul_add(gain[i], value, predicted[i]);
                    }
                }
            }
        }
    }

    /// Observations mix the first `active` modes, which therefore share one state.
    ///
    /// `mixing` is `[channel][observation][block]`, with `all_blocks` blocks. `explained` starts at zero, and is
    /// `[mode][block]` for a number of `modes` that may be larger than `active`, within the same blocks.
    #[inline(always)]
    pub fn mixed<S: Simd, const N: usize>(
        &mut self,
        ops: Ops<S>,
        inputs: &Inputs<'_>,
        process: &Process<'_, N>,
        (mixing, all_blocks, active): (&[Four], usize, usize),
        (modes, explained): (usize, &mut [[[Four; N]; N]]),
    ) {
        let (width, channels, blocks) = (inputs.width, inputs.signal_k.len(), modes.div_ceil(LANES));
        self.precisions.fill(Four::ONE);
        self.state.clear();
        self.state.resize((width + 2) * blocks * N, Four::ZERO);
        // A state vector is `[block][component]`.
        let (vectors, _) = self.state.as_chunks_mut::<N>();
        let (means, vectors) = vectors.split_at_mut(width * blocks);
        let mut one_block = [[Four::ZERO; N]; 2];
        let (covariance, seen) = if blocks == 1 { &mut one_block } else { vectors }.split_at_mut(blocks);
        let mut last_block = Four::ZERO;
        last_block.0[..active - (blocks - 1) * LANES].fill(1.0);
        for channel in 0..channels {
            let transition = &process.transitions[inputs.step_of_channel[channel]];
            for tile in explained.iter_mut() {
                *tile = ops.sandwich(transition, tile);
            }
            for mean in means.iter_mut() {
                *mean = ops.apply(transition, mean);
            }
            for observation in 0..active {
                let mixing = &mixing[(channel * all_blocks * LANES + observation) * all_blocks..][..blocks];
                for block in 0..blocks {
                    let used = if block + 1 == blocks { last_block } else { Four::ONE };
                    seen[block][0] = ops.mul(mixing[block], ops.mul(used, Four::splat(inputs.amplitude[channel])));
                }
                let mut variance = Four::ZERO;
                for block in 0..blocks {
                    let mut sum = [Four::ZERO; N];
                    for i in 0..N {
                        sum[i] = ops.mul(seen[block][0], Four::splat(process.with_first[i]));
                    }
                    // An observation sees none of the modes before its own.
                    for mode in if blocks == 1 { 0 } else { observation }..modes {
                        let weight = Four::splat(seen[mode / LANES][0].0[mode % LANES]);
                        for i in 0..N {
                            sum[i] = ops.mul_sub_from(weight, explained[mode * blocks + block][0][i], sum[i]);
                        }
                    }
                    covariance[block] = sum;
                    variance = ops.mul_add(seen[block][0], sum[0], variance);
                }
                let precision = 1.0 / (1.0 + variance.sum()).max(1.0);
                let (row, lane) = (observation / LANES * channels + channel, observation % LANES);
                self.precisions[row].0[lane] = precision;
                for mode in 0..modes {
                    let mut gain = [Four::ZERO; N];
                    for i in 0..N {
                        gain[i] = Four::splat(covariance[mode / LANES][i].0[mode % LANES] * precision);
                    }
                    for (tile, other) in explained[mode * blocks..][..blocks].iter_mut().zip(&*covariance) {
                        for i in 0..N {
                            for j in 0..N {
                                tile[i][j] = ops.mul_add(gain[i], other[j], tile[i][j]);
                            }
                        }
                    }
                }
                for (mean, value) in
                    means.chunks_exact_mut(blocks).zip(&mut self.values[row * paired(width)..][..width])
                {
                    let mut predicted = Four::ZERO;
                    for block in 0..blocks {
                        predicted = ops.mul_add(seen[block][0], mean[block][0], predicted);
                    }
                    value.0[lane] -= predicted.sum();
                    let step = Four::splat(value.0[lane] * precision);
                    for block in 0..blocks {
                        for i in 0..N {
                            mean[block][i] = ops.mul_add(covariance[block][i], step, mean[block][i]);
                        }
                    }
                }
            }
        }
    }

    /// The log determinant of the covariance that the filter has factored.
    #[inline(always)]
    pub fn ln_determinant<S: Simd>(&self, ops: Ops<S>) -> f64 {
        // Powers of two are moved out of the running product before it can underflow.
        const MANTISSA: u64 = (1 << 52) - 1;
        let (mut product, mut exponent) = (Four::ONE, 0);
        for run in self.precisions.chunks(8) {
            let mut part = Four::ONE;
            for &precision in run {
                part = ops.mul(part, precision);
            }
            product = ops.mul(product, part);
            for value in &mut product.0 {
                exponent += (value.to_bits() >> 52) as i64 - 1023;
                *value = f64::from_bits(value.to_bits() & MANTISSA | 1f64.to_bits());
            }
        }
        -(product.0.iter().product::<f64>().ln() + exponent as f64 * std::f64::consts::LN_2)
    }
}

/// Writes the lower triangle of `Σ_row precision × values[i] × values[j]` to `gram[i * width + j]`.
#[inline(always)]
pub(super) fn weighted_gram<S: Simd, W: Simd>(
    ops: (Ops<S>, Ops<W>),
    (values, precisions): (&[Four], &[Four]),
    width: usize,
    gram: &mut [Four],
) {
    // A run of rows stays in the first-level cache while every tile passes over it.
    let run = (896 / paired(width)).max(8);
    gram.fill(Four::ZERO);
    for rows in values.chunks(run * paired(width)).zip(precisions.chunks(run)) {
        // The largest tile that is of use and fits in the registers.
        if width <= 2 {
            add_tiles::<S, W, 2, 1>(ops, rows, width, gram);
        } else if W::F64_LANES > LANES {
            add_tiles::<S, W, 6, 3>(ops, rows, width, gram);
        } else {
            add_tiles::<S, W, 6, 1>(ops, rows, width, gram);
        }
    }
}

#[inline(always)]
fn add_tiles<S: Simd, W: Simd, const ROWS: usize, const PAIRS: usize>(
    (ops, wide): (Ops<S>, Ops<W>),
    (values, precisions): (&[Four], &[Four]),
    width: usize,
    gram: &mut [Four],
) {
    let stride = paired(width);
    for top in (0..width).step_by(ROWS) {
        for left in (0..width.min(top + ROWS)).step_by(2 * PAIRS) {
            let mut tile = [[Eight::ZERO; PAIRS]; ROWS];
            for (row, &precision) in values.chunks_exact(stride).zip(precisions) {
                let (pairs, _) = row.as_chunks();
                let mut weighted = [Eight::ZERO; PAIRS];
                for j in 0..PAIRS {
                    let pair = Eight::join(&pairs[(left / 2 + j).min(pairs.len() - 1)]);
                    weighted[j] = wide.mul(pair, Eight::twice(precision));
                }
                for i in 0..ROWS {
                    let value = Eight::twice(row[(top + i).min(row.len() - 1)]);
                    for j in 0..PAIRS {
                        tile[i][j] = wide.mul_add(value, weighted[j], tile[i][j]);
                    }
                }
            }
            // The copy is indexed by variables, so that the tile itself can stay in registers.
            let sums = std::hint::black_box(tile);
            for i in top..width.min(top + ROWS) {
                for j in left..(i + 1).min(left + 2 * PAIRS) {
                    let sum = sums[i - top][(j - left) / 2].split()[j % 2];
                    gram[i * width + j] = ops.add(gram[i * width + j], sum);
                }
            }
        }
    }
}
