//! The built-in analytic kernels: a variance, a length scale and a shape.

use std::f64::consts::FRAC_PI_2;

use crate::{Context, Cov, Domain, Evaluator, Grid, Kernel, KernelError, ParamSpec, Shape};

/// How a kernel's variance follows from its parameters and the baseline length u.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Variance {
    /// 1, with no parameter: for a factor of a product.
    Unit,
    /// `variance`.
    Constant,
    /// `variance` (u / `reference_baseline`)^`variance_slope`.
    PowerLaw {
        /// The baseline, in wavelengths, at which the variance is `variance`.
        reference_baseline: f64,
    },
}

/// How a kernel's length scale l follows from its parameters and the baseline length u.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LengthScale {
    /// l = `length` (`period` for the periodic shapes).
    Constant,
    /// 1/l = |1/`length` + `length_slope` (u - `reference_baseline`) / 1000|.
    Sloped {
        /// The baseline, in wavelengths, at which the length scale is `length`.
        reference_baseline: f64,
    },
    /// The foreground wedge, for points in MHz: 1/l = `buffer_us` + u sin(`theta_rad`) / `centre_mhz`.
    /// This is eq. 4.5 of "Mitigating residual foregrounds and systematic errors in SKA1-Low AA* EoR observations".
    Wedge {
        /// The central frequency of the band.
        centre_mhz: f64,
    },
}

/// A stationary kernel. Its parameters are those of its variance, then its length scale, then its shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Stationary {
    shape: Shape,
    variance: Variance,
    length: LengthScale,
    unit: String,
}

impl Stationary {
    /// The kernel with one variance and one length scale for all groups.
    pub fn new(shape: Shape) -> Self {
        Self { shape, variance: Variance::Constant, length: LengthScale::Constant, unit: String::new() }
    }

    /// With another law for the variance.
    pub fn variance(self, variance: Variance) -> Self {
        Self { variance, ..self }
    }

    /// With another law for the length scale.
    pub fn length(self, length: LengthScale) -> Self {
        Self { length, ..self }
    }

    /// With the points' unit, which the length scale's parameters then declare.
    pub fn unit(self, unit: &str) -> Self {
        Self { unit: unit.to_owned(), ..self }
    }

    fn variance_params(&self) -> Vec<ParamSpec> {
        match self.variance {
            Variance::Unit => vec![],
            Variance::Constant => vec![ParamSpec::variance()],
            Variance::PowerLaw { .. } => {
                vec![ParamSpec::variance(), ParamSpec::new("variance_slope", "", Domain::REAL)]
            }
        }
    }

    fn length_params(&self) -> Vec<ParamSpec> {
        let Some(name) = self.shape.length_name() else { return vec![] };
        let length = ParamSpec::new(name, &self.unit, Domain::POSITIVE);
        match self.length {
            LengthScale::Constant => vec![length],
            LengthScale::Sloped { .. } => {
                let unit = if self.unit.is_empty() { "1/kλ".to_owned() } else { format!("1/({} kλ)", self.unit) };
                vec![length, ParamSpec::new("length_slope", &unit, Domain::REAL)]
            }
            LengthScale::Wedge { .. } => vec![
                ParamSpec::new("theta_rad", "rad", Domain { min: 0.0, max: FRAC_PI_2 }),
                ParamSpec::new("buffer_us", "µs", Domain::NON_NEGATIVE),
            ],
        }
    }

    fn check(&self, contexts: &[Context]) -> Result<(), KernelError> {
        if let Shape::Matern(order) = self.shape {
            Shape::MATERN_ORDERS.check(order, || "the Matérn order".to_owned())?;
        }
        if let Variance::PowerLaw { reference_baseline } = self.variance {
            for baseline in contexts.iter().map(|context| context.baseline).chain([reference_baseline]) {
                Domain::POSITIVE.check(baseline, || "a baseline length in a power-law variance".to_owned())?;
            }
        }
        match self.length {
            LengthScale::Constant => Ok(()),
            LengthScale::Sloped { reference_baseline } => {
                Domain::REAL.check(reference_baseline, || "the reference baseline".to_owned())
            }
            LengthScale::Wedge { centre_mhz } => {
                Domain::POSITIVE.check(centre_mhz, || "the wedge's central frequency".to_owned())
            }
        }
    }
}

