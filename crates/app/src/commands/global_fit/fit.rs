//! `spinflip global fit`: from a user's files to a fit.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use spinflip_formats::spectra::{read_spectra, read_with_template};
use spinflip_global::fit::{self, Fit, FitSettings, Likelihood, Regression, Watch};
use spinflip_global::signal::Signal;
use spinflip_global::sky::ModelSettings;
use spinflip_pspec::FreqRange;
use spinflip_radio::spectra::{Spectra, Template};

use super::flags::{self, ModelFlags};
use super::{fit_template, report};
use crate::commands::global_sky::{self, SkyFlags};
use crate::flags::{Common, FitFlags, set};
use crate::run::{self, CHECKPOINT_INTERVAL, Report, Run};
use crate::settings::JobSettings;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    data: Option<PathBuf>,
    template: Option<PathBuf>,
    freq_range: Option<FreqRange>,
    flag_mhz: Vec<FreqRange>,
    regress_mhz: Vec<f64>,
    truth: Option<Signal>,
    model: Option<ModelSettings>,
    fit: FitSettings,
}

impl JobSettings for Settings {
    const JOB: &str = "global fit";

    fn template() -> String {
        let commented = |line: &str| format!("# {line}\n");
        let model: String = global_sky::model_template().lines().map(commented).collect();
        let likelihood = "# auto, which averages these by their evidence: standard, se, periodic, modulated, ripple, smooth.\n\
                          likelihood = \"auto\"\n";
        format!("{}{model}\n{}", include_str!("../../../assets/settings/global-fit.toml"), fit_template(likelihood))
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        let model = self.model.iter_mut().flat_map(ModelSettings::files_mut);
        self.data.iter_mut().chain(&mut self.template).chain(model).collect()
    }
}

/// The flags of `spinflip global fit`.
#[derive(Debug, clap::Args)]
pub struct FitArgs {
    /// The spectra: a long or wide table, a .npy array, or EDGES' nightly text
    #[arg(value_name = "DATA")]
    data: Option<PathBuf>,
    /// The foreground's template; or give a sky and a beam to build one from, or neither for a polynomial
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// standard, se, periodic, modulated, ripple or smooth [default: auto, all of them averaged by their evidence]
    #[arg(long, value_name = "NAME")]
    likelihood: Option<Likelihood>,
    /// Fit only the channels in this range, in MHz
    #[arg(long, value_name = "LOW-HIGH")]
    freq_range: Option<FreqRange>,
    /// Leave out the channels in these ranges, such as those of interference
    #[arg(long, value_name = "LOW-HIGH,..", value_delimiter = ',')]
    flag_mhz: Option<Vec<FreqRange>>,
    /// The channels whose residuals are regressed over time [default: the one with the largest residuals]
    #[arg(long, value_name = "MHZ,..", value_delimiter = ',')]
    regress_mhz: Option<Vec<f64>>,
    /// The true signal of simulated data, for the RMSE and the figures: 0.155,80,15; four values if flattened; or none
    #[arg(long, value_name = "K,MHZ,MHZ", value_parser = flags::signal, allow_hyphen_values = true)]
    truth: Option<Signal>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    sky: SkyFlags,
    #[command(flatten)]
    sampling: FitFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: FitArgs) -> Result<()> {
    let mut config = args.common.load::<Settings>()?;
    let settings = &mut config.settings;
    // A flag replaces the settings file's source of the foreground, whichever that is.
    match (args.template, args.sky.any()) {
        (Some(path), false) => (settings.template, settings.model) = (Some(path), None),
        (path, true) => {
            if settings.model.is_none() && path.is_none() {
                args.sky.check_describes_an_antenna()?;
            }
            settings.template = path;
            args.sky.apply(settings.model.get_or_insert_default());
        }
        (None, false) => {}
    }
    set(&mut settings.data, args.data);
    set(&mut settings.freq_range, args.freq_range);
    set(&mut settings.flag_mhz, args.flag_mhz);
    set(&mut settings.regress_mhz, args.regress_mhz);
    set(&mut settings.truth, args.truth);
    set(&mut settings.fit.likelihood, args.likelihood);
    args.model.apply(&mut settings.fit);
    args.sampling.apply(&mut settings.fit.sampler, &mut settings.fit.priors);

    let settings = &config.settings;
    let path = settings.data.as_deref().ok_or_else(|| Error::bad_input("give the file of spectra to fit"))?;
    if settings.template.is_some() && settings.model.is_some() {
        return Err(Error::bad_input("give either a template, or a sky and a beam to build one from, but not both"));
    }
    settings
        .truth
        .iter()
        .try_for_each(Signal::validate)
        .map_err(|error| Error::bad_input(format!("truth: {error}")))?;
    run::execute(&args.common, &config, |run, report| {
        let (data, template) = read(path, settings, run)?;
        if let Some(ModelSettings { sky, beam, site, .. }) = &settings.model {
            report.say(format!(
                "The template is of the sky `{}` and the beam `{}`, at {site}.",
                sky.display(),
                beam.display()
            ));
        }
        let used = data.without_empty();
        for &freq_mhz in &settings.regress_mhz {
            Regression::nearest_channel(&used, freq_mhz).map_err(|error| Error::bad_file(path, error))?;
        }
        let fit = sample(&data, template.as_ref(), &settings.fit, run, report)
            .map_err(|error| if error.is_bad_input() { Error::bad_file(path, error) } else { error.into() })?;
        report::write(&fit, settings.truth.as_ref(), &settings.regress_mhz, report)
    })
}

