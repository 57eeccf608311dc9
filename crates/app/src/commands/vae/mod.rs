//! The `vae` commands, and the kernel files that they write.

mod figures;
mod train;
mod wavenumbers;

use std::path::Path;

use spinflip_kernels::vae::Vae;

use super::info::Description;
use crate::settings::{Template, read_text};
use crate::{Error, Result};

/// The jobs that `spinflip init` knows.
pub const JOBS: &[Template] = &[Template::of::<train::Settings>()];

/// The subcommands.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Learn a 21-cm kernel from simulated power spectra
    Train(train::Args),
}

impl Command {
    /// Carries out the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Train(args) => train::run(args),
        }
    }
}

/// Reads a kernel file.
pub fn read_kernel(path: &Path) -> Result<Vae> {
    if path.extension().is_some_and(|extension| ["pkl", "pickle", "joblib"].iter().any(|&end| extension == end)) {
        let cause = "pickles are never opened; `spinflip gpr import --export-script` prints a script that converts it";
        return Err(Error::bad_file(path, cause));
    }
    Vae::from_json(&read_text(path)?).map_err(|cause| Error::bad_file(path, cause))
}

/// What `spinflip info` says of a file, if it is of one of these commands' kinds.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    let is_json = spinflip_formats::has_ending(path, &[".json"]);
    if !(is_json && read_text(path)?.contains(&format!("\"{}\"", Vae::FILE_KIND))) {
        return Ok(None);
    }
    let vae = read_kernel(path)?;
    let (provenance, training) = (vae.provenance(), vae.provenance().training.as_ref());
    let description = Description::new("vae kernel")
        .with("source", &provenance.source)
        .with("redshift", provenance.redshift)
        .with("k_h_mpc", vae.k_h_mpc())
        .with("trained_on", training.map(|training| training.trained_on))
        .with("errors", training.map(|training| training.errors))
        .with("pca_errors", training.map(|training| training.pca_errors));
    Ok(Some(description))
}
