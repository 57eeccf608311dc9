//! A sky, a beam and a site, and the foregrounds that they give on any grid.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::{Array2, Array3, Axis};
use rayon::prelude::*;
use spinflip_radio::antenna::{Antenna, Dipole};
use spinflip_radio::coords::Horizon;
use spinflip_radio::spectra::{Grid, MAX_CELLS, Template, TimeKind};
use spinflip_radio::time::Utc;
use spinflip_tasks::{Monitor, Progress, check_range};

use super::error::SkyError;
use super::integrate::{Group, Integral};
use super::pixels::{self, Pixel};
use super::{DEFAULT_REGIONS, Mismodelling, ModelFiles, ModelSettings, Observation};

const MAX_REGIONS: f64 = 200.0;
/// The longest step between the snapshots of an averaged spectrum.
const SNAPSHOT_STEP_MIN: f64 = 2.5;
/// Indices this close share one Taylor series of their power laws.
const SERIES_WIDTH: f64 = 0.1;
const SERIES_TOLERANCE: f64 = 1e-11;

/// A sky seen through a beam from a site.
#[derive(Clone, Debug)]
pub struct SkyModel {
    settings: ModelSettings,
    pixels: Vec<Pixel>,
    reference_mhz: f64,
    has_index_map: bool,
    regions: usize,
    antenna: Antenna,
}

impl SkyModel {
    /// The model of these settings, given what the files that they name hold.
    pub fn new(settings: &ModelSettings, files: ModelFiles) -> Result<Self, SkyError> {
        let named = [
            (settings.sky_file(), files.sky.is_some()),
            (settings.index_file(), files.index_map.is_some()),
            (settings.beam_file(), files.beam.is_some()),
        ];
        if let Some(path) = named.into_iter().find_map(|(path, given)| path.filter(|_| !given)) {
            return Err(SkyError::Settings(format!(
                "the settings name {}, but its content was not given",
                path.display()
            )));
        }
        check_range("beam_azimuth_deg", settings.beam_azimuth_deg, -360.0..=360.0)?;
        check_range("lst_start_h", settings.lst_start_h, 0.0..=24.0)?;
        check_range("average_min", settings.average_min, 0.0..=1440.0)?;
        let has_index_map = settings.index_map.is_some() || files.index_map.is_some();
        let regions = settings.regions.unwrap_or(if has_index_map { DEFAULT_REGIONS } else { 1 });
        check_range("regions", regions as f64, 1.0..=MAX_REGIONS)?;
        if regions > 1 && !has_index_map {
            return Err(SkyError::Settings(format!(
                "{regions} regions need an `index_map`: a FITS map, or `synthetic`"
            )));
        }
        let antenna = match files.beam {
            Some(table) => Antenna::Tabulated(table),
            None => Antenna::Dipole(Dipole::new(settings.dipole_height_m)?),
        };
        let settings = ModelSettings { sky_mhz: settings.sky_mhz.or(files.sky_mhz), ..settings.clone() };
        let (pixels, reference_mhz) = pixels::load(&settings, files.sky.as_ref(), files.index_map.as_ref())?;
        Ok(Self { settings, pixels, reference_mhz, has_index_map, regions, antenna })
    }

    /// The template to fit with, in order of rising index. A region that never rises is left out.
    pub fn template(&self, grid: &Grid, monitor: &dyn Monitor) -> Result<Template, SkyError> {
        let (times, channels) = grid.shape();
        if self.regions * times * channels > MAX_CELLS {
            let cause = format!("{} regions × {times} times × {channels} channels exceed {MAX_CELLS}", self.regions);
            return Err(SkyError::Settings(cause));
        }
        let groups = groups(&self.pixels, self.regions);
        let beam = self.antenna.modes(grid.freq_mhz())?;
        let integral = Integral { groups: &groups, powers: 1, beam, gain_error: None };
        let regions_k = self.over_times(grid, "template", monitor, &|horizon| integral.means(horizon))?;
        let is_seen = |&region: &usize| regions_k.index_axis(Axis(0), region).iter().any(|&value| value != 0.0);
        let seen: Vec<usize> = (0..groups.len()).filter(is_seen).collect();
        let template = Template::new(grid.clone(), self.reference_mhz, regions_k.select(Axis(0), &seen))?;
        if !self.has_index_map {
            return Ok(template);
        }
        Ok(template.with_map_indices(seen.iter().map(|&region| groups[region].index).collect())?)
    }

