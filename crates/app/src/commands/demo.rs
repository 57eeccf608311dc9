//! `spinflip demo`: both pipelines, on data that they draw themselves.

use serde::{Deserialize, Serialize};

use super::{global_fit, gpr, observe};
use crate::Result;
use crate::flags::Common;
use crate::run::execute;
use crate::settings::JobSettings;

/// The demonstration has a seed and nothing else to set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DemoSettings {}

impl JobSettings for DemoSettings {
    const JOB: &str = "demo";
    const DISPOSABLE: bool = true;

    fn template() -> String {
        String::new()
    }
}

/// Runs the demonstration.
pub fn run(common: &Common) -> Result<()> {
    execute(common, &common.load::<DemoSettings>()?, |run, report| {
        report.part("global", "The global signal", |part| global_fit::demo(run, part))?;
        let cubes = report.part("observe", "A simulated SKA-Low observation", |part| observe::demo(run, part))?;
        report.part("gpr", "Its power spectrum", |part| gpr::demo(run, &cubes, part))
    })
}
