//! A whole fit: the parameters' posterior, then both spectra and the goodness of fit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spinflip_radio::cube::Cube;
use spinflip_samplers::{Control, Posterior, Prior, Warning, sample};
use spinflip_tasks::{Monitor, check_range};

use crate::model::BoundModel;
use crate::model::priors::cuts_nothing_off;
use crate::{BandPowers, Goodness, GprError, KernelSpectrum, MarginalLikelihood, Model, Observation, separation};

/// How a model is fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitSettings {
    /// `auto` for priors that follow from the data, or a set that the model names, such as `paper`.
    pub prior_set: String,
    /// The groups of cells that share a covariance in the sampler's likelihood, whose cost follows their number.
    pub groups: usize,
    /// The posterior draws behind `kernel_spectrum`.
    pub draws: usize,
    /// Priors of single parameters, which replace all others.
    pub priors: BTreeMap<String, Prior>,
    /// The sampler.
    pub sampler: spinflip_samplers::Settings,
}

impl Default for FitSettings {
    fn default() -> Self {
        let sampler = spinflip_samplers::Settings::default();
        Self { prior_set: "auto".into(), groups: 8, draws: 64, priors: BTreeMap::new(), sampler }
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
        mut posterior: Posterior,
        settings: &FitSettings,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self, GprError> {
        let model = likelihood.model.clone();
        let (bands, kernel_spectrum) = rayon::join(
            || BandPowers::new(observation, likelihood, &posterior.best, monitor),
            || KernelSpectrum::new(observation, likelihood, &posterior.samples, settings, seed, monitor),
        );
        let ((spectrum, goodness), kernel_spectrum) = (bands?, kernel_spectrum?);

        let mut warnings = [&observation.notes[..], &model.notes].concat();
        posterior
            .warnings
            .retain(|warning| !matches!(warning, Warning::Edge(edge) if cuts_nothing_off(edge, observation)));
        if posterior.edges.iter().any(|edge| ["x1", "x2"].contains(&edge.parameter.as_str())) {
            warnings.push(
                "the signal's kernel is at the limit of its shapes, so it may be absorbing something that is no 21-cm \
                 signal; `kernel_spectrum` then holds that too"
                    .into(),
            );
        }
        if !goodness.passed {
            warnings.push(poor_fit_warning(observation, &goodness, spectrum.converged));
        }
        let edges = spectrum.k_edges.windows(2).zip(&spectrum.k).filter(|(_, k)| k.is_nan());
        warnings.extend(edges.map(|(pair, _)| format!("no mode lies from {} to {} h/Mpc", pair[0], pair[1])));
        Ok(Self { posterior, spectrum, kernel_spectrum, goodness, warnings, model, settings: settings.clone(), seed })
    }

    /// Hands `take` each named cube, several at a time unless they are large: each component's posterior mean at the
    /// best parameters; `foreground`, the sum of those that are removed; `residual`, the data less that; and
    /// `residual_draw`, the data less a draw of it, which unlike `residual` keeps the signal's power.
    pub fn for_each_cube<E: From<GprError> + Send>(
        &self,
        observation: &Observation,
        take: impl Fn(&str, Cube) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        separation::for_each_cube(observation, &self.model, &self.posterior.best, self.seed, take)
    }
}

fn poor_fit_warning(observation: &Observation, goodness: &Goodness, settled: bool) -> String {
    let verdict = "so no detection is claimed and only the upper limits should be used";
    let Some((delay, ring)) = goodness.worst_place.filter(|_| settled) else {
        return format!("the band powers did not settle, {verdict}");
    };
    let (delay_us, edges) = (goodness.delay_us[delay], &goodness.baseline_edges);
    let k_par = observation.estimator().geometry().k_par(1e-6 * delay_us);
    let baselines = ring.map_or("all baselines".into(), |ring| {
        format!("baselines of {:.0} to {:.0} wavelengths", edges[ring], edges[ring + 1])
    });
    format!(
        "the model fits poorly (p = {:.1e}), {verdict}. It is worst at {delay_us:.2} µs (k_par = {k_par:.2} h/Mpc) on \
         {baselines}; --k-par-min, --wedge or --umax can leave such modes out",
        goodness.p_value
    )
}
