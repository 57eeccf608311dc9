//! Primary beams: the factor by which a telescope multiplies the sky's brightness, 1 at the pointing centre.

mod map;

pub use map::BeamMap;

use std::f64::consts::{LN_2, PI};
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use crate::constants::SPEED_OF_LIGHT_M_S;

/// A primary beam in power. It parses from, and prints as, a name such as `ska-low` or `gaussian:30.75:1.25`.
#[derive(Clone, Debug, PartialEq)]
pub enum Beam {
    /// No attenuation: the images were already corrected, or never had a beam.
    None,
    /// `(2 J₁(x) / x)²` with `x = π θ / t` and `t = factor · λ / diameter`.
    Airy {
        /// The station's diameter.
        diameter_m: f64,
        /// The broadening.
        factor: f64,
    },
    /// A Gaussian whose full width at half maximum is `factor · λ / diameter`.
    Gaussian {
        /// The station's diameter.
        diameter_m: f64,
        /// The broadening.
        factor: f64,
    },
    /// Images of the beam.
    Map(Arc<BeamMap>),
}

/// A beam that is not known, or a map that is no beam.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BeamError {
    /// The text names no beam.
    #[error("unknown beam `{0}`; the choices are {choices}", choices = Beam::choices())]
    Unknown(String),
    /// The images cannot be a beam.
    #[error("{0}")]
    Map(String),
}

/// The widths are those that ps_eor gives the same names.
const NAMED: [(&str, Beam); 7] = [
    ("ska-low", Beam::SKA_LOW),
    ("lofar-hba", Beam::Gaussian { diameter_m: 30.75, factor: 1.25 }),
    ("lofar-lba-inner", Beam::Gaussian { diameter_m: 32.25, factor: 1.1 }),
    ("lofar-lba-outer", Beam::Gaussian { diameter_m: 81.34, factor: 1.1 }),
    ("nenufar", Beam::Gaussian { diameter_m: 25.0, factor: 1.02 }),
    ("a12-hba", Beam::Gaussian { diameter_m: 5.0, factor: 1.02 }),
    ("none", Beam::None),
];

impl Beam {
    /// An SKA-Low station.
    pub const SKA_LOW: Self = Self::Airy { diameter_m: 38.0, factor: 1.0335 };

    /// The names that parse, for messages.
    pub fn choices() -> String {
        let names = NAMED.map(|(name, _)| name).join(", ");
        format!("{names}, airy:DIAMETER_M[:FACTOR], gaussian:DIAMETER_M[:FACTOR]")
    }

    /// Whether a setting is a beam's file and not its name. No name has a folder, or a letter after a dot.
    pub fn is_path(setting: &Path) -> bool {
        let ending = setting.extension().unwrap_or_default().to_string_lossy();
        ending.starts_with(char::is_alphabetic) || setting.components().count() > 1
    }

    /// The gain at an offset from the centre: `x_rad` towards higher columns (west), `y_rad` towards higher rows.
    pub fn gain(&self, x_rad: f64, y_rad: f64, freq_hz: f64) -> f64 {
        let in_widths =
            |diameter_m: f64, factor: f64| x_rad.hypot(y_rad) * diameter_m * freq_hz / (factor * SPEED_OF_LIGHT_M_S);
        match *self {
            Self::None => 1.0,
            Self::Airy { diameter_m, factor } => {
                let x = PI * in_widths(diameter_m, factor);
                if x == 0.0 { 1.0 } else { (2.0 * libm::j1(x) / x).powi(2) }
            }
            Self::Gaussian { diameter_m, factor } => (-4.0 * LN_2 * in_widths(diameter_m, factor).powi(2)).exp(),
            Self::Map(ref map) => map.gain(x_rad, y_rad, freq_hz),
        }
    }
}

impl FromStr for Beam {
    type Err = BeamError;

    /// Letter case does not matter, and `_` stands for `-`, so ps_eor's spellings work.
    fn from_str(text: &str) -> Result<Self, BeamError> {
        let name = text.trim().to_lowercase().replace('_', "-").replace("no-pb", "none");
        if let Some((_, beam)) = NAMED.into_iter().find(|(known, _)| *known == name) {
            return Ok(beam);
        }
        let unknown = || BeamError::Unknown(text.into());
        let (shape, sizes) = name.split_once(':').ok_or_else(unknown)?;
        let (diameter, factor) = sizes.split_once(':').unwrap_or((sizes, "1"));
        let positive = |text: &str| text.parse().ok().filter(|x: &f64| *x > 0.0 && x.is_finite()).ok_or_else(unknown);
        let (diameter_m, factor) = (positive(diameter)?, positive(factor)?);
        match shape {
            "airy" => Ok(Self::Airy { diameter_m, factor }),
            "gaussian" => Ok(Self::Gaussian { diameter_m, factor }),
            _ => Err(unknown()),
        }
    }
}

impl fmt::Display for Beam {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (NAMED.iter().find(|(_, beam)| beam == self), self) {
            (Some((name, _)), _) => out.write_str(name),
            (None, Self::Airy { diameter_m, factor }) => write!(out, "airy:{diameter_m}:{factor}"),
            (None, Self::Gaussian { diameter_m, factor }) => write!(out, "gaussian:{diameter_m}:{factor}"),
            (None, _) => out.write_str("map"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn analytic_beams_have_their_widths() {
        let wavelength_m = SPEED_OF_LIGHT_M_S / 150e6;
        let gaussian: Beam = "LOFAR_HBA".parse().unwrap();
        assert!((gaussian.gain(0.0, 0.5 * 1.25 * wavelength_m / 30.75, 150e6) - 0.5).abs() < 1e-12);
        let airy: Beam = "airy:38".parse().unwrap();
        assert!(airy.gain(1.219_67 * wavelength_m / 38.0, 0.0, 150e6) < 1e-10);
        assert_eq!(airy.gain(0.0, 0.0, 150e6), 1.0);
    }

    #[test]
    fn names_round_trip_and_a_wrong_one_lists_the_choices() {
        for name in ["ska-low", "none", "nenufar", "gaussian:12.5:1.1"] {
            assert_eq!(name.parse::<Beam>().unwrap().to_string(), name);
        }
        for name in ["ska", "airy:0", "airy:nan", "disc:3"] {
            assert!(name.parse::<Beam>().unwrap_err().to_string().contains("lofar-hba"));
        }
    }
}
