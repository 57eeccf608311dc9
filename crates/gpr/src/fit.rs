//! A whole fit: the parameters' posterior, then both spectra and the goodness of fit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spinflip_radio::cube::Cube;
use spinflip_samplers::{Control, Posterior, Prior, sample};
use spinflip_tasks::{Monitor, check_range, stream};

use crate::model::BoundModel;
use crate::{BandPowers, Goodness, GprError, KernelSpectrum, MarginalLikelihood, Model, Observation, separation};

/// How a model is fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitSettings {
    /// `auto` for priors that follow from the data, or a set that the model names, such as `paper`.
    pub priors: String,
    /// The groups of cells that share a covariance in the sampler's likelihood, whose cost follows their number.
    pub groups: usize,
    /// The posterior draws behind `kernel_spectrum`.
    pub draws: usize,
    /// Priors of single parameters, which replace all others.
    pub prior: BTreeMap<String, Prior>,
    /// The sampler.
    pub sampler: spinflip_samplers::Settings,
}

impl Default for FitSettings {
    fn default() -> Self {
        let sampler = spinflip_samplers::Settings::default();
        Self { priors: "auto".into(), groups: 8, draws: 64, prior: BTreeMap::new(), sampler }
    }
}

impl FitSettings {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<(), GprError> {
        check_range("groups", self.groups, 1..=256)?;
        Ok(check_range("draws", self.draws, 2..=10_000)?)
    }
}

/// What a fit finds.
pub struct Fit {
    /// The parameters and the evidence.
    pub posterior: Posterior,
    /// The 21-cm spectrum as free band powers.
    pub spectrum: BandPowers,
    /// The paper's spectrum, which leans on the signal's kernel.
    pub kernel_spectrum: KernelSpectrum,
    /// How well the band powers, foregrounds and noise describe the data.
    pub goodness: Goodness,
    /// What a reader of the result should know, besides the sampler's own warnings.
    pub warnings: Vec<String>,
    pub(crate) model: BoundModel,
    pub(crate) settings: FitSettings,
    pub(crate) seed: u64,
}

/// Fits `model` to `observation`, on the current rayon pool.
pub fn fit(
    observation: &Observation,
    model: &Model,
    settings: &FitSettings,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Fit, GprError> {
    let likelihood = MarginalLikelihood::new(observation, model, settings)?;
    let posterior = sample(&likelihood, &settings.sampler, seed, Control::new(monitor))?;
    Fit::from_posterior(observation, &likelihood, posterior, settings, seed, monitor)
}

impl Fit {
    /// The second half of [`fit`], for a caller that runs the sampler on `likelihood` itself.
    pub fn from_posterior(
        observation: &Observation,
        likelihood: &MarginalLikelihood,
        posterior: Posterior,
        settings: &FitSettings,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self, GprError> {
        let model = likelihood.model.clone();
        let (spectrum, goodness) = BandPowers::new(observation, likelihood, &posterior.best, monitor)?;
        let kernel_spectrum =
            KernelSpectrum::new(observation, likelihood, &posterior.samples, settings, seed, monitor)?;

        let mut warnings = [&observation.notes[..], &model.notes].concat();
        if !goodness.passed {
            warnings.push(poor_fit_warning(&goodness, spectrum.converged));
        }
        let edges = spectrum.k_edges.windows(2).zip(&spectrum.k).filter(|(_, k)| k.is_nan());
        warnings.extend(edges.map(|(pair, _)| format!("no mode lies from {} to {} h/Mpc", pair[0], pair[1])));
        Ok(Self { posterior, spectrum, kernel_spectrum, goodness, warnings, model, settings: settings.clone(), seed })
    }

    /// Hands `take` one named cube at a time: each component's posterior mean at the best parameters; `foreground`,
    /// the sum of those that are removed; `residual`, the data less that; and `residual_draw`, the data less a draw
    /// of it, which unlike `residual` keeps the signal's power.
    pub fn for_each_cube<E: From<GprError>>(
        &self,
        observation: &Observation,
        take: impl FnMut(&str, Cube) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut rng = stream(self.seed, "residual cube", 0);
        separation::for_each_cube(observation, &self.model, &self.posterior.best, &mut rng, take)
    }
}

fn poor_fit_warning(goodness: &Goodness, settled: bool) -> String {
    let verdict = "so no detection is claimed and only the upper limits should be used";
    let places = goodness.z.indexed_iter().filter(|(_, z)| settled && z.is_finite());
    let Some(((delay, ring), _)) = places.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) else {
        return format!("the band powers did not settle, {verdict}");
    };
    format!(
        "the model fits poorly (p = {:.1e}), {verdict}. It is worst at {:.2} µs on baselines of {:.0} to {:.0} \
         wavelengths; --k-par-min, --wedge or --umax can leave such modes out",
        goodness.p_value,
        goodness.delay_us[delay],
        goodness.baseline_edges[ring],
        goodness.baseline_edges[ring + 1]
    )
}
