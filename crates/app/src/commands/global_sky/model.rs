//! From the settings of a sky and a beam, through the files that they name, to foregrounds.

use spinflip_formats::{feko, healpix};
use spinflip_global::sky::{ModelFiles, ModelSettings, Observation, SimulationSettings, SkyError, SkyModel};
use spinflip_radio::spectra::{Grid, Template};

use crate::run::Run;
use crate::{Error, Result};

/// The template of this sky and beam on the grid of some data.
pub fn template(model: &ModelSettings, grid: &Grid, run: Run<'_>) -> Result<Template> {
    with_files(model, |files| SkyModel::new(model, files)?.template(grid, run.monitor))
}

/// The true foreground of a simulation, and its template.
pub fn observation(settings: &SimulationSettings, run: Run<'_>) -> Result<Observation> {
    with_files(&settings.model, |files| settings.observation(files, run.seed, run.monitor))
}

/// Hands `work` the content of the files that `model` names, and names the file that its error is about.
pub(super) fn with_files<T>(model: &ModelSettings, work: impl FnOnce(ModelFiles) -> Result<T, SkyError>) -> Result<T> {
    let map = |path| healpix::read(path, model.sky_frame);
    let sky = model.sky_file().map(map).transpose()?;
    let files = ModelFiles {
        sky_mhz: sky.as_ref().and_then(|file| file.freq_mhz),
        sky: sky.map(|file| file.map),
        index_map: model.index_file().map(map).transpose()?.map(|file| file.map),
        beam: model.beam_file().map(feko::read).transpose()?,
    };
    work(files).map_err(|error| {
        let file = match error {
            SkyError::SkyMap(_) => model.sky_file(),
            SkyError::IndexMap(_) => model.index_file(),
            SkyError::Beam(_) => model.beam_file(),
            _ => None,
        };
        match file {
            Some(path) => Error::bad_file(path, error),
            None => error.into(),
        }
    })
}

impl From<SkyError> for Error {
    fn from(error: SkyError) -> Self {
        if matches!(error, SkyError::Cancelled(_)) { Self::failed(error) } else { Self::bad_input(error) }
    }
}

/// The defaults of [`ModelSettings`] as commented TOML, without a table's heading.
pub fn model_template() -> &'static str {
    include_str!("../../../assets/settings/global-model.toml")
}

/// The defaults of [`SimulationSettings`] as commented TOML, in the table of this name or at the top level.
pub fn simulation_template(table: Option<&str>) -> String {
    let (heading, prefix) = table.map(|table| (format!("[{table}]\n"), format!("{table}."))).unwrap_or_default();
    let text = include_str!("../../../assets/settings/global-simulate.toml");
    heading + &text.replace("{table}", &prefix).replace("{model}", model_template().trim_end())
}
