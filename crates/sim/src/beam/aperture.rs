//! Stations that are phased arrays of antennas.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex32;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::visibility::UvwFrame;
use spinflip_tasks::vectorised;

use super::nodes::{Interpolation, Nodes};
use crate::vector::{LANES, Lanes, Points, cis_pi, each};

/// The antennas of one station.
#[derive(Debug)]
struct Pattern {
    elements_m: Vec<Points>,
    count: usize,
}

impl Pattern {
    /// The mean of `exp(iπ x · wave)` over the antennas.
    #[inline(always)]
    fn array_factor(&self, wave: [f64; 3]) -> Complex32 {
        let (mut re, mut im) = ([0.0; LANES], [0.0; LANES]);
        for elements_m in &self.elements_m {
            let [cos, sin] = cis_pi(elements_m.dot(wave), 1.0);
            (re, im) = (each(|lane| re[lane] + cos.0[lane]), each(|lane| im[lane] + sin.0[lane]));
        }
        // Each lane that fills up the last group adds exactly 1.
        let filling = LANES * self.elements_m.len() - self.count;
        Complex32::new(re.iter().sum::<f32>() - filling as f32, im.iter().sum()) / self.count as f32
    }
}

/// The stations' patterns: one if they are all alike, and otherwise one for each.
#[derive(Debug)]
pub(crate) struct Apertures {
    patterns: Vec<Pattern>,
    radius_m: f64,
    interpolation: Interpolation,
}

/// The array factors of some stations towards one direction.
pub(crate) struct Voltages<'a> {
    nodes: &'a Nodes,
    /// `[group of stations][node]`, real and imaginary.
    values: Vec<[Lanes; 2]>,
}

impl Voltages<'_> {
    /// The array factors of 16 stations in one channel.
    #[inline(always)]
    pub fn at(&self, group: usize, channel: usize) -> [Lanes; 2] {
        let (first, weights) = self.nodes.weights(channel);
        let (mut re, mut im) = ([0.0; LANES], [0.0; LANES]);
        for (weight, [node_re, node_im]) in weights.iter().zip(&self.values[group * self.nodes.freq_hz.len() + first..])
        {
            re = each(|lane| weight.mul_add(node_re.0[lane], re[lane]));
            im = each(|lane| weight.mul_add(node_im.0[lane], im[lane]));
        }
        [Lanes(re), Lanes(im)]
    }
}

impl Apertures {
    pub fn new(elements_m: &[Vec<[f64; 3]>], freq_hz: &[f64]) -> Self {
        let radius_m = elements_m.iter().flatten().map(|&place| length(place)).fold(0.0, f64::max);
        let patterns = elements_m.iter().map(|list| Pattern { elements_m: Points::pack(list), count: list.len() });
        Self { patterns: patterns.collect(), radius_m, interpolation: Interpolation::new(freq_hz) }
    }

    pub fn are_alike(&self) -> bool {
        self.patterns.len() == 1
    }

    /// The most memory that [`Self::voltages`] takes for one station.
    pub fn voltage_bytes(&self) -> usize {
        size_of::<Complex32>() * self.interpolation.nodes(2.0 * self.radius_m).freq_hz.len()
    }

    /// The array factors of stations that are steered to the phase centre, towards the direction `lmn`.
    pub fn voltages(&self, frame: &UvwFrame, lmn: [f64; 3], stations: &[usize]) -> Voltages<'_> {
        let offset = frame.to_enu([lmn[0], lmn[1], lmn[2] - 1.0]);
        let offset = [offset.east, offset.north, offset.up];
        let nodes = self.interpolation.nodes(self.radius_m * length(offset));
        let mut values = vec![[Lanes::default(); 2]; stations.len().div_ceil(LANES) * nodes.freq_hz.len()];
        vectorised(
            #[inline(always)]
            || {
                for (place, &station) in stations.iter().enumerate() {
                    let values = &mut values[place / LANES * nodes.freq_hz.len()..];
                    for ([re, im], freq_hz) in values.iter_mut().zip(&nodes.freq_hz) {
                        let wave = offset.map(|x| x * (2.0 * freq_hz / SPEED_OF_LIGHT_M_S));
                        let factor = self.patterns[station].array_factor(wave);
                        (re.0[place % LANES], im.0[place % LANES]) = (factor.re, factor.im);
                    }
                }
            },
        );
        Voltages { nodes, values }
    }

    /// Multiplies each channel by the array factors' product, averaged over baselines. Of unlike stations, 16 that
    /// are spread through the layout stand for all.
    pub fn apply_power(&self, frame: &UvwFrame, lmn: [f64; 3], spectrum: &mut [f32]) {
        let count = self.patterns.len().min(LANES);
        let voltages = self.voltages(frame, lmn, &each(|lane| lane * self.patterns.len() / count)[..count]);
        vectorised(
            #[inline(always)]
            || {
                for (channel, value) in spectrum.iter_mut().enumerate() {
                    let [re, im] = voltages.at(0, channel);
                    let factors = (0..count).map(|lane| Complex32::new(re.0[lane], im.0[lane]));
                    let autos: f32 = factors.clone().map(|factor| factor.norm_sqr()).sum();
                    *value *= match count {
                        1 => autos,
                        _ => (factors.sum::<Complex32>().norm_sqr() - autos) / (count * (count - 1)) as f32,
                    };
                }
            },
        );
    }
}

/// The Stokes I power of crossed short dipoles a quarter of a wavelength above the ground, which is where a
/// log-periodic antenna is active at every frequency. `up` is the cosine of the zenith angle.
pub(crate) fn element_power(up: f64) -> f64 {
    (1.0 + up * up) / 2.0 * (FRAC_PI_2 * up).sin().powi(2)
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|x| x * x).sum::<f64>().sqrt()
}
