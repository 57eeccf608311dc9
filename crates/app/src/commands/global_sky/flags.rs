//! The flags that describe a sky, an antenna and a night.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use spinflip_global::signal::{Signal, SignalShape};
use spinflip_global::sky::{ModelSettings, NoiseKind, Profile, SimulationSettings, Systematic};
use spinflip_pspec::FreqRange;
use spinflip_radio::coords::Site;
use spinflip_radio::sky_map::SkyFrame;
use spinflip_radio::time::Utc;

use crate::flags::{choice, set};
use crate::{Error, Result};

/// The profile of Bowman et al. 2018, Nature 555, 67, figure 1.
const EDGES_SIGNAL: Signal = Signal::FlattenedGaussian { a21_k: 0.53, nu0_mhz: 78.1, fwhm_mhz: 18.7, tau: 7.0 };

/// The sky, the beam and the site.
#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Sky and antenna")]
pub struct SkyFlags {
    /// A HEALPix map of brightness temperature, or `synthetic` for the built-in Galaxy
    #[arg(long, value_name = "MAP.fits")]
    sky: Option<PathBuf>,
    /// The map's frequency [default: its keyword FREQ, or 230]
    #[arg(long, value_name = "MHZ")]
    sky_mhz: Option<f64>,
    /// Whether the map holds the CMB, which is then taken out before the map is scaled [default: true]
    #[arg(long, value_name = "true|false", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    sky_has_cmb: Option<bool>,
    /// The frame of maps whose header names none
    #[arg(long, value_name = "galactic|equatorial")]
    sky_frame: Option<SkyFrame>,
    /// A HEALPix map of spectral indices, or `synthetic` [default: one index for the whole sky]
    #[arg(long, value_name = "MAP.fits")]
    index_map: Option<PathBuf>,
    /// The number of regions that the index map splits the sky into [default: 25]
    #[arg(long, value_name = "N")]
    regions: Option<usize>,
    /// A tabulated beam (FEKO or a long table), or `dipole` [default: dipole]
    #[arg(long, value_name = "FILE")]
    beam: Option<PathBuf>,
    /// The dipole's height above its ground plane [default: 0.7]
    #[arg(long, value_name = "METRES")]
    dipole_height_m: Option<f64>,
    /// Where the dipole's axis, or a table's azimuth 0, points: from north through east [default: 0]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    beam_azimuth_deg: Option<f64>,
    /// reach, edges, ska-low, or LATITUDE,LONGITUDE in degrees north and east [default: reach]
    #[arg(long, allow_hyphen_values = true)]
    site: Option<Site>,
    /// The local sidereal time at minute 0, where times are in minutes [default: 7]
    #[arg(long, value_name = "HOURS")]
    lst_start_h: Option<f64>,
    /// Each spectrum is the mean over this span about its time [default: 0, a snapshot]
    #[arg(long, value_name = "MINUTES")]
    average_min: Option<f64>,
}

impl SkyFlags {
    /// Whether any of these flags was given.
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    /// Refuses flags that would fit a user's data with a sky or a site that they did not choose.
    pub fn check_describes_an_antenna(&self) -> Result<()> {
        match &self.sky {
            None => Err(Error::bad_input("a template needs a sky: give --sky MAP.fits, or --sky synthetic")),
            Some(sky) if *sky != ModelSettings::default().sky && self.site.is_none() => {
                Err(Error::bad_input("give the antenna's --site: reach, edges, ska-low, or LATITUDE,LONGITUDE"))
            }
            Some(_) => Ok(()),
        }
    }

    /// Lays these flags over a model's settings.
    pub fn apply(self, model: &mut ModelSettings) {
        set(&mut model.sky, self.sky);
        set(&mut model.sky_mhz, self.sky_mhz);
        set(&mut model.sky_has_cmb, self.sky_has_cmb);
        set(&mut model.sky_frame, self.sky_frame);
        set(&mut model.index_map, self.index_map);
        set(&mut model.regions, self.regions);
        set(&mut model.beam, self.beam);
        set(&mut model.dipole_height_m, self.dipole_height_m);
        set(&mut model.beam_azimuth_deg, self.beam_azimuth_deg);
        set(&mut model.site, self.site);
        set(&mut model.lst_start_h, self.lst_start_h);
        set(&mut model.average_min, self.average_min);
    }
}

