//! The flags that say which part of a cube to use, and how to take its spectra.

use std::path::PathBuf;

use clap::Args;
use spinflip_cosmology::Cosmology;
use spinflip_fourier::{Bins, Window};
use spinflip_pspec::{FreqRange, Settings, Weighting};

use crate::Result;
use crate::flags::{set, set_list};
use crate::run::Report;

/// The flags that `cube`, `pspec` and `gpr` share.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Selection")]
pub(super) struct SelectionArgs {
    /// A sub-band in MHz, such as 138-142; repeat it for one result each
    #[arg(long, value_name = "LOW-HIGH")]
    freq_range: Vec<FreqRange>,
    /// The shortest baseline, in wavelengths
    #[arg(long, value_name = "U")]
    umin: Option<f64>,
    /// The longest baseline, in wavelengths
    #[arg(long, value_name = "U")]
    umax: Option<f64>,
    /// The side of the central field that is kept, in degrees
    #[arg(long, visible_alias = "fov-deg", value_name = "DEG")]
    fov: Option<f64>,
    /// Leave out the wedge of sources up to this angle from the phase centre; 90 is the horizon
    #[arg(long, visible_alias = "wedge-deg", value_name = "DEG")]
    wedge: Option<f64>,
    /// Leave out modes less than this above the wedge, or above 0 without one, in h/Mpc
    #[arg(long, alias = "kpar-min", value_name = "K")]
    k_par_min: Option<f64>,
    /// Leave out modes above this k_par, in h/Mpc
    #[arg(long, alias = "kpar-max", value_name = "K")]
    k_par_max: Option<f64>,
    /// planck18, planck15, or changes to one such as planck15,h=0.7 [default: planck18]
    #[arg(long, value_name = "NAME")]
    cosmology: Option<Cosmology>,
    /// The primary beam that is still in the data: ska-low, lofar-hba, lofar-lba-inner, lofar-lba-outer, nenufar,
    /// a12-hba, airy:DIAMETER_M, gaussian:DIAMETER_M, none or a FITS file [default: as the cube records]
    #[arg(long, value_name = "NAME|FILE")]
    beam: Option<PathBuf>,
    /// The edges of the spherical bins, in h/Mpc [default: up to 8 bins of equal ratio]
    #[arg(long, value_name = "A,B,..")]
    k_edges: Option<Bins>,
}

impl SelectionArgs {
    pub(super) fn apply(&self, settings: &mut Settings) {
        set_list(&mut settings.freq_ranges, self.freq_range.clone());
        set(&mut settings.umin, self.umin);
        set(&mut settings.umax, self.umax);
        set(&mut settings.fov_deg, self.fov);
        set(&mut settings.wedge_deg, self.wedge);
        set(&mut settings.k_par_min, self.k_par_min);
        set(&mut settings.k_par_max, self.k_par_max);
        set(&mut settings.cosmology, self.cosmology);
        set(&mut settings.beam, self.beam.clone());
        set(&mut settings.k_edges, self.k_edges.clone());
    }
}

/// The flags of every command that takes spectra of a cube.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Selection")]
pub struct SpectrumArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// The taper along frequency: hann, blackman-harris, blackman, hamming, tukey:A or boxcar [default: hann]
    #[arg(long, value_name = "NAME")]
    window: Option<Window>,
    /// How a cell's weight enters a bin: squared, linear or uniform [default: squared]
    #[arg(long, value_name = "NAME")]
    weighting: Option<Weighting>,
    /// The width of the cylindrical and angular rings, in wavelengths [default: about one cell]
    #[arg(long, value_name = "U")]
    ring_width: Option<f64>,
}

impl SpectrumArgs {
    /// Lays these flags over the settings, and refuses values that no cube could satisfy.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        self.selection.apply(settings);
        set(&mut settings.window, self.window);
        set(&mut settings.weighting, self.weighting);
        set(&mut settings.ring_width, self.ring_width);
        Ok(settings.check()?)
    }
}

/// The defaults of these flags as commented TOML, under the name of their table.
pub fn selection_template(table: &str) -> String {
    format!("[{table}]\n{}", include_str!("../../../assets/settings/selection.toml"))
}

/// Has `work` fill one result for each sub-band: `report` itself if there is one, or else a part such as `138-142MHz`.
pub fn for_each_band(
    settings: &Settings,
    report: &mut Report,
    mut work: impl FnMut(Option<FreqRange>, &mut Report) -> Result<()>,
) -> Result<()> {
    if settings.freq_ranges.len() < 2 {
        return work(settings.freq_ranges.first().copied(), report);
    }
    (settings.freq_ranges.iter())
        .try_for_each(|&band| report.part(&format!("{band}MHz"), &format!("{band} MHz"), |part| work(Some(band), part)))
}
