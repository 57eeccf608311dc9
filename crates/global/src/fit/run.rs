//! A whole fit: which members to sample, and when to sample them again.

use std::collections::BTreeMap;

use spinflip_radio::spectra::{Spectra, Template};
use spinflip_samplers::{Method, Model, Prior, Samples, Side, Warning};

use super::member::Member;
use super::outcome::Fit;
use super::priors::{DEPTH, Reach, Scales, check_given};
use super::problem::Problem;
use super::round::{Round, Sampled};
use super::runner::{Runner, Watch};
use super::sky::Sky;
use super::{FitError, FitSettings, Foreground, Likelihood, Misfit, PriorSet, Verdict, linearisation};

/// The members of `auto` besides `standard`, which is as probable beforehand as all of these together.
const KERNELS: [Likelihood; 5] =
    [Likelihood::Se, Likelihood::Periodic, Likelihood::Modulated, Likelihood::Ripple, Likelihood::Smooth];
/// A systematic is told from the signal by its change over time, which takes this many times to see.
const FEWEST_TIMES: usize = 3;
/// The foreground is linearised anew while its error moves the signal by more standard deviations than this,
/// times the number of passes so far.
const LINEAR_ENOUGH: f64 = 0.3;
const MOST_LINEARISATIONS: usize = 3;

/// Fits the signal, the foreground and any systematic to `data`, on the current rayon pool.
///
/// The result depends on the data, the settings and the seed, and never on the number of threads.
pub fn fit(
    data: &Spectra,
    template: Option<&Template>,
    settings: &FitSettings,
    seed: u64,
    watch: Watch<'_>,
) -> Result<Fit, FitError> {
    let mut problem = Problem::new(data, template, settings)?;
    let plan = plan(settings, problem.data.grid().shape().0)?;
    check_given(
        &settings.priors,
        &plan.iter().map(|&(member, _)| member).collect::<Vec<_>>(),
        settings.signal,
        &problem,
    )?;
    let runner = Runner::new(settings, seed, watch);
    let (mut reach, mut warnings, mut pass) = (first_reach(settings, &problem), Vec::new(), 0);
    // The first linear form of several indices is seldom good enough, and one short run costs less than a round.
    if plan.len() > KERNELS.len() && matches!(problem.sky, Sky::Regions(_)) && problem.reference.len() > 1 {
        let optimum = linearisation::optimum(&runner.scout(&problem, reach)?);
        problem.linearise_at(optimum);
    }
    loop {
        pass += 1;
        let mut round = Round::run(&runner, &problem, &plan, reach, pass)?;
        while let Some((wider, reason)) = widen(&runner, &round, &plan, pass)? {
            warnings.push(reason.to_owned());
            (reach, round) = (wider.reach, wider);
        }
        let shift_sd = linearisation::shift_sd(round.best());
        if pass == MOST_LINEARISATIONS || shift_sd < LINEAR_ENOUGH * pass as f64 {
            return finish(&runner, round, shift_sd, data.freq_mhz(), warnings);
        }
        let optimum = linearisation::optimum(round.best());
        drop(round);
        problem.linearise_at(optimum);
    }
}

/// The log-likelihood with every parameter, the template's indices included, at its value in `values`.
///
/// Nothing is approximated. Only the coefficients of a polynomial foreground are marginalised.
pub fn ln_likelihood(
    data: &Spectra,
    template: Option<&Template>,
    settings: &FitSettings,
    values: &BTreeMap<String, f64>,
) -> Result<f64, FitError> {
    let likelihood = settings.likelihood;
    if likelihood == Likelihood::Auto {
        return Err(FitError::Setting { name: "likelihood", cause: "must name one likelihood, not `auto`".into() });
    }
    let priors = values.iter().map(|(name, &value)| (name.clone(), Prior::fixed(value))).collect();
    let settings = FitSettings { priors, ..settings.clone() };
    let problem = Problem::new(data, template, &settings)?;
    check_given(&settings.priors, &[likelihood], settings.signal, &problem)?;
    let parameters = Scales::new(&problem).parameters(likelihood, settings.signal, Reach::DATA, &settings.priors);
    let free_index =
        if let Sky::Regions(regions) = &problem.sky { regions.free().next().map(|(_, name, _)| name) } else { None };
    if let Some(name) = free_index
        .or(parameters.iter().find(|parameter| !parameter.prior.is_fixed()).map(|parameter| parameter.name.as_str()))
    {
        return Err(FitError::Setting { name: "values", cause: format!("has none for `{name}`") });
    }
    let theta: Vec<f64> = parameters.iter().map(|parameter| parameter.prior.quantile(0.5)).collect();
    let member = Member::new(&problem, likelihood, settings.signal, parameters).exact();
    Ok(member.ln_likelihood(&theta, &mut member.scratch()).unwrap_or(f64::NEG_INFINITY))
}

