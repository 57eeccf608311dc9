//! What each kind of error adds to the band powers of a simulated observation.

use std::path::PathBuf;

use anyhow::Context;
use rayon::prelude::*;
use spinflip_formats::cube::read_cube;
use spinflip_fourier::Bins;
use spinflip_gpr::{Fit, FitSettings, Model, Night, Observation, Quantiles, fit};
use spinflip_pspec::{Estimator, Settings};
use spinflip_tasks::Silent;

const PARTS: [&str; 4] = ["subtraction", "outer_sky", "ionosphere", "gains"];

/// Each case's name, and which of the [`PARTS`] its data hold. The first two are what the others are compared with.
const CASES: [(&str, [bool; 4]); 6] = [
    ("Signal and noise alone", [false; 4]),
    ("Source subtraction", [true, false, false, false]),
    ("Outer sky", [true, true, false, false]),
    ("Ionosphere", [true, false, true, false]),
    ("Gains", [true, false, false, true]),
    ("All four", [true; 4]),
];

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Fit an observation with one kind of error at a time, and print the excess in each band power
    ErrorBudget {
        /// A run folder of `spinflip observe --budget`
        folder: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        let Self::ErrorBudget { folder } = self;
        let read =
            |name: &str| -> anyhow::Result<_> { Ok(read_cube(&folder.join(format!("{name}.h5")))?.half_plane()?) };
        let (data, noise, signal) = (read("data")?, read("noise")?, read("signal")?);
        let parts = PARTS.iter().map(|name| read(&format!("budget/{name}"))).collect::<Result<Vec<_>, _>>();
        let parts = parts.context("the folder needs the cubes of `spinflip observe --budget`")?;
        let selection = Settings { k_edges: Some(Bins::logarithmic(0.06, 1.0, 8)?), ..Settings::default() };

        let fit_case = |(_, holds): &(&str, [bool; 4])| -> anyhow::Result<Fit> {
            let mut values = data.data_k().to_owned();
            parts.iter().zip(holds).filter(|(_, held)| !**held).for_each(|(part, _)| values -= &part.data_k());
            let night = Night { data: data.with_data(values)?, noise: Some(noise.clone()) };
            let observation = Observation::new(night, &selection, None)?;
            Ok(fit(&observation, &Model::default_for(1), &FitSettings::default(), 1, &Silent)?)
        };
        let fits = CASES.par_iter().map(fit_case).collect::<Result<Vec<_>, _>>()?;

        let row = |name: &str, values: &[f64], digits: usize, last: &str| {
            let cells: Vec<String> = values.iter().map(|value| format!("{value:.digits$}")).collect();
            println!("| {name} | {} | {last} |", cells.join(" | "));
        };
        let truth = Estimator::new(&signal, &selection)?.spectra(&signal)?.spherical;
        row("k (h/Mpc)", &truth.k, 2, "Fit");
        println!("{}|", "|---".repeat(truth.k.len() + 2));
        row("The signal", &truth.delta2_mk2, 1, "");
        row("1σ of `spectrum`, with all four", &fits[CASES.len() - 1].spectrum.sd_mk2(), 1, "");
        for (index, ((name, _), fit)) in CASES.iter().zip(&fits).enumerate().skip(1) {
            let has_one_more = (2..CASES.len() - 1).contains(&index);
            let reference = &fits[usize::from(has_one_more)].spectrum.delta2_mk2;
            let excess: Vec<f64> = fit.spectrum.delta2_mk2.iter().zip(reference).map(|(a, b)| a - b).collect();
            row(name, &excess, 1, if fit.goodness.passed { "good" } else { "poor" });
        }
        Ok(())
    }
}
