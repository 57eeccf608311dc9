//! Frozen Kolmogorov turbulence in thin layers that drift over the array.
//!
//! A layer is a sum of plane waves with random amplitudes and directions, whose wavelengths are spread evenly in the
//! logarithm over nine decades. Unlike a screen on a grid it has no pixels, no period and no missing large scales. A
//! wave at a pierce point is a station's factor times a direction's, so all the phases are one matrix product.

use std::f64::consts::{PI, TAU};

use ndarray::Array2;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_radio::coords::Enu;
use spinflip_radio::layout::Layout;
use spinflip_tasks::{check_range, stream, vectorised};

use crate::SimError;
use crate::array::EARTH_RADIUS_M;
use crate::vector::{Cell, DEPTH, LANES, Lanes, PANEL_GROUPS, Points, ROWS, add_product, cis_pi, each};

const WAVES: usize = 512;
/// A wave has a cosine and a sine, so this many fill one step of the product.
const WAVES_AT_ONCE: usize = DEPTH / 2;
const SHORTEST_M: f64 = 10.0;
/// The structure function converges as the cube root of this: at 74 km, 2% of it is still missing.
const LONGEST_M: f64 = 1e10;
/// `∫ 2 (1 − J₀(x)) x^(−8/3) dx`, which turns a spectrum into a structure function.
const KOLMOGOROV_INTEGRAL: f64 = 2.236_67;

/// One layer of turbulence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// Its height.
    pub height_km: f64,
    /// The speed at which it drifts.
    pub speed_m_s: f64,
    /// The direction to which it drifts, from north through east.
    pub azimuth_deg: f64,
}

/// The settings of the ionosphere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IonosphereSettings {
    /// Whether there is an ionosphere.
    pub enabled: bool,
    /// The separation at which all layers together differ in phase by 1 rad², at the zenith and before `scale`.
    pub diffractive_scale_km: f64,
    /// The frequency of that scale. Phases go as 1 / ν.
    pub reference_mhz: f64,
    /// The factor on the phases, for what is left after calibration.
    pub scale: f64,
    /// The layers, which are equally strong.
    pub layers: Vec<Layer>,
}

impl Default for IonosphereSettings {
    fn default() -> Self {
        let layers = vec![
            Layer { height_km: 300.0, speed_m_s: 40.0, azimuth_deg: 60.0 },
            Layer { height_km: 310.0, speed_m_s: 23.5, azimuth_deg: 32.0 },
        ];
        Self { enabled: true, diffractive_scale_km: 10.0, reference_mhz: 100.0, scale: 0.01, layers }
    }
}

impl IonosphereSettings {
    /// The expected squared difference in phase between two stations that look at the zenith.
    fn structure_function_rad2(&self, separation_m: f64, freq_hz: f64) -> f64 {
        (self.scale * self.reference_mhz * 1e6 / freq_hz).powi(2)
            * (separation_m / (self.diffractive_scale_km * 1e3)).powf(5.0 / 3.0)
    }

    fn validate(&self) -> Result<(), SimError> {
        check_range("ionosphere.diffractive_scale_km", self.diffractive_scale_km, 0.01..=1e6)?;
        check_range("ionosphere.reference_mhz", self.reference_mhz, 1.0..=1e5)?;
        check_range("ionosphere.scale", self.scale, 0.0..=100.0)?;
        check_range("ionosphere.layers", self.layers.len(), 1..=8)?;
        Ok(self.layers.iter().try_for_each(|layer| {
            check_range("ionosphere.layers.height_km", layer.height_km, 1.0..=1e4)?;
            check_range("ionosphere.layers.speed_m_s", layer.speed_m_s, 0.0..=1e4)?;
            check_range("ionosphere.layers.azimuth_deg", layer.azimuth_deg, -360.0..=360.0)
        })?)
    }
}

