//! `spinflip flag`: cubes without their bad channels and cells, under one mask.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::{Deserialize, Serialize};
use spinflip_pspec::FreqRange;
use spinflip_pspec::figures::flag_figure;
use spinflip_pspec::flag::{FlagSettings, Mask, Reason, Stripe};
use spinflip_pspec::noise::channel_differences;
use spinflip_radio::cube::{Cube, Grid};

use super::files::{read_half_plane, read_one_grid, report_grid};
use super::{in_file, write_cube};
use crate::flags::{Common, set, set_list};
use crate::run::{Report, execute};
use crate::settings::{JobSettings, read_text};
use crate::{Error, Result};

/// The flags of `spinflip flag`.
#[derive(Args, Debug)]
pub struct FlagArgs {
    /// Cubes on one grid, such as data and noise; what is bad in any is removed from all
    #[arg(value_name = "CUBE.h5")]
    cubes: Vec<PathBuf>,
    /// Apply the mask.json of an earlier run, and look for nothing else
    #[arg(long, value_name = "MASK.json")]
    mask: Option<PathBuf>,
    /// Channels by their row in the cube, counted from 0, such as 9,10,40-42
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = channel_run)]
    channels: Vec<[usize; 2]>,
    /// Channels by frequency in MHz, such as 139.1-139.3; repeatable
    #[arg(long, value_name = "LOW-HIGH")]
    freqs: Vec<FreqRange>,
    /// The cell nearest to this place in wavelengths, with its twin; repeatable
    #[arg(long, value_name = "U,V", value_parser = two_numbers, allow_hyphen_values = true)]
    cell: Vec<[f64; 2]>,
    /// A band through the origin, in degrees from the u axis and in wavelengths; 90:10 is |u| < 10; repeatable
    #[arg(long, value_name = "ANGLE:HALF_WIDTH", value_parser = two_numbers, allow_hyphen_values = true)]
    stripe: Vec<[f64; 2]>,
    /// Flag channels and cells below this fraction of the median weight [default: 0.05]
    #[arg(long, value_name = "FRACTION")]
    min_weight: Option<f64>,
    /// Flag channels that stand out by this many standard deviations; 0 for no test [default: 5]
    #[arg(long, value_name = "N")]
    channel_sigma: Option<f64>,
    /// The same for cells [default: 5]
    #[arg(long, value_name = "N")]
    cell_sigma: Option<f64>,
    #[command(flatten)]
    common: Common,
}

/// The first and last channel of `9` or `40-42`.
fn channel_run(text: &str) -> Result<[usize; 2], String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|end| end.trim().parse()) {
        [Ok(first), Ok(last)] if first <= last && last < Grid::MAX_CHANNELS => Ok([first, last]),
        _ => Err(format!("write channels below {}, or runs of them, such as 9,10,40-42", Grid::MAX_CHANNELS)),
    }
}

fn two_numbers(text: &str) -> Result<[f64; 2], &'static str> {
    let number = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let pair = text.split_once([',', ':']).and_then(|(first, second)| Some([number(first)?, number(second)?]));
    pair.ok_or("write two numbers with a comma or a colon between them")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FlagJob {
    cubes: Vec<PathBuf>,
    mask: Option<PathBuf>,
    flag: FlagSettings,
}

impl JobSettings for FlagJob {
    const JOB: &str = "flag";
    const RESUMABLE: bool = false;

    fn template() -> String {
        include_str!("../../../assets/settings/flag.toml").into()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.cubes.iter_mut().chain(&mut self.mask).collect()
    }
}

