//! The global signal's half of `spinflip demo`.

use spinflip_formats::spectra::{write_spectra, write_template};
use spinflip_global::fit::FitSettings;
use spinflip_global::sky::{ModelFiles, SimulationSettings, Systematic};

use super::{fit, report};
use crate::Result;
use crate::run::{Report, Run};

/// Simulates a night with a ripple whose troughs are as deep and wide as the signal, and fits it.
pub fn demo(run: Run<'_>, report: &mut Report) -> Result<()> {
    let settings = SimulationSettings { systematics: vec![Systematic::ripple(0.31, 37.5, 0.0)], ..Default::default() };
    let night = settings.simulate(ModelFiles::default(), run.seed, run.monitor)?;
    let template = night.observation.template();
    write_spectra(&report.path("data.csv")?, &night.data)?;
    write_template(&report.path("template.csv")?, template)?;
    report.say("A simulated night: a signal of 0.155 K at 80 MHz with σ = 15 MHz, under the Galaxy and a ripple.");
    let fit = fit::sample(&night.data, Some(template), &FitSettings::default(), run, report)?;
    report::write(&fit, Some(&night.signal), &[], report)?;
    report.say("To repeat this, run in the folder `global`: spinflip global fit data.csv --template template.csv");
    Ok(())
}
