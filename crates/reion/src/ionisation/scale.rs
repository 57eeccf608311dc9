//! The density smoothed on one radius, in the form that makes each model cheap.

use std::ops::RangeInclusive;

use super::halos::{Halos, Region};
use crate::Model;
use crate::extremes::extremes;

/// Overdensities at which the photons are tabulated, as in 21cmFAST.
const NODES: usize = 400;
/// Levels from one node to the next: as many as 16 bits hold. A level is some 1e-4 of the field's rms.
const LEVELS_PER_NODE: usize = u16::MAX as usize / (NODES - 1);
const TOP_LEVEL: usize = LEVELS_PER_NODE * (NODES - 1);

/// One smoothed field. A model's pass over the cells is bound by memory, so each cell is kept in 16 bits.
pub(super) struct Scale {
    /// Each cell's overdensity, in even steps from the field's least to its greatest.
    pub levels: Vec<u16>,
    /// The weights that turn a table at the nodes into its mean over the box.
    node_weights: Vec<f64>,
    region: Region,
}

impl Scale {
    pub fn new(smoothed: &[f32], radius_mpc: f64, halos: &Halos) -> Self {
        let [low, high] = extremes(smoothed);
        let low = low.max(-1.0);
        // A field that the filter leaves uniform still needs a range.
        let span = (high - low).max(1e-6);
        let per_unit = TOP_LEVEL as f32 / span;
        // The field is floored at −1. Adding 2²³ rounds to a whole number and leaves it in the low bits.
        let level = |delta: &f32| (((delta - low) * per_unit).max(0.0) + 8_388_608.0).to_bits() as u16;
        let levels: Vec<u16> = smoothed.iter().map(level).collect();

        let mut counts = vec![0_usize; TOP_LEVEL + 1];
        levels.iter().for_each(|&level| counts[usize::from(level)] += 1);
        let mut node_weights = vec![0.0; NODES];
        for (level, count) in counts.into_iter().enumerate() {
            let (node, share) = ((level / LEVELS_PER_NODE).min(NODES - 2), count as f64 / levels.len() as f64);
            let upper = level as f64 / LEVELS_PER_NODE as f64 - node as f64;
            node_weights[node] += share * (1.0 - upper);
            node_weights[node + 1] += share * upper;
        }

        let step = f64::from(span) / (NODES - 1) as f64;
        let overdensities: Vec<f64> = (0..NODES).map(|node| f64::from(low) + step * node as f64).collect();
        Self { levels, node_weights, region: halos.region(radius_mpc, &overdensities) }
    }

    /// N at each node: the region's photons for each baryon, scaled so that their mean over the box is `mean_photons`.
    pub fn photons(&self, model: &Model, mean_photons: f64) -> Vec<f64> {
        let mut photons = self.region.photons(model);
        let mean: f64 = photons.iter().zip(&self.node_weights).map(|(photons, weight)| photons * weight).sum();
        photons
            .iter_mut()
            .for_each(|value| *value = if mean > 0.0 { (*value / mean * mean_photons).max(0.0) } else { 0.0 });
        photons
    }
}

/// The levels at which N, interpolated between nodes, exceeds 1. Where small halos give the photons, N falls again
/// in the densest regions, so one threshold is not enough.
pub(super) fn ionised_levels(photons: &[f64]) -> Vec<RangeInclusive<u16>> {
    let mut ranges = Vec::new();
    let mut start = (photons[0] > 1.0).then_some(0);
    for (node, pair) in photons.windows(2).enumerate().filter(|(_, pair)| (pair[0] > 1.0) != (pair[1] > 1.0)) {
        let crossing = ((node as f64 + (1.0 - pair[0]) / (pair[1] - pair[0])) * LEVELS_PER_NODE as f64) as u16;
        match start.take() {
            Some(first) => ranges.push(first..=crossing),
            None => start = Some(crossing + 1),
        }
    }
    ranges.extend(start.map(|first| first..=u16::MAX));
    ranges.retain(|range| !range.is_empty());
    ranges
}

/// 1 − N, and no less than 0, for every level.
pub(super) fn neutral_fractions(photons: &[f64]) -> Box<[f32; 1 << 16]> {
    let mut table = vec![(1.0 - photons[NODES - 1]).max(0.0) as f32; 1 << 16];
    for (levels, pair) in table.chunks_exact_mut(LEVELS_PER_NODE).zip(photons.windows(2)) {
        let (first, slope) = ((1.0 - pair[0]) as f32, ((pair[0] - pair[1]) / LEVELS_PER_NODE as f64) as f32);
        levels
            .iter_mut()
            .zip(0_u16..)
            .for_each(|(neutral, step)| *neutral = (first + slope * f32::from(step)).max(0.0));
    }
    table.try_into().expect("there is an entry for every level")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ionised_ranges_are_where_no_gas_stays_neutral() {
        for phase in [0.3, 2.0, 4.0] {
            let photons: Vec<f64> = (0..NODES).map(|node| 1.0 + (0.05 * node as f64 + phase).sin()).collect();
            let (ranges, neutral) = (ionised_levels(&photons), neutral_fractions(&photons));
            assert!(ranges.len() >= 3);
            for level in 0..=TOP_LEVEL as u16 {
                assert_eq!(ranges.iter().any(|range| range.contains(&level)), neutral[usize::from(level)] == 0.0);
            }
        }
    }
}
