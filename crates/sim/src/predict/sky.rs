//! Sources in the form that the measurement equation takes.

use std::f64::consts::{LN_2, PI};

use rayon::prelude::*;
use spinflip_radio::coords::{Celestial, RaDec};
use spinflip_radio::source::{Gaussian, Source, Spectrum};
use spinflip_radio::visibility::TangentPlane;

use crate::SimError;
use crate::beam::Response;

/// Up to this many flux densities are kept. Beyond it they are computed again at each step.
const MOST_KEPT: usize = 1 << 25;
/// Far above the Sun in a burst, and far below the overflow of an `f32`.
const BRIGHTEST_JY: f64 = 1e15;

/// Sources that are ready for the [`Simulator`](crate::Simulator) that made them.
#[derive(Clone, Debug)]
pub struct Sky {
    /// Faintest first, which keeps the rounding of the sums small.
    pub(super) components: Vec<Component>,
}

#[derive(Clone, Debug)]
pub(super) struct Component {
    pub lmn: [f64; 3],
    /// For a Gaussian, two vectors whose products `a` and `b` with uvw in wavelengths give it the factor 2^−(a² + b²).
    pub envelope: Option<[[f32; 3]; 2]>,
    spectrum: Spectrum,
    kept_jy: Option<Vec<f32>>,
}

impl Component {
    /// The flux density in each channel, through the part of the beam that does not change with time.
    pub fn spectrum_jy(&self, response: &Response, freq_hz: &[f64]) -> Vec<f32> {
        let flux_jy = |&freq_hz| (self.spectrum.flux_jy(freq_hz) * response.fixed_power(self.lmn, freq_hz)) as f32;
        self.kept_jy.clone().unwrap_or_else(|| freq_hz.iter().map(flux_jy).collect())
    }
}

impl Sky {
    pub(crate) fn new(
        mut sources: Vec<&Source>,
        centre: RaDec,
        response: &Response,
        freq_hz: &[f64],
    ) -> Result<Self, SimError> {
        let middle_hz = freq_hz[freq_hz.len() / 2];
        sources.sort_by_cached_key(|source| source.spectrum.flux_jy(middle_hz).abs().to_bits());
        let (plane, keep) = (TangentPlane::new(centre), sources.len() * freq_hz.len() <= MOST_KEPT);
        let component = |source: &Source| {
            let RaDec { ra_rad, dec_rad } = source.position;
            let refuse = |cause| SimError::Source { ra_deg: ra_rad.to_degrees(), dec_deg: dec_rad.to_degrees(), cause };
            source.geometry_fault().map_or(Ok(()), |cause| Err(refuse(cause)))?;
            let (lmn, spectrum) = (plane.lmn(source.position), source.spectrum.clone());
            let envelope = source.shape.map(|shape| envelope(&plane, source.position, shape));
            let component = Component { lmn, envelope, spectrum, kept_jy: None };
            let spectrum_jy = component.spectrum_jy(response, freq_hz);
            if !spectrum_jy.iter().all(|flux_jy| f64::from(flux_jy.abs()) < BRIGHTEST_JY) {
                return Err(refuse("its flux density in the band is not a number, or is above 1e15 Jy"));
            }
            Ok(Component { kept_jy: keep.then_some(spectrum_jy), ..component })
        };
        // Gathered in order, so that the same source is blamed on any number of threads.
        let components: Vec<_> = sources.into_par_iter().map(component).collect();
        Ok(Self { components: components.into_iter().collect::<Result<_, _>>()? })
    }

    /// The number of sources.
    pub fn len(&self) -> usize {
        self.components.len()
    }

    /// Whether there are no sources.
    pub fn is_empty(&self) -> bool {
        self.components.is_empty()
    }
}

/// The visibility of a Gaussian is `exp(−(π θ u)² / (4 ln 2))` along each of its axes, which lie in the plane that
/// touches the sky at the source, and not at the phase centre.
fn envelope(plane: &TangentPlane, position: RaDec, shape: Gaussian) -> [[f32; 3]; 2] {
    let [east, north, _] =
        TangentPlane::new(position).axes().map(|axis| plane.axes().map(|to| Celestial(axis).dot(to)));
    let (sin, cos) = shape.position_angle_rad.sin_cos();
    [(shape.major_rad, sin, cos), (shape.minor_rad, cos, -sin)].map(|(width_rad, eastwards, northwards)| {
        [0, 1, 2].map(|i| (PI * width_rad / (2.0 * LN_2) * (eastwards * east[i] + northwards * north[i])) as f32)
    })
}
