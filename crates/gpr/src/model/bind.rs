//! Binding a model to an observation: building its kernels, and giving each parameter a name and a prior.

use std::collections::BTreeMap;
use std::sync::Arc;

use spinflip_kernels::vae::{Geometry, Vae, VaeKernel};
use spinflip_kernels::{Domain, Kernel, LengthScale, Shape, Stationary, Variance};
use spinflip_samplers::{Parameter, Prior};

use super::file::{Component, Given, KernelEntry, Nights, ShapeName};
use super::{BoundModel, Model, Role, Term, priors};
use crate::{GprError, Observation};

/// Parameters that go by their own name in the first component that has them.
const BARE_NAMES: [&str; 4] = ["theta_rad", "buffer_us", "x1", "x2"];
const NOISE_ALPHA: &str = "noise_alpha";

/// A parameter's key in the model file, and what the file gives for it.
type Entry = (String, Option<Given>);

impl Model {
    /// The names of its parameters on this observation, by which priors are given.
    pub fn parameter_names(&self, observation: &Observation) -> Result<Vec<String>, GprError> {
        let bound = self.bind(observation, "auto", &BTreeMap::new())?;
        Ok(bound.parameters.into_iter().map(|parameter| parameter.name).collect())
    }

    /// Each parameter's prior is the first of: `overrides`, the named `set`, the model's own entry, the data's.
    pub(crate) fn bind(
        &self,
        observation: &Observation,
        set: &str,
        overrides: &BTreeMap<String, Prior>,
    ) -> Result<BoundModel, GprError> {
        let no_set = BTreeMap::new();
        let chosen = self.file.priors.get(set).or((set == "auto").then_some(&no_set)).ok_or_else(|| {
            let known: Vec<&str> = ["auto"].into_iter().chain(self.file.priors.keys().map(String::as_str)).collect();
            self.error(format!("it has no priors called `{set}`; it has {}", known.join(", ")))
        })?;
        let choose = |name: &str, own: Option<&Given>, automatic: Prior| match chosen.get(name).or(own) {
            _ if overrides.contains_key(name) => overrides[name].clone(),
            Some(Given::Prior(prior)) => prior.clone(),
            _ => automatic,
        };

        let mut bound = BoundModel { terms: vec![], parameters: vec![], domains: vec![], notes: vec![] };
        for component in &self.file.component {
            let (term, entries) = self.term(component, observation, &mut bound.notes)?;
            for (param, (key, given)) in term.params().into_iter().zip(entries) {
                let name = free_name(&component.name, &key, &bound.parameters);
                let prior = choose(&name, given.as_ref(), priors::from_data(&key, component.role, observation));
                bound.parameters.push(Parameter::new(name, prior));
                bound.domains.push(param.domain);
            }
            bound.terms.push(term);
        }
        // Noise that was estimated from the data themselves holds some signal, so its level is never taken as known.
        let unscaled = observation.has_noise_cube.then_some(Given::Prior(Prior::fixed(1.0)));
        let own = self.file.noise_alpha.as_ref().or(unscaled.as_ref());
        bound.parameters.push(Parameter::new(NOISE_ALPHA, choose(NOISE_ALPHA, own, priors::noise_alpha(observation))));
        bound.domains.push(Domain::POSITIVE);

        let replaced = |name: &&String| !bound.notes.is_empty() && ["x1", "x2"].contains(&name.as_str());
        self.check(&bound, overrides.keys().chain(chosen.keys().filter(|name| !replaced(name))))?;
        Ok(bound)
    }

