//! One pass of nested sampling, from the prior to the peak, replacing the lower half of the live points at a time.

use rand::RngExt;
use spinflip_tasks::Stream;

use super::record::Record;
use super::replace::{Batch, Replacer, Slicing, Survey};
use crate::evaluator::{Evaluator, Stop};
use crate::points::{Points, normalise, pick};

/// A pass ends when the live points hold less than this share of the evidence.
const LIVE_SHARE: f64 = 0.03;

/// How many live points may be spent on looking for anything above a plateau, as a multiple of the usual number.
const PLATEAU_SEARCH: usize = 16;

/// The same for a plateau at zero likelihood, as a number.
pub(crate) const SUPPORT_SEARCH: usize = 100_000;

/// A plateau below this ln L counts as zero likelihood, which takes in the customary -1e30.
const IMPOSSIBLE: f64 = -1e20;

/// A pass starts with this many times the usual live points, to hold small modes until they stand apart.
const HEAD_START: usize = 3;

/// Further modes raise the number of live points, so that none of them dies by chance. At most this many count.
const MAX_MODES: usize = 20;

/// A cluster whose spread is within this many floating-point steps cannot be resolved any further.
const FEWEST_STEPS: f64 = 16.0;

pub(super) struct Pass<'a> {
    pub record: &'a mut Record,
    rng: Stream,
    replacer: Replacer,
    /// The live points' places in the record, best first.
    live: Vec<usize>,
    /// The number of live points for a single mode, and for the modes now seen.
    base_size: usize,
    size: usize,
    /// What the live points lie above; `None` while they are draws from the whole prior.
    contour: Option<f64>,
    ln_x: f64,
    ln_z: f64,
    /// Each new point's rank among the live points, scaled to be uniform on 0..1 if it was drawn correctly.
    pub ranks: Vec<f64>,
    /// The axis of the cube that ran out of resolution, if one did.
    pub unresolved: Option<usize>,
}

impl<'a> Pass<'a> {
    pub fn new(record: &'a mut Record, size: usize, slicing: Slicing, rng: Stream) -> Self {
        let replacer = Replacer::new(record.points.dim(), slicing);
        Self {
            record,
            rng,
            replacer,
            live: Vec::new(),
            base_size: size,
            size: HEAD_START * size,
            contour: None,
            ln_x: 0.0,
            ln_z: f64::NEG_INFINITY,
            ranks: Vec::new(),
            unresolved: None,
        }
    }

