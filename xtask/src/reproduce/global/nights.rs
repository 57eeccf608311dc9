//! The figures and claims about single nights: sections 2, 3.1 and 3.3.

use std::f64::consts::PI;

use anyhow::{Context, Result};
use spinflip_global::fit::Likelihood::{self, Se, Standard};
use spinflip_global::fit::Regression;
use spinflip_global::signal::Signal;
use spinflip_global::sky::{Noise, Systematic, figures};
use spinflip_global::sweep::Recovery;
use spinflip_kernels::{Cov, Gaussian, Matrices, Shape};
use spinflip_plot::{Axis, Figure, Panel, Style};
use spinflip_tasks::stream;
use statrs::statistics::Statistics;

use super::stages::{NightFit, REGRESSED_MHZ, night_fits, simulation};
use crate::reproduce::claim::Stated::{About, Above, Below, Measured};
use crate::reproduce::claim::{Claim, Estimate};
use crate::reproduce::{Made, Options};

const NOISE_RECOVERED: &str = "We recover the simulated 25 mK. The paper's value lies below the 24.5 mK that it finds \
    with no ripple, and we do not know why.";
const NOISE_MISSTATED: &str =
    "The paper states a noise of 0.1 K, but its fits imply 0.025 K, which all other rows use.";

/// The paper gives this ripple's amplitude alone. Its period is that of figure 5, and it is positive at 85 MHz.
fn example_ripple() -> [Systematic; 1] {
    [Systematic::ripple(0.209, 7.5, 0.0)]
}

pub fn kernel_draws(options: &Options) -> Result<Made> {
    let minutes: Vec<f64> = (0..=144).map(|step| 10.0 * f64::from(step)).collect();
    let mut matrices = Matrices::new(&Cov::from(Shape::SquaredExponential), &minutes, &[Default::default()])?;
    let covariance_mk2 = matrices.matrix(&[100.0, 600.0], 0)?;
    let draws = Gaussian::new(covariance_mk2.view()).draw(8, &mut stream(options.seed, "kernel draws", 0));
    let mut panel = Panel::new(Axis::linear("Time (min)"), Axis::linear("Temperature (mK)"));
    for (index, draw) in draws.columns().into_iter().enumerate() {
        panel = panel.line(&minutes, &draw.to_vec(), if index == 7 { Style::black() } else { Style::color(index) });
    }
    Made::figure(Figure::single(panel), [])
}

pub fn systematic(options: &Options) -> Result<Made> {
    let night = simulation(options, &example_ripple())?;
    let ripple_k = night.systematic_k.column(0);
    let growth = Estimate::exact(ripple_k[ripple_k.len() - 1] / ripple_k[0]);
    Made::figure(figures::systematic(&night), [Claim::new("The ripple's growth over the night", About(1.7), growth)])
}

/// A parameter's posterior mean and standard deviation, both averaged over the draws of the noise.
pub fn parameter(fits: &[NightFit], name: &str) -> Estimate {
    let summaries = || fits.iter().flat_map(|fit| &fit.parameters).filter(|each| each.0 == name).map(|each| each.1);
    Estimate::new(summaries().map(|summary| summary.mean).mean(), summaries().map(|summary| summary.sd).mean())
}

fn errors_sd(fit: &NightFit) -> impl Iterator<Item = f64> {
    fit.recoveries.iter().filter_map(Recovery::error_sd).map(f64::abs)
}

