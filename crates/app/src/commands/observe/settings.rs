//! The flags and the settings of `observe`.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_observe::{CubeSettings, DeepSettings, Preset, Settings, SignalSettings};
use spinflip_radio::coords::Site;
use toml::{Table, Value};

use crate::commands::reion::box_template;
use crate::commands::simulate::ObservationFlags;
use crate::flags::{Common, LongFlags, choice, set};
use crate::settings::{Config, JobSettings, read_text};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ObserveSettings {
    pub layout: Option<PathBuf>,
    pub site: Option<Site>,
    pub catalogues: Vec<PathBuf>,
    pub lightcone: Option<PathBuf>,
    preset: Preset,
    observation: spinflip_sim::Settings,
    signal: SignalSettings,
    deep: DeepSettings,
    cubes: CubeSettings,
}

impl From<Preset> for ObserveSettings {
    fn from(preset: Preset) -> Self {
        let Settings { observation, signal, deep, cubes } = preset.settings();
        Self { layout: None, site: None, catalogues: vec![], lightcone: None, preset, observation, signal, deep, cubes }
    }
}

impl Default for ObserveSettings {
    fn default() -> Self {
        Preset::Quick.into()
    }
}

impl ObserveSettings {
    pub fn chain(&self) -> Settings {
        let Self { observation, signal, deep, cubes, .. } = self.clone();
        Settings { observation, signal, deep, cubes }
    }

    /// The preset, with those of these settings that a file names.
    fn over(&self, preset: Preset, named: &Table) -> Result<Self> {
        let table_of = |settings: &Self| Table::try_from(settings).map_err(Error::failed);
        let mut table = table_of(&preset.into())?;
        copy_named(&table_of(self)?, named, &mut table);
        Ok(Self { preset, ..table.try_into().map_err(Error::bad_input)? })
    }
}

fn copy_named(from: &Table, named: &Table, to: &mut Table) {
    for (key, value) in from {
        match (value, named.get(key), to.get_mut(key)) {
            (_, None, _) => {}
            (Value::Table(from), Some(Value::Table(named)), Some(Value::Table(to))) => copy_named(from, named, to),
            _ => drop(to.insert(key.clone(), value.clone())),
        }
    }
}

impl JobSettings for ObserveSettings {
    const JOB: &str = "observe";

    fn template() -> String {
        let volume = box_template("signal.box")
            .replace("side_mpc = 256.0\ncells = 128", "side_mpc = 742.0\ncells = 256")
            .replace("# depth_cells = 256", "depth_cells = 52");
        [
            include_str!("../../../assets/settings/array-and-sky.toml"),
            include_str!("../../../assets/settings/observe.toml"),
            &volume,
            "\n",
            &include_str!("../../../assets/settings/observation.toml").replace("steps = 8", "steps = 144"),
        ]
        .concat()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.layout.iter_mut().chain(&mut self.catalogues).chain(&mut self.lightcone).collect()
    }
}

/// The flags of `observe`.
#[derive(Args, Debug)]
pub struct ObserveArgs {
    /// The size: seconds, minutes, or the paper's whole observation [default: quick]
    #[arg(long, value_name = "demo|quick|paper", value_parser = choice::<Preset>)]
    preset: Option<Preset>,
    /// A 21cmFAST light-cone [default: simulate one]
    #[arg(long, value_name = "FILE.h5")]
    lightcone: Option<PathBuf>,
    /// Observe the catalogues as they are, with no cut and no scaling outside the inner field
    #[arg(long)]
    whole_sky: bool,
    /// Also write a cube of each kind of error, in budget/
    #[arg(long)]
    budget: bool,
    #[command(flatten)]
    observation: ObservationFlags,
    #[command(flatten)]
    pub(super) long: LongFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

impl ObserveArgs {
    /// The flags, laid over the settings file, laid over the preset.
    pub(super) fn config(&self) -> Result<Config<ObserveSettings>> {
        let mut config = self.common.load::<ObserveSettings>()?;
        let named = match &self.common.config {
            Some(path) => read_text(path)?.parse().map_err(|error| Error::bad_file(path, error))?,
            None => Table::new(),
        };
        let preset = self.preset.unwrap_or(config.settings.preset);
        if let Some(path) = &self.common.config
            && named.contains_key("preset")
            && preset != config.settings.preset
        {
            return Err(Error::bad_file(path, "it names another preset than --preset; remove one of the two"));
        }
        config.settings = config.settings.over(preset, &named)?;
        let ObserveSettings { layout, site, catalogues, lightcone, observation, cubes, .. } = &mut config.settings;
        set(lightcone, self.lightcone.clone());
        cubes.budget |= self.budget;
        self.observation.apply(layout, site, catalogues, observation);
        if self.whole_sky {
            if catalogues.is_empty() {
                return Err(Error::bad_input("--whole-sky needs a catalogue: give --sky FILE"));
            }
            observation.sky = observation.sky.uncut();
        }
        Ok(config)
    }
}
