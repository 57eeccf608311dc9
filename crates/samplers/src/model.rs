//! What a sampler is given: named parameters with priors, and a likelihood.

use crate::Prior;

/// A named parameter with its prior.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The name in results and messages.
    pub name: String,
    /// The prior.
    pub prior: Prior,
}

impl Parameter {
    /// A parameter called `name`.
    pub fn new(name: impl Into<String>, prior: Prior) -> Self {
        Self { name: name.into(), prior }
    }
}

impl<N: Into<String>> From<(N, Prior)> for Parameter {
    fn from((name, prior): (N, Prior)) -> Self {
        Self::new(name, prior)
    }
}

/// Why a likelihood has no value at a point.
#[derive(Debug)]
pub enum Failure {
    /// The point counts as impossible, and the result says how often that happened and why.
    Rejected(&'static str),
    /// The run ends with this error and the point.
    Fatal(Box<dyn std::error::Error + Send + Sync>),
}

/// A likelihood with its priors. [`FnModel`] makes one from a closure.
///
/// `theta` always holds every parameter in the order of [`parameters`](Self::parameters), fixed ones included.
pub trait Model: Sync {
    /// Working memory. Each thread is lent one, so a call needs no allocation or lock.
    type Scratch: Send;

    /// The parameters and their priors.
    fn parameters(&self) -> &[Parameter];

    /// New working memory. A call's value must not depend on what earlier calls left in it.
    fn scratch(&self) -> Self::Scratch;

    /// The natural logarithm of the likelihood. Minus infinity, or anything below -1e90, marks an impossible point.
    /// NaN and plus infinity end the run with an error.
    fn ln_likelihood(&self, theta: &[f64], scratch: &mut Self::Scratch) -> Result<f64, Failure>;

    /// Turns independent draws from the priors into a draw from a joint prior, for instance by sorting or
    /// correlating them. The likelihood and the samples see the outcome.
    fn transform(&self, _theta: &mut [f64]) {}

    /// The names of quantities that [`derive`](Self::derive) adds to each sample.
    fn derived_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Fills in the derived quantities. It is called once for each point of the result, not for each likelihood call.
    fn derive(&self, _theta: &[f64], _scratch: &mut Self::Scratch, _derived: &mut [f64]) {}
}

type Derived<'a> = (String, Box<dyn Fn(&[f64]) -> f64 + Sync + 'a>);
type Transform<'a> = Box<dyn Fn(&mut [f64]) + Sync + 'a>;

/// A [`Model`] made of closures.
pub struct FnModel<'a, F> {
    parameters: Vec<Parameter>,
    ln_likelihood: F,
    transform: Option<Transform<'a>>,
    derived: Vec<Derived<'a>>,
}

impl<'a, F: Fn(&[f64]) -> f64 + Sync> FnModel<'a, F> {
    /// A model from [`Parameter`]s or `(name, prior)` pairs, and the logarithm of the likelihood.
    pub fn new(parameters: impl IntoIterator<Item = impl Into<Parameter>>, ln_likelihood: F) -> Self {
        let parameters = parameters.into_iter().map(Into::into).collect();
        Self { parameters, ln_likelihood, transform: None, derived: Vec::new() }
    }

    /// Adds a column to the samples that is a function of the parameters.
    pub fn with_derived(mut self, name: impl Into<String>, value: impl Fn(&[f64]) -> f64 + Sync + 'a) -> Self {
        self.derived.push((name.into(), Box::new(value)));
        self
    }

    /// Sets the joint prior transform; see [`Model::transform`].
    pub fn with_transform(mut self, transform: impl Fn(&mut [f64]) + Sync + 'a) -> Self {
        self.transform = Some(Box::new(transform));
        self
    }
}

impl<F: Fn(&[f64]) -> f64 + Sync> Model for FnModel<'_, F> {
    type Scratch = ();

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn scratch(&self) {}

    fn ln_likelihood(&self, theta: &[f64], (): &mut ()) -> Result<f64, Failure> {
        Ok((self.ln_likelihood)(theta))
    }

    fn transform(&self, theta: &mut [f64]) {
        if let Some(transform) = &self.transform {
            transform(theta);
        }
    }

    fn derived_names(&self) -> Vec<String> {
        self.derived.iter().map(|(name, _)| name.clone()).collect()
    }

    fn derive(&self, theta: &[f64], (): &mut (), derived: &mut [f64]) {
        for (out, (_, value)) in derived.iter_mut().zip(&self.derived) {
            *out = value(theta);
        }
    }
}
