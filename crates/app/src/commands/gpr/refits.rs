//! `spinflip gpr inject` and `gpr null`: many refits of altered data.

use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use spinflip_formats::table::TableWriter;
use spinflip_gpr::ensemble::{
    Base, Ensemble, InjectionSettings, InjectionSummary, NullSettings, NullSummary, Recovered, Test,
};
use spinflip_gpr::{figures, fit};
use spinflip_samplers::Method;

use super::inputs::Inputs;
use super::results;
use super::settings::{Options, Settings, SharedArgs};
use crate::Result;
use crate::commands::cubes::for_each_band;
use crate::flags::{LongFlags, set};
use crate::run::{Report, Run, execute_shard};
use crate::settings::Config;
use crate::terminal::{self, significant};

impl Options for InjectionSettings {
    const JOB: &str = "gpr inject";
    const TEMPLATE: &str = "\
        # Each of up to 25 shapes is injected at each of these multiples of the noise power.\n\
        shapes = 25\n\
        amplitudes = [0.25, 0.5, 1.0, 2.0]\n\
        # The sampler of the refits: map, nested or mcmc.\n\
        refit = \"map\"\n";
}

impl Options for NullSettings {
    const JOB: &str = "gpr null";
    const TEMPLATE: &str = "\
        # The number of cubes with no signal, and the sampler of their fits: map, nested or mcmc.\n\
        count = 100\n\
        refit = \"map\"\n";
}

#[derive(Args, Debug)]
struct RefitArgs {
    /// The sampler of the refits; --sampler is that of the first fit [default: map]
    #[arg(long, value_name = "map|nested|mcmc")]
    refit: Option<Method>,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    long: LongFlags,
}

/// The arguments of `gpr inject`.
#[derive(Args, Debug)]
pub struct InjectArgs {
    /// The number of shapes of signal, up to 25 [default: 25]
    #[arg(long, value_name = "N")]
    shapes: Option<usize>,
    /// The multiples of the noise power at which each is injected [default: 0.25,0.5,1,2]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',')]
    amplitudes: Option<Vec<f64>>,
    #[command(flatten)]
    refits: RefitArgs,
}

/// The arguments of `gpr null`.
#[derive(Args, Debug)]
pub struct NullArgs {
    /// The number of cubes with no signal [default: 100]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    #[command(flatten)]
    refits: RefitArgs,
}

pub fn inject(args: InjectArgs) -> Result<()> {
    let mut config = args.refits.shared.resolve::<InjectionSettings>()?;
    let options = &mut config.settings.options;
    set(&mut options.shapes, args.shapes);
    set(&mut options.amplitudes, args.amplitudes);
    set(&mut options.refit, args.refits.refit);
    run(&args.refits, &config, injections)
}

pub fn null(args: NullArgs) -> Result<()> {
    let mut config = args.refits.shared.resolve::<NullSettings>()?;
    set(&mut config.settings.options.count, args.count);
    set(&mut config.settings.options.refit, args.refits.refit);
    run(&args.refits, &config, nulls)
}

/// Makes the test for each band and model, as one job.
fn run<T>(
    args: &RefitArgs,
    config: &Config<Settings<T>>,
    record: fn(&T::Summary, &mut Report) -> Result<()>,
) -> Result<()>
where
    T: Options + Test<Part: Serialize + DeserializeOwned>,
{
    let settings = &config.settings;
    settings.options.check()?;
    let mut reading = Report::unpublished();
    let (inputs, bands) = (Inputs::read(settings, &mut reading)?, settings.selection.bands());
    if args.long.dry_run {
        for &band in &bands {
            let observation = inputs.observe(band)?;
            let (models, count) = (inputs.settings_of_each(&observation)?.len(), settings.options.count());
            let (channels, cells) = observation.cube().grid().shape();
            terminal::print(&format!("{} refits of {channels} channels and {cells} cells", models * count))?;
        }
        return Ok(());
    }
    // Every shard makes the first fits itself, and the seed makes them the same in all.
    let plan = |run: Run<'_>| {
        let mut bases = Vec::new();
        for &band in &bands {
            let observation = Arc::new(inputs.observe(band)?);
            for (choice, settings) in inputs.models.iter().zip(inputs.settings_of_each(&observation)?) {
                let fit = fit(&observation, &choice.model, &settings, run.seed, run.monitor);
                bases.push(Base { observation: observation.clone(), fit: fit.map_err(|error| inputs.blame(error))? });
            }
        }
        Ok(Ensemble::new(settings.options.clone(), bases)?)
    };
    execute_shard(&args.shared.common, config, &args.long, plan, |job, summaries, report| {
        reading.warnings().iter().for_each(|warning| report.warn(warning));
        let mut tests = job.bases().iter().zip(&summaries).peekable();
        for_each_band(&settings.selection, report, |_, report| {
            tests.peek().inspect(|(base, _)| results::describe(&base.observation, report));
            inputs.models.iter().zip(&mut tests).try_for_each(|(choice, (base, summary))| {
                let one = |report: &mut Report| {
                    report.set("model", &choice.label);
                    base.fit.warnings.iter().for_each(|warning| report.warn(warning));
                    base.fit.posterior.warnings.iter().for_each(|warning| report.warn(warning));
                    report.set_converged(base.fit.posterior.converged);
                    record(summary, report)
                };
                if inputs.models.len() == 1 { one(report) } else { report.part(&choice.label, &choice.label, one) }
            })
        })
    })
}