impl Layer {
    /// Where the ray from the array's centre meets the drifting pattern, east and north along the layer, and the
    /// factor by which its slant lengthens its path.
    fn pierce(&self, direction: Enu, offset_s: f64) -> ([f64; 3], f64) {
        let shell_m = EARTH_RADIUS_M + self.height_km * 1e3;
        let level = direction.east.hypot(direction.north);
        let at_layer_rad = (level * EARTH_RADIUS_M / shell_m).asin();
        let reach_m = shell_m * (level.atan2(direction.up) - at_layer_rad) / level.max(f64::MIN_POSITIVE);
        let ((sin, cos), drift_m) = (self.azimuth_deg.to_radians().sin_cos(), self.speed_m_s * offset_s);
        let place_m = [reach_m * direction.east - drift_m * sin, reach_m * direction.north - drift_m * cos, 0.0];
        (place_m, 1.0 / at_layer_rad.cos())
    }
}

/// The phase `Re(amplitude · exp(iπ k · x))` at the reference frequency.
#[derive(Clone, Copy, Debug)]
struct Wave {
    half_turns_per_m: [f64; 3],
    amplitude_rad: Complex64,
}

impl Wave {
    fn phasor(&self, place_m: [f64; 3]) -> Complex64 {
        Complex64::cis(PI * (self.half_turns_per_m[0] * place_m[0] + self.half_turns_per_m[1] * place_m[1]))
    }

    /// A station's factor. The phase at the array's centre cancels in every baseline, and is huge for long waves.
    fn at_station(&self, enu_m: [f64; 3]) -> Complex64 {
        self.amplitude_rad * (self.phasor(enu_m) - 1.0)
    }
}

/// One realisation of the ionosphere.
#[derive(Clone, Debug)]
pub struct Ionosphere {
    layers: Vec<(Layer, Vec<Wave>)>,
    reference_hz: f64,
    /// `[station, term]`: the real and minus the imaginary part of each wave of each layer.
    station_terms: Array2<f32>,
}

/// The phases of some stations towards some directions, at the reference frequency.
pub(crate) struct Delays {
    /// `[8 directions][group of stations]`.
    cells: Vec<Cell>,
    groups: usize,
    pub reference_hz: f64,
}

impl Delays {
    #[inline(always)]
    pub fn phases_rad(&self, direction: usize, group: usize) -> &Lanes {
        &self.cells[direction / ROWS * self.groups + group][direction % ROWS]
    }
}

impl Ionosphere {
    pub(crate) fn draw(settings: &IonosphereSettings, layout: &Layout, seed: u64) -> Result<Self, SimError> {
        settings.validate()?;
        let reference_hz = settings.reference_mhz * 1e6;
        let ln_step = (LONGEST_M / SHORTEST_M).ln() / WAVES as f64;
        let share = ln_step / (KOLMOGOROV_INTEGRAL * settings.layers.len() as f64);
        let waves = |layer: u64| {
            let mut random = stream(seed, "ionosphere", layer);
            let wave = |wave: usize| {
                let length_m = SHORTEST_M * (ln_step * (wave as f64 + random.random::<f64>())).exp();
                let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
                let sd_rad = (share * settings.structure_function_rad2(length_m / TAU, reference_hz)).sqrt();
                let amplitude_rad =
                    sd_rad * Complex64::new(random.sample(StandardNormal), random.sample(StandardNormal));
                Wave { half_turns_per_m: [2.0 * sin / length_m, 2.0 * cos / length_m, 0.0], amplitude_rad }
            };
            (0..WAVES).map(wave).collect::<Vec<_>>()
        };
        let layers: Vec<_> = settings.layers.iter().copied().zip((0..).map(waves)).collect();

        let mut station_terms = Array2::zeros((layout.stations.len(), 2 * WAVES * layers.len()));
        for (mut terms, station) in station_terms.outer_iter_mut().zip(&layout.stations) {
            let factors = layers.iter().flat_map(|(_, waves)| waves).map(|wave| wave.at_station(station.enu_m));
            terms.iter_mut().zip(factors.flat_map(|z| [z.re, -z.im])).for_each(|(term, part)| *term = part as f32);
        }
        Ok(Self { layers, reference_hz, station_terms })
    }