impl FlagArgs {
    pub(super) fn run(self) -> Result<()> {
        let mut config = self.common.load::<FlagJob>()?;
        let FlagJob { cubes, mask, flag } = &mut config.settings;
        let stripes = self.stripe.iter().map(|&[angle_deg, half_width]| Stripe { angle_deg, half_width });
        set_list(cubes, self.cubes);
        set(mask, self.mask);
        set_list(&mut flag.channels, self.channels.iter().flat_map(|&[first, last]| first..=last).collect());
        set_list(&mut flag.freqs, self.freqs);
        set_list(&mut flag.cells, self.cell);
        set_list(&mut flag.stripes, stripes.collect());
        set(&mut flag.min_weight, self.min_weight);
        set(&mut flag.channel_sigma, self.channel_sigma);
        set(&mut flag.cell_sigma, self.cell_sigma);
        if cubes.is_empty() {
            return Err(Error::bad_input("give one or more cubes: spinflip flag DATA.h5 NOISE.h5"));
        }
        if mask.is_some() && *flag != FlagSettings::default() {
            return Err(Error::bad_input("--mask is applied as it is, so it takes no other setting of what to flag"));
        }
        execute(&self.common, &config, |_, report| config.settings.flag_cubes(report))
    }
}

impl FlagJob {
    fn flag_cubes(&self, report: &mut Report) -> Result<()> {
        let (cubes, mask) = match &self.mask {
            Some(mask) => {
                (self.cubes.iter().map(|path| read_half_plane(path)).collect::<Result<_>>()?, read_mask(mask)?)
            }
            None => {
                let cubes = read_one_grid(&self.cubes)?;
                let mask = self.flag.find(&cubes).map_err(in_file(&self.cubes[0]))?;
                (cubes, mask)
            }
        };
        report.file("mask.json", serde_json::to_string(&mask).map_err(Error::failed)? + "\n")?;
        report_mask(&mask, &cubes[0], report);
        let names = output_names(&self.cubes);
        report.say(format!("Wrote mask.json, {}.h5.", names.join(".h5, ")));
        for (index, (path, cube)) in self.cubes.iter().zip(&cubes).enumerate() {
            let kept = mask.apply(cube).map_err(in_file(path))?;
            write_cube(report, &names[index], &kept, false)?;
            if index == 0 {
                report_grid(kept.grid(), report);
                if self.mask.is_none() && !self.flag.can_test(kept.grid()) {
                    report.warn("there are too few channels or cells to look for outliers");
                }
            }
        }
        let caption = "The roughness of the first cube along frequency, by channel and by cell, with what is flagged.";
        report.figures(channel_differences(&cubes[0]).map(|rough| ("flags", flag_figure(&rough, &mask), caption)))
    }
}

pub(super) fn read_mask(path: &Path) -> Result<Mask> {
    let refuse = |error| Error::bad_file(path, format!("not a mask of `spinflip flag`: {error}"));
    serde_json::from_str(&read_text(path)?).map_err(refuse)
}

/// Each file's own name, after its place in the list if two share a name.
fn output_names(paths: &[PathBuf]) -> Vec<String> {
    let stems: Vec<String> =
        paths.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into()).collect();
    if stems.iter().map(|stem| stem.to_lowercase()).collect::<HashSet<_>>().len() == stems.len() {
        return stems;
    }
    (1..).zip(stems).map(|(place, stem)| format!("{place}-{stem}")).collect()
}

fn report_mask(mask: &Mask, cube: &Cube, report: &mut Report) {
    let flagged = mask.channels_of(cube.grid());
    let row = |reason: Reason| {
        let channels = flagged.iter().filter(|(_, why)| *why == reason).map(|(channel, _)| channel.to_string());
        let cells = mask.cells.iter().filter(|(_, why)| *why == reason).count();
        vec![reason.to_string(), cells.to_string(), channels.collect::<Vec<_>>().join(",")]
    };
    report.show_table("Flagged", &["reason", "pairs of cells", "channels"], &Reason::ALL.map(row));
    let channels: Vec<usize> = flagged.iter().map(|&(channel, _)| channel).collect();
    report.set("flagged_freq_mhz", channels.iter().map(|&at| cube.grid().freq_hz()[at] / 1e6).collect::<Vec<_>>());
    report.set("flagged_channels", channels);
    report.set("flagged_cells", mask.cells.iter().map(|(uv, _)| uv).collect::<Vec<_>>());
}