    pub fn walk_correlation(&self) -> f64 {
        self.replacer.walk_correlation()
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<(), Stop> {
        self.add_points(self.size.min(evaluator.calls_left().max(1)), evaluator)?;
        while self.unresolved.is_none() && !self.replacer.is_hobbled() && !self.is_finished() {
            match self.next_contour() {
                Some(contour) => {
                    self.raise_contour(contour);
                    self.add_points(self.size.saturating_sub(self.live.len()), evaluator)?;
                }
                None if self.live.len() < self.search_limit() => self.add_points(self.live.len(), evaluator)?,
                None if self.ln_l(0) > self.lowest() => {
                    self.raise_contour(self.lowest());
                    self.add_points(self.size, evaluator)?;
                }
                None => break,
            }
        }
        Ok(())
    }

    fn ln_l(&self, rank: usize) -> f64 {
        self.record.ln_l[self.live[rank]]
    }

    fn lowest(&self) -> f64 {
        self.ln_l(self.live.len() - 1)
    }

    fn search_limit(&self) -> usize {
        (PLATEAU_SEARCH * self.base_size).max(if self.lowest() < IMPOSSIBLE { SUPPORT_SEARCH } else { 0 })
    }

    fn is_finished(&self) -> bool {
        let ln_sum = normalise(&pick(&self.record.ln_l, &self.live)).1;
        ln_sum - (self.live.len() as f64).ln() + self.ln_x - self.ln_z < LIVE_SHARE.ln()
    }

    /// The level that half of the usual number of live points lie above. Tied points die together, so if that would
    /// leave too few, the level stops short of the tie; there is none if the tie is already the lowest level.
    fn next_contour(&self) -> Option<f64> {
        let keep = (self.size / 2).min(2 * self.live.len() / 3);
        let level = self.ln_l(keep);
        if self.ln_l(keep / 2) > level {
            return Some(level);
        }
        (keep..self.live.len()).map(|rank| self.ln_l(rank)).find(|&ln_l| ln_l < level)
    }

    fn raise_contour(&mut self, contour: f64) {
        let mut terms = vec![self.ln_z];
        while let Some(dead) = self.live.pop_if(|last| self.record.ln_l[*last] <= contour) {
            let (alive, ln_l) = (self.live.len() as f64 + 1.0, self.record.ln_l[dead]);
            terms.push(ln_l + self.ln_x - alive.ln());
            self.ln_x -= alive.recip();
            self.replacer.bury(self.record.points.row(dead), ln_l, -alive.recip());
        }
        self.ln_z = normalise(&terms).1;
        self.contour = Some(contour);
    }

    fn add_points(&mut self, wanted: usize, evaluator: &mut Evaluator) -> Result<(), Stop> {
        let Some(contour) = self.contour else {
            let points = Points::uniform(self.record.points.dim(), wanted, &mut self.rng);
            for (point, ln_l) in points.rows().zip(evaluator.evaluate(&points)?) {
                self.live.push(self.record.push(point, ln_l, f64::NEG_INFINITY));
            }
            self.live.sort_by(|&a, &b| self.record.ln_l[b].total_cmp(&self.record.ln_l[a]));
            return Ok(());
        };
        if wanted == 0 {
            return Ok(());
        }
        let live = Batch { points: self.record.points.select(&self.live), ln_l: pick(&self.record.ln_l, &self.live) };
        let survey = self.replacer.survey(&live.points, &evaluator.target.axis_kinds());
        self.unresolved = unresolved_axis(&survey, &live.points, evaluator);
        if self.unresolved.is_some() {
            return Ok(());
        }
        self.record.mode_count = survey.mode_count();
        let size = self.next_size(&survey, live.points.dim());
        let wanted = (wanted + size).saturating_sub(self.size).max(wanted / 2 + 1);
        self.size = size;
        let born = self.replacer.replace((&live, &survey), contour, wanted, evaluator, &mut self.rng)?;
        self.record.outliers.push(self.live[self.replacer.outlier]);
        for (point, &ln_l) in born.points.rows().zip(&born.ln_l) {
            self.insert(point, ln_l, contour.max(f64::MIN));
        }
        Ok(())
    }

    /// Each mode needs points enough not to die by chance, and so does each arm of a curved contour. The number falls
    /// more slowly than it rises, since both come and go in a noisy count.
    fn next_size(&self, survey: &Survey, dim: usize) -> usize {
        let for_modes = (12 * dim).max(60) * (1 + self.record.mode_count.min(MAX_MODES));
        let for_arms = self.base_size + 25 * dim * (survey.clusters.len() - 1);
        for_modes.min(6 * self.base_size).max(for_arms.min(3 * self.base_size)).max(self.size * 4 / 5)
    }

    fn insert(&mut self, point: &[f64], ln_l: f64, birth: f64) {
        let better = self.live.partition_point(|&other| self.record.ln_l[other] > ln_l);
        let tied = self.live[better..].partition_point(|&other| self.record.ln_l[other] == ln_l);
        let rank = better as f64 + (tied + 1) as f64 * self.rng.random::<f64>();
        self.ranks.push(rank / (self.live.len() + 1) as f64);
        self.live.insert(better + tied, self.record.push(point, ln_l, birth));
    }
}

/// An axis along which a cluster has shrunk to a few floating-point numbers, in the cube or as a parameter.
fn unresolved_axis(survey: &Survey, live: &Points, evaluator: &Evaluator) -> Option<usize> {
    let coarse = |low: f64, high: f64| (high - low).abs() <= FEWEST_STEPS * f64::EPSILON * low.abs().max(1e-120);
    survey.clusters.iter().filter(|cluster| !cluster.borrowed).find_map(|cluster| {
        (0..live.dim()).find_map(|axis| {
            let source = survey.chart.source(axis);
            let (unit, prior) = (live.row(cluster.members[0])[source], &evaluator.target.axis(source).prior);
            let beside = unit + survey.chart.width_in_cube(&cluster.shape, axis).min(0.25).copysign(0.5 - unit);
            // A custom prior may be a staircase on purpose.
            let smooth = !matches!(prior, crate::Prior::Custom(_));
            (coarse(unit, beside) || smooth && coarse(prior.quantile(unit), prior.quantile(beside))).then_some(source)
        })
    })
}
