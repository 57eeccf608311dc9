//! The beam-weighted mean of the sky (eq. 1), at a cost that hardly depends on the number of channels.
//!
//! The beam is a short sum of modes, each a function of direction times one of frequency. So the sum over pixels is
//! taken once for each mode, as a matrix product, and the channels come from a second, small product.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, s};
use spinflip_radio::antenna::BeamModes;
use spinflip_radio::coords::Horizon;

use super::mismodelling::GainPattern;
use super::pixels::Pixel;

/// Pixels in one matrix product; their modes stay in the first-level cache.
const BATCH: usize = 128;

/// Pixels whose brightness is summed with the weights (β − `index`)^n, for each n below `powers`.
pub(super) struct Group {
    pub pixels: Vec<Pixel>,
    pub index: f64,
}

pub(super) struct Integral<'a> {
    pub groups: &'a [Group],
    pub powers: usize,
    pub beam: BeamModes<'a>,
    pub gain_error: Option<GainPattern>,
}

impl Integral<'_> {
    /// The beam-weighted means, `[group × powers + power, channel]`.
    pub fn means(&self, horizon: &Horizon) -> Array2<f64> {
        let (modes, rows) = (self.beam.count(), self.groups.len() * self.powers);
        // The last row is the beam's own sum.
        let mut sums = Array2::zeros((rows + 1, modes));
        let mut batch = Batch::new(modes, self.powers);
        for (number, group) in self.groups.iter().enumerate() {
            let own = pulp::Arch::new().dispatch(GroupSum { integral: self, group, horizon, batch: &mut batch });
            sums.slice_mut(s![number * self.powers..(number + 1) * self.powers, ..]).assign(&own.slice(s![1.., ..]));
            sums.row_mut(rows).scaled_add(1.0, &own.row(0));
        }
        let spectra = self.beam.spectra();
        let channels = spectra.ncols();
        let mut weighted = Array2::zeros((rows + 1, channels));
        matmul(
            MatMut::from_row_major_slice_mut(weighted.as_slice_mut().expect("row-major"), rows + 1, channels),
            Accum::Replace,
            MatRef::from_row_major_slice(sums.as_slice().expect("row-major"), rows + 1, modes),
            MatRef::from_row_major_slice(spectra.as_slice().expect("row-major"), modes, channels),
            1.0,
            Par::Seq,
        );
        &weighted.slice(s![..rows, ..]) / &weighted.row(rows)
    }
}

/// The modes and weights of pixels above the horizon that are yet to be summed, one pixel after another.
struct Batch {
    modes: Vec<f64>,
    weights: Vec<f64>,
}

impl Batch {
    fn new(modes: usize, powers: usize) -> Self {
        Self { modes: vec![0.0; BATCH * modes], weights: vec![0.0; BATCH * (powers + 1)] }
    }

    fn add_to(&self, sums: &mut Array2<f64>, pixels: usize) {
        let (columns, modes) = sums.dim();
        matmul(
            MatMut::from_column_major_slice_mut(sums.as_slice_mut().expect("row-major"), modes, columns),
            Accum::Add,
            MatRef::from_column_major_slice(&self.modes[..pixels * modes], modes, pixels),
            MatRef::from_row_major_slice(&self.weights[..pixels * columns], pixels, columns),
            1.0,
            Par::Seq,
        );
    }
}

/// One group's sums, `[1 + power, mode]`, with the beam's own in row 0.
struct GroupSum<'a> {
    integral: &'a Integral<'a>,
    group: &'a Group,
    horizon: &'a Horizon,
    batch: &'a mut Batch,
}

impl pulp::WithSimd for GroupSum<'_> {
    type Output = Array2<f64>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _simd: S) -> Array2<f64> {
        let Self { integral, group, horizon, batch } = self;
        let (modes, columns) = (integral.beam.count(), integral.powers + 1);
        let mut sums = Array2::zeros((columns, modes));
        let mut filled = 0;
        for pixel in &group.pixels {
            let direction = horizon.to_enu(pixel.direction);
            if direction.up <= 0.0 {
                continue;
            }
            integral.beam.evaluate(direction, &mut batch.modes[filled * modes..][..modes]);
            let weights = &mut batch.weights[filled * columns..][..columns];
            weights[0] = integral.gain_error.as_ref().map_or(1.0, |pattern| pattern.factor(direction));
            let mut term = weights[0] * pixel.brightness_k;
            for weight in &mut weights[1..] {
                *weight = term;
                term *= pixel.index - group.index;
            }
            filled += 1;
            if filled == BATCH {
                batch.add_to(&mut sums, filled);
                filled = 0;
            }
        }
        batch.add_to(&mut sums, filled);
        sums
    }
}
