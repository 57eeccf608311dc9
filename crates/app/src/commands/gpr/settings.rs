//! The settings and flags that the four `gpr` jobs share.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use spinflip_gpr::{FitSettings, Model};

use super::inputs::{kernel_of, read_model};
use crate::commands::cubes::{SpectrumArgs, selection_template};
use crate::flags::{Common, FitFlags, set, set_list};
use crate::settings::{Config, JobSettings, sampler_template};
use crate::{Error, Result};

/// What only one of the jobs has: the table `[options]` of its settings.
pub trait Options: Clone + Default + Serialize + DeserializeOwned + Sync {
    const JOB: &'static str;
    /// The table's keys as commented TOML.
    const TEMPLATE: &'static str;

    fn input(&mut self) -> Option<&mut PathBuf> {
        None
    }

    fn default_models(nights: usize) -> Vec<&'static str> {
        vec![Model::default_name(nights)]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings<T> {
    #[serde(deserialize_with = "one_or_more")]
    pub data: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_more")]
    pub noise: Vec<PathBuf>,
    /// Built-in names and files.
    #[serde(deserialize_with = "one_or_more")]
    pub model: Vec<PathBuf>,
    pub kernel: Option<PathBuf>,
    /// The kernel files that model files name. They are inputs, though not settings.
    #[serde(skip)]
    pub model_kernels: Vec<PathBuf>,
    pub options: T,
    pub selection: spinflip_pspec::Settings,
    pub fit: FitSettings,
}

impl<T: Options> JobSettings for Settings<T> {
    const JOB: &str = T::JOB;

    fn template() -> String {
        let (shared, sampler) = (include_str!("../../../assets/settings/gpr.toml"), sampler_template("fit.sampler"));
        format!("{shared}{sampler}\n[options]\n{}\n{}", T::TEMPLATE, selection_template("selection"))
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        let model_files = self.model.iter_mut().filter(|model| built_in(model).is_none());
        let cubes = self.data.iter_mut().chain(&mut self.noise);
        cubes
            .chain(model_files)
            .chain(&mut self.kernel)
            .chain(&mut self.model_kernels)
            .chain(self.options.input())
            .chain(self.selection.beam_file_mut())
            .collect()
    }
}

pub fn built_in(name: &Path) -> Option<Model> {
    Model::built_in(name.to_str()?)
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
    enum Names {
        One(PathBuf),
        More(Vec<PathBuf>),
    }
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::More(names) => names,
    })
}

#[derive(Args, Debug)]
pub struct SharedArgs {
    /// A visibility cube in HDF5; several are nights of one field, fitted jointly
    #[arg(value_name = "DATA.h5")]
    data: Vec<PathBuf>,
    /// A draw of the noise, such as a time difference or Stokes V; once for each night [default: channel differences]
    #[arg(long, value_name = "NOISE.h5")]
    noise: Vec<PathBuf>,
    /// analytic, unibaseline, wedge, alpha-noise, nights or FILE.toml; all but `fit` take several [default: alpha-noise]
    #[arg(long, alias = "models", value_name = "MODEL", value_delimiter = ',')]
    model: Vec<PathBuf>,
    /// A 21-cm kernel from `spinflip vae train` or exported from ps_eor, in place of the model's or the built-in one
    #[arg(long, value_name = "KERNEL.json")]
    kernel: Option<PathBuf>,
    /// The set of priors: `auto` follows the data, `paper` is the paper's Table 4 [default: auto]
    #[arg(long, value_name = "SET")]
    prior_set: Option<String>,
    /// The groups of cells that share a covariance while sampling [default: 8]
    #[arg(long, value_name = "N")]
    groups: Option<usize>,
    /// The posterior draws behind the kernel spectrum [default: 64]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    #[command(flatten)]
    spectrum: SpectrumArgs,
    #[command(flatten)]
    fit: FitFlags,
    #[command(flatten)]
    pub common: Common,
}

impl SharedArgs {
    /// The settings file under these flags, checked as far as it can be without reading a cube.
    pub fn resolve<T: Options>(&self) -> Result<Config<Settings<T>>> {
        let mut config = self.common.load::<Settings<T>>()?;
        let settings = &mut config.settings;
        set_list(&mut settings.data, self.data.clone());
        set_list(&mut settings.noise, self.noise.clone());
        set_list(&mut settings.model, self.model.clone());
        set(&mut settings.kernel, self.kernel.clone());
        set(&mut settings.fit.prior_set, self.prior_set.clone());
        set(&mut settings.fit.groups, self.groups);
        set(&mut settings.fit.draws, self.draws);
        self.spectrum.apply(&mut settings.selection)?;
        self.fit.apply(&mut settings.fit.sampler, &mut settings.fit.priors);

        let (nights, noises) = (settings.data.len(), settings.noise.len());
        if nights == 0 {
            return Err(Error::bad_input(format!("name the cube to fit: spinflip {} DATA.h5", T::JOB)));
        }
        if noises != 0 && noises != nights {
            let cause = format!("{nights} data and {noises} noise cubes are named; give --noise once for each night");
            return Err(Error::bad_input(cause));
        }
        if settings.model.is_empty() {
            settings.model = T::default_models(nights).into_iter().map(PathBuf::from).collect();
        }
        if let Some(name) = settings.model.iter().find(|name| built_in(name).is_none() && !name.exists()) {
            return Err(unknown_model(name));
        }
        if settings.kernel.is_none() {
            for path in settings.model.iter().filter(|name| built_in(name).is_none()) {
                settings.model_kernels.extend(kernel_of(&read_model(path)?, path)?);
            }
        }
        settings.fit.check()?;
        Ok(config)
    }
}

pub fn unknown_model(name: &Path) -> Error {
    let names: Vec<&str> = Model::built_in_texts().map(|(name, _)| name).collect();
    Error::bad_file(name, format!("there is no such file or model; the built-in models are {}", names.join(", ")))
}
