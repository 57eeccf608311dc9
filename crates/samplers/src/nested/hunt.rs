//! A search for peaks that a pass has lost.
//!
//! A narrow mode holds a tiny share of every contour, so its last live point soon dies, however much evidence it has.
//! But its basin is wide, and early points fall into it. Those with a valley between them and the known posterior are
//! followed uphill.

use spinflip_tasks::Stream;

use super::record::Record;
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::Chart;
use crate::importance::Draws;
use crate::map::Climb;
use crate::points::{Cloud, Points, normalise, rising_order, thin};

/// The number of dead points that stand for the known posterior.
const KNOWN: f64 = 200.0;

/// The number of early points that are tested for a valley.
const PROBES: usize = 120;

/// Where along the way to the known posterior a valley is looked for: once for each probe, then during a climb.
const FIRST_LOOK: [f64; 1] = [0.25];
const CLOSER_LOOK: [f64; 4] = [0.1, 0.3, 0.55, 0.8];

/// Climbs may take this share of the calls made so far. One that is under way is finished.
const BUDGET: f64 = 0.1;

const MAX_ITERATIONS: usize = 25;

/// Peaks with less than this share of the evidence are ignored.
const LEAST_SHARE: f64 = 1e-3;

/// A lost peak, as weighted samples and its part of the evidence.
pub(super) struct Lost {
    pub cloud: Cloud,
    pub log_z: f64,
}

/// Points of the posterior that has been found so far.
struct Known {
    points: Points,
    ln_l: Vec<f64>,
    periodic: Vec<bool>,
}

impl Known {
    /// The shortest way from one point to another along an axis.
    fn gap(&self, axis: usize, from: &[f64], to: &[f64]) -> f64 {
        let gap = to[axis] - from[axis];
        if self.periodic[axis] { gap - gap.round() } else { gap }
    }

    /// For each point, whether ln L dips below both ends on the straight way to the nearest known point.
    fn are_apart(
        &self,
        points: &Points,
        ln_l: &[f64],
        looks: &[f64],
        evaluator: &mut Evaluator,
    ) -> Result<Vec<bool>, Stop> {
        let dim = points.dim();
        let (mut probes, mut floors) = (Points::new(dim), Vec::new());
        for (point, &ln_l) in points.rows().zip(ln_l) {
            let distances =
                self.points.rows().map(|to| (0..dim).map(|axis| self.gap(axis, point, to).powi(2)).sum::<f64>());
            let nearest = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
            for look in looks {
                let along =
                    |axis| (point[axis] + look * self.gap(axis, point, self.points.row(nearest))).rem_euclid(1.0);
                probes.push(&(0..dim).map(along).collect::<Vec<_>>());
            }
            floors.push(ln_l.min(self.ln_l[nearest]) - 0.5);
        }
        let found = evaluator.evaluate(&probes)?;
        Ok(found.chunks(looks.len()).zip(floors).map(|(found, floor)| found.iter().any(|&ln_l| ln_l < floor)).collect())
    }

    fn add(&mut self, cloud: &Cloud, rng: &mut Stream) {
        let kept = thin(&cloud.weights, KNOWN, rng).0;
        self.points.append(&cloud.points.select(&kept));
        self.ln_l.extend(kept.iter().map(|&index| cloud.ln_l[index]));
    }
}

/// The peaks that `dead`, the posterior of `record` with the evidence `log_z`, lacks.
pub(super) fn lost_peaks(
    record: &Record,
    dead: &Cloud,
    log_z: f64,
    evaluator: &mut Evaluator,
    rng: &mut Stream,
) -> Result<Vec<Lost>, Stop> {
    let (dim, kinds) = (dead.points.dim(), evaluator.target.axis_kinds());
    let periodic = kinds.iter().map(|kind| *kind == crate::geometry::AxisKind::Periodic).collect();
    let mut known = Known { points: Points::new(dim), ln_l: Vec::new(), periodic };
    known.add(dead, rng);
    let limit = evaluator.calls + (BUDGET * evaluator.calls as f64) as u64;

    let probes = probes(record);
    let (points, ln_l) = (record.points.select(&probes), crate::points::pick(&record.ln_l, &probes));
    let apart = known.are_apart(&points, &ln_l, &FIRST_LOOK, evaluator)?;
    let mut lost = Vec::new();
    'climbs: for index in rising_order(&ln_l).into_iter().rev().filter(|&index| apart[index]) {
        if evaluator.calls >= limit {
            break;
        }
        let start = points.select(&[index]);
        let mut climb = Climb::new(Chart::around(&start, &kinds), &start, ln_l[index]);
        for _ in 0..MAX_ITERATIONS {
            let (here, ln_l) = climb.position();
            if !known.are_apart(&here, &[ln_l], &CLOSER_LOOK, evaluator)?[0] {
                continue 'climbs;
            }
            if climb.advance(1, evaluator)? {
                break;
            }
        }
        if climb.laplace_log_z() > log_z + LEAST_SHARE.ln() {
            let mut draws = Draws::new(dim);
            draws.extend(&climb.proposal(), 200 + 40 * dim, evaluator, rng)?;
            let (weights, evidence) = draws.estimate();
            if evidence.log_z > log_z + LEAST_SHARE.ln() {
                let cloud = draws.into_cloud(weights);
                known.add(&cloud, rng);
                lost.push(Lost { cloud, log_z: evidence.log_z });
            }
        }
    }
    Ok(lost)
}

/// The points that lay farthest out of their contours, and the best draws from the prior.
fn probes(record: &Record) -> Vec<usize> {
    let possible = |index: &usize| record.births[*index] == f64::NEG_INFINITY && record.ln_l[*index].is_finite();
    let from_prior = rising_order(&record.ln_l).into_iter().rev().filter(possible).take(PROBES);
    let mut probes: Vec<usize> = record.outliers.iter().copied().chain(from_prior).collect();
    probes.sort_unstable();
    probes.dedup();
    probes
}

/// The posterior and evidence with the lost peaks put back.
pub(super) fn restore(dead: &Cloud, log_z: f64, lost: &[Lost]) -> (Cloud, f64) {
    let (shares, total) = normalise(&lost.iter().map(|peak| peak.log_z).chain([log_z]).collect::<Vec<_>>());
    let mut whole = Cloud { points: Points::new(dead.points.dim()), ln_l: Vec::new(), weights: Vec::new() };
    for (cloud, share) in lost.iter().map(|peak| &peak.cloud).chain([dead]).zip(shares) {
        whole.points.append(&cloud.points);
        whole.ln_l.extend(&cloud.ln_l);
        whole.weights.extend(cloud.weights.iter().map(|weight| weight * share));
    }
    (whole, total)
}
