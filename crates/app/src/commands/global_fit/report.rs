//! A fit's numbers, files and figures.

use serde_json::{Map, Value, json};
use spinflip_formats::spectra::write_spectra;
use spinflip_formats::table::TableWriter;
use spinflip_global::fit::{Fit, Foreground, MemberFit, Regression, SignalBand};
use spinflip_global::signal::Signal;
use spinflip_plot::Figure;
use spinflip_samplers::Samples;

use crate::Result;
use crate::run::{Report, corner_plot};
use crate::terminal::{significant, with_error};

/// The number of equal-weight draws in `samples.csv`.
const DRAWS: usize = 1000;
/// Less probable likelihoods get no chains.
const LEAST_WEIGHT: f64 = 0.01;

/// Reports `fit`, with regressions in the channels at `regress_mhz`, or else in the worst channel.
pub fn write(fit: &Fit, truth: Option<&Signal>, regress_mhz: &[f64], report: &mut Report) -> Result<()> {
    conclusions(fit, truth, report);
    report.evidence(fit.evidence, fit.calls, fit.converged);
    report.set("sampler", Report::diagnostics(&fit.best().posterior));
    fit.warnings.iter().for_each(|warning| report.warn(warning));
    likelihoods(fit, truth, report);
    report.parameters(&fit.samples)?;
    report.set("signal", &fit.signal);
    tables(fit, report)?;

    let worst = [fit.worst_channel_mhz()];
    let channels = if regress_mhz.is_empty() { &worst[..] } else { regress_mhz };
    let regressions = channels.iter().map(|&freq_mhz| fit.regression(freq_mhz)).collect::<Result<Vec<_>, _>>()?;
    let regressions: Vec<Regression> = regressions.into_iter().flatten().collect();
    if !regressions.is_empty() {
        report.csv("regression", regression_table(&regressions))?;
    } else if !regress_mhz.is_empty() {
        report.warn("there is no regression, which needs several times and a likelihood with a kernel");
    }
    report.set("regression", &regressions);
    figures(fit, truth, &regressions, report)
}

fn conclusions(fit: &Fit, truth: Option<&Signal>, report: &mut Report) {
    let (model, verdict, (times, channels)) = (fit.model, fit.verdict, fit.residuals.grid().shape());
    let foreground = match (model.foreground, model.foreground_parameters) {
        (Foreground::Template, 1) => "a template with one free spectral index".into(),
        (Foreground::Template, count) => format!("a template with {count} free spectral indices"),
        (family, terms) => format!("{family} of {terms} terms{}", if model.per_time { " at each time" } else { "" }),
    };
    let noise = match model.receiver_k {
        Some(receiver_k) => format!("the radiometer equation, with a receiver of {receiver_k} K"),
        None if fit.residuals.is_uniform() => "constant".into(),
        None => "as the weights say".into(),
    };
    let spectra = if times == 1 { "One spectrum".into() } else { format!("{times} spectra") };
    report.say(format!("{spectra} of {channels} channels. Foreground: {foreground}. Noise: {noise}."));
    report.set("model", model);

    let sentences = verdict.sentences();
    report.set(
        "verdict",
        json!({
            "systematic": verdict.systematic.map(|_| verdict.finds_systematic()),
            "signal": verdict.signal.map(|_| verdict.finds_signal()),
            "poor_fit": verdict.goodness.is_poor,
            "text": sentences.join(" "),
        }),
    );
    report.set("bayes_factors", json!({ "systematic": verdict.systematic, "signal": verdict.signal }));
    report.set("goodness_of_fit", verdict.goodness);
    if verdict.goodness.is_poor {
        report.warn(
            "the model is a poor fit to the data, so the signal and its errors may be wrong; --flag-mhz leaves out \
             channels that hold interference",
        );
    }
    sentences.into_iter().for_each(|sentence| report.say(sentence));
    if let Some(rmse_k) = truth.map(|truth| fit.rmse_k(truth)) {
        report.set("rmse_k", rmse_k);
        report.say(format!("The signal's RMSE is {} mK.", significant(1e3 * rmse_k, 3)));
    }
}

