//! The SKA-Low paper.

mod inputs;
mod posteriors;
mod spectra;
pub mod stages;

use spinflip_plot::{Panel, Style};
pub use stages::check_observation;

use super::claim::Estimate;
use super::{Exhibit, Section};

/// The places of the models in [`spinflip_gpr::Model::PAPER`], and in every list of results.
const ANALYTIC: usize = 0;
const UNIBASELINE: usize = 1;
const WEDGE: usize = 2;
const ALPHA_NOISE: usize = 3;
const MODELS: [&str; 4] = ["Analytic", "Unibaseline", "Wedge", "αNoise"];
/// Their places in the palette: purple, green, blue and vermilion.
const COLORS: [usize; 4] = [3, 2, 0, 1];

pub const SECTION: Section = Section {
    name: "ska",
    title: "SKA-Low and ML-GPR",
    exhibits: &[
        Exhibit { name: "ska-1", caption: "The array, its core, and the antennas of a station.", make: inputs::array },
        Exhibit {
            name: "ska-2",
            caption: "Cylindrical spectra of the whole observed sky, before sources are subtracted, and of the signal.",
            make: spectra::sky,
        },
        Exhibit {
            name: "ska-3",
            caption: "Up to 500 of the 21-cm spectra that train the kernel, and the neutral fractions of all.",
            make: inputs::training_set,
        },
        Exhibit { name: "ska-4", caption: "The evidence of each model, less the best.", make: posteriors::evidence },
        Exhibit {
            name: "ska-5",
            caption: "Cylindrical spectra of the data, the signal, and each model's residual less noise. Grey is negative.",
            make: spectra::cylindrical,
        },
        Exhibit {
            name: "ska-6",
            caption: "Each model's residual less noise, over the signal. Grey is negative.",
            make: spectra::ratios,
        },
        Exhibit {
            name: "ska-7",
            caption: "Each model's spherical spectrum with its 1, 2 and 3σ bands, and our band powers with 2σ bars.",
            make: spectra::spherical,
        },
        Exhibit {
            name: "ska-8",
            caption: "The fractional error of each model's spherical spectrum, with its 1σ band.",
            make: spectra::fractional,
        },
        Exhibit {
            name: "ska-9",
            caption: "The rms z-score of injected signals, for the paper's spectrum and for our band powers.",
            make: spectra::injections,
        },
        Exhibit {
            name: "ska-10",
            caption: "The posterior of Wedge.",
            make: |options| posteriors::corner(options, WEDGE),
        },
        Exhibit {
            name: "ska-11",
            caption: "The posterior of αNoise.",
            make: |options| posteriors::corner(options, ALPHA_NOISE),
        },
        Exhibit {
            name: "ska-12",
            caption: "The posterior of Unibaseline.",
            make: |options| posteriors::corner(options, UNIBASELINE),
        },
        Exhibit {
            name: "ska-13",
            caption: "The posterior of Analytic.",
            make: |options| posteriors::corner(options, ANALYTIC),
        },
        Exhibit {
            name: "ska-table-4",
            caption: "Each model's priors, and its posterior medians with their 68% intervals.",
            make: posteriors::table,
        },
    ],
};

/// Adds a curve through points with their error bars.
pub fn with_estimates(panel: Panel, x: &[f64], estimates: &[Estimate], color: usize, name: &str) -> Panel {
    let [y, low, high] = [0.0, -1.0, 1.0].map(|sigmas| at_sigma(estimates, sigmas));
    panel.line(x, &y, Style::color(color)).error_bars(x, &y, &low, &high, Style::color(color).label(name))
}

fn at_sigma(estimates: &[Estimate], sigmas: f64) -> Vec<f64> {
    estimates.iter().map(|estimate| estimate.value + sigmas * estimate.sd).collect()
}
