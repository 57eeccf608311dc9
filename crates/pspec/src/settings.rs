//! Which part of a cube to use, and how to take its spectra.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use spinflip_cosmology::Cosmology;
use spinflip_fourier::{Bins, Window};
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Metadata;
use spinflip_tasks::{OutOfRange, check_range};

use crate::PspecError;

/// The selections and conventions of every job that takes spectra of a cube.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Sub-bands, each with a result of its own. None means the whole band.
    pub freq_ranges: Vec<FreqRange>,
    /// The shortest baseline, in wavelengths.
    pub umin: Option<f64>,
    /// The longest baseline, in wavelengths.
    pub umax: Option<f64>,
    /// The side of the central field that is kept.
    pub fov_deg: Option<f64>,
    /// Modes inside the wedge of sources this far from the phase centre are left out; 90 is the horizon.
    pub wedge_deg: f64,
    /// Modes less than this above the wedge, or above 0 without one, are left out. In h/Mpc.
    pub k_par_min: f64,
    /// Modes above this k∥ are left out. In h/Mpc.
    pub k_par_max: Option<f64>,
    /// Turns angles and frequencies into distances.
    pub cosmology: Cosmology,
    /// The beam that is still in the cube, where the cube does not record it: a [`Beam`]'s name, or the path of a
    /// file that the caller has read into the cube's metadata.
    pub beam: Option<PathBuf>,
    /// The edges of the spherical bins, in h/Mpc. By default up to 8 of equal ratio.
    pub k_edges: Option<Bins>,
    /// The taper along frequency.
    pub window: Window,
    /// How cells are weighted in a bin.
    pub weighting: Weighting,
    /// The width of the rings of the cylindrical and angular spectra, in wavelengths. By default about one cell.
    pub ring_width: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            freq_ranges: Vec::new(),
            umin: None,
            umax: None,
            fov_deg: None,
            wedge_deg: 0.0,
            k_par_min: 0.0,
            k_par_max: None,
            cosmology: Cosmology::default(),
            beam: None,
            k_edges: None,
            window: Window::Hann,
            weighting: Weighting::Squared,
            ring_width: None,
        }
    }
}

impl Settings {
    /// Refuses values that no cube could satisfy.
    pub fn check(&self) -> Result<(), PspecError> {
        check_range("umin", self.umin, 0.0..=f64::MAX)?;
        check_range("umax", self.umax, 0.0..=f64::MAX)?;
        check_range("fov_deg", self.fov_deg, 1e-3..=180.0)?;
        check_range("wedge_deg", self.wedge_deg, 0.0..=90.0)?;
        check_range("k_par_min", self.k_par_min, 0.0..=f64::MAX)?;
        check_range("k_par_max", self.k_par_max, self.k_par_min..=f64::MAX)?;
        check_range("k_edges", self.k_edges.as_ref().map(|bins| bins.edges()[0]), 0.0..=f64::MAX)?;
        check_range("ring_width", self.ring_width, 0.1..=f64::MAX)?;
        self.named_beam()?;
        if let Some(index) = (0..self.freq_ranges.len()).find(|&i| self.freq_ranges[..i].contains(&self.freq_ranges[i]))
        {
            let found = format!("{} twice", self.freq_ranges[index]);
            return Err(PspecError::Setting(OutOfRange {
                name: "freq_ranges",
                found,
                expected: "a list of different ranges".into(),
            }));
        }
        match self.umin.zip(self.umax) {
            Some((umin, umax)) if umin >= umax => Err(PspecError::NothingLeft(format!(
                "the baseline range is empty: umin {umin} is not below umax {umax}"
            ))),
            _ => Ok(()),
        }
    }

    /// One entry for each result: the sub-bands, or `None` for the whole band.
    pub fn bands(&self) -> Vec<Option<FreqRange>> {
        if self.freq_ranges.is_empty() { vec![None] } else { self.freq_ranges.iter().copied().map(Some).collect() }
    }

    /// The beam's file, if the setting is a path and no name.
    pub fn beam_file(&self) -> Option<&Path> {
        self.beam.as_deref().filter(|beam| Beam::is_path(beam))
    }

    /// The same, to be changed.
    pub fn beam_file_mut(&mut self) -> Option<&mut PathBuf> {
        self.beam.as_mut().filter(|beam| Beam::is_path(beam))
    }

    /// The beam that the setting names, unless it is absent or a file.
    pub fn named_beam(&self) -> Result<Option<Beam>, PspecError> {
        Ok(self
            .beam
            .as_ref()
            .filter(|beam| !Beam::is_path(beam))
            .map(|name| name.to_string_lossy().parse())
            .transpose()?)
    }

