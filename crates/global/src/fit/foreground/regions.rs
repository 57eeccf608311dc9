//! A template with a spectral index for each region.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use ndarray::{Array2, aview1};
use spinflip_radio::spectra::Template;
use spinflip_samplers::Prior;

use super::{Family, Normal};
use crate::fit::FitError;

/// The range of the index map that Kirkham et al. take as the prior of β.
const PAPER_RANGE: (f64, f64) = (2.45844, 3.14556);
/// The prior of a factor on the whole map.
const SCALE: Normal = Normal { mean: 1.0, sd: 0.3 };

/// `Σ_r K_r (ν / ν_ref)^-β_r`, whose parameters are the indices that are not fixed, and then perhaps a factor on it all.
pub(in crate::fit) struct Regions {
    template: Template,
    /// Each region's name, and the prior that the user gave it.
    indices: Vec<(String, Option<Prior>)>,
    /// Whether that factor is free.
    pub is_scaled: bool,
}

impl Regions {
    pub fn new(template: Template, priors: &BTreeMap<String, Prior>) -> Result<Self, FitError> {
        let name = |region| if template.regions() == 1 { "beta".into() } else { format!("beta_{region}") };
        let with_prior = |name: String| {
            let prior = priors.get(&name).or(priors.get("beta")).cloned();
            (name, prior)
        };
        let indices: Vec<_> = (1..=template.regions()).map(name).map(with_prior).collect();
        for (name, prior) in &indices {
            if let Some(prior) = prior.as_ref().filter(|prior| prior.quantile(0.5).abs() > 50.0) {
                let cause = "a spectral index is a few at most".into();
                return Err(FitError::Prior { name: name.clone(), prior: prior.to_string(), cause });
            }
        }
        Ok(Self { template, indices, is_scaled: false })
    }

    /// The names that a prior may be given under.
    pub fn prior_names(&self) -> Vec<String> {
        let all = (self.indices.len() > 1).then(|| "beta".to_owned());
        all.into_iter().chain(self.indices.iter().map(|(name, _)| name.clone())).collect()
    }

    /// The indices that are not fixed: region, name and the user's prior.
    pub fn free(&self) -> impl Iterator<Item = (usize, &str, Option<&Prior>)> {
        let all =
            self.indices.iter().enumerate().map(|(region, (name, prior))| (region, name.as_str(), prior.as_ref()));
        all.filter(|(_, _, prior)| !prior.is_some_and(Prior::is_fixed))
    }

    /// Refuses a single index that no radio sky has, unless the user's prior asks for it.
    pub fn check_plausible(&self, optimum: &[f64]) -> Result<(), FitError> {
        match (&self.indices[..], optimum) {
            ([(_, None)], &[index, ..]) if !(1.0..=5.0).contains(&index) => Err(FitError::Index(index)),
            _ => Ok(()),
        }
    }

    /// Whether no index is fixed.
    pub fn is_wholly_free(&self) -> bool {
        self.free().count() == self.indices.len()
    }

    fn scale(&self, values: &[f64]) -> f64 {
        if self.is_scaled { values[values.len() - 1] } else { 1.0 }
    }

    fn all_indices(&self, free: &[f64]) -> Vec<f64> {
        let mut free = free.iter();
        let value = |(_, prior): &(String, Option<Prior>)| match prior {
            Some(Prior::Fixed(value)) => *value,
            _ => *free.next().expect("one value for each free index"),
        };
        self.indices.iter().map(value).collect()
    }
}

/// A normal that has the prior's density at `optimum`, and so gives the same evidence to a narrow likelihood there.
fn stand_in(prior: Option<&Prior>, optimum: f64) -> Normal {
    let flat = |mean, width: f64| Normal { mean, sd: width / TAU.sqrt() };
    match prior {
        None => flat(optimum, PAPER_RANGE.1 - PAPER_RANGE.0),
        Some(&Prior::Normal { mean, sd }) => Normal { mean, sd },
        Some(&Prior::LogUniform { low, high }) => {
            flat(optimum.clamp(low, high), optimum.clamp(low, high) * (high / low).ln())
        }
        Some(prior) => {
            let (low, high) = (prior.quantile(0.0), prior.quantile(1.0));
            flat(optimum.max(low).min(high), high - low)
        }
    }
}

impl Family for Regions {
    fn names(&self) -> Vec<String> {
        self.free().map(|(_, name, _)| name).chain(self.is_scaled.then_some("map_scale")).map(String::from).collect()
    }

    fn start(&self) -> Vec<Normal> {
        let expected = |region: usize, prior: Option<&Prior>| match (self.template.map_indices(), prior) {
            (Some(indices), _) => indices[region],
            (None, Some(prior)) => prior.quantile(0.5),
            (None, None) => (PAPER_RANGE.0 + PAPER_RANGE.1) / 2.0,
        };
        let indices = self.free().map(|(region, _, prior)| stand_in(prior, expected(region, prior)));
        indices.chain(self.is_scaled.then_some(SCALE)).collect()
    }

    /// The data fix one index far within its prior. Of many they leave some combinations loose, which need a centre.
    fn priors(&self, optimum: &[f64]) -> Vec<Normal> {
        let mut priors = self.start();
        if let ([(_, prior)], &[optimum, ..]) = (&self.indices[..], optimum) {
            priors[0] = stand_in(prior.as_ref(), optimum);
        }
        priors
    }

    /// Loose combinations of indices would swing far to absorb a signal, and the linear form would not reach back.
    fn unmodelled_k(&self) -> f64 {
        0.1
    }

    fn temperature_k(&self, values: &[f64]) -> Array2<f64> {
        self.template.foreground_k(&self.all_indices(values)) * self.scale(values)
    }

    fn derivatives(&self, values: &[f64]) -> Vec<Array2<f64>> {
        let ln_ratio = (&aview1(self.template.grid().freq_mhz()) / self.template.reference_mhz()).ln();
        let (regions, scale) = (self.template.regions_k(), self.scale(values));
        let derivative = |((region, _, _), index): ((usize, _, _), &f64)| {
            &regions.index_axis(ndarray::Axis(0), region) * &ln_ratio.mapv(|ln| -scale * ln * (-index * ln).exp())
        };
        let by_scale = self.is_scaled.then(|| self.template.foreground_k(&self.all_indices(values)));
        self.free().zip(values).map(derivative).chain(by_scale).collect()
    }
}
