//! `spinflip cube`: visibility cubes from images, from even and odd halves, and from several nights.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_fourier::Window;
use spinflip_plot::Figure;
use spinflip_pspec::combine::{combine_nights, common_part};
use spinflip_pspec::figures::{cube_figure, cylindrical_panel, spherical_panel};
use spinflip_pspec::images::{CubeSettings, Trim};
use spinflip_pspec::noise::{channel_differences, sefd_jy, sum_and_difference};
use spinflip_pspec::{Estimator, PspecError, Settings};
use spinflip_radio::cube::Cube;

use super::files::{read_one_field, report_grid, report_sefd, settle_beam, warn_of_holes};
use super::images::{ImageSet, expand};
use super::selection::SelectionArgs;
use super::{for_each_band, in_file, selection_template, write_cube};
use crate::flags::{Common, set, set_list};
use crate::run::{Report, Run, execute};
use crate::settings::JobSettings;
use crate::{Error, Result};

/// The flags of `spinflip cube`.
#[derive(Args, Debug)]
#[command(
    after_help = "From images, baselines run from 50 to 250 wavelengths unless --umin and --umax say otherwise. \
    The wedge, k and cosmology flags shape only the spectra in the report."
)]
pub struct CubeArgs {
    /// FITS images, or text files that list them; with --odd-images, those of the even time samples
    #[arg(long, alias = "even-images", value_name = "FILE", num_args = 1..)]
    images: Vec<PathBuf>,
    /// Their PSFs, in any order
    #[arg(long, alias = "even-psfs", value_name = "FILE", num_args = 1..)]
    psfs: Vec<PathBuf>,
    /// The images of the odd time samples, to write data.h5 and noise.h5 in place of cube.h5
    #[arg(long, value_name = "FILE", num_args = 1..)]
    odd_images: Vec<PathBuf>,
    /// Their PSFs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    odd_psfs: Vec<PathBuf>,
    /// Cubes in place of images; several are nights, of which the weighted mean is taken
    #[arg(long, alias = "even-cubes", value_name = "CUBE.h5", num_args = 1..)]
    cubes: Vec<PathBuf>,
    /// The cubes of the odd time samples, to write data.h5 and noise.h5
    #[arg(long, value_name = "CUBE.h5", num_args = 1..)]
    odd_cubes: Vec<PathBuf>,
    /// Cut the field to --fov before the transform, or after it [default: before]
    #[arg(long, value_name = "before|after")]
    trim: Option<Trim>,
    /// A window over each image and PSF, such as hann or tukey:0.2 [default: boxcar]
    #[arg(long, visible_alias = "image-window", value_name = "NAME")]
    window: Option<Window>,
    /// The duration of one visibility, which an SEFD needs
    #[arg(long, value_name = "SECONDS")]
    integration_s: Option<f64>,
    /// The whole observing time, which is only recorded
    #[arg(long, value_name = "SECONDS")]
    total_time_s: Option<f64>,
    /// Also write each cube as FITS images in kelvin
    #[arg(long)]
    fits: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CubeJob {
    images: Vec<PathBuf>,
    psfs: Vec<PathBuf>,
    odd_images: Vec<PathBuf>,
    odd_psfs: Vec<PathBuf>,
    cubes: Vec<PathBuf>,
    odd_cubes: Vec<PathBuf>,
    fits: bool,
    cube: CubeSettings,
}

impl JobSettings for CubeJob {
    const JOB: &str = "cube";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/cube.toml").to_owned() + &selection_template("cube.selection")
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        let Self { images, psfs, odd_images, odd_psfs, cubes, odd_cubes, cube, .. } = self;
        [images, psfs, odd_images, odd_psfs, cubes, odd_cubes]
            .into_iter()
            .flatten()
            .chain(cube.selection.beam_file_mut())
            .collect()
    }
}

impl CubeArgs {
    pub(super) fn run(self) -> Result<()> {
        let mut config = self.common.load::<CubeJob>()?;
        let job = &mut config.settings;
        for (setting, flag) in [
            (&mut job.images, self.images),
            (&mut job.psfs, self.psfs),
            (&mut job.odd_images, self.odd_images),
            (&mut job.odd_psfs, self.odd_psfs),
        ] {
            set_list(setting, flag);
            expand(setting)?;
        }
        set_list(&mut job.cubes, self.cubes);
        set_list(&mut job.odd_cubes, self.odd_cubes);
        set(&mut job.cube.trim, self.trim);
        set(&mut job.cube.image_window, self.window);
        set(&mut job.cube.integration_s, self.integration_s);
        set(&mut job.cube.total_time_s, self.total_time_s);
        job.fits |= self.fits;
        self.selection.apply(&mut job.cube.selection);
        job.check()?;

        let job = &config.settings;
        execute(&self.common, &config, |run, report| {
            if job.cubes.is_empty() { job.stack_images(run, report) } else { job.join_cubes(report) }
        })
    }
}

