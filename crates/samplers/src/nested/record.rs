//! The dead points of nested sampling, and the evidence that they give.

use crate::points::{Cloud, Points, normalise, pick, rising_order};
use crate::target::Target;
use crate::{Evidence, EvidenceKind};

/// A nested-sampling run as its dead points, in rising order of likelihood, with the final live points at the end.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NestedRun {
    /// The columns of the samples for each point, row by row.
    pub values: Vec<f64>,
    /// ln L of each point; minus infinity for an impossible draw from the prior.
    pub ln_likelihoods: Vec<f64>,
    /// The ln L that each point was drawn above: minus infinity for a draw from the whole prior, and `f64::MIN` for a
    /// draw from all of it that is possible.
    pub births: Vec<f64>,
    /// The plain nested estimate, which these points alone determine.
    pub evidence: Evidence,
    /// The p-value of the insertion-index test (Fowlie, Handley and Su 2020). A tiny one shows uneven draws.
    pub insertion_p_value: f64,
}

/// Every point that has been alive, in any order. Passes merge by adding to one record.
pub(crate) struct Record {
    pub points: Points,
    pub ln_l: Vec<f64>,
    pub births: Vec<f64>,
    /// The points that at some time lay farthest from the other live points.
    pub outliers: Vec<usize>,
    /// The number of separate groups among the latest live points.
    pub mode_count: usize,
}

/// A record, summed.
pub(crate) struct Integral {
    /// The points in rising order of likelihood, with their posterior weights.
    pub cloud: Cloud,
    pub births: Vec<f64>,
    pub evidence: Evidence,
}

impl Record {
    pub fn new(dim: usize) -> Self {
        Self { points: Points::new(dim), ln_l: Vec::new(), births: Vec::new(), outliers: Vec::new(), mode_count: 1 }
    }

    /// Adds a point and returns its index.
    pub fn push(&mut self, point: &[f64], ln_l: f64, birth: f64) -> usize {
        self.points.push(point);
        self.ln_l.push(ln_l);
        self.births.push(birth);
        self.ln_l.len() - 1
    }

    /// Sums Z = Σ L_i (X_(i-1) − X_(i+1))/2 with X_i = X_(i-1) n_i/(n_i + 1), where n_i points are alive when point i
    /// dies. Tied points die one by one with no births between them, which is what makes plateaus come out right.
    /// There is no integral until some likelihood is above zero.
    pub fn integrate(&self) -> Option<Integral> {
        let order = rising_order(&self.ln_l);
        let ln_l = pick(&self.ln_l, &order);
        ln_l.last().filter(|peak| peak.is_finite())?;
        let mut births = self.births.clone();
        births.sort_unstable_by(f64::total_cmp);

        let (mut born, mut ln_x) = (0, vec![0.0]);
        let mut alive = Vec::with_capacity(ln_l.len());
        for (dead, &level) in ln_l.iter().enumerate() {
            born += births[born..].iter().take_while(|&&birth| birth < level || birth == f64::NEG_INFINITY).count();
            alive.push((born - dead) as f64);
            ln_x.push(ln_x[dead] - alive[dead].recip().ln_1p());
        }
        ln_x.push(f64::NEG_INFINITY);
        let ln_width = |i: usize| ln_x[i] + (-0.5 * (ln_x[i + 2] - ln_x[i]).exp_m1()).ln();
        let (weights, log_z) = normalise(&(0..ln_l.len()).map(|i| ln_l[i] + ln_width(i)).collect::<Vec<_>>());

        // Each ln(X_i/X_(i-1)) has the variance 1/n_i², and scales the evidence that lies above L_i.
        let (mut beyond, mut variance) = (0.0, 0.0);
        for i in (0..ln_l.len()).rev() {
            variance += ((beyond - (ln_l[i] - log_z + ln_x[i + 1]).exp()) / alive[i]).powi(2);
            beyond += weights[i];
        }
        // The trapezoids leave out half of the first and of the last interval.
        variance += weights[0].powi(2) + weights[ln_l.len() - 1].powi(2);
        Some(Integral {
            cloud: Cloud { points: self.points.select(&order), ln_l, weights },
            births: pick(&self.births, &order),
            evidence: Evidence { log_z, error: variance.sqrt(), kind: EvidenceKind::Nested },
        })
    }
}

impl Integral {
    pub fn publish(&self, target: &Target, insertion_p_value: f64) -> NestedRun {
        NestedRun {
            values: target.table(self.cloud.points.values(), &self.cloud.ln_l),
            ln_likelihoods: self.cloud.ln_l.clone(),
            births: self.births.clone(),
            evidence: self.evidence,
            insertion_p_value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are anesthetic 2.16's for the same points.
    #[test]
    fn the_sum_matches_anesthetic_with_and_without_impossible_draws() {
        let (mut record, prior) = (Record::new(1), f64::NEG_INFINITY);
        for (ln_l, birth) in [(-0.5, -3.0), (-4.0, prior), (-3.0, prior), (-2.0, -4.0), (-1.0, prior)] {
            record.push(&[0.5], ln_l, birth);
        }
        assert!((record.integrate().unwrap().evidence.log_z + 1.782_407_249).abs() < 1e-9);
        for _ in 0..3 {
            record.push(&[0.5], f64::NEG_INFINITY, prior);
        }
        assert!((record.integrate().unwrap().evidence.log_z + 2.342_023_037).abs() < 1e-9);
    }
}
