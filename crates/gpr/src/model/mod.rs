//! Covariance models, as they are written in TOML.

mod bind;
mod covariance;
mod priors;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use spinflip_kernels::vae::Vae;
use spinflip_samplers::Prior;

pub(crate) use bind::BoundModel;
pub(crate) use covariance::Term;

use crate::{GprError, Observation};

const FORMAT: u32 = 1;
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

/// What becomes of a component in the spectra.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    /// Removed.
    Foreground,
    /// Kept.
    Signal,
    /// Kept, so that upper limits include it, unless it is independent between nights.
    Excess,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFile {
    #[serde(rename = "format", default)]
    _format: Format,
    #[serde(default = "custom_name")]
    name: String,
    kernel_file: Option<PathBuf>,
    noise_alpha: Option<Given>,
    component: Vec<Component>,
    /// Named sets of priors, each by parameter.
    #[serde(default)]
    priors: BTreeMap<String, BTreeMap<String, Given>>,
}

fn custom_name() -> String {
    "custom".into()
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "u32")]
struct Format;

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(format: u32) -> Result<Self, String> {
        if format == FORMAT { Ok(Self) } else { Err(format!("this release reads format {FORMAT}, not {format}")) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Component {
    name: String,
    role: Role,
    #[serde(default)]
    nights: Nights,
    variance: Option<Given>,
    variance_slope: Option<Given>,
    kernel: Vec<KernelEntry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Nights {
    #[default]
    Shared,
    Independent,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct KernelEntry {
    shape: ShapeName,
    order: Option<f64>,
    #[serde(default)]
    wedge: bool,
    #[serde(default)]
    pivot: Pivot,
    length_mhz: Option<Given>,
    period_mhz: Option<Given>,
    length_slope: Option<Given>,
    theta_rad: Option<Given>,
    buffer_us: Option<Given>,
    power: Option<Given>,
    smoothness: Option<Given>,
    x1: Option<Given>,
    x2: Option<Given>,
}

/// The baseline on which a sloped length, or the VAE's variance, is quoted.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Pivot {
    #[default]
    Mean,
    Shortest,
}

impl KernelEntry {
    fn pivot_baseline(&self, observation: &Observation) -> f64 {
        match self.pivot {
            Pivot::Mean => observation.reference_baseline(),
            Pivot::Shortest => observation.grid().baselines().into_iter().fold(f64::INFINITY, f64::min),
        }
    }

    /// The parameters that the entry mentions.
    fn given(&self) -> BTreeMap<&'static str, Given> {
        let keys = [
            ("length_mhz", &self.length_mhz),
            ("period_mhz", &self.period_mhz),
            ("length_slope", &self.length_slope),
            ("theta_rad", &self.theta_rad),
            ("buffer_us", &self.buffer_us),
            ("power", &self.power),
            ("smoothness", &self.smoothness),
            ("x1", &self.x1),
            ("x2", &self.x2),
        ];
        keys.into_iter().filter_map(|(key, given)| Some((key, given.clone()?))).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ShapeName {
    #[serde(alias = "se")]
    Rbf,
    Exponential,
    Matern,
    RationalQuadratic,
    Periodic,
    Cosine,
    White,
    Constant,
    Vae,
}

/// A parameter's entry: a number, a prior, or `"auto"` for the prior that follows from the data.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
enum Given {
    Auto,
    Prior(Prior),
}

impl TryFrom<toml::Value> for Given {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::Integer(number) => Ok(Self::Prior(Prior::fixed(number as f64))),
            toml::Value::Float(number) => Ok(Self::Prior(Prior::fixed(number))),
            toml::Value::String(text) if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            toml::Value::String(text) => text.parse().map(Self::Prior).map_err(|error| error.to_string()),
            other => Err(format!("expected a number, a prior in quotes or \"auto\", found a {}", other.type_str())),
        }
    }
}
