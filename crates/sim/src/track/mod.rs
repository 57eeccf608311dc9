//! The times at which an array follows a field.

pub(crate) mod ut1;

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::Origin;
use spinflip_radio::time::{SIDEREAL_RATE, Utc};
use spinflip_radio::visibility::UvwFrame;
use spinflip_tasks::{OutOfRange, check_range};

use crate::SimError;

/// Beams are normalised at the phase centre, and an antenna's response vanishes at the horizon.
pub(crate) const LOWEST_ELEVATION_DEG: f64 = 5.0;
const DAY_S: f64 = 86_400.0;

/// A field, and the steps in time that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrackSettings {
    /// The right ascension of the phase centre, ICRS.
    pub ra_deg: f64,
    /// The declination of the phase centre, ICRS.
    pub dec_deg: f64,
    /// The track is centred on the field's first transit after this time.
    pub date: Utc,
    /// The middle of the track, in place of that transit.
    pub mid_time: Option<Utc>,
    /// The length of the track.
    pub hours: f64,
    /// The number of snapshots, which are spread evenly over the track.
    pub steps: usize,
    /// The length of one snapshot. It is cut to the time between steps where that is shorter.
    pub integration_s: f64,
}

impl Default for TrackSettings {
    fn default() -> Self {
        let date = "2021-09-21".parse().expect("it is a date");
        Self { ra_deg: 0.0, dec_deg: -30.0, date, mid_time: None, hours: 4.0, steps: 8, integration_s: 10.0 }
    }
}

impl TrackSettings {
    /// The phase centre.
    pub fn centre(&self) -> RaDec {
        RaDec { ra_rad: self.ra_deg.rem_euclid(360.0).to_radians(), dec_rad: self.dec_deg.to_radians() }
    }
}

/// A track during all of which the field is up.
#[derive(Clone, Debug)]
pub struct Track {
    origin: Origin,
    centre: RaDec,
    mid_time: Utc,
    steps: usize,
    interval_s: f64,
    integration_s: f64,
    ut1_minus_utc_s: f64,
}

impl Track {
    pub(crate) fn new(origin: Origin, settings: &TrackSettings) -> Result<Self, SimError> {
        check_range("track.ra_deg", settings.ra_deg, -360.0..=360.0)?;
        check_range("track.dec_deg", settings.dec_deg, -90.0..=90.0)?;
        check_range("track.hours", settings.hours, 1e-5..=24.0)?;
        check_range("track.steps", settings.steps, 1..=10_000_000)?;
        check_range("track.integration_s", settings.integration_s, 0.001..=DAY_S)?;
        let given = settings.mid_time.unwrap_or(settings.date);
        if [-1.0, 2.0].iter().any(|days| Utc::from_mjd(given.mjd() + days).is_err()) {
            let expected = "more than two days inside the years 1900 to 2100".into();
            return Err(SimError::Setting(OutOfRange { name: "track.date", expected, found: given.to_string() }));
        }

        let centre = settings.centre();
        let mid_time = settings.mid_time.unwrap_or_else(|| {
            let frame = UvwFrame::new(&origin, centre, given, ut1::ut1_minus_utc_s(given));
            later(given, (-hour_angle_rad(&frame)).rem_euclid(TAU) / TAU * DAY_S / SIDEREAL_RATE)
        });
        let interval_s = settings.hours * 3600.0 / settings.steps as f64;
        let (steps, integration_s) = (settings.steps, settings.integration_s.min(interval_s));
        let ut1_minus_utc_s = ut1::ut1_minus_utc_s(mid_time);
        let track = Self { origin, centre, mid_time, steps, interval_s, integration_s, ut1_minus_utc_s };
        track.check_elevation(settings.dec_deg)?;
        Ok(track)
    }

