//! Covariance functions, their algebra, and their matrices.

mod formula;
mod grid;
mod kernel;
mod lattice;
mod matern;
mod matrices;
mod param;
mod shape;
mod stationary;
#[cfg(test)]
mod tests;
mod tree;

pub use grid::Grid;
pub use kernel::{Context, Evaluator, Kernel};
pub use matrices::Matrices;
pub use param::{Domain, ParamSpec};
pub use shape::Shape;
pub use stationary::{LengthScale, Stationary, Variance};
pub use tree::Cov;
