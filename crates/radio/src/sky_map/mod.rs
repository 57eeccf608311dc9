//! Full-sky HEALPix maps.

/// The order of a map's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PixelOrder {
    /// Ring by ring, from the north pole.
    Ring,
    /// As a quadtree in each base pixel.
    Nested,
}

/// The frame of a map's longitudes and latitudes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkyFrame {
    /// Galactic longitude and latitude.
    Galactic,
    /// Right ascension and declination, J2000.
    Equatorial,
}

impl std::str::FromStr for SkyFrame {
    type Err = SkyMapError;

    /// Takes the names and the letters that HEALPix headers use.
    fn from_str(text: &str) -> Result<Self, SkyMapError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "g" | "gal" | "galactic" => Ok(Self::Galactic),
            "c" | "q" | "equ" | "equatorial" | "celestial" | "icrs" | "fk5" => Ok(Self::Equatorial),
            _ => Err(SkyMapError::Frame(text.into())),
        }
    }
}

/// Values that are not a full-sky HEALPix map.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SkyMapError {
    /// The number of pixels fits no nside.
    #[error("{0} pixels are not a full HEALPix sky: expected 12 nside², with nside a power of two if nested")]
    PixelCount(usize),
    /// A pixel has no value.
    #[error("pixel {pixel} is blank ({value:e}); the map must cover the whole sky")]
    Blank {
        /// The pixel's index.
        pixel: usize,
        /// What it holds.
        value: f64,
    },
    /// The frame is not one that we know.
    #[error("the frame `{0}` is neither galactic nor equatorial")]
    Frame(String),
}

/// One finite value for each pixel of the whole sky.
#[derive(Clone, Debug, PartialEq)]
pub struct SkyMap {
    nside: u32,
    order: PixelOrder,
    frame: SkyFrame,
    values: Vec<f64>,
}

impl SkyMap {
    /// A map of 12 nside² values. NaN and HEALPix's blank value, −1.6375e30, are refused.
    pub fn new(order: PixelOrder, frame: SkyFrame, values: Vec<f64>) -> Result<Self, SkyMapError> {
        let nside = (values.len() / 12).isqrt();
        if nside == 0 || 12 * nside * nside != values.len() || (order == PixelOrder::Nested && !nside.is_power_of_two())
        {
            return Err(SkyMapError::PixelCount(values.len()));
        }
        match values.iter().position(|value| value.is_nan() || value.abs() > 1e30) {
            Some(pixel) => Err(SkyMapError::Blank { pixel, value: values[pixel] }),
            None => Ok(Self { nside: nside as u32, order, frame, values }),
        }
    }

    /// The resolution: there are 12 nside² pixels.
    pub fn nside(&self) -> u32 {
        self.nside
    }

    /// The order of the pixels.
    pub fn order(&self) -> PixelOrder {
        self.order
    }

    /// The frame.
    pub fn frame(&self) -> SkyFrame {
        self.frame
    }

    /// The pixels' values.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_skies_are_maps() {
        let map = |order, values| SkyMap::new(order, SkyFrame::Galactic, values);
        assert_eq!(map(PixelOrder::Ring, vec![1.0; 108]).unwrap().nside(), 3);
        assert_eq!(map(PixelOrder::Nested, vec![1.0; 108]), Err(SkyMapError::PixelCount(108)));
        assert_eq!(map(PixelOrder::Ring, vec![1.0; 49]), Err(SkyMapError::PixelCount(49)));
        assert!(matches!(map(PixelOrder::Ring, vec![-1.6375e30; 12]), Err(SkyMapError::Blank { pixel: 0, .. })));
    }
}
