//! Coordinates on the unit cube in which a set of points is easier to describe.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use faer::Mat;
use libm::erfc;
use rand::RngExt;
use spinflip_tasks::Stream;

use crate::points::{Points, moments, rising_order};
use crate::prior::probit;

/// The axes of the cube reordered, with circles cut where they are emptiest and some axes stretched to the whole line.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    axes: Vec<Axis>,
}

/// What a chart needs to know of a prior.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AxisKind {
    Plain,
    Periodic,
    /// The parameter is linear in the probit, so a straight ridge is straight only on a stretched axis.
    Normal,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    kind: AxisKind,
    /// The axis of the cube.
    source: usize,
    /// Where the coordinate starts; 0 unless the axis is periodic.
    cut: f64,
    /// Whether the coordinate is the probit of the position, which makes the prior a standard normal.
    stretched: bool,
}

impl Axis {
    fn enter(self, unit: f64) -> f64 {
        let position = if unit < self.cut { unit - self.cut + 1.0 } else { unit - self.cut };
        if self.stretched { probit(position) } else { position }
    }

    fn leave(self, coordinate: f64) -> Option<f64> {
        let position = if self.stretched { 0.5 * erfc(-coordinate * FRAC_1_SQRT_2) } else { coordinate };
        let unit = position + self.cut;
        (position > 0.0 && position < 1.0).then_some(if unit >= 1.0 { unit - 1.0 } else { unit })
    }

    /// The prior's density in this coordinate.
    fn ln_prior(self, coordinate: f64) -> f64 {
        if self.stretched { -0.5 * (coordinate * coordinate + TAU.ln()) } else { 0.0 }
    }
}

impl Chart {
    /// The cube's own axes, with each periodic one cut in the widest gap between the points.
    pub fn around(points: &Points, kinds: &[AxisKind]) -> Self {
        let axis = |source| {
            let cut = if kinds[source] == AxisKind::Periodic { widest_gap(points.column(source)) } else { 0.0 };
            Axis { kind: kinds[source], source, cut, stretched: false }
        };
        Self { axes: (0..points.dim()).map(axis).collect() }
    }

    /// Puts first the axes along which the points fill the prior most evenly.
    pub fn evenest_first(self, points: &Points) -> Self {
        let unevenness = |axis: &Axis| {
            let mut counts = [0.0; 6];
            points.rows().for_each(|point| counts[((6.0 * point[axis.source]) as usize).min(5)] += 1.0);
            counts.iter().map(|count| count * count).sum()
        };
        let order = rising_order(&self.axes.iter().map(unevenness).collect::<Vec<f64>>());
        Self { axes: order.into_iter().map(|index| self.axes[index]).collect() }
    }

    /// Stretches the axes of normal priors, and those on which it brings the points closer to a Gaussian, as it does
    /// where they reach an edge.
    pub fn stretched(&self, points: &Points) -> Option<Self> {
        let misfit = |axis: Axis| {
            let values: Vec<f64> = points.rows().map(|point| axis.enter(point[axis.source])).collect();
            let (_, variance) = moments(&values, &vec![1.0; values.len()]);
            0.5 * variance.ln() + values.iter().map(|&value| axis.ln_prior(value)).sum::<f64>() / values.len() as f64
        };
        let better = |&axis: &Axis| Axis {
            stretched: axis.kind == AxisKind::Normal || misfit(Axis { stretched: true, ..axis }) < misfit(axis) - 0.03,
            ..axis
        };
        let axes: Vec<Axis> = self.axes.iter().map(better).collect();
        axes.iter().any(|axis| axis.stretched).then_some(Self { axes })
    }

    /// Stretches the axes of normal priors, if there are any.
    pub fn straightened(&self) -> Option<Self> {
        let axes: Vec<Axis> =
            self.axes.iter().map(|&axis| Axis { stretched: axis.kind == AxisKind::Normal, ..axis }).collect();
        axes.iter().any(|axis| axis.stretched).then_some(Self { axes })
    }

    /// The number of axes before the first stretched one.
    pub fn leading_flat_axes(&self) -> usize {
        self.axes.iter().take_while(|axis| !axis.stretched).count()
    }

    /// Stretches every axis, so that the coordinates have no bounds.
    pub fn unbounded(self) -> Self {
        Self { axes: self.axes.into_iter().map(|axis| Axis { stretched: true, ..axis }).collect() }
    }

    /// The axis of the cube behind a coordinate.
    pub fn source(&self, axis: usize) -> usize {
        self.axes[axis].source
    }

    /// How far the cube's coordinate changes over one standard deviation of a shape, with the earlier axes held.
    pub fn width_in_cube(&self, shape: &super::Shape, axis: usize) -> f64 {
        shape.step(axis) * self.axes[axis].ln_prior(shape.centre[axis]).exp()
    }

    /// The coordinates of points of the cube.
    pub fn enter(&self, points: &Points) -> Mat<f64> {
        let mut out = Mat::zeros(points.len(), self.axes.len());
        for (index, axis) in self.axes.iter().enumerate() {
            let column = out.col_as_slice_mut(index).iter_mut();
            column.zip(points.rows()).for_each(|(out, point)| *out = axis.enter(point[axis.source]));
        }
        out
    }

    /// Fills in the point of the cube with these coordinates, or returns false if they lie outside it.
    pub fn leave(&self, coordinates: &[f64], unit: &mut [f64]) -> bool {
        let mut pairs = self.axes.iter().zip(coordinates);
        pairs.all(|(axis, &coordinate)| axis.leave(coordinate).map(|value| unit[axis.source] = value).is_some())
    }

    pub fn draw_from_prior(&self, rng: &mut Stream, coordinates: &mut [f64]) {
        self.axes.iter().zip(coordinates).for_each(|(axis, coordinate)| *coordinate = axis.enter(rng.random()));
    }

    /// The logarithm of the prior's density in these coordinates.
    pub fn ln_prior(&self, coordinates: &[f64]) -> f64 {
        self.axes.iter().zip(coordinates).map(|(axis, &coordinate)| axis.ln_prior(coordinate)).sum()
    }

    /// The same for each of many points.
    pub fn ln_priors(&self, points: &Mat<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; points.nrows()];
        for (index, axis) in self.axes.iter().enumerate().filter(|(_, axis)| axis.stretched) {
            sums.iter_mut().zip(points.col_as_slice(index)).for_each(|(sum, &value)| *sum += axis.ln_prior(value));
        }
        sums
    }
}

/// The middle of the widest gap between positions on a circle of length 1.
fn widest_gap(mut positions: Vec<f64>) -> f64 {
    positions.sort_unstable_by(f64::total_cmp);
    let (first, last) = (positions[0], positions[positions.len() - 1]);
    let gaps = positions.windows(2).map(|pair| (pair[0], pair[1] - pair[0]));
    let (start, width) =
        gaps.fold((last, first + 1.0 - last), |widest, gap| if gap.1 > widest.1 { gap } else { widest });
    (start + width / 2.0).fract()
}