fn injections(summary: &InjectionSummary, report: &mut Report) -> Result<()> {
    let InjectionSummary { k, uninjected, injections } = summary;
    count_fits(injections.iter().map(|one| &one.recovered), report);
    let statistics =
        Recovered::SPECTRA.map(|(_, of)| vec![("z_rms", summary.z_rms(of)), ("z_mean", summary.z_mean(of))]);
    by_bin("z_scores", "z-scores of the injected signals", k, &statistics, report)?;

    let own = ["injection", "slope", "curvature", "amplitude", "k", "injected_mk2"].map(String::from);
    let mut table = TableWriter::new(own.into_iter().chain(both(&["recovered_mk2", "sd_mk2", "z"])));
    for (index, one) in injections.iter().enumerate() {
        for (bin, &k) in k.iter().enumerate() {
            let own = [index as f64, one.signal.slope, one.signal.curvature, one.amplitude, k, one.delta2_mk2[bin]];
            table.row(own.into_iter().chain(Recovered::SPECTRA.into_iter().flat_map(|(_, of)| {
                let (with, without) = (of(&one.recovered), of(uninjected));
                [with.delta2_mk2[bin] - without.delta2_mk2[bin], with.sd_mk2[bin], one.z_scores(uninjected, of)[bin]]
            })));
        }
    }
    report.csv("injections", table)?;
    let caption = "The recovered less the injected power, over its error, and the rms of that.";
    report.figures([("injections", figures::injections(summary), caption)])
}

fn nulls(summary: &NullSummary, report: &mut Report) -> Result<()> {
    count_fits(summary.fits.iter(), report);
    let rate = summary.false_detection_rate();
    report.set("false_detection_rate", rate);
    if rate.is_nan() {
        report.warn("no refit is a good fit, so none could claim a detection and the rate of false ones is not tested");
    } else {
        let percent = 100.0 * rate;
        report.say(format!("A signal is detected in some bin in {percent:.1}% of the good fits; no cube holds one."));
    }
    let statistics = Recovered::SPECTRA.map(|(_, of)| {
        vec![
            ("z_rms", summary.mean_of_z(of, |z| z * z).into_iter().map(f64::sqrt).collect()),
            ("z_mean", summary.mean_of_z(of, |z| z)),
            ("above_2_sigma", summary.mean_of_z(of, |z| f64::from(z > 2.0))),
        ]
    });
    by_bin("z_scores", "Power over its error", &summary.k, &statistics, report)?;

    let own = ["cube", "k", "upper_limit_mk2", "detected"].map(String::from);
    let mut table = TableWriter::new(own.into_iter().chain(both(&["delta2_mk2", "sd_mk2"])));
    for (index, fit) in summary.fits.iter().enumerate() {
        for (bin, &k) in summary.k.iter().enumerate() {
            let spectra = Recovered::SPECTRA.map(|(_, of)| [of(fit).delta2_mk2[bin], of(fit).sd_mk2[bin]]).concat();
            table.row([index as f64, k, fit.upper_limit_mk2[bin], fit.detected[bin].into()].into_iter().chain(spectra));
        }
    }
    report.csv("nulls", table)?;
    report.figures([("nulls", figures::nulls(summary), "The power found where there is none, over its error.")])
}

fn count_fits<'a>(fits: impl Iterator<Item = &'a Recovered> + Clone, report: &mut Report) {
    let count = |test: fn(&Recovered) -> bool| fits.clone().filter(|fit| test(fit)).count();
    let (all, good, converged) = (count(|_| true), count(|fit| fit.good_fit), count(|fit| fit.converged));
    report.set("refits", json!({ "count": all, "good": good, "converged": converged }));
    report.say(format!("{all} refits, of which {good} are good fits."));
    if converged < all {
        report.warn(format!("the sampler did not converge in {} of {all} refits; try --refit nested", all - converged));
    }
}

/// Each of `names` for each of the two spectra.
fn both(names: &[&str]) -> Vec<String> {
    Recovered::SPECTRA
        .iter()
        .flat_map(|(spectrum, _)| names.iter().map(move |name| format!("{spectrum}_{name}")))
        .collect()
}

/// Records named statistics of each of the two spectra, as JSON, as `NAME.csv` and as a table.
fn by_bin(
    name: &str,
    caption: &str,
    k: &[f64],
    of_spectra: &[Vec<(&str, Vec<f64>)>; 2],
    report: &mut Report,
) -> Result<()> {
    for ((spectrum, _), statistics) in Recovered::SPECTRA.iter().zip(of_spectra) {
        let mut result = json!({ "k": k });
        statistics.iter().for_each(|(name, values)| result[name] = json!(values));
        report.set(spectrum, result);
    }
    let names = both(&of_spectra[0].iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let values = of_spectra.iter().flatten().map(|(_, values)| &values[..]);
    let columns: Vec<(&str, &[f64])> =
        [("k", k)].into_iter().chain(names.iter().map(String::as_str).zip(values)).collect();
    let row = |bin: usize| {
        [significant(k[bin], 3)]
            .into_iter()
            .chain(columns[1..].iter().map(|(_, values)| format!("{:.2}", values[bin])))
            .collect()
    };
    let header: Vec<String> = columns.iter().map(|(name, _)| name.replace("spectrum_", "").replace('_', " ")).collect();
    let header: Vec<&str> = header.iter().map(String::as_str).collect();
    report.show_table(caption, &header, &(0..k.len()).map(row).collect::<Vec<_>>());
    report.csv(name, TableWriter::from_columns(&columns))
}
