//! A union of ellipsoids around the live points, from which new points are drawn uniformly.

use std::f64::consts::PI;

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_tasks::Stream;
use statrs::function::gamma::ln_gamma;

use super::screen::Screen;
use crate::geometry::{Chart, Cluster, Shape, dot, select_rows, squared_lengths};
use crate::points::{choose, largest, normalise, pick};

/// Points that spread this widely along an axis fill it; a uniform distribution has 0.289.
const FILLING_SPREAD: f64 = 0.25;

/// The volume of a cell's nose, as a share of its own.
const NOSE_VOLUME: f64 = 0.1;

/// The distance of a nose's centre from its cell's, which is about that of the farthest live points.
const NOSE_DISTANCE: f64 = 1.5;

/// One cluster's part of the region: the whole prior along its first `open` axes, and an ellipsoid in the others.
struct Cell {
    shape: Shape,
    open: usize,
    /// The mean squared radius of a new point. Distances are in this unit, so that one reach suits every cell.
    unit: f64,
    /// A bound on the logarithm of the prior, which is 0 unless the chart is stretched.
    ln_prior: f64,
    /// The volume at a reach of 1, times that bound.
    ln_volume: f64,
    screen: Option<Screen>,
}

impl Cell {
    /// The cell, its nose, and the distance that each member would have had if it had been left out of the fit.
    fn new(cluster: &Cluster, chart: &Chart, points: &Mat<f64>) -> (Self, Option<Self>, Vec<f64>) {
        let (shape, count) = (cluster.shape.clone(), cluster.members.len() as f64);
        let dim = shape.dim();
        let open = (0..chart.leading_flat_axes()).take_while(|&axis| shape.step(axis) > FILLING_SPREAD).count();
        let members = select_rows(points, &cluster.members);
        let whitened = shape.whiten(&members);
        let ln_prior = (largest(&chart.ln_priors(&members)) + 1.0).min(chart.ln_prior(&vec![0.0; dim]));
        // The Sherman-Morrison formula, or only the shift of the mean where the covariance is not the cluster's own.
        let left_out = |r2: f64| match cluster.borrowed {
            false => count * r2 / (count - 1.0 - r2).max(1e-3),
            true => r2 * (count / (count - 1.0)).powi(2),
        };
        let (all, along_open) = (squared_lengths(&whitened, 0..dim), squared_lengths(&whitened, 0..open));
        let radii: Vec<f64> = all.iter().zip(along_open).map(|(&all, open)| left_out(all) - left_out(open)).collect();
        let closed = (dim - open) as f64;
        let unit = (radii.iter().map(|radius| radius.min(5.0 * closed)).sum::<f64>() / count).max(closed).max(1.0);
        let ln_ball = 0.5 * closed * (PI * unit).ln() - ln_gamma(0.5 * closed + 1.0);
        let ln_volume = ln_prior + ln_ball + (open..dim).map(|axis| shape.step(axis).ln()).sum::<f64>();
        let cell = Self { shape, open, unit, ln_prior, ln_volume, screen: None };
        let nose = cell.nose(&whitened, &cluster.members);
        (cell, nose, radii.iter().map(|radius| radius / unit).collect())
    }

