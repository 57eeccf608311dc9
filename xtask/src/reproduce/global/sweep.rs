//! The figures and claims about the sweeps of section 3.2.

use std::f64::consts::FRAC_PI_2;

use anyhow::{Context, Result};
use spinflip_global::fit::Likelihood::{Se, Standard};
use spinflip_global::sky::{Noise, Systematic};
use spinflip_global::sweep::CaseSet::{self, Large, Main, NoSignal};
use spinflip_global::sweep::{SweepResults, SweepRow, SweepSettings};
use spinflip_plot::Figure;

use super::nights::parameter;
use super::stages::{self, night_fits};
use crate::reproduce::claim::Stated::{About, Above, Below};
use crate::reproduce::claim::{Claim, Estimate, MANY, MOST};
use crate::reproduce::{Made, Options};

/// Twice the signal's width, which parts the paper's short periods from its long ones.
const SHORT_MHZ: f64 = 30.0;
/// Parts the weaker half of the ripples from the stronger.
const MIDDLE_AMPLITUDE_K: f64 = 0.17;
const DEPTH: usize = 0;
const CENTRE: usize = 1;
const WIDTH: usize = 2;

const LEAST_IS_NOISY: &str = "The ln K of the faintest, longest ripples scatters by about 13 between draws of the noise. \
    Our error is only the sampler's.";
const NO_WORSE_PHASE: &str = "No phase stands out here. The cause is not known; the paper gives neither its band nor \
    its channels, and we lack its beam.";

/// One ripple's fits under the two likelihoods.
#[derive(Clone, Copy)]
struct Pair<'a> {
    se: &'a SweepRow,
    standard: &'a SweepRow,
}

impl Pair<'_> {
    fn is_short(&self) -> bool {
        self.se.systematic.is_some_and(|ripple| ripple.period_mhz < SHORT_MHZ)
    }

    fn is_quarter_phase(&self) -> bool {
        self.se.systematic.is_some_and(|ripple| ripple.phase_rad == FRAC_PI_2)
    }

    fn amplitude_k(&self) -> f64 {
        self.se.systematic.map_or(f64::NAN, |ripple| ripple.amplitude_k)
    }

    /// By how much the Gaussian process lowers the RMSE, in per cent.
    fn gain(self) -> f64 {
        100.0 * (1.0 - self.se.rmse_k / self.standard.rmse_k)
    }

    fn log_k(self) -> Estimate {
        let factor = self.se.verdict.systematic;
        factor.map_or(Estimate::exact(f64::NAN), |factor| Estimate::new(factor.log_k, factor.log_k_err))
    }
}

fn error_sd(row: &SweepRow, parameter: usize) -> f64 {
    row.recoveries[parameter].error_sd().map_or(f64::NAN, f64::abs)
}

fn run(options: &Options, set: CaseSet) -> Result<SweepResults> {
    let mut settings = SweepSettings { sets: vec![set], likelihoods: vec![Se, Standard], ..Default::default() };
    settings.fit.bayes_factors = false;
    stages::sweep(options, &set.to_string(), settings)
}

fn pairs(results: &SweepResults) -> impl Iterator<Item = Pair<'_>> {
    results.rows.chunks(2).map(|rows| Pair { se: &rows[0], standard: &rows[1] })
}

pub fn made(figure: Option<Figure>, claims: impl Into<Vec<Claim>>) -> Result<Made> {
    Made::figure(figure.context("the sweep lacks the figure's values")?, claims)
}

pub fn rmse(options: &Options) -> Result<Made> {
    let results = run(options, Main)?;
    let (all, long) = (|| pairs(&results), || pairs(&results).filter(|pair| !pair.is_short()));
    let claims = [
        Claim::new("The GP's mean gain in RMSE (%)", About(5.0), Estimate::mean(all().map(Pair::gain))),
        Claim::new("Ripples in which it gains (%)", MOST, Estimate::percent(all().map(|pair| pair.gain() > 0.0))),
        Claim::new("Long periods: its mean gain (%)", Above(0.0), Estimate::mean(long().map(Pair::gain))),
    ];
    made(results.rmse_figure(Main), claims)
}

pub fn bayes_factor(options: &Options) -> Result<Made> {
    let results = run(options, Main)?;
    let factors = || pairs(&results).map(Pair::log_k);
    let least = factors().min_by(|a, b| a.value.total_cmp(&b.value)).context("the sweep is empty")?;
    let claims = [
        Claim::new("Ripples with ln K ≥ 20 (%)", MOST, Estimate::percent(factors().map(|log_k| log_k.value >= 20.0))),
        Claim::new("The least ln K (odds of 120 to 1)", About(4.8), least).because(LEAST_IS_NOISY),
    ];
    made(results.bayes_factor_figure(Main), claims)
}

