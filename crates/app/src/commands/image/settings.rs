//! The flags and settings of `spinflip image`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use spinflip_imaging::clean::CleanSettings;
use spinflip_imaging::{Scheme, Weighting};
use spinflip_pspec::FreqRange;
use spinflip_radio::coords::RaDec;
use spinflip_radio::cube::Field;

use crate::flags::{Common, set};
use crate::settings::{Config, JobSettings};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Weight {
    Natural,
    Uniform,
    Briggs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Times {
    All,
    Even,
    Odd,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ImageSettings {
    pub visibilities: Option<PathBuf>,
    size: Option<usize>,
    cell_arcsec: Option<f64>,
    ra_deg: Option<f64>,
    dec_deg: Option<f64>,
    pub freq_range: Option<FreqRange>,
    pub times: Times,
    pub channels_out: usize,
    weight: Weight,
    robust: f64,
    taper_gaussian_arcsec: Option<f64>,
    taper_edge_wavelengths: Option<f64>,
    pub accuracy: f64,
    pub clean: bool,
    pub deconvolution: CleanSettings,
}

impl Default for ImageSettings {
    fn default() -> Self {
        Self {
            visibilities: None,
            size: None,
            cell_arcsec: None,
            ra_deg: None,
            dec_deg: None,
            freq_range: None,
            times: Times::All,
            channels_out: 1,
            weight: Weight::Natural,
            robust: 0.0,
            taper_gaussian_arcsec: None,
            taper_edge_wavelengths: None,
            accuracy: 1e-6,
            clean: false,
            deconvolution: CleanSettings::default(),
        }
    }
}

impl JobSettings for ImageSettings {
    const JOB: &str = "image";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/image.toml").into()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.visibilities.iter_mut().collect()
    }
}

fn radians(arcsec: f64) -> f64 {
    (arcsec / 3600.0).to_radians()
}

impl ImageSettings {
    pub fn field(&self) -> Result<Field> {
        let field = self.size.zip(self.cell_arcsec).map(|(pixels, cell)| Field { pixels, pixel_rad: radians(cell) });
        field.ok_or_else(|| Error::bad_input("give the image's geometry with both --size and --cell-arcsec"))
    }

    /// The centre that was asked for, if any.
    pub fn centre(&self) -> Result<Option<RaDec>> {
        match (self.ra_deg, self.dec_deg) {
            (None, None) => Ok(None),
            (Some(ra), Some(dec)) if ra.abs() <= 360.0 && dec.abs() <= 90.0 => {
                Ok(Some(RaDec { ra_rad: ra.to_radians(), dec_rad: dec.to_radians() }))
            }
            _ => Err(Error::bad_input("a centre needs both --ra-deg, from -360 to 360, and --dec-deg, from -90 to 90")),
        }
    }

    pub fn weighting(&self) -> Weighting {
        let scheme = match self.weight {
            Weight::Natural => Scheme::Natural,
            Weight::Uniform => Scheme::Uniform,
            Weight::Briggs => Scheme::Briggs { robust: self.robust },
        };
        let gaussian_taper_rad = self.taper_gaussian_arcsec.map(radians);
        Weighting { scheme, gaussian_taper_rad, edge_taper_wavelengths: self.taper_edge_wavelengths }
    }
}

/// The flags of `spinflip image`.
#[derive(Args, Debug)]
#[command(allow_negative_numbers = true)]
pub struct ImageArgs {
    /// A UVH5 or UVFITS file, or a Measurement Set
    #[arg(value_name = "VIS")]
    visibilities: Option<PathBuf>,
    /// The pixels along a side
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// The side of a pixel
    #[arg(long, value_name = "ARCSEC")]
    cell_arcsec: Option<f64>,
    /// The right ascension of the image's centre [default: the phase centre's, or a drift scan's middle zenith]
    #[arg(long, value_name = "DEG")]
    ra_deg: Option<f64>,
    /// Its declination
    #[arg(long, value_name = "DEG")]
    dec_deg: Option<f64>,
    /// Only the channels in this range, in MHz
    #[arg(long, value_name = "LOW-HIGH")]
    freq_range: Option<FreqRange>,
    /// The time samples to image; the two halves give `cube` its noise [default: all]
    #[arg(long, ignore_case = true)]
    times: Option<Times>,
    /// Also image this many sub-bands, as dirty-0000.fits and so on [default: 1]
    #[arg(long, value_name = "N")]
    channels_out: Option<usize>,
    /// The imaging weights [default: natural]
    #[arg(long, ignore_case = true)]
    weight: Option<Weight>,
    /// For Briggs weights: from -2, nearly uniform, to 2, nearly natural [default: 0]
    #[arg(long, value_name = "R")]
    robust: Option<f64>,
    /// Convolve the image with a Gaussian of this full width at half maximum
    #[arg(long, value_name = "ARCSEC")]
    taper_gaussian_arcsec: Option<f64>,
    /// Leave out the samples this near to the edge of the uv grid
    #[arg(long, value_name = "WAVELENGTHS")]
    taper_edge_wavelengths: Option<f64>,
    /// The rms error of gridding, relative to the image's rms [default: 1e-6]
    #[arg(long, value_name = "EPSILON")]
    accuracy: Option<f64>,
    /// Deconvolve, and write image.fits, model.fits and residual.fits
    #[arg(long, help_heading = "CLEAN")]
    clean: bool,
    /// The most iterations [default: 1000000]
    #[arg(long, value_name = "N", help_heading = "CLEAN")]
    niter: Option<usize>,
    /// The share of the peak that an iteration subtracts [default: 0.1]
    #[arg(long, value_name = "SHARE", help_heading = "CLEAN")]
    gain: Option<f64>,
    /// The share of the peak that is subtracted between major cycles [default: 0.8]
    #[arg(long, value_name = "SHARE", help_heading = "CLEAN")]
    mgain: Option<f64>,
    /// Below this, clean only at or beside existing components; 0 for no mask [default: 4]
    #[arg(long, value_name = "SIGMA", help_heading = "CLEAN")]
    auto_mask: Option<f64>,
    /// End at this many times the residual's rms [default: 1]
    #[arg(long, value_name = "SIGMA", help_heading = "CLEAN")]
    auto_threshold: Option<f64>,
    /// End at this peak [default: 0]
    #[arg(long, value_name = "JY", help_heading = "CLEAN")]
    threshold_jy: Option<f64>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl ImageArgs {
    pub(super) fn config(&self) -> Result<Config<ImageSettings>> {
        let mut config = self.common.load::<ImageSettings>()?;
        let settings = &mut config.settings;
        set(&mut settings.visibilities, self.visibilities.clone());
        set(&mut settings.size, self.size);
        set(&mut settings.cell_arcsec, self.cell_arcsec);
        set(&mut settings.ra_deg, self.ra_deg);
        set(&mut settings.dec_deg, self.dec_deg);
        set(&mut settings.freq_range, self.freq_range);
        set(&mut settings.times, self.times);
        set(&mut settings.channels_out, self.channels_out);
        set(&mut settings.weight, self.weight);
        set(&mut settings.robust, self.robust);
        set(&mut settings.taper_gaussian_arcsec, self.taper_gaussian_arcsec);
        set(&mut settings.taper_edge_wavelengths, self.taper_edge_wavelengths);
        set(&mut settings.accuracy, self.accuracy);
        settings.clean |= self.clean;
        let clean = &mut settings.deconvolution;
        let before = clean.clone();
        set(&mut clean.niter, self.niter);
        set(&mut clean.gain, self.gain);
        set(&mut clean.mgain, self.mgain);
        set(&mut clean.auto_mask, self.auto_mask);
        set(&mut clean.auto_threshold, self.auto_threshold);
        set(&mut clean.threshold_jy, self.threshold_jy);
        clean.check()?;
        if *clean != before && !settings.clean {
            return Err(Error::bad_input("CLEAN's flags need --clean"));
        }
        if self.robust.is_some() && settings.weight != Weight::Briggs {
            return Err(Error::bad_input("--robust needs --weight briggs"));
        }
        Ok(config)
    }
}
