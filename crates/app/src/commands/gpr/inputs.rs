//! A job's files, read and made ready to fit.

use std::path::{Path, PathBuf};
use std::time::Instant;

use spinflip_gpr::{
    Fit, FitSettings, GprError, MarginalLikelihood, Model, Night, Observation, Truth, VaeChoice, import_ps_eor,
};
use spinflip_pspec::FreqRange;
use spinflip_radio::cube::Cube;
use spinflip_samplers::{Control, sample};

use super::import::export_advice;
use super::settings::{Settings, built_in};
use crate::commands::cubes::load_cubes;
use crate::commands::vae::read_kernel;
use crate::run::{CHECKPOINT_INTERVAL, Report, Run};
use crate::settings::read_text;
use crate::{Error, Result};

impl From<GprError> for Error {
    fn from(error: GprError) -> Self {
        if error.is_bad_input() { Self::bad_input(error) } else { Self::failed(error) }
    }
}

/// A model under a label that can name a folder, and that no other model of the job has.
pub struct Choice {
    pub label: String,
    pub model: Model,
}

pub struct TruthCube<'a> {
    path: &'a Path,
    cube: Cube,
}

impl TruthCube<'_> {
    pub fn spectra(&self, observation: &Observation) -> Result<Truth> {
        Truth::new(observation, &self.cube).map_err(|error| Error::bad_file(self.path, error))
    }
}

pub struct Inputs<'a, T> {
    pub settings: &'a Settings<T>,
    pub models: Vec<Choice>,
    nights: Vec<Night>,
}

impl<'a, T> Inputs<'a, T> {
    pub fn read(settings: &'a Settings<T>, report: &mut Report) -> Result<Self> {
        let models = read_models(&settings.model, settings.kernel.as_deref())?;
        let night = |(index, data): (usize, &PathBuf)| {
            let paths: Vec<PathBuf> = [data].into_iter().chain(settings.noise.get(index)).cloned().collect();
            let mut cubes = load_cubes(&paths, &settings.selection, report)?;
            Ok(Night { data: cubes.remove(0), noise: cubes.pop() })
        };
        Ok(Self { settings, models, nights: settings.data.iter().enumerate().map(night).collect::<Result<_>>()? })
    }

    pub fn observe(&self, band: Option<FreqRange>) -> Result<Observation> {
        Observation::of_nights(self.nights.clone(), &self.settings.selection, band).map_err(|error| self.blame(error))
    }

    /// It needs no beam of its own: its spectra are taken as the data's are.
    pub fn read_truth<'p>(&self, path: Option<&'p Path>) -> Result<Option<TruthCube<'p>>> {
        path.map(|path| Ok(TruthCube { path, cube: spinflip_formats::cube::read_cube(path)? })).transpose()
    }

    /// The settings of each model, which keep only the priors of its own parameters. Any fault in a model or a prior
    /// shows here, before the first is fitted.
    pub fn settings_of_each(&self, observation: &Observation) -> Result<Vec<FitSettings>> {
        let all = &self.settings.fit;
        let mut each = Vec::new();
        for Choice { model, .. } in &self.models {
            let (mut own, names) = (all.clone(), model.parameter_names(observation)?);
            own.priors.retain(|name, _| names.contains(name));
            MarginalLikelihood::new(observation, model, &own)?;
            each.push(own);
        }
        match all.priors.keys().find(|name| each.iter().all(|own| !own.priors.contains_key(*name))) {
            Some(name) => Err(Error::bad_input(format!("a prior is given for `{name}`, which no model has"))),
            None => Ok(each),
        }
    }

    /// Fits one model, with checkpoints.
    pub fn fit(
        &self,
        observation: &Observation,
        choice: &Choice,
        settings: &FitSettings,
        run: Run<'_>,
        report: &mut Report,
    ) -> Result<Fit> {
        let likelihood = MarginalLikelihood::new(observation, &choice.model, settings)?;
        let band = observation.band().map(|band| band.to_string()).unwrap_or_default();
        let (store, started) = (run.store(&format!("{}_{band}", choice.label)), Instant::now());
        let control = Control::new(run.monitor).with_checkpoints(&store, CHECKPOINT_INTERVAL);
        let posterior =
            sample(&likelihood, &settings.sampler, run.seed, control).map_err(|error| self.blame(error.into()))?;
        report.add_time("sampling", started.elapsed());
        Fit::from_posterior(observation, &likelihood, posterior, settings, run.seed, run.monitor)
            .map_err(|error| self.blame(error))
    }

    /// `error`, with the cubes' names in front.
    pub fn blame(&self, error: GprError) -> Error {
        let cubes = self.settings.data.iter().chain(&self.settings.noise);
        let names: Vec<String> = cubes.map(|path| path.display().to_string()).collect();
        if error.is_bad_input() { Error::bad_input(format!("{}: {error}", names.join(", "))) } else { error.into() }
    }
}

pub fn read_model(path: &Path) -> Result<Model> {
    let text = read_text(path)?;
    text.parse().map_err(|error| match import_ps_eor(&text, VaeChoice::BuiltIn) {
        Ok(_) => Error::bad_file(path, "these are ps_eor's settings; `spinflip gpr import` makes a model file of them"),
        Err(_) => Error::bad_file(path, error),
    })
}

/// The kernel file that the model in `path` names, which must exist.
pub fn kernel_of(model: &Model, path: &Path) -> Result<Option<PathBuf>> {
    match model.kernel_file().map(|file| path.with_file_name("").join(file)) {
        Some(file) if !file.exists() => Err(Error::bad_file(
            path,
            format!(
                "its `kernel_file` {} does not exist. {}",
                file.display(),
                export_advice("VAE.pkl".as_ref(), &file)
            ),
        )),
        file => Ok(file),
    }
}

fn read_models(names: &[PathBuf], kernel: Option<&Path>) -> Result<Vec<Choice>> {
    let vae = kernel.map(read_kernel).transpose()?;
    let mut choices: Vec<Choice> = Vec::new();
    for name in names {
        let (mut model, stem): (Model, String) = match built_in(name) {
            Some(model) => (model.clone(), model.name().into()),
            None => {
                let mut model = read_model(name)?;
                if vae.is_none()
                    && let Some(file) = kernel_of(&model, name)?
                {
                    model = model.with_vae(read_kernel(&file)?);
                }
                let stem = name.file_stem().unwrap_or_default().to_string_lossy();
                (model.named(name.display()), stem.replace(|c: char| !c.is_alphanumeric() && c != '_', "-"))
            }
        };
        if let Some(vae) = &vae {
            model = model.with_vae(vae.clone());
        }
        let mut labels = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let label = labels.find(|label| choices.iter().all(|other| !other.label.eq_ignore_ascii_case(label)));
        choices.push(Choice { label: label.expect("the numbers do not run out"), model });
    }
    Ok(choices)
}