/// Each likelihood's evidence, and what it would have said alone.
fn likelihoods(fit: &Fit, truth: Option<&Signal>, report: &mut Report) {
    let names = fit.model.signal.parameter_names();
    let (mut result, mut rows) = (Map::new(), Vec::new());
    for member in &fit.members {
        let MemberFit { likelihood, weight, evidence, posterior } = member;
        let rmse_k = truth.map(|truth| fit.member_rmse_k(member, truth));
        let parameters: Map<String, Value> =
            posterior.samples.summaries().map(|(name, summary)| (name.into(), json!(summary))).collect();
        let entry = json!({
            "weight": weight,
            "log_z": evidence.map(|evidence| evidence.log_z),
            "log_z_err": evidence.map(|evidence| evidence.error),
            "likelihood_calls": posterior.calls,
            "converged": posterior.converged,
            "rmse_k": rmse_k,
            "parameters": parameters,
        });
        result.insert(likelihood.to_string(), entry);

        let log_z = evidence.map_or("-".into(), |evidence| format!("{:.2} ± {:.2}", evidence.log_z, evidence.error));
        let signal = posterior.samples.summaries().take(names.len()).map(|(_, each)| with_error(each.mean, each.sd));
        let first = [likelihood.to_string(), log_z, format!("{weight:.3}")];
        rows.push(first.into_iter().chain(signal).chain(rmse_k.map(|rmse_k| significant(1e3 * rmse_k, 3))).collect());
    }
    report.set("best_likelihood", fit.best().likelihood);
    report.set("likelihoods", result);
    if rows.len() > 1 {
        let header = [&["Likelihood", "log Z", "Weight"], names, truth.map(|_| "RMSE (mK)").as_slice()].concat();
        report.show_table("Each likelihood alone", &header, &rows);
    }
}

fn tables(fit: &Fit, report: &Report) -> Result<()> {
    let SignalBand { freq_mhz, mean_k, sd_k, q025_k, q16_k, q84_k, q975_k } = &fit.signal;
    let columns: [(&str, &[f64]); 7] = [
        ("freq_mhz", freq_mhz),
        ("mean_k", mean_k),
        ("sd_k", sd_k),
        ("q025_k", q025_k),
        ("q16_k", q16_k),
        ("q84_k", q84_k),
        ("q975_k", q975_k),
    ];
    report.csv("signal", TableWriter::from_columns(&columns))?;
    write_spectra(&report.path("residuals.csv")?, &fit.residuals)?;
    report.csv("samples", draws_table(&fit.samples))?;
    for member in &fit.members {
        if std::ptr::eq(member, fit.best()) {
            report.chains("chain", &member.posterior)?;
        } else if member.weight >= LEAST_WEIGHT {
            report.chains(&member.likelihood.to_string(), &member.posterior)?;
        }
    }
    Ok(())
}

fn draws_table(samples: &Samples) -> TableWriter {
    let (draws, mut table) = (samples.resample(DRAWS, 0), TableWriter::new(samples.names().iter().cloned()));
    (0..draws.len()).for_each(|draw| table.row(draws.row(draw).iter().copied()));
    table
}

fn regression_table(regressions: &[Regression]) -> TableWriter {
    let mut table = TableWriter::new(["freq_mhz", "time_min", "mean_k", "sd_k"]);
    for Regression { freq_mhz, time_min, mean_k, sd_k, .. } in regressions {
        (0..time_min.len()).for_each(|time| table.row([*freq_mhz, time_min[time], mean_k[time], sd_k[time]]));
    }
    table
}

fn figures(fit: &Fit, truth: Option<&Signal>, regressions: &[Regression], report: &mut Report) -> Result<()> {
    let true_value = |name: &str| {
        let truth = truth?;
        truth
            .shape()
            .parameter_names()
            .iter()
            .zip(truth.values())
            .find_map(|(&own, value)| (own == name).then_some(value))
    };
    let mut figures = vec![
        ("signal", fit.signal_figure(truth), "The signal's posterior, over the time average of the data."),
        (
            "residuals",
            fit.residuals_figure(),
            "The data less the mean foreground and signal. Any systematic is still in.",
        ),
    ];
    if !regressions.is_empty() {
        let figure = Figure::grid(regressions.len().min(2), regressions.iter().map(Regression::panel));
        figures.push(("regression", figure, "The residuals over time, and their Gaussian-process regression."));
    }
    if fit.samples.len() > 1 {
        figures.push(("corner", corner_plot(&fit.samples, true_value), "The posterior of the first parameters."));
    }
    report.figures(figures)
}
