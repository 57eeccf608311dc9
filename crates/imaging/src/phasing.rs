//! Turning visibilities towards another phase centre, or a drift scan towards its first.

use std::collections::HashMap;
use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::coords::RaDec;
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header, TangentPlane, UvwFrame};

/// The direction that is overhead at one time.
pub fn zenith(header: &Header, time: Utc) -> RaDec {
    let site = header.layout.origin.site;
    let ra_rad = (15.0 * time.lst_hours(site.longitude_deg())).to_radians();
    // This leaves out precession, which the frame then supplies.
    let near = RaDec { ra_rad, dec_rad: site.latitude_deg().to_radians() };
    let frame = UvwFrame::new(&header.layout.origin, near, time, header.ut1_minus_utc_s);
    TangentPlane::new(near).position(frame.uvw_m([0.0, 0.0, 1.0]))
}

/// Phases the blocks of one observation to a chosen centre.
pub struct Phaser<'a> {
    header: &'a Header,
    centre: RaDec,
    /// For a drift scan, the frame at each time so far.
    frames: HashMap<u64, UvwFrame>,
}

impl<'a> Phaser<'a> {
    /// `header` describes the blocks as they are.
    pub fn new(header: &'a Header, centre: RaDec) -> Self {
        Self { header, centre, frames: HashMap::new() }
    }

    /// The block with new uvw and phases. A drift scan is flagged while the centre is below the horizon.
    pub fn phase(&mut self, block: Block) -> Block {
        let Self { header, centre, .. } = *self;
        if header.phase_centre == Some(centre) {
            return block;
        }
        let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        let turn = header.phase_centre.map(|old| {
            TangentPlane::new(centre).axes().map(|new| TangentPlane::new(old).axes().map(|old| dot(new, old)))
        });
        let (mut rows, mut values, mut weights) = block.into_parts();
        let mut turns = Vec::with_capacity(rows.len());
        for ((row, values), mut weights) in rows.iter_mut().zip(values.outer_iter_mut()).zip(weights.outer_iter_mut()) {
            // Phased values already lack the delay towards their centre; a drift scan's lack none.
            let (axes, old_delay_m) = match turn {
                Some(turn) => (turn, row.uvw_m[2]),
                None => {
                    let frame = || UvwFrame::new(&header.layout.origin, centre, row.time, header.ut1_minus_utc_s);
                    (self.frames.entry(row.time.mjd().to_bits()).or_insert_with(frame).axes, 0.0)
                }
            };
            if turn.is_none() && axes[2][2] <= 0.0 {
                weights.fill(0.0);
            }
            row.uvw_m = axes.map(|axis| dot(axis, row.uvw_m));
            turns.push((values, TAU * (old_delay_m - row.uvw_m[2]) / SPEED_OF_LIGHT_M_S));
        }
        turns.into_par_iter().for_each(|(values, radians_per_hz)| {
            for (value, freq_hz) in values.into_iter().zip(&header.freq_hz) {
                let phasor = Complex64::cis(radians_per_hz * freq_hz);
                *value *= Complex32::new(phasor.re as f32, phasor.im as f32);
            }
        });
        Block::new(rows, values, weights)
    }
}