/// All of a simulated night but its signal and systematics.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Night")]
pub struct NightFlags {
    /// The centres of the first and the last channel, in MHz [default: 50-200]
    #[arg(long, value_name = "LOW-HIGH", value_parser = band)]
    freq_range: Option<FreqRange>,
    /// The channels' spacing and width [default: 1]
    #[arg(long, value_name = "MHZ")]
    channel_mhz: Option<f64>,
    /// The number of time bins in a night [default: 24]
    #[arg(long, value_name = "N", conflicts_with_all = ["lst_end_h", "utc_end"])]
    bins: Option<usize>,
    /// The bins' spacing and length [default: 15]
    #[arg(long, value_name = "MINUTES")]
    bin_min: Option<f64>,
    /// The number of consecutive nights [default: 1]
    #[arg(long, value_name = "N")]
    nights: Option<usize>,
    /// The local sidereal time at which a night ends, in place of --bins
    #[arg(long, value_name = "HOURS")]
    lst_end_h: Option<f64>,
    /// Give times as local sidereal times, not as minutes
    #[arg(long)]
    times_as_lst: bool,
    /// The time of the first bin, such as 2026-03-01T22:00; times are then MJDs
    #[arg(long, value_name = "UTC", conflicts_with = "lst_start_h")]
    utc_start: Option<Utc>,
    /// The time at which the first night ends, in place of --bins
    #[arg(long, value_name = "UTC")]
    utc_end: Option<Utc>,
    /// The whole sky's spectral index, with T ∝ ν^−BETA [default: 2.55]
    #[arg(long, value_name = "BETA", conflicts_with = "index_map", allow_negative_numbers = true)]
    spectral_index: Option<f64>,
    /// What sets the noise's level [default: white]
    #[arg(long, value_name = "white|radiometer", value_parser = choice::<NoiseKind>)]
    noise: Option<NoiseKind>,
    /// The standard deviation of white noise in each cell [default: 0.025]
    #[arg(long, value_name = "KELVIN")]
    noise_k: Option<f64>,
    /// The true sky differs from the template's by a random field of this rms, such as 0.1
    #[arg(long, value_name = "FRACTION")]
    map_error: Option<f64>,
    /// The true beam differs from the template's by a smooth pattern of this rms, such as 0.01
    #[arg(long, value_name = "FRACTION")]
    beam_error: Option<f64>,
    #[command(flatten)]
    sky: SkyFlags,
}

