//! The keys of a model file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use spinflip_samplers::Prior;

use crate::Observation;

const FORMAT: u32 = 1;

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
pub(super) struct ModelFile {
    #[serde(rename = "format", default)]
    _format: Format,
    #[serde(default = "custom_name")]
    pub name: String,
    pub kernel_file: Option<PathBuf>,
    pub noise_alpha: Option<Given>,
    pub component: Vec<Component>,
    /// Named sets of priors, each by parameter.
    #[serde(default)]
    pub priors: BTreeMap<String, BTreeMap<String, Given>>,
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
pub(super) struct Component {
    pub name: String,
    pub role: Role,
    #[serde(default)]
    pub nights: Nights,
    pub variance: Option<Given>,
    pub variance_slope: Option<Given>,
    pub kernel: Vec<KernelEntry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Nights {
    #[default]
    Shared,
    Independent,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KernelEntry {
    pub shape: ShapeName,
    pub order: Option<f64>,
    #[serde(default)]
    pub wedge: bool,
    #[serde(default)]
    pub pivot: Pivot,
    pub length_mhz: Option<Given>,
    pub period_mhz: Option<Given>,
    pub length_slope: Option<Given>,
    pub theta_rad: Option<Given>,
    pub buffer_us: Option<Given>,
    pub power: Option<Given>,
    pub smoothness: Option<Given>,
    pub x1: Option<Given>,
    pub x2: Option<Given>,
}

/// The baseline on which a sloped length, or the VAE's variance, is quoted.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Pivot {
    #[default]
    Mean,
    Shortest,
}

impl KernelEntry {
    pub fn pivot_baseline(&self, observation: &Observation) -> f64 {
        match self.pivot {
            Pivot::Mean => observation.reference_baseline(),
            Pivot::Shortest => observation.grid().baseline_range()[0],
        }
    }

    /// The parameters that the entry mentions.
    pub fn given(&self) -> BTreeMap<&'static str, Given> {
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
pub(super) enum ShapeName {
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
pub(super) enum Given {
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
