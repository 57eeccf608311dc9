//! `spinflip reion spectra`: its settings, and the job that they make.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use spinflip_fourier::{Bins, PeriodicBox};
use spinflip_reion::{Density, Design, InitialConditions, SpectraJob, SpectraSettings, check_memory, cubic_cells};

use super::inputs::{box_shape, box_side_mpc, of_file, read_box, read_models};
use super::{BoxFlags, spectra_report};
use crate::flags::{Common, LongFlags, set};
use crate::run::{self, Run};
use crate::settings::JobSettings;
use crate::{Error, Result, terminal};

/// At the default size this many fill 1.7 GB.
const MAX_SAVED_MODELS: usize = 100;
/// CPU time for each cell, of preparing a drawn density and of one model, as measured at 128³.
const SECONDS_PER_CELL: [f64; 2] = [1e-6, 7e-9];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub models: Option<PathBuf>,
    pub density: Option<PathBuf>,
    pub linear: Option<PathBuf>,
    pub box_mpc: Option<f64>,
    pub save_boxes: bool,
    pub spectra: SpectraSettings,
}

impl JobSettings for Settings {
    const JOB: &'static str = "reion spectra";

    fn template() -> String {
        include_str!("../../../assets/settings/reion-spectra.toml").to_owned() + &super::box_template("spectra.box")
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        [&mut self.models, &mut self.density, &mut self.linear].into_iter().flatten().collect()
    }
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A table of models: log10_fstar10, alpha_star, log10_fesc10, alpha_esc, log10_mturn and t_star (no effect)
    #[arg(long, value_name = "M.csv", conflicts_with_all = ["count", "design"])]
    models: Option<PathBuf>,
    /// The number of models to draw from the prior [default: 5000]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// A Latin hypercube thinned to spread evenly over reionisation, or a plain one [default: balanced]
    #[arg(long, value_name = "balanced|hypercube")]
    design: Option<Design>,
    /// The redshift, also of a given density [default: 9]
    #[arg(long, value_name = "Z")]
    redshift: Option<f64>,
    /// Bin edges in h/Mpc [default: 12 bins over 0.045-1.7 h/Mpc, or over 0.03-0.78 /Mpc for a given field]
    #[arg(long, value_name = "a,b,..")]
    k_edges: Option<Bins>,
    /// An overdensity box to use as it is, in place of a drawn one; needs --box-mpc
    #[arg(long, value_name = "D.npy", conflicts_with_all = ["linear", "deposit"])]
    density: Option<PathBuf>,
    /// A linear overdensity at z = 0 to evolve, with 2 points to a cell (3 for --deposit 21cmfast); needs --box-mpc
    #[arg(long, value_name = "D.npy")]
    linear: Option<PathBuf>,
    /// Also write the density and each model's neutral fraction and brightness, as .npy boxes
    #[arg(long)]
    save_boxes: bool,
    #[command(flatten)]
    volume: BoxFlags,
    #[command(flatten)]
    long: LongFlags,
    #[command(flatten)]
    common: Common,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut config = self.common.load::<Settings>()?;
        let settings = &mut config.settings;
        if self.models.is_some() || self.count.is_some() {
            settings.models = self.models;
        }
        if self.density.is_some() || self.linear.is_some() {
            (settings.density, settings.linear) = (self.density, self.linear);
        }
        settings.save_boxes |= self.save_boxes;
        set(&mut settings.spectra.count, self.count);
        set(&mut settings.spectra.design, self.design);
        set(&mut settings.spectra.redshift, self.redshift);
        set(&mut settings.spectra.k_edges, self.k_edges);
        let is_given = settings.field()?.is_some();
        self.volume.apply(&mut settings.spectra.volume, is_given.then_some(&mut settings.box_mpc))?;

        let settings = &config.settings;
        settings.spectra.check()?;
        if self.long.dry_run {
            return terminal::print(&settings.forecast()?);
        }
        let conclude =
            |job: &SpectraJob, spectra, report: &mut _| spectra_report::write(settings, job, &spectra, report);
        run::execute_shard(&self.common, &config, &self.long, |run| settings.plan(run), conclude)
    }
}

impl Settings {
    /// The file of the given density or linear field.
    fn field(&self) -> Result<Option<&PathBuf>> {
        match (&self.density, &self.linear, self.box_mpc) {
            (Some(_), Some(_), _) => Err(Error::bad_input("give `density` or `linear`, not both")),
            (None, None, Some(_)) => {
                Err(Error::bad_input("`box_mpc` is the side of a given field; a drawn box has `spectra.box.side_mpc`"))
            }
            (density, linear, _) => Ok(density.as_ref().or(linear.as_ref())),
        }
    }

    /// The cells that are ionised, and the memory that the job needs.
    fn size(&self) -> Result<(PeriodicBox, f64)> {
        let volume = &self.spectra.volume;
        let Some(path) = self.field()? else { return Ok((volume.grid()?, volume.memory_bytes()?)) };
        let (shape, side_mpc) = (box_shape(path)?, box_side_mpc(path, self.box_mpc)?);
        let refinement = if self.linear.is_some() { volume.deposit.refinement() } else { 1 };
        let grid = cubic_cells(shape.map(|points| points / refinement), side_mpc).map_err(of_file(path))?;
        let linear_bytes = volume.particle_bytes(&grid) + volume.evolving_bytes(&grid);
        Ok((grid, volume.ionising_bytes(&grid)?.max(if self.linear.is_some() { linear_bytes } else { 0.0 })))
    }

    fn forecast(&self) -> Result<String> {
        let (grid, bytes) = self.size()?;
        let listed = self.models.as_deref().map(read_models).transpose()?;
        let count = listed.map_or(self.spectra.count, |models| models.len());
        check_memory(bytes, self.spectra.volume.max_memory_gb)?;
        let seconds = grid.cell_count() as f64 * (SECONDS_PER_CELL[0] + SECONDS_PER_CELL[1] * count as f64);
        let ([x, y, z], gb) = (grid.shape(), bytes / 1e9);
        Ok(format!("{count} models on {x} × {y} × {z} cells: about {:.0} CPU-seconds and {gb:.2} GB.", seconds.ceil()))
    }

    fn plan(&self, run: Run<'_>) -> Result<SpectraJob> {
        let listed = self.models.as_deref().map(read_models).transpose()?;
        let count = listed.as_ref().map_or(self.spectra.count, Vec::len);
        if self.save_boxes && count > MAX_SAVED_MODELS {
            return Err(Error::bad_input(format!(
                "--save-boxes takes at most {MAX_SAVED_MODELS} models; found {count}"
            )));
        }
        Ok(SpectraJob::new(&self.spectra, self.read_density()?, listed, run.seed, run.monitor)?)
    }

    fn read_density(&self) -> Result<Option<Density>> {
        let Some(path) = self.field()? else { return Ok(None) };
        let (SpectraSettings { redshift, volume, .. }, side_mpc) = (&self.spectra, box_side_mpc(path, self.box_mpc)?);
        check_memory(self.size()?.1, volume.max_memory_gb).map_err(of_file(path))?;
        let field = read_box(path, volume.max_memory_gb)?;
        let density = if self.linear.is_some() {
            InitialConditions::from_linear(field.view(), side_mpc, volume.deposit, &volume.cosmology)
                .and_then(|initial| initial.into_density(*redshift))
        } else {
            Density::new(field.view(), side_mpc, *redshift)
        };
        density.map(Some).map_err(of_file(path))
    }
}
