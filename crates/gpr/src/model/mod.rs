//! Covariance models, as they are written in TOML.

mod bind;
mod bound;
mod covariance;
mod file;
pub(crate) mod priors;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::str::FromStr;

use spinflip_kernels::vae::Vae;

pub(crate) use bound::BoundModel;
pub(crate) use covariance::Term;
pub(crate) use file::Role;

use crate::GprError;
use file::{Component, ModelFile};

/// With a few parameters each, far more than a sampler can explore.
const MAX_KERNELS: usize = 64;
const BUILT_IN: [(&str, &str); 5] = [
    ("analytic", include_str!("../../assets/analytic.toml")),
    ("unibaseline", include_str!("../../assets/unibaseline.toml")),
    ("wedge", include_str!("../../assets/wedge.toml")),
    ("alpha-noise", include_str!("../../assets/alpha-noise.toml")),
    ("nights", include_str!("../../assets/nights.toml")),
];
/// Names of the cubes that a fit makes besides those of the components.
const RESERVED_NAMES: [&str; 3] = ["foreground", "residual", "residual_draw"];

/// A sum of components, each a variance times a product of kernels, plus the noise.
///
/// Take a [built-in](Self::built_in) one, or parse TOML:
///
/// ```
/// let model: spinflip_gpr::Model = r#"
///     format = 1
///     name = "rippled"
///     noise_alpha = "uniform(0.5, 1.5)"
///
///     [[component]]
///     name = "mix"
///     role = "foreground"
///     variance_slope = "auto"
///     kernel = [{ shape = "matern", order = 2.5, wedge = true }]
///
///     [[component]]
///     name = "cable"
///     role = "excess"
///     kernel = [{ shape = "rbf", length_mhz = 5 }, { shape = "cosine", period_mhz = "uniform(0.9, 1.1)" }]
/// "#.parse()?;
/// assert_eq!(model.name(), "rippled");
/// # Ok::<(), spinflip_gpr::GprError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    file: ModelFile,
    vae: Option<Vae>,
}

impl Model {
    /// The four models of the paper's Table 4.
    pub const PAPER: [&str; 4] = ["analytic", "unibaseline", "wedge", "alpha-noise"];

    /// The name and the TOML text of each built-in model.
    pub fn built_in_texts() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUILT_IN.into_iter()
    }

    /// One of [`PAPER`](Self::PAPER), or `nights`. Letter case, `-` and `_` do not matter.
    pub fn built_in(name: &str) -> Option<Self> {
        Some(Self::built_in_text(name)?.parse().expect("the built-in models are valid"))
    }

    /// The TOML text of that model.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
        Self::built_in_texts().find(|(known, _)| plain(known) == plain(name)).map(|(_, text)| text)
    }

    /// `alpha-noise` for one night, and `nights` for more.
    pub fn default_name(nights: usize) -> &'static str {
        if nights > 1 { "nights" } else { "alpha-noise" }
    }

    /// The model of [`default_name`](Self::default_name).
    pub fn default_for(nights: usize) -> Self {
        Self::built_in(Self::default_name(nights)).expect("both are built in")
    }

    /// Gives it another name in messages.
    pub fn named(mut self, name: impl ToString) -> Self {
        self.file.name = name.to_string();
        self
    }

    /// Uses `vae` for the kernels of shape `vae`, in place of the built-in one for the data's redshift.
    pub fn with_vae(self, vae: Vae) -> Self {
        Self { vae: Some(vae), ..self }
    }

    /// The kernel file that the model names, relative to its own file. The model cannot be fitted until
    /// [`with_vae`](Self::with_vae) has given it a VAE.
    pub fn kernel_file(&self) -> Option<&Path> {
        self.file.kernel_file.as_deref()
    }

    /// The name in its file.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    fn error(&self, cause: impl Into<String>) -> GprError {
        GprError::Model { model: self.file.name.clone(), cause: cause.into() }
    }
}

impl FromStr for Model {
    type Err = GprError;

    fn from_str(text: &str) -> Result<Self, GprError> {
        let model = Self { file: toml::from_str(text)?, vae: None };
        let components = &model.file.component;
        if !components.iter().any(|component| component.role == Role::Foreground) {
            return Err(model.error("it needs a component whose role is `foreground`"));
        }
        if components.iter().map(|component| component.kernel.len().max(1)).sum::<usize>() > MAX_KERNELS {
            return Err(model.error(format!("it has more than {MAX_KERNELS} kernels")));
        }
        for (index, Component { name, kernel, .. }) in components.iter().enumerate() {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
            let cause = if !is_plain || !(1..=40).contains(&name.len()) {
                "a name is 1 to 40 lower-case letters, digits and underscores"
            } else if RESERVED_NAMES.contains(&name.as_str()) {
                "that name is kept for one of the output cubes"
            } else if components[..index].iter().any(|other| other.name == *name) {
                "an earlier component has the same name"
            } else if kernel.is_empty() {
                "it needs at least one kernel"
            } else {
                continue;
            };
            return Err(model.error(format!("component `{name}`: {cause}")));
        }
        Ok(model)
    }
}
