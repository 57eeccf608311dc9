//! A model as the methods see it: a function on the unit cube of its free parameters.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::geometry::AxisKind;
use crate::{Failure, Model, Parameter, Prior, SampleError};

/// Users write -1e100 or -1e300 for the logarithm of zero; anything below this is taken to mean it.
const LN_ZERO: f64 = -1e90;

/// Covariances of more free parameters than this take too many points and too much time.
const MAX_DIMENSION: usize = 200;

/// The one part of a run that is compiled for each model.
trait Calls: Sync {
    fn transform(&self, theta: &mut [f64]);
    /// Lends working memory to `work`, as a likelihood and a function that fills in derived quantities.
    fn lend(&self, work: &mut dyn FnMut(&mut dyn Worker));
}

trait Worker {
    fn ln_likelihood(&mut self, theta: &[f64]) -> Result<f64, Failure>;
    fn derive(&mut self, theta: &[f64], derived: &mut [f64]);
}

/// Working memory is pooled rather than tied to threads, because a rayon thread may begin a second piece of this run
/// while a likelihood that uses rayon itself is waiting.
struct Pooled<'a, M: Model> {
    model: &'a M,
    idle: Mutex<Vec<M::Scratch>>,
}

impl<M: Model> Calls for Pooled<'_, M> {
    fn transform(&self, theta: &mut [f64]) {
        self.model.transform(theta);
    }

    fn lend(&self, work: &mut dyn FnMut(&mut dyn Worker)) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut worker = (self.model, spare.unwrap_or_else(|| self.model.scratch()));
        work(&mut worker);
        idle().push(worker.1);
    }
}

impl<M: Model> Worker for (&M, M::Scratch) {
    fn ln_likelihood(&mut self, theta: &[f64]) -> Result<f64, Failure> {
        self.0.ln_likelihood(theta, &mut self.1)
    }

    fn derive(&mut self, theta: &[f64], derived: &mut [f64]) {
        self.0.derive(theta, &mut self.1, derived);
    }
}

/// A model on the unit cube, where the prior is uniform.
pub(crate) struct Target<'a> {
    pub parameters: &'a [Parameter],
    /// The parameters' names, then those of the derived quantities.
    pub names: Vec<String>,
    /// For each axis of the cube, its parameter.
    free: Vec<usize>,
    calls: Box<dyn Calls + 'a>,
}

impl<'a> Target<'a> {
    pub fn new<M: Model>(model: &'a M) -> Result<Self, SampleError> {
        Self::checked(model.parameters(), model.derived_names(), Box::new(Pooled { model, idle: Mutex::default() }))
    }

    fn checked(
        parameters: &'a [Parameter],
        derived: Vec<String>,
        calls: Box<dyn Calls + 'a>,
    ) -> Result<Self, SampleError> {
        for Parameter { name, prior } in parameters {
            prior.validate().map_err(|cause| SampleError::Prior { name: name.clone(), cause })?;
        }
        let names: Vec<String> = parameters.iter().map(|parameter| parameter.name.clone()).chain(derived).collect();
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| name.trim().is_empty() || !seen.insert(*name)) {
            return Err(SampleError::Name(name.clone()));
        }
        let free: Vec<usize> = (0..parameters.len()).filter(|&index| !parameters[index].prior.is_fixed()).collect();
        if free.len() > MAX_DIMENSION {
            return Err(SampleError::Dimension { found: free.len(), limit: MAX_DIMENSION });
        }
        Ok(Self { parameters, names, free, calls })
    }

    /// The number of free parameters.
    pub fn dim(&self) -> usize {
        self.free.len()
    }

    /// The parameter along one axis of the cube.
    pub fn axis(&self, axis: usize) -> &Parameter {
        &self.parameters[self.free[axis]]
    }

    pub fn axis_kinds(&self) -> Vec<AxisKind> {
        let kind = |axis| match self.axis(axis).prior {
            Prior::Periodic { .. } => AxisKind::Periodic,
            Prior::Normal { .. } | Prior::TruncatedNormal { .. } => AxisKind::Normal,
            _ => AxisKind::Plain,
        };
        (0..self.dim()).map(kind).collect()
    }

    fn fill_theta(&self, unit: &[f64], theta: &mut [f64]) {
        let mut unit = unit.iter();
        for (value, Parameter { prior, .. }) in theta.iter_mut().zip(self.parameters) {
            *value = prior.quantile(if prior.is_fixed() { 0.0 } else { unit.next().copied().unwrap_or_default() });
        }
        self.calls.transform(theta);
    }

    pub fn theta(&self, unit: &[f64]) -> Vec<f64> {
        let mut theta = vec![0.0; self.parameters.len()];
        self.fill_theta(unit, &mut theta);
        theta
    }

    /// A point as users know it, for messages.
    pub fn describe(&self, unit: &[f64]) -> String {
        let pairs = self.names.iter().zip(self.theta(unit)).map(|(name, value)| format!("{name} = {value:?}"));
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// Fills `ln_l` for the points in `units`, with NaN where the model rejects one.
    pub fn evaluate(&self, units: &[f64], ln_l: &mut [f64]) -> Result<(), SampleError> {
        let mut theta = vec![0.0; self.parameters.len()];
        let mut outcome = Ok(());
        self.calls.lend(&mut |worker| {
            outcome = ln_l.iter_mut().enumerate().try_for_each(|(index, ln_l)| {
                let unit = &units[index * self.dim()..][..self.dim()];
                let failed = |cause| SampleError::Likelihood { point: self.describe(unit), cause };
                self.fill_theta(unit, &mut theta);
                *ln_l = match worker.ln_likelihood(&theta) {
                    Ok(value) if value < LN_ZERO => f64::NEG_INFINITY,
                    Ok(value) if value.is_finite() => value,
                    Ok(value) => return Err(failed(format!("ln L is {value}").into())),
                    Err(Failure::Rejected(_)) => f64::NAN,
                    Err(Failure::Fatal(cause)) => return Err(failed(cause)),
                };
                Ok(())
            });
        });
        outcome
    }

    /// Why the model rejects a point, if it does.
    pub fn rejection(&self, unit: &[f64]) -> Option<&'static str> {
        let mut found = None;
        self.calls.lend(&mut |worker| {
            if let Err(Failure::Rejected(reason)) = worker.ln_likelihood(&self.theta(unit)) {
                found = Some(reason);
            }
        });
        found
    }

    /// The parameters and derived quantities of each point, row by row. Impossible points derive zeros.
    pub fn table(&self, units: &[f64], ln_l: &[f64]) -> Vec<f64> {
        /// Deriving may cost a likelihood call for each point, so this many are stolen at a time.
        const PIECE: usize = 64;
        let width = self.names.len();
        let mut table = vec![0.0; width * ln_l.len()];
        table.par_chunks_mut(PIECE * width.max(1)).enumerate().for_each(|(piece, rows)| {
            self.calls.lend(&mut |worker| {
                for (index, row) in (PIECE * piece..).zip(rows.chunks_mut(width)) {
                    let (theta, derived) = row.split_at_mut(self.parameters.len());
                    self.fill_theta(&units[index * self.dim()..][..self.dim()], theta);
                    if ln_l[index].is_finite() && !derived.is_empty() {
                        worker.derive(theta, derived);
                    }
                }
            });
        });
        table
    }
}
