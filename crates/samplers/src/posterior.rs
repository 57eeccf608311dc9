//! The result of every method.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Method, NestedRun, Parameter, Samples, Warning};

/// The result of a run, whichever method made it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Posterior {
    /// The method that made it.
    pub method: Method,
    /// The model's parameters, which are the first columns of the samples.
    pub parameters: Vec<Parameter>,
    /// Weighted samples of the parameters and derived quantities.
    pub samples: Samples,
    /// The best point found: the posterior's maximum for [`Method::Map`], otherwise the sample of highest likelihood.
    pub best: Vec<f64>,
    /// The evidence. MCMC gives none.
    pub evidence: Option<Evidence>,
    /// Likelihood calls, including those made before a checkpoint.
    pub calls: u64,
    /// The calls that the model answered with [`Failure::Rejected`](crate::Failure::Rejected).
    pub rejections: u64,
    /// Whether the run finished and passed its own checks. If not, the warnings say why.
    pub converged: bool,
    /// What the user should know.
    pub warnings: Vec<Warning>,
    /// The prior edges that the posterior presses on. Each is also a warning.
    pub edges: Vec<Edge>,
    /// The separate peaks that nested sampling found, heaviest first. Other methods leave this empty.
    pub modes: Vec<Mode>,
    /// The dead points and plain estimate of nested sampling.
    pub nested: Option<NestedRun>,
    /// The checks on importance sampling, where it gave the result.
    pub importance: Option<ImportanceDiagnostics>,
    /// The layout and diagnostics of Markov chains.
    pub chains: Option<Chains>,
}

impl Posterior {
    /// Adds derived columns after the run. `derive` is handed the parameters of each sample in turn, then those of each
    /// possible dead point, and fills in the new columns. Unlike [`Model::derive`](crate::Model::derive) it may keep
    /// state, such as a random stream. The modes keep their columns.
    pub fn add_derived(&mut self, names: &[String], mut derive: impl FnMut(&[f64], &mut [f64])) {
        let (width, parameters) = (self.samples.names.len(), self.samples.parameter_count);
        let mut widen = |values: &mut Vec<f64>, ln_likelihoods: &[f64]| {
            let mut wider = vec![0.0; ln_likelihoods.len() * (width + names.len())];
            for (index, ln_l) in ln_likelihoods.iter().enumerate() {
                let (old, new) = wider[index * (width + names.len())..][..width + names.len()].split_at_mut(width);
                old.copy_from_slice(&values[index * width..][..width]);
                if ln_l.is_finite() {
                    derive(&old[..parameters], new);
                }
            }
            *values = wider;
        };
        widen(&mut self.samples.values, &self.samples.ln_likelihoods);
        self.nested.iter_mut().for_each(|run| widen(&mut run.values, &run.ln_likelihoods));
        self.samples.names.extend_from_slice(names);
    }

    /// The Kullback-Leibler divergence from prior to posterior in nats, ⟨ln L⟩ − log Z. It needs an evidence.
    pub fn kl_divergence(&self) -> Option<f64> {
        self.evidence.map(|evidence| self.samples.ln_likelihood_moments().0 - evidence.log_z)
    }

    /// The number of parameters that the data constrain, as twice the variance of ln L (Handley and Lemos 2019).
    pub fn dimensionality(&self) -> f64 {
        2.0 * self.samples.ln_likelihood_moments().1
    }
}

/// The marginal likelihood.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Its natural logarithm.
    pub log_z: f64,
    /// One standard deviation of `log_z`. For a Laplace estimate, a measure of how far off the approximation is.
    pub error: f64,
    /// How it was estimated.
    pub kind: EvidenceKind,
}

/// How an evidence was estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EvidenceKind {
    /// Importance sampling from a density fitted to a nested run.
    Importance,
    /// The plain sum over dead points.
    Nested,
    /// A Gaussian approximation at the maximum.
    Laplace,
    /// The likelihood itself, since every parameter is fixed.
    Exact,
}

impl fmt::Display for EvidenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One end of a prior.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The low end.
    Lower,
    /// The high end.
    Upper,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An end of a prior against which the posterior piles up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// The parameter.
    pub parameter: String,
    /// Which end.
    pub side: Side,
    /// The prior's last value at that end.
    pub bound: f64,
}

/// One separate peak of the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    /// Its share of the posterior.
    pub share: f64,
    /// The logarithm of its part of the evidence.
    pub log_z: f64,
    /// The standard error of `log_z`.
    pub log_z_error: f64,
    /// The mean of each column of the samples within it.
    pub mean: Vec<f64>,
    /// The standard deviation of each column within it.
    pub sd: Vec<f64>,
}

/// How well the importance weights behaved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportanceDiagnostics {
    /// The draws that the estimate rests on.
    pub draws: usize,
    /// The shape of the weights' upper tail (Vehtari et al. 2024). Above 0.7 their variance cannot be trusted.
    pub pareto_k: f64,
    /// The largest weight's share of the sum.
    pub largest_share: f64,
}

/// The Markov chains behind the samples, which hold them one after another, each in step order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chains {
    /// The number of chains. All have the same length.
    pub count: usize,
    /// The steps from one sample to the next.
    pub thinning: usize,
    /// The share of proposed moves that were taken.
    pub acceptance: f64,
    /// The diagnostics of each free parameter.
    pub diagnostics: Vec<ChainDiagnostics>,
}

/// How well one parameter has mixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainDiagnostics {
    /// The parameter.
    pub parameter: String,
    /// Split R-hat: near 1 when all halves of all chains agree.
    pub r_hat: f64,
    /// The number of independent samples that would be as good.
    pub effective_samples: f64,
    /// The integrated autocorrelation time, in steps.
    pub autocorrelation_steps: f64,
}
