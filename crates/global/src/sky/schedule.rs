//! The times and channels of a simulated observation.

use serde::{Deserialize, Serialize};
use spinflip_radio::spectra::{FREQ_RANGE_MHZ, Grid, MAX_CELLS, TimeAxis, TimeKind};
use spinflip_radio::time::Utc;
use spinflip_tasks::check_range;

use super::error::SkyError;

const DAY_MIN: f64 = 1440.0;

/// Even channels, and even time bins that repeat each night. The default is the paper's night.
///
/// Without `utc_start` the night starts at the model's `lst_start_h`, and its minutes and days are sidereal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    /// The first channel's centre.
    pub freq_start_mhz: f64,
    /// No channel's centre lies above this.
    pub freq_end_mhz: f64,
    /// The channels' spacing and width.
    pub channel_mhz: f64,
    /// The number of bins in a night, unless an end is given.
    pub bins: usize,
    /// The bins' spacing and length.
    pub bin_min: f64,
    /// The number of consecutive nights.
    pub nights: usize,
    /// The LST before which each night's bins lie. It may be past midnight.
    pub lst_end_h: Option<f64>,
    /// The time of the first bin. Times are then MJDs, and the sky is precessed to the date.
    pub utc_start: Option<Utc>,
    /// The time before which the first night's bins lie.
    pub utc_end: Option<Utc>,
    /// Whether times are given as LST, not as minutes since the first bin.
    pub times_as_lst: bool,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            freq_start_mhz: 50.0,
            freq_end_mhz: 200.0,
            channel_mhz: 1.0,
            bins: 24,
            bin_min: 15.0,
            nights: 1,
            lst_end_h: None,
            utc_start: None,
            utc_end: None,
            times_as_lst: false,
        }
    }
}

impl Schedule {
    /// The grid of a night that starts at this LST, unless it has a date.
    pub fn grid(&self, lst_start_h: f64) -> Result<Grid, SkyError> {
        check_range("freq_start_mhz", self.freq_start_mhz, FREQ_RANGE_MHZ)?;
        check_range("freq_end_mhz", self.freq_end_mhz, self.freq_start_mhz..=*FREQ_RANGE_MHZ.end())?;
        check_range("channel_mhz", self.channel_mhz, 1e-5..=1e3)?;
        check_range("bin_min", self.bin_min, 1e-3..=DAY_MIN)?;
        check_range("nights", self.nights as f64, 1.0..=1e4)?;
        check_range("lst_start_h", lst_start_h, 0.0..=24.0)?;
        let channels = ((self.freq_end_mhz - self.freq_start_mhz) / self.channel_mhz + 1e-6) as usize + 1;
        let bins = self.bins_each_night(lst_start_h)?;
        check_range("bins", bins as f64, 1.0..=MAX_CELLS as f64)?;
        Grid::check_size(bins * self.nights, channels)?;
        if self.nights > 1 && (bins - 1) as f64 * self.bin_min >= DAY_MIN {
            let cause = format!("{bins} bins of {} minutes last more than a day, so the nights overlap", self.bin_min);
            return Err(SkyError::Settings(cause));
        }
        let (kind, origin) = match self.utc_start {
            Some(start) => (TimeKind::Mjd, start.mjd()),
            None if self.times_as_lst => (TimeKind::Lst, lst_start_h),
            None => (TimeKind::Minutes, 0.0),
        };
        let minutes = |index: usize| (index / bins) as f64 * DAY_MIN + (index % bins) as f64 * self.bin_min;
        let times = (0..bins * self.nights).map(|index| origin + minutes(index) / kind.minutes_per_unit());
        // Rounding to a millihertz keeps 50.3 from being written as 50.300000000000004.
        let freq_mhz =
            (0..channels).map(|index| ((self.freq_start_mhz + index as f64 * self.channel_mhz) * 1e9).round() / 1e9);
        Ok(Grid::new(TimeAxis::new(kind, times.collect())?, freq_mhz.collect())?)
    }

    fn bins_each_night(&self, lst_start_h: f64) -> Result<usize, SkyError> {
        let contradiction = |cause: &str| Err(SkyError::Settings(cause.into()));
        if self.utc_start.is_some() && (self.lst_end_h.is_some() || self.times_as_lst) {
            return contradiction("`lst_end_h` and `times_as_lst` cannot go with `utc_start`");
        }
        let span_min = match (self.utc_start, self.utc_end, self.lst_end_h) {
            (None, Some(_), _) => return contradiction("`utc_end` needs `utc_start`"),
            (Some(start), Some(end), _) if end <= start => return contradiction("`utc_end` must be after `utc_start`"),
            (Some(start), Some(end), _) => (end.mjd() - start.mjd()) * DAY_MIN,
            (None, None, Some(end_h)) => {
                check_range("lst_end_h", end_h, 0.0..=24.0)?;
                60.0 * (24.0 - (lst_start_h - end_h).rem_euclid(24.0))
            }
            _ => return Ok(self.bins),
        };
        Ok((span_min / self.bin_min - 1e-4).ceil() as usize)
    }
}