/// The figure of one parameter, with the claims that the paper makes of all three, and `more`.
fn errors(results: &SweepResults, parameter: usize, more: impl IntoIterator<Item = Claim>) -> Result<Made> {
    let of = |is_short: bool| pairs(results).filter(move |pair| pair.is_short() == is_short);
    let error = |row| error_sd(row, parameter);
    let bias = |row: &SweepRow| error_sd(row, parameter) * row.recoveries[parameter].sd;
    let bias_ratio = Estimate::mean(of(true).map(|pair| bias(pair.se)))
        .over(Estimate::mean(of(true).map(|pair| bias(pair.standard))));
    let claims = [
        Claim::new(
            "Short periods: the GP is within 2σ (%)",
            MOST,
            Estimate::percent(of(true).map(|pair| error(pair.se) < 2.0)),
        ),
        Claim::new("Short periods: its bias over the standard fit's", Below(1.0), bias_ratio),
    ];
    let figure = results.error_figure(Main, &results.rows[0].recoveries[parameter].name);
    made(figure, claims.into_iter().chain(more).collect::<Vec<_>>())
}

pub fn centre(options: &Options) -> Result<Made> {
    let results = run(options, Main)?;
    let mean_error = |is_quarter: bool| {
        let short = pairs(&results).filter(|pair| pair.is_short() && pair.is_quarter_phase() == is_quarter);
        Estimate::mean(short.map(|pair| error_sd(pair.se, CENTRE)))
    };
    let ratio = mean_error(true).over(mean_error(false));
    errors(
        &results,
        CENTRE,
        [Claim::new("Short periods: its error at φ = π/2 over that at other phases", Above(1.0), ratio)
            .because(NO_WORSE_PHASE)],
    )
}

pub fn depth(options: &Options) -> Result<Made> {
    let results = run(options, Main)?;
    let mean_error = |is_strong: bool| {
        let short =
            pairs(&results).filter(|pair| pair.is_short() && (pair.amplitude_k() > MIDDLE_AMPLITUDE_K) == is_strong);
        Estimate::mean(short.map(|pair| pair.se.worst_error_sd()))
    };
    let change = mean_error(true).minus(mean_error(false));
    let text = "Short periods: amplitude moves its worst error only slightly, between the weak and strong halves (σ)";
    errors(&results, DEPTH, [Claim::new(text, Below(0.5), Estimate::new(change.value.abs(), change.sd))])
}

pub fn width(options: &Options) -> Result<Made> {
    let results = run(options, Main)?;
    let missed = pairs(&results).filter(|pair| !pair.is_short()).map(|pair| pair.se.worst_error_sd() > 2.0);
    let rescued = pairs(&results).map(|Pair { se, standard }| {
        [DEPTH, CENTRE, WIDTH].iter().any(|&each| error_sd(se, each) < 1.0 && error_sd(standard, each) > 2.0)
    });
    let claims = [
        Claim::new("Long periods: the GP misses a parameter by over 2σ (%)", MOST, Estimate::percent(missed)),
        Claim::new(
            "The GP has a parameter within 1σ that the standard fit misses by 2σ (%)",
            MANY,
            Estimate::percent(rescued),
        ),
    ];
    errors(&results, WIDTH, claims)
}

pub fn large(options: &Options) -> Result<Made> {
    let (results, largest) = (run(options, Large)?, [Systematic::ripple(16.0 * 0.155, 15.0, 0.0)]);
    let amplitude = parameter(&night_fits(options, ("largest", &largest, Noise::default()), Se)?, "sigma_se_k");
    let gains = || pairs(&results).map(Pair::gain);
    let claims = [
        Claim::new("The GP's mean gain in RMSE (%)", About(0.0), Estimate::mean(gains())),
        Claim::new("Ripples in which it loses (%)", Above(0.0), Estimate::percent(gains().map(|gain| gain < 0.0))),
        Claim::new("The largest ripple drives σ_SE to its prior's edge (K)", About(0.5), amplitude),
    ];
    made(results.rmse_figure(Large), claims)
}

pub fn no_signal(options: &Options) -> Result<Made> {
    let results = run(options, NoSignal)?;
    let finds_none = |row| 100.0 * f64::from(error_sd(row, DEPTH) < 2.0);
    let gain = Estimate::mean(pairs(&results).map(|pair| finds_none(pair.se) - finds_none(pair.standard)));
    let claim = Claim::new("Depths within 2σ of zero: the GP's share less the standard fit's (%)", Above(0.0), gain);
    let quarter = pairs(&results).filter(|pair| pair.is_short() && pair.is_quarter_phase());
    let loss = Estimate::mean(quarter.map(|pair| error_sd(pair.se, DEPTH) - error_sd(pair.standard, DEPTH)));
    let worsens = Claim::new("Short periods at φ = π/2: the GP's error less the standard fit's (σ)", Above(0.0), loss);
    made(results.error_figure(NoSignal, "a21_k"), [claim, worsens])
}
