//! `spinflip reion lightcone`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spinflip_cosmology::redshift_of;
use spinflip_formats::lightcone::{CubeAxes, write_cube};
use spinflip_formats::table::TableWriter;
use spinflip_pspec::FreqRange;
use spinflip_reion::{LightCone, LightConeSettings, Model, SkyCube, SkySettings, figures};

use super::inputs::{box_side_mpc, is_npy, of_file, read_box, read_lightcone};
use super::{BoxFlags, T_STAR_NOTE, warn_of_heating};
use crate::flags::{Common, set};
use crate::run::{self, Report, Run};
use crate::settings::JobSettings;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    input: Option<PathBuf>,
    box_mpc: Option<f64>,
    lightcone: LightConeSettings,
}

impl JobSettings for Settings {
    const JOB: &'static str = "reion lightcone";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/reion-lightcone.toml").to_owned() + &super::box_template("lightcone.box")
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.input.iter_mut().collect()
    }
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A 21cmFAST light-cone (.h5), or a .npy box in mK with --box-mpc, to resample [default: simulate one]
    #[arg(value_name = "FILE", conflicts_with_all = ["model", "deposit"])]
    input: Option<PathBuf>,
    /// Changes to the fiducial model, such as log10_fesc10=-1.2,log10_mturn=9
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parameter)]
    model: Vec<(usize, f64)>,
    /// The band's edges in MHz [default: 138-146, or all of a 21cmFAST light-cone]
    #[arg(long, value_name = "LOW-HIGH")]
    freq_range: Option<FreqRange>,
    /// The width of a channel [default: 125]
    #[arg(long, value_name = "KHZ")]
    channel_khz: Option<f64>,
    /// The side of the field in degrees; the box is tiled over a field wider than itself [default: the box's]
    #[arg(long, visible_alias = "fov-deg", value_name = "DEG")]
    fov: Option<f64>,
    /// Pixels along that side [default: two for each cell]
    #[arg(long, value_name = "N")]
    pixels: Option<usize>,
    /// Right ascension of the centre [default: 0]
    #[arg(long, value_name = "DEG", allow_negative_numbers = true)]
    ra_deg: Option<f64>,
    /// Declination of the centre [default: -30]
    #[arg(long, value_name = "DEG", allow_negative_numbers = true)]
    dec_deg: Option<f64>,
    #[command(flatten)]
    volume: BoxFlags,
    #[command(flatten)]
    common: Common,
}

/// The place of a parameter among [`Model::NAMES`], and its value.
fn parameter(text: &str) -> Result<(usize, f64), String> {
    let parsed = text.split_once('=').and_then(|(name, value)| {
        Some((
            Model::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()))?,
            value.trim().parse().ok()?,
        ))
    });
    parsed.ok_or_else(|| format!("write NAME=VALUE, where NAME is one of {}", Model::NAMES.join(", ")))
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut config = self.common.load::<Settings>()?;
        let Settings { input, box_mpc, lightcone: LightConeSettings { sky, model, volume } } = &mut config.settings;
        set(input, self.input);
        let mut values = model.values();
        self.model.iter().for_each(|&(place, value)| values[place] = value);
        *model = Model::from_values(values);
        set(&mut sky.freq_range_mhz, self.freq_range.map(|band| [band.low_mhz, band.high_mhz]));
        set(&mut sky.channel_khz, self.channel_khz);
        set(&mut sky.fov_deg, self.fov);
        set(&mut sky.pixels, self.pixels);
        set(&mut sky.ra_deg, self.ra_deg);
        set(&mut sky.dec_deg, self.dec_deg);
        self.volume.apply(volume, input.is_some().then_some(&mut *box_mpc))?;
        if box_mpc.is_some() && !input.as_deref().is_some_and(is_npy) {
            return Err(Error::bad_input(
                "`box_mpc` is the side of a .npy box; a light-cone file has its own, and a drawn box `side_mpc`",
            ));
        }
        if self.volume.cosmology.is_some() && input.as_deref().is_some_and(|path| !is_npy(path)) {
            return Err(Error::bad_input("--cosmology cannot replace the one that a light-cone file records"));
        }

        let settings = &config.settings;
        run::execute(&self.common, &config, |run, report| {
            let cube = match &settings.input {
                Some(path) => settings.resample(path, report)?,
                None => simulate(&settings.lightcone, run, report)?,
            };
            write(&cube, &settings.lightcone.sky, report)
        })
    }
}