    /// A small copy that sticks out on the side where the likelihood rises, if there is such a side. The neck of a
    /// funnel holds few live points but all of the future, and without this the contours would fall behind it.
    /// `ranks` are those of the whitened members, 0 for the best.
    fn nose(&self, whitened: &Mat<f64>, ranks: &[usize]) -> Option<Self> {
        let (count, dim) = whitened.shape();
        let closed = (dim - self.open) as f64;
        let mean = ranks.iter().sum::<usize>() as f64 / count as f64;
        let merit: Vec<f64> = ranks.iter().map(|&rank| mean - rank as f64).collect();
        let along = |axis| if axis < self.open { 0.0 } else { dot(whitened.col_as_slice(axis), &merit) };
        let rise: Vec<f64> = (0..dim).map(along).collect();
        // Without a trend, this is χ² with as many degrees of freedom as there are closed axes.
        if dot(&rise, &rise) / dot(&merit, &merit) <= closed + 2.0 * (2.0 * closed).sqrt() {
            return None;
        }
        let length = (NOSE_DISTANCE * self.unit / dot(&rise, &rise)).sqrt();
        let mut centre = vec![0.0; dim];
        self.shape.place(&rise.iter().map(|rise| length * rise).collect::<Vec<_>>(), &mut centre);
        let (unit, ln_volume) = (self.unit * NOSE_VOLUME.powf(2.0 / closed), self.ln_volume + NOSE_VOLUME.ln());
        Some(Self { shape: self.shape.moved(centre), unit, ln_volume, screen: None, ..*self })
    }

    fn ln_volume(&self, reach: f64) -> f64 {
        self.ln_volume + 0.5 * (self.shape.dim() - self.open) as f64 * reach.ln()
    }

    fn distance(&self, whitened: &[f64]) -> f64 {
        dot(&whitened[self.open..], &whitened[self.open..]) / self.unit
    }

    /// A uniform draw.
    fn draw(&self, reach: f64, rng: &mut Stream, whitened: &mut [f64], point: &mut [f64]) {
        let ball = &mut whitened[self.open..];
        ball.iter_mut().for_each(|value| *value = rng.sample(StandardNormal));
        // Dropping two coordinates of a point on a sphere leaves it uniform in the ball; their squares sum to 2 Exp(1).
        let length = dot(ball, ball) + 2.0 * rng.sample::<f64, _>(rand_distr::Exp1);
        let scale = (reach * self.unit / length).sqrt();
        ball.iter_mut().for_each(|value| *value *= scale);
        for axis in 0..point.len() {
            let expected = self.shape.centre[axis] + dot(self.shape.row(axis), &whitened[..axis]);
            if axis < self.open {
                point[axis] = rng.random();
                whitened[axis] = (point[axis] - expected) / self.shape.step(axis);
            } else {
                point[axis] = expected + self.shape.step(axis) * whitened[axis];
            }
        }
    }
}

/// The points within `reach` of their nearest cell that pass its screen. Coordinates are those of a chart.
pub(super) struct Region {
    cells: Vec<Cell>,
    reach: f64,
    /// Each cell's share of the summed volume.
    shares: Vec<f64>,
    /// For each live point, its distance from the cells had it been left out: what a new point's would be.
    pub distances: Vec<f64>,
    whitened: Vec<f64>,
    spare: Vec<f64>,
}

impl Region {
    /// A region that is empty until it is given a reach. `points` are the live points, best first.
    pub fn new(chart: &Chart, points: &Mat<f64>, clusters: &[Cluster]) -> Self {
        let (mut cells, mut distances) = (Vec::new(), vec![f64::INFINITY; points.nrows()]);
        let mut approach = |from_cell: Vec<f64>| {
            distances.iter_mut().zip(from_cell).for_each(|(nearest, distance)| *nearest = nearest.min(distance));
        };
        for cluster in clusters {
            let (cell, nose, left_out) = Cell::new(cluster, chart, points);
            let mut from_cell = cell_distances(&cell, points);
            cluster.members.iter().zip(left_out).for_each(|(&member, distance)| from_cell[member] = distance);
            approach(from_cell);
            nose.iter().for_each(|nose| approach(cell_distances(nose, points)));
            cells.extend([Some(cell), nose].into_iter().flatten());
        }
        let buffer = vec![0.0; points.ncols()];
        Self { cells, reach: 0.0, shares: Vec::new(), distances, whitened: buffer.clone(), spare: buffer }
    }

    /// The sum of the cells' volumes at a reach.
    pub fn ln_volume(&self, reach: f64) -> f64 {
        self.volumes(reach).1
    }

