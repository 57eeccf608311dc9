//! Draws new points from the prior within a likelihood contour.
//!
//! A region holds the bulk of the live points and is sampled uniformly. Live points beyond it have offspring in the
//! same proportion, by slice steps that stay beyond it. Together that leaves the prior within the contour unchanged
//! whatever the region's size, so the size is chosen for the fewest calls: from all of the points to none.

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;
use spinflip_tasks::Stream;

use super::region::Region;
use super::screen::Screen;
use super::slice::{Walk, walk_all};
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::{AxisKind, Chart, Cluster, Mixture, Shape, partition};
use crate::points::{Points, pick, rising_order};

/// A region with no live point beyond it is at least this much larger in volume than the farthest one needs.
const LEAST_ENLARGEMENT: f64 = 1.5;

/// It also reaches beyond that point by this many scale lengths of the tail that the farthest few points show.
const TAIL_LENGTHS: f64 = 2.0;
const TAIL_POINTS: usize = 10;

/// The cost of a draw that needs no call, in calls. It is a constant so that results never depend on timing.
const DRAW_COST: f64 = 0.02;

/// A region that leaves some live points beyond it must save this many calls for each new point. It has been fitted to
/// those points, so it hides a little of the contour's rim, and a few walks make batches that threads share badly.
const WALKING_PENALTY: f64 = 5.0;

/// Walks that end this correlated with their starts have hardly moved.
pub(super) const HOBBLED_CORRELATION: f64 = 0.8;

/// Draws in a stretched chart must be thinned to follow the prior, so one is used only if it fits this many nats better.
const STRAIGHTENING_GAIN: f64 = 0.5;

/// Points of the cube with their ln L.
pub(super) struct Batch {
    pub points: Points,
    pub ln_l: Vec<f64>,
}

impl Batch {
    pub fn new(dim: usize) -> Self {
        Self { points: Points::new(dim), ln_l: Vec::new() }
    }

    pub fn push(&mut self, point: &[f64], ln_l: f64) {
        self.points.push(point);
        self.ln_l.push(ln_l);
    }

    fn select(&self, indices: &[usize]) -> Self {
        Self { points: self.points.select(indices), ln_l: pick(&self.ln_l, indices) }
    }
}

/// The live points in a chart of their own, in clusters.
pub(super) struct Survey {
    pub chart: Chart,
    points: Mat<f64>,
    pub clusters: Vec<Cluster>,
}

impl Survey {
    /// The number of separate groups of clusters.
    pub fn mode_count(&self) -> usize {
        if self.clusters.len() == 1 {
            return 1;
        }
        Mixture::new(&self.clusters, 4).modes(&self.points).into_iter().max().map_or(1, |last| last + 1)
    }
}

/// How slice steps are used.
#[derive(Clone, Copy)]
pub(super) struct Slicing {
    pub steps: usize,
    /// Whether they make every new point.
    pub always: bool,
}

/// What has been learnt on the way in about how best to draw.
pub(super) struct Replacer {
    slicing: Slicing,
    /// The volume within the contour, as the region's acceptance measures it.
    ln_volume: f64,
    /// The share of the region's draws that need a call.
    pass_rate: f64,
    calls_per_walk: f64,
    /// How many more surveys may take the live points for one cluster without looking.
    unclustered: usize,
    /// Recent points that lie below the contour, for the screens.
    below: Batch,
    /// The sums of [`Walk::memory`] over the walks that were free to go anywhere.
    memory: (f64, f64),
    /// Which live point lay farthest out at the last replacement.
    pub outlier: usize,
}

impl Replacer {
    pub fn new(dim: usize, slicing: Slicing) -> Self {
        let calls_per_walk = 2.5 * slicing.steps as f64;
        Self {
            slicing,
            ln_volume: 0.0,
            pass_rate: 1.0,
            calls_per_walk,
            unclustered: 0,
            below: Batch::new(dim),
            memory: (0.0, 0.0),
            outlier: 0,
        }
    }

    /// Takes note of a point that has died, and of the shrinkage that it stands for.
    pub fn bury(&mut self, point: &[f64], ln_l: f64, ln_shrinkage: f64) {
        self.ln_volume += ln_shrinkage;
        self.remember(point, ln_l);
    }

    fn remember(&mut self, point: &[f64], ln_l: f64) {
        if ln_l.is_finite() {
            self.below.push(point, ln_l);
        }
    }

    /// The correlation between where walks began and ended.
    pub fn walk_correlation(&self) -> f64 {
        self.memory.0 / self.memory.1.max(f64::MIN_POSITIVE)
    }

    /// Whether the settings hold the walks so short that the live points would clump and never reach the peak.
    pub fn is_hobbled(&self) -> bool {
        self.slicing.always && self.walk_correlation() > HOBBLED_CORRELATION
    }

