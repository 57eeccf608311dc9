//! The sky as a list of pixels of equal area, and its division by spectral index.

use rayon::prelude::*;
use spinflip_radio::coords::{Celestial, Galactic, RaDec};
use spinflip_radio::sky_map::{PixelOrder, SkyFrame, SkyMap};
use spinflip_radio::spectra::{DEFAULT_REFERENCE_MHZ, FREQ_RANGE_MHZ};
use spinflip_tasks::check_range;

use super::error::SkyError;
use super::{CMB_K, ModelSettings, galaxy};

/// The mean brightness of the real sky at 230 MHz.
const USUAL_MEAN_K: f64 = 140.0;
const INDEX_RANGE: std::ops::RangeInclusive<f64> = 0.0..=6.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pixel {
    pub direction: Celestial,
    /// At the map's frequency, without the CMB.
    pub brightness_k: f64,
    /// 0 where there is no index map.
    pub index: f64,
}

/// The pixels of the sky map, or of the synthetic Galaxy, and the frequency that they are at.
pub(super) fn load(
    settings: &ModelSettings,
    sky: Option<&SkyMap>,
    index_map: Option<&SkyMap>,
) -> Result<(Vec<Pixel>, f64), SkyError> {
    let (reference_mhz, cmb_k) = match sky {
        Some(sky) => check_sky(settings, sky)?,
        None if settings.sky_mhz.is_some_and(|freq| freq != DEFAULT_REFERENCE_MHZ) => {
            return Err(SkyError::Settings("`sky_mhz` is for a sky map; the synthetic sky is at 230 MHz".into()));
        }
        None => (DEFAULT_REFERENCE_MHZ, 0.0),
    };
    if let Some(index) = index_map.iter().flat_map(|map| map.values()).find(|index| !INDEX_RANGE.contains(index)) {
        let (low, high) = INDEX_RANGE.into_inner();
        let cause = format!("the index map holds {index}; expected β from {low} to {high}, with T ∝ ν^−β");
        return Err(SkyError::IndexMap(cause));
    }
    let (nside, order, frame) = match sky {
        Some(sky) => (sky.nside(), sky.order(), sky.frame()),
        None => (galaxy::NSIDE, PixelOrder::Ring, SkyFrame::Galactic),
    };
    let pixel = |number: usize| {
        let centre = Position::new(frame, centre(nside, order, number as u64));
        let index = match index_map {
            Some(map) => centre.value_in(map),
            None if settings.index_map.is_some() => galaxy::index(centre.galactic()),
            None => 0.0,
        };
        let brightness_k = sky.map_or_else(|| galaxy::brightness_k(centre.galactic()), |sky| sky.values()[number]);
        Pixel { direction: centre.equatorial().into(), brightness_k: brightness_k - cmb_k, index }
    };
    Ok(((0..12 * (nside as usize).pow(2)).into_par_iter().with_min_len(4096).map(pixel).collect(), reference_mhz))
}

/// The map's frequency and the CMB that it holds.
fn check_sky(settings: &ModelSettings, sky: &SkyMap) -> Result<(f64, f64), SkyError> {
    let mean_k = sky.values().iter().sum::<f64>() / sky.values().len() as f64;
    let cmb_k = if settings.sky_has_cmb { CMB_K } else { 0.0 };
    if mean_k <= cmb_k + 1e-3 || sky.values().iter().all(|value| (2.0..3.6).contains(value)) && settings.sky_has_cmb {
        let cause = format!("the map's mean is {mean_k:.3} K, with next to nothing above the CMB; is it an index map?");
        return Err(SkyError::SkyMap(cause));
    }
    // Headers seldom give the frequency, and a wrong one would rescale the whole foreground.
    if settings.sky_mhz.is_none() && !(0.5..2.0).contains(&(mean_k / USUAL_MEAN_K)) {
        return Err(SkyError::SkyMap(format!(
            "the map's mean is {mean_k:.1} K, but the sky at the default 230 MHz has about {USUAL_MEAN_K} K; \
             give the map's frequency (`sky_mhz`, or --sky-mhz)"
        )));
    }
    let reference_mhz = settings.sky_mhz.unwrap_or(DEFAULT_REFERENCE_MHZ);
    check_range("sky_mhz", reference_mhz, FREQ_RANGE_MHZ)?;
    Ok((reference_mhz, cmb_k))
}

fn centre(nside: u32, order: PixelOrder, pixel: u64) -> (f64, f64) {
    match order {
        PixelOrder::Ring => cdshealpix::ring::center(nside, pixel),
        PixelOrder::Nested => cdshealpix::nested::center(cdshealpix::depth(nside), pixel),
    }
}

/// A direction in the frame that it came in, converted only when needed.
#[derive(Clone, Copy)]
enum Position {
    Galactic(Galactic),
    Equatorial(RaDec),
}

impl Position {
    fn new(frame: SkyFrame, (longitude, latitude): (f64, f64)) -> Self {
        match frame {
            SkyFrame::Galactic => Self::Galactic(Galactic { l_rad: longitude, b_rad: latitude }),
            SkyFrame::Equatorial => Self::Equatorial(RaDec { ra_rad: longitude, dec_rad: latitude }),
        }
    }

    fn galactic(self) -> Galactic {
        match self {
            Self::Galactic(direction) => direction,
            Self::Equatorial(direction) => direction.into(),
        }
    }

    fn equatorial(self) -> RaDec {
        match self {
            Self::Galactic(direction) => direction.into(),
            Self::Equatorial(direction) => direction,
        }
    }

    /// The value of the pixel of `map` that holds this direction.
    fn value_in(self, map: &SkyMap) -> f64 {
        let (longitude, latitude) = match map.frame() {
            SkyFrame::Galactic => (self.galactic().l_rad, self.galactic().b_rad),
            SkyFrame::Equatorial => (self.equatorial().ra_rad, self.equatorial().dec_rad),
        };
        let pixel = match map.order() {
            PixelOrder::Ring => cdshealpix::ring::hash(map.nside(), longitude, latitude),
            PixelOrder::Nested => cdshealpix::nested::hash(cdshealpix::depth(map.nside()), longitude, latitude),
        };
        map.values()[pixel as usize]
    }
}

/// The lowest and the highest index.
pub(super) fn index_range(pixels: &[Pixel]) -> (f64, f64) {
    pixels.iter().fold((f64::INFINITY, 0.0), |(low, high), pixel| (low.min(pixel.index), high.max(pixel.index)))
}

/// Splits the range of indices into `count` equal intervals, as the REACH pipeline does, and keeps those with pixels.
pub(super) fn split_by_index(pixels: &[Pixel], count: usize) -> Vec<Vec<Pixel>> {
    let (low, high) = index_range(pixels);
    let per_index = if high > low { count as f64 / (high - low) } else { 0.0 };
    let mut regions = vec![Vec::new(); count];
    for pixel in pixels {
        regions[(((pixel.index - low) * per_index) as usize).min(count - 1)].push(*pixel);
    }
    regions.retain(|region| !region.is_empty());
    regions
}