/// The data in the chosen band, and their template if they have one.
fn read(path: &Path, settings: &Settings, run: Run<'_>) -> Result<(Spectra, Option<Template>)> {
    let (mut data, template) = match &settings.template {
        Some(template) => read_with_template(path, template).map(|(data, template)| (data, Some(template)))?,
        None => (read_spectra(path)?, None),
    };
    if let Some(range) = settings.freq_range {
        let ((times, count), freq_mhz) = (data.grid().shape(), data.freq_mhz());
        let channels: Vec<usize> = (0..count).filter(|&channel| range.contains(1e6 * freq_mhz[channel])).collect();
        let band = format!("{} to {} MHz", freq_mhz[0], freq_mhz[count - 1]);
        let outside = |_| Error::bad_file(path, format!("its band, {band}, has no unflagged channel in {range} MHz"));
        data = data.select(&Vec::from_iter(0..times), &channels).map_err(outside)?;
    }
    if !settings.flag_mhz.is_empty() {
        let ((times, count), freq_mhz) = (data.grid().shape(), data.freq_mhz());
        let is_kept = |&channel: &usize| !settings.flag_mhz.iter().any(|range| range.contains(1e6 * freq_mhz[channel]));
        let kept = data.select(&Vec::from_iter(0..times), &Vec::from_iter((0..count).filter(is_kept)));
        data = kept.map_err(|_| Error::bad_file(path, "--flag-mhz leaves none of its channels"))?;
    }
    let built = settings.model.as_ref().map(|model| global_sky::template(model, data.grid(), run)).transpose()?;
    Ok((data, template.or(built)))
}

/// Runs the fit with the run's progress and checkpoints, and records its time.
pub fn sample(
    data: &Spectra,
    template: Option<&Template>,
    settings: &FitSettings,
    run: Run<'_>,
    report: &mut Report,
) -> Result<Fit, fit::FitError> {
    let stores: &fit::Stores<'_> = &|name| Box::new(run.store(&format!("global-{name}")));
    let (watch, started) = (Watch::new(run.monitor).with_checkpoints(stores, CHECKPOINT_INTERVAL), Instant::now());
    let fit = fit::fit(data, template, settings, run.seed, watch)?;
    report.add_time("sampling", started.elapsed());
    Ok(fit)
}
