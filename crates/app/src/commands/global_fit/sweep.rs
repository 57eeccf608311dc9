//! `spinflip global sweep`: many simulated systematics, as a table and heat maps.

use std::path::PathBuf;

use spinflip_formats::table::{Cell, TableWriter};
use spinflip_global::fit::{BayesFactor, Likelihood, PriorSet};
use spinflip_global::sky::Shape;
use spinflip_global::sweep::{CaseSet, SetSummary, Sweep, SweepError, SweepResults, SweepRow, SweepSettings};

use super::fit_template;
use crate::commands::global_sky::{self, NightFlags};
use crate::flags::{Common, FitFlags, LongFlags, set};
use crate::run::{self, Report, Run};
use crate::settings::JobSettings;
use crate::terminal::{self, significant};
use crate::{Error, Result};

impl JobSettings for SweepSettings {
    const JOB: &str = "global sweep";

    fn template() -> String {
        let own = include_str!("../../../assets/settings/global-sweep.toml");
        let likelihood = "# A sweep takes its likelihoods from `likelihoods`, above.\nlikelihood = \"auto\"\n";
        format!("{own}\n{}\n{}", global_sky::simulation_template(Some("simulation")), fit_template(likelihood))
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.simulation.model.files_mut()
    }
}

impl From<SweepError> for Error {
    fn from(error: SweepError) -> Self {
        if error.is_bad_input() { Self::bad_input(error) } else { Self::failed(error) }
    }
}

/// The flags of `spinflip global sweep`.
#[derive(Debug, clap::Args)]
pub struct SweepArgs {
    /// The paper's main, large and no-signal [default]; two-ripples, drifting-phase, bump, other-profiles, clean, empty
    #[arg(long, alias = "set", value_name = "NAME,..", value_delimiter = ',')]
    sets: Option<Vec<CaseSet>>,
    /// The likelihoods that each case is fitted with [default: standard,se]
    #[arg(long, alias = "likelihood", value_name = "NAME,..", value_delimiter = ',')]
    likelihoods: Option<Vec<Likelihood>>,
    /// Ripple amplitudes, in place of each grid's own
    #[arg(long, value_name = "KELVIN,..", value_delimiter = ',', allow_hyphen_values = true)]
    amplitudes_k: Option<Vec<f64>>,
    /// Ripple periods, in place of each grid's own
    #[arg(long, value_name = "MHZ,..", value_delimiter = ',')]
    periods_mhz: Option<Vec<f64>>,
    /// Ripple phases [default: 0, π/2, π and 3π/2]
    #[arg(long, value_name = "RADIANS,..", value_delimiter = ',', allow_hyphen_values = true)]
    phases_rad: Option<Vec<f64>>,
    /// The number of draws of the noise for each case [default: 1]
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// paper, or data for ranges that follow the data [default: the paper's for standard and se on its night]
    #[arg(long, value_name = "NAME")]
    prior_set: Option<PriorSet>,
    #[command(flatten)]
    night: NightFlags,
    #[command(flatten)]
    sampling: FitFlags,
    #[command(flatten)]
    long: LongFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: SweepArgs) -> Result<()> {
    let mut config = args.common.load::<SweepSettings>()?;
    let settings = &mut config.settings;
    set(&mut settings.sets, args.sets);
    set(&mut settings.likelihoods, args.likelihoods);
    set(&mut settings.amplitudes_k, args.amplitudes_k);
    set(&mut settings.periods_mhz, args.periods_mhz);
    set(&mut settings.phases_rad, args.phases_rad);
    set(&mut settings.repeats, args.repeats);
    set(&mut settings.fit.prior_set, args.prior_set);
    args.night.apply(&mut settings.simulation)?;
    args.sampling.apply(&mut settings.fit.sampler, &mut settings.fit.priors);

    let settings = &config.settings;
    let fits = settings.fit_count()?;
    if args.long.dry_run {
        let cases = settings.sets.iter().map(|&set| format!("{} in `{set}`", settings.cases(set).len()));
        let likelihoods = settings.likelihoods.iter().map(Likelihood::to_string);
        let (cases, likelihoods) = (cases.collect::<Vec<_>>().join(", "), likelihoods.collect::<Vec<_>>().join(", "));
        let repeats = settings.repeats;
        return terminal::print(&format!(
            "{fits} fits.\nCases: {cases}.\nLikelihoods: {likelihoods}.\nDraws of the noise for each case: {repeats}."
        ));
    }
    let plan =
        |run: Run<'_>| Ok(Sweep::new(settings.clone(), global_sky::observation(&settings.simulation, run)?, run.seed)?);
    run::execute_shard(&args.common, &config, &args.long, plan, |_, results, report| conclude(&results, report))
}

