//! Shapes fitted to points: what regions, proposal densities and modes are made of.
//!
//! Sets of points are matrices here, with a row for each point, so that work on them is matrix products.

mod chart;
mod clusters;
mod mixture;
mod shape;
mod sketch;

pub(crate) use chart::{AxisKind, Chart};
pub(crate) use clusters::{Cluster, partition, subdivide};
pub(crate) use mixture::Mixture;
pub(crate) use shape::{Shape, column_sum, dot, product, select_rows, squared_lengths};
pub(crate) use sketch::{Sketch, shape_size};
