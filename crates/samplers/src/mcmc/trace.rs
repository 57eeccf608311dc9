//! The history of the walkers, and whether it has converged.

use super::diagnostics::mixing;
use crate::points::{Cloud, Points, pick};
use crate::target::Target;
use crate::{ChainDiagnostics, Chains, McmcSettings, Warning};

/// The thinned history of each walker.
pub(super) struct Trace {
    coordinates: Vec<Points>,
    units: Vec<Points>,
    ln_l: Vec<Vec<f64>>,
    pub steps: usize,
    thinning: usize,
    max_length: usize,
}

impl Trace {
    pub fn new(count: usize, dim: usize, max_length: usize) -> Self {
        let empty = vec![Points::new(dim); count];
        let max_length = max_length.next_multiple_of(2);
        Self {
            coordinates: empty.clone(),
            units: empty,
            ln_l: vec![Vec::new(); count],
            steps: 0,
            thinning: 1,
            max_length,
        }
    }

    pub fn length(&self) -> usize {
        self.ln_l[0].len()
    }

    /// Takes one step's positions, in the chart and in the cube.
    pub fn record(&mut self, coordinates: &Points, units: &Points, ln_l: &[f64]) {
        self.steps += 1;
        if !self.steps.is_multiple_of(self.thinning) {
            return;
        }
        for (walker, &ln_l) in ln_l.iter().enumerate() {
            self.coordinates[walker].push(coordinates.row(walker));
            self.units[walker].push(units.row(walker));
            self.ln_l[walker].push(ln_l);
        }
        if self.length() == self.max_length {
            let kept: Vec<usize> = (1..self.max_length).step_by(2).collect();
            self.coordinates.iter_mut().chain(&mut self.units).for_each(|chain| *chain = chain.select(&kept));
            self.ln_l.iter_mut().for_each(|chain| *chain = pick(chain, &kept));
            self.thinning *= 2;
        }
    }

    /// The diagnostics, and every reason why the chains have not converged.
    pub fn diagnose(&self, target: &Target, settings: &McmcSettings, accepted: u64) -> (Chains, Vec<Warning>) {
        let count = self.ln_l.len();
        let middle = self.length() / 2;
        let still = |chain: &Points| chain.rows().skip(middle).all(|point| point == chain.row(middle));
        let mut warnings: Vec<Warning> =
            (0..count).filter(|&walker| still(&self.units[walker])).map(Warning::StuckWalker).collect();
        let mut diagnostics = Vec::new();
        for axis in 0..target.dim() {
            let parameter = target.axis(axis).name.clone();
            match mixing(&self.coordinates.iter().map(|chain| chain.column(axis)).collect::<Vec<_>>()) {
                None => warnings.push(Warning::StuckParameter(parameter)),
                Some(mixing) => diagnostics.push(ChainDiagnostics {
                    parameter,
                    r_hat: mixing.r_hat,
                    effective_samples: (count * self.length()) as f64 / mixing.time,
                    autocorrelation_steps: mixing.time * self.thinning as f64,
                }),
            }
        }
        let unmixed = diagnostics.iter().filter(|found| {
            found.r_hat > settings.max_r_hat || found.effective_samples < settings.effective_samples as f64
        });
        warnings.extend(unmixed.max_by(|a, b| a.r_hat.total_cmp(&b.r_hat)).map(|worst| Warning::Unmixed {
            parameter: worst.parameter.clone(),
            r_hat: worst.r_hat,
            effective_samples: worst.effective_samples,
        }));
        let acceptance = accepted as f64 / (count * self.steps) as f64;
        (Chains { count, thinning: self.thinning, acceptance, diagnostics }, warnings)
    }

    pub fn into_cloud(self) -> Cloud {
        let (mut points, ln_l) = (Points::new(self.units[0].dim()), self.ln_l.concat());
        self.units.iter().for_each(|chain| points.append(chain));
        Cloud { points, weights: vec![1.0 / ln_l.len() as f64; ln_l.len()], ln_l }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FnModel, Prior};

    /// The verdict on four walkers that draw afresh at each step, after `spoil` has had its way with the step.
    fn verdict(spoil: impl Fn(&mut Points)) -> Vec<Warning> {
        let model = FnModel::new([("x", Prior::uniform(0.0, 1.0)), ("y", Prior::uniform(0.0, 1.0))], |_| 0.0);
        let (mut trace, mut rng) = (Trace::new(4, 2, 1000), spinflip_tasks::stream(1, "steps", 0));
        for _ in 0..1500 {
            let mut points = Points::uniform(2, 4, &mut rng);
            spoil(&mut points);
            trace.record(&points, &points, &[0.0; 4]);
        }
        let (chains, warnings) = trace.diagnose(&Target::new(&model).unwrap(), &McmcSettings::default(), 0);
        assert_eq!(chains.thinning, 2);
        assert!(chains.diagnostics.iter().all(|found| (found.r_hat + found.effective_samples).is_finite()));
        warnings
    }

    #[test]
    fn a_stuck_parameter_or_walker_is_named_and_spoils_convergence() {
        assert_eq!(verdict(|_| ()), []);
        let parameter = verdict(|points| (0..4).for_each(|walker| points.row_mut(walker)[1] = 0.1 * walker as f64));
        assert_eq!(parameter, [Warning::StuckParameter("y".into())]);
        let walker = verdict(|points| points.row_mut(2).fill(0.5));
        assert_eq!(walker[0], Warning::StuckWalker(2));
        assert!(parameter[0].spoils_convergence() && walker[0].spoils_convergence());
    }
}
