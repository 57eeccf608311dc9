//! The sky as an inner field and the bright sources outside it.

mod counts;

use std::f64::consts::TAU;
use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use spinflip_radio::coords::RaDec;
use spinflip_radio::source::{Source, Spectrum};
use spinflip_radio::visibility::TangentPlane;
use spinflip_tasks::{OutOfRange, Stream, check_range, stream};

use crate::SimError;
use counts::{BRIGHTEST_JY, COUNTS_HZ, Counts, FAINTEST_JY};

/// The frequency of the outer sky's threshold.
const THRESHOLD_HZ: f64 = 200e6;
const MOST_DRAWN: f64 = 3e6;

/// The settings of the sky.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkySettings {
    /// Sources this close to the phase centre are simulated as they are. At 180, all are.
    pub inner_radius_deg: f64,
    /// Sources further out are kept if they are brighter than this at 200 MHz.
    pub outer_min_jy: f64,
    /// The factor on those outer sources, for what is left after they are subtracted. At 0 there is no outer sky.
    pub outer_scale: f64,
    /// The faintest source of the built-in inner field, at 154 MHz.
    pub inner_min_jy: f64,
    /// The mean spectral index of built-in sources.
    pub index_mean: f64,
    /// The standard deviation of their spectral indices.
    pub index_sd: f64,
}

impl Default for SkySettings {
    fn default() -> Self {
        Self {
            inner_radius_deg: 4.0,
            outer_min_jy: 5.0,
            outer_scale: 1e-3,
            inner_min_jy: 0.01,
            index_mean: -0.86,
            index_sd: 0.2,
        }
    }
}

/// The sources that are simulated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patches {
    /// Those of the inner field.
    pub inner: Vec<Source>,
    /// The bright ones outside it, already scaled.
    pub outer: Vec<Source>,
    /// How many of a catalogue's sources are in neither.
    pub left_out: usize,
}

impl Patches {
    /// Both patches together.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inner.iter().chain(&self.outer)
    }
}

impl SkySettings {
    /// These settings with an inner field that is the whole sky, so that no source is left out or scaled.
    pub fn uncut(self) -> Self {
        Self { inner_radius_deg: 180.0, ..self }
    }

    /// The [selection](Self::select) from `sources`, or without them the [built-in sky](Self::draw).
    pub fn patches(&self, centre: RaDec, sources: Option<Vec<Source>>, seed: u64) -> Result<Patches, SimError> {
        sources.map_or_else(|| self.draw(centre, seed), |sources| self.select(centre, sources))
    }

    /// Sorts a catalogue's sources into the patches.
    pub fn select(&self, centre: RaDec, sources: impl IntoIterator<Item = Source>) -> Result<Patches, SimError> {
        self.validate()?;
        let (plane, mut patches) = (TangentPlane::new(centre), Patches::default());
        for source in sources {
            let [l, m, n] = plane.lmn(source.position);
            if l.hypot(m).atan2(n) <= self.inner_radius_deg.to_radians() {
                patches.inner.push(source);
            } else if self.outer_scale > 0.0 && source.spectrum.flux_jy(THRESHOLD_HZ).abs() >= self.outer_min_jy {
                patches.outer.push(Source { spectrum: source.spectrum.scaled(self.outer_scale), ..source });
            } else {
                patches.left_out += 1;
            }
        }
        Ok(patches)
    }

    /// The built-in sky: point sources at random places, with the published counts.
    pub fn draw(&self, centre: RaDec, seed: u64) -> Result<Patches, SimError> {
        self.validate()?;
        let (plane, edge) = (TangentPlane::new(centre), self.inner_radius_deg.to_radians().cos());
        let inner = ("sky.inner_min_jy", self.inner_min_jy, stream(seed, "inner sky", 0));
        let mut sources = self.draw_zone(&plane, edge..1.0, inner)?;
        if self.outer_scale > 0.0 {
            // Fainter sources than this would need an index 5 deviations above the mean to pass the threshold.
            let min_jy = self.outer_min_jy * (COUNTS_HZ / THRESHOLD_HZ).powf(self.index_mean + 5.0 * self.index_sd);
            let outer = ("sky.outer_min_jy", min_jy, stream(seed, "outer sky", 0));
            sources.extend(self.draw_zone(&plane, -1.0..edge, outer)?);
        }
        Ok(Patches { left_out: 0, ..self.select(centre, sources)? })
    }