impl From<Shape> for Cov {
    fn from(shape: Shape) -> Self {
        Self::new(Stationary::new(shape))
    }
}

impl Kernel for Stationary {
    fn params(&self) -> Vec<ParamSpec> {
        self.variance_params().into_iter().chain(self.length_params()).chain(self.shape.param()).collect()
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn varies_by_group(&self) -> bool {
        matches!(self.variance, Variance::PowerLaw { .. }) || self.length != LengthScale::Constant
    }

    fn evaluator(&self, grid: &Grid, contexts: &[Context]) -> Result<Box<dyn Evaluator>, KernelError> {
        self.check(contexts)?;
        let length_start = self.variance_params().len();
        Ok(Box::new(StationaryEvaluator {
            kernel: self.clone(),
            length_start,
            shape_start: length_start + self.length_params().len(),
            lags: grid.lags().to_vec(),
            baselines: contexts.iter().map(|context| context.baseline).collect(),
        }))
    }
}

struct StationaryEvaluator {
    kernel: Stationary,
    length_start: usize,
    shape_start: usize,
    lags: Vec<f64>,
    baselines: Vec<f64>,
}

impl StationaryEvaluator {
    /// The variance, and its derivatives with respect to its own parameters.
    fn variance(&self, theta: &[f64], group: usize) -> (f64, [f64; 2]) {
        match self.kernel.variance {
            Variance::Unit => (1.0, [0.0; 2]),
            Variance::Constant => (theta[0], [1.0, 0.0]),
            Variance::PowerLaw { reference_baseline } => {
                let ln_ratio = (self.baselines[group] / reference_baseline).ln();
                let gain = (theta[1] * ln_ratio).exp();
                (theta[0] * gain, [gain, theta[0] * gain * ln_ratio])
            }
        }
    }

    /// 1/l with its sign, and its derivatives with respect to its own parameters.
    fn rate(&self, theta: &[f64], group: usize) -> (f64, [f64; 2]) {
        let own = &theta[self.length_start..self.shape_start];
        match self.kernel.length {
            _ if own.is_empty() => (1.0, [0.0; 2]),
            LengthScale::Constant => (own[0].recip(), [-own[0].powi(-2), 0.0]),
            LengthScale::Sloped { reference_baseline } => {
                let offset = (self.baselines[group] - reference_baseline) / 1000.0;
                (own[0].recip() + own[1] * offset, [-own[0].powi(-2), offset])
            }
            LengthScale::Wedge { centre_mhz } => {
                let horizon_us = self.baselines[group] / centre_mhz;
                (own[1] + horizon_us * own[0].sin(), [horizon_us * own[0].cos(), 1.0])
            }
        }
    }

    fn shape_param(&self, theta: &[f64]) -> f64 {
        theta.get(self.shape_start).copied().unwrap_or_default()
    }
}

impl Evaluator for StationaryEvaluator {
    fn fill(&mut self, theta: &[f64], group: usize, out: &mut [f64]) {
        let (variance, rate) = (self.variance(theta, group).0, self.rate(theta, group).0);
        self.kernel.shape.fill(variance, rate.abs(), self.shape_param(theta), &self.lags, out);
    }

    fn derivative(&mut self, theta: &[f64], group: usize, param: usize, out: &mut [f64]) -> bool {
        let (shape, own) = (self.kernel.shape, self.shape_param(theta));
        let (variance, variance_gradient) = self.variance(theta, group);
        let (rate, rate_gradient) = self.rate(theta, group);
        let scaled_lags = self.lags.iter().map(|lag| lag * rate.abs());
        if param < self.length_start {
            shape.fill(variance_gradient[param], rate.abs(), own, &self.lags, out);
        } else if param < self.shape_start {
            if rate == 0.0 {
                return false;
            }
            let scale = variance * rate_gradient[param - self.length_start] / rate;
            out.iter_mut().zip(scaled_lags).for_each(|(out, r)| *out = scale * shape.by_ln_r(r, own));
        } else {
            out.iter_mut().zip(scaled_lags).for_each(|(out, r)| *out = variance * shape.by_own(r, own));
        }
        true
    }
}
