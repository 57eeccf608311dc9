//! Foregrounds that are polynomials in the logarithm of frequency.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

use super::{Family, Normal, least_squares, sum_of_squares, time_average};
use crate::fit::Foreground;

/// The frequency at which `x = 1`, as in EDGES' fits.
const REFERENCE_MHZ: f64 = 75.0;

/// One spectrum for all times.
#[derive(Clone)]
pub(in crate::fit) struct Polynomial {
    /// `[term, channel]`.
    basis: Array2<f64>,
    /// Whether the sum of the terms is the logarithm of the temperature.
    logarithmic: bool,
    times: usize,
    /// The rms of the data.
    pub scale_k: f64,
}

impl Polynomial {
    /// `terms` terms of `family`, for data like `data_k`.
    pub fn new(
        family: Foreground,
        terms: usize,
        freq_mhz: &[f64],
        data_k: ArrayView2<'_, f64>,
        weights: ArrayView2<'_, f64>,
    ) -> Self {
        let basis = Array2::from_shape_fn((terms, freq_mhz.len()), |(term, channel)| {
            let x = freq_mhz[channel] / REFERENCE_MHZ;
            match (family, term) {
                (Foreground::LogPolynomial, _) => x.ln().powi(term as i32),
                (Foreground::LinearPhysical, 3) => x.powf(-4.5),
                (Foreground::LinearPhysical, 4) => x.powi(-2),
                _ => x.powf(-2.5) * x.ln().powi(term as i32),
            }
        });
        let scale_k = (sum_of_squares(data_k, weights) / weights.sum()).sqrt().max(1.0);
        Self { basis, logarithmic: family == Foreground::LogPolynomial, times: data_k.nrows(), scale_k }
    }

    fn spectrum_k(&self, values: &[f64]) -> Array1<f64> {
        let sum = aview1(values).dot(&self.basis);
        if self.logarithmic { sum.exp() } else { sum }
    }

    /// The best spectrum for each time, `[time, channel]`.
    pub fn fit_each_time(&self, data_k: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> Array2<f64> {
        let one_time = Self { times: 1, ..self.clone() };
        let mut model_k = Array2::zeros(data_k.dim());
        let mut steady_k = Array1::zeros(data_k.ncols());
        // Times with different flags would each take a different part of the signal, so what they share is set aside.
        for _ in 0..3 {
            let varying_k = &data_k - &steady_k;
            let rows = varying_k.axis_chunks_iter(Axis(0), 1).zip(weights.axis_chunks_iter(Axis(0), 1));
            for (mut row, (data_k, weights)) in model_k.rows_mut().into_iter().zip(rows) {
                row.assign(&self.spectrum_k(&least_squares(&one_time, data_k, weights)));
            }
            steady_k = time_average((&data_k - &model_k).view(), weights);
        }
        model_k
    }

    /// The changes, `[term, channel]`, that the coefficients make to a spectrum near `spectrum_k`.
    pub fn shapes(&self, spectrum_k: &Array1<f64>) -> Array2<f64> {
        if self.logarithmic { &self.basis * spectrum_k } else { self.basis.clone() }
    }

    fn at_every_time(&self, spectrum: Array1<f64>) -> Array2<f64> {
        Array2::zeros((self.times, spectrum.len())) + spectrum
    }
}

impl Family for Polynomial {
    fn names(&self) -> Vec<String> {
        let unit = if self.logarithmic { "" } else { "_k" };
        (0..self.basis.nrows()).map(|term| format!("foreground_{term}{unit}")).collect()
    }

    fn start(&self) -> Vec<Normal> {
        // The terms are nearly dependent, so coefficients that cancel must be free to be far larger than the sky.
        let reach = 100.0 * if self.logarithmic { 1.0 } else { self.scale_k };
        let start = |(term, shape): (usize, ndarray::ArrayView1<'_, f64>)| Normal {
            mean: if self.logarithmic && term == 0 { self.scale_k.ln() } else { 0.0 },
            sd: reach / (shape.dot(&shape) / shape.len() as f64).sqrt(),
        };
        self.basis.rows().into_iter().enumerate().map(start).collect()
    }

    fn temperature_k(&self, values: &[f64]) -> Array2<f64> {
        self.at_every_time(self.spectrum_k(values))
    }

    fn derivatives(&self, values: &[f64]) -> Vec<Array2<f64>> {
        self.shapes(&self.spectrum_k(values))
            .rows()
            .into_iter()
            .map(|shape| self.at_every_time(shape.to_owned()))
            .collect()
    }
}
