//! Tapers, as `scipy.signal.get_window` defines them.

use std::f64::consts::{PI, TAU};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A taper. In text and settings: `boxcar`, `hann`, `hamming`, `blackman`, `blackman-harris`, `tukey` or `tukey:0.2`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Window {
    /// No taper.
    Boxcar,
    /// A raised cosine that reaches zero.
    Hann,
    /// A raised cosine that stops at 0.08.
    Hamming,
    /// Three cosine terms.
    Blackman,
    /// Four cosine terms, with sidelobes at −92 dB.
    BlackmanHarris,
    /// Flat, with cosine edges that together take this fraction of the width: 0 is a boxcar and 1 is Hann.
    Tukey(f64),
}

/// Text that names no window.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a window is boxcar, hann, hamming, blackman, blackman-harris, or tukey:A with A from 0 to 1; found `{0}`")]
pub struct WindowError(String);

impl Window {
    /// The taper at `position`, which runs from 0 at one end to 1 at the other.
    pub fn at(self, position: f64) -> f64 {
        let cosines =
            |terms: &[f64]| terms.iter().zip(0..).map(|(a, n)| a * (TAU * f64::from(n) * position).cos()).sum();
        match self {
            Self::Boxcar => 1.0,
            Self::Hann => cosines(&[0.5, -0.5]),
            Self::Hamming => cosines(&[0.54, -0.46]),
            Self::Blackman => cosines(&[0.42, -0.5, 0.08]),
            Self::BlackmanHarris => cosines(&[0.35875, -0.48829, 0.14128, -0.01168]),
            Self::Tukey(fraction) => {
                let (from_end, edge) = (position.min(1.0 - position), 0.5 * fraction.min(1.0));
                if from_end < edge { 0.5 - 0.5 * (PI * from_end / edge).cos() } else { 1.0 }
            }
        }
    }

    /// `len` points with the far end left out, as suits an FFT. This is the default of scipy's `get_window`.
    pub fn periodic(self, len: usize) -> Vec<f64> {
        self.sampled(len, len)
    }

    /// `len` points that include both ends.
    pub fn symmetric(self, len: usize) -> Vec<f64> {
        self.sampled(len, len.saturating_sub(1))
    }

    fn sampled(self, len: usize, steps: usize) -> Vec<f64> {
        (0..len).map(|index| if len == 1 { 1.0 } else { self.at(index as f64 / steps as f64) }).collect()
    }
}

impl FromStr for Window {
    type Err = WindowError;

    fn from_str(text: &str) -> Result<Self, WindowError> {
        let (name, fraction) = text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest.trim())));
        match (name.to_lowercase().replace([' ', '-', '_'], "").as_str(), fraction.map(str::parse::<f64>)) {
            ("boxcar" | "none", None) => Ok(Self::Boxcar),
            ("hann" | "hanning", None) => Ok(Self::Hann),
            ("hamming", None) => Ok(Self::Hamming),
            ("blackman", None) => Ok(Self::Blackman),
            ("blackmanharris", None) => Ok(Self::BlackmanHarris),
            ("tukey", None) => Ok(Self::Tukey(0.5)),
            ("tukey", Some(Ok(fraction))) if (0.0..=1.0).contains(&fraction) => Ok(Self::Tukey(fraction)),
            _ => Err(WindowError(text.into())),
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boxcar => "boxcar",
            Self::Hann => "hann",
            Self::Hamming => "hamming",
            Self::Blackman => "blackman",
            Self::BlackmanHarris => "blackman-harris",
            Self::Tukey(fraction) => return write!(f, "tukey:{fraction}"),
        })
    }
}

impl TryFrom<String> for Window {
    type Error = WindowError;

    fn try_from(text: String) -> Result<Self, WindowError> {
        text.parse()
    }
}

impl From<Window> for String {
    fn from(window: Window) -> Self {
        window.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_equal_scipy_and_survive_text() {
        // The first three of seven points from `get_window`, periodic and then symmetric.
        let cases = [
            ("boxcar", [1.0, 1.0, 1.0], [1.0, 1.0, 1.0]),
            ("hann", [0.0, 0.1882550991, 0.611260467], [0.0, 0.25, 0.75]),
            ("hamming", [0.08, 0.2531946911, 0.6423596296], [0.08, 0.31, 0.77]),
            ("blackman", [0.0, 0.0904534244, 0.4591829575], [0.0, 0.13, 0.63]),
            ("blackmanharris", [6e-05, 0.0333917235, 0.3328335043], [6e-05, 0.055645, 0.520575]),
            ("tukey:0.7", [0.0, 0.3577362067, 0.9190440524], [0.0, 0.4626349532, 0.9944154131]),
            ("tukey:0", [1.0, 1.0, 1.0], [1.0, 1.0, 1.0]),
        ];
        for (text, periodic, symmetric) in cases {
            let window: Window = text.parse().unwrap();
            for (ours, theirs) in [(window.periodic(7), periodic), (window.symmetric(7), symmetric)] {
                assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-9), "{text}: {ours:?}");
            }
            assert_eq!(window.periodic(1), [1.0]);
            assert_eq!(serde_json::from_str::<Window>(&serde_json::to_string(&window).unwrap()).unwrap(), window);
        }
    }

    #[test]
    fn unknown_windows_are_refused() {
        for text in ["kaiser", "tukey:2", "tukey:nan", "hann:0.5", ""] {
            assert_eq!(text.parse::<Window>(), Err(WindowError(text.into())));
        }
    }
}