pub fn recovery(options: &Options) -> Result<Made> {
    let ripple = [Systematic::ripple(0.155, 7.5, PI)];
    let rippled = |likelihood| night_fits(options, ("ripple", &ripple, Noise::default()), likelihood);
    let clean = |likelihood| night_fits(options, ("clean", &[], Noise::default()), likelihood);
    let (standard, se, clean_standard, clean_se) = (rippled(Standard)?, rippled(Se)?, clean(Standard)?, clean(Se)?);
    let noisy = night_fits(options, ("noisy", &[], Noise::white(0.1)), Standard)?;

    let worst = |fits: &[NightFit]| Estimate::of_draws(fits.iter().map(|fit| errors_sd(fit).fold(0.0, f64::max)));
    let usual = |fits: &[NightFit]| Estimate::of_draws(fits.iter().map(|fit| errors_sd(fit).mean()));
    let mk = |fits, name| parameter(fits, name).times(1e3);
    let log_k = clean_se.iter().zip(&clean_standard).map(|(se, standard)| se.evidence.log_z - standard.evidence.log_z);
    let claims = [
        Claim::new("Ripple, standard: the worst signal parameter's error (σ)", Above(3.0), worst(&standard)),
        Claim::new("Ripple, GP: the worst signal parameter's error (σ)", Below(1.0), worst(&se)),
        Claim::new("Ripple, standard: σ₀ (mK)", Measured(63.7, 0.8), mk(&standard, "sigma0_k")),
        Claim::new("Ripple, GP: σ₀ (mK)", Measured(23.4, 0.3), mk(&se, "sigma0_k")).because(NOISE_RECOVERED),
        Claim::new("Ripple, GP: σ_SE (mK)", Measured(64.0, 4.0), mk(&se, "sigma_se_k")),
        Claim::new("Ripple, GP: ℓ (min)", Measured(640.0, 60.0), parameter(&se, "ell_min")),
        Claim::new("No ripple, standard: the signal parameters' mean error (σ)", Below(1.0), usual(&clean_standard)),
        Claim::new("No ripple, GP: the signal parameters' mean error (σ)", Below(1.0), usual(&clean_se)),
        Claim::new("No ripple, standard: σ₀ (mK)", Measured(24.5, 0.3), mk(&clean_standard, "sigma0_k")),
        Claim::new("The same with the stated noise of 0.1 K", Measured(24.5, 0.3), mk(&noisy, "sigma0_k"))
            .because(NOISE_MISSTATED),
        Claim::new("No ripple, GP: σ₀ (mK)", Measured(24.5, 0.3), mk(&clean_se, "sigma0_k")),
        Claim::new("No ripple, GP: σ_SE (mK)", Measured(10.1, 0.9), mk(&clean_se, "sigma_se_k")),
        Claim::new("No ripple, GP: ℓ (min)", Measured(500.0, 200.0), parameter(&clean_se, "ell_min")),
        Claim::new("No ripple: ln K", About(-64.0), Estimate::of_draws(log_k)),
    ];
    Made::figure(Figure::grid(2, [posterior_panel(&standard[0], Standard), posterior_panel(&se[0], Se)]), claims)
}

fn posterior_panel(fit: &NightFit, likelihood: Likelihood) -> Panel {
    let quantile = |sigmas: f64| fit.quantiles_k.iter().map(|channel| 1e3 * channel[(sigmas + 3.0) as usize]).collect();
    let truth_mk: Vec<f64> = fit.freq_mhz.iter().map(|&freq| 1e3 * Signal::default().temperature_k(freq)).collect();
    Panel::new(Axis::linear("Frequency (MHz)"), Axis::linear("T_{21} (mK)").range(-230.0, 10.0))
        .title(if likelihood == Se { "Gaussian process (se)" } else { "Standard" })
        .sigma_bands(&fit.freq_mhz, &quantile, 0)
        .line(&fit.freq_mhz, &truth_mk, Style::color(1).dashed().label("truth"))
}

pub fn regression(options: &Options) -> Result<Made> {
    let fits = night_fits(options, ("example", &example_ripple(), Noise::default()), Se)?;
    let lines: Vec<Regression> =
        fits.into_iter().map(|fit| fit.regression).collect::<Option<_>>().context("a fit has no regression")?;
    let night = simulation(options, &example_ripple())?;
    let truth_k = night.systematic_k.column(Regression::nearest_channel(&night.data, REGRESSED_MHZ)?);

    let distance = |line: &Regression| {
        let z = line.data_time_min.iter().zip(truth_k).map(|(time, truth_k)| {
            let at = line.time_min.partition_point(|other| other < time).min(line.time_min.len() - 1);
            ((line.mean_k[at] - truth_k) / line.sd_k[at]).abs()
        });
        z.mean()
    };
    let rise_mk = |line: &Regression| 1e3 * (line.mean_k[line.mean_k.len() - 1] - line.mean_k[0]);
    let claims = [
        Claim::new(
            "The line's mean distance from the truth (σ)",
            Below(1.0),
            Estimate::of_draws(lines.iter().map(distance)),
        ),
        Claim::new("The line's rise over the night (mK)", Above(0.0), Estimate::of_draws(lines.iter().map(rise_mk))),
    ];
    let (truth_mk, style) = ((1e3 * &truth_k).to_vec(), Style::color(1).dashed().label("true ripple"));
    Made::figure(Figure::single(lines[0].panel().line(&lines[0].data_time_min, &truth_mk, style)), claims)
}
