//! Which parts of the stations × stations matrix hold the wanted baselines.

use std::cmp::Reverse;
use std::ops::Range;

use spinflip_radio::visibility::Row;

use crate::vector::{LANES, PANEL_GROUPS, ROWS};

/// Adjacent cells that one call of the product fills.
pub(super) struct Tile {
    /// Its rows are the stations at places `8 block..8 block + 8`.
    pub block: usize,
    /// Its columns, in groups of 16 places.
    pub groups: Range<usize>,
    /// Its cells among all that are computed.
    pub cells: Range<usize>,
}

/// Where a row's visibility is among the cells.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub cell: u32,
    pub row: u8,
    pub lane: u8,
    /// The cell holds the baseline's reverse.
    pub conjugate: bool,
}

pub(super) struct Tiling {
    /// The station at each place, in whole groups. Stations with no baseline have no place.
    pub stations: Vec<usize>,
    pub tiles: Vec<Tile>,
    pub cell_count: usize,
    /// One for each row.
    pub slots: Vec<Slot>,
}

impl Tiling {
    /// `rows` is not empty.
    pub fn new(rows: &[Row], station_count: usize) -> Self {
        // Stations with many baselines go first, which gathers a core's short baselines into few cells.
        let mut baselines = vec![0_usize; station_count];
        rows.iter().flat_map(|row| row.stations).for_each(|station| baselines[station] += 1);
        let mut used: Vec<usize> = (0..station_count).filter(|&station| baselines[station] > 0).collect();
        used.sort_by_key(|&station| Reverse(baselines[station]));
        // The filling goes in front, where the triangle's columns are short.
        let mut stations = vec![used[0]; used.len().next_multiple_of(LANES) - used.len()];
        stations.extend(used);
        let mut places = vec![0; station_count];
        stations.iter().enumerate().for_each(|(place, &station)| places[station] = place);

        let (blocks, groups) = (stations.len() / ROWS, stations.len() / LANES);
        let corner = |row: &Row| {
            let [first, second] = row.stations.map(|station| places[station]);
            (first.min(second), first.max(second), first > second)
        };
        let mut wanted = vec![false; blocks * groups];
        rows.iter().map(corner).for_each(|(low, high, _)| wanted[low / ROWS * groups + high / LANES] = true);

        let (mut tiles, mut cell_count, mut cell_at) = (Vec::new(), 0, vec![0; blocks * groups]);
        for end in (1..=groups).rev().step_by(PANEL_GROUPS) {
            for block in 0..blocks {
                let mut panel = (end.saturating_sub(PANEL_GROUPS)..end).filter(|group| wanted[block * groups + group]);
                let Some(first) = panel.next() else { continue };
                let span = first..panel.next_back().unwrap_or(first) + 1;
                let cells = cell_count..cell_count + span.len();
                span.clone().zip(cells.clone()).for_each(|(group, cell)| cell_at[block * groups + group] = cell as u32);
                cell_count = cells.end;
                tiles.push(Tile { block, groups: span, cells });
            }
        }
        let slot = |(low, high, conjugate): (usize, usize, bool)| {
            let cell = cell_at[low / ROWS * groups + high / LANES];
            Slot { cell, row: (low % ROWS) as u8, lane: (high % LANES) as u8, conjugate }
        };
        let slots = rows.iter().map(corner).map(slot).collect();
        Self { stations, tiles, cell_count, slots }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Settings, Simulator, ska_low_aa_star};

    #[test]
    fn dropped_baselines_are_not_computed() {
        let simulator = Simulator::new(ska_low_aa_star(), &Settings::default().without_errors(), 1).unwrap();
        let mut snapshot = simulator.snapshot(0);
        for (longest_m, waste) in [(1e5, 1.1), (6800.0, 1.2), (1000.0, 1.5)] {
            snapshot.retain(|row| row.uvw_m[0].hypot(row.uvw_m[1]) < longest_m);
            let computed = Tiling::new(snapshot.rows(), 307).cell_count * ROWS * LANES;
            assert!((computed as f64) < waste * snapshot.rows().len() as f64, "{computed} within {longest_m} m");
        }
    }
}