impl NightFlags {
    /// Lays these flags over a simulation's settings.
    pub fn apply(self, settings: &mut SimulationSettings) -> Result<()> {
        let schedule = &mut settings.schedule;
        if self.bins.is_some() {
            (schedule.lst_end_h, schedule.utc_end) = (None, None);
        }
        set(&mut schedule.freq_start_mhz, self.freq_range.map(|range| range.low_mhz));
        set(&mut schedule.freq_end_mhz, self.freq_range.map(|range| range.high_mhz));
        set(&mut schedule.channel_mhz, self.channel_mhz);
        set(&mut schedule.bins, self.bins);
        set(&mut schedule.bin_min, self.bin_min);
        set(&mut schedule.nights, self.nights);
        set(&mut schedule.lst_end_h, self.lst_end_h);
        set(&mut schedule.utc_start, self.utc_start);
        set(&mut schedule.utc_end, self.utc_end);
        schedule.times_as_lst |= self.times_as_lst;
        set(&mut settings.spectral_index, self.spectral_index);
        set(&mut settings.noise.kind, self.noise);
        set(&mut settings.noise.sigma_k, self.noise_k);
        set(&mut settings.mismodelling.map_error, self.map_error);
        set(&mut settings.mismodelling.beam_error, self.beam_error);
        self.sky.apply(&mut settings.model);
        if self.noise_k.is_some() && settings.noise.kind != NoiseKind::White {
            return Err(Error::bad_input("--noise-k is the level of white noise; radiometer noise follows the sky"));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Ripple {
    None,
    Modulated,
    Constant,
}

/// What is hidden in a simulated night.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Signal and systematic")]
pub(super) struct ContentFlags {
    /// gaussian (0.155 K at 80 MHz, σ = 15 MHz), flattened-gaussian (that of EDGES) or none [default: gaussian]
    #[arg(long, value_name = "NAME", value_parser = choice::<SignalShape>)]
    signal: Option<SignalShape>,
    /// The signal's depth
    #[arg(long, value_name = "KELVIN", allow_negative_numbers = true)]
    signal_depth_k: Option<f64>,
    /// The signal's centre
    #[arg(long, value_name = "MHZ")]
    signal_centre_mhz: Option<f64>,
    /// A Gaussian's σ, or a flattened one's full width at half depth
    #[arg(long, value_name = "MHZ")]
    signal_width_mhz: Option<f64>,
    /// A damped ripple that follows the foreground's power, or stays constant [default: none]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    systematic: Option<Ripple>,
    /// The ripple's first amplitude at 50 MHz [default: 0.155]; any --ripple flag adds the modulated ripple
    #[arg(long, value_name = "KELVIN", allow_negative_numbers = true)]
    ripple_amplitude_k: Option<f64>,
    /// The ripple's period [default: 7.5]
    #[arg(long, value_name = "MHZ")]
    ripple_period_mhz: Option<f64>,
    /// The ripple's phase [default: π]
    #[arg(long, value_name = "RADIANS", allow_negative_numbers = true)]
    ripple_phase_rad: Option<f64>,
}

impl ContentFlags {
    pub fn apply(&self, settings: &mut SimulationSettings) -> Result<()> {
        self.apply_signal(&mut settings.signal)?;
        self.apply_ripple(&mut settings.systematics)
    }

    fn apply_signal(&self, signal: &mut Signal) -> Result<()> {
        match self.signal.filter(|&shape| shape != signal.shape()) {
            Some(SignalShape::Gaussian) => *signal = Signal::default(),
            Some(SignalShape::FlattenedGaussian) => *signal = EDGES_SIGNAL,
            Some(SignalShape::None) => *signal = Signal::None,
            None => {}
        }
        let (mut values, flags) =
            (signal.values(), [self.signal_depth_k, self.signal_centre_mhz, self.signal_width_mhz]);
        if values.is_empty() && flags.iter().any(Option::is_some) {
            return Err(Error::bad_input("the signal is `none`, which has no depth, centre or width"));
        }
        values.iter_mut().zip(flags).for_each(|(value, flag)| set(value, flag));
        *signal = signal.shape().with_values(&values);
        Ok(())
    }

    /// The flags describe the first systematic, and leave the settings' others alone.
    fn apply_ripple(&self, systematics: &mut Vec<Systematic>) -> Result<()> {
        let shaped = self.ripple_amplitude_k.or(self.ripple_period_mhz).or(self.ripple_phase_rad).is_some();
        let profile = match self.systematic {
            Some(Ripple::None) if shaped => return Err(Error::bad_input("--systematic none has no ripple to shape")),
            Some(Ripple::None) => {
                systematics.clear();
                return Ok(());
            }
            Some(Ripple::Modulated) => Some(Profile::Foreground),
            Some(Ripple::Constant) => Some(Profile::Constant),
            None if shaped => None,
            None => return Ok(()),
        };
        if systematics.is_empty() {
            systematics.push(Systematic::default());
        }
        let ripple = &mut systematics[0];
        set(&mut ripple.profile, profile);
        set(&mut ripple.amplitude_k, self.ripple_amplitude_k);
        set(&mut ripple.period_mhz, self.ripple_period_mhz);
        set(&mut ripple.phase_rad, self.ripple_phase_rad);
        Ok(())
    }
}

fn band(text: &str) -> Result<FreqRange, &'static str> {
    text.parse().map_err(|_| "expected LOW-HIGH in MHz, such as 50-100")
}