impl Settings {
    fn resample(&self, path: &Path, report: &mut Report) -> Result<SkyCube> {
        let (settings, max_memory_gb) = (&self.lightcone, self.lightcone.volume.max_memory_gb);
        if !is_npy(path) {
            return read_lightcone(path, max_memory_gb)?.resample(&settings.sky, max_memory_gb).map_err(of_file(path));
        }
        let (side_mpc, field) = (box_side_mpc(path, self.box_mpc)?, read_box(path, max_memory_gb)?);
        let cone = LightCone::from_box(field.view(), side_mpc, settings).map_err(of_file(path))?;
        view(&cone, field.dim().2, settings, report)
    }
}

fn simulate(settings: &LightConeSettings, run: Run<'_>, report: &mut Report) -> Result<SkyCube> {
    let (cone, history) = LightCone::simulate(settings, run.seed, run.monitor)?;
    let mut table = TableWriter::new(["z", "mean_xhi", "mean_tb_mk"]);
    history.iter().for_each(|epoch| table.row([epoch.redshift, epoch.mean_xhi, epoch.mean_tb_mk]));
    report.csv("history", table)?;
    report.set("history", &history);
    let (near, far) = (history[0], history[history.len() - 1]);
    report.say(format!(
        "The mean x_HI falls from {:.3} at z = {:.2} to {:.3} at z = {:.2}.",
        far.mean_xhi, far.redshift, near.mean_xhi, near.redshift
    ));
    report.say(T_STAR_NOTE);
    warn_of_heating(report, far.redshift);
    view(&cone, settings.volume.grid()?.shape()[2], settings, report)
}

/// Resamples a light-cone that was built for these settings from a box `depth_cells` deep.
fn view(cone: &LightCone, depth_cells: usize, settings: &LightConeSettings, report: &mut Report) -> Result<SkyCube> {
    let slices = cone.brightness_mk().dim().2;
    if slices > depth_cells {
        report.warn(format!(
            "the band is {slices} cells deep and the box {depth_cells}, so structures repeat in frequency"
        ));
    }
    Ok(cone.resample(&settings.sky_in_band(), settings.volume.max_memory_gb)?)
}

fn write(cube: &SkyCube, sky: &SkySettings, report: &mut Report) -> Result<()> {
    let &SkyCube { pixel_rad, channel_width_hz, tiles, .. } = cube;
    let axes =
        CubeAxes { centre_deg: [sky.ra_deg, sky.dec_deg], pixel_rad, first_freq_hz: cube.freq_hz[0], channel_width_hz };
    let mut table = TableWriter::new(["freq_mhz", "z", "mean_tb_mk", "rms_tb_mk"]);
    for (&freq_hz, [mean, rms]) in cube.freq_hz.iter().zip(cube.channel_moments_mk()) {
        table.row([freq_hz / 1e6, redshift_of(freq_hz), mean, rms]);
    }
    report.csv("channels", table)?;

    let (channels, pixels, _) = cube.brightness_mk.dim();
    let field_deg = (pixel_rad * pixels as f64).to_degrees();
    let [low, high] = [0, channels - 1].map(|channel| cube.freq_hz[channel] / 1e6);
    report.set("channels", channels);
    report.set("freq_range_mhz", [low, high]);
    report.set("pixels", pixels);
    report.set("field_deg", field_deg);
    report.set("tiles", tiles);
    report.say(format!(
        "lightcone.fits has {pixels} × {pixels} pixels over {field_deg:.3}°, and {channels} channels at {low:.3} to \
         {high:.3} MHz, in mK."
    ));
    if tiles > 1.0 {
        report.say(format!("The box is tiled {tiles:.2} times across the field."));
    }
    let caption = "The central channel, a cut along frequency, and each channel's mean and rms.";
    let path = report.path("lightcone.fits")?;
    let (drawn, written) = rayon::join(
        || report.figures([("lightcone", figures::sky_cube(cube), caption)]),
        || write_cube(&path, cube.brightness_mk.view(), &axes),
    );
    written?;
    drawn
}
