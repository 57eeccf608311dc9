//! Ways in which the true sky and beam differ from those that a fit assumes.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_radio::coords::Enu;
use spinflip_tasks::{check_range, stream};

use super::error::SkyError;
use super::pixels::Pixel;

/// Plane waves in the map's error field.
const WAVES: usize = 32;

/// Errors of the map and the beam, as fractions. They go into the data and not into the template.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mismodelling {
    /// The rms of a random field that multiplies the map.
    pub map_error: f64,
    /// That field's correlation length.
    pub map_error_deg: f64,
    /// The whole map is brighter by this fraction.
    pub map_scale_error: f64,
    /// The rms of a smooth random pattern that multiplies the beam, alike at all frequencies.
    pub beam_error: f64,
    /// The antenna is larger by this fraction, so it has the pattern of a frequency that much higher.
    pub beam_size_error: f64,
}

impl Default for Mismodelling {
    /// No errors.
    fn default() -> Self {
        Self { map_error: 0.0, map_error_deg: 10.0, map_scale_error: 0.0, beam_error: 0.0, beam_size_error: 0.0 }
    }
}

impl Mismodelling {
    pub(super) fn validate(&self) -> Result<(), SkyError> {
        check_range("map_error", self.map_error, 0.0..=0.5)?;
        check_range("map_error_deg", self.map_error_deg, 0.1..=180.0)?;
        check_range("map_scale_error", self.map_scale_error, -0.9..=10.0)?;
        check_range("beam_error", self.beam_error, 0.0..=0.2)?;
        Ok(check_range("beam_size_error", self.beam_size_error, -0.5..=0.5)?)
    }

    /// The field is a sum of plane waves with Gaussian wave vectors, so its correlation is Gaussian in the chord.
    pub(super) fn true_sky(&self, pixels: &[Pixel], seed: u64) -> Vec<Pixel> {
        let mut random = stream(seed, "map error", 0);
        let wavenumber = self.map_error_deg.to_radians().recip();
        let count = if self.map_error > 0.0 { WAVES } else { 0 };
        let waves: Vec<([f64; 3], f64)> = (0..count)
            .map(|_| (normals(&mut random).map(|normal| normal * wavenumber), random.random_range(0.0..TAU)))
            .collect();
        let amplitude = self.map_error * (2.0 / WAVES as f64).sqrt();
        let alter = |pixel: &Pixel| {
            let field: f64 = waves.iter().map(|&(vector, phase)| (pixel.direction.dot(vector) + phase).cos()).sum();
            let factor = (1.0 + self.map_scale_error) * (1.0 + amplitude * field).max(0.0);
            Pixel { brightness_k: pixel.brightness_k * factor, ..*pixel }
        };
        pixels.par_iter().with_min_len(4096).map(alter).collect()
    }

    pub(super) fn beam_frequencies(&self, freq_mhz: &[f64]) -> Vec<f64> {
        freq_mhz.iter().map(|freq| freq * (1.0 + self.beam_size_error)).collect()
    }

    pub(super) fn gain_pattern(&self, seed: u64) -> Option<GainPattern> {
        (self.beam_error > 0.0).then(|| GainPattern::new(self.beam_error, normals(&mut stream(seed, "beam error", 0))))
    }
}

fn normals<const N: usize>(random: &mut spinflip_tasks::Stream) -> [f64; N] {
    std::array::from_fn(|_| StandardNormal.sample(random))
}

/// One plus a quadratic in the direction cosines, of mean 0 and a given rms over the upper hemisphere.
pub(super) struct GainPattern {
    offset: f64,
    coefficients: [f64; 8],
}

impl GainPattern {
    fn new(rms: f64, coefficients: [f64; 8]) -> Self {
        let raw = Self { offset: 0.0, coefficients };
        // A Fibonacci spiral samples the hemisphere evenly.
        let count = 2000;
        let spiral = |i: i32| {
            Enu::from_az_el(f64::from(i) * PI * (3.0 - 5_f64.sqrt()), ((f64::from(i) + 0.5) / f64::from(count)).asin())
        };
        let moment = |power| (0..count).map(|i| raw.factor(spiral(i)).powi(power)).sum::<f64>() / f64::from(count);
        let scale = rms / (moment(2) - moment(1).powi(2)).sqrt();
        Self { offset: 1.0 - scale * moment(1), coefficients: coefficients.map(|coefficient| coefficient * scale) }
    }

    #[inline(always)]
    pub fn factor(&self, Enu { east, north, up }: Enu) -> f64 {
        let terms = [east, north, up, east * north, east * up, north * up, east * east, north * north];
        self.offset + terms.iter().zip(&self.coefficients).map(|(term, coefficient)| term * coefficient).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sky::{ModelSettings, pixels};

    fn rms(values: impl Iterator<Item = f64>) -> f64 {
        let squares: Vec<f64> = values.map(|value| value * value).collect();
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
    }

    #[test]
    fn errors_have_the_rms_that_was_asked_for() {
        let errors = Mismodelling { map_error: 0.1, beam_error: 0.01, ..Default::default() };
        let (sky, _) = pixels::load(&ModelSettings::default(), None, None).unwrap();
        let altered = errors.true_sky(&sky, 3);
        let map_rms = rms(altered.iter().zip(&sky).map(|(a, b)| a.brightness_k / b.brightness_k - 1.0));
        assert!((map_rms / 0.1 - 1.0).abs() < 0.1, "{map_rms}");

        let pattern = errors.gain_pattern(3).unwrap();
        let upper = sky.iter().map(|pixel| pixel.direction.0).filter(|direction| direction[2] > 0.0);
        let beam_rms = rms(upper.map(|[east, north, up]| pattern.factor(Enu { east, north, up }) - 1.0));
        assert!((beam_rms / 0.01 - 1.0).abs() < 0.01, "{beam_rms}");
    }
}