fn conclude(results: &SweepResults, report: &mut Report) -> Result<()> {
    let (summaries, unconverged) = (results.summaries(), results.rows.iter().filter(|row| !row.converged).count());
    report.set("fits", results.rows.len());
    report.set("likelihood_calls", results.rows.iter().map(|row| row.calls).sum::<u64>());
    report.set_converged(unconverged == 0);
    if unconverged > 0 {
        report.warn(format!("{unconverged} fits did not converge; see the column `converged` of sweep.csv"));
    }
    report.set("summaries", &summaries);
    let header = ["Set", "Likelihood", "Fits", "RMSE (mK)", "Covered", "Systematics", "Signals", "Poor fits"];
    report.show_table("Summary", &header, &summaries.iter().map(summary_row).collect::<Vec<_>>());
    report.say("Covered: the share of 95% intervals that hold the truth, for the worst signal parameter.");
    report.csv("sweep", table(results))?;

    let mut figures = Vec::new();
    for &set in &results.settings.sets {
        let mut add = |name: &str, figure: Option<_>, caption: &str| {
            figures.extend(figure.map(|figure| (format!("{set}-{name}"), figure, format!("Set `{set}`: {caption}."))));
        };
        add("rmse", results.rmse_figure(set), "the signal's RMSE");
        add("bayes-factor", results.bayes_factor_figure(set), "the log Bayes factor against noise alone");
        for name in results.settings.fit.signal.parameter_names() {
            add(name, results.error_figure(set, name), &format!("the error of {name}, in standard deviations"));
        }
    }
    report.figures(figures)
}

fn summary_row(summary: &SetSummary) -> Vec<String> {
    let count = |count: Option<usize>| count.map_or("-".into(), |count| count.to_string());
    let coverage = summary.coverage.values().copied().reduce(f64::min);
    vec![
        summary.set.to_string(),
        summary.likelihood.to_string(),
        summary.fits.to_string(),
        significant(1e3 * summary.mean_rmse_k, 3),
        coverage.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share)),
        count(summary.systematics_found),
        count(summary.signals_claimed),
        summary.poor_fits.to_string(),
    ]
}

/// One row for each fit. What a fit lacks is left empty.
fn table(results: &SweepResults) -> TableWriter {
    let cells = |row: &SweepRow| {
        let number = |value: Option<f64>| Cell::from(value.unwrap_or(f64::NAN));
        let log_k = |factor: Option<BayesFactor>| number(factor.map(|factor| factor.log_k));
        let ripple = row.systematic.filter(|systematic| systematic.shape == Shape::Ripple);
        let fixed: [(&str, Cell); 17] = [
            ("set", row.set.to_string().into()),
            ("case", row.case.into()),
            ("repeat", row.repeat.into()),
            ("amplitude_k", number(row.systematic.map(|systematic| systematic.amplitude_k))),
            ("period_mhz", number(ripple.map(|ripple| ripple.period_mhz))),
            ("phase_rad", number(ripple.map(|ripple| ripple.phase_rad))),
            ("likelihood", row.likelihood.to_string().into()),
            ("best_likelihood", row.best.to_string().into()),
            ("rmse_k", row.rmse_k.into()),
            ("sigma0_k", row.noise_k.into()),
            ("log_z", number(row.evidence.map(|evidence| evidence.log_z))),
            ("log_z_err", number(row.evidence.map(|evidence| evidence.error))),
            ("log_k_systematic", log_k(row.verdict.systematic)),
            ("log_k_signal", log_k(row.verdict.signal)),
            ("goodness_p", row.verdict.goodness.p_value.into()),
            ("likelihood_calls", (row.calls as f64).into()),
            ("converged", row.converged.to_string().into()),
        ];
        let mut cells: Vec<(String, Cell)> = fixed.into_iter().map(|(name, cell)| (name.into(), cell)).collect();
        for each in &row.recoveries {
            let [low, high] = each.interval.map(Some);
            let values =
                [("true", each.truth), ("mean", Some(each.mean)), ("sd", Some(each.sd)), ("q025", low), ("q975", high)];
            cells.extend(values.map(|(suffix, value)| (format!("{}_{suffix}", each.name), number(value))));
        }
        cells
    };
    let mut table = TableWriter::new(cells(&results.rows[0]).into_iter().map(|(name, _)| name));
    results.rows.iter().for_each(|row| table.row(cells(row).into_iter().map(|(_, cell)| cell)));
    table
}
