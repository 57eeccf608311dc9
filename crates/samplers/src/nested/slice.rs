//! Slice steps within a likelihood contour (Neal 2003), along the whitened axes of each point's cluster.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::Exp1;
use spinflip_tasks::Stream;

use super::region::Region;
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{Chart, Shape};
use crate::points::Points;

/// The length of the first bracket, in standard deviations. It is longer than most chords, so it is never stepped out.
const BRACKET: f64 = 7.0;

/// A bracket that has shrunk this often is below the resolution of floating point.
const MAX_SHRINKS: usize = 100;

/// One new point on its way from a live point. Coordinates are those of a chart.
pub(super) struct Walk<'a> {
    shape: &'a Shape,
    start: Vec<f64>,
    position: Vec<f64>,
    trial: Vec<f64>,
    /// The position in the cube and its ln L, once it has moved.
    pub end: Option<(Vec<f64>, f64)>,
    /// It stays beyond this reach of the region, which has its own share of the new points.
    fence: f64,
    /// The whitened axes in the order that they are taken.
    axes: Vec<usize>,
    steps_left: usize,
    bracket: (f64, f64),
    offset: f64,
    /// How far the logarithm of the prior may fall in this step. It is level except on stretched axes.
    slack: f64,
    shrinks: usize,
}

impl<'a> Walk<'a> {
    pub fn new(start: Vec<f64>, shape: &'a Shape, fence: f64, steps: usize, rng: &mut Stream) -> Self {
        let mut axes: Vec<usize> = (0..start.len()).collect();
        axes.shuffle(rng);
        let (position, trial) = (start.clone(), start.clone());
        let bracket = new_bracket(rng);
        Self {
            shape,
            start,
            position,
            trial,
            end: None,
            fence,
            axes,
            steps_left: steps,
            bracket,
            offset: 0.0,
            slack: rng.sample(Exp1),
            shrinks: 0,
        }
    }

    /// Finds the next trial that needs a call and fills in its place in the cube; false once the walk is over.
    fn propose(&mut self, chart: &Chart, region: &mut Region, rng: &mut Stream, unit: &mut [f64]) -> bool {
        while self.steps_left > 0 {
            let along = self.axes[self.steps_left % self.axes.len()];
            self.offset = self.bracket.0 + (self.bracket.1 - self.bracket.0) * rng.random::<f64>();
            self.trial.copy_from_slice(&self.position);
            for axis in along..self.trial.len() {
                self.trial[axis] += self.offset * self.shape.row(axis)[along];
            }
            let likely = chart.ln_prior(&self.trial) + self.slack >= chart.ln_prior(&self.position);
            if likely && chart.leave(&self.trial, unit) && !region.contains(&self.trial, self.fence) {
                return true;
            }
            self.refuse();
        }
        false
    }

    fn refuse(&mut self) {
        *(if self.offset < 0.0 { &mut self.bracket.0 } else { &mut self.bracket.1 }) = self.offset;
        self.shrinks += 1;
        if self.shrinks == MAX_SHRINKS {
            self.steps_left = 0;
        }
    }

    fn accept(&mut self, unit: &[f64], ln_l: f64, rng: &mut Stream) {
        self.position.copy_from_slice(&self.trial);
        let end = self.end.get_or_insert_with(|| (unit.to_vec(), ln_l));
        end.0.copy_from_slice(unit);
        end.1 = ln_l;
        self.slack = rng.sample(Exp1);
        (self.steps_left, self.bracket, self.shrinks) = (self.steps_left - 1, new_bracket(rng), 0);
    }

    /// The correlation of the end with the start, in whitened coordinates: the products, and the mean of the squares.
    pub fn memory(&self) -> (f64, f64) {
        let [start, end] = [&self.start, &self.position].map(|point| {
            let mut whitened = vec![0.0; point.len()];
            self.shape.whiten_point(point, &mut whitened);
            whitened
        });
        start.iter().zip(end).fold((0.0, 0.0), |sums, (a, b)| (sums.0 + a * b, sums.1 + 0.5 * (a * a + b * b)))
    }
}

fn new_bracket(rng: &mut Stream) -> (f64, f64) {
    let below = BRACKET * rng.random::<f64>();
    (-below, BRACKET - below)
}

/// Takes all walks to their ends in lockstep, so that each round of trials is one batch of calls.
pub(super) fn walk_all(
    walks: &mut [Walk],
    contour: f64,
    (chart, region): (&Chart, &mut Region),
    evaluator: &mut Evaluator,
    rng: &mut Stream,
) -> Result<(), Stop> {
    let dim = evaluator.target.dim();
    let (mut trials, mut unit) = (Points::new(dim), vec![0.0; dim]);
    let mut active: Vec<&mut Walk> = walks.iter_mut().collect();
    loop {
        trials.clear();
        active.retain_mut(|walk| walk.propose(chart, region, rng, &mut unit).then(|| trials.push(&unit)).is_some());
        if active.is_empty() {
            return Ok(());
        }
        for ((walk, trial), ln_l) in active.iter_mut().zip(trials.rows()).zip(evaluator.evaluate(&trials)?) {
            if ln_l > contour { walk.accept(trial, ln_l, rng) } else { walk.refuse() }
        }
    }
}