impl CubeJob {
    fn check(&self) -> Result<()> {
        let has_images =
            [&self.images, &self.psfs, &self.odd_images, &self.odd_psfs].iter().any(|list| !list.is_empty());
        let cause = if self.images.is_empty() && self.cubes.is_empty() {
            "give --images with their --psfs, or give --cubes"
        } else if has_images && !(self.cubes.is_empty() && self.odd_cubes.is_empty()) {
            "give images or cubes, not both; make a cube of the images first"
        } else if self.odd_images.is_empty() && !self.odd_psfs.is_empty() {
            "--odd-psfs needs --odd-images"
        } else if !has_images && self.cube.image_window != Window::Boxcar {
            "--window multiplies images, so it cannot be given with --cubes"
        } else {
            return Ok(self.cube.check()?);
        };
        Err(Error::bad_input(cause))
    }

    fn stack_images(&self, run: Run<'_>, report: &mut Report) -> Result<()> {
        let halves = [(&self.images, &self.psfs), (&self.odd_images, &self.odd_psfs)];
        let sets = (halves.into_iter().filter(|(images, _)| !images.is_empty()))
            .map(|(images, psfs)| ImageSet::read(images, psfs, &self.cube, run.monitor))
            .collect::<Result<Vec<_>>>()?;
        for_each_band(&self.cube.selection, report, |band, report| {
            let halves = sets.iter().map(|set| set.assemble(&self.cube, band, report));
            let mut cubes = data_and_noise(halves.collect::<Result<_>>()?, report)?;
            settle_beam(&mut cubes, &self.cube.selection, report)?;
            self.publish(&cubes, report)
        })
    }

    fn join_cubes(&self, report: &mut Report) -> Result<()> {
        let mut even = read_one_field(&[&self.cubes[..], &self.odd_cubes].concat())?;
        settle_beam(&mut even, &self.cube.selection, report)?;
        for cube in &mut even {
            set(&mut cube.metadata.integration_s, self.cube.integration_s);
        }
        let odd = even.split_off(self.cubes.len());
        let mean =
            |mut nights: Vec<Cube>| if nights.len() > 1 { Some(combine_nights(&nights)) } else { nights.pop().map(Ok) };
        let mut cubes = data_and_noise([even, odd].into_iter().filter_map(mean).collect::<Result<_, _>>()?, report)?;
        for cube in &mut cubes {
            set(&mut cube.metadata.total_time_s, self.cube.total_time_s);
        }
        warn_of_holes(&self.cubes[0], &cubes, report)?;
        for_each_band(&self.cube.selection, report, |band, report| {
            self.publish(&self.cube.selection.select(&cubes, band).map_err(in_file(&self.cubes[0]))?, report)
        })
    }

    /// Writes and shows one cube, or data and noise.
    fn publish(&self, cubes: &[Cube], report: &mut Report) -> Result<()> {
        let (data, names) = (&cubes[0], if cubes.len() == 1 { &["cube"][..] } else { &["data", "noise"] });
        names.iter().zip(cubes).try_for_each(|(name, cube)| write_cube(report, name, cube, self.fits))?;
        report.say(format!("Wrote {}.h5.", names.join(".h5 and ")));
        report_grid(data.grid(), report);
        report.set("beam", data.metadata.beam.as_ref().map(ToString::to_string));
        if let Some(noise) = cubes.get(1) {
            report_sefd(sefd_jy(noise)?, "the difference of the halves", report);
        } else if let Ok(differences) = channel_differences(data) {
            report_sefd(sefd_jy(&differences)?, "channel differences", report);
        }
        let mut figures =
            vec![("image", cube_figure(data), "The middle channel's image, and the weights of the cells.")];
        if data.metadata.beam.is_none() {
            report.warn("the cube records no beam, so `pspec` and `gpr` will need --beam");
        } else {
            match spectra_figure(names, cubes, &self.cube.selection) {
                Ok(figure) => figures.push(("spectra", figure, "The power spectra, as `spinflip pspec` gives them.")),
                Err(cause) => report.say(format!("No spectrum is shown: {cause}.")),
            }
        }
        report.figures(figures)
    }
}

/// One cube as it is, or the half sum and the half difference of two.
fn data_and_noise(halves: Vec<Cube>, report: &mut Report) -> Result<Vec<Cube>> {
    if halves.len() < 2 {
        return Ok(halves);
    }
    let shared = common_part(&halves).map_err(|error| Error::bad_input(format!("the even and odd halves: {error}")))?;
    let (channels, cells) = shared[0].grid().shape();
    if halves.iter().any(|half| half.grid().shape() != (channels, cells)) {
        report.warn(format!("the halves differ; the {channels} channels and {cells} pairs of cells in both are kept"));
    }
    let (data, noise) = sum_and_difference(&shared[0], &shared[1])?;
    Ok(vec![data, noise])
}

/// The spherical spectra of named cubes, and the cylindrical spectrum of the first.
pub fn spectra_figure(names: &[&str], cubes: &[Cube], selection: &Settings) -> Result<Figure, PspecError> {
    let estimator = Estimator::new(&cubes[0], selection)?;
    let spectra = cubes.iter().map(|cube| estimator.spectra(cube)).collect::<Result<Vec<_>, _>>()?;
    let named: Vec<_> = names.iter().copied().zip(spectra.iter().map(|spectra| &spectra.spherical)).collect();
    let panels = [spherical_panel(&named), cylindrical_panel(&spectra[0].cylindrical, estimator.geometry())];
    Ok(Figure::grid(2, panels).frame_size(320, 320))
}