    /// The beam to correct for: the one named here, or else the recorded one. A cube that records none needs a name,
    /// and one that records that it is corrected takes no other.
    pub fn beam_of(&self, metadata: &Metadata) -> Result<Beam, PspecError> {
        match (self.named_beam()?, &metadata.beam) {
            (Some(named), Some(Beam::None)) if named != Beam::None => Err(PspecError::BeamTwice(named.to_string())),
            (Some(named), _) => Ok(named),
            (None, Some(recorded)) if self.beam.is_none() || matches!(recorded, Beam::Map(_)) => Ok(recorded.clone()),
            (None, _) => Err(PspecError::NoBeam),
        }
    }
}

/// The power of a cell's mean weight with which it enters a bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weighting {
    /// The inverse variance of the power where noise dominates.
    Squared,
    /// In between.
    Linear,
    /// Best where the sky dominates.
    Uniform,
}

impl FromStr for Weighting {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_lowercase().into_deserializer())
    }
}

impl Weighting {
    pub(crate) fn apply(self, weight: f64) -> f64 {
        match self {
            Self::Squared => weight * weight,
            Self::Linear => weight,
            Self::Uniform => f64::from(weight > 0.0),
        }
    }
}

/// A closed range of channel centres. In text and settings it is `LOW-HIGH` in MHz; `:`, `,` and `..` also separate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FreqRange {
    /// The lower end.
    pub low_mhz: f64,
    /// The upper end.
    pub high_mhz: f64,
}

impl FreqRange {
    /// Whether the range holds a frequency, to within 1 Hz.
    pub fn contains(&self, freq_hz: f64) -> bool {
        (self.low_mhz * 1e6 - 1.0..=self.high_mhz * 1e6 + 1.0).contains(&freq_hz)
    }
}

impl FromStr for FreqRange {
    type Err = PspecError;

    fn from_str(text: &str) -> Result<Self, PspecError> {
        let number = |part: &str| part.trim().parse().ok().filter(|mhz: &f64| (0.0..1e6).contains(mhz));
        let ends = ["..", ":", ",", "-"].iter().find_map(|separator| text.split_once(separator));
        match ends.map(|(low, high)| (number(low), number(high))) {
            Some((Some(low_mhz), Some(high_mhz))) if low_mhz <= high_mhz => Ok(Self { low_mhz, high_mhz }),
            _ => Err(PspecError::Setting(OutOfRange {
                name: "freq_ranges",
                found: format!("`{text}`"),
                expected: "LOW-HIGH in MHz, such as 138-146".into(),
            })),
        }
    }
}

impl fmt::Display for FreqRange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.low_mhz, self.high_mhz)
    }
}

impl TryFrom<String> for FreqRange {
    type Error = PspecError;

    fn try_from(text: String) -> Result<Self, PspecError> {
        text.parse()
    }
}

impl From<FreqRange> for String {
    fn from(range: FreqRange) -> Self {
        range.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_beam_is_corrected_exactly_once() {
        let beam = |named: Option<&str>, beam| {
            Settings { beam: named.map(Into::into), ..Settings::default() }
                .beam_of(&Metadata { beam, ..Metadata::default() })
        };
        assert_eq!(beam(None, None), Err(PspecError::NoBeam));
        assert_eq!(beam(None, Some(Beam::SKA_LOW)), Ok(Beam::SKA_LOW));
        assert_eq!(beam(Some("ska-low"), Some(Beam::SKA_LOW)), Ok(Beam::SKA_LOW));
        assert_eq!(beam(Some("ska-low"), Some(Beam::None)), Err(PspecError::BeamTwice("ska-low".into())));
        assert!(matches!(beam(Some("ska"), Some(Beam::SKA_LOW)), Err(PspecError::Beam(_))));
        assert_eq!(beam(Some("unread.fits"), Some(Beam::SKA_LOW)), Err(PspecError::NoBeam));
        assert!(matches!(beam(Some("airy:38.5"), None), Ok(Beam::Airy { .. })));
    }

    #[test]
    fn frequency_ranges_parse_as_people_type_them() {
        for text in ["138-146.5", "138:146.5", "138, 146.5", "138..146.5"] {
            assert_eq!(text.parse(), Ok(FreqRange { low_mhz: 138.0, high_mhz: 146.5 }));
        }
        for text in ["146-138", "138", "138e6-146e6", "nan-3"] {
            assert!(text.parse::<FreqRange>().is_err(), "{text}");
        }
    }
}