    fn check<'a>(&self, bound: &BoundModel, mut named: impl Iterator<Item = &'a String>) -> Result<(), GprError> {
        let known: Vec<&str> = bound.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        if let Some(name) = named.find(|name| !known.contains(&name.as_str())) {
            return Err(self.error(format!("a prior is given for `{name}`, but it has only {}", known.join(", "))));
        }
        for (Parameter { name, prior }, domain) in bound.parameters.iter().zip(&bound.domains) {
            prior.validate().map_err(|error| self.error(format!("`{name}`: {error}")))?;
            // The far tails of a normal prior may leave the domain; the likelihood is zero there.
            let margin = if prior.bounds().is_some() { 1e-12 } else { 0.01 };
            if ![margin, 1.0 - margin].iter().all(|&unit| domain.contains(prior.quantile(unit))) {
                return Err(self.error(format!("`{name}` must be {domain}, but its prior is {prior}")));
            }
        }
        Ok(())
    }

    /// A component's term, with the entry of each of its parameters.
    fn term(
        &self,
        component: &Component,
        observation: &Observation,
        notes: &mut Vec<String>,
    ) -> Result<(Term, Vec<Entry>), GprError> {
        let refuse = |cause: String| self.error(format!("component `{}`: {cause}", component.name));
        let nightly = component.nights == Nights::Independent;
        if nightly && component.role == Role::Signal {
            return Err(refuse("the signal is the same in every night".into()));
        }
        if nightly && observation.night_count() == 1 {
            return Err(refuse("it is independent between nights, which takes at least two of them".into()));
        }
        let mut entries = vec![("variance".to_owned(), component.variance.clone())];
        entries.extend(component.variance_slope.clone().map(|given| ("variance_slope".to_owned(), Some(given))));
        let sloped_about = component.variance_slope.as_ref().map(|_| observation.reference_baseline());
        let (name, role) = (component.name.clone(), component.role);
        let mut term = Term { name, role, nightly, sloped_about, factors: vec![], steep: sloped_about.is_some() };

        for entry in &component.kernel {
            let mut given = entry.given();
            let factor: Arc<dyn Kernel> = match (entry.shape, entry.order) {
                (ShapeName::Vae, None) if !entry.wedge => match self.trained(entry, observation, notes)? {
                    Some(kernel) => Arc::new(kernel),
                    None => {
                        notes.push(format!(
                            "no built-in 21-cm kernel covers z = {:.2} (they span 7 to 11), so `{}` uses an exponential \
                             kernel; `spinflip vae train` makes one from your own spectra, which `--kernel` takes",
                            observation.redshift(),
                            component.name
                        ));
                        given.retain(|key, _| !key.starts_with('x'));
                        Arc::new(Stationary::new(Shape::Matern(0.5)).variance(Variance::Unit))
                    }
                },
                _ => {
                    let kernel = stationary(entry, observation).map_err(|cause| refuse(cause.into()))?;
                    term.steep |= kernel.varies_by_group();
                    Arc::new(kernel)
                }
            };
            let keys: Vec<String> = factor.params().iter().filter_map(|param| key_of(&param.name)).collect();
            entries.extend(keys.iter().map(|key| (key.clone(), given.remove(key.as_str()))));
            if let Some(extra) = given.keys().next() {
                return Err(refuse(format!("this kernel has no `{extra}`; its parameters are [{}]", keys.join(", "))));
            }
            term.factors.push(factor);
        }
        Ok((term, entries))
    }

    /// The model's own VAE, or the built-in one if any covers the data's redshift.
    fn trained(
        &self,
        entry: &KernelEntry,
        observation: &Observation,
        notes: &mut Vec<String>,
    ) -> Result<Option<VaeKernel>, GprError> {
        if let (Some(file), None) = (self.kernel_file(), &self.vae) {
            return Err(self.error(format!("it needs the VAE in {}", file.display())));
        }
        let scales = observation.estimator().geometry();
        let geometry = Geometry {
            mpc_per_mhz: 1e6 * scales.mpc_h_per_hz,
            k_perp_per_wavelength: scales.k_perp(1.0),
            channel_width_mhz: observation.grid().channel_spacing_hz() / 1e6,
            reference_baseline: entry.pivot_baseline(observation),
        };
        let redshift = self.vae.as_ref().and_then(|vae| vae.provenance().redshift);
        if let Some(trained) = redshift.filter(|trained| (trained - observation.redshift()).abs() > 1.0) {
            notes.push(format!(
                "the 21-cm kernel is of z = {trained}, but the data are at z = {:.2}",
                observation.redshift()
            ));
        }
        let vae = self.vae.clone().or_else(|| Vae::built_in(observation.redshift()));
        Ok(vae.map(|vae| VaeKernel::new(vae, geometry)).transpose()?)
    }
}

fn stationary(entry: &KernelEntry, observation: &Observation) -> Result<Stationary, &'static str> {
    let shape = match (entry.shape, entry.order) {
        (ShapeName::Matern, Some(order)) => Shape::Matern(order),
        (ShapeName::Matern, None) => return Err("a `matern` kernel needs an `order`, such as 1.5"),
        (_, Some(_)) => return Err("only a `matern` kernel has an `order`"),
        (ShapeName::Vae | ShapeName::White | ShapeName::Constant, _) if entry.wedge => {
            return Err("this kernel has no length scale to follow the wedge");
        }
        (ShapeName::Rbf, _) => Shape::SquaredExponential,
        (ShapeName::Exponential, _) => Shape::Matern(0.5),
        (ShapeName::RationalQuadratic, _) => Shape::RationalQuadratic,
        (ShapeName::Periodic, _) => Shape::Periodic,
        (ShapeName::Cosine, _) => Shape::Cosine,
        (ShapeName::White, _) => Shape::White,
        (ShapeName::Constant | ShapeName::Vae, _) => Shape::Constant,
    };
    let length = if entry.wedge || entry.theta_rad.is_some() || entry.buffer_us.is_some() {
        LengthScale::Wedge { centre_mhz: observation.grid().mid_freq_hz() / 1e6 }
    } else if entry.length_slope.is_some() {
        LengthScale::Sloped { reference_baseline: entry.pivot_baseline(observation) }
    } else {
        LengthScale::Constant
    };
    Ok(Stationary::new(shape).variance(Variance::Unit).length(length))
}

/// The model file's key for a kernel's parameter. Its variance has none: the component has the variance.
fn key_of(param: &str) -> Option<String> {
    match param {
        "variance" => None,
        "length" | "period" => Some(format!("{param}_mhz")),
        _ => Some(param.to_owned()),
    }
}

fn free_name(component: &str, key: &str, taken: &[Parameter]) -> String {
    let bare = BARE_NAMES.contains(&key).then(|| key.to_owned());
    let numbered = (2..).map(|number| format!("{component}_{key}_{number}"));
    let mut names = bare.into_iter().chain([format!("{component}_{key}")]).chain(numbered);
    names.find(|name| taken.iter().all(|parameter| parameter.name != *name)).expect("the numbers do not run out")
}