    /// Sources whose direction cosine `n` is in a range. Each takes its flux from its own share of the counts, so
    /// that every seed has the expected number at every flux.
    fn draw_zone(
        &self,
        plane: &TangentPlane,
        n: Range<f64>,
        (name, min_jy, mut random): (&'static str, f64, Stream),
    ) -> Result<Vec<Source>, SimError> {
        let counts = Counts::down_to(min_jy);
        let count = (TAU * (n.end - n.start) * counts.per_steradian()).round();
        if count > MOST_DRAWN {
            let expected = format!("high enough for at most {MOST_DRAWN} sources");
            return Err(SimError::Setting(OutOfRange { name, expected, found: format!("a value that gives {count}") }));
        }
        let source = |rank: usize| {
            let flux_jy = counts.flux_jy((rank as f64 + random.random::<f64>()) / count);
            let index = self.index_mean + self.index_sd * random.sample::<f64, _>(StandardNormal);
            let n = n.start + (n.end - n.start) * random.random::<f64>();
            let ((sin, cos), radius) = (random.random_range(0.0..TAU).sin_cos(), (1.0 - n * n).sqrt());
            let position = plane.position([radius * sin, radius * cos, n]);
            Source { position, spectrum: Spectrum::power_law(flux_jy, COUNTS_HZ, index), shape: None }
        };
        Ok((0..count as usize).map(source).collect())
    }

    fn validate(&self) -> Result<(), SimError> {
        check_range("sky.inner_radius_deg", self.inner_radius_deg, 0.0..=180.0)?;
        check_range("sky.outer_min_jy", self.outer_min_jy, 0.0..=1e9)?;
        check_range("sky.outer_scale", self.outer_scale, 0.0..=1.0)?;
        check_range("sky.inner_min_jy", self.inner_min_jy, FAINTEST_JY..=BRIGHTEST_JY)?;
        check_range("sky.index_mean", self.index_mean, -5.0..=5.0)?;
        Ok(check_range("sky.index_sd", self.index_sd, 0.0..=2.0)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TrackSettings;

    #[test]
    fn the_built_in_sky_has_the_published_counts() {
        let (settings, centre) = (SkySettings::default(), TrackSettings::default().centre());
        let patches = settings.draw(centre, 1).unwrap();
        for (flux_jy, expected) in [(1.0, 36.0), (0.1, 450.0), (0.01, 2430.0)] {
            let count = patches.inner.iter().filter(|source| source.spectrum.flux_jy(154e6) > flux_jy).count() as f64;
            assert!((count - expected).abs() < 1.5 + 0.005 * expected, "{count} above {flux_jy} Jy");
        }
        let plane = TangentPlane::new(centre);
        let radius_deg = |source: &Source| plane.lmn(source.position)[2].acos().to_degrees();
        let central = patches.inner.iter().filter(|source| radius_deg(source) < 2.0).count() as f64;
        assert!((central / 2430.0 - 0.25).abs() < 0.03);

        // At the mean index, 5 Jy at 200 MHz is 6.26 Jy at 154 MHz.
        assert!((patches.outer.len() as f64 / (2.0 * TAU * Counts::down_to(6.26).per_steradian()) - 1.0).abs() < 0.05);
        let is_outer = |source| radius_deg(source) > 4.0 && (5e-3..0.1).contains(&source.spectrum.flux_jy(200e6));
        assert!(patches.outer.iter().all(is_outer));
        assert_ne!(settings.draw(centre, 2).unwrap(), patches);
    }

    #[test]
    fn a_catalogue_is_sorted_into_patches() {
        let source = |dec_deg, flux_jy| Source::point(0.0, dec_deg, Spectrum::power_law(flux_jy, 200e6, -0.8));
        let sources = [source(-33.9, 0.1), source(-34.1, 4.9), source(-34.1, 8.0)];
        let patches = SkySettings::default().select(TrackSettings::default().centre(), sources).unwrap();
        assert_eq!(patches, Patches { inner: vec![source(-33.9, 0.1)], outer: vec![source(-34.1, 8e-3)], left_out: 1 });
    }
}
