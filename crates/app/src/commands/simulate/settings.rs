//! The flags and the settings of `simulate`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use spinflip_formats::visibility::Format;
use spinflip_radio::coords::Site;
use spinflip_sim::Settings;

use super::ObservationFlags;
use crate::flags::{Common, set};
use crate::settings::{Config, JobSettings};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum OutputFormat {
    #[default]
    Uvh5,
    Uvfits,
    Ms,
}

impl TryFrom<OutputFormat> for Format {
    type Error = Error;

    fn try_from(format: OutputFormat) -> Result<Self> {
        match format {
            OutputFormat::Uvh5 => Ok(Self::Uvh5),
            OutputFormat::Uvfits => Ok(Self::Uvfits),
            #[cfg(feature = "ms")]
            OutputFormat::Ms => Ok(Self::Ms),
            #[cfg(not(feature = "ms"))]
            OutputFormat::Ms => Err(Error::bad_input(
                "this build cannot write Measurement Sets; install spinflip with `--features ms`, or choose uvh5 or uvfits",
            )),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SimulateSettings {
    pub layout: Option<PathBuf>,
    pub site: Option<Site>,
    pub catalogues: Vec<PathBuf>,
    pub cut_sky: bool,
    pub output_format: OutputFormat,
    pub observation: Settings,
}

impl JobSettings for SimulateSettings {
    const JOB: &str = "simulate";
    const RESUMABLE: bool = false;

    fn template() -> String {
        [
            include_str!("../../../assets/settings/array-and-sky.toml"),
            "# Whether catalogues are cut into the inner and outer sky of [observation.sky], as the drawn sky is.\n",
            "cut_sky = false\n",
            "# uvh5, uvfits or ms.\noutput_format = \"uvh5\"\n\n",
            include_str!("../../../assets/settings/observation.toml"),
        ]
        .concat()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.layout.iter_mut().chain(&mut self.catalogues).collect()
    }
}

/// The flags of `simulate`.
#[derive(Args, Debug)]
pub struct SimulateArgs {
    /// The format of the visibilities [default: uvh5]
    #[arg(long, ignore_case = true)]
    format: Option<OutputFormat>,
    /// Cut the catalogues as in the paper: beyond 4° keep only sources above 5 Jy, scaled by 0.001
    #[arg(long)]
    cut_sky: bool,
    /// Say the size, memory and time, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    observation: ObservationFlags,
    #[command(flatten)]
    pub(super) common: Common,
}

impl SimulateArgs {
    /// The flags, laid over the settings file.
    pub(super) fn config(&self) -> Result<Config<SimulateSettings>> {
        let mut config = self.common.load::<SimulateSettings>()?;
        let SimulateSettings { layout, site, catalogues, cut_sky, output_format, observation } = &mut config.settings;
        set(output_format, self.format);
        *cut_sky |= self.cut_sky;
        self.observation.apply(layout, site, catalogues, observation);
        if self.cut_sky && catalogues.is_empty() {
            return Err(Error::bad_input("--cut-sky needs a catalogue: give --sky FILE"));
        }
        Ok(config)
    }
}
