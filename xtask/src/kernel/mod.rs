//! Remaking the VAE kernels that come with the library.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use spinflip::terminal::ProgressDisplay;
use spinflip_kernels::vae::{TrainSettings, Trained, Training, TrainingSet, train};
use spinflip_reion::{Spectra, SpectraSettings, training_set};
use spinflip_tasks::Silent;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Remake the built-in VAE kernels: simulate each redshift's spectra, and train on them
    TrainKernel(TrainKernel),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Self::TrainKernel(chore) = self;
        chore.run()
    }
}

#[derive(Debug, clap::Args)]
pub struct TrainKernel {
    /// The seed of the density, the models and the training
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The kernels to make
    #[arg(long, value_delimiter = ',', default_value = "7,8,9,10,11")]
    redshifts: Vec<u8>,
    /// A folder that keeps this seed's spectra, so that they are simulated only once
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Where the kernel files go [default: the library's assets]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl TrainKernel {
    fn run(&self) -> Result<()> {
        let sets = self.redshifts.iter().map(|&redshift| self.spectra(redshift)).collect::<Result<Vec<_>>>()?;
        let records = sets.par_iter().map(|spectra| self.train(spectra)).collect::<Result<Vec<_>>>()?;
        println!(
            "| z | Median | 90th percentile | Worst | Median of two principal components |\n|---|---|---|---|---|"
        );
        for (redshift, Training { errors, pca_errors, .. }) in self.redshifts.iter().zip(records) {
            let errors = [errors.median, errors.q90, errors.worst, pca_errors.median];
            println!("| {redshift} | {} |", errors.map(|error| format!("{:.2}%", 100.0 * error)).join(" | "));
        }
        Ok(())
    }

    fn spectra(&self, redshift: u8) -> Result<Spectra> {
        let cached = self.cache.as_ref().map(|folder| folder.join(format!("z{redshift}.json")));
        if let Some(path) = cached.as_ref().filter(|path| path.exists()) {
            return serde_json::from_slice(&fs::read(path)?).with_context(|| path.display().to_string());
        }
        let settings = SpectraSettings { redshift: redshift.into(), ..Default::default() };
        let spectra = training_set(&settings, self.seed, &ProgressDisplay::default())?;
        if let Some(path) = cached {
            write(&path, &serde_json::to_string(&spectra)?)?;
        }
        Ok(spectra)
    }

    fn train(&self, spectra: &Spectra) -> Result<Training> {
        let (redshift, trained) = (spectra.redshift, train_on(spectra, self.seed)?);
        let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/kernels/assets");
        write(&self.out.as_ref().unwrap_or(&assets).join(format!("vae-z{redshift}.json")), &trained.vae.to_json())?;
        Ok(trained.training)
    }
}

/// Trains a kernel as the built-in ones are, on spectra that were drawn from `seed`.
pub fn train_on(spectra: &Spectra, seed: u64) -> Result<Trained> {
    let (redshift, count, delta2) = (spectra.redshift, spectra.rows.len(), spectra.delta2_mk2());
    let source = format!("spinflip reion spectra --redshift {redshift} --count {count} --seed {seed}");
    let set = TrainingSet { k_h_mpc: &spectra.k, delta2: delta2.view(), redshift: Some(redshift), source: &source };
    Ok(train(&set, &TrainSettings::default(), seed, &Silent)?)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
