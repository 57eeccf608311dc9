//! Sums, products and named components of kernels.

use std::fmt;
use std::ops::{Add, Mul, Range};
use std::sync::Arc;

use crate::error::check_length;
use crate::{Kernel, KernelError, ParamSpec};

/// A covariance: kernels joined by `+` and `*`, built at run time and cheap to clone.
///
/// Its parameter vector `theta` lists its kernels' parameters from left to right.
#[derive(Clone)]
pub struct Cov {
    params: Vec<ParamSpec>,
    pub(super) root: Node,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Sum,
    Product,
}

#[derive(Clone)]
pub(super) enum Node {
    /// A kernel, and its share of `theta`.
    Leaf(Arc<dyn Kernel>, Range<usize>),
    Join(Operation, Vec<Node>),
    Named(String, Box<Node>),
}

impl Cov {
    /// The covariance of one kernel.
    pub fn new(kernel: impl Kernel + 'static) -> Self {
        let params = kernel.params();
        Self { root: Node::Leaf(Arc::new(kernel), 0..params.len()), params }
    }

    /// The covariance that is zero everywhere: an empty sum.
    pub fn zero() -> Self {
        Self { params: vec![], root: Node::Join(Operation::Sum, vec![]) }
    }

    /// Makes this a component that can be recovered by name after a fit.
    pub fn named(mut self, name: &str) -> Self {
        for param in &mut self.params {
            param.component =
                if param.component.is_empty() { name.to_owned() } else { format!("{name}.{}", param.component) };
        }
        Self { params: self.params, root: Node::Named(name.to_owned(), Box::new(self.root)) }
    }

    /// The parameters, in the order of `theta`.
    pub fn params(&self) -> &[ParamSpec] {
        &self.params
    }

    /// The names of the components, from left to right, each once.
    pub fn component_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.root.collect_names(&mut names);
        names
    }

    /// The part of this covariance that the named components add up to. It takes the same `theta` as the whole.
    /// A component inside a product keeps its other factors: in (a + b) c, component a is a c.
    pub fn component(&self, names: &[&str]) -> Result<Self, KernelError> {
        let known = self.component_names();
        if let Some(name) = names.iter().find(|name| !known.iter().any(|known| known == *name)) {
            return Err(KernelError::UnknownComponent { name: (*name).to_owned(), known });
        }
        let (named, _) = self.root.split(names);
        Ok(Self { params: self.params.clone(), root: named.unwrap_or(Self::zero().root) })
    }

    /// Checks that `theta` has one value for each parameter, inside its domain.
    pub fn check(&self, theta: &[f64]) -> Result<(), KernelError> {
        check_length("kernel parameters", self.params.len(), theta.len())?;
        let mut values = self.params.iter().zip(theta);
        values.try_for_each(|(param, &value)| param.domain.check(value, || format!("`{}`", param.full_name())))
    }

    fn join(mut self, operation: Operation, mut other: Self) -> Self {
        other.root.shift(self.params.len());
        self.params.append(&mut other.params);
        let mut children = match self.root {
            Node::Join(own, children) if own == operation => children,
            root => vec![root],
        };
        children.push(other.root);
        Self { params: self.params, root: Node::Join(operation, children) }
    }
}

impl Node {
    fn shift(&mut self, offset: usize) {
        match self {
            Self::Leaf(_, params) => *params = params.start + offset..params.end + offset,
            Self::Join(_, children) => children.iter_mut().for_each(|child| child.shift(offset)),
            Self::Named(_, child) => child.shift(offset),
        }
    }

    fn collect_names(&self, names: &mut Vec<String>) {
        match self {
            Self::Leaf(..) => {}
            Self::Join(_, children) => children.iter().for_each(|child| child.collect_names(names)),
            Self::Named(name, child) => {
                if !names.contains(name) {
                    names.push(name.clone());
                }
                child.collect_names(names);
            }
        }
    }

    /// The terms of the expanded sum that involve any of `names`, and those that do not.
    fn split(&self, names: &[&str]) -> (Option<Self>, Option<Self>) {
        let joined = |operation, nodes: Vec<Self>| (!nodes.is_empty()).then(|| Self::Join(operation, nodes));
        match self {
            Self::Leaf(..) => (None, Some(self.clone())),
            Self::Named(name, _) if names.contains(&name.as_str()) => (Some(self.clone()), None),
            Self::Named(_, child) => child.split(names),
            Self::Join(Operation::Sum, children) => {
                let (with, without): (Vec<_>, Vec<_>) = children.iter().map(|child| child.split(names)).unzip();
                let sum = |nodes: Vec<Option<Self>>| joined(Operation::Sum, nodes.into_iter().flatten().collect());
                (sum(with), sum(without))
            }
            Self::Join(Operation::Product, factors) => {
                // Each term is counted at the first factor in which it involves a name.
                let (mut terms, mut earlier) = (Vec::new(), Vec::new());
                for (index, factor) in factors.iter().enumerate() {
                    let (with, without) = factor.split(names);
                    if let Some(with) = with {
                        terms.push(Self::Join(
                            Operation::Product,
                            [&earlier, &[with][..], &factors[index + 1..]].concat(),
                        ));
                    }
                    let Some(without) = without else { return (joined(Operation::Sum, terms), None) };
                    earlier.push(without);
                }
                (joined(Operation::Sum, terms), joined(Operation::Product, earlier))
            }
        }
    }
}

impl<K: Kernel + 'static> From<K> for Cov {
    fn from(kernel: K) -> Self {
        Self::new(kernel)
    }
}

impl Add for Cov {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.join(Operation::Sum, other)
    }
}

impl Mul for Cov {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.join(Operation::Product, other)
    }
}

impl std::iter::Sum for Cov {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::zero(), Add::add)
    }
}

impl fmt::Debug for Cov {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Cov").field(&self.params.iter().map(ParamSpec::full_name).collect::<Vec<_>>()).finish()
    }
}
