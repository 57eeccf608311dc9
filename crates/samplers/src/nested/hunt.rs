//! A search for peaks that a pass has lost.
//!
//! A narrow mode holds a tiny share of every contour, so its last live point soon dies, however much evidence it has.
//! But its basin is wide, and early points fall into it. Those with a valley between them and the known posterior are
//! followed uphill.

use rand::seq::SliceRandom;
use spinflip_tasks::Stream;

use super::record::Record;
use crate::evaluator::{Evaluator, Stop};
use crate::geometry::Chart;
use crate::importance::Draws;
use crate::map::Climb;
use crate::points::{Cloud, Points, largest, normalise, pick, rising_order, thin};

/// The number of dead points that stand for the known posterior.
const KNOWN: f64 = 200.0;

/// The number of early points that are tested for a valley.
const PROBES: usize = 120;

/// Where along the way to the known posterior a valley is looked for: once for each probe, then during a climb.
const FIRST_LOOK: [f64; 3] = [0.15, 0.35, 0.6];
const CLOSER_LOOK: [f64; 4] = [0.1, 0.3, 0.55, 0.8];

/// Climbs may take this share of the calls made so far. One that is under way is finished.
const BUDGET: f64 = 0.1;

/// Where there are several peaks there may well be more, so the probes and the budget are this many times larger.
const ZEAL: usize = 4;

const MAX_ITERATIONS: usize = 25;

/// Peaks with less than this share of the evidence are ignored.
const LEAST_SHARE: f64 = 1e-3;

/// A peak is already known if the dead points within it hold this much of the weight that they should.
const KNOWN_SHARE: f64 = 0.1;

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

    /// For each point, whether there is a valley on the straight way to the nearest known point.
    fn are_apart(
        &self,
        points: &Points,
        ln_l: &[f64],
        looks: &[f64],
        evaluator: &mut Evaluator,
    ) -> Result<Vec<bool>, Stop> {
        let dim = points.dim();
        let (mut probes, mut ends) = (Points::new(dim), Vec::new());
        for (point, &ln_l) in points.rows().zip(ln_l) {
            let distances =
                self.points.rows().map(|to| (0..dim).map(|axis| self.gap(axis, point, to).powi(2)).sum::<f64>());
            let nearest = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
            for look in looks {
                let along =
                    |axis| (point[axis] + look * self.gap(axis, point, self.points.row(nearest))).rem_euclid(1.0);
                probes.push(&(0..dim).map(along).collect::<Vec<_>>());
            }
            ends.push([ln_l, self.ln_l[nearest]]);
        }
        let found = evaluator.evaluate(&probes)?;
        Ok(found.chunks(looks.len()).zip(ends).map(|(between, ends)| has_valley(between, ends)).collect())
    }

    fn add(&mut self, cloud: &Cloud, rng: &mut Stream) {
        let kept = thin(&cloud.weights, KNOWN, rng).0;
        self.points.append(&cloud.points.select(&kept));
        self.ln_l.extend(pick(&cloud.ln_l, &kept));
    }
}

/// Whether some value of ln L along a line lies clearly below one before it and one after it.
fn has_valley(between: &[f64], [first, last]: [f64; 2]) -> bool {
    let rim = |index: usize| largest(&between[..index]).max(first).min(largest(&between[index + 1..]).max(last));
    (0..between.len()).any(|index| between[index] < rim(index) - 0.5)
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

    let zeal = if record.mode_count > 1 { ZEAL } else { 1 };
    let probes = probes(record, zeal * PROBES);
    let (points, ln_l) = (record.points.select(&probes), pick(&record.ln_l, &probes));
    let apart = known.are_apart(&points, &ln_l, &FIRST_LOOK, evaluator)?;
    let calls_before = evaluator.calls as f64;
    let mut lost = Vec::new();
    let (mut starts, mut others): (Vec<usize>, Vec<usize>) =
        rising_order(&ln_l).into_iter().rev().partition(|&index| apart[index]);
    if zeal > 1 {
        // The straight way from the side of a narrow basin shows no valley, but one step uphill does.
        others.shuffle(rng);
        starts.append(&mut others);
    }
    'climbs: for index in starts {
        let zeal = if lost.is_empty() { zeal } else { ZEAL };
        if evaluator.calls as f64 >= (1.0 + BUDGET * zeal as f64) * calls_before {
            break;
        }
        let start = points.select(&[index]);
        let mut climb = Climb::new(Chart::around(&start, &kinds), &start, ln_l[index]);
        for _ in 0..MAX_ITERATIONS {
            let ended = climb.advance(1, evaluator)?;
            let (here, ln_l) = climb.position();
            if !known.are_apart(&here, &[ln_l], &CLOSER_LOOK, evaluator)?[0] {
                continue 'climbs;
            }
            if ended {
                break;
            }
        }
        // A straight way leaves a thin curved ridge at once, so a valley alone does not show that a peak is new.
        let share = (climb.laplace_log_z() - log_z).exp();
        let held: f64 = climb.covers(&dead.points).zip(&dead.weights).map(|(inside, w)| f64::from(inside) * w).sum();
        if share > LEAST_SHARE && held < KNOWN_SHARE * share.min(1.0) {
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

/// The points that lay farthest out of their contours, the best draws from the prior, and a spread of the
/// others: most of a narrow peak's basin lies low.
fn probes(record: &Record, count: usize) -> Vec<usize> {
    let possible = |index: &usize| record.births[*index] == f64::NEG_INFINITY && record.ln_l[*index].is_finite();
    let draws: Vec<usize> = rising_order(&record.ln_l).into_iter().rev().filter(possible).collect();
    let (best, others) = draws.split_at(draws.len().min(count / 3));
    let spread = others.iter().step_by((others.len() / (count - best.len())).max(1));
    let mut probes: Vec<usize> = record.outliers.iter().chain(best).chain(spread).copied().collect();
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