/// The likelihoods to sample, each with its probability before the data.
fn plan(settings: &FitSettings, times: usize) -> Result<Vec<(Likelihood, f64)>, FitError> {
    Ok(match settings.likelihood {
        Likelihood::Auto if times >= FEWEST_TIMES => [(Likelihood::Standard, 0.5)]
            .into_iter()
            .chain(KERNELS.map(|kernel| (kernel, 0.5 / KERNELS.len() as f64)))
            .collect(),
        Likelihood::Auto | Likelihood::Standard => vec![(Likelihood::Standard, 1.0)],
        kernel => {
            if !kernel.links_channels() {
                FitError::require(format!("the `{kernel}` likelihood"), "times", 2, times)?;
            }
            let compares = settings.bayes_factors && settings.sampler.method == Method::Nested;
            compares.then_some((Likelihood::Standard, 0.0)).into_iter().chain([(kernel, 1.0)]).collect()
        }
    })
}

fn first_reach(settings: &FitSettings, problem: &Problem) -> Reach {
    let is_papers_fit = settings.likelihood.is_papers() && problem.foreground == Foreground::Template;
    match settings.prior_set {
        PriorSet::Paper => Reach::Paper,
        PriorSet::Auto if is_papers_fit => Reach::PaperWhereSuited,
        PriorSet::Auto | PriorSet::Data => Reach::DATA,
    }
}

/// The round under wider default priors, if the data press on the present ones and are better for it,
/// and the reason to give.
fn widen<'a>(
    runner: &Runner<'_>,
    round: &Round<'a>,
    plan: &[(Likelihood, f64)],
    pass: usize,
) -> Result<Option<(Round<'a>, &'static str)>, FitError> {
    for (reach, reason) in round.wider_reaches(runner.settings) {
        let wider = Round::run(runner, round.best().member.problem, plan, reach, pass)?;
        // A signal with more room also takes up more of a systematic. A good fit rules that out, and so does a gain
        // that is still overwhelming after a kernel has had its share.
        let gain = wider.merit() - round.merit();
        let has_kernel = wider.best().member.likelihood != Likelihood::Standard;
        // The paper's priors are far narrower, so leaving them costs evidence even where they cut the posterior off.
        let enough = if round.reach == Reach::PaperWhereSuited { -5.0 } else { 5.0 };
        if (gain > 25.0 && has_kernel) || (gain > enough && !wider.best().goodness().is_poor) {
            return Ok(Some((wider, reason)));
        }
    }
    Ok(None)
}

/// Whether a kernel's amplitude is over three times the signal's depth.
fn swamps_signal(samples: &Samples) -> bool {
    let mean = |name: &str| samples.index_of(name).map(|column| samples.summary(column).mean);
    let amplitude = KERNELS.iter().find_map(|kernel| mean(kernel.parameter_names()[0]));
    amplitude.zip(mean(DEPTH)).is_some_and(|(amplitude, depth)| amplitude > 3.0 * depth.abs())
}

