//! Studies of the global-signal fit over many cases and seeds. They print the tables of `docs/global-fit.md`.

mod mismodelling;
mod regions;
mod systematics;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use spinflip::run::TaskStore;
use spinflip::terminal::ProgressDisplay;
use spinflip_formats::healpix;
use spinflip_global::sky::ModelFiles;
use spinflip_global::sweep::{Sweep, SweepResults, SweepSettings};
use spinflip_tasks::Silent;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check the global fit's accuracy and error bars on simulated nights
    StudyGlobal(Study),
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Topic {
    /// The paper's 256 ripples, and four other families
    Systematics,
    /// Data with no systematic, and data with no signal
    FalseAlarms,
    /// The evidence against the number of regions
    Regions,
    /// A wrong beam or map, and systematics that never change
    Mismodelling,
}

#[derive(Debug, clap::Args)]
pub struct Study {
    topic: Topic,
    /// A HEALPix map at 230 MHz [default: the synthetic Galaxy]
    #[arg(long, requires = "index_map")]
    sky: Option<PathBuf>,
    /// Its map of spectral indices
    #[arg(long, requires = "sky")]
    index_map: Option<PathBuf>,
    /// Where finished fits are kept, so that a study resumes; delete it after changing the code or the maps
    #[arg(long, default_value = "runs/study-global")]
    out: PathBuf,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Self::StudyGlobal(study) = self;
        let claims = match study.topic {
            Topic::Systematics => systematics::recovery(&study)?,
            Topic::FalseAlarms => systematics::false_alarms(&study)?,
            Topic::Regions => regions::evidence(&study)?,
            Topic::Mismodelling => mismodelling::robustness(&study)?,
        };
        println!();
        claims.iter().for_each(|(holds, claim)| println!("{}: {claim}", if *holds { "holds" } else { "FAILS" }));
        ensure!(claims.iter().all(|(holds, _)| *holds), "a claim fails");
        Ok(())
    }
}

/// Whether each claim holds, and the claim with its measured figure.
type Claims = Vec<(bool, String)>;

impl Study {
    /// Runs the sweep called `name`, on the study's sky. With `regions`, each pixel has the index map's index.
    fn sweep(
        &self,
        name: &str,
        mut settings: SweepSettings,
        regions: Option<usize>,
        seed: u64,
    ) -> Result<SweepResults> {
        let read = |path: Option<&PathBuf>| path.map(|path| healpix::read(path, None).map(|file| file.map)).transpose();
        let files = ModelFiles {
            sky: read(self.sky.as_ref())?,
            index_map: read(regions.and(self.index_map.as_ref()))?,
            ..ModelFiles::default()
        };
        let model = &mut settings.simulation.model;
        (model.regions, model.index_map) =
            (regions, regions.map(|_| self.index_map.clone().unwrap_or("synthetic".into())));
        let observation = settings.simulation.observation(files, seed, &Silent)?;
        let sky = if self.sky.is_some() { "map" } else { "synthetic" };
        let store = TaskStore::new(self.out.join(format!("{sky}-{name}-{}-{seed}", regions.unwrap_or(0))));
        Ok(store.run_whole(&Sweep::new(settings, observation, seed)?, &ProgressDisplay::default())?)
    }
}

/// Prints a Markdown table's header.
fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
