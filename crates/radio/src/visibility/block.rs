//! Rows of visibilities with their weights.

use ndarray::{Array2, ArrayView2, Zip};
use num_complex::Complex32;

use crate::arrays::row_major;
use crate::time::Utc;

/// One baseline at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The middle of the integration.
    pub time: Utc,
    /// The length of the integration.
    pub integration_s: f64,
    /// The two stations, as indices into the layout. They are equal for an autocorrelation.
    pub stations: [usize; 2],
    /// The second station's position minus the first's.
    pub uvw_m: [f64; 3],
}

/// Some rows of an observation, with every channel. Arrays are indexed `[row, channel]`, in standard layout.
///
/// A flagged sample is one of weight 0. Its value is 0 too, and no operation changes either.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    rows: Vec<Row>,
    values: Array2<Complex32>,
    weights: Array2<f32>,
}

impl Block {
    /// Flags every sample whose value is not finite, or whose weight is not finite and positive.
    ///
    /// # Panics
    /// If the arrays differ in shape, or lack one row for each of `rows`.
    pub fn new(rows: Vec<Row>, values: Array2<Complex32>, weights: Array2<f32>) -> Self {
        assert!(values.dim() == weights.dim() && values.nrows() == rows.len(), "the block's parts differ in size");
        let (mut values, mut weights) = (row_major(values), row_major(weights));
        Zip::from(&mut values).and(&mut weights).for_each(|value, weight| {
            let good = value.re.is_finite() & value.im.is_finite() & (*weight > 0.0) & weight.is_finite();
            (*value, *weight) = if good { (*value, *weight) } else { (Complex32::ZERO, 0.0) };
        });
        Self { rows, values, weights }
    }

    /// Each row's baseline and time.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The visibilities.
    pub fn values(&self) -> ArrayView2<'_, Complex32> {
        self.values.view()
    }

    /// The weights, which are proportional to the inverse of the noise variance.
    pub fn weights(&self) -> ArrayView2<'_, f32> {
        self.weights.view()
    }

    /// The rows, the values and the weights.
    pub fn into_parts(self) -> (Vec<Row>, Array2<Complex32>, Array2<f32>) {
        (self.rows, self.values, self.weights)
    }

    /// Multiplies each sample by `g₁ g₂*`. `gain` takes a row's time, a station and a channel; a gain that is not
    /// finite flags the sample. The weights of the other samples stay as they are.
    pub fn with_gains(mut self, gain: impl Fn(Utc, usize, usize) -> Complex32) -> Self {
        for (row, mut values) in self.rows.iter().zip(self.values.outer_iter_mut()) {
            let [first, second] = row.stations;
            for (channel, value) in values.iter_mut().enumerate() {
                *value *= gain(row.time, first, channel) * gain(row.time, second, channel).conj();
            }
        }
        Self::new(self.rows, self.values, self.weights)
    }

    /// Subtracts a model of the same shape. A model value that is not finite flags the sample.
    pub fn minus(mut self, model: ArrayView2<'_, Complex32>) -> Self {
        self.values -= &model;
        Self::new(self.rows, self.values, self.weights)
    }

    /// The weighted mean of each `count` adjacent channels, with the sum of their weights. The last may have fewer.
    ///
    /// # Panics
    /// If `count` is 0.
    pub fn average_channels(&self, count: usize) -> Self {
        let shape = (self.rows.len(), self.values.ncols().div_ceil(count));
        let (mut sums, mut weights) = (Array2::<Complex32>::zeros(shape), Array2::zeros(shape));
        Zip::indexed(&self.values).and(&self.weights).for_each(|(row, channel), &value, &weight| {
            sums[[row, channel / count]] += value * weight;
            weights[[row, channel / count]] += weight;
        });
        sums.zip_mut_with(&weights, |sum, &weight: &f32| *sum /= weight);
        Self::new(self.rows.clone(), sums, weights)
    }
}
