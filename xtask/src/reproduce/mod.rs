//! `cargo xtask reproduce-figures`: the figures of both papers, and a scoreboard of their claims.
//!
//! Whatever is costly is a [`Stage`], in a module named `stages` whose text is part of the stage's key. All other files
//! only draw and score, so a change to them refits nothing.

mod cache;
mod claim;
mod fingerprint;
mod global;
mod output;
mod own;
mod scale;
mod scoreboard;
mod ska;

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use spinflip::{Error, terminal};
use spinflip_formats::table::TableWriter;
use spinflip_plot::Figure;

use cache::Stage;
use claim::Claim;
use output::Output;
use scale::Scale;

const SECTIONS: [Section; 3] = [global::SECTION, ska::SECTION, own::SECTION];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// How much to compute
    #[arg(long, value_enum, default_value = "quick")]
    scale: Scale,
    /// Make only these: names from --list, or `global`, `ska` or `own` for a whole section
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    only: Vec<String>,
    /// List the figures and tables, and make none
    #[arg(long)]
    list: bool,
    /// Fail if a claim is not reproduced and the scoreboard has no note on why
    #[arg(long)]
    check: bool,
    /// The folder for the figures, tables and page [default: runs/reproduction/SCALE]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where finished stages are kept; it can be deleted at any time between runs
    #[arg(long, value_name = "DIR", default_value = "runs/reproduction/cache")]
    cache: PathBuf,
    /// The seed of all random numbers
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The first paper's sky: a HEALPix map such as the Global Sky Model at 230 MHz [default: a synthetic Galaxy]
    #[arg(long, value_name = "FILE.fits")]
    sky_map: Option<PathBuf>,
    /// The second paper's array: an OSKAR telescope folder or a table [default: one generated to resemble AA*]
    #[arg(long, value_name = "PATH")]
    layout: Option<PathBuf>,
    /// Its sources, such as GLEAM's; repeatable [default: drawn from source counts]
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
    /// A finished run folder of `spinflip observe`, in place of simulating one; --layout then only draws ska-1
    #[arg(long, value_name = "DIR", conflicts_with = "catalogue")]
    observation: Option<PathBuf>,
    /// The second paper's priors: `paper` is its Table 4, and `auto` follows the data
    #[arg(long, value_parser = ["paper", "auto"], default_value = "paper")]
    prior_set: String,
    /// The sampler that refits each injection; the paper's is nested
    #[arg(long, value_name = "map|nested|mcmc", default_value = "map")]
    refit: spinflip_samplers::Method,
}

/// The exhibits of one paper, or our own.
struct Section {
    name: &'static str,
    title: &'static str,
    exhibits: &'static [Exhibit],
}

/// One figure or table.
struct Exhibit {
    /// Its name for `--only`, and that of its files.
    name: &'static str,
    caption: &'static str,
    make: fn(&Options) -> Result<Made>,
}

/// What an exhibit shows, and the claims that it bears on.
struct Made {
    body: Body,
    claims: Vec<Claim>,
}

enum Body {
    /// A figure whose numbers are what it draws.
    Figure(Figure),
    /// A figure, and the numbers that it was derived from.
    Derived(Figure, Box<TableWriter>),
    /// The headings, and then the rows.
    Table(Vec<Vec<String>>),
}

impl Made {
    fn figure(figure: Figure, claims: impl Into<Vec<Claim>>) -> Result<Self> {
        Ok(Self { body: Body::Figure(figure), claims: claims.into() })
    }
}

impl Options {
    pub fn run(&self) -> Result<()> {
        let chosen = self.chosen()?;
        if self.list {
            let line = |(_, exhibit): &(_, &Exhibit)| format!("{:13} {}\n", exhibit.name, exhibit.caption);
            return Ok(terminal::print(&chosen.iter().map(line).collect::<String>())?);
        }
        // A mistyped path shows now, and not after the stages before the one that reads it.
        cache::contents(self.sky_map.iter().chain(&self.layout).chain(&self.catalogue))?;
        self.observation.iter().try_for_each(|folder| ska::check_observation(folder))?;

        let scale = self.scale.sizes().name;
        let mut output = Output::new(self.out.clone().unwrap_or_else(|| format!("runs/reproduction/{scale}").into()))?;
        for (section, exhibit) in chosen {
            output.add(section, exhibit, (exhibit.make)(self).with_context(|| format!("making {}", exhibit.name))?)?;
        }
        let unexplained = output.finish(&self.description())?;
        ensure!(
            !self.check || unexplained.is_empty(),
            "not reproduced, with no note on why:\n{}",
            unexplained.join("\n")
        );
        Ok(())
    }

    fn chosen(&self) -> Result<Vec<(&'static Section, &'static Exhibit)>> {
        let all = || SECTIONS.iter().flat_map(|section| section.exhibits.iter().map(move |exhibit| (section, exhibit)));
        let names = |name: &str, (section, exhibit): (&Section, &Exhibit)| {
            [section.name, exhibit.name].iter().any(|known| known.eq_ignore_ascii_case(name.trim()))
        };
        if let Some(name) = self.only.iter().find(|name| !all().any(|each| names(name, each))) {
            return Err(Error::bad_input(format!("--only: nothing is called `{name}`; --list gives the names")).into());
        }
        Ok(all().filter(|&each| self.only.is_empty() || self.only.iter().any(|name| names(name, each))).collect())
    }

    fn stage(&self, name: &str, key: &dyn Debug) -> Stage {
        Stage::new(&self.cache, name, &(self.seed, key))
    }

    fn description(&self) -> String {
        let inputs = [("sky map", &self.sky_map), ("layout", &self.layout), ("observation", &self.observation)];
        let inputs = inputs.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?)));
        let inputs = inputs.chain(self.catalogue.iter().map(|path| ("catalogue", path)));
        let inputs: String = inputs.map(|(name, path)| format!(", {name} {}", path.display())).collect();
        let (version, scale) = (env!("CARGO_PKG_VERSION"), self.scale.sizes().name);
        format!(
            "spinflip {version}, scale {scale}, seed {}, priors {}, refit {}{inputs}.",
            self.seed, self.prior_set, self.refit
        )
    }
}
