//! A decoded spectrum at every wavenumber: power laws between the nodes, with limits on their slopes.

use super::VaeError;
use crate::Domain;
use crate::error::check_each;

/// Above this wavenumber, in h/Mpc, Δ² rises no faster than k^[`STEEPEST`].
const LIMITED_ABOVE: f64 = 0.3;
const STEEPEST: f64 = 2.0;
/// Below the first node, Δ² lies between flat and shot noise.
const LARGE_SCALE_SLOPES: (f64, f64) = (0.0, 3.0);

pub(super) fn check_wavenumbers(k_h_mpc: &[f64]) -> Result<(), VaeError> {
    Domain { min: 3.0, max: 1024.0 }.check(k_h_mpc.len() as f64, || "the number of wavenumbers".to_owned())?;
    check_each("wavenumber", k_h_mpc, Domain { min: 1e-5, max: 1e3 })?;
    match k_h_mpc.windows(2).find(|pair| pair[1].ln() <= pair[0].ln()) {
        Some(pair) => Err(VaeError::WavenumberOrder { previous: pair[0], found: pair[1] }),
        None => Ok(()),
    }
}

/// Where a wavenumber lies: in which piece, and how far in ln k from the piece's node.
#[derive(Clone, Copy)]
pub(super) struct Place {
    piece: usize,
    offset: f64,
}

pub(super) struct Nodes {
    ln_k: Vec<f64>,
    /// ln Δ² at its node and the slope: for the piece below the first node, then for the piece above each node.
    pieces: Vec<(f64, f64)>,
}

impl Nodes {
    pub fn new(k_h_mpc: &[f64]) -> Self {
        Self { ln_k: k_h_mpc.iter().map(|k| k.ln()).collect(), pieces: vec![(0.0, 0.0); k_h_mpc.len() + 1] }
    }

    /// Takes the decoder's ln Δ² at the nodes. The result peaks at 1, so that it cannot overflow.
    pub fn set(&mut self, decoded: &[f64]) {
        let ln_limit = LIMITED_ABOVE.ln();
        let (mut value, mut slope, mut peak) = (decoded[0], 0.0, decoded[0]);
        for (node, ln_k) in self.ln_k.windows(2).enumerate() {
            let step = ln_k[1] - ln_k[0];
            slope = (decoded[node + 1] - value) / step;
            if ln_k[1] > ln_limit {
                slope = slope.min(STEEPEST);
            }
            self.pieces[node + 1] = (value, slope);
            value += slope * step;
            peak = peak.max(value);
        }
        self.pieces[self.ln_k.len()] = (value, slope.min(STEEPEST));
        // The first slope is already limited where the nodes start above the limit's wavenumber.
        self.pieces[0] = (decoded[0], self.pieces[1].1.clamp(LARGE_SCALE_SLOPES.0, LARGE_SCALE_SLOPES.1));
        self.pieces.iter_mut().for_each(|piece| piece.0 -= peak);
    }

    pub fn locate(&self, ln_k: f64) -> Place {
        let piece = self.ln_k.partition_point(|&node| node <= ln_k);
        Place { piece, offset: ln_k - self.ln_k[piece.saturating_sub(1)] }
    }

    #[inline(always)]
    pub fn ln_delta2(&self, place: Place) -> f64 {
        let (value, slope) = self.pieces[place.piece];
        value + slope * place.offset
    }
}
