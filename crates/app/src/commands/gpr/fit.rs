//! `spinflip gpr fit`, and the demonstration of it.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use spinflip_formats::image::write_images;
use spinflip_gpr::{Model, compact_images};
use spinflip_observe::Cubes;
use spinflip_radio::cube::Cube;

use super::inputs::Inputs;
use super::results;
use super::settings::{Options, Settings, SharedArgs};
use crate::commands::cubes::{for_each_band, write_cube};
use crate::flags::set;
use crate::run::{Report, Run, execute};
use crate::{Error, Result};

/// The forms in which the components are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum CubeForms {
    #[default]
    All,
    Hdf5,
    None,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitOptions {
    truth: Option<PathBuf>,
    cubes: CubeForms,
}

impl Options for FitOptions {
    const JOB: &str = "gpr fit";
    const TEMPLATE: &str = "\
        # A cube of the true signal, with which the spectra are compared.\n\
        # truth = \"signal.h5\"\n\
        # The components and residuals are written as all (HDF5 and FITS), hdf5 or none.\n\
        cubes = \"all\"\n";

    fn input(&mut self) -> Option<&mut PathBuf> {
        self.truth.as_mut()
    }
}

/// The arguments of `gpr fit`.
#[derive(Args, Debug)]
pub struct FitArgs {
    /// A cube of the true signal, with which the spectra are compared
    #[arg(long, value_name = "SIGNAL.h5")]
    truth: Option<PathBuf>,
    /// The forms in which the components and residuals are written; `all` is HDF5 and FITS [default: all]
    #[arg(long)]
    cubes: Option<CubeForms>,
    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: FitArgs) -> Result<()> {
    let mut config = args.shared.resolve::<FitOptions>()?;
    set(&mut config.settings.options.truth, args.truth);
    set(&mut config.settings.options.cubes, args.cubes);
    if config.settings.model.len() > 1 {
        return Err(Error::bad_input("`gpr fit` takes one model; `gpr compare` fits several"));
    }
    execute(&args.shared.common, &config, |run, report| fit(&config.settings, run, report))
}

fn fit(settings: &Settings<FitOptions>, run: Run<'_>, report: &mut Report) -> Result<()> {
    let (inputs, FitOptions { truth, cubes }) = (Inputs::read(settings, report)?, &settings.options);
    let truth = inputs.read_truth(truth.as_deref())?;
    for_each_band(&settings.selection, report, |band, report| {
        let (observation, choice) = (inputs.observe(band)?, &inputs.models[0]);
        let truth = truth.as_ref().map(|truth| truth.spectra(&observation)).transpose()?;
        results::describe(&observation, report);
        report.set("model", &choice.label);
        let fit = inputs.fit(&observation, choice, &settings.fit, run, report)?;
        let beside = report.path("cube")?;
        let write = |name: &str, cube: Cube| {
            spinflip_formats::cube::write_cube(&beside.with_file_name(format!("{name}.h5")), &cube)?;
            if *cubes == CubeForms::All {
                write_images(&beside.with_file_name(format!("{name}.fits")), &compact_images(&cube)?)?;
            }
            Ok(())
        };
        let (written, recorded) = rayon::join(
            || if *cubes == CubeForms::None { Ok(()) } else { fit.for_each_cube(&observation, write) },
            || results::record(&observation, &fit, truth.as_ref(), report),
        );
        recorded.and(written)
    })
}

/// This pipeline's half of `spinflip demo`.
pub fn demo(run: Run<'_>, cubes: &Cubes, report: &mut Report) -> Result<()> {
    let save = |name: &str, cube| -> Result<PathBuf> {
        write_cube(report, name, cube, false)?;
        report.path(&format!("{name}.h5"))
    };
    let settings = Settings {
        data: vec![save("data", &cubes.data)?],
        noise: vec![save("noise", &cubes.noise)?],
        model: vec![Model::default_name(1).into()],
        options: FitOptions { truth: Some(save("truth", &cubes.signal)?), cubes: CubeForms::None },
        ..Settings::default()
    };
    report.say("Band powers tend to lie above the truth, as they hold what the gain errors and the subtraction leave.");
    fit(&settings, run, report)
}