    /// The phase that a signal from `direction` gains on its way to a place, over that at the array's centre.
    /// `offset_s` is the time from the middle of the track.
    pub fn phase_rad(&self, enu_m: [f64; 3], direction: Enu, offset_s: f64, freq_hz: f64) -> f64 {
        let of_layer = |(layer, waves): &(Layer, Vec<Wave>)| {
            let (place_m, slant) = layer.pierce(direction, offset_s);
            slant * waves.iter().map(|wave| (wave.at_station(enu_m) * wave.phasor(place_m)).re).sum::<f64>()
        };
        self.layers.iter().map(of_layer).sum::<f64>() * self.reference_hz / freq_hz
    }

    /// [`Self::phase_rad`] for whole groups of stations and many directions.
    pub(crate) fn delays(&self, stations: &[usize], directions: &[Enu], offset_s: f64) -> Delays {
        let groups = stations.len() / LANES;
        // `[step of the product][group][term]`.
        let mut terms = Vec::with_capacity(groups * self.station_terms.ncols());
        for first in (0..self.station_terms.ncols()).step_by(DEPTH) {
            for group in stations.as_chunks::<LANES>().0 {
                terms.extend((first..first + DEPTH).map(|term| Lanes(group.map(|p| self.station_terms[[p, term]]))));
            }
        }
        const PIECE: usize = 8 * LANES;
        let mut cells = vec![Cell::default(); 2 * directions.len().div_ceil(LANES) * groups];
        let pieces = cells.par_chunks_mut(PIECE / ROWS * groups).zip(directions.par_chunks(PIECE));
        pieces.for_each(|(cells, directions)| self.add_phases(&terms, groups, directions, offset_s, cells));
        Delays { cells, groups, reference_hz: self.reference_hz }
    }

    fn add_phases(&self, terms: &[Lanes], groups: usize, directions: &[Enu], offset_s: f64, cells: &mut [Cell]) {
        let mut steps = terms.chunks(groups * DEPTH);
        let mut factors = vec![Lanes::default(); directions.len().div_ceil(LANES) * DEPTH];
        for (layer, waves) in &self.layers {
            let (places_m, mut slants): (Vec<_>, Vec<_>) =
                directions.iter().map(|&d| layer.pierce(d, offset_s)).unzip();
            slants.resize(directions.len().next_multiple_of(LANES), 0.0);
            let places_m = Points::pack(&places_m);
            for (waves, terms) in waves.chunks(WAVES_AT_ONCE).zip(&mut steps) {
                for (group, factors) in factors.chunks_mut(DEPTH).enumerate() {
                    direction_factors(
                        waves,
                        &places_m[group],
                        each(|lane| slants[group * LANES + lane] as f32),
                        factors,
                    );
                }
                for first in (0..groups).step_by(PANEL_GROUPS) {
                    for (block, cells) in cells.chunks_mut(groups).enumerate() {
                        let panel = &mut cells[first..groups.min(first + PANEL_GROUPS)];
                        add_product(
                            &factors[block / 2 * DEPTH..][..DEPTH],
                            block % 2,
                            &terms[first * DEPTH..],
                            1.0,
                            panel,
                        );
                    }
                }
            }
        }
    }
}

/// The real and imaginary parts of each wave at 16 pierce points, times their slants.
fn direction_factors(waves: &[Wave], places_m: &Points, slants: [f32; LANES], factors: &mut [Lanes]) {
    vectorised(
        #[inline(always)]
        || {
            for (wave, parts) in waves.iter().zip(factors.as_chunks_mut::<2>().0) {
                let [re, im] = cis_pi(places_m.dot(wave.half_turns_per_m), 1.0);
                *parts = [Lanes(each(|lane| slants[lane] * re.0[lane])), Lanes(each(|lane| slants[lane] * im.0[lane]))];
            }
        },
    );
}