fn finish(
    runner: &Runner<'_>,
    round: Round<'_>,
    shift_sd: f64,
    freq_mhz: &[f64],
    mut warnings: Vec<String>,
) -> Result<Fit, FitError> {
    let (settings, best) = (runner.settings, round.best());
    warnings.extend(check_indices(best)?);
    if shift_sd > 1.0 {
        warnings.push(format!(
            "the foreground's parameters did not settle, and its linear form may be moving the signal by \
             {shift_sd:.1} standard deviations; another number of regions, or priors on their indices, would help"
        ));
    }
    if best.member.problem.is_evened_out() {
        warnings.push("flags and weights were evened out over the times, so that each time could have its own polynomial; errors and Bayes factors are approximate".into());
    }
    let verdict = Verdict {
        systematic: round.systematic(),
        signal: if settings.bayes_factors { round.signal(runner)? } else { None },
        goodness: best.goodness(),
        is_swamped: best.member.problem.foreground != Foreground::Template && swamps_signal(&best.posterior.samples),
    };
    if verdict.goodness.is_poor {
        let cell = best.member.problem.data.grid().describe_cell(verdict.goodness.largest_cell);
        let residual = if verdict.goodness.worst == Misfit::Outlier { "worst outlier" } else { "largest residual" };
        warnings.push(format!("the {residual} is at {cell}"));
    }
    // Members are weighed by nested sampling, so any other method can only resample the best of them.
    let resampled = (best.posterior.method != settings.sampler.method)
        .then(|| runner.sample(&best.member, &settings.sampler, "chosen"))
        .transpose()?;
    if resampled.is_some() {
        warnings.push(format!(
            "`{}` cannot average likelihoods, so it sampled only the most probable, `{}`",
            settings.sampler.method, best.member.likelihood
        ));
    }
    for (sampled, weight) in round.members.iter().zip(round.weights()) {
        let is_best = std::ptr::eq(sampled, best);
        let posterior = resampled.as_ref().filter(|_| is_best).unwrap_or(&sampled.posterior);
        let matters = |warning: &&Warning| match warning {
            Warning::Edge(edge) => {
                is_best
                    && (!matches!(round.reach, Reach::Data { .. })
                        || settings.priors.contains_key(&edge.parameter)
                        || limits_the_answer(&edge.parameter, edge.side, sampled))
            }
            _ => is_best || weight > 0.01,
        };
        warnings.extend(
            posterior
                .warnings
                .iter()
                .filter(matters)
                .map(|warning| format!("`{}`: {warning}", sampled.member.likelihood)),
        );
    }
    Ok(Fit::new(round, resampled, (verdict, shift_sd), freq_mhz, warnings, runner))
}

/// A kernel's scales rest on an edge whenever the systematic is steady or absent, which is no cause for concern.
/// One that is stronger or changes faster than the priors allow is.
fn limits_the_answer(name: &str, side: Side, sampled: &Sampled<'_>) -> bool {
    match sampled.member.likelihood.parameter_names().iter().position(|&own| own == name) {
        Some(0) => side == Side::Upper,
        Some(_) => name == "ell_min" && side == Side::Lower,
        None => name != DEPTH || side == Side::Upper,
    }
}

/// Indices are marginalised as if their priors had no edges, so the data must keep them clear of those given.
fn check_indices(best: &Sampled<'_>) -> Result<Vec<String>, FitError> {
    let (problem, samples) = (best.member.problem, &best.posterior.samples);
    let Sky::Regions(regions) = &problem.sky else { return Ok(Vec::new()) };
    let mut warnings = Vec::new();
    if regions.is_scaled {
        warnings
            .push("the data are brighter or fainter than the template, so a factor, `map_scale`, was fitted".into());
    }
    for ((_, name, prior), optimum) in regions.free().zip(&problem.reference) {
        let Some((prior, (low, high))) = prior.zip(prior.and_then(Prior::bounds)) else { continue };
        let found = samples.summary(samples.index_of(name).expect("each free index is drawn"));
        let inside = (found.mean - low).min(high - found.mean);
        if inside < -5.0 * found.sd && !(low..=high).contains(optimum) {
            let cause = format!("the data need {:.6} ± {:.1e}", found.mean, found.sd);
            return Err(FitError::Prior { name: name.into(), prior: prior.to_string(), cause });
        } else if inside < 2.0 * found.sd {
            warnings.push(format!(
                "`{name}` reaches an edge of its prior, {prior}, which was taken as a normal of that width"
            ));
        }
    }
    Ok(warnings)
}
