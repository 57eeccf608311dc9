//! A source that was found, and its row in a catalogue.

use serde::{Deserialize, Serialize};
use spinflip_radio::coords::RaDec;
use spinflip_radio::source::{Gaussian, Source, Spectrum};

use super::spectra::{Measurement, power_law};
use super::wcs::Wcs;
use crate::restoring::ellipse::Ellipse;
use crate::restoring::fit::{Blob, Free};

/// The primary beam by which fluxes are divided.
#[derive(Clone, Copy)]
pub struct PrimaryBeam<'a> {
    /// Its gain in power towards a direction, at a frequency in Hz.
    pub gain: &'a (dyn Fn(RaDec, f64) -> f64 + Sync),
    /// Sources where its mean over the sub-bands is lower are left out.
    pub cut: f64,
}

/// A point or a Gaussian.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// Its direction.
    pub position: RaDec,
    /// The rms distance of that from the truth.
    pub position_error_rad: f64,
    /// Its column and row, counted from 0.
    pub pixel: [f64; 2],
    /// Its total flux density at `freq_hz`, corrected for the primary beam.
    pub flux_jy: f64,
    /// The standard error of that.
    pub flux_error_jy: f64,
    /// The weighted mean frequency of the sub-bands.
    pub freq_hz: f64,
    /// Its spectral index; the typical one if the image does not measure it.
    pub index: f64,
    /// The standard error of that.
    pub index_error: f64,
    /// Its shape with the restoring beam taken out, or `None` if it is unresolved.
    pub shape: Option<Gaussian>,
    /// Its height in the image, in Jy/beam.
    pub peak_jy: f64,
    /// The image's noise about it, in Jy/beam.
    pub rms_jy: f64,
    /// The primary beam's mean gain towards it.
    pub beam_gain: f64,
    /// The number of its island, which the components of a blended or complex source share.
    pub island: usize,
}

impl Found {
    /// The headings of a catalogue.
    pub const COLUMNS: [&str; 15] = [
        "ra_deg",
        "dec_deg",
        "flux_jy",
        "ref_freq_hz",
        "spectral_index",
        "major_arcsec",
        "minor_arcsec",
        "pa_deg",
        "flux_error_jy",
        "index_error",
        "position_error_arcsec",
        "peak_jy_per_beam",
        "rms_jy_per_beam",
        "beam_gain",
        "island",
    ];

    /// Its values under [`COLUMNS`](Self::COLUMNS).
    pub fn row(&self) -> [f64; 15] {
        let arcsec = |angle_rad: f64| angle_rad.to_degrees() * 3600.0;
        let shape = self.shape.unwrap_or(Gaussian { major_rad: 0.0, minor_rad: 0.0, position_angle_rad: 0.0 });
        [
            self.position.ra_rad.to_degrees(),
            self.position.dec_rad.to_degrees(),
            self.flux_jy,
            self.freq_hz,
            self.index,
            arcsec(shape.major_rad),
            arcsec(shape.minor_rad),
            shape.position_angle_rad.to_degrees(),
            self.flux_error_jy,
            self.index_error,
            arcsec(self.position_error_rad),
            self.peak_jy,
            self.rms_jy,
            self.beam_gain,
            self.island as f64,
        ]
    }

    /// It as a component of a sky model.
    pub fn source(&self) -> Source {
        let spectrum = Spectrum::power_law(self.flux_jy, self.freq_hz, self.index);
        Source { position: self.position, spectrum, shape: self.shape }
    }
}

/// A component as the image shows it.
pub(super) struct Detection {
    pub blob: Blob,
    pub island: usize,
    pub rms_jy: f64,
    /// The standard errors of its flux, as a share of it, and of its place in pixels.
    pub errors: [f64; 2],
    /// Its flux in each sub-band, with the standard error.
    pub fluxes: Vec<[f64; 2]>,
}

/// What turns detections into sources on the sky.
pub(super) struct Calibration<'a> {
    pub wcs: Wcs,
    pub beam: Ellipse,
    /// Each sub-band's frequency and share of the weight.
    pub bands: Vec<[f64; 2]>,
    pub primary: Option<&'a PrimaryBeam<'a>>,
    /// The mean and the standard deviation of spectral indices.
    pub index_prior: [f64; 2],
}

impl Calibration<'_> {
    /// The sources that are on the sky and within the primary beam's cut, brightest first.
    pub fn catalogue(&self, detections: &[Detection]) -> Vec<Found> {
        let mut found: Vec<Found> = detections.iter().filter_map(|detection| self.found(detection)).collect();
        found.sort_by(|a, b| b.flux_jy.total_cmp(&a.flux_jy));
        found
    }

    fn found(&self, Detection { blob, island, rms_jy, errors, fluxes }: &Detection) -> Option<Found> {
        let (position, to_sky) = (self.wcs.direction(blob.x, blob.y)?, self.wcs.local_matrix(blob.x, blob.y)?);
        let bands = || self.bands.iter().zip(fluxes).filter(|([_, share], _)| *share > 0.0);
        let freq_hz: f64 = bands().map(|([freq_hz, share], _)| freq_hz * share).sum();
        let (mut measurements, mut beam_gain) = (Vec::new(), 0.0);
        for (&[band_hz, share], &[flux_jy, error_jy]) in bands() {
            let gain = self.primary.map_or(1.0, |primary| (primary.gain)(position, band_hz));
            beam_gain += share * gain;
            if error_jy.is_finite() {
                measurements.push(Measurement { log_freq: (band_hz / freq_hz).ln(), flux_jy, error_jy, gain });
            }
        }
        let [[flux_jy, flux_error_jy], [index, index_error]] = power_law(&measurements, self.index_prior);
        let is_kept = self.primary.is_none_or(|primary| beam_gain >= primary.cut) && flux_jy > 0.0;
        let pixel_rad = (to_sky[0][0] * to_sky[1][1] - to_sky[0][1] * to_sky[1][0]).abs().sqrt();
        (is_kept && flux_jy.is_finite()).then(|| Found {
            position,
            position_error_rad: errors[1].min(self.beam.width()) * pixel_rad,
            pixel: [blob.x, blob.y],
            flux_jy,
            // The sub-bands' errors are at a fixed place and shape.
            flux_error_jy: flux_error_jy.max(errors[0].min(1.0) * flux_jy),
            freq_hz,
            index,
            index_error,
            shape: (blob.free == Free::All).then(|| blob.precision.inverse().plus(-1.0, self.beam).on_sky(to_sky)),
            peak_jy: blob.height,
            rms_jy: *rms_jy,
            beam_gain: if self.primary.is_some() { beam_gain } else { 1.0 },
            island: *island,
        })
    }
}
