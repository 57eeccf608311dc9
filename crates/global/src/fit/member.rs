//! One likelihood with its priors, as a model that the samplers take.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_kernels::Shape;
use spinflip_samplers::{Failure, Model, Parameter, Prior};

use super::Likelihood;
use super::engine::{Design, Modes, Point, Scratch, Spectral, low_rank};
use super::priors::must_be_positive;
use super::problem::Problem;
use crate::signal::SignalShape;

/// Modes weaker than this, in noise variances over the whole band, change ln L by about 0.002.
const WEAKEST_MODE: f64 = 0.05;

/// A likelihood on a problem.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub problem: &'a Problem,
    pub likelihood: Likelihood,
    pub shape: SignalShape,
    parameters: Vec<Parameter>,
    positive: Vec<usize>,
    /// None where the likelihood must be smooth or exact, and so rotates the data anew for each call.
    nodes: Option<Arc<Nodes>>,
    /// Whether samples get a draw of the foreground's parameters.
    draws_foreground: bool,
}

/// The data's modes at a ladder of values of the time kernel's scale, each made when it is first needed.
///
/// Taking the nearest rung is a midpoint rule in that parameter, and spares each call an eigendecomposition.
struct Nodes {
    ln_lowest: f64,
    ln_step: f64,
    modes: Vec<OnceLock<Modes>>,
}

impl Nodes {
    fn new(scale: Option<&Prior>, problem: &Problem) -> Self {
        const FINEST_LN_STEP: f64 = 0.03;
        const MEMORY_BYTES: usize = 200 << 20;
        let (low, high) = scale.map_or((1.0, 1.0), |prior| {
            prior
                .bounds()
                .filter(|(low, _)| *low > 0.0)
                .unwrap_or_else(|| (prior.quantile(1e-4), prior.quantile(1.0 - 1e-4)))
        });
        let (times, channels) = problem.data.grid().shape();
        let node_bytes = 8 * times.min(16) * channels * (problem.reference.len() + 8);
        let count = (((high / low).ln() / FINEST_LN_STEP) as usize).clamp(1, (MEMORY_BYTES / node_bytes).clamp(16, 64));
        let count = if low < high { count.max(16) } else { 1 };
        Self {
            ln_lowest: low.ln(),
            ln_step: (high / low).ln() / count as f64,
            modes: (0..count).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The rung nearest to `scale` and its value, unless `scale` is off the ladder.
    fn nearest(&self, scale: f64) -> Option<(&OnceLock<Modes>, f64)> {
        if self.modes.len() == 1 {
            return Some((&self.modes[0], scale));
        }
        let rung = ((scale.ln() - self.ln_lowest) / self.ln_step).floor();
        let modes = self.modes.get(rung as usize).filter(|_| rung >= 0.0)?;
        Some((modes, (self.ln_lowest + (rung + 0.5) * self.ln_step).exp()))
    }
}

impl Likelihood {
    /// The time kernel's shape, if it has a scale to fit.
    pub(super) fn time_shape(self) -> Option<Shape> {
        match self {
            Self::Auto | Self::Standard | Self::Modulated => None,
            Self::Periodic => Some(Shape::Periodic),
            Self::Se | Self::Ripple | Self::Smooth => Some(Shape::SquaredExponential),
        }
    }
}

impl<'a> Member<'a> {
    /// `parameters` are in the order of `Scales::parameters`.
    pub fn new(problem: &'a Problem, likelihood: Likelihood, shape: SignalShape, parameters: Vec<Parameter>) -> Self {
        let kernel = &parameters[shape.parameter_names().len() + 1..];
        let scale = likelihood.time_shape().map(|_| &kernel[1].prior);
        let has_two_scales = likelihood == Likelihood::Periodic && !kernel[2].prior.is_fixed();
        let nodes = (!has_two_scales).then(|| Arc::new(Nodes::new(scale, problem)));
        let positive = (0..parameters.len()).filter(|&index| must_be_positive(&parameters[index].name)).collect();
        Self { problem, likelihood, shape, parameters, positive, nodes, draws_foreground: true }
    }

    /// The same model with no ladder and no weak modes left out.
    pub fn exact(self) -> Self {
        Self { nodes: self.nodes.filter(|_| self.likelihood.time_shape().is_none()), ..self }
    }

    /// The same model, for a run whose samples need no draw of the foreground.
    pub fn without_draws(self) -> Self {
        Self { draws_foreground: false, ..self }
    }

    /// The same model without the signal, for its evidence alone.
    pub fn without_signal(&self) -> Self {
        let count = self.shape.parameter_names().len();
        Self {
            shape: SignalShape::None,
            parameters: self.parameters[count..].to_vec(),
            positive: self.positive.iter().filter_map(|index| index.checked_sub(count)).collect(),
            draws_foreground: false,
            ..self.clone()
        }
    }

    /// The kernel's part of `theta`, in the order of [`Likelihood::parameter_names`].
    pub fn kernel_values<'b>(&self, theta: &'b [f64]) -> &'b [f64] {
        &theta[self.shape.parameter_names().len() + 1..]
    }

