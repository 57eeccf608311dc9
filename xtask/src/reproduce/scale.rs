//! How much of each study a run does.

/// The size of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scale {
    /// A toy observation and few draws, to check that it all runs
    Demo,
    /// The first paper in full, and a short observation for the second
    Quick,
    /// Both papers in full
    Paper,
}

/// What depends on the scale.
pub struct Sizes {
    /// The scale's name, which is also that of the observation's preset.
    pub name: &'static str,
    /// The draws of the noise for each of the first paper's single nights.
    pub noise_draws: usize,
    /// The `auto` likelihood is fitted to one in this many of the sweep's amplitudes, and of its periods.
    pub auto_strides: [usize; 2],
    pub training_models: usize,
    /// The cells along the training box.
    pub training_cells: usize,
    /// Whether the fits take a kernel trained on those models, in place of the built-in one.
    pub trains_kernel: bool,
    /// Each is injected at four amplitudes.
    pub injected_shapes: usize,
    pub coverage_cubes: usize,
}

impl Scale {
    pub fn sizes(self) -> Sizes {
        let paper = Sizes {
            name: "paper",
            noise_draws: 20,
            auto_strides: [1, 1],
            training_models: 5000,
            training_cells: 128,
            trains_kernel: true,
            injected_shapes: 25,
            coverage_cubes: 100,
        };
        let quick = Sizes {
            name: "quick",
            auto_strides: [4, 2],
            training_models: 500,
            trains_kernel: false,
            injected_shapes: 5,
            coverage_cubes: 20,
            ..paper
        };
        match self {
            Self::Paper => paper,
            Self::Quick => quick,
            Self::Demo => Sizes {
                name: "demo",
                noise_draws: 5,
                auto_strides: [4, 4],
                training_models: 100,
                training_cells: 48,
                injected_shapes: 1,
                coverage_cubes: 4,
                ..quick
            },
        }
    }
}
