//! The flags that `simulate` and `observe` share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use spinflip_radio::coords::Site;
use spinflip_sim::{BeamKind, Rotation, Settings};

use crate::flags::{choice, set, set_list};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum ErrorKind {
    Gains,
    Ionosphere,
    Noise,
    None,
}

/// The flags that describe an observation.
#[derive(Args, Debug)]
#[command(next_help_heading = "Observation")]
pub struct ObservationFlags {
    /// An OSKAR telescope folder or a table of positions [default: like SKA-Low AA*]
    #[arg(long, value_name = "PATH")]
    layout: Option<PathBuf>,
    /// Where the array stands, in degrees [default: the layout's site, or SKA-Low's]
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    site: Option<Site>,
    /// A catalogue; repeatable [default: drawn from the source counts]
    #[arg(long, value_name = "FILE")]
    sky: Vec<PathBuf>,
    /// The right ascension of the phase centre [default: 0]
    #[arg(long, value_name = "DEG", allow_negative_numbers = true)]
    ra_deg: Option<f64>,
    /// The declination of the phase centre [default: -30]
    #[arg(long, value_name = "DEG", allow_negative_numbers = true)]
    dec_deg: Option<f64>,
    /// The length of the track, which is centred on transit [default: 4]
    #[arg(long)]
    hours: Option<f64>,
    /// Snapshots, spread evenly over the track; the paper has 1440 [default: 8, or the preset's]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// The centre of the first channel [default: 138]
    #[arg(long, value_name = "MHZ")]
    start_mhz: Option<f64>,
    /// The number of channels [default: 64, or the preset's]
    #[arg(long, value_name = "N")]
    channels: Option<usize>,
    /// The width of a channel [default: 125, or the preset's]
    #[arg(long, value_name = "KHZ")]
    channel_khz: Option<f64>,
    /// The beam [default: station]
    #[arg(long, value_name = "station|airy|gaussian|none", value_parser = choice::<BeamKind>)]
    beam: Option<BeamKind>,
    /// How the stations are turned [default: none]
    #[arg(long, value_name = "none|layout|random", value_parser = choice::<Rotation>)]
    rotation: Option<Rotation>,
    /// The errors to add, separated by commas [default: all three]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    errors: Option<Vec<ErrorKind>>,
}

impl ObservationFlags {
    /// Lays the flags over these settings.
    pub fn apply(
        &self,
        layout: &mut Option<PathBuf>,
        site: &mut Option<Site>,
        catalogues: &mut Vec<PathBuf>,
        observation: &mut Settings,
    ) {
        set(layout, self.layout.clone());
        set(site, self.site);
        set_list(catalogues, self.sky.clone());

        let Settings { track, band, beam, sky: _, gains, ionosphere, noise } = observation;
        set(&mut track.ra_deg, self.ra_deg);
        set(&mut track.dec_deg, self.dec_deg);
        set(&mut track.hours, self.hours);
        set(&mut track.steps, self.steps);
        set(&mut band.start_mhz, self.start_mhz);
        set(&mut band.channels, self.channels);
        set(&mut band.channel_khz, self.channel_khz);
        set(&mut beam.kind, self.beam);
        set(&mut beam.rotation, self.rotation);
        if let Some(errors) = &self.errors {
            [gains.enabled, ionosphere.enabled, noise.enabled] =
                [ErrorKind::Gains, ErrorKind::Ionosphere, ErrorKind::Noise].map(|kind| errors.contains(&kind));
        }
    }
}
