//! The global-signal paper. Its figures 1 and 2 are a schematic and a photograph.

mod nights;
pub mod stages;
pub mod sweep;

use super::{Exhibit, Section};

pub const SECTION: Section = Section {
    name: "global",
    title: "The global signal",
    exhibits: &[
        Exhibit {
            name: "global-3",
            caption: "Eight draws from the squared-exponential kernel, with σ_SE = 0.01 K and ℓ = 600 minutes.",
            make: nights::kernel_draws,
        },
        Exhibit {
            name: "global-4",
            caption: "A ripple of 0.209 K that follows the foreground's power, over 24 bins of 15 minutes.",
            make: nights::systematic,
        },
        Exhibit {
            name: "global-5",
            caption: "The signal's posterior under each likelihood, with a ripple of 0.155 K, 7.5 MHz and phase π.",
            make: nights::recovery,
        },
        Exhibit {
            name: "global-6",
            caption: "The signal's RMSE over 256 ripples, with the Gaussian process (se) and without (standard).",
            make: sweep::rmse,
        },
        Exhibit {
            name: "global-7",
            caption: "The log Bayes factor of the Gaussian process against the standard likelihood.",
            make: sweep::bayes_factor,
        },
        Exhibit {
            name: "global-8",
            caption: "The error of the signal's centre, in posterior standard deviations: blue is within 2.",
            make: sweep::centre,
        },
        Exhibit {
            name: "global-9",
            caption: "The error of the signal's depth, in posterior standard deviations: blue is within 2.",
            make: sweep::depth,
        },
        Exhibit {
            name: "global-10",
            caption: "The error of the signal's width, in posterior standard deviations: blue is within 2.",
            make: sweep::width,
        },
        Exhibit {
            name: "global-11",
            caption: "The signal's RMSE under ripples of 4 to 16 times its depth.",
            make: sweep::large,
        },
        Exhibit {
            name: "global-12",
            caption: "The fitted depth's distance from zero where there is no signal, in standard deviations: blue is within 2.",
            make: sweep::no_signal,
        },
        Exhibit {
            name: "global-13",
            caption: "The residuals at 85 MHz regressed over time, with the ripple of figure 4.",
            make: nights::regression,
        },
    ],
};