    pub fn point(&self, theta: &[f64]) -> Point {
        let white = Point::white(self.shape.with_values(theta), theta[self.shape.parameter_names().len()]);
        let (amplitude_k, envelope_index, spectral) = match (self.likelihood, self.kernel_values(theta)) {
            (Likelihood::Modulated, &[amplitude_k, index, length_mhz])
            | (Likelihood::Smooth, &[amplitude_k, _, index, length_mhz]) => {
                (amplitude_k, index, Spectral::Smooth { length_mhz })
            }
            (Likelihood::Ripple, &[amplitude_k, _, index, period_mhz, coherence_mhz]) => {
                (amplitude_k, index, Spectral::Ripple { period_mhz, coherence_mhz })
            }
            (_, &[amplitude_k, ..]) => (amplitude_k, 0.0, Spectral::Independent),
            (_, []) => return white,
        };
        let weakest_mode =
            if self.nodes.as_ref().is_some_and(|nodes| nodes.modes.len() > 1) { WEAKEST_MODE } else { 0.0 };
        Point { amplitude_k, envelope_index, spectral, weakest_mode, ..white }
    }

    /// The time kernel's scale in `theta`; 1 if it has none.
    fn time_scale(&self, theta: &[f64]) -> f64 {
        self.likelihood.time_shape().map_or(1.0, |_| self.kernel_values(theta)[1])
    }

    /// `design` in the modes of the time kernel, at `scale` and the rest of `theta`.
    fn rotate(&self, design: &Design, scale: f64, theta: &[f64]) -> Modes {
        let minutes = self.problem.data.times().minutes();
        let factor = match self.likelihood.time_shape() {
            None if self.likelihood == Likelihood::Modulated => self.problem.modulation().insert_axis(Axis(0)),
            None => Array2::zeros((0, minutes.len())),
            Some(shape) => {
                let (length_min, smoothness) =
                    if shape == Shape::Periodic { (self.kernel_values(theta)[2], scale) } else { (scale, 0.0) };
                let mut lags = vec![0.0; minutes.len()];
                low_rank(minutes.len(), |time, row| {
                    lags.iter_mut().zip(minutes).for_each(|(lag, other)| *lag = (other - minutes[time]).abs());
                    shape.fill(1.0, length_min.recip(), smoothness, &lags, row);
                })
            }
        };
        Modes::new(design, factor, self.likelihood.links_channels())
    }

    /// Calls `work` with the data's modes at `theta`.
    pub fn with_modes<T>(&self, theta: &[f64], work: impl FnOnce(&Modes) -> T) -> T {
        let (design, scale) = (&self.problem.design, self.time_scale(theta));
        match self.nodes.as_ref().and_then(|nodes| nodes.nearest(scale)) {
            Some((modes, rung)) => work(modes.get_or_init(|| self.rotate(design, rung, theta))),
            None => work(&self.modes_of(design, theta)),
        }
    }

    /// `design` in the modes of the time kernel at `theta`.
    pub fn modes_of(&self, design: &Design, theta: &[f64]) -> Modes {
        self.rotate(design, self.time_scale(theta), theta)
    }
}

impl Model for Member<'_> {
    type Scratch = Scratch;

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn scratch(&self) -> Scratch {
        Scratch::default()
    }

    fn ln_likelihood(&self, theta: &[f64], scratch: &mut Scratch) -> Result<f64, Failure> {
        // The far tail of a normal prior.
        if self.positive.iter().any(|&index| theta[index] <= 0.0) {
            return Ok(f64::NEG_INFINITY);
        }
        let value =
            self.with_modes(theta, |modes| self.problem.design.ln_likelihood(modes, &self.point(theta), scratch));
        if value.is_finite() {
            Ok(value)
        } else {
            Err(Failure::Rejected("the covariance is beyond the range of floating point"))
        }
    }

    fn derived_names(&self) -> Vec<String> {
        self.problem.sky.shared().filter(|_| self.draws_foreground).map(|family| family.names()).unwrap_or_default()
    }

    /// The foreground's parameters are normal given the others, so one draw for each sample is a sample of them.
    fn derive(&self, theta: &[f64], scratch: &mut Scratch, derived: &mut [f64]) {
        derived.fill(0.0);
        if !derived.is_empty() && self.ln_likelihood(theta, scratch).is_ok_and(f64::is_finite) {
            let key = theta.iter().fold(0u64, |key, value| key.rotate_left(17) ^ value.to_bits());
            let mut rng = spinflip_tasks::stream(key, "foreground", 0);
            derived.fill_with(|| rng.sample(StandardNormal));
            self.problem.design.conditional_parameters(scratch, derived);
        }
        derived.iter_mut().zip(&self.problem.reference).for_each(|(offset, reference)| *offset += reference);
    }
}
