//! Problems whose evidence is known, for tests, benchmarks and calibration.

mod classic;
mod further;

use std::f64::consts::TAU;

use crate::{Failure, Model, Parameter, Prior};

type LnLikelihood = Box<dyn Fn(&[f64]) -> f64 + Send + Sync>;

/// A model with a known evidence. Its parameters are called `x0`, `x1`, ...
pub struct Problem {
    /// Its name, which ends in its dimension.
    pub name: &'static str,
    /// The true log Z, from a formula or a quadrature.
    pub log_z: f64,
    parameters: Vec<Parameter>,
    ln_likelihood: LnLikelihood,
}

impl Problem {
    /// The problems that samplers are usually tried on, then some with the traits of real fits.
    pub fn all() -> Vec<Self> {
        classic::problems().into_iter().chain(further::problems()).collect()
    }

    /// The problem called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().into_iter().find(|problem| problem.name == name)
    }

    fn new(
        name: &'static str,
        log_z: f64,
        priors: Vec<Prior>,
        ln_likelihood: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let parameters = priors.into_iter().enumerate().map(|(i, prior)| Parameter::new(format!("x{i}"), prior));
        Self { name, log_z, parameters: parameters.collect(), ln_likelihood: Box::new(ln_likelihood) }
    }
}

impl Model for Problem {
    type Scratch = ();

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn scratch(&self) {}

    fn ln_likelihood(&self, theta: &[f64], (): &mut ()) -> Result<f64, Failure> {
        Ok((self.ln_likelihood)(theta))
    }
}

fn cube(dim: usize, low: f64, high: f64) -> Vec<Prior> {
    vec![Prior::uniform(low, high); dim]
}

fn ln_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * (((x - mean) / sd).powi(2) + (TAU * sd * sd).ln())
}

fn ln_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}
