//! Kernels that are given as a formula.

use std::sync::Arc;

use crate::{Context, Cov, Evaluator, Grid, Kernel, KernelError, ParamSpec};

type PairFn = dyn Fn(&[f64], Context, f64, f64) -> f64 + Send + Sync;

impl Cov {
    /// A stationary kernel `formula(theta, context, lag)`, called once for each distinct lag.
    pub fn from_lag_fn(
        params: Vec<ParamSpec>,
        formula: impl Fn(&[f64], Context, f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let formula = Arc::new(move |theta: &[f64], context, lag, _| formula(theta, context, lag));
        Self::new(Formula { params, stationary: true, formula })
    }

    /// Any symmetric kernel `formula(theta, context, a, b)` of two points.
    pub fn from_pair_fn(
        params: Vec<ParamSpec>,
        formula: impl Fn(&[f64], Context, f64, f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self::new(Formula { params, stationary: false, formula: Arc::new(formula) })
    }
}

struct Formula {
    params: Vec<ParamSpec>,
    stationary: bool,
    formula: Arc<PairFn>,
}

impl Kernel for Formula {
    fn params(&self) -> Vec<ParamSpec> {
        self.params.clone()
    }

    fn is_stationary(&self) -> bool {
        self.stationary
    }

    fn evaluator(&self, grid: &Grid, contexts: &[Context]) -> Result<Box<dyn Evaluator>, KernelError> {
        let pairs =
            if self.stationary { grid.lags().iter().map(|&lag| (lag, 0.0)).collect() } else { grid.pairs().collect() };
        Ok(Box::new(FormulaEvaluator { formula: Arc::clone(&self.formula), pairs, contexts: contexts.to_vec() }))
    }
}

struct FormulaEvaluator {
    formula: Arc<PairFn>,
    pairs: Vec<(f64, f64)>,
    contexts: Vec<Context>,
}

impl Evaluator for FormulaEvaluator {
    fn fill(&mut self, theta: &[f64], group: usize, out: &mut [f64]) {
        for (out, &(a, b)) in out.iter_mut().zip(&self.pairs) {
            *out = (self.formula)(theta, self.contexts[group], a, b);
        }
    }
}