    pub fn survey(&mut self, live: &Points, kinds: &[AxisKind]) -> Survey {
        let chart = Chart::around(live, kinds).evenest_first(live);
        let misfit = |chart: &Chart| {
            let points = chart.enter(live);
            Shape::fit(&points).ln_scale() + chart.ln_priors(&points).iter().sum::<f64>() / live.len() as f64
        };
        let chart = chart
            .straightened()
            .filter(|straight| misfit(straight) < misfit(&chart) - STRAIGHTENING_GAIN)
            .unwrap_or(chart);
        let points = chart.enter(live);
        let mut clusters = if self.unclustered > 0 { vec![Cluster::whole(&points)] } else { partition(&points) };
        if live.len() < Cluster::fewest(live.dim()) {
            // So few points say nothing of the contour's shape, and slice steps shrink to fit from any size.
            clusters[0].shape = Shape::aligned(clusters[0].shape.centre.clone(), &vec![0.2; live.dim()]);
        }
        Survey { chart, points, clusters }
    }

    /// About `wanted` new points above `contour`, in random order. There is always at least one.
    pub fn replace(
        &mut self,
        (live, survey): (&Batch, &Survey),
        contour: f64,
        wanted: usize,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<Batch, Stop> {
        let (count, calls_before) = (live.ln_l.len(), evaluator.calls);
        let mut region = Region::new(&survey.chart, &survey.points, &survey.clusters);
        self.outlier = rising_order(&region.distances)[count - 1];
        let mut born = Batch::new(live.points.dim());
        let (mut parents, mut walks): (Vec<usize>, f64) = ((0..count).collect(), wanted as f64);
        if let Some(reach) = self.cheapest_reach(&region, live.points.dim()) {
            let beyond: Vec<usize> = (0..count).filter(|&index| region.distances[index] >= reach).collect();
            let inside = 1.0 - beyond.len() as f64 / count as f64;
            region.set_reach(reach);
            self.fit_screens(&mut region, live, &survey.chart, contour);
            let plan =
                Plan { contour, wanted: inside * wanted as f64, ln_volume: region.ln_volume(reach) - inside.ln() };
            match self.draw_uniformly((&survey.chart, &mut region), plan, evaluator, rng)? {
                Some(drawn) => (parents, walks, born) = (beyond, drawn.ln_l.len() as f64 * (1.0 / inside - 1.0), drawn),
                None => region.set_reach(0.0),
            }
        }
        parents.shuffle(rng);
        let starts: Vec<usize> = parents.into_iter().cycle().take((walks + rng.random::<f64>()) as usize).collect();
        if !starts.is_empty() {
            self.walk(&starts, (survey, &mut region), contour, &mut born, evaluator, rng)?;
        }
        if born.ln_l.is_empty() {
            return Err(Stop::Stalled { point: live.points.row(starts[0]).to_vec(), contour });
        }
        let cheap = survey.clusters.len() == 1 && evaluator.calls - calls_before < 2 * born.ln_l.len() as u64;
        self.unclustered = if cheap { self.unclustered.checked_sub(1).unwrap_or(3) } else { 0 };
        let mut order: Vec<usize> = (0..born.ln_l.len()).collect();
        order.shuffle(rng);
        Ok(born.select(&order))
    }

    /// The reach at which a new point costs least, unless slice steps alone are cheaper.
    fn cheapest_reach(&self, region: &Region, dim: usize) -> Option<f64> {
        let count = region.distances.len();
        if self.slicing.always || count < Cluster::fewest(dim) {
            return None;
        }
        let sorted = pick(&region.distances, &rising_order(&region.distances));
        let enlarged = enlarged_reach(&sorted, region.closed_axes());
        let cost = |reach: f64, beyond: usize| {
            let (draws, share) = ((region.ln_volume(reach) - self.ln_volume).exp(), beyond as f64 / count as f64);
            let walking = if beyond > 0 { WALKING_PENALTY + share * self.calls_per_walk } else { 0.0 };
            (self.pass_rate * draws).max(1.0 - share) + DRAW_COST * draws + walking
        };
        let counts_beyond = std::iter::successors(Some(1), |beyond| Some(beyond + 1 + beyond / 4));
        let partial = counts_beyond.take_while(|beyond| 3 * beyond < 2 * count).map(|n| (sorted[count - n], n));
        let options = partial.chain([(enlarged, 0)]).filter(|(reach, _)| *reach > 0.0);
        let (least, reach) = options.map(|(reach, n)| (cost(reach, n), reach)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (least < self.calls_per_walk).then_some(reach)
    }

    fn fit_screens(&mut self, region: &mut Region, live: &Batch, chart: &Chart, contour: f64) {
        let size = Screen::size(live.points.dim());
        let recent = size.map_or(0, |size| (2 * size).max(live.ln_l.len()));
        let kept: Vec<usize> = (self.below.ln_l.len().saturating_sub(recent)..self.below.ln_l.len()).collect();
        self.below = self.below.select(&kept);
        if size.is_some() && contour.is_finite() {
            let mut points = live.points.clone();
            points.append(&self.below.points);
            let heights: Vec<f64> = live.ln_l.iter().chain(&self.below.ln_l).map(|ln_l| ln_l - contour).collect();
            region.fit_screens(&chart.enter(&points), &heights);
        }
    }

    /// Uniform draws from the region that lie above the contour, unless they prove dearer than slice steps.
    fn draw_uniformly(
        &mut self,
        (chart, region): (&Chart, &mut Region),
        Plan { contour, wanted, ln_volume }: Plan,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<Option<Batch>, Stop> {
        let dim = evaluator.target.dim();
        let (mut born, mut trials) = (Batch::new(dim), Points::new(dim));
        let (mut point, mut unit) = (vec![0.0; dim], vec![0.0; dim]);
        let budget = 3.0 * self.calls_per_walk * (wanted + 10.0);
        let (mut draws, mut calls) = (0.0, 0.0);
        // The expected yield counts as a few points' worth of evidence on the true one.
        let expected_draws = (ln_volume - self.ln_volume).exp().clamp(1.0, budget);
        while (born.ln_l.len() as f64) < 0.85 * wanted && calls + DRAW_COST * draws < budget {
            let found = born.ln_l.len() as f64;
            let limit = draws + (wanted - found) * (draws + 3.0 * expected_draws) / (found + 3.0);
            trials.clear();
            while (draws < limit || trials.len() % 2 == 1)
                && calls + DRAW_COST * draws < budget
                && trials.len() < 2 * wanted as usize + 2
            {
                draws += 1.0;
                if region.draw(chart, rng, &mut point) && chart.leave(&point, &mut unit) {
                    trials.push(&unit);
                    calls += 1.0;
                }
            }
            for (trial, ln_l) in trials.rows().zip(evaluator.evaluate(&trials)?) {
                if ln_l > contour { born.push(trial, ln_l) } else { self.remember(trial, ln_l) }
            }
        }
        let found = born.ln_l.len() as f64;
        self.ln_volume = ln_volume + ((found + 0.5) / draws).ln();
        self.pass_rate = (calls + 1.0) / (draws + 1.0);
        Ok((found >= 0.85 * wanted).then_some(born))
    }

    fn walk(
        &mut self,
        starts: &[usize],
        (survey, region): (&Survey, &mut Region),
        contour: f64,
        born: &mut Batch,
        evaluator: &mut Evaluator,
        rng: &mut Stream,
    ) -> Result<(), Stop> {
        let mut shapes = vec![&survey.clusters[0].shape; survey.points.nrows()];
        for cluster in &survey.clusters {
            cluster.members.iter().for_each(|&member| shapes[member] = &cluster.shape);
        }
        let begin = |&start: &usize| {
            let point: Vec<f64> = survey.points.row(start).iter().copied().collect();
            let fence = region.fence(&point);
            Walk::new(point, shapes[start], fence, self.slicing.steps, rng)
        };
        let mut walks: Vec<Walk> = starts.iter().map(begin).collect();
        let (calls_before, free) = (evaluator.calls, born.ln_l.is_empty());
        walk_all(&mut walks, contour, (&survey.chart, region), evaluator, rng)?;
        let calls = (evaluator.calls - calls_before) as f64;
        self.calls_per_walk = (calls + 10.0 * self.calls_per_walk) / (walks.len() as f64 + 10.0);
        for walk in &walks {
            if free {
                let (products, squares) = walk.memory();
                self.memory = (self.memory.0 + products, self.memory.1 + squares);
            }
            walk.end.iter().for_each(|(point, ln_l)| born.push(point, *ln_l));
        }
        Ok(())
    }
}

/// A reach that hardly any new point would lie beyond, from the live points' distances in rising order. The logarithms
/// of the largest few are taken to have an exponential tail (Hill 1975), which is long where the fit is poor.
fn enlarged_reach(sorted: &[f64], closed_axes: usize) -> f64 {
    let tail = &sorted[sorted.len() - TAIL_POINTS.min(sorted.len())..];
    let scale = tail[1..].iter().map(|distance| (distance / tail[0]).ln()).sum::<f64>() / (tail.len() - 1) as f64;
    let least = LEAST_ENLARGEMENT.ln() * 2.0 / closed_axes.max(1) as f64;
    (tail[tail.len() - 1] * (TAIL_LENGTHS * scale).max(least).exp()).max(1.0)
}

/// What is asked of the region.
struct Plan {
    contour: f64,
    wanted: f64,
    /// The contour's volume if every draw were accepted.
    ln_volume: f64,
}