    fn volumes(&self, reach: f64) -> (Vec<f64>, f64) {
        normalise(&self.cells.iter().map(|cell| cell.ln_volume(reach)).collect::<Vec<_>>())
    }

    /// The most dimensions that any cell's ellipsoid has.
    pub fn closed_axes(&self) -> usize {
        self.cells.iter().map(|cell| cell.shape.dim() - cell.open).max().unwrap_or_default()
    }

    pub fn set_reach(&mut self, reach: f64) {
        (self.reach, self.shares) = (reach, self.volumes(reach).0);
    }

    /// Gives each cell a screen fitted to the points near it. `points` holds the live points and then some below the
    /// contour, and `heights` is their ln L above the contour.
    pub fn fit_screens(&mut self, points: &Mat<f64>, heights: &[f64]) {
        let mut nearest = vec![(0, f64::INFINITY); points.nrows()];
        for (number, cell) in self.cells.iter().enumerate() {
            let pairs = nearest.iter_mut().zip(cell_distances(cell, points));
            pairs.filter(|(best, distance)| *distance < best.1).for_each(|(best, distance)| *best = (number, distance));
        }
        let mut near = vec![Vec::new(); self.cells.len()];
        for (index, (cell, distance)) in nearest.into_iter().enumerate() {
            if self.distances.get(index).map_or(distance < 2.0 * self.reach, |&left_out| left_out < self.reach) {
                near[cell].push(index);
            }
        }
        for (cell, near) in self.cells.iter_mut().zip(near) {
            let live = near.partition_point(|&index| index < self.distances.len());
            cell.screen = Screen::fit(&cell.shape.whiten(&select_rows(points, &near)), &pick(heights, &near), live);
        }
    }

    /// One try at a draw from the prior, which may yet lie outside the cube. Where cells overlap, a draw counts only
    /// if it came from the nearest.
    pub fn draw(&mut self, chart: &Chart, rng: &mut Stream, point: &mut [f64]) -> bool {
        let chosen = choose(&self.shares, rng);
        let cell = &self.cells[chosen];
        cell.draw(self.reach, rng, &mut self.whitened, point);
        let shortfall = cell.ln_prior - chart.ln_prior(point);
        (shortfall <= 0.0 || shortfall < rng.sample(rand_distr::Exp1))
            && cell.screen.as_ref().is_none_or(|screen| screen.passes(&self.whitened))
            && (self.cells.len() == 1 || self.nearest(point).0 == chosen)
    }

    /// The reach that a walk from a live point must stay beyond. A point is beyond the region if it would be when left
    /// out of the fit; having drawn its cell towards itself, it may still lie just inside.
    pub fn fence(&mut self, point: &[f64]) -> f64 {
        if self.reach == 0.0 { 0.0 } else { self.reach.min(self.nearest(point).1) }
    }

    pub fn contains(&mut self, point: &[f64], reach: f64) -> bool {
        if reach == 0.0 {
            return false;
        }
        let (nearest, distance) = self.nearest(point);
        let cell = &self.cells[nearest];
        distance < reach
            && cell.screen.as_ref().is_none_or(|screen| {
                cell.shape.whiten_point(point, &mut self.spare);
                screen.passes(&self.spare)
            })
    }

    fn nearest(&mut self, point: &[f64]) -> (usize, f64) {
        let distances = self.cells.iter().map(|cell| {
            cell.shape.whiten_point(point, &mut self.spare);
            cell.distance(&self.spare)
        });
        distances.enumerate().fold((0, f64::INFINITY), |nearest, next| if next.1 < nearest.1 { next } else { nearest })
    }
}

fn cell_distances(cell: &Cell, points: &Mat<f64>) -> Vec<f64> {
    let radii = squared_lengths(&cell.shape.whiten(points), cell.open..points.ncols());
    radii.into_iter().map(|radius| radius / cell.unit).collect()
}
