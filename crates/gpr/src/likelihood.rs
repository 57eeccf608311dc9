//! The marginal likelihood of a model's parameters (eq. 4.4 of the ML-GPR paper), in the form that samplers take.

use spinflip_kernels::{Context, KernelError, Likelihood, Scratch};
use spinflip_samplers::{Failure, Parameter};

use crate::data::Group;
use crate::model::BoundModel;
use crate::{FitSettings, GprError, Model, Observation};

/// The likelihood of one model on one observation, with the priors: a [`spinflip_samplers::Model`].
///
/// The data are in units of their own standard deviation, so only differences between models have a meaning.
pub struct MarginalLikelihood {
    pub(crate) model: BoundModel,
    engine: Likelihood,
}

impl MarginalLikelihood {
    /// Groups the cells and reduces them, after which a call costs the same for any number of cells.
    pub fn new(observation: &Observation, model: &Model, settings: &FitSettings) -> Result<Self, GprError> {
        settings.check()?;
        let model = model.bind(observation, &settings.prior_set, &settings.priors)?;
        Self::of_bound(observation, model, settings)
    }

    pub(crate) fn of_bound(
        observation: &Observation,
        model: BoundModel,
        settings: &FitSettings,
    ) -> Result<Self, GprError> {
        let groups = observation.groups(settings.groups, 1.0);
        let covariance = model.covariance(&groups);
        let reduced = |Group { noise, scatter, .. }| spinflip_kernels::Group {
            context: Context::default(),
            noise_variance: noise,
            scatter,
        };
        let points = observation.points_mhz();
        Ok(Self { engine: Likelihood::new(&covariance, &points, groups.into_iter().map(reduced).collect())?, model })
    }
}

impl spinflip_samplers::Model for MarginalLikelihood {
    type Scratch = Scratch;

    fn parameters(&self) -> &[Parameter] {
        &self.model.parameters
    }

    fn scratch(&self) -> Scratch {
        self.engine.scratch()
    }

    fn ln_likelihood(&self, theta: &[f64], scratch: &mut Scratch) -> Result<f64, Failure> {
        let (kernels, alpha) = split_alpha(theta);
        match self.engine.ln_likelihood(kernels, alpha, scratch) {
            Ok(ln_likelihood) => Ok(ln_likelihood),
            Err(KernelError::OutOfDomain { .. }) => Ok(f64::NEG_INFINITY),
            Err(KernelError::NotPositiveDefinite { .. }) => {
                Err(Failure::Rejected("the noise is below the rounding error of the foregrounds' covariance"))
            }
            Err(error) => Err(Failure::Fatal(error.into())),
        }
    }
}

/// The kernels' parameters, and the factor on the noise that follows them.
pub(crate) fn split_alpha(theta: &[f64]) -> (&[f64], f64) {
    (&theta[..theta.len() - 1], theta[theta.len() - 1])
}
