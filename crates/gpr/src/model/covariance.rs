//! A model's components as kernels whose value for a group is the mean over its cells.

use std::sync::Arc;

use spinflip_kernels::{Context, Cov, Domain, Evaluator, Grid, Kernel, KernelError, ParamSpec};

use super::Role;
use crate::data::Group;

/// One component: a variance that may follow a power of the baseline length, times a product of kernels.
#[derive(Clone)]
pub(crate) struct Term {
    pub name: String,
    pub role: Role,
    /// Whether each night has its own realisation.
    pub nightly: bool,
    /// The baseline at which the variance is quoted, if the variance has a slope.
    pub(super) sloped_about: Option<f64>,
    pub(super) factors: Vec<Arc<dyn Kernel>>,
    /// Whether a factor changes steeply with baseline, as the wedge does. If not, the mean baseline serves.
    pub(super) steep: bool,
}

impl Term {
    /// Whether the spectra leave the component out.
    pub fn is_removed(&self) -> bool {
        self.role == Role::Foreground || self.nightly
    }

    /// The variance, its slope if any, and then the factors' parameters other than their own variances.
    pub(super) fn params(&self) -> Vec<ParamSpec> {
        let slope = self.sloped_about.map(|_| ParamSpec::new("variance_slope", "", Domain::REAL));
        let shapes = self.factors.iter().flat_map(|factor| factor.params()).filter(|param| param.name != "variance");
        [ParamSpec::variance()].into_iter().chain(slope).chain(shapes).collect()
    }

    /// The component's covariance for each of `groups`, under its name.
    pub(super) fn on(&self, groups: &[Group]) -> Cov {
        let nodes = |group: &Group| {
            let scale = if self.nightly { group.nightly } else { f64::from(group.has_sky) };
            let nodes = if self.steep { group.nodes.to_vec() } else { vec![(group.mean_baseline(), 1.0)] };
            nodes.into_iter().map(|(baseline, weight)| (baseline, scale * weight)).collect()
        };
        Cov::new(Averaged { term: self.clone(), nodes: groups.iter().map(nodes).collect() }).named(&self.name)
    }
}

#[derive(Clone)]
struct Averaged {
    term: Term,
    /// For each group, baseline lengths and their weights.
    nodes: Vec<Vec<(f64, f64)>>,
}

impl Kernel for Averaged {
    fn params(&self) -> Vec<ParamSpec> {
        self.term.params()
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn varies_by_group(&self) -> bool {
        let weighted_alike = self.nodes.iter().all(|nodes| nodes[0].1 == self.nodes[0][0].1);
        !weighted_alike || self.term.steep || self.term.factors.iter().any(|factor| factor.varies_by_group())
    }

    fn evaluator(&self, grid: &Grid, _: &[Context]) -> Result<Box<dyn Evaluator>, KernelError> {
        let contexts: Vec<_> = self.nodes.iter().flatten().map(|node| Context::at_baseline(node.0)).collect();
        let prepare = |factor: &Arc<dyn Kernel>| {
            let params = factor.params();
            let own_variance = usize::from(params.first().is_some_and(|param| param.name == "variance"));
            Ok(Prepared { evaluator: factor.evaluator(grid, &contexts)?, theta: vec![1.0; params.len()], own_variance })
        };
        let factors = self.term.factors.iter().map(prepare).collect::<Result<_, KernelError>>()?;
        let row = vec![0.0; grid.lags().len()];
        Ok(Box::new(AveragedEvaluator { kernel: self.clone(), factors, product: row.clone(), factor: row }))
    }
}

struct Prepared {
    evaluator: Box<dyn Evaluator>,
    /// The factor's parameters. The first `own_variance` of them stay at 1.
    theta: Vec<f64>,
    own_variance: usize,
}

struct AveragedEvaluator {
    kernel: Averaged,
    factors: Vec<Prepared>,
    product: Vec<f64>,
    factor: Vec<f64>,
}

impl Evaluator for AveragedEvaluator {
    fn fill(&mut self, theta: &[f64], group: usize, out: &mut [f64]) {
        let (sloped_about, nodes) = (self.kernel.term.sloped_about, &self.kernel.nodes[group]);
        let mut rest = &theta[1 + usize::from(sloped_about.is_some())..];
        for Prepared { theta, own_variance, .. } in &mut self.factors {
            let (own, later) = rest.split_at(theta.len() - *own_variance);
            theta[*own_variance..].copy_from_slice(own);
            rest = later;
        }
        out.fill(0.0);
        for (node, &(baseline, weight)) in nodes.iter().enumerate().filter(|(_, node)| node.1 > 0.0) {
            let slope = sloped_about.map_or(1.0, |reference| (baseline / reference).powf(theta[1]));
            self.product.fill(theta[0] * weight * slope);
            for Prepared { evaluator, theta, .. } in &mut self.factors {
                evaluator.fill(theta, group * nodes.len() + node, &mut self.factor);
                self.product.iter_mut().zip(&self.factor).for_each(|(product, factor)| *product *= factor);
            }
            crate::linear::add_scaled(out, 1.0, &self.product);
        }
    }
}
