//! The uv grid of the few planes in use, held only where there are samples.

use std::collections::BTreeMap;

use num_complex::Complex;

use super::plan::{Plan, TILE};
use super::real::Real;
use super::sort::{Group, Sorted};

/// One tile with its margin. Margins overlap other tiles, so that no two threads write to one cell.
pub(super) struct Tile<T> {
    /// Indexed `[stream, plane modulo the w kernel's width, u, v]`.
    cells: Vec<Complex<T>>,
    last_plane: usize,
}

impl<T> Tile<T> {
    /// One plane's cells, indexed `[u, v]`.
    #[inline(always)]
    pub fn patch(&mut self, plan: &Plan<'_>, stream: usize, plane: usize) -> &mut [Complex<T>] {
        let area = plan.side().pow(2);
        &mut self.cells[(stream * plan.w.width + plane % plan.w.width) * area..][..area]
    }
}

/// The parts of tiles that lie on [`TILE`] adjacent lines of constant u, in one plane.
pub(super) struct Strip<'a, T> {
    /// The place along u, in tiles.
    pub index: usize,
    /// Each part's place along v, in tiles, and its cells on the strip's first lines.
    pub pieces: Vec<(usize, &'a mut [Complex<T>])>,
}

/// The tiles that samples touch in the current plane.
pub(super) struct Tiles<T> {
    live: BTreeMap<[u16; 2], Tile<T>>,
    spare: Vec<Vec<Complex<T>>>,
    streams: usize,
}

impl<T: Real> Tiles<T> {
    pub fn new(streams: usize) -> Self {
        Self { live: BTreeMap::new(), spare: Vec::new(), streams }
    }

    /// Drops the tiles that no earlier slab needs in this plane, and adds those of the slab that starts here.
    pub fn enter(&mut self, plan: &Plan<'_>, sorted: &Sorted<'_>, plane: usize) {
        self.spare.extend(self.live.extract_if(.., |_, tile| tile.last_plane < plane).map(|(_, tile)| tile.cells));
        let size = self.streams * plan.w.width * plan.side().pow(2);
        for groups in sorted.tiles_of(plane) {
            let mut cells = || self.spare.pop().unwrap_or_else(|| vec![Complex::default(); size]);
            let tile = self.live.entry(groups[0].key.tile).or_insert_with(|| Tile { cells: cells(), last_plane: 0 });
            tile.last_plane = plane + plan.w.width - 1;
        }
    }

    /// Each tile that has samples in a slab, with those samples.
    pub fn of_slab<'a>(&'a mut self, sorted: &'a Sorted<'_>, slab: usize) -> Vec<(&'a mut Tile<T>, &'a [Group])> {
        let mut live = self.live.iter_mut();
        let with_tile = |groups: &'a [Group]| {
            let (_, tile) = live.find(|(place, _)| **place == groups[0].key.tile).expect("the slab was entered");
            (tile, groups)
        };
        sorted.tiles_of(slab).map(with_tile).collect()
    }

    /// The strips of one plane and stream that hold anything.
    pub fn strips(&mut self, plan: &Plan<'_>, stream: usize, plane: usize) -> Vec<Strip<'_, T>> {
        let mut strips: Vec<_> = (0..=plan.tiles()).map(|index| Strip { index, pieces: Vec::new() }).collect();
        for (place, tile) in &mut self.live {
            let [u, v] = place.map(usize::from);
            let (own, margin) = tile.patch(plan, stream, plane).split_at_mut(TILE * plan.side());
            strips[u].pieces.push((v, own));
            strips[u + 1].pieces.push((v, margin));
        }
        strips.retain(|strip| !strip.pieces.is_empty());
        strips
    }
}