    fn check_elevation(&self, dec_deg: f64) -> Result<(), SimError> {
        let frame = UvwFrame::new(&self.origin, self.centre, self.mid_time, self.ut1_minus_utc_s);
        let latitude_deg = self.origin.site.latitude_deg();
        let (latitude, dec) = (latitude_deg.to_radians(), frame.apparent.dec_rad);
        let highest_deg = 90.0 - (latitude - dec).abs().to_degrees();
        if highest_deg <= LOWEST_ELEVATION_DEG {
            return Err(SimError::NeverRises { dec_deg, latitude_deg, highest_deg });
        }
        let cos_limit =
            (LOWEST_ELEVATION_DEG.to_radians().sin() - latitude.sin() * dec.sin()) / (latitude.cos() * dec.cos());
        let middle_h = hour_angle_rad(&frame).to_degrees() / 15.0;
        let [first_h, last_h] = [0, self.steps - 1].map(|step| middle_h + self.offset_s(step) * SIDEREAL_RATE / 3600.0);
        let limit_h = cos_limit.acos().to_degrees() / 15.0;
        if cos_limit > -1.0 && (first_h < -limit_h || last_h > limit_h) {
            return Err(SimError::Sets { first_h, last_h, limit_h });
        }
        Ok(())
    }

    /// The phase centre.
    pub fn centre(&self) -> RaDec {
        self.centre
    }

    /// The number of time steps.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The length of one snapshot.
    pub fn integration_s(&self) -> f64 {
        self.integration_s
    }

    /// The time from the middle of the track to the middle of a step.
    pub fn offset_s(&self, step: usize) -> f64 {
        (step as f64 - (self.steps - 1) as f64 / 2.0) * self.interval_s
    }

    /// The middle of a step.
    pub fn time(&self, step: usize) -> Utc {
        later(self.mid_time, self.offset_s(step))
    }

    /// The uvw axes at a step.
    pub fn frame(&self, step: usize) -> UvwFrame {
        UvwFrame::new(&self.origin, self.centre, self.time(step), self.ut1_minus_utc_s)
    }

    /// At most `count` steps that sample the track evenly, each in the middle of its share.
    pub fn sample_steps(&self, count: usize) -> Vec<usize> {
        let count = count.min(self.steps);
        (0..count).map(|share| (2 * share + 1) * self.steps / (2 * count)).collect()
    }

    pub(crate) fn ut1_minus_utc_s(&self) -> f64 {
        self.ut1_minus_utc_s
    }
}

fn later(time: Utc, seconds: f64) -> Utc {
    Utc::from_mjd(time.mjd() + seconds / DAY_S).expect("the track is within the calendar's range")
}

/// From −π to π.
fn hour_angle_rad(frame: &UvwFrame) -> f64 {
    (frame.lst_rad - frame.apparent.ra_rad + PI).rem_euclid(TAU) - PI
}

#[cfg(test)]
mod tests {
    use super::*;

    fn track(settings: TrackSettings) -> Result<Track, SimError> {
        Track::new(Origin::ska_low(), &settings)
    }

    #[test]
    fn the_default_track_is_centred_on_transit() {
        let track = track(TrackSettings { steps: 1440, ..Default::default() }).unwrap();
        let [first, last] = [0, 1439].map(|step| hour_angle_rad(&track.frame(step)).to_degrees() / 15.0);
        assert!((first + last).abs() < 1e-4 && (last - 2.004).abs() < 1e-3, "{first} {last}");
        assert!(((track.time(1).mjd() - track.time(0).mjd()) * DAY_S - 10.0).abs() < 1e-5);
    }

    #[test]
    fn a_field_must_be_up_throughout() {
        let at = |dec_deg, hours| track(TrackSettings { dec_deg, hours, steps: 100, ..Default::default() });
        assert!(matches!(at(70.0, 4.0), Err(SimError::NeverRises { .. })));
        assert!(matches!(at(-30.0, 14.0), Err(SimError::Sets { .. })));
        assert!(at(-30.0, 13.0).is_ok() && at(-90.0, 24.0).is_ok());
    }
}
