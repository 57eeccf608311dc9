//! Checks of the ML-GPR spectra over many drawn cubes.

pub mod cases;
pub mod coverage;
mod tables;

use std::path::PathBuf;

use spinflip::run::TaskStore;
use spinflip::terminal::ProgressDisplay;
use spinflip_gpr::FitSettings;
use spinflip_samplers::Method;

use cases::Set;
use coverage::Study;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Fit many drawn cubes, and count how often the spectra's intervals and upper limits hold
    GprCoverage {
        /// The kind of cube
        #[arg(value_enum, default_value = "varied")]
        set: Set,
        /// The cubes of each case
        #[arg(long)]
        count: Option<usize>,
        #[arg(long, default_value = "nested")]
        sampler: Method,
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// Keep each finished fit in this folder, from which the same command resumes
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        let Self::GprCoverage { set, count, sampler, seed, keep } = self;
        let study = Study {
            cases: set.cases(),
            count: count.unwrap_or(set.usual_count()),
            settings: FitSettings { sampler: sampler.into(), ..FitSettings::default() },
            injects: set == Set::Varied,
            seed,
        };
        let trials = match keep {
            None => spinflip_tasks::run(&study, &ProgressDisplay::default())?,
            Some(folder) => {
                let store = TaskStore::new(folder.join(format!("{set:?}-{sampler}-{seed}").to_lowercase()));
                store.run_whole(&study, &ProgressDisplay::default())?
            }
        };
        tables::by_case(&study.cases, &trials);
        if set == Set::Varied {
            println!();
            tables::by_bin(&trials);
        }
        Ok(())
    }
}
