//! The engine against a dense Cholesky factorisation of the whole covariance.

use ndarray::{Array1, Array2, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_kernels::{Context, Cov, Factor, Matrices, Shape};

use super::*;

const TIMES: usize = 7;
const CHANNELS: usize = 19;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Weights {
    Equal,
    Separable,
    Flagged,
}

struct Case {
    minutes: Vec<f64>,
    freq_mhz: Vec<f64>,
    residual_k: Array2<f64>,
    weights: Array2<f64>,
    linear: Linear,
    length_min: f64,
    point: Point,
}

fn matrix(cov: Cov, points: &[f64], theta: &[f64]) -> Array2<f64> {
    Matrices::new(&cov, points, &[Context::default()]).unwrap().matrix(theta, 0).unwrap()
}

impl Case {
    fn draw(seed: u64, pattern: Weights, kind: usize, per_time: bool) -> Self {
        let mut rng = spinflip_tasks::stream(seed, "case", 0);
        let minutes: Vec<f64> = (0..TIMES).map(|time| 20.0 * time as f64 + rng.random_range(0.0..15.0)).collect();
        let freq_mhz: Vec<f64> =
            (0..CHANNELS).map(|channel| 50.0 + 3.0 * channel as f64 + f64::from(rng.random_range(0..2))).collect();
        let mut field = || Array2::from_shape_simple_fn((TIMES, CHANNELS), || rng.sample::<f64, _>(StandardNormal));
        let weights = match pattern {
            Weights::Equal => Array2::ones((TIMES, CHANNELS)),
            Weights::Separable => separable_part(field().exp().view()),
            // One channel keeps fewer cells than the kernel has modes.
            Weights::Flagged => {
                let mut weights = field().mapv(|value| if value < -1.0 { 0.0 } else { value.exp() });
                weights.column_mut(5).assign(&Array1::from_shape_fn(TIMES, |time| f64::from(time % 4 == 1)));
                weights
            }
        };
        let linear = if per_time {
            Linear::PerTime { shapes: field().slice_move(ndarray::s![..2, ..]), prior_sd_k: 300.0 }
        } else {
            Linear::Shared(
                (0..4)
                    .map(|term| LinearTerm { shape_k: field(), prior_mean: 0.1 * term as f64, prior_sd: 0.2 })
                    .collect(),
            )
        };
        let residual_k = 0.1 * field();
        let spectral = match kind {
            0 => Spectral::Independent,
            1 => Spectral::Ripple {
                period_mhz: rng.random_range(7.0..40.0),
                coherence_mhz: rng.random_range(10.0..900.0),
            },
            _ => Spectral::Smooth { length_mhz: rng.random_range(3.0..90.0) },
        };
        let point = Point {
            amplitude_k: rng.random_range(0.01..1.0),
            envelope_index: if kind == 0 { 0.0 } else { 1.4 },
            spectral,
            ..Point::white(Signal::default(), 0.07)
        };
        Self {
            minutes,
            freq_mhz,
            residual_k,
            weights,
            linear,
            length_min: 10f64.powf(rng.random_range(1.0..5.0)),
            point,
        }
    }

    fn time_kernel(&self) -> Array2<f64> {
        matrix(Shape::SquaredExponential.into(), &self.minutes, &[1.0, self.length_min])
    }

    fn prepare(&self) -> (Design, Modes) {
        let design = Design::new(&self.freq_mhz, self.residual_k.view(), self.weights.view(), &self.linear);
        let kernel = self.time_kernel();
        let factor = low_rank(TIMES, |time, row| row.copy_from_slice(kernel.row(time).as_slice().unwrap()));
        let modes = Modes::new(&design, factor, !matches!(self.point.spectral, Spectral::Independent));
        (design, modes)
    }

    /// The covariance of the unflagged cells with the linear terms' priors in it, and those cells' residuals.
    fn dense(&self) -> (Array2<f64>, Array1<f64>, Vec<(usize, usize)>) {
        let (point, in_time) = (&self.point, self.time_kernel());
        let in_frequency = match point.spectral {
            Spectral::Independent => Array2::eye(CHANNELS),
            Spectral::Smooth { length_mhz } => matrix(Shape::Matern(2.5).into(), &self.freq_mhz, &[1.0, length_mhz]),
            Spectral::Ripple { period_mhz, coherence_mhz } => matrix(
                Cov::from(Shape::Matern(0.5)) * Cov::from(Shape::Cosine),
                &self.freq_mhz,
                &[1.0, coherence_mhz, 1.0, period_mhz],
            ),
        };
        let envelope = Array1::from(self.freq_mhz.clone()).powf(-point.envelope_index);
        let envelope = &envelope * point.amplitude_k / envelope.pow2().mean().unwrap().sqrt();
        let cells: Vec<_> =
            self.weights.indexed_iter().filter(|(_, weight)| **weight > 0.0).map(|(cell, _)| cell).collect();
        let linear = |a: (usize, usize), b: (usize, usize)| match &self.linear {
            Linear::Shared(terms) => {
                terms.iter().map(|term| term.prior_sd.powi(2) * term.shape_k[a] * term.shape_k[b]).sum()
            }
            Linear::PerTime { shapes, prior_sd_k } => {
                // Each time's terms are orthogonal under its weights, and have a weighted rms of 1.
                let row = self.weights.row(a.0);
                let mut units = shapes * &row.sqrt();
                orthonormalise(&mut units);
                let overlap = units.column(a.1).dot(&units.column(b.1)) / (row[a.1] * row[b.1]).sqrt();
                f64::from(a.0 == b.0) * prior_sd_k.powi(2) * row.sum() * overlap
            }
        };
        let covariance = Array2::from_shape_fn((cells.len(), cells.len()), |(i, j)| {
            let (a, b) = (cells[i], cells[j]);
            let noise = f64::from(i == j) * point.noise_k.powi(2) / self.weights[a];
            noise + linear(a, b) + in_time[[a.0, b.0]] * in_frequency[[a.1, b.1]] * envelope[a.1] * envelope[b.1]
        });
        let mean = |cell| match &self.linear {
            Linear::Shared(terms) => terms.iter().map(|term| term.prior_mean * term.shape_k[cell]).sum(),
            Linear::PerTime { .. } => 0.0,
        };
        let residual = cells
            .iter()
            .map(|&cell| self.residual_k[cell] - mean(cell) - point.signal.temperature_k(self.freq_mhz[cell.1]));
        (covariance, residual.collect(), cells)
    }
}

fn patterns() -> impl Strategy<Value = Weights> {
    prop_oneof![Just(Weights::Equal), Just(Weights::Separable), Just(Weights::Flagged)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_likelihood_is_that_of_the_dense_covariance(seed: u64, pattern in patterns(), kind in 0..3usize, per_time: bool) {
        let per_time = per_time && pattern != Weights::Flagged;
        let case = Case::draw(seed, pattern, kind, per_time);
        let ((design, modes), (covariance, residual, _)) = (case.prepare(), case.dense());
        let mut factor = Factor::of(covariance.view()).unwrap();
        let chi_squared = factor.chi_squared_of_columns(residual.view().insert_axis(Axis(1)));
        let dense = -0.5 * (residual.len() as f64 * TAU.ln() + factor.ln_det() + chi_squared);
        let fast = design.ln_likelihood(&modes, &case.point, &mut Scratch::default());
        // Each time's prior is flat in the engine, and a very wide normal here.
        prop_assert!((fast - dense).abs() < if per_time { 1e-3 } else { 1e-7 }, "{fast} against {dense}");
        if per_time {
            let whitened = design.whitened_residuals(&modes, &case.point);
            prop_assert!((whitened.pow2().sum() - chi_squared).abs() < 1e-3);
        }
    }

    #[test]
    fn the_linear_terms_and_whitened_residuals_are_the_dense_ones(seed: u64, pattern in patterns(), kind in 0..3usize) {
        let case = Case::draw(seed, pattern, kind, false);
        let ((design, modes), (covariance, residual, cells)) = (case.prepare(), case.dense());
        let (mut scratch, mut means) = (Scratch::default(), [0.0; 4]);
        design.ln_likelihood(&modes, &case.point, &mut scratch);
        design.conditional_parameters(&scratch, &mut means);
        let mut solved = residual.clone();
        Factor::of(covariance.view()).unwrap().solve(solved.view_mut().insert_axis(Axis(1)));
        let Linear::Shared(terms) = &case.linear else { unreachable!() };
        let mut from_priors = 0.0;
        for (term, mean) in terms.iter().zip(means) {
            let pull: f64 = cells.iter().zip(&solved).map(|(&cell, solved)| term.shape_k[cell] * solved).sum();
            prop_assert!((mean - term.prior_mean - term.prior_sd.powi(2) * pull).abs() < 1e-8);
            from_priors += (term.prior_sd * pull).powi(2);
        }
        let whitened = design.whitened_residuals(&modes, &case.point);
        prop_assert!((whitened.pow2().sum() + from_priors - residual.dot(&solved)).abs() < 1e-6);
    }

    #[test]
    fn leaving_out_weak_modes_changes_little(seed: u64, pattern in patterns(), kind in 0..3usize) {
        let case = Case::draw(seed, pattern, kind, false);
        let (design, modes) = case.prepare();
        let at = |weakest_mode| design.ln_likelihood(&modes, &Point { weakest_mode, ..case.point }, &mut Scratch::default());
        prop_assert!((at(0.05) - at(0.0)).abs() < 0.2);
    }
}
