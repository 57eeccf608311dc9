//! `spinflip pspec`: the power spectra of a cube, or across two.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_formats::table::TableWriter;
use spinflip_plot::Figure;
use spinflip_pspec::figures::{angular_panel, cylindrical_panel, spherical_panel};
use spinflip_pspec::noise::{channel_differences, sefd_jy};
use spinflip_pspec::{Angular, Cylindrical, Estimator, PspecError, Settings, Spectra, Spherical};
use spinflip_radio::cube::Cube;

use super::files::{report_grid, report_sefd};
use super::{SpectrumArgs, for_each_band, in_file, load_cubes, selection_template};
use crate::flags::{Common, set};
use crate::run::{Report, execute};
use crate::settings::JobSettings;
use crate::terminal::{significant, with_error};
use crate::{Error, Result};

/// The flags of `spinflip pspec`.
#[derive(Args, Debug)]
pub struct PspecArgs {
    /// The visibility cube
    #[arg(value_name = "CUBE.h5")]
    cube: Option<PathBuf>,
    /// Subtract the spectra of this noise cube: a time difference or Stokes V
    #[arg(long, value_name = "NOISE.h5")]
    noise: Option<PathBuf>,
    /// Subtract white noise at the level of the cube's own channel differences
    #[arg(long)]
    noise_from_channels: bool,
    /// Take the cross spectra with this cube, to which independent noise adds no bias
    #[arg(long, value_name = "OTHER.h5")]
    cross: Option<PathBuf>,
    #[command(flatten)]
    spectrum: SpectrumArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PspecJob {
    cube: Option<PathBuf>,
    noise: Option<PathBuf>,
    noise_from_channels: bool,
    cross: Option<PathBuf>,
    selection: Settings,
}

impl JobSettings for PspecJob {
    const JOB: &str = "pspec";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/pspec.toml").to_owned() + &selection_template("selection")
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        [self.cube.as_mut(), self.noise.as_mut(), self.cross.as_mut(), self.selection.beam_file_mut()]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl PspecArgs {
    pub(super) fn run(self) -> Result<()> {
        let mut config = self.common.load::<PspecJob>()?;
        let job = &mut config.settings;
        set(&mut job.cube, self.cube);
        set(&mut job.noise, self.noise);
        set(&mut job.cross, self.cross);
        job.noise_from_channels |= self.noise_from_channels;
        self.spectrum.apply(&mut job.selection)?;

        let job = &config.settings;
        let path = job.cube.as_ref().ok_or_else(|| Error::bad_input("give a cube: spinflip pspec CUBE.h5"))?;
        let paths: Vec<&PathBuf> = [&job.cube, &job.noise, &job.cross].into_iter().flatten().collect();
        if paths.len() + usize::from(job.noise_from_channels) > 2 {
            let cause = "--noise, --noise-from-channels and --cross each remove the noise; give only one of them";
            return Err(Error::bad_input(cause));
        }
        execute(&self.common, &config, |_, report| {
            let cubes = load_cubes(&paths, &job.selection, report)?;
            for_each_band(&job.selection, report, |band, report| {
                let cubes = job.selection.select(&cubes, band).map_err(in_file(path))?;
                job.measure(&cubes).map_err(in_file(path))?.report(&cubes[0], report)
            })
        })
    }
}

/// The spectra of one band.
struct Measured {
    estimator: Estimator,
    total: Spectra,
    noise: Option<Noise>,
}

struct Noise {
    source: &'static str,
    sefd_jy: Option<f64>,
    spectra: Spectra,
}

impl PspecJob {
    fn measure(&self, cubes: &[Cube]) -> Result<Measured, PspecError> {
        let estimator = Estimator::new(&cubes[0], &self.selection)?;
        let total = match self.cross {
            Some(_) => estimator.cross_spectra(&cubes[0], &cubes[1])?,
            None => estimator.spectra(&cubes[0])?,
        };
        let noise = if self.noise.is_some() {
            Some(Noise {
                source: "the noise cube",
                spectra: estimator.spectra(&cubes[1])?,
                sefd_jy: sefd_jy(&cubes[1])?,
            })
        } else if self.noise_from_channels {
            let cube = channel_differences(&cubes[0])?;
            Some(Noise {
                source: "channel differences",
                spectra: estimator.white_noise_spectra(&cube)?,
                sefd_jy: sefd_jy(&cube)?,
            })
        } else {
            None
        };
        Ok(Measured { estimator, total, noise })
    }
}

impl Measured {
    fn report(self, cube: &Cube, report: &mut Report) -> Result<()> {
        let (geometry, beam) = (self.estimator.geometry(), cube.metadata.beam.as_ref().map(ToString::to_string));
        report_grid(cube.grid(), report);
        report.say(format!("Redshift {:.3}; beam {}.", geometry.redshift, beam.as_deref().unwrap_or_default()));
        report.set("redshift", geometry.redshift);
        report.set("beam", beam);

        let net = self.noise.as_ref().map_or_else(|| self.total.clone(), |noise| self.total.minus(&noise.spectra));
        let mut shown = vec![("Δ^{2}", &net.spherical)];
        report.set("spherical", &net.spherical);
        if let Some(noise) = &self.noise {
            report_sefd(noise.sefd_jy, noise.source, report);
            report.set("total", &self.total.spherical);
            report.set("noise", &noise.spectra.spherical);
            shown =
                vec![("net", &net.spherical), ("total", &self.total.spherical), ("noise", &noise.spectra.spherical)];
        }
        show_spherical(&net.spherical, self.noise.is_some(), report);
        report.csv("spherical", spherical_table(&net.spherical))?;
        report.csv("cylindrical", cylindrical_table(&net.cylindrical))?;
        report.csv("angular", angular_table(&net.angular))?;
        let panels = [
            ("spherical", spherical_panel(&shown), "The spherical spectrum, with errors of 1σ."),
            (
                "cylindrical",
                cylindrical_panel(&net.cylindrical, geometry),
                "The cylindrical spectrum; grey is cut or not positive.",
            ),
            (
                "angular",
                angular_panel(&net.angular, cube),
                "The angular spectrum of each channel; grey is flagged or not positive.",
            ),
        ];
        report.figures(panels.map(|(name, panel, caption)| (name, Figure::single(panel), caption)))
    }
}

fn show_spherical(spectrum: &Spherical, is_net: bool, report: &mut Report) {
    let Spherical { k_edges, k, delta2_mk2, delta2_err_mk2, modes } = spectrum;
    let row = |bin: usize| {
        vec![significant(k[bin], 3), with_error(delta2_mk2[bin], delta2_err_mk2[bin]), modes[bin].to_string()]
    };
    let (filled, empty): (Vec<usize>, Vec<usize>) = (0..k.len()).partition(|&bin| modes[bin] > 0);
    let caption = if is_net { "Spherical spectrum, less the noise" } else { "Spherical spectrum" };
    report.show_table(caption, &["k (h/Mpc)", "Δ² (mK²)", "modes"], &filled.into_iter().map(row).collect::<Vec<_>>());
    if let Some(&first) = empty.first() {
        let (count, low, high) = (empty.len(), k_edges[first], k_edges[first + 1]);
        report.warn(format!("no mode lies in {count} of the k bins, of which the first is {low}-{high} h/Mpc"));
    }
}

fn spherical_table(spectrum: &Spherical) -> TableWriter {
    let (edges, modes) = (&spectrum.k_edges, spectrum.modes.iter().map(|&count| count as f64).collect::<Vec<_>>());
    TableWriter::from_columns(&[
        ("k_low", &edges[..edges.len() - 1]),
        ("k_high", &edges[1..]),
        ("k", &spectrum.k),
        ("delta2_mk2", &spectrum.delta2_mk2),
        ("delta2_err_mk2", &spectrum.delta2_err_mk2),
        ("modes", &modes),
    ])
}

fn cylindrical_table(spectrum: &Cylindrical) -> TableWriter {
    let Cylindrical { k_perp_edges: edges, k_perp, k_par, power, power_err } = spectrum;
    let mut table = TableWriter::new(["k_perp_low", "k_perp_high", "k_perp", "k_par", "power", "power_err"]);
    for ((delay, ring), &power) in power.indexed_iter() {
        table.row([edges[ring], edges[ring + 1], k_perp[ring], k_par[delay], power, power_err[[delay, ring]]]);
    }
    table
}

fn angular_table(spectrum: &Angular) -> TableWriter {
    let Angular { multipole, freq_mhz, power, power_err } = spectrum;
    let mut table = TableWriter::new(["freq_mhz", "multipole", "power", "power_err"]);
    for ((channel, ring), &power) in power.indexed_iter() {
        table.row([freq_mhz[channel], multipole[ring], power, power_err[[channel, ring]]]);
    }
    table
}
