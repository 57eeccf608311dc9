//! The `reion` commands.

mod describe;
mod inputs;
mod lightcone;
mod spectra;
mod spectra_report;

use spinflip_cosmology::Cosmology;
use spinflip_reion::{BoxSettings, Deposit, ReionError};

pub use self::describe::describe;
pub use self::inputs::read_lightcone;
use crate::flags::set;
use crate::run::Report;
use crate::settings::Template;
use crate::{Error, Result};

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[Template::of::<spectra::Settings>(), Template::of::<lightcone::Settings>()];

/// Above this redshift the gas may not yet be far hotter than the CMB.
const HEATED_REDSHIFT: f64 = 11.0;
const T_STAR_NOTE: &str =
    "t_star has no effect: only heating and recombinations depend on it, and neither is simulated.";

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// 21-cm power spectra of many astrophysical models, such as a training set for `vae train`
    Spectra(spectra::Args),
    /// A brightness-temperature cube in (deg, deg, MHz), simulated or resampled from a file
    Lightcone(lightcone::Args),
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Spectra(args) => args.run(),
            Self::Lightcone(args) => args.run(),
        }
    }
}

/// The flags of the simulated box.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Box")]
struct BoxFlags {
    /// The comoving side of the box, in Mpc without h [default: 256; a .npy file needs its own]
    #[arg(long, value_name = "L")]
    box_mpc: Option<f64>,
    /// Cells along each side of a drawn box [default: 128]
    #[arg(long, value_name = "N")]
    cells: Option<usize>,
    /// How particles become a density: with the window removed, or as in 21cmFAST [default: corrected]
    #[arg(long, value_name = "corrected|21cmfast")]
    deposit: Option<Deposit>,
    /// planck18, planck15, or changes to one such as planck18,h=0.7 [default: h=0.6736,omega_m=0.31,omega_b=0.0493,n_s=0.9649,sigma_8=0.811]
    #[arg(long, value_name = "NAME")]
    cosmology: Option<Cosmology>,
    /// A job that would need more memory is refused [default: 8]
    #[arg(long, value_name = "GB")]
    max_memory_gb: Option<f64>,
}

impl BoxFlags {
    /// `file_side_mpc` is the setting for the side of a box that comes from a file, if one does.
    fn apply(&self, volume: &mut BoxSettings, file_side_mpc: Option<&mut Option<f64>>) -> Result<()> {
        match file_side_mpc {
            Some(_) if self.cells.is_some() => {
                return Err(Error::bad_input("--cells is for a drawn box; a file's cells are used as they are"));
            }
            Some(side_mpc) => set(side_mpc, self.box_mpc),
            None => set(&mut volume.side_mpc, self.box_mpc),
        }
        set(&mut volume.cells, self.cells);
        set(&mut volume.deposit, self.deposit);
        set(&mut volume.cosmology, self.cosmology);
        set(&mut volume.max_memory_gb, self.max_memory_gb);
        Ok(())
    }
}

/// The box's defaults as commented TOML, under the name of their table.
pub fn box_template(table: &str) -> String {
    format!("\n[{table}]\n{}", include_str!("../../../assets/settings/reion-box.toml"))
}

impl From<ReionError> for Error {
    fn from(error: ReionError) -> Self {
        if let ReionError::Cancelled(cancelled) = error { cancelled.into() } else { Self::bad_input(error) }
    }
}

fn warn_of_heating(report: &mut Report, redshift: f64) {
    if redshift > HEATED_REDSHIFT {
        report.warn(format!(
            "the gas is taken to be far hotter than the CMB, which is doubtful at z = {redshift:.1}: above z = \
             {HEATED_REDSHIFT} heating matters, and it is not simulated"
        ));
    }
}