    /// The true foreground with its template. Each pixel has the index of the index map, or else `spectral_index`.
    ///
    /// `mismodelling` alters the truth and not the template. `seed` draws its random patterns.
    pub fn observation(
        &self,
        grid: &Grid,
        spectral_index: f64,
        mismodelling: &Mismodelling,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Observation, SkyError> {
        check_range("spectral_index", spectral_index, 0.0..=6.0)?;
        mismodelling.validate()?;
        let template = self.template(grid, monitor)?;
        if !self.has_index_map && *mismodelling == Mismodelling::default() {
            return Ok(Observation::from_template(template, &[spectral_index]));
        }
        let mut pixels = mismodelling.true_sky(&self.pixels, seed);
        if !self.has_index_map {
            pixels.iter_mut().for_each(|pixel| pixel.index = spectral_index);
        }
        let (low, high) = pixels::index_range(&pixels);
        let groups = groups(&pixels, ((high - low) / SERIES_WIDTH) as usize + 1);
        let (powers, series) = power_law_series(&groups, grid.freq_mhz(), self.reference_mhz);
        let beam = self.antenna.modes(&mismodelling.beam_frequencies(grid.freq_mhz()))?;
        let integral = Integral { groups: &groups, powers, beam, gain_error: mismodelling.gain_pattern(seed) };
        let spectrum = |horizon: &Horizon| (integral.means(horizon) * &series).sum_axis(Axis(0)).insert_axis(Axis(0));
        let foreground_k = self.over_times(grid, "foreground", monitor, &spectrum)?.remove_axis(Axis(0));
        Ok(Observation::new(template, foreground_k))
    }

    /// The local sidereal time of each of the grid's times, from 0 to 24 h.
    pub fn lst_hours(&self, grid: &Grid) -> Result<Vec<f64>, SkyError> {
        grid.times().values().iter().map(|&time| self.lst_at(grid.times().kind(), time)).collect()
    }

    fn lst_at(&self, kind: TimeKind, time: f64) -> Result<f64, SkyError> {
        Ok(match kind {
            TimeKind::Minutes => (self.settings.lst_start_h + time / 60.0).rem_euclid(24.0),
            TimeKind::Lst => time.rem_euclid(24.0),
            TimeKind::Mjd => Utc::from_mjd(time)?.lst_hours(self.settings.site.longitude_deg()),
        })
    }

    /// The antenna's frame at each snapshot of the spectrum at `time`: the midpoints of equal parts of its span.
    fn snapshots(&self, kind: TimeKind, time: f64) -> Result<Vec<Horizon>, SkyError> {
        let ModelSettings { site, average_min, beam_azimuth_deg, .. } = self.settings;
        let count = ((average_min / SNAPSHOT_STEP_MIN).ceil() as usize).max(1);
        let snapshot = |part: usize| {
            let time = time + average_min * ((part as f64 + 0.5) / count as f64 - 0.5) / kind.minutes_per_unit();
            let horizon = match kind {
                TimeKind::Mjd => Horizon::at_utc(&site, Utc::from_mjd(time)?),
                _ => Horizon::at_lst(&site, self.lst_at(kind, time)?),
            };
            Ok(horizon.turned(beam_azimuth_deg))
        };
        (0..count).map(snapshot).collect()
    }

    /// Stacks `rows` of each time as `[row, time, channel]`. Times at the same LST are computed once.
    fn over_times(
        &self,
        grid: &Grid,
        stage: &str,
        monitor: &dyn Monitor,
        rows: &(dyn Fn(&Horizon) -> Array2<f64> + Sync),
    ) -> Result<Array3<f64>, SkyError> {
        let kind = grid.times().kind();
        let (mut distinct, mut slots, mut slot_of_time) = (Vec::new(), HashMap::new(), Vec::new());
        for &time in grid.times().values() {
            let key =
                if kind == TimeKind::Mjd { time.to_bits() } else { (self.lst_at(kind, time)? * 1e9).round() as u64 };
            slot_of_time.push(*slots.entry(key).or_insert_with(|| {
                distinct.push(time);
                distinct.len() - 1
            }));
        }
        let (done, total) = (AtomicU64::new(0), Some(distinct.len() as u64));
        let mean = |&time: &f64| {
            monitor.check()?;
            let each: Vec<Array2<f64>> = self.snapshots(kind, time)?.par_iter().map(rows).collect();
            monitor.progress(Progress { stage, done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
            let count = each.len() as f64;
            Ok(each.into_iter().reduce(|sum, next| sum + next).expect("at least one snapshot") / count)
        };
        let means = distinct.par_iter().map(mean).collect::<Result<Vec<_>, SkyError>>()?;
        let shape = (means[0].nrows(), slot_of_time.len(), means[0].ncols());
        Ok(Array3::from_shape_fn(shape, |(row, time, channel)| means[slot_of_time[time]][[row, channel]]))
    }
}

/// The pixels in up to `count` intervals of index, each with its mean index.
fn groups(pixels: &[Pixel], count: usize) -> Vec<Group> {
    let group = |pixels: Vec<Pixel>| {
        let first = pixels[0].index;
        let weight = |pixel: &Pixel| pixel.brightness_k.abs() + f64::MIN_POSITIVE;
        let offset = pixels.iter().map(|pixel| weight(pixel) * (pixel.index - first)).sum::<f64>();
        Group { index: first + offset / pixels.iter().map(weight).sum::<f64>(), pixels }
    };
    pixels::split_by_index(pixels, count).into_iter().map(group).collect()
}

/// With L = ln(ν_ref / ν), a pixel scales as e^(β_g L) Σ_n (β − β_g)^n L^n / n!. Returns the number of terms needed
/// and their factors, `[group × terms + n, channel]`.
fn power_law_series(groups: &[Group], freq_mhz: &[f64], reference_mhz: f64) -> (usize, Array2<f64>) {
    let logs: Vec<f64> = freq_mhz.iter().map(|freq| (reference_mhz / freq).ln()).collect();
    let offsets = groups.iter().flat_map(|group| group.pixels.iter().map(|pixel| (pixel.index - group.index).abs()));
    let largest = offsets.fold(0.0, f64::max) * logs.iter().fold(0.0, |most, log| log.abs().max(most));
    let taylor = |x: f64, power: usize| (1..=power).map(|n| x / n as f64).product::<f64>();
    let terms = (1..).find(|&power| taylor(largest, power) < SERIES_TOLERANCE).expect("the series converges");
    let factors = Array2::from_shape_fn((groups.len() * terms, logs.len()), |(row, channel)| {
        (groups[row / terms].index * logs[channel]).exp() * taylor(logs[channel], row % terms)
    });
    (terms, factors)
}
