//! Our defaults beside the papers' estimators. The claims are those that the studies in this crate hold them to.

use anyhow::{Context, Result};
use spinflip_global::fit::Likelihood::{self, Auto, Se};
use spinflip_global::sweep::CaseSet::Main;
use spinflip_global::sweep::SweepSettings;
use spinflip_gpr::figures::k_axis;
use spinflip_plot::{Axis, Figure, Panel, Style};
use statrs::statistics::Statistics;

use super::claim::Stated::{Above, AtLeast, Measured};
use super::claim::{Claim, Estimate};
use super::{Exhibit, Made, Options, Section, global, ska};
use crate::gpr::coverage::{BINS, Score};

pub const SECTION: Section = Section {
    name: "own",
    title: "Beyond the papers",
    exhibits: &[
        Exhibit {
            name: "own-auto",
            caption: "The global signal's RMSE under our default likelihood (auto) and the paper's (se).",
            make: auto_against_se,
        },
        Exhibit {
            name: "own-coverage",
            caption: "How often the intervals of our band powers and of the paper's spectrum hold the truth, in drawn cubes.",
            make: coverage,
        },
    ],
};

fn auto_against_se(options: &Options) -> Result<Made> {
    let mut settings = SweepSettings { sets: vec![Main], likelihoods: vec![Auto, Se], ..Default::default() };
    let grid = settings.grid(Main).context("the paper's sweep is a grid")?;
    let thinned =
        |axis: Vec<f64>, stride: usize| Some(axis.into_iter().skip((stride - 1) / 2).step_by(stride).collect());
    let [amplitudes, periods] = options.scale.sizes().auto_strides;
    (settings.amplitudes_k, settings.periods_mhz) =
        (thinned(grid.amplitudes_k, amplitudes), thinned(grid.periods_mhz, periods));
    let results = global::stages::sweep(options, "auto", settings)?;

    let rmse = |likelihood| Estimate::mean(results.rows_of(Main, likelihood).map(|row| row.rmse_k));
    let covered = |likelihood: Likelihood| {
        let rows = results.rows_of(Main, likelihood);
        Estimate::mean(
            rows.map(|row| 100.0 * row.recoveries.iter().filter_map(|each| each.is_covered()).map(f64::from).mean()),
        )
    };
    let claims = [
        Claim::new("The RMSE of se over that of auto", AtLeast(3.0), rmse(Se).over(rmse(Auto))),
        Claim::new("auto: 95% intervals that hold the truth (%)", AtLeast(90.0), covered(Auto)),
        Claim::new("That share less the share of se (%)", Above(0.0), covered(Auto).minus(covered(Se))),
    ];
    global::sweep::made(results.rmse_figure(Main), claims)
}

fn coverage(options: &Options) -> Result<Made> {
    type Holds = fn(&Score) -> &[bool];
    let trials = ska::stages::coverage(options)?;
    let k: Vec<f64> = (0..BINS).map(|bin| trials.iter().map(|trial| trial.k[bin]).mean()).collect();
    let intervals: [(f64, Holds); 2] = [(68.0, |score| &score.in_68), (95.0, |score| &score.in_95)];
    let (mut panels, mut claims) = (Vec::new(), Vec::new());
    for (nominal, holds) in intervals {
        let mut panel = Panel::new(k_axis(), Axis::linear("Cubes in which it holds the truth (%)").range(0.0, 104.0))
            .title(format!("The {nominal}% interval"))
            .horizontal(nominal, Style::grey().dashed());
        for (which, name) in ["spectrum (ours)", "kernel_spectrum (paper)"].into_iter().enumerate() {
            let share = |bin: usize| Estimate::percent(trials.iter().map(|trial| holds(&trial.scores[which])[bin]));
            let beside: Vec<f64> = k.iter().map(|k| k * [0.985, 1.015][which]).collect();
            panel = ska::with_estimates(panel, &beside, &(0..BINS).map(share).collect::<Vec<_>>(), which, name);
        }
        panels.push(panel);
        // A cube's bins are not independent, so the error comes from the scatter between cubes.
        let pooled = |which: usize| {
            Estimate::mean(
                trials.iter().map(|trial| Estimate::percent(holds(&trial.scores[which]).iter().copied()).value),
            )
        };
        claims.extend([
            Claim::new(
                format!("spectrum: {nominal}% intervals that hold the truth (%)"),
                Measured(nominal, 0.0),
                pooled(0),
            ),
            Claim::new("That share less the share of kernel_spectrum (%)", Above(0.0), pooled(0).minus(pooled(1))),
        ]);
    }
    Made::figure(Figure::grid(2, panels), claims)
}
