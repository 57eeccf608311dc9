//! `spinflip gpr compare`: several models on one cube, in order of their evidence.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_formats::table::{Cell, TableWriter};
use spinflip_gpr::{Fit, Model, figures, rank};
use spinflip_samplers::Method;

use super::inputs::Inputs;
use super::results;
use super::settings::{Options, SharedArgs};
use crate::commands::cubes::for_each_band;
use crate::flags::set;
use crate::run::{Report, execute};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompareOptions {
    truth: Option<PathBuf>,
}

impl Options for CompareOptions {
    const JOB: &str = "gpr compare";
    const TEMPLATE: &str =
        "# A cube of the true signal, with which the spectra are compared.\n# truth = \"signal.h5\"\n";

    fn input(&mut self) -> Option<&mut PathBuf> {
        self.truth.as_mut()
    }

    fn default_models(nights: usize) -> Vec<&'static str> {
        Model::PAPER.into_iter().chain((nights > 1).then(|| Model::default_name(nights))).collect()
    }
}

/// The arguments of `gpr compare`.
#[derive(Args, Debug)]
pub struct CompareArgs {
    /// A cube of the true signal, with which the spectra are compared
    #[arg(long, value_name = "SIGNAL.h5")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: CompareArgs) -> Result<()> {
    let mut config = args.shared.resolve::<CompareOptions>()?;
    set(&mut config.settings.options.truth, args.truth);
    let settings = &config.settings;
    if settings.fit.sampler.method == Method::Mcmc {
        return Err(Error::bad_input("MCMC gives no evidence; compare models with --sampler nested or map"));
    }
    execute(&args.shared.common, &config, |run, report| {
        let inputs = Inputs::read(settings, report)?;
        let truth = inputs.read_truth(settings.options.truth.as_deref())?;
        for_each_band(&settings.selection, report, |band, report| {
            let observation = inputs.observe(band)?;
            let truth = truth.as_ref().map(|truth| truth.spectra(&observation)).transpose()?;
            let each = inputs.settings_of_each(&observation)?;
            results::describe(&observation, report);
            let mut fits = Vec::new();
            for (choice, settings) in inputs.models.iter().zip(&each) {
                fits.push((choice.label.as_str(), inputs.fit(&observation, choice, settings, run, report)?));
            }
            ranking(&fits, report)?;
            fits.iter().try_for_each(|(label, fit)| {
                report.unprinted_part(label, label, |part| results::record(&observation, fit, truth.as_ref(), part))
            })
        })
    })
}

fn ranking(fits: &[(&str, Fit)], report: &mut Report) -> Result<()> {
    let ranking = rank(fits.iter().filter_map(|(label, fit)| Some((*label, fit.posterior.evidence.as_ref()?))));
    let mut table = TableWriter::new(["model", "log_z", "log_z_err", "delta_log_z", "delta_log_z_err", "verdict"]);
    let mut rows = Vec::new();
    for place in &ranking {
        let numbers = [place.log_z, place.log_z_err, place.delta_log_z, place.delta_log_z_err].map(Cell::from);
        table.row([Cell::from(place.model.as_str())].into_iter().chain(numbers).chain([place.verdict.into()]));
        let is_good = fits.iter().any(|(label, fit)| *label == place.model && fit.goodness.passed);
        rows.push(vec![
            place.model.clone(),
            format!("{:.2} ± {:.2}", place.log_z, place.log_z_err),
            format!("{:.2} ± {:.2}", place.delta_log_z, place.delta_log_z_err),
            place.verdict.into(),
            if is_good { "good" } else { "poor" }.into(),
        ]);
    }
    report.show_table("Evidence", &["Model", "log Z", "Less the best", "Verdict", "Fit"], &rows);
    report.set("models", &ranking);
    report.csv("evidence", table)?;
    report.figures([("evidence", figures::comparison(&ranking), "Each model's evidence, relative to the best.")])
}
