//! The fits of the observation, and the injections into it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use spinflip::Error;
use spinflip::terminal::ProgressDisplay;
use spinflip_formats::cube::read_cube;
use spinflip_fourier::Bins;
use spinflip_gpr::ensemble::{Base, Ensemble, InjectionSettings, InjectionSummary, Recovered};
use spinflip_gpr::{Fit, FitSettings, Model, Night, Observation, Quantiles, Truth, fit};
use spinflip_pspec::{Cylindrical, Spherical};
use spinflip_samplers::{Evidence, Summary};

use super::observation::observation_folder;
use super::training::kernel;
use crate::gpr::coverage::BINS;
use crate::reproduce::Options;
use crate::reproduce::cache::{Stage, contents};

const CODE: [&str; 3] = [env!("CODE_GPR"), env!("CODE_FORMATS"), include_str!("fits.rs")];

/// The observation, ready to fit.
pub struct Observed {
    pub folder: PathBuf,
    pub observation: Arc<Observation>,
}

impl Observed {
    pub fn load(options: &Options) -> Result<Self> {
        let folder = observation_folder(options)?;
        let night =
            Night { data: read_cube(&folder.join("data.h5"))?, noise: Some(read_cube(&folder.join("noise.h5"))?) };
        let selection =
            spinflip_pspec::Settings { k_edges: Some(Bins::logarithmic(0.06, 1.0, BINS)?), ..Default::default() };
        let observation = Observation::new(night, &selection, None).map_err(|error| Error::bad_file(&folder, error))?;
        Ok(Self { folder, observation: observation.into() })
    }

    /// The spectra of the cube `NAME.h5`.
    pub fn spectra(&self, name: &str) -> Result<(Spherical, Cylindrical)> {
        let path = self.folder.join(format!("{name}.h5"));
        Ok(self.observation.spectra_of(&read_cube(&path)?).map_err(|error| Error::bad_file(&path, error))?)
    }

    /// What the fits should find.
    pub fn truth(&self) -> Result<Truth> {
        let path = self.folder.join("signal.h5");
        Ok(Truth::new(&self.observation, &read_cube(&path)?).map_err(|error| Error::bad_file(&path, error))?)
    }

    fn stage(&self, options: &Options, name: &str, settings: &dyn std::fmt::Debug) -> Result<Stage> {
        let cubes = contents(&["data.h5", "noise.h5"].map(|name| self.folder.join(name)))?;
        let kernel = kernel(options)?.map(|vae| vae.to_json());
        Ok(options.stage(name, &(CODE, cubes, kernel, &options.prior_set, settings)))
    }

    fn fit(&self, options: &Options, name: &str) -> Result<Fit> {
        let model = Model::built_in(name).context("the paper's models are built in")?;
        let model = kernel(options)?.into_iter().fold(model, Model::with_vae);
        let settings = FitSettings { prior_set: options.prior_set.clone(), ..Default::default() };
        Ok(fit(&self.observation, &model, &settings, options.seed, &ProgressDisplay::default())?)
    }

    /// The fits of the paper's four models.
    pub fn fits(&self, options: &Options) -> Result<Vec<ModelFit>> {
        let one = |name: &&str| {
            self.stage(options, &format!("fit-{name}"), &())?.result(|| ModelFit::of(self.fit(options, name)?))
        };
        Model::PAPER.iter().map(one).collect()
    }

    /// The injections into each of the four models.
    pub fn injections(&self, options: &Options) -> Result<Vec<InjectionSummary>> {
        let shapes = options.scale.sizes().injected_shapes;
        let test = InjectionSettings { shapes, refit: options.refit, ..Default::default() };
        let one = |name: &&str| {
            let stage = self.stage(options, &format!("injections-{name}"), &test)?;
            let (k, uninjected, injections): (_, Recovered, _) = stage.result(|| {
                let base = Base { observation: self.observation.clone(), fit: self.fit(options, name)? };
                let summary = stage.tasks(&Ensemble::new(test.clone(), vec![base])?)?.remove(0);
                Ok((summary.k, summary.uninjected, summary.injections))
            })?;
            Ok(InjectionSummary { k, uninjected, injections })
        };
        Model::PAPER.iter().map(one).collect()
    }
}

/// What is kept of one model's fit.
#[derive(Serialize, Deserialize)]
pub struct ModelFit {
    pub evidence: Evidence,
    pub is_good: bool,
    /// Those that are free.
    pub parameters: Vec<Drawn>,
    /// The weight of each of their samples.
    pub weights: Vec<f64>,
    /// The paper's spectrum.
    pub kernel_spectrum: Spread,
    /// Our band powers.
    pub spectrum: Spread,
    pub noise_mk2: Vec<f64>,
    /// The residual's cylindrical spectrum, less noise.
    pub cylindrical: Array2<f64>,
}

/// One parameter's prior, and its value in each sample of the posterior.
#[derive(Serialize, Deserialize)]
pub struct Drawn {
    pub name: String,
    pub prior: String,
    pub values: Vec<f64>,
    pub summary: Summary,
}

/// The distribution of Δ² in each bin, which is NaN where there is no mode.
#[derive(Serialize, Deserialize)]
pub struct Spread {
    pub mean_mk2: Vec<f64>,
    pub sd_mk2: Vec<f64>,
    /// At −3σ to 3σ.
    quantiles_mk2: [Vec<f64>; 7],
}

impl Spread {
    fn of(powers: &dyn Quantiles) -> Self {
        let quantiles_mk2 = std::array::from_fn(|index| powers.at_sigma(index as f64 - 3.0));
        Self { mean_mk2: powers.mean_mk2(), sd_mk2: powers.sd_mk2(), quantiles_mk2 }
    }

    /// The quantile at a whole number of sigma.
    pub fn at_sigma(&self, sigmas: f64) -> Vec<f64> {
        self.quantiles_mk2[(sigmas + 3.0) as usize].clone()
    }
}

impl ModelFit {
    fn of(fit: Fit) -> Result<Self> {
        let samples = &fit.posterior.samples;
        let free = fit.posterior.parameters.iter().enumerate().filter(|(_, parameter)| !parameter.prior.is_fixed());
        let parameters = free.map(|(column, parameter)| Drawn {
            name: parameter.name.clone(),
            prior: parameter.prior.to_string(),
            values: samples.column(column),
            summary: samples.summary(column),
        });
        Ok(Self {
            evidence: fit.posterior.evidence.context("nested sampling gave no evidence")?,
            is_good: fit.goodness.passed,
            parameters: parameters.collect(),
            weights: samples.weights().into(),
            kernel_spectrum: Spread::of(&fit.kernel_spectrum),
            spectrum: Spread::of(&fit.spectrum),
            noise_mk2: fit.kernel_spectrum.noise_mk2,
            cylindrical: fit.kernel_spectrum.cylindrical.power,
        })
    }
}
