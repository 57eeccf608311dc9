//! `spinflip vae train`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use spinflip_formats::power_spectra::{Spectra, SpectraTable};
use spinflip_formats::table::TableWriter;
use spinflip_kernels::vae::{Reconstruction, TrainSettings, Trained, TrainingSet, VaeError, train};
use spinflip_reion::LEAST_NEUTRAL_FRACTION;

use super::figures;
use super::wavenumbers::{Source, Unit};
use crate::flags::{Common, set};
use crate::run::{Report, execute};
use crate::settings::JobSettings;
use crate::{Error, Result};

const KERNEL_FILE: &str = "kernel.json";

/// The flags of `vae train`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A table with a row for each spectrum of Δ², or the folder of a `reion spectra` run
    spectra: Option<PathBuf>,
    /// The wavenumber of each column [default: from the headings, or from k_bins.csv beside the table]
    #[arg(long, value_name = "a,b,..", value_delimiter = ',', group = "wavenumbers")]
    k: Option<Vec<f64>>,
    /// A table of the wavenumbers, in a column `k_mean` or `k`
    #[arg(long, value_name = "FILE", group = "wavenumbers")]
    k_file: Option<PathBuf>,
    /// The first row of the table holds the wavenumbers
    #[arg(long, group = "wavenumbers")]
    k_in_first_row: bool,
    /// The wavenumbers' unit, unless their file records it
    #[arg(long, value_name = "UNIT", ignore_case = true)]
    k_unit: Option<Unit>,
    /// The h of the simulation, which converts wavenumbers in 1/Mpc
    #[arg(long)]
    h: Option<f64>,
    /// The spectra's redshift, which the kernel file records
    #[arg(long, value_name = "Z")]
    redshift: Option<f64>,
    /// Passes over the spectra [default: 20000]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    spectra: Option<PathBuf>,
    redshift: Option<f64>,
    least_xhi: f64,
    k: Source,
    training: TrainSettings,
}

impl Default for Settings {
    fn default() -> Self {
        let (k, training) = Default::default();
        Self { spectra: None, redshift: None, least_xhi: LEAST_NEUTRAL_FRACTION, k, training }
    }
}

impl JobSettings for Settings {
    const JOB: &str = "vae train";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/vae-train.toml").to_owned()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.spectra.iter_mut().chain(&mut self.k.file).collect()
    }
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.common.load::<Settings>()?;
    let settings = &mut config.settings;
    set(&mut settings.spectra, args.spectra);
    if args.k.is_some() || args.k_file.is_some() || args.k_in_first_row {
        (settings.k.values, settings.k.file, settings.k.first_row) = (args.k, args.k_file, args.k_in_first_row);
    }
    set(&mut settings.k.unit, args.k_unit);
    set(&mut settings.k.h, args.h);
    set(&mut settings.redshift, args.redshift);
    set(&mut settings.training.epochs, args.epochs);
    settings.training.check().map_err(Error::bad_input)?;

    let path = settings.spectra.as_mut().ok_or_else(|| Error::bad_input("name a table of spectra to train on"))?;
    if path.is_dir() {
        path.push("spectra.csv");
    }
    let table = SpectraTable::read(path)?;
    let path = table.table.path();
    settings.k.look_beside(&table);
    let (k_h_mpc, recorded_redshift) = settings.k.resolve(&table)?;
    let first_row = usize::from(settings.k.first_row && table.headings().is_none());
    let spectra = table.spectra(first_row, settings.least_xhi)?;
    let training_set = TrainingSet {
        k_h_mpc: &k_h_mpc,
        delta2: spectra.delta2.view(),
        redshift: settings.redshift.or(recorded_redshift),
        source: &path.file_name().unwrap_or_default().to_string_lossy(),
    };

    execute(&args.common, &config, |run, report| {
        let started = Instant::now();
        let trained = train(&training_set, &config.settings.training, run.seed, run.monitor);
        report.add_time("training", started.elapsed());
        conclude(&trained.map_err(|error| blame(path, error))?, &spectra, report)
    })
}

fn blame(path: &Path, error: VaeError) -> Error {
    match error {
        VaeError::Cancelled(error) => error.into(),
        _ => Error::bad_file(path, error),
    }
}

fn conclude(trained: &Trained, spectra: &Spectra, report: &mut Report) -> Result<()> {
    let Trained { vae, training, held_out } = trained;
    report.file(KERNEL_FILE, vae.to_json())?;
    let mut table = TableWriter::new(["line", "x1", "x2", "error"]);
    for spectrum in held_out {
        table.row([spectra.lines[spectrum.row] as f64, spectrum.latent[0], spectrum.latent[1], spectrum.error]);
    }
    report.csv("held_out", table)?;

    let k = vae.k_h_mpc();
    report.set("kernel", KERNEL_FILE);
    report.set("k", k);
    report.set("redshift", vae.provenance().redshift);
    report.set("trained_on", training.trained_on);
    report.set("held_out", training.held_out);
    report.set("left_out", spectra.ionised + training.empty);
    report.set("errors", training.errors);
    report.set("pca_errors", training.pca_errors);

    let (count, low, high) = (training.trained_on, k[0], k[k.len() - 1]);
    report.say(format!("Trained {KERNEL_FILE} on {count} spectra, from k = {low:.3} to {high:.3} h/Mpc."));
    if spectra.ionised > 0 {
        report.say(format!("Left out {} spectra of almost fully ionised models.", spectra.ionised));
    }
    if training.empty > 0 {
        report.warn(format!("{} spectra have no power in some bin, and were left out", training.empty));
    }
    let row = |name: &str, Reconstruction { median, q90, worst }| {
        [name.to_owned()]
            .into_iter()
            .chain([median, q90, worst].map(|error| format!("{:.2}%", 100.0 * error)))
            .collect()
    };
    report.show_table(
        &format!("Errors (rms log ratio) on the {} spectra that were held out", training.held_out),
        &["method", "median", "90th percentile", "worst"],
        &[row("VAE", training.errors), row("two principal components", training.pca_errors)],
    );
    if training.errors.median > training.pca_errors.median.max(0.01) {
        report.warn("two principal components describe these spectra better: give more spectra or more --epochs");
    }
    report.figures(figures::all(trained, spectra.delta2.view()))
}
